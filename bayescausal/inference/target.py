"""A form's log posterior as a fast function of its parameters."""

from dataclasses import dataclass

import numpy as np

from bayescausal.inference.kernels import driver
from bayescausal.inference.kernels.layout import CHUNK, FIRST_ACTIVE, FIRST_TARGET, START, STOP, Layout
from bayescausal.priors.forms import check_size
from bayescausal.priors.mechanism import no_terms
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.hidden import shared_scale_nodes
from bayescausal.specs.responses.base import Family
from bayescausal.specs.responses.continuous import Warped
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Form

_NO_INDICES, _NO_NUMBERS = np.zeros((0, 0), np.int64), np.zeros((0, 0))
_ROWS_PER_CALL = 20_000_000  # keeps each call short enough for Ctrl-C


@dataclass(frozen=True, eq=False)
class Target:
    form: Form
    layout: Layout

    @classmethod
    def of(cls, form: Form, worth: float = 1.0) -> "Target":
        """`worth` is the power on the likelihood: what each row counts for."""
        check_size(form)
        return cls(form, _layout(form, worth))

    @property
    def size(self) -> int:
        return self.layout.prior.shape[1]

    @property
    def row_count(self) -> int:
        return int((self.layout.chunks[:, STOP] - self.layout.chunks[:, START]).sum())

    def thinned(self, rows: int) -> "Target":
        """The same on about that many rows, with some of every regime."""
        chunks, stride = self.layout.chunks, len(self.form.rows) // rows
        if stride < 2:
            return self
        kept = (np.arange(len(chunks)) % stride == 0) | np.isin(chunks[:, START], self.form.rows.regime_starts)
        counts = self.layout.warp_counts
        return Target(self.form, self.layout._replace(chunks=chunks[kept], warp_counts=counts[kept[: len(counts)]]))

    def _run(self, points: np.ndarray, extra: np.ndarray, steps: int = 0, hopeless: float = -np.inf) -> np.ndarray:
        batch = max(1, _ROWS_PER_CALL // (len(self.layout.chunks) * CHUNK * max(1, steps) * len(self.layout.nodes)))
        return np.concatenate(
            [
                driver.run(self.layout, points[at : at + batch], extra[at : at + batch], steps, hopeless)
                for at in range(0, max(1, len(points)), batch)
            ]
        )

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._run(np.array(points, order="C"), np.empty((len(points), 1, 0)))

    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradients = np.zeros((len(points), 1, self.size))
        values = self._run(np.array(points, order="C"), gradients)
        gradients[values == -np.inf] = 0
        return values, gradients[:, 0]

    def climb(self, points: np.ndarray, covariances: np.ndarray, steps: int, hopeless: float = -np.inf) -> np.ndarray:
        """Move the points uphill and refine their covariances, both in place."""
        return self._run(points, covariances, steps, hopeless)


def _column(rows: Rows, position: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A member's values, codes and table, and the log Jacobian of standardising it."""
    scale, values = rows.scales[position], rows.values[:, position]
    if scale.column.kind == "continuous":
        codes = -(values == scale.column.atom).astype(np.int32)
        counted = rows.weight[(codes == 0) & ~rows.was_set[:, position]].sum()
        return scale.standard(NUMPY, values).astype(np.float32), codes, np.zeros(1), -counted * np.log(scale.spread)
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
    standard = rows.scales[position].standard(NUMPY, rows.values[:, position])
    weight = rows.weight * (rows.values[:, position] != rows.scales[position].column.atom)
    lengths, counts = np.empty((warp.pieces, len(rows)), np.float32), np.zeros((len(chunks), warp.pieces))
    for stretch in rows.stretches():
        lengths.T[stretch] = warp.lengths(NUMPY, standard[stretch])
    chunk = np.repeat(np.arange(len(chunks)), chunks[:, STOP] - chunks[:, START])
    np.add.at(counts, (chunk, np.searchsorted(warp.edges, standard) - 1), weight)
    return lengths, counts * chunks[:, FIRST_ACTIVE, None]


def _layout(form: Form, worth: float) -> Layout:
    rows, members = form.rows, form.members
    chunks = rows.remember(("chunks", members), lambda: _chunks(rows, members))
    columns = [rows.remember(("column", j), lambda j=j: _column(rows, j)) for j in members]  # type: ignore[misc]
    values, codes, tables, jacobians = map(list, zip(*columns, strict=True))
    features, slots, sources, first_slots, slot = [], [], [], [], 0
    for m, equation in enumerate(form.equations):
        base, shape = equation.base, form.span(equation.shapes[0])
        size = len(tables[m]) if base.family == Family.COUNT else base.size
        own = shape.stop - shape.start - (len(base.basis) if isinstance(base, Warped) else 0)
        inflated = isinstance(equation.response, Inflated)
        even = equation.mechanism.log_scale is no_terms
        sources.append(
            (base.family, size, slot, len(equation.predictors), shape.start, own, len(equation.shapes), inflated, even)
        )
        if hasattr(base, "floor"):
            tables[m] = np.array([base.floor])
        first_slots.append(slot)
        for predictor in equation.predictors:
            for term in predictor.terms:
                features.append(rows.features(term))
                slots += [slot] * len(features[-1])
            slot += 1

    warp, basis, counts = form.equations[0].base, _NO_NUMBERS, _NO_NUMBERS
    if isinstance(warp, Warped):
        lengths, counts = rows.remember(("warp", members), lambda: _warp(rows, members[0], warp, chunks))
        features.append(lengths)
        slots += [0] * warp.pieces
        basis, values = warp.basis, [np.zeros_like(values[0])]

    causes = np.zeros((len(form.causes), FIRST_TARGET + slot), np.int64)
    dimensions = 0
    for row, cause in zip(causes, form.causes, strict=True):
        shape, mixed = form.span(cause.shapes), cause.kind == "mixed"
        head = (form.places[cause.loadings.name].start, len(cause.targets), shape.start if mixed else -1, dimensions)
        row[: FIRST_TARGET + len(cause.targets)] = (*head, *(first_slots[m] + p for m, p in cause.targets))
        dimensions += cause.width
        for dimension in range(cause.width * form.is_closed):
            if mixed:
                shares, variances = shared_scale_nodes()
                sources.append((Family.SHARED_SCALE, len(shares), 0, 0, 0, 0, 1, False, True))
                tables.append(np.r_[np.log(shares) * (dimension == 0), 0 * shares, variances])
            else:
                sources.append(
                    (Family.MIXTURE, cause.components, 0, 0, shape.start, shape.stop - shape.start, 1, False, True)
                )
                tables.append(np.zeros(1))

    joint = form.joint_components if form.is_closed else _NO_INDICES
    nodes = np.column_stack(form.grid) if form.causes and not form.is_closed else np.zeros((1, dimensions + 1))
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
        form.inner_slopes if form.is_loop else _NO_INDICES,
        np.array([form.prior_mean, form.prior_sd]),
        worth * sum(jacobians) - form.log_stable_share,
    )
