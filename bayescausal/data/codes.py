"""Numbers that stand for a missing cell, such as -99 among ages or 98 and 99 on a five-point scale."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayescausal.data.kinds import MAX_INFERRED_ORDINAL_LEVELS, is_heap

Verdict = Literal["plain", "unclear", "alone", "data"]  # alone: beyond a gap, but too rare to tell by itself

_SURPRISE = np.log(10_000)  # honest data stand out like this about once in so many columns
_NEIGHBOURS = 10
_DIGITS = range(2, 11)
_NINES = [float("9" * digits + decimals) for digits in _DIGITS for decimals in ("", ".9", ".99")]
_OTHERS = [10.0**digits - less for digits in _DIGITS for less in (2, 3, 4)]  # 98, 997, 9996
_OTHERS += [float(digit * digits) for digit in "678" for digits in _DIGITS]
_SHORT = [*range(-9, 0), 7, 8, 9]


@dataclass(frozen=True)
class Codes:
    plain: list[float]
    unclear: list[float]


def find_codes(numbers: np.ndarray, known: Collection[float] = ()) -> Codes:
    """The values that have the form of a code and stand apart from the rest. Those in `known` are data."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    nines = _among(abs(values), _NINES)
    suspect = (nines | _among(abs(values), _OTHERS) | np.isin(values, _SHORT)) & ~np.isin(values, list(known))
    if not suspect.any() or (~suspect).sum() < 2:
        return Codes([], [])
    if _look_like_prices(values[~suspect], counts[~suspect]):
        suspect &= values < 0
    first, last = np.flatnonzero(~suspect)[[0, -1]]
    if values[last] < 7:  # a scale from -2 to 2, with or without a middle
        mirrored = np.flatnonzero(values == -values[last])
        first = min([first, *mirrored])
    is_data = np.zeros(len(values), bool)
    is_data[first : last + 1] = True
    verdicts: dict[int, Verdict] = {}
    for place in np.flatnonzero(is_data & nines & suspect).tolist():
        if _is_heaped(counts, place):
            verdicts[place] = "plain" if values[place] < 0 else "unclear"
    for outwards in (range(first - 1, -1, -1), range(last + 1, len(values))):
        found: dict[int, Verdict] = {}
        for place in outwards:
            verdict = _judge(place, values, counts, is_data, only_negative=values[first] >= 0 > values[place])
            is_data[place] = verdict == "data"
            found |= {} if is_data[place] else {place: verdict}
        # Codes come in families of one length, such as 8 and 9, or 97, 98 and 99.
        lengths = {len(f"{values[place]:.0f}") for place in found if found[place] != "alone"}
        family = [place for place in found if len(f"{values[place]:.0f}") in lengths]
        if counts[family].sum() > 1 or nines[family].any():  # one 77 is chance
            verdicts |= dict.fromkeys(family, "plain" if "plain" in found.values() else "unclear")
    plain = [float(values[place]) for place in sorted(verdicts) if verdicts[place] == "plain"]
    return Codes(plain, [float(values[place]) for place in sorted(verdicts) if verdicts[place] == "unclear"])


def _judge(place: int, values: np.ndarray, counts: np.ndarray, is_data: np.ndarray, only_negative: bool) -> Verdict:
    """What a suspect beyond one end of the data is."""
    value, rest = values[place], values[is_data]
    nearest = np.flatnonzero(is_data)[:: 1 if value < rest[0] else -1][:_NEIGHBOURS]
    gap, span = abs(value - values[nearest[0]]), max(rest[-1], 0) - min(rest[0], 0)
    steps = gap / abs(np.diff(values[nearest])).max()
    # In a tail that thins out, a row beyond the rest lands on the last of these steps at most once in `steps` times.
    is_apart = steps >= 2 and counts[place] * np.log(steps) > _SURPRISE
    is_nines, is_heaped = _among(abs(value), _NINES), _is_heaped(counts, place)
    otherwise: Verdict = "alone" if steps >= 2 else "data"
    if abs(value) >= 10:
        if only_negative and (is_nines or counts[place] > 1):
            return "plain"
        if value < 0 and (is_apart or gap > span or (is_nines and is_heaped)):
            return "plain"
        if gap > 2 * span:  # nearer than this, it may be a top code
            return "plain"
        return "unclear" if is_apart or (is_nines and is_heaped) else otherwise
    is_scale = rest[0] in (0, 1) and (np.diff(rest) == 1).all()
    # A count would thin out, by about a third at each step, where a scale stops short.
    is_apart |= is_scale and counts[nearest[0]] / 3 * min(steps - 1, 3) > _SURPRISE
    if value > 0:
        return "unclear" if is_scale and is_apart else otherwise
    is_measured = len(rest) > MAX_INFERRED_ORDINAL_LEVELS
    if only_negative and is_apart and steps >= 5 and (is_scale or is_measured):  # not settings such as -5, 20 and 25
        return "plain"
    if only_negative:
        tops_the_next = rest[0] >= 0 and is_heap(counts[place], counts[nearest[:1]])
        is_far = counts[place] > 1 and steps >= 10
        return "unclear" if is_apart or (is_measured and (tops_the_next or is_far)) else otherwise
    return "unclear" if value == -9 and is_apart and gap > span / 2 else "data"


def zeros_stand_apart(numbers: np.ndarray) -> bool:
    """Whether zeros lie far below all other values, as when a blood pressure that was not taken is recorded as 0."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) <= _NEIGHBOURS or values[0] != 0:
        return False
    if values[1] < np.median(numbers[numbers > 0]) / 10:  # amounts, such as earnings, run down towards their zeros
        return False
    steps = values[1] / np.diff(values[1 : _NEIGHBOURS + 1]).mean()
    return bool(steps >= 5 and (counts[0] * np.log(steps) > _SURPRISE or values[1] > values[-1] / 4))


def _is_heaped(counts: np.ndarray, place: int) -> bool:
    return is_heap(counts[place], np.r_[counts[:place][-_NEIGHBOURS:], counts[place + 1 :][:_NEIGHBOURS]])


def _among(values: np.ndarray, codes: list[float]) -> np.ndarray:
    """Stata stores 999.9 in single precision."""
    return np.isin(values, [*codes, *(float(np.float32(code)) for code in codes if code % 1)])


def _look_like_prices(values: np.ndarray, counts: np.ndarray) -> bool:
    """Where most values end in 9, as 49 and 19.99 do, 99 is one more."""
    ends_in_nine = (values % 10 == 9) | np.isclose(values % 1, 0.99)
    return bool(counts[ends_in_nine].sum() > counts.sum() / 2)
