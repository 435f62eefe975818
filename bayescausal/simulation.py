"""Data from a known graph. It shares no formula with the models that are fitted, so it is a fair test of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.errors import GraphError, InputError, LimitError, unknown_name
from bayescausal.graphs.graph import Graph
from bayescausal.specs.assembly import causal_stages

MOST_CELLS = 200_000_000
_WARM_UP = 200  # rows of a time series that are thrown away
_STABLE = 0.85  # random coefficients shrink until no disturbance outlasts this rate

# Each has mean 0 and variance 1.
_NOISES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "gaussian": lambda rng, size: rng.standard_normal(size),
    "laplace": lambda rng, size: rng.laplace(0, 0.5**0.5, size),
    "student-t": lambda rng, size: rng.standard_t(5, size) * 0.6**0.5,
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    "exponential": lambda rng, size: rng.exponential(1, size) - 1,
    "mixture": lambda rng, size: rng.choice([-0.9, 0.9], size) + rng.normal(0, 0.19**0.5, size),
}
_NON_GAUSSIAN = ("laplace", "uniform", "exponential", "mixture")
# Bounded, so that a time series stays stable.
_CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "2 tanh(2x)": lambda x: 2 * np.tanh(2 * x),
    "2 sin(1.5x)": lambda x: 2 * np.sin(1.5 * x),
    "4 exp(-x^2/2) - 2": lambda x: 4 * np.exp(-(x**2) / 2) - 2,
}
_MECHANISMS = ("linear", "curved", "location-scale", "post-nonlinear", "interaction")
_TYPES = ("continuous", "binary", "ordinal", "categorical", "count")
_LEVELS = {"ordinal": ("lowest", "low", "middle", "high", "highest"), "categorical": ("a", "b", "c")}

type _Edge = tuple[str, str, int]  # cause, effect, lag


def simulate(
    graph: Any,
    rows: int = 1000,
    *,
    coefficients: float | Mapping[Any, Any] | None = None,
    noise: str | Mapping[str, str] = "non-gaussian",
    mechanisms: str | Mapping[str, str] = "linear",
    types: str | Mapping[str, str] = "continuous",
    cycles: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Rows drawn from the graph, with the truth in `.attrs`.

    `coefficients` is one number for all, or a dict of some, as in ``{"x -> y": 2, "x[-1] -> y": 0.3,
    "x <-> y": (1, -1)}``; the rest are random. `noise`, `mechanisms` and `types` take one name or a dict by variable.

    >>> data = simulate("x -> y", 5000, coefficients=2)
    >>> round(data.cov().x.y / data.x.var(), 1).item(), data.attrs["coefficients"]
    (2.0, {'x -> y': 2.0})
    """
    graph = Graph(graph, cycles=cycles)
    if graph.is_layered:
        choices = {"coefficients": coefficients, "noise": noise, "mechanisms": mechanisms}
        own = types if isinstance(types, Mapping) else dict.fromkeys(graph.nodes, types)
        frame = simulate(graph.unfolded, rows, **choices, types=own, cycles=cycles, seed=seed)  # type: ignore[arg-type]
        frame.attrs["graph"] = str(graph)
        return frame[list(graph.nodes)]
    _check_size(graph, rows, seed)
    rng, names = np.random.default_rng(seed), graph.nodes
    families = _by_variable("noise", noise, names, ("non-gaussian", *_NOISES))
    families = {name: _family(family, rng) for name, family in families.items()}
    shapes = _by_variable("mechanism", mechanisms, names, _MECHANISMS)
    kinds = _by_variable("type", types, names, _TYPES)
    slopes, loadings = _coefficients(graph, coefficients, rng)
    curves = {edge: str(rng.choice(list(_CURVES))) for edge in slopes if shapes[edge[1]] == "curved"}

    length = rows + (_WARM_UP + max(lag for *_, lag in slopes) if graph.lagged else 0)
    shared = {name: np.zeros(length) for name in names}
    hidden_families = {
        children: _family(noise if isinstance(noise, str) else "non-gaussian", rng) for children in loadings
    }
    for children, weights in loadings.items():
        cause = _NOISES[hidden_families[children]](rng, length)
        for child, weight in zip(children, weights, strict=True):
            shared[child] += weight * cause
    errors = {name: _NOISES[families[name]](rng, length) for name in names}
    inflows = {name: {edge: slope for edge, slope in slopes.items() if edge[1] == name} for name in names}
    values = _System(inflows, curves, shapes, kinds, shared, errors, rng).run(graph, length)

    frame = pd.DataFrame({name: _column(values[name][-rows:], kinds[name]) for name in names})
    frame.attrs = {
        "graph": str(graph),
        "coefficients": {_text(edge): slope for edge, slope in slopes.items()},
        "curves": {_text(edge): curve for edge, curve in curves.items()},
        "hidden": [
            {"loadings": dict(zip(children, weights, strict=True)), "noise": hidden_families[children]}
            for children, weights in loadings.items()
        ],
        "noise": {name: family for name, family in families.items() if kinds[name] == "continuous"},
        "mechanisms": shapes,
        "types": kinds,
    }
    return frame


