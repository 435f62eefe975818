"""DOT and dagitty text, which share one grammar. Layout and styling are read and ignored."""

import re
from itertools import pairwise, product

from bayescausal.graphs.formats.conversions import project_out
from bayescausal.graphs.formats.text import lagged_name, spare_names
from bayescausal.graphs.formats.tokens import QUOTED, Token, Tokens, in_quotes
from bayescausal.graphs.parts import Parts

_COMMENT = r"\#[^\n]*+|//[^\n]*+|/\*.*?\*/"
_HEADER = re.compile(
    rf"(?>\s|{_COMMENT})*+(?:strict\s+)?(digraph|graph|dag|pdag|mag|pag)\b\s*+(?:{QUOTED}|[\w.]++)?\s*\{{",
    re.IGNORECASE | re.DOTALL,
)
_TOKEN = re.compile(
    rf"""(?P<skip>\s+|{_COMMENT}) | (?P<arrow><->|[<@]-@|@->|@--|--@|->|<-|--) | (?P<quoted>{QUOTED})
    | (?P<bare>-?[\w.]+|<(?:[^<>]|<[^<>]*>)*+>) | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = {"node", "edge", "graph", "digraph", "subgraph", "strict"}

type _Attributes = dict[str, str]


def is_dot(text: str) -> bool:
    return _HEADER.match(text) is not None


def read_dot(text: str) -> Parts:
    return _Parser(text).parse()


def write_dot(parts: Parts) -> str:
    statements = _statements(parts, parts.hidden, 'observed="no", style=dashed')
    return "\n".join(["digraph {", *(f"  {statement};" for statement in statements), "}"])


def write_dagitty(parts: Parts) -> str:
    statements = _statements(parts, [children for children in parts.hidden if len(children) > 2], "latent")
    statements += [" <-> ".join(map(_name, children)) for children in parts.hidden if len(children) == 2]
    return "\n".join(["dag {", *statements, "}"])


def _statements(parts: Parts, hidden: list[list[str]], hidden_mark: str) -> list[str]:
    statements, edges = [_name(node) for node in parts.nodes], list(parts.edges)
    for children, name in zip(hidden, spare_names(parts.nodes), strict=False):
        statements.append(f"{name} [{hidden_mark}]")
        edges += [(name, child) for child in children]
    for cause, effect, lag in parts.lagged:
        statements.append(f"{_name(lagged_name(cause, lag))} [variable={in_quotes(cause)}, lag={lag}]")
        edges.append((lagged_name(cause, lag), effect))
    return [*dict.fromkeys(statements), *(f"{_name(cause)} -> {_name(effect)}" for cause, effect in edges)]


def _name(name: str) -> str:
    return name if name.isascii() and name.isidentifier() and name.lower() not in _KEYWORDS else in_quotes(name)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text, _TOKEN)
        self.nodes: dict[str, _Attributes] = {}
        self.parts = Parts()

    def parse(self) -> Parts:
        while not self.tokens.take("{"):
            self.name()
        self.block({"graph": {}, "node": {}, "edge": {}})
        self.tokens.take(";")
        self.tokens.expect("end", remedy="Expected nothing after the closing brace. Give one graph at a time.")
        past = {
            name: (marks["variable"], int(marks["lag"]))
            for name, marks in self.nodes.items()
            if "variable" in marks and marks.get("lag", "").isdecimal() and int(marks["lag"])
        }
        parts = self.parts
        parts.nodes = [name for name in self.nodes if name not in past]
        parts.lagged = [(past[cause][0], effect, past[cause][1]) for cause, effect in parts.edges if cause in past]
        parts.edges = [edge for edge in parts.edges if edge[0] not in past]
        return project_out(parts, [name for name, marks in self.nodes.items() if _is_latent(marks)])

    def block(self, defaults: dict[str, _Attributes]) -> list[str]:
        """Read statements up to the closing brace, and return the nodes that they mention."""
        defaults, mentioned = dict(defaults), []
        while not self.tokens.take("}"):
            if self.tokens.take(";", ","):
                continue
            token = self.name() if self.tokens.next.text != "{" else None
            if token and self.tokens.take("="):
                self.name()
            elif token and (kind := token.text.lower()) in defaults and self.tokens.next.text == "[":
                defaults[kind] = defaults[kind] | self.attributes()
            else:
                mentioned += self.statement(token, defaults)
        return mentioned

    def statement(self, first: Token | None, defaults: dict[str, _Attributes]) -> list[str]:
        groups, arrows = [self.operand(first, defaults)], []
        while arrow := self.tokens.take("arrow"):
            arrows.append(arrow)
            groups.append(self.operand(None, defaults))
        attributes = self.attributes()
        for name in () if arrows else groups[0]:
            self.nodes[name] |= attributes
        for arrow, (left, right) in zip(arrows, pairwise(groups), strict=True):
            for pair in product(left, right):
                self.connect(*pair, arrow, defaults["edge"] | attributes)
        return [name for group in groups for name in group]

    def operand(self, token: Token | None, defaults: dict[str, _Attributes]) -> list[str]:
        if token is None and self.tokens.take("{"):
            return self.block(defaults)
        token = token or self.name()
        if token.text.lower() == "subgraph":
            self.tokens.take("bare", "quoted")
            self.tokens.expect("{", remedy="Expected the subgraph's opening brace.")
            return self.block(defaults)
        self.nodes.setdefault(token.name, dict(defaults["node"]))
        while self.tokens.take(":"):  # a port says only where the arrow is drawn
            self.name()
        return [token.name, *(self.operand(None, defaults) if self.tokens.take(",") else ())]

    def attributes(self) -> _Attributes:
        found = {}
        while self.tokens.take("["):
            while not self.tokens.take("]"):
                key = self.name().name
                found[key] = self.name().name if self.tokens.take("=") else "true"
                self.tokens.take(",", ";")
        return found

    def name(self) -> Token:
        remedy = "Expected a name or a closing bracket. Put double quotes round a name with spaces or symbols."
        return self.tokens.expect("bare", "quoted", remedy=remedy)

    def connect(self, left: str, right: str, arrow: Token, attributes: _Attributes) -> None:
        if attributes.get("style") == "invis":
            return
        direction = attributes.get("dir", {"->": "forward", "<-": "back", "<->": "both"}.get(arrow.text))
        head = attributes.get("arrowhead", "normal") if direction in ("forward", "both") else "none"
        tail = attributes.get("arrowtail", "normal") if direction in ("back", "both") else "none"
        if head == tail == "none" or "odot" in (head, tail):
            remedy = f"The edge between {left!r} and {right!r} has no settled direction. Make it ->, <- or <->."
            raise self.tokens.error(arrow, remedy)
        if "none" in (head, tail):
            self.parts.edges.append((left, right) if tail == "none" else (right, left))
        else:
            self.parts.hidden.append([left, right])


def _is_latent(marks: _Attributes) -> bool:
    flags = (marks.get(key, "").lower() for key in ("latent", "unobserved", "hidden", "l", "u"))
    return "true" in flags or marks.get("observed") == "no"
