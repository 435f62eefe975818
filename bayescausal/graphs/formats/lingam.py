"""The lingam package's fitted models and matrices, in which NaN marks a pair that shares a hidden cause."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayescausal.errors import GraphError
from bayescausal.graphs.formats.conversions import as_numbers
from bayescausal.graphs.parts import Parts

_LATENT_FACTORS = (
    "relates latent factors, not columns. If you have the factors' scores, pass its adjacency_matrix_.T and their names"
)
_REFUSED = {
    "LiNA": _LATENT_FACTORS,
    "MDLiNA": _LATENT_FACTORS,
    "VARMALiNGAM": "has effects of past errors, which a graph cannot hold. Fit VARLiNGAM with more lags",
}


def read_lingam(source: Any, names: Iterable[str] | None) -> Parts:
    if hasattr(source, "columns"):
        source = _aligned(source)
    by_lag = _by_lag(source)
    if by_lag.ndim != 3 or by_lag.shape[1] != by_lag.shape[2]:
        raise GraphError("Expected a fitted lingam model or one square matrix. Fit the model, or pick one matrix.")
    if isinstance(names, str | set | frozenset):
        raise GraphError(f"Give the names as a list in the order of the matrix, not as {names!r}.")
    size = by_lag.shape[1]
    nodes = list(map(str, getattr(source, "columns", (f"x{i}" for i in range(size))) if names is None else names))
    if not len(nodes) == len(set(nodes)) == size:
        raise GraphError(f"The matrix has {size} variables, but the names are {nodes}. Give each its own name.")
    for lag, i, j in np.argwhere(np.isnan(by_lag)).tolist():
        if lag or i == j:
            raise GraphError(
                f"The effect of {nodes[j]!r} on {nodes[i]!r} at lag {lag} is NaN, so the model did not estimate it. "
                "NaN marks a hidden cause only between two variables at the same time. Pass a matrix without it."
            )
    found = [(nodes[j], nodes[i], lag) for lag, i, j in np.argwhere(np.nan_to_num(by_lag)).tolist()]
    hidden = [[nodes[i], nodes[j]] for i, j in np.argwhere(np.isnan(by_lag[0]))]
    return Parts(nodes, [edge[:2] for edge in found if not edge[2]], hidden, [edge for edge in found if edge[2]])


def _by_lag(source: Any) -> np.ndarray:
    """Indexed [lag, effect, cause]."""
    classes = [each.__name__ for each in type(source).__mro__]
    for name in classes:
        if name in _REFUSED:
            raise GraphError(f"A {name} model {_REFUSED[name]}.")
    several = getattr(source, "adjacency_matrices_", None)
    if "VARLiNGAM" in classes:
        return as_numbers(several)
    # These run over groups, times or resamples. A multi-group model's `adjacency_matrix_` is only its last group's.
    if several is not None:
        matrices = as_numbers(several)
        links = np.where(np.isnan(matrices), -1, matrices != 0)
        if matrices.ndim != 3 or (links != links[:1]).any():
            raise GraphError(
                f"This {classes[0]} holds several graphs. Pass one square matrix from its adjacency_matrices_."
            )
        return matrices[:1]
    matrix = as_numbers(getattr(source, "adjacency_matrix_", source))
    return (matrix.T if "LiM" in classes else matrix)[None]  # LiM alone is [cause, effect]


def _aligned(table: Any) -> Any:
    """A table as [effect, cause] with its rows in the order of its columns, as far as its labels tell."""
    if not hasattr(table, "index"):
        return table
    if (table.index.name, table.columns.name) == ("cause", "effect"):
        table = table.T
    return table.loc[table.columns] if table.index.is_unique and set(table.index) == set(table.columns) else table
