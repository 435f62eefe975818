"""The text form of a graph.

    a -> b -> c      a <- b        a, b -> c, d      edges
    a <-> b          (u) -> a, b, c                  hidden causes
    x -> (mood) -> q1, q2                            a hidden variable with a cause
    x[-1] -> y                                       an edge from the step before
    a                "blood pressure"                a lone variable; an awkward name

Statements end at `;` or a line break, and `#` starts a comment.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count, groupby, product
from typing import NamedTuple

from bayescausal.graphs.formats.tokens import QUOTED, Token, Tokens, in_quotes
from bayescausal.graphs.parts import Parts

_BARE_NAME = re.compile(r"[\w.]+")
_TOKEN = re.compile(
    rf"""(?P<stop>[;\n\r]) | (?P<skip>[^\S\n\r]+|\#[^\n\r]*) | (?P<arrow><->|->|<-) | (?P<lag>\[\s*-\s*[1-9]\d*\s*\])
    | (?P<quoted>{QUOTED}|'(?:[^'\\]|\\.)*') | (?P<bare>{_BARE_NAME.pattern}) | (?P<symbol>.)""",
    re.VERBOSE,
)


def quote(name: str) -> str:
    """A name as it is written in graph text."""
    return name if _BARE_NAME.fullmatch(name) else in_quotes(name)


def arrows(path: Iterable[str]) -> str:
    return " -> ".join(map(quote, path))


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def lagged_name(name: str, lag: int) -> str:
    return f"{name}[-{lag}]"


def spare_names(taken: Iterable[str]) -> Iterator[str]:
    """Names for hidden causes that no variable has."""
    used = set(taken)
    return (name for number in count(1) if (name := f"u{number}") not in used)


def hidden_labels(parts: Parts) -> list[str]:
    spare = spare_names(parts.nodes)
    return [" <-> ".join(children) if len(children) == 2 else next(spare) for children in parts.hidden]


class _Term(NamedTuple):
    token: Token
    is_hidden: bool
    lag: int


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text, _TOKEN)
        self.parts = Parts()
        self.hidden: dict[str, Token] = {}

    def parse(self) -> Parts:
        while self.tokens.next.kind != "end":
            if not self.tokens.take("stop"):
                self.statement()
        self.parts.latent, parts = list(self.hidden), self.parts
        for name, token in self.hidden.items():
            if name in self.parts.nodes:
                remedy = f"{name!r} is both hidden and observed. Put brackets round it everywhere, or nowhere."
                raise self.tokens.error(token, remedy)
            if remedy := lacking_links(parts, name):
                raise self.tokens.error(token, remedy)
        parts.nodes += parts.latent
        return parts

    def statement(self) -> None:
        left = self.terms()
        while arrow := self.tokens.take("arrow"):
            right = self.terms()
            for first, second in product(left, right):
                if arrow.text == "<->":
                    self.confound(first, second)
                else:
                    self.connect(*((first, second) if arrow.text == "->" else (second, first)))
            left = right
        if self.tokens.next.kind not in ("stop", "end"):
            remedy = (
                "Expected ->, <-, <->, a comma or a semicolon. Put quotes round a name with spaces or symbols, "
                'as in "blood pressure" -> stroke.'
            )
            if self.tokens.next.text == "[":
                remedy = "Write a lag as a negative whole number of steps, as in x[-1] -> y. "
                remedy += "For attributes such as [latent], put dag { } round the text."
            raise self.tokens.error(self.tokens.next, remedy)

    def terms(self) -> list[_Term]:
        terms = [self.term()]
        while self.tokens.take(","):
            terms.append(self.term())
        return terms

    def term(self) -> _Term:
        is_hidden = self.tokens.take("(") is not None
        remedy = "Expected a name, as in a -> b. A name with spaces or symbols needs a quote at each end."
        token = self.tokens.expect("bare", "quoted", remedy=remedy)
        if is_hidden:
            self.tokens.expect(")", remedy="Expected a closing bracket, as in (u) -> a, b.")
            self.hidden.setdefault(token.name, token)
            return _Term(token, True, 0)
        self.parts.nodes.append(token.name)
        lag = self.tokens.take("lag")
        return _Term(token, False, int(re.sub(r"\D", "", lag.text)) if lag else 0)

    def connect(self, cause: _Term, effect: _Term) -> None:
        if effect.is_hidden and cause.lag:
            raise self.tokens.error(effect.token, "A hidden variable takes no lagged cause. Lag its effects instead.")
        if effect.lag:
            raise self.tokens.error(effect.token, "Only a cause takes a lag. Count from the effect, as in x[-1] -> y.")
        if cause.lag:
            self.parts.lagged.append((cause.token.name, effect.token.name, cause.lag))
        else:
            self.parts.edges.append((cause.token.name, effect.token.name))

    def confound(self, first: _Term, second: _Term) -> None:
        for term in (first, second):
            if term.lag:
                raise self.tokens.error(term.token, "<-> joins two variables at the same time, as in a <-> b.")
        self.parts.hidden.append([first.token.name, second.token.name])


def lacking_links(parts: Parts, latent: str) -> str:
    """Why a hidden variable would leave no trace in the data, if it would not."""
    effects = {effect for cause, effect in parts.edges if cause == latent}
    has_causes = any(latent in group for group in (*parts.hidden, *([effect] for _, effect in parts.edges)))
    if len(effects) + has_causes > 1:
        return ""
    if has_causes:
        return "A hidden variable needs an effect that measures it, as in x -> (mood) -> q1, q2, q3."
    return "A hidden cause needs two or more children, as in (u) -> a, b."


def read_text(text: str) -> Parts:
    return _Parser(text).parse()


def write_text(parts: Parts) -> str:
    """One line of text, in the order of the parts."""

    def term(name: str) -> str:
        return f"({quote(name)})" if name in parts.latent else quote(name)

    arrows = [(term(cause), effect) for cause, effect in parts.edges]
    arrows += [(lagged_name(quote(cause), lag), effect) for cause, effect, lag in parts.lagged]
    statements = [
        f"{cause} -> {', '.join(term(effect) for _, effect in group)}"
        for cause, group in groupby(arrows, key=lambda arrow: arrow[0])
    ]
    for children, label in zip(parts.hidden, hidden_labels(parts), strict=True):
        names = [term(child) for child in children]
        statements.append(" <-> ".join(names) if len(names) == 2 else f"({label}) -> {', '.join(names)}")
    mentioned = set().union(*parts.edges, *parts.hidden, *(edge[:2] for edge in parts.lagged))
    return "; ".join(statements + [quote(node) for node in parts.nodes if node not in mentioned])
