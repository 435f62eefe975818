"""Labels that are stretches of a number line, such as 18-24, 65+ and <0.2."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from math import inf, isfinite
from typing import NamedTuple

from bayescausal.data.cells import DecimalMark, decimal_mark, parse_number

_DIGITS = r"(?:\d{1,3}(?:[ ']\d{3})+|\d+(?:[.,]\d+)*|\.\d+)(?:e[+-]?\d+)?"
_UNIT = r"(?!(?:to|and|or|plus)\b)(?:[^\W\d_]|[%°€/])+"
_AMOUNT = re.compile(rf"((?<![\w%€])(?<![\d%€] )-(?! ))?[$€£]? ?({_DIGITS}|inf\b)(k\b)?(?: ?({_UNIT}))?")
_MORE, _LESS = "more|over|above|older|higher|greater|longer|up", "less|under|below|younger|lower|fewer"
_BETWEEN = re.compile(r"(?:from )?# ?(?:-|to|to under|to less than) ?<? ?#|between # and #|[(\[]#, ?#[)\]]")
_BELOW = re.compile(rf"(?:<=?|≤|(?:{_LESS})(?: than)?|up to|at most) ?#|# (?:or|and|&) (?:{_LESS})")
_ABOVE = re.compile(rf"(?:>=?|≥|(?:{_MORE})(?: than)?|at least) ?#|# ?(?:\+|plus|(?:or|and|&) (?:{_MORE}))")
_TRAILING_WORDS = re.compile(rf"(?: ?(?!(?:{_MORE}|{_LESS})\b){_UNIT})*")  # as in "65+ years old"
_DAYS = {"minute": 1 / 1440, "min": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}
_DASHES = dict.fromkeys(map(ord, "\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}"), "-")


class Band(NamedTuple):
    low: float
    high: float
    unit: str = ""

    @property
    def is_open(self) -> bool:
        return not (isfinite(self.low) and isfinite(self.high))


def parse_band(label: object, decimal: DecimalMark = ".") -> Band | None:
    """The stretch that a label covers. A plain amount is a stretch of no length."""
    text = unicodedata.normalize("NFKC", str(label)).translate(_DASHES).strip().casefold()
    text = re.sub(r"^aged? ", "", text)
    if text in ("none", "never"):
        return Band(0, 0)
    amounts = list(_AMOUNT.finditer(text))
    if not 1 <= len(amounts) <= 2:
        return None
    shape = _AMOUNT.sub(lambda match: " " * match[0].startswith(" ") + "#", text)
    bounds = []
    for sign, digits, thousands, unit in (amount.groups("") for amount in amounts):
        number = parse_number(sign + digits, decimal)
        if number is None:
            return None
        if thousands or (amounts[-1][3] and number <= (parse_number(amounts[-1][2], decimal) or 0)):  # 10-20k
            number *= 1000
        unit = (unit or amounts[-1][4] or "").removesuffix("s")
        bounds.append((number, unit))
    (first, first_unit), (last, unit) = bounds[0], bounds[-1]
    if first_unit != unit:
        if not {first_unit, unit} <= _DAYS.keys():
            return None
        first *= _DAYS[first_unit] / _DAYS[unit]
    for pattern, band in ((_BETWEEN, (first, last)), (_BELOW, (-inf, last)), (_ABOVE, (first, inf))):
        if (match := pattern.match(shape)) and _TRAILING_WORDS.fullmatch(shape, match.end()):
            return Band(*band, unit) if band[0] <= band[1] else None
    return Band(first, first, unit) if shape == "#" else None


def band_ranks(labels: Sequence[object], decimal: DecimalMark | None = None) -> list[int] | None:
    """Each label's place, if all are bands or amounts in one kind of unit and none overlap."""
    mark = decimal_mark(digits for label in labels for digits in re.findall(_DIGITS, str(label))) or decimal or "."
    bands = [band for label in labels if (band := parse_band(label, mark)) is not None]
    units = {band.unit for band in bands} - {"", "st", "nd", "rd", "th"}
    if len(bands) < len(labels) or (len(units) > 1 and not units <= _DAYS.keys()):
        return None
    lengths = _DAYS if len(units) > 1 else {}
    spans = [(low * lengths.get(unit, 1), high * lengths.get(unit, 1)) for low, high, unit in bands]
    spans = [(0, high) if low == -inf and high > 0 and (0, 0) in spans else (low, high) for low, high in spans]
    ordered = sorted(spans)
    if any(earlier == later or earlier[1] > later[0] for earlier, later in pairwise(ordered)):
        return None
    return [ordered.index(span) for span in spans]
