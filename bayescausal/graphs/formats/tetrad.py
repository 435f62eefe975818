"""Tetrad's knowledge files.

/knowledge
addtemporal
1* age sex        a tier; `*` forbids edges within it, and `-` edges that skip the next tier
2  income
forbiddirect
sex income        one edge a line, cause first
requiredirect
"""

import re
from itertools import permutations, product
from typing import Any

from bayescausal.errors import GraphError

_SECTIONS = {"addtemporal": "tiers", "forbiddirect": "forbidden", "requiredirect": "required"}


def is_tetrad(text: str) -> bool:
    return re.search(r"^\s*/knowledge\s*$", text, re.MULTILINE | re.IGNORECASE) is not None


def read_tetrad(text: str) -> dict[str, Any]:
    """The keywords of the Knowledge that the text states."""
    edges: dict[str, list[tuple[str, str]]] = {"forbidden": [], "required": []}
    members: dict[int, list[str]] = {}
    marks: dict[int, str] = {}
    section = None
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith(("//", "#")) or line.lower() == "/knowledge":
            continue
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if line.lower() in _SECTIONS:
            section = _SECTIONS[line.lower()]
        elif section == "tiers" and (label := re.fullmatch(r"(\d+)([*-]*)", words[0])):
            tier = int(label[1])
            members.setdefault(tier, []).extend(words[1:])
            marks[tier] = marks.get(tier, "") + label[2]
        elif section in edges and len(words) == 2:
            edges[section].append((words[0], words[1]))
        else:
            raise GraphError(
                f"Cannot read line {number} of the knowledge: {line!r}. Under addtemporal a line is a tier's number "
                "and its variables; under forbiddirect and requiredirect it is a cause and its effect."
            )
    order = sorted(members)
    for position, tier in enumerate(order):
        if "*" in marks[tier]:
            edges["forbidden"] += permutations(dict.fromkeys(members[tier]), 2)
        if "-" in marks[tier]:
            edges["forbidden"] += product(members[tier], [n for later in order[position + 2 :] for n in members[later]])
    return {"tiers": [members[tier] for tier in order], **edges}