def _check_size(graph: Graph, rows: int, seed: int) -> None:
    if not graph.nodes:
        raise GraphError("The graph names no variable. Write one such as 'x -> y'.")
    for name, value, least in (("rows", rows, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name}={value!r} is not usable. Give a whole number, {least} or above.")
    if rows * len(graph.nodes) > MOST_CELLS:
        raise LimitError(
            f"That is {rows * len(graph.nodes):,} cells, and the limit is {MOST_CELLS:,}. Ask for fewer rows."
        )


def _by_variable(what: str, chosen: Any, names: tuple[str, ...], valid: tuple[str, ...]) -> dict[str, str]:
    """The first valid choice is the default."""
    given = chosen if isinstance(chosen, Mapping) else dict.fromkeys(names, chosen)
    for name, choice in given.items():
        if name not in names:
            raise GraphError(unknown_name("variable", name, names))
        if choice not in valid:
            raise InputError(unknown_name(what, choice, valid))
    return {name: given.get(name, valid[0]) for name in names}


def _family(name: str, rng: np.random.Generator) -> str:
    return str(rng.choice(_NON_GAUSSIAN)) if name == "non-gaussian" else name


def _text(edge: _Edge) -> str:
    """As in a graph's text, except that no name is quoted."""
    cause, effect, lag = edge
    return f"{cause}[-{lag}] -> {effect}" if lag else f"{cause} -> {effect}"


def _edges(graph: Graph) -> list[_Edge]:
    return sorted([*((*edge, 0) for edge in graph.edges), *graph.lagged])


def _coefficients(
    graph: Graph, chosen: Any, rng: np.random.Generator
) -> tuple[dict[_Edge, float], dict[tuple[str, ...], list[float]]]:
    """The slope of each edge, and the loadings of each hidden cause on its children."""

    def random() -> float:
        return float(rng.choice([-1, 1]) * rng.uniform(0.6, 1.0))

    edges = _edges(graph)
    # Dividing by the root of the number of causes keeps variances from growing along a deep graph.
    slopes = {edge: random() / sum(other[1] == edge[1] for other in edges) ** 0.5 for edge in edges}
    loadings = {children: [random() for _ in children] for children in sorted(map(graph.ordered, graph.hidden))}
    if isinstance(chosen, Mapping):
        fixed, given = _read_coefficients(graph, chosen)
        loadings |= given
    elif chosen is None:
        fixed = {}
    else:
        fixed = dict.fromkeys(edges, _number("coefficients", chosen))
        loadings = {children: [float(chosen)] * len(children) for children in loadings}
    for _ in range(20):
        if _growth(graph, slopes | fixed) <= max(_STABLE, _growth(graph, fixed) + 0.01):
            break
        slopes = {edge: 0.9 * slope for edge, slope in slopes.items()}
    if _growth(graph, slopes | fixed) >= 1:
        raise InputError("With these coefficients, the loops or lags never settle. Choose smaller ones.")
    return slopes | fixed, loadings


def _read_coefficients(
    graph: Graph, chosen: Mapping[Any, Any]
) -> tuple[dict[_Edge, float], dict[tuple[str, ...], list[float]]]:
    slopes, loadings = dict[_Edge, float](), {}
    edges: list[Any]
    by_text = {_text(edge): edge for edge in _edges(graph)}
    for key, value in chosen.items():
        if isinstance(key, tuple) or key in by_text:
            edges, hidden = [by_text.get(key) or (*key, 0)[:3]], []
        else:
            part = Graph(key, cycles=True)
            edges, hidden = _edges(part), list(map(part.ordered, part.hidden))
        if not (edges or hidden) or set(edges) - set(by_text.values()) or set(map(frozenset, hidden)) - graph.hidden:
            raise GraphError(f"The coefficients name {key!r}, which is not an edge of the graph: {graph}.")
        slopes |= {edge: _number(key, value) for edge in edges}
        for children in hidden:
            weights = list(value) if isinstance(value, Iterable) else [value] * len(children)
            if len(weights) != len(children):
                raise InputError(f"{key!r} has {len(children)} children. Give one number, or one for each.")
            loadings[graph.ordered(children)] = [
                _number(key, weights[children.index(c)]) for c in graph.ordered(children)
            ]
    return slopes, loadings


def _number(key: Any, value: Any) -> float:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise InputError(f"The value for {key!r} is {value!r}. Give a finite number.")
    return float(value)


def _matrices(names: tuple[str, ...], slopes: Mapping[_Edge, float]) -> np.ndarray:
    """[lag, effect, cause] among the names."""
    matrices = np.zeros((1 + max((lag for *_, lag in slopes), default=0), len(names), len(names)))
    for (cause, effect, lag), slope in slopes.items():
        if cause in names and effect in names:
            matrices[lag, names.index(effect), names.index(cause)] = slope
    return matrices


def _growth(graph: Graph, slopes: Mapping[_Edge, float]) -> float:
    """The factor by which a disturbance grows in one turn of a loop, or from one row to the next."""
    if not (graph.is_cyclic or graph.lagged):
        return 0.0
    now, *earlier = _matrices(graph.nodes, slopes)
    growth = np.abs(np.linalg.eigvals(now)).max()
    if growth >= 1 or not earlier:
        return growth
    companion = np.eye(len(now) * len(earlier), k=-len(now))
    companion[: len(now)] = np.linalg.solve(np.eye(len(now)) - now, np.hstack(earlier))
    return max(growth, np.abs(np.linalg.eigvals(companion)).max())


@dataclass
class _System:
    inflows: dict[str, dict[_Edge, float]]
    curves: dict[_Edge, str]
    shapes: dict[str, str]
    kinds: dict[str, str]
    shared: dict[str, np.ndarray]  # what the hidden causes add
    errors: dict[str, np.ndarray]
    rng: np.random.Generator

    def run(self, graph: Graph, length: int) -> dict[str, np.ndarray]:
        values = {name: np.zeros(length) for name in graph.nodes}
        stages = {stage: self._settling(stage) for stage in causal_stages(graph)}
        longest = max((lag for *_, lag in graph.lagged), default=0)
        for start, stop in ((row, row + 1) for row in range(longest, length)) if longest else [(0, length)]:
            for stage, settling in stages.items():
                # A loop's members are still zero here, so these are their values with the loop cut.
                drawn = settling @ [self._draw(name, values, start, stop) for name in stage]
                for name, column in zip(stage, drawn, strict=True):
                    values[name][start:stop] = column
        return values

    def _settling(self, stage: tuple[str, ...]) -> np.ndarray:
        for name in stage if len(stage) > 1 else ():
            if (self.shapes[name], self.kinds[name]) != ("linear", "continuous"):
                raise InputError(f"{name!r} is on a feedback loop, so it must be linear and continuous.")
        slopes = {edge: slope for name in stage for edge, slope in self.inflows[name].items()}
        return np.linalg.inv(np.eye(len(stage)) - _matrices(stage, slopes)[0])

    def _draw(self, name: str, values: dict[str, np.ndarray], start: int, stop: int) -> np.ndarray:
        shape, kind, size = self.shapes[name], self.kinds[name], stop - start
        total, causes = self.shared[name][start:stop], []
        for edge, slope in self.inflows[name].items():
            cause, _, lag = edge
            causes.append(values[cause][start - lag : stop - lag])
            if self.kinds[cause] == "count":
                causes[-1] = np.log1p(causes[-1])
            total = total + slope * (_CURVES[self.curves[edge]](causes[-1]) if edge in self.curves else causes[-1])
        if shape == "interaction":
            total = total + sum(2 * np.tanh(first) * np.tanh(second) for first, second in combinations(causes, 2))
        if kind == "binary":
            return 1.0 * (total + self.rng.logistic(size=size) > 0)
        if kind == "ordinal":
            return np.digitize(total + self.rng.logistic(size=size), [-2.1, -0.7, 0.7, 2.1]) - 2.0
        if kind == "categorical":
            return np.array([0.0, 1.0, -1.0])[(np.outer(total, [0, 1, -1]) + self.rng.gumbel(size=(size, 3))).argmax(1)]
        if kind == "count":
            return self.rng.poisson(np.exp(np.minimum(1 + total / 2, 20)))
        spread = np.exp(np.tanh(total)) if shape == "location-scale" else 1.0
        total = total + spread * self.errors[name][start:stop]
        return np.logaddexp(0, total) if shape == "post-nonlinear" else total


def _column(values: np.ndarray, kind: str) -> Any:
    if kind in _LEVELS:
        codes = values.astype(int) + 2 if kind == "ordinal" else values.astype(int) % 3
        return pd.Categorical.from_codes(codes, pd.Index(_LEVELS[kind]), ordered=kind == "ordinal")
    return values if kind == "continuous" else values.astype(int)
