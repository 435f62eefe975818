"""Full sets of indicator columns, each of which is one variable."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescausal.data.limits import MAX_LEVELS, MAX_VARIABLES
from bayescausal.data.redundancy import collinear_sets

_MOST_COLUMNS = MAX_VARIABLES + 4 * MAX_LEVELS  # a table with more is far over the limit, whatever is joined
_SCREENED_ROWS = 100


@dataclass(frozen=True)
class Indicators:
    name: str
    members: list[str]
    labels: pd.Categorical | pd.Series


def indicator_sets(frame: pd.DataFrame, names: Sequence[str]) -> list[Indicators]:
    """The sets among these columns in which every row has a single 1."""
    if not frame.columns.is_unique:
        return []
    flags = [name for name in names if _is_flag(frame[name])]
    if len(flags) > _MOST_COLUMNS:
        return []
    by_gaps = defaultdict(list)  # the indicators of one variable are missing together
    for name in flags:
        by_gaps[np.packbits(frame[name].isna()).tobytes()].append(name)
    found: list[Indicators] = []
    taken, used = set(frame.columns), set[str]()
    for together in (each for each in by_gaps.values() if len(each) > 1):
        cells = frame[together].to_numpy(float, na_value=np.nan)
        known = ~np.isnan(cells[:, 0])
        for places in collinear_sets(cells):
            members = [together[place] for place in places]
            if not used.isdisjoint(members) or (cells[known][:, places].sum(axis=1) != 1).any():
                continue
            name, levels = _name_and_levels(members)
            if levels == members and len(members) == 2:  # such as treated and control: the first says it all
                found.append(Indicators(members[0], members, frame[members[0]]))
            elif name not in taken:
                codes = np.where(known, cells[:, places].argmax(axis=1), -1)
                found.append(Indicators(name, members, pd.Categorical.from_codes(codes, levels)))
            taken.add(name)
            used.update(members)
    return found


def _is_flag(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iufb" and all(
        np.isin(part.dropna().to_numpy(float), (0, 1)).all() for part in (cells.head(_SCREENED_ROWS), cells)
    )


def _name_and_levels(members: list[str]) -> tuple[str, list[str]]:
    """The stem that the names share and their endings: pet_cat and pet_dog, or reg1 and reg2."""
    shared = os.path.commonprefix(members)  # noqa: RUF071 (these are names, not paths)
    stem = re.match(r".*[_.:= -]|.*[^\d](?=\d*$)" if re.search(r"[_.:= -]", shared) else r"\D*", shared)
    start = stem.end() if stem else 0
    name, levels = shared[:start].rstrip("_.:= -"), [member[start:] for member in members]
    # Two or three shared letters may be chance, as in male and married.
    is_stem = len(name) < start or len(name) > 3 or all(level.isdecimal() for level in levels)
    if name and name.casefold() not in ("is", "has") and is_stem and all(levels):
        return name, levels
    return "_".join(members) if len(members) <= 3 else f"{members[0]}_to_{members[-1]}", members
