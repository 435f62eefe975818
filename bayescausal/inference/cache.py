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
from bayescausal.inference.models import Models
from bayescausal.inference.score import Effort, Score
from bayescausal.specs.plain import to_records


class ScoreCache:
    """One SQLite file for each combination of data, seed and version. A score's key is the specs that it is of."""

    def __init__(self, folder: str | Path, models: Models, seed: int) -> None:
        self._models, rows = models, models.rows
        digest = hashlib.sha256(repr((version("bayescausal"), seed, rows.table.columns)).encode())
        for array in (rows.values, rows.weight, rows.groups, rows.was_set, rows.was_shifted):
            digest.update(array.tobytes())
        self._path = Path(folder).expanduser() / f"{digest.hexdigest()[:32]}.sqlite"
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._execute("CREATE TABLE IF NOT EXISTS scores (key TEXT PRIMARY KEY, score TEXT)")
            self._stored = dict(self._execute("SELECT key, score FROM scores"))
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The cache {self._path} cannot be used ({error}). Delete it or choose another folder."
            ) from None
        self._digests: dict[Unit, str] = {}

    def _execute(self, statement: str, *values: str) -> list[tuple[str, str]]:
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            return database.execute(statement, values).fetchall()

    def _key(self, unit: Unit, effort: Effort) -> str:
        if unit not in self._digests:
            self._digests[unit] = hashlib.sha256(json.dumps(to_records(self._models[unit])).encode()).hexdigest()
        return f"{self._digests[unit]} {effort}"

    def read(self, unit: Unit, effort: Effort) -> Score | None:
        text = self._stored.get(self._key(unit, effort))
        return Score.from_lists(json.loads(text)) if text else None

    def write(self, unit: Unit, effort: Effort, score: Score) -> None:
        text = json.dumps(score.specs, default=np.ndarray.tolist)
        self._execute("INSERT OR REPLACE INTO scores VALUES (?, ?)", self._key(unit, effort), text)
