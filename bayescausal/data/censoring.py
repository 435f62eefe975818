"""Measurements that are only known to lie beyond a limit, such as <0.2 or 90+."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescausal.data.bands import parse_band
from bayescausal.data.cells import DecimalMark, as_numbers, decimal_mark, quoted
from bayescausal.data.levels import MAX_SCALE_POINTS
from bayescausal.data.wordings import is_undetected
from bayescausal.errors import DataError

_OPEN_END = r"[<>≤≥]|\+$|(?i:[a-df-z])"  # a cheap screen; e is an exponent
_MOST_COARSENED = 0.1  # the share of measured values that may be given up so that several limits become one


@dataclass(frozen=True)
class Censored:
    numbers: np.ndarray  # cells beyond a limit hold the limit
    sides: np.ndarray  # -1 for those below, 1 for those above, and else 0
    below: float | None
    above: float | None
    note: str


def as_censored(cells: pd.Series, decimal: DecimalMark | None, is_measured: bool) -> Censored | None:
    """None unless the cells are numbers and open ends. Few numbers are a scale, unless they are known as measured."""
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct.astype(str), dtype=object).str.strip()
    is_end = texts.str.contains(_OPEN_END).to_numpy(bool)
    if is_end.all() or not 0 < is_end.sum() <= MAX_SCALE_POINTS:
        return None
    if not is_measured and len(texts) <= min(MAX_SCALE_POINTS, len(cells) / 2):
        return None
    decimal = decimal_mark(texts[~is_end].head(1000)) or decimal or "."
    if (measured := as_numbers(texts.mask(is_end), decimal)) is None or np.isnan(measured).all():
        return None
    lows, highs = measured.copy(), measured.copy()
    for place in np.flatnonzero(is_end):
        if is_undetected(texts[place]):  # the limit is at most the least value that was detected
            lows[place], highs[place] = -np.inf, np.nanmin(measured)
        elif (band := parse_band(texts[place], decimal)) and band.is_open:
            lows[place], highs[place] = band.low, band.high
        else:
            return None
    # What lies below a lower limit also lies below a higher one, so the innermost limit is true of every cell.
    below = float(highs[lows == -np.inf].max()) if (lows == -np.inf).any() else None
    above = float(lows[highs == np.inf].min()) if (highs == np.inf).any() else None
    numbers = np.append(np.where(lows == -np.inf, highs, lows), np.nan)[codes]
    was_measured = np.append(~is_end, False)[codes]
    limited = np.clip(numbers, below, above)
    coarsened = (was_measured & (abs(limited - numbers) > 0)).sum()
    ends = quoted(texts[is_end])
    if coarsened > _MOST_COARSENED * was_measured.sum() or (below is not None and above is not None and below >= above):
        raise DataError(
            f"Column {cells.name!r} has the limits {ends}, but {coarsened:,} measured values lie beyond them. "
            "Replace those limits with numbers, or list them in `missing`."
        )
    limits = [f"{side} {limit:g}" for side, limit in (("below", below), ("above", above)) if limit is not None]
    beyond = ~np.isnan(numbers) & (~was_measured | (limited != numbers))
    sides = beyond * np.where(limited == below, -1, 1)
    also = f" and {coarsened:,} measured beyond it" if coarsened else ""
    note = (
        f"{cells.name!r} is censored {' and '.join(limits)}: the cells with {ends}{also}, {beyond.sum():,} in all, "
        "count as lying beyond it. This assumes that the pattern of the measured values goes on there."
    )
    return Censored(limited, sides, below, above, note)
