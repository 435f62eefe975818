"""From a spec and its rows to the kernels' arrays."""

from functools import partial

import numpy as np
from scipy.linalg import block_diag

from bayescausal.inference.kernels.layout import ABOVE, AT_ATOM, BELOW, CHUNK, FIRST_TARGET, START, STOP, Family, Layout
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.hidden import BENDS
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Categorical, Count, Graded, Ordinal
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import GeneralisedGaussian, Laplace, Mixture, StudentT
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Equation, Spec
from bayescausal.specs.terms import Affine

Limits = tuple[float, float]
_NO_INDICES = np.zeros((0, 0), np.int64)
_KERNELS: dict[type, Family] = {
    Mixture: Family.MIXTURE,
    Laplace: Family.LAPLACE,
    StudentT: Family.STUDENT,
    GeneralisedGaussian: Family.GENERALISED,
    Ordinal: Family.ORDINAL,
    Graded: Family.GRADED,
    Categorical: Family.CATEGORICAL,
    Count: Family.COUNT,
}


def kernel_of(response: Response) -> Family:
    """By exact type, since a subclass may have another density."""
    is_plain = isinstance(response, Continuous) and type(response) in (Continuous, Warped)
    return _KERNELS.get(type(response.noise if is_plain else response), Family.NONE)  # type: ignore[attr-defined]


