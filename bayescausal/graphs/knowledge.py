"""What is known about the graph before seeing the data."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise, product
from numbers import Real
from pathlib import Path
from typing import Any

from bayescausal.errors import GraphError, unknown_name
from bayescausal.graphs.constraints import Constraints, Pair, constrain
from bayescausal.graphs.formats.files import read_file
from bayescausal.graphs.formats.tetrad import is_tetrad, read_tetrad
from bayescausal.graphs.formats.text import arrows, quote, read_text
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.walks import reachable
from bayescausal.outputs import atomic_write, check_output

type Pairs = str | Iterable[str | Iterable[str]]

_PAIR_KEYWORDS = ("required", "forbidden", "required_paths", "forbidden_paths", "unconfounded", "before")
_KEYWORDS = (*_PAIR_KEYWORDS, "tiers", "exogenous", "sinks", "edge_probabilities")


class Knowledge:
    """Statements about same-time edges and hidden causes that every graph must obey.

    An edge or a path is a pair (cause, effect), or text such as "a -> b". `tiers` run from earliest to latest, and
    no path leads back to an earlier one. An `exogenous` variable has no causes, hidden or seen; a sink has no effects.
    The pairs in `unconfounded` share no hidden cause. `edge_probabilities` maps edges to prior probabilities. In each
    pair of `before`, the first comes earlier in time.

    >>> Knowledge(tiers=[["age"], ["income"]]).violation(Graph("income -> job -> age"))
    'income -> job -> age runs from tier 2 back to tier 1'
    """

    def __init__(
        self,
        *,
        required: Pairs = (),
        forbidden: Pairs = (),
        required_paths: Pairs = (),
        forbidden_paths: Pairs = (),
        tiers: Iterable[str | Iterable[str]] = (),
        exogenous: str | Iterable[str] = (),
        sinks: str | Iterable[str] = (),
        edge_probabilities: Mapping[Any, float] | Iterable[tuple[str, str, float]] = (),
        unconfounded: Pairs = (),
        before: Pairs = (),
    ) -> None:
        self.required = _pairs("required", required)
        self.forbidden = _pairs("forbidden", forbidden)
        self.required_paths = _pairs("required_paths", required_paths)
        self.forbidden_paths = _pairs("forbidden_paths", forbidden_paths)
        self.unconfounded = _pairs("unconfounded", unconfounded)
        self.before = _pairs("before", before)
        self.tiers = tuple(_names("tiers", tier) for tier in _listed("tiers", tiers))
        self.exogenous = _names("exogenous", exogenous)
        self.sinks = _names("sinks", sinks)
        self.edge_probabilities = _probabilities(edge_probabilities)

        self.tier_of = {name: number for number, tier in enumerate(self.tiers, start=1) for name in tier}
        self._earlier = _in_time(self.before, self.tiers)
        self.barred_paths = tuple(sorted({*self.forbidden_paths, *(pair[::-1] for pair in self._earlier)}))
        self.certain_edges = self.required + tuple(edge for edge, p in self.edge_probabilities.items() if p == 1)
        self.impossible_edges = self.forbidden + tuple(edge for edge, p in self.edge_probabilities.items() if p == 0)
        if contradiction := next(self._contradictions(), None):
            raise GraphError(f"The knowledge contradicts itself: {contradiction}. Drop one of these statements.")

    @classmethod
    def read(cls, path: str | Path) -> "Knowledge":
        """Read a file in Tetrad's knowledge format, or a TOML file with the keywords of this class."""
        text = read_file(Path(path))
        try:
            return cls.from_dict(read_tetrad(text) if is_tetrad(text) else tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise GraphError(
                f'Cannot read {path}: {error}. Write TOML, as in required = ["a -> b"], '
                "or Tetrad's format, whose first line is /knowledge."
            ) from None

    @classmethod
    def from_dict(cls, statements: Mapping[str, Any]) -> "Knowledge":
        for keyword in statements:
            if keyword not in _KEYWORDS:
                raise GraphError(unknown_name("kind of knowledge", keyword, _KEYWORDS))
        return cls(**statements)

    def to_dict(self) -> dict[str, list]:
        """The keywords that say something, in JSON types."""
        statements: dict[str, list] = {key: list(map(list, getattr(self, key))) for key in (*_PAIR_KEYWORDS, "tiers")}
        statements |= {"exogenous": list(self.exogenous), "sinks": list(self.sinks)}
        statements["edge_probabilities"] = [[*edge, p] for edge, p in self.edge_probabilities.items()]
        return {keyword: value for keyword, value in statements.items() if value}

    def write(self, path: str | Path) -> None:
        """As a TOML file that `read` takes."""
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in self.to_dict().items()]
        with atomic_write(check_output(path)) as temporary:
            temporary.write_text("".join(lines).replace("\x7f", "\\u007f"), encoding="utf-8")

    def __and__(self, other: "Knowledge") -> "Knowledge":
        """All that either says. If both have tiers, those of the second become pairs in `before`."""
        ours, theirs = self.to_dict(), other.to_dict()
        if self.tiers and other.tiers:
            steps = pairwise(tier for tier in theirs.pop("tiers") if tier)
            theirs["before"] = [*other.before, *(pair for step in steps for pair in product(*step))]
        return Knowledge(**{key: ours.get(key, []) + theirs.get(key, []) for key in {*ours, *theirs}})

    @property
    def variables(self) -> tuple[str, ...]:
        """Every name that the knowledge mentions."""
        pairs = chain(*(getattr(self, keyword) for keyword in _PAIR_KEYWORDS), self.edge_probabilities)
        return tuple(dict.fromkeys(chain(*pairs, *self.tiers, self.exogenous, self.sinks)))

    def among(self, names: Iterable[str]) -> "Knowledge":
        """What is still known when only these variables are analysed. A chain through the others becomes a path.

        >>> Knowledge(required="a -> b -> c", sinks="d").among("ac")
        Knowledge(required_paths=[['a', 'c']])
        """
        kept = set(names)
        if kept.issuperset(self.variables):
            return self
        required = self._required_paths_graph()
        bridges = [
            (cause, effect)
            for cause in kept.intersection(required.nodes)
            for effect in kept & required.descendants(cause) - {cause}
            if not kept.issuperset(required.directed_path(cause, effect) or ())
        ]
        pairs = {key: [pair for pair in getattr(self, key) if kept.issuperset(pair)] for key in _PAIR_KEYWORDS}
        pairs["required_paths"] += bridges
        pairs["before"] = [pair for pair in self._earlier if kept.issuperset(pair)]
        pairs["forbidden"] = [edge for edge in pairs["forbidden"] if edge not in bridges]
        return Knowledge(
            **pairs,
            tiers=[[name for name in tier if name in kept] for tier in self.tiers if kept.intersection(tier)],
            exogenous=[name for name in self.exogenous if name in kept],
            sinks=[name for name in self.sinks if name in kept],
            edge_probabilities={
                edge: p for edge, p in self.edge_probabilities.items() if kept.issuperset(edge) and edge not in bridges
            },
        )

    def on(self, names: Iterable[str], *, cycles: bool = False) -> Constraints:
        """The knowledge as arrays over these variables. `cycles` says whether graphs may have feedback."""
        columns = dict.fromkeys(map(str, names))
        for name in self.variables:
            if name not in columns:
                raise GraphError(f"In the knowledge: {unknown_name('variable', name, columns)}")
        if not cycles:
            self._required_paths_graph().require_acyclic(
                "The knowledge requires every step of it. Drop one, or pass cycles=True to allow feedback."
            )
            for (cause, effect), p in self.edge_probabilities.items():
                if (total := p + self.edge_probabilities.get((effect, cause), 0)) > 1 + 1e-9:
                    raise GraphError(
                        f"The knowledge contradicts itself: {arrows([cause, effect])} and its reverse exclude each "
                        f"other, but their probabilities sum to {total:g}. Lower one."
                    )
        return constrain(self, list(columns), cycles)

    def violation(self, graph: Graph) -> str | None:
        """One way in which the graph goes against the knowledge, or None. A variable that it lacks is unconnected."""
        if absent := [name for name in self.variables if name not in graph.nodes]:
            graph = Graph(graph, nodes=absent)
        return next(chain(self._omissions(graph), self._breaches(graph, graph)), None)

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if isinstance(other, Knowledge) else NotImplemented

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"Knowledge({', '.join(f'{keyword}={value}' for keyword, value in self.to_dict().items())})"

    def _required_paths_graph(self) -> Graph:
        return Graph(nodes=self.variables, edges=self.certain_edges + self.required_paths, cycles=True)

    def _contradictions(self) -> Iterator[str]:
        for first, second in self._earlier:
            if first == second:
                yield f"the order in time leads from {quote(first)} back to itself"
        for number, tier in enumerate(self.tiers, start=1):
            for name in tier:
                if self.tier_of[name] != number:
                    yield f"{quote(name)} is in both tier {number} and tier {self.tier_of[name]}"
        for edge in self.required:
            if (p := self.edge_probabilities.get(edge, 1)) < 1:
                yield f"{arrows(edge)} is required, but has probability {p:g}"
        edges = Graph(nodes=self.variables, edges=self.certain_edges, cycles=True)
        for breach in self._breaches(edges, self._required_paths_graph()):
            yield f"{breach}, yet it is required"

    def _omissions(self, graph: Graph) -> Iterator[str]:
        for edge in self.certain_edges:
            if edge not in graph.edges:
                yield f"the required edge {arrows(edge)} is missing"
        for cause, effect in self.required_paths:
            if effect not in graph.descendants(cause):
                yield f"the required path from {quote(cause)} to {quote(effect)} is missing"

    def _breaches(self, graph: Graph, paths: Graph) -> Iterator[str]:
        """The prohibitions that are broken, by the edges of `graph` or by the ancestry in `paths`."""
        for edge in self.impossible_edges:
            if edge in graph.edges:
                yield f"{arrows(edge)} is a forbidden edge"
        for cause, effect in self.barred_paths:
            if path := paths.directed_path(cause, effect):
                yield f"{arrows(path)} is a forbidden path"
        for name, tier in self.tier_of.items():
            for earlier in sorted(node for node in paths.descendants(name) if self.tier_of.get(node, tier) < tier):
                route = arrows(paths.directed_path(name, earlier) or ())
                yield f"{route} runs from tier {tier} back to tier {self.tier_of[earlier]}"
        for name in self.exogenous:
            for parent in sorted(paths.parents(name)):
                yield f"{arrows([parent, name])} gives the exogenous {quote(name)} a cause"
            for spouse in sorted(graph.spouses(name)):
                yield f"{quote(spouse)} <-> {quote(name)} gives the exogenous {quote(name)} a hidden cause"
        for name in self.sinks:
            for child in sorted(paths.children(name)):
                yield f"{arrows([name, child])} gives the sink {quote(name)} an effect"
        for first, second in self.unconfounded:
            if second in graph.spouses(first):
                yield f"{quote(first)} <-> {quote(second)} joins a pair known to be unconfounded"


