"""Tetrad's knowledge files.

/knowledge        or `/knowledge comma`, for names with commas between them
addtemporal
1* age sex        a tier; `*` forbids edges within it, and `-` edges past the tier with the next number
2  income
forbiddirect
sex income        one edge a line, cause first; so also under requiredirect
forbiddengroup
age sex           a line of causes, then a line of their effects; so also under requiredgroup
income
tierstructure b   further tiers, which have no bearing on the others
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched, product
from typing import Any, NamedTuple

from bayescausal.errors import GraphError

type _Pair = tuple[str, str]

_HEADER = re.compile(r"/knowledge(\s+comma)?", re.IGNORECASE)
_SECTION = re.compile(
    r"(addtemporal|forbiddirect|requiredirect|forbiddengroup|requiredgroup)|(tierstructure)(?:\s[^=]*)?", re.IGNORECASE
)


class _Line(NamedTuple):
    number: int
    text: str

    def error(self, remedy: str) -> GraphError:
        return GraphError(f"Cannot read line {self.number} of the knowledge: {self.text!r}. {remedy}")


@dataclass
class _Tier:
    names: list[str] = field(default_factory=list)
    marks: str = ""


def is_tetrad(text: str) -> bool:
    first = next(_lines(text), _Line(0, "")).text
    return first.lower().startswith("/knowledge") or _SECTION.fullmatch(first) is not None


def read_tetrad(text: str) -> dict[str, Any]:
    """The keywords of the Knowledge that the text states."""
    lines = list(_lines(text))
    header = _HEADER.fullmatch(lines[0].text)
    has_commas = bool(header and header[1])
    tiers: dict[int, _Tier] = {}
    required: list[_Pair] = []
    forbidden: list[_Pair] = []
    ruled_out: list[_Pair] = []  # by a rule for many edges, to which a required edge is an exception
    for section, body in _sections(lines[1:] if header else lines):
        if section == "addtemporal":
            _add_tiers(tiers, body, has_commas)
        elif section == "tierstructure":
            further: dict[int, _Tier] = {}
            _add_tiers(further, body, has_commas)
            ruled_out += _marked_edges(further)
            for later, earlier in product(further, repeat=2):
                ruled_out += product(further[later].names, further[earlier].names) if later > earlier else ()
        elif section.endswith("group"):
            (required if section == "requiredgroup" else ruled_out).extend(_groups(body, has_commas))
        else:
            (required if section == "requiredirect" else forbidden).extend(_edge(line, has_commas) for line in body)
    forbidden += {*ruled_out, *_marked_edges(tiers)}.difference(required)
    return {
        "tiers": [tiers[number].names for number in sorted(tiers)],
        "required": [(cause, effect) for cause, effect in required if cause != effect],
        "forbidden": [(cause, effect) for cause, effect in forbidden if cause != effect],
    }


def _lines(text: str) -> Iterator[_Line]:
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if line and not line.startswith(("//", "#")):
            yield _Line(number, line)


def _sections(lines: list[_Line]) -> list[tuple[str, list[_Line]]]:
    sections: list[tuple[str, list[_Line]]] = []
    for line in lines:
        if heading := _SECTION.fullmatch(line.text):
            sections.append(((heading[1] or heading[2]).lower(), []))
        elif sections:
            sections[-1][1].append(line)
        else:
            raise line.error(
                "Start with /knowledge or /knowledge comma, and then a section: addtemporal, tierstructure, "
                "forbiddirect, requiredirect, forbiddengroup or requiredgroup."
            )
    return sections


def _names(line: _Line, has_commas: bool, start: int = 0) -> list[str]:
    pattern = r'\s*("[^"]*"\s*(?=,|$)|[^,]+)' if has_commas else r'"[^"]*"(?!\S)|\S+'
    names = []
    for word in filter(None, map(str.strip, re.findall(pattern, line.text[start:]))):
        if "*" in word:
            raise line.error(f"The wildcard in {word} is not expanded. List the variables by name.")
        if is_quoted := re.fullmatch(r'"[^"]*"', word):
            word = word[1:-1]
        elif word.startswith('"') or re.search(r"(^|\s)//", word):
            raise line.error("Close every quote, and give a comment a line of its own.")
        if "," in word and not is_quoted:
            raise line.error("To put commas between names, start the file with /knowledge comma.")
        names.append(word)
    return names


def _edge(line: _Line, has_commas: bool) -> _Pair:
    match _names(line, has_commas):
        case [cause, effect]:
            return cause, effect
    raise line.error(f"Expected a cause and its effect, with a {'comma' if has_commas else 'space'} between them.")


def _groups(body: list[_Line], has_commas: bool) -> Iterator[_Pair]:
    if len(body) % 2:
        raise body[-1].error("A group is a line of causes and then a line of effects. Add the effects.")
    for causes, effects in batched(body, 2):
        yield from product(_names(causes, has_commas), _names(effects, has_commas))


def _add_tiers(tiers: dict[int, _Tier], body: list[_Line], has_commas: bool) -> None:
    for line in body:
        if not (label := re.match(r"(\d+)([*-]*)(?!\S)", line.text)):
            raise line.error("Expected a tier's number, a space and its variables, or the name of a section.")
        tier = tiers.setdefault(int(label[1]), _Tier())
        tier.names += _names(line, has_commas, label.end())
        tier.marks += label[2]


def _marked_edges(tiers: dict[int, _Tier]) -> Iterator[_Pair]:
    """The edges that `*` and `-` forbid. A number that is skipped is an empty tier."""
    for (number, tier), (other, targets) in product(tiers.items(), repeat=2):
        if ("*" in tier.marks and other == number) or ("-" in tier.marks and other > number + 1):
            yield from product(tier.names, targets.names)
