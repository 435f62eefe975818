"""From a spec and its rows to the kernels' arrays."""

from functools import partial

import numpy as np

from bayescausal.inference.kernels.layout import CHUNK, FIRST_ACTIVE, FIRST_TARGET, START, STOP, Family, Layout
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Categorical, Count, Ordinal
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import GeneralisedGaussian, Laplace, Mixture, StudentT
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec
from bayescausal.specs.terms import Affine

_NO_INDICES, _NO_NUMBERS = np.zeros((0, 0), np.int64), np.zeros((0, 0))
_KERNELS: dict[type, Family] = {
    Mixture: Family.MIXTURE,
    Laplace: Family.LAPLACE,
    StudentT: Family.STUDENT,
    GeneralisedGaussian: Family.GENERALISED,
    Ordinal: Family.ORDINAL,
    Categorical: Family.CATEGORICAL,
    Count: Family.COUNT,
}


def kernel_of(response: Response) -> Family:
    """By exact type, since a subclass may have another density."""
    is_plain = isinstance(response, Continuous) and type(response) in (Continuous, Warped)
    return _KERNELS.get(type(response.noise if is_plain else response), Family.NONE)  # type: ignore[attr-defined]


def _column(rows: Rows, position: int, standard: Affine | None) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A member's values, codes and table, and the log Jacobian of standardising it."""
    scale, values = rows.scales[position], rows.values[:, position]
    if standard:
        codes = -(values == scale.column.atom).astype(np.int32)
        counted = rows.weight[(codes == 0) & ~rows.was_set[:, position]].sum()
        return standard.of(values).astype(np.float32), codes, np.zeros(1), -counted * np.log(standard.spread)
    distinct, codes = np.unique(values, return_inverse=True)
    return (
        values.astype(np.float32),
        (codes if scale.column.kind == "count" else values).astype(np.int32),
        distinct,
        0.0,
    )


def _chunks(rows: Rows, members: tuple[int, ...]) -> np.ndarray:
    bounds = zip(rows.regime_starts, [*rows.regime_starts[1:], len(rows)], strict=True)
    return np.array(
        [
            (at, min(at + CHUNK, stop), regime, rows.groups[at], *~rows.was_set[at, list(members)])
            for regime, (start, stop) in enumerate(bounds)
            for at in range(start, stop, CHUNK)
        ],
        np.int64,
    )


def _warp(rows: Rows, position: int, warp: Warped, chunks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pieces' lengths as features, and the rows of each chunk that lie in each piece."""
    standard = warp.standard.of(rows.values[:, position])
    weight = rows.weight * (rows.values[:, position] != rows.scales[position].column.atom)
    lengths, counts = np.empty((warp.pieces, len(rows)), np.float32), np.zeros((len(chunks), warp.pieces))
    for stretch in rows.stretches():
        lengths.T[stretch] = warp.lengths(NUMPY, standard[stretch])
    chunk = np.repeat(np.arange(len(chunks)), chunks[:, STOP] - chunks[:, START])
    np.add.at(counts, (chunk, np.searchsorted(warp.edges, standard) - 1), weight)
    return lengths, counts * chunks[:, FIRST_ACTIVE, None]


def pack(spec: Spec, rows: Rows, worth: float) -> Layout:
    members, standards = spec.members, [getattr(each.base, "standard", None) for each in spec.equations]
    chunks = rows.remember(("chunks", members), lambda: _chunks(rows, members))
    columns = [
        rows.remember(("column", *key), partial(_column, rows, *key)) for key in zip(members, standards, strict=True)
    ]
    values, codes, tables, jacobians = map(list, zip(*columns, strict=True))
    features, slots, sources, first_slots, slot = [], [], [], [], 0
    for m, equation in enumerate(spec.equations):
        base, shape = equation.base, spec.span(equation.shapes[0])
        family = kernel_of(base)
        size = len(tables[m]) if family == Family.COUNT else base.size
        own = shape.stop - shape.start - (len(base.basis) if isinstance(base, Warped) else 0)
        inflated = isinstance(equation.response, Inflated)
        even = equation.has_even_scale
        sources.append(
            (family, size, slot, len(equation.predictors), shape.start, own, len(equation.shapes), inflated, even)
        )
        if hasattr(base, "floor"):
            tables[m] = np.array([base.floor])
        first_slots.append(slot)
        for predictor in equation.predictors:
            for term in predictor.terms:
                features.append(rows.features(term))
                slots += [slot] * len(features[-1])
            slot += 1

    warp, basis, counts = spec.equations[0].base, _NO_NUMBERS, _NO_NUMBERS
    if isinstance(warp, Warped):
        lengths, counts = rows.remember(
            ("warp", warp.standard, warp.knots.tobytes()), lambda: _warp(rows, members[0], warp, chunks)
        )
        features.append(lengths)
        slots += [0] * warp.pieces
        basis, values = warp.basis, [np.zeros_like(values[0])]

    causes = np.zeros((len(spec.causes), FIRST_TARGET + slot), np.int64)
    dimensions = 0
    for row, cause in zip(causes, spec.causes, strict=True):
        shape, mixed = spec.span(cause.shapes), cause.kind == "mixed"
        head = (spec.places[cause.loadings.name].start, len(cause.targets), shape.start if mixed else -1, dimensions)
        row[: FIRST_TARGET + len(cause.targets)] = (*head, *(first_slots[m] + p for m, p in cause.targets))
        dimensions += cause.width
        for dimension in range(cause.width * spec.is_closed):
            if mixed:
                shares, variances = cause.shared_scale
                sources.append((Family.SHARED_SCALE, len(shares), 0, 0, 0, 0, 1, False, True))
                tables.append(np.r_[np.log(shares) * (dimension == 0), 0 * shares, variances])
            else:
                sources.append(
                    (Family.MIXTURE, cause.components, 0, 0, shape.start, shape.stop - shape.start, 1, False, True)
                )
                tables.append(np.zeros(1))

    joint = spec.joint_components if spec.is_closed else _NO_INDICES
    nodes = np.column_stack(spec.grid) if spec.causes and not spec.is_closed else np.zeros((1, dimensions + 1))
    padded = np.zeros((len(tables), max(map(len, tables))))
    for source, table in enumerate(tables):
        padded[source, : len(table)] = table
    weight = rows.remember(("weight", worth), lambda: (worth * rows.weight).astype(np.float32))
    return Layout(
        np.concatenate(features),
        np.array(slots),
        np.array(values),
        np.array(codes),
        weight,
        chunks,
        np.array(sources, np.int64),
        padded,
        causes,
        nodes,
        joint,
        basis,
        worth * counts,
        spec.inner_slopes if spec.is_loop else _NO_INDICES,
        np.array([spec.prior_mean, spec.prior_sd]),
        worth * sum(jacobians) - spec.log_stable_share,
    )