def _in_time(before: tuple[Pair, ...], tiers: tuple[tuple[str, ...], ...]) -> list[Pair]:
    """Every pair of an earlier and a later variable that `before` gives, alone or with the tiers, and they do not."""
    later: dict[str, set[str]] = {}
    for number, tier in enumerate(tiers if before else ()):
        later |= {name: {*chain(*tiers[number + 1 :])} for name in tier}
    by_tiers = {(first, second) for first, each in later.items() for second in each}
    for first, second in before:
        later[first] = later.get(first, set()) | {second}
    found = {(first, second) for first, each in later.items() for second in reachable(each, lambda j: later.get(j, ()))}
    return sorted(found - by_tiers)


def _listed(keyword: str, items: Any) -> list:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise GraphError(f"Give {keyword} as a list, not as {items!r}.")
    return sorted(items, key=str) if isinstance(items, set | frozenset) else list(items)


def _names(keyword: str, names: Any) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, _listed(keyword, names))))


def _pairs(keyword: str, items: Any) -> tuple[Pair, ...]:
    pairs = []
    for item in [items] if isinstance(items, str) else _listed(keyword, items):
        found = _pairs_in_text(item, keyword == "unconfounded") if isinstance(item, str) else [item]
        for pair in found or [item]:
            is_ordered = keyword == "unconfounded" or not isinstance(pair, set | frozenset)
            if not is_ordered or not isinstance(pair, Iterable) or len(names := _names(keyword, pair)) != 2:
                example = "'a <-> b'" if keyword == "unconfounded" else "'a -> b'"
                raise GraphError(
                    f"{item!r} in {keyword} is not a pair of different variables. "
                    f"Give a list such as [('a', 'b')] or [{example}]."
                )
            pairs.append((names[0], names[1]))
    return tuple(sorted(set(pairs)))


def _pairs_in_text(text: str, hidden: bool) -> list[Any]:
    """The pairs that the text joins, or none if it also says something else."""
    parts = read_text(text)
    wanted, unwanted = (parts.hidden, parts.edges) if hidden else (parts.edges, parts.hidden)
    return [] if unwanted or parts.lagged or set(parts.nodes).difference(*wanted) else list(wanted)


def _probabilities(stated: Any) -> dict[Pair, float]:
    probabilities: dict[Pair, float] = {}
    for entry in stated.items() if isinstance(stated, Mapping) else _listed("edge_probabilities", stated):
        match entry:
            case (*edge, Real() as value) if 0 <= float(value) <= 1:
                pairs = _pairs("edge_probabilities", edge if len(edge) == 1 else [edge])
                probabilities |= dict.fromkeys(pairs, float(value))
            case _:
                raise GraphError(
                    f"{entry!r} in edge_probabilities is not an edge with a probability from 0 to 1. "
                    "Write it as in {('a', 'b'): 0.8}."
                )
    return dict(sorted(probabilities.items()))
