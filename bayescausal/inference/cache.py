"""Evidences on disk, so that a rerun or an interrupted run does not compute them again."""

import hashlib
import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bayescausal.errors import InputError
from bayescausal.graphs.units import Unit
from bayescausal.inference.score import Effort, Score
from bayescausal.priors.mechanism import all_mechanisms
from bayescausal.specs.rows import Rows


class ScoreCache:
    """One SQLite file for each combination of data, settings, seed and version."""

    def __init__(self, folder: str | Path, rows: Rows, seed: int) -> None:
        models = version("bayescausal"), list(all_mechanisms()), rows.settings
        digest = hashlib.sha256(repr((models, seed, rows.table.columns, rows.table.group_labels)).encode())
        for array in (rows.values, rows.weight, rows.groups, rows.was_set, rows.was_shifted):
            digest.update(array.tobytes())
        self._path = Path(folder).expanduser() / f"{digest.hexdigest()[:32]}.sqlite"
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._execute("CREATE TABLE IF NOT EXISTS scores (key TEXT PRIMARY KEY, score TEXT)")
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The cache {self._path} cannot be used ({error}). Delete it or choose another folder."
            ) from None

    def _execute(self, statement: str, *values: str) -> list[tuple[str, str]]:
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            return database.execute(statement, values).fetchall()

    def read(self) -> dict[tuple[Unit, Effort], Score]:
        found = {}
        for key, score in self._execute("SELECT key, score FROM scores"):
            unit, effort = json.loads(key)
            found[Unit.from_lists(unit), Effort(effort)] = Score.from_lists(json.loads(score))
        return found

    def write(self, unit: Unit, effort: Effort, score: Score) -> None:
        text = json.dumps(score.forms, default=np.ndarray.tolist)
        self._execute("INSERT OR REPLACE INTO scores VALUES (?, ?)", json.dumps([unit, effort]), text)
