"""The usual worded scales of English questionnaires, and the answers that decline a question."""

import re
from collections.abc import Sequence

_NON_ANSWER = re.compile(
    r"(?:(?:i )?(?:do not|don'?t|did not|didn'?t) know|dk|can'?t (?:say|choose)|refus(?:ed|al)(?: to answer)?"
    r"|(?:prefer not|declined?) to (?:say|answer|state)|declined|no (?:answer|response|data)|non-?response"
    r"|not (?:applicable|answered|asked|ascertained|available|stated|reported|recorded|known|in universe)"
    r"|does not apply|inapplicable|iap|niu|n/?a|missing(?: data| value)?|unknown|skipped(?: on web)?)"
    r"(?: ?[/,;(].*| or .*)?"
)
_NUMBERING = re.compile(r"^[(\[]?-?\d+[)\]]?[ .:=_-]+(?=[^\W\d])")

# Rungs run upwards, and the words of one rung are alternatives.
_LADDERS = (
    "never; almost never|hardly ever|very rarely; rarely|seldom; occasionally; sometimes|some of the time;"
    " about half the time; fairly often; often|frequently|regularly; very often|very frequently;"
    " usually|most of the time; almost always; always|all of the time|all the time",
    "none of the time; a little of the time; some of the time; most of the time; all of the time",
    "never; yearly|annually|once a year; quarterly; less than monthly|less than once a month; monthly|once a month;"
    " less than once a week; weekly|once a week; several times a week|a few times a week; daily|every day|once a day",
    "not at all; several days; more than half the days; nearly every day",
    "terrible|awful; very poor|very bad; poor|bad; below average; fair; average|ok|okay|acceptable|satisfactory"
    "|neutral; above average; good; very good; excellent; outstanding",
    "none|absent|normal; minimal; slight; mild; moderate; moderately severe; severe; very severe; extreme|critical",
    "none|not at all; very little; a little|a little bit|slightly; some|somewhat; moderately|a moderate amount;"
    " quite a bit|quite a lot; a lot|very|much; very much|a great deal; extremely|completely",
    "none; very low; low; lower middle; medium|moderate|middle|mid|average|normal|intermediate; upper middle;"
    " high; very high",
    "extra small|very small; small; medium; large; extra large|very large",
    "underweight; normal|normal weight|healthy weight; overweight; obese",
    "none|no education; primary|less than high school; secondary|high school; some college;"
    " tertiary|higher|college|university|bachelor|bachelor's|bachelors; master|master's|masters|graduate|postgraduate;"
    " doctorate|phd",
    "definitely not; probably not; maybe|possibly|might or might not; probably|probably yes; definitely|definitely yes",
)
_STRENGTHS = (
    "not at all; not; not very|not too|not so; slightly|a little|a bit|mildly; somewhat|tend to|rather;"
    " moderately|fairly|pretty; quite|mostly; ; very|strongly|much|highly; extremely|very strongly|very much;"
    " completely|totally|entirely"
)
_OPPOSITES = {
    "poor": "good", "bad": "good", "worse": "better", "low": "high", "negative": "positive", "difficult": "easy",
    "hard": "easy", "oppose": "support", "false": "true", "weak": "strong", "dislike": "like",
}  # fmt: skip
_MIDDLE = re.compile(
    r"neutral|neither\b.*|undecided|unsure|not sure|no opinion|(?:about the )?same|no change|unchanged"
)
_UNDETECTED = re.compile(r"(?:<|below) ?(?:l?lo[dq]|m?dl|detection(?: limit)?)|bdl|blq|bql|not detected|undetect\w+")


def _rungs(ladder: str) -> dict[str, int]:
    return {word.strip(): rank for rank, rung in enumerate(ladder.split(";")) for word in rung.split("|")}


_RANKS = [_rungs(ladder) for ladder in _LADDERS]
_STRENGTH = _rungs(_STRENGTHS)


def _wording(label: object) -> str:
    text = _NUMBERING.sub("", str(label).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").strip())
    return " ".join(text.casefold().replace("_", " ").rstrip(".").split())


def is_non_answer(label: object) -> bool:
    return bool(_NON_ANSWER.fullmatch(_wording(label)))


def wording_ranks(labels: Sequence[object]) -> list[int] | None:
    """Each label's place, if all are different rungs of one scale."""
    words = [_wording(label).replace("-", " ") for label in labels]
    readings = [[ranks[word] for word in words] for ranks in _RANKS if all(word in ranks for word in words)]
    return next((ranks for ranks in [*readings, _graded(words)] if len(set(ranks)) == len(labels)), None)


def _graded(words: list[str]) -> list[int]:
    """The ranks of one quality in several strengths, and of its opposite: from very unlikely to very likely."""
    parts = {word: _strength_and_quality(word) for word in words if not _MIDDLE.fullmatch(word)}
    qualities = sorted({quality for _, quality in parts.values()})
    if len(qualities) == 1:
        # "Not sure" and "not married" negate a word, but only a strength makes a scale of it.
        is_graded = any(strength not in (_STRENGTH[""], _STRENGTH["not"]) for strength, _ in parts.values())
        sign = -1 if qualities[0] in _OPPOSITES or qualities[0].startswith(("dis", "un")) else 1
        signs = {qualities[0]: sign} if is_graded else {}
    else:
        pairs = [pair for pair in (qualities, qualities[::-1]) if len(pair) == 2 and _is_opposite(*pair)]
        signs = dict(zip(pairs[0], (-1, 1), strict=True)) if pairs else {}
    if not signs:
        return []
    # Strengths count from the last negation, so that the middle lies between "not very" and "slightly".
    middle = 0 if len(signs) == 2 else 2 * _STRENGTH["not very"] + 2
    return [signs[parts[word][1]] * (2 * parts[word][0] + 1 - middle) if word in parts else 0 for word in words]


def _strength_and_quality(word: str) -> tuple[int, str]:
    for strength in sorted(_STRENGTH, key=len, reverse=True):
        if word.startswith(f"{strength} ") or word.endswith(f" {strength}"):
            quality = word.removeprefix(f"{strength} ").removesuffix(f" {strength}")
            return _STRENGTH["not at all" if quality.endswith(" at all") else strength], quality.removesuffix(" at all")
    return _STRENGTH[""], word


def _is_opposite(negative: str, positive: str) -> bool:
    return _OPPOSITES.get(negative) == positive or negative in (f"un{positive}", f"dis{positive}", f"in{positive}")


def is_undetected(label: str) -> bool:
    """Whether a label says that a measurement lay below a limit that it does not state."""
    return bool(_UNDETECTED.fullmatch(label.strip().casefold()))