def _column(
    rows: Rows, position: int, standard: Affine | None, limits: Limits, atom: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A member's values, codes and table."""
    scale, values = rows.scales[position], rows.values[:, position]
    if standard:
        codes = np.select([values == atom, values <= limits[0], values >= limits[1]], [AT_ATOM, BELOW, ABOVE], 0)
        return standard.of(values.clip(*limits)).astype(np.float32), codes.astype(np.int32), np.zeros(1)
    distinct, codes = np.unique(values, return_inverse=True)
    return values.astype(np.float32), (codes if scale.column.kind == "count" else values).astype(np.int32), distinct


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


def _warp(rows: Rows, position: int, warp: Warped, limits: Limits, chunks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pieces' lengths as features, and each row's place in a table of chunks by pieces."""
    standard = warp.standard.of(rows.values[:, position].clip(*limits))
    lengths = np.empty((warp.pieces, len(rows)), np.float32)
    for stretch in rows.stretches():
        lengths.T[stretch] = warp.lengths(NUMPY, standard[stretch])
    chunk = np.repeat(np.arange(len(chunks)), chunks[:, STOP] - chunks[:, START])
    return lengths, chunk * warp.pieces + np.searchsorted(warp.edges, standard) - 1


def _limits(equation: Equation) -> Limits:
    return equation.bounded.limits if equation.bounded else (-np.inf, np.inf)


def pack(spec: Spec, rows: Rows, worth: float | np.ndarray) -> Layout:
    members, weight = spec.members, worth * rows.weight
    chunks = rows.remember(("chunks", members), lambda: _chunks(rows, members))
    keys = [
        (each.position, getattr(each.base, "standard", None), _limits(each), getattr(each.response, "atom", None))
        for each in spec.equations
    ]
    columns = [rows.remember(("column", *key), partial(_column, rows, *key)) for key in keys]
    values, codes, tables = map(list, zip(*columns, strict=True))
    features, slots, sources, first_slots, slot = [], [], [], [], 0
    for m, equation in enumerate(spec.equations):
        base, shape = equation.base, spec.span(equation.shapes[0])
        family = kernel_of(base)
        size = len(tables[m]) if family == Family.COUNT else base.size
        own = shape.stop - shape.start - (len(base.basis) if isinstance(base, Warped) else 0)
        flags = isinstance(equation.response, Inflated), equation.has_even_scale, bool(equation.bounded)
        sources.append((family, size, slot, len(equation.predictors), shape.start, own, len(equation.shapes), *flags))
        if hasattr(base, "floor"):
            tables[m] = np.array([base.floor])
        first_slots.append(slot)
        for predictor in equation.predictors:
            for term in predictor.terms:
                features.append(rows.features(term))
                slots += [slot] * len(features[-1])
            slot += 1

    for cause in spec.causes if spec.by_row else ():
        shape = spec.span(cause.shapes)
        sources.append(
            (Family.MIXTURE, cause.components, slot, 2, shape.start, shape.stop - shape.start, 1, False, True, False)
        )
        values.append(np.zeros_like(values[0]))
        codes.append(np.zeros_like(codes[0]))
        tables.append(np.array([cause.floor]))
        features += map(rows.features, cause.terms)
        slots += [slot] * (sum(map(len, features)) - len(slots))
        first_slots.append(slot)
        slot += 2
        chunks = np.c_[chunks, np.ones(len(chunks), np.int64)]

    jacobian, warp_places, bases, counts = 0.0, list[int](), [np.zeros((0, 0))], [np.zeros((len(chunks), 0))]
    for m, equation in enumerate(spec.equations):
        if not isinstance(base := equation.base, Continuous):
            continue
        dense = weight * ((codes[m] == 0) & ~rows.was_set[:, members[m]])  # the rows that have a density
        jacobian -= dense.sum() * np.log(base.standard.spread)
        if isinstance(base, Warped):
            lengths, places = rows.remember(
                ("warp", base.standard, base.knots.tobytes(), _limits(equation)),
                partial(_warp, rows, members[m], base, _limits(equation), chunks),
            )
            features.append(lengths)
            slots += [first_slots[m]] * base.pieces
            warp_places += np.r_[spec.span(equation.shapes[0][-1:])].tolist()
            bases.append(base.basis)
            counts.append(np.bincount(places, dense, len(chunks) * base.pieces).reshape(len(chunks), -1))
            values[m] = np.zeros_like(values[m])

    causes = np.zeros((len(spec.causes), FIRST_TARGET + slot), np.int64)
    dimensions = 0
    for row, cause in zip(causes, spec.causes, strict=True):
        shape, mixed = spec.span(cause.shapes), cause.kind == "mixed"
        head = (spec.places[cause.loadings.name].start, len(cause.targets), shape.start if mixed else -1, dimensions)
        own_slot = first_slots[len(members) + dimensions] if spec.by_row else -1
        row[: FIRST_TARGET + len(cause.targets)] = (*head, own_slot, *(first_slots[m] + p for m, p in cause.targets))
        dimensions += cause.width
        for dimension in range(cause.width * (spec.is_closed or (cause.is_shaped and not spec.by_row))):
            if mixed:
                shares, variances = cause.shared_scale
                sources.append((Family.SHARED_SCALE, len(shares), 0, 0, 0, 0, 1, False, True, False))
                tables.append(np.r_[np.log(shares) * (dimension == 0), 0 * shares, variances])
            else:
                own = shape.stop - shape.start
                sources.append((Family.MIXTURE, cause.components, 0, 0, shape.start, own, 1, False, True, False))
                tables.append(np.array([cause.floor]))

    bends = [(k, 1 / cause.spread, *bend) for k, cause in enumerate(spec.causes) if cause.curves for bend in BENDS]
    for dimension, (cause, block) in enumerate(((c, block) for c in spec.causes for block in c.curves), dimensions):
        own_row = (
            spec.places[block.name].start,
            len(cause.bent),
            -1,
            dimension,
            -1,
            *(first_slots[m] for m in cause.bent),
        )
        causes = np.vstack([causes, np.pad(own_row, (0, causes.shape[1] - len(own_row)))])

    joint = spec.joint_components if spec.is_closed else _NO_INDICES
    is_on_grid = spec.causes and not spec.is_closed and not spec.by_row
    nodes = np.column_stack(spec.grid) if is_on_grid else np.zeros((1, dimensions + 1))
    padded = np.zeros((len(tables), max(map(len, tables))))
    for source, table in enumerate(tables):
        padded[source, : len(table)] = table
    return Layout(
        np.concatenate(features),
        np.array(slots),
        np.array(values),
        np.array(codes),
        weight.astype(np.float32),
        chunks,
        np.array(sources, np.int64),
        padded,
        causes,
        nodes,
        joint,
        np.array(warp_places, np.int64),
        np.ascontiguousarray(block_diag(*bases) if len(bases) > 2 else bases[-1]),
        np.hstack(counts),
        spec.inner_slopes if spec.is_loop else _NO_INDICES,
        np.array([spec.prior_mean, spec.prior_sd]),
        jacobian - spec.log_stable_share,
        np.zeros((0, 0, 0), np.float32),
        np.array(bends, float).reshape(-1, 5),
        np.zeros((0, 0), np.float32),
    )
