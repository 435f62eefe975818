"""DOT and dagitty text, which share one grammar. Layout and styling are read and ignored."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, product
from urllib.parse import quote

from bayescausal.errors import GraphError
from bayescausal.graphs.formats.attributes import ENCODED_NAME, NAMED, read_attributed, unsettled
from bayescausal.graphs.formats.text import lagged_name, spare_names
from bayescausal.graphs.formats.tokens import QUOTED, Token, Tokens
from bayescausal.graphs.parts import Parts

_COMMENT = r"\#[^\n]*+|//[^\n]*+|/\*.*?\*/"
_GAP = rf"(?>[\s\ufeff]|{_COMMENT})*+"
_HEADER = re.compile(
    rf"{_GAP}(strict\b{_GAP})?(digraph|graph|dag|pdag|mag|pag)\b{_GAP}(?:{QUOTED}|[\w.]++)?{_GAP}\{{",
    re.IGNORECASE | re.DOTALL,
)
_TOKEN = re.compile(
    rf"""(?P<skip>[\s\ufeff]+|{_COMMENT}) | (?P<arrow><->|[<@]-@|@->|@--|--@|->|<-|--) | (?P<quoted>{QUOTED})
    | (?P<html><(?:[^<>]|<[^<>]*>)*+>)
    | (?P<bare>(?<![\w.])-?(?:[\d.]++e[-+]\d+|(?:[\w.]|[^\s\x00-\x7f])+)) | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = {"node", "edge", "graph", "digraph", "subgraph", "strict"}
_DIRECTIONS = {"->": "forward", "<-": "back", "<->": "both", "--": "none"}
_ABBREVIATIONS = {"l": "latent", "u": "unobserved", "s": "selected"}  # dagitty's
_DAGITTY_FLAGS = set(_ABBREVIATIONS.values())
_DRAWING = {"dir", "arrowhead", "arrowtail", "style"}  # Graphviz's, which dagitty ignores
# Only a quote can be escaped, and dagitty takes neither control characters nor two of the keywords.
_UNSPELLABLE = re.compile(r'\\("|\Z)|[\x00-\x1f\x7f]|\A(graph|node)\Z')

type _Attributes = dict[str, str]


def is_dot(text: str) -> bool:
    return _HEADER.match(text) is not None


def read_dot(text: str) -> Parts:
    header = _HEADER.match(text)
    assert header
    kind = header[2].lower()
    if kind in ("mag", "pag"):
        raise GraphError(
            f"This is a {kind}, which stands for many graphs: its x -> y says only that x is an ancestor of y, and "
            "they may share a hidden cause. Write the graph that you mean as dag { ... }, with <-> for hidden causes."
        )
    return _Parser(text, is_dagitty=kind in ("dag", "pdag"), is_strict=bool(header[1])).parse()


def write_dot(parts: Parts) -> str:
    statements = _statements(parts, 'observed="no", style=dashed', has_bidirected=False)
    return "\n".join(["digraph {", *(f"  {statement};" for statement in statements), "}"])


def write_dagitty(parts: Parts) -> str:
    return "\n".join(["dag {", *_statements(parts, "latent", has_bidirected=True), "}"])


def _statements(parts: Parts, hidden_mark: str, has_bidirected: bool) -> list[str]:
    spare = spare_names(parts.nodes)
    name = {node: next(spare) if _UNSPELLABLE.search(node) else node for node in parts.nodes}
    nodes = [
        _spelled(node) if name[node] == node else f'{name[node]} [{ENCODED_NAME}="{quote(node)}"]'
        for node in parts.nodes
    ]
    nodes += [f"{_spelled(name[node])} [{hidden_mark}, {NAMED}=true]" for node in parts.latent]
    edges = [(name[cause], "->", name[effect]) for cause, effect in parts.edges]
    pairs = [children for children in parts.hidden if has_bidirected and len(children) == 2]
    for children in parts.hidden:
        if not has_bidirected or len(children) > 2:
            nodes.append(f"{(cause := next(spare))} [{hidden_mark}]")
            edges += [(cause, "->", name[child]) for child in children]
    past: dict[tuple[str, int], str] = {}
    for cause, effect, lag in parts.lagged:
        if (cause, lag) not in past:
            past[cause, lag] = next(spare) if (label := lagged_name(name[cause], lag)) in name else label
            nodes.append(f"{_spelled(past[cause, lag])} [variable={_in_quotes(name[cause])}, lag={lag}]")
        edges.append((past[cause, lag], "->", name[effect]))
    edges += [(name[first], "<->", name[second]) for first, second in pairs]
    return nodes + [f"{_spelled(left)} {arrow} {_spelled(right)}" for left, arrow, right in edges]


def _spelled(name: str) -> str:
    return name if name.isascii() and name.isidentifier() and name.lower() not in _KEYWORDS else _in_quotes(name)


def _in_quotes(name: str) -> str:
    return '"' + name.replace('"', '\\"') + '"'


def _unquoted(token: Token) -> str:
    """A backslash escapes a quote or joins two lines, and is otherwise itself."""
    if token.kind != "quoted":
        return token.text[1:-1] if token.kind == "html" else token.text
    escapes = {'\\"': '"', "\\\n": "", "\\\r\n": ""}
    return re.sub(r"\\(\r\n|.)", lambda match: escapes.get(match[0], match[0]), token.text[1:-1], flags=re.DOTALL)


@dataclass
class _Scope:
    """A graph or subgraph. One that is opened again by name still has its nodes and its defaults."""

    parent: "_Scope | None" = None
    defaults: dict[str, _Attributes] = field(default_factory=lambda: {"graph": {}, "node": {}, "edge": {}})
    nodes: dict[str, None] = field(default_factory=dict)
    subgraphs: dict[str, "_Scope"] = field(default_factory=dict)

    def inherited(self, kind: str) -> _Attributes:
        return (self.parent.inherited(kind) if self.parent else {}) | self.defaults[kind]


class _Parser:
    def __init__(self, text: str, is_dagitty: bool, is_strict: bool) -> None:
        self.tokens = Tokens(text, _TOKEN)
        self.is_dagitty, self.is_strict = is_dagitty, is_strict and not is_dagitty
        self.nodes: dict[str, _Attributes] = {}
        self.edges: dict[tuple[str, str, object], _Attributes] = {}

    def parse(self) -> Parts:
        while not self.tokens.take("{"):
            self.name()
        try:
            self.block(_Scope())
        except RecursionError:
            raise GraphError("The graph's braces are nested too deeply to read. Remove some subgraphs.") from None
        self.tokens.take(";")
        self.tokens.expect("end", remedy="Expected nothing after the closing brace. Give one graph at a time.")
        return read_attributed(self.nodes, [(left, right, marks) for (left, right, _), marks in self.edges.items()])

    def block(self, scope: _Scope) -> list[str]:
        """Read statements up to the closing brace, and return the scope's nodes."""
        while not self.tokens.take("}"):
            if self.tokens.take(";", ","):
                continue
            kind = self.tokens.next.text.lower()
            if self.tokens.second.text == "=":
                self.name()
                self.tokens.take("=")
                self.name()
            elif kind in scope.defaults and self.tokens.second.text == "[" and not (self.is_dagitty and kind == "edge"):
                self.name()
                scope.defaults[kind] |= self.attributes()
            else:
                self.statement(scope)
        return list(scope.nodes)

    def statement(self, scope: _Scope) -> None:
        commas: list[Token] = []
        groups, arrows = [self.operand(scope, commas)], []
        while arrow := self.tokens.take("arrow"):
            arrows.append(arrow)
            groups.append(self.operand(scope, commas))
        if self.is_dagitty and commas and (arrows or self.tokens.next.text == "["):
            remedy = "dagitty has no lists with commas. Group names as in a -> { b c }, or end the statement with ;."
            raise self.tokens.error(commas[0], remedy)
        attributes = self.attributes()
        for name in () if arrows else groups[0]:
            self.nodes[name] |= attributes
        for arrow, (left, right) in zip(arrows, pairwise(groups), strict=True):
            for pair in product(left, right):
                self.connect(*pair, arrow, scope, attributes)
        scope.nodes |= dict.fromkeys(name for group in groups for name in group)

    def operand(self, scope: _Scope, commas: list[Token]) -> list[str]:
        if self.tokens.next.text.lower() == "subgraph" and not self.is_dagitty:
            self.name()
            if self.tokens.next.text != "{":
                inner = scope.subgraphs.setdefault(self.name(), _Scope(scope))
                self.tokens.expect("{", remedy="Expected the subgraph's opening brace.")
                return self.block(inner)
        if self.tokens.take("{"):
            return self.block(_Scope(scope))
        names = [self.node(scope)]
        while self.tokens.second.kind in ("bare", "quoted", "html") and (comma := self.tokens.take(",")):
            commas.append(comma)
            names.append(self.node(scope))
        return names

    def node(self, scope: _Scope) -> str:
        self.nodes.setdefault(name := self.name(), scope.inherited("node"))
        while not self.is_dagitty and self.tokens.take(":"):  # a port says only where the arrow is drawn
            self.name()
        return name

    def attributes(self) -> _Attributes:
        found = {}
        while self.tokens.take("["):
            while not self.tokens.take("]"):
                token, key = self.tokens.next, self.name()
                key, value = _ABBREVIATIONS.get(key, key), self.name() if self.tokens.take("=") else "true"
                if self.is_dagitty and key in _DAGITTY_FLAGS and value.lower() not in ("true", "yes", "1"):
                    remedy = f"dagitty ignores the value in {key}={value}. Write [{key}] alone, or remove it."
                    raise self.tokens.error(token, remedy)
                if not (self.is_dagitty and key in _DRAWING):
                    found[key] = value
                self.tokens.take(",", ";")
        return found

    def name(self) -> str:
        remedy = "Expected a name or a closing bracket. Put double quotes round a name with spaces or symbols."
        pieces = [self.tokens.expect("bare", "quoted", "html", remedy=remedy)]
        while pieces[0].kind == "quoted" and self.tokens.take("+"):
            pieces.append(self.tokens.expect("quoted", remedy='+ joins two quoted names, as in "a" + "b".'))
        return "".join(map(_unquoted, pieces))

    def connect(self, left: str, right: str, arrow: Token, scope: _Scope, attributes: _Attributes) -> None:
        if arrow.text not in _DIRECTIONS:
            raise self.tokens.error(arrow, unsettled(left, right))
        # In a strict graph, or with the same key, a second statement of an edge changes the first.
        identity = arrow.text if self.is_strict else attributes.get("key", len(self.edges))
        marks = self.edges.setdefault((left, right, identity), scope.inherited("edge"))
        marks |= attributes
        marks["dir"] = marks.get("dir") or _DIRECTIONS[arrow.text]
