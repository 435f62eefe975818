"""Whose own error made an outcome unusual, and whose mechanism moved its mean (Budhathoki et al. 2021, 2022).

A row of interest is paired with fitted rows. The variables take its errors in place of theirs one at a time, in a
random order, and each gets the change in the outcome at its turn. The mean over pairs is a Shapley value, and the
shares add up to the whole.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescausal.data.clusters import cluster_sums
from bayescausal.data.weights import amounts
from bayescausal.errors import DataError, InputError, LimitError
from bayescausal.queries.abduction import complete, inputs_of
from bayescausal.queries.draws import allot
from bayescausal.queries.interventions import MOST_CELLS, check_count
from bayescausal.queries.paths import Batch, Paths, in_order
from bayescausal.queries.population import Cases, frame_of, observed, supplied
from bayescausal.queries.readouts import Readout
from bayescausal.specs.evaluator import advance, predict
from bayescausal.specs.terms import Inputs

_DRAWS, _FEWEST_DRAWS = 400, 20
_CELLS, _WORK = 400_000, 6_000_000  # turns, times draws, times pairs: at once, and in all
_FEWEST_PARTNERS, _PAIRS, _PER_COLUMN = 32, 300, 4


class _Hybrids:
    """The outcome's change at each variable's turn. A hidden cause, a lag or a group goes with the error beside it."""

    def __init__(self, paths: Paths, readout: Readout, rng: np.random.Generator) -> None:
        self._paths, self._readout, self._rng = paths, readout, rng
        self._wanted = paths.above([readout.position])
        self.causes = np.flatnonzero(self._wanted.any(0))
        self._batches = paths.batches(np.arange(len(paths.draws)), self._wanted)

    def shares(self, own: Cases, usual: Cases) -> np.ndarray:
        """(variables, draws, pairs)."""
        size = (len(self.causes) + 1, len(self._paths.draws), len(own))
        turns = self._rng.random((len(self.causes), *size[1:])).argsort(0)
        is_own = {
            j: np.arange(size[0])[:, None, None] > turn for j, turn in zip(self.causes.tolist(), turns, strict=True)
        }
        values = {j: np.where(taken, own.values[j], usual.values[j]) for j, taken in is_own.items()}
        for number, ready, team in in_order(self._batches, self._wanted):
            self._solve(self._batches[number].only(ready), team, (own, usual), is_own, values)
        steps, found = (
            np.diff(self._readout.of(values[self._readout.position]), axis=0),
            np.zeros((self._paths.size, *size[1:])),
        )
        found[self.causes] = np.take_along_axis(steps, turns, 0) * self._wanted.T[self.causes, :, None]
        return found

    def _solve(
        self,
        batch: Batch,
        team: list[int],
        sides: tuple[Cases, Cases],
        is_own: dict[int, np.ndarray],
        values: dict[int, np.ndarray],
    ) -> None:
        spec, facts = batch.spec, [inputs_of(batch, each) for each in sides]

        def inputs(member: int) -> Inputs:
            taken, (own, usual) = is_own[spec.members[member]][:, batch.at], facts
            read = {
                j: values[j][:, batch.at] if j in values else np.where(taken, own.values[j], usual.values[j])
                for j in {*spec.equations[member].parents, *(spec.members[m] for m in team)}
            }
            shifted = {j: np.where(taken, own.was_shifted[j], usual.was_shifted[j]) for j in spec.members}
            return Inputs(read, np.where(taken, own.group, usual.group), shifted, own.was_set)

        def respond(member: int, new: np.ndarray, shape: np.ndarray) -> np.ndarray:
            position, taken = spec.members[member], is_own[spec.members[member]][:, batch.at]
            moved = []
            for side in facts:
                old, own_shape = predict(spec, batch.theta, member, side)
                value = np.broadcast_to(side.values[position], taken.shape[1:])
                old = np.broadcast_to(old, (*value.shape, old.shape[-1]))
                kept = spec.equations[member].response.counterfactual(self._rng, value, old, new, own_shape)
                moved.append(np.where(side.was_set[position], value, kept))
            return np.where(taken, moved[0], moved[1])

        solved = advance(spec, batch.theta, team, inputs, respond, [np.False_] * len(team))
        for member, each in zip(team, solved, strict=True):
            values[spec.members[member]][:, batch.at] = each


def _lines(paths: Paths, cases: Cases, hybrids: _Hybrids, readout: Readout) -> np.ndarray:
    """(rows, features): the outcome, and a line in every column that bears on it."""
    columns = [*hybrids.causes.tolist(), *range(paths.size, len(paths.table.columns))]
    values = [paths.rows.scales[j].linear(cases.values[j, 0]) for j in columns]
    outcome = readout.of(cases.values[readout.position, 0]) / paths.rows.scales[readout.position].spread
    return np.column_stack([outcome, *values])


def _matched(weights: np.ndarray, lines: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The nearest weights under which the lines have the target means. Straight equations then need no more rows."""
    centred = lines - lines.mean(0)
    return weights + (targets - weights @ lines) @ np.linalg.pinv(centred, 1e-8)


def _given(paths: Paths, rows: Any, readout: Readout) -> tuple[pd.DataFrame, Cases]:
    frame = frame_of(rows)
    cases, name = supplied(paths.table, frame), paths.table.columns[readout.position]
    if np.isnan(cases.values[readout.position]).any() and not name.is_hidden:
        raise DataError(f"Each row needs its value of {name.name!r}, which is what is to be explained.")
    return frame, cases


def explain(paths: Paths, rows: Any, readout: Readout, count: int | None) -> xr.DataArray:
    frame, cases = _given(paths, rows, readout)
    ancestors = int(paths.above([readout.position]).any(0).sum())
    partners = max(_FEWEST_PARTNERS, _PER_COLUMN * ancestors)
    usual = int(np.clip(_WORK // (len(cases) * partners * (ancestors + 1)), _FEWEST_DRAWS, _DRAWS))
    count = usual if count is None else check_count(count)
    if count > len(paths.draws) or count * len(cases) * paths.size > MOST_CELLS:
        raise LimitError(f"The limit is {len(paths.draws):,} draws, and {MOST_CELLS:,} values in all. Ask for fewer.")
    paths, fitted = paths.first(count), observed(paths.rows)
    hybrids = _Hybrids(paths, readout, rng := paths.draws.generator("explain"))
    lines, picked = _lines(paths, fitted, hybrids, readout), allot(fitted.shares, partners, rng)
    weights = _matched(np.full(partners, 1 / partners), lines[picked], fitted.shares @ lines)
    found, step = np.empty((count, len(cases), paths.size)), max(1, _CELLS // (count * partners * (ancestors + 1)))
    for start in range(0, len(cases), step):
        part = complete(paths, np.arange(count), cases.stretch(start, start + step), rng)
        own = Cases(*(np.repeat(each, partners, -1) for each in vars(part).values()))
        shares = hybrids.shares(own, fitted.take(np.tile(picked, len(part))))
        found[:, start : start + step] = (shares.reshape(paths.size, count, len(part), partners) @ weights).transpose(
            1, 2, 0
        )
    coords = {"row": frame.index.to_flat_index().to_numpy(), "cause": list(paths.table.names)}
    return xr.DataArray(
        found, coords, ("draw", "row", "cause"), "share", {"outcome": paths.table.names[readout.position]}
    )


def explain_change(paths: Paths, rows: Any, readout: Readout, design: dict[str, Any]) -> xr.DataArray:
    """`design` names the columns of weights, counts and clusters, which count in later rows that have them."""
    frame, later = _given(paths, rows, readout)
    paths, earlier = paths.affordable(_DRAWS), observed(paths.rows)
    hybrids, count = _Hybrids(paths, readout, rng := paths.draws.generator("explain change")), len(paths.draws)
    for column in (each for j in hybrids.causes if (each := paths.table.columns[j]).event):
        raise InputError(
            f"{column.name!r} is censored, so a change in follow-up would pass for a change in its mechanism. "
            "Fit all the rows with the period as a cause, and ask for that effect."
        )
    later = complete(paths, np.arange(1), later, rng)
    weights, counts = (
        amounts(frame[design[key]], key, None, np.ones(len(frame), bool))
        if design.get(key) in frame
        else np.ones(len(frame))
        for key in ("weights", "counts")
    )
    weights *= counts / (weights @ counts)
    owners = pd.factorize(frame[design["clusters"]].astype(str))[0] if design.get("clusters") in frame else None
    before, after = (_lines(paths, each, hybrids, readout) for each in (earlier, later))
    means = earlier.shares @ before, weights @ after
    pooled = paths.bootstrap.pooled(before - means[0], earlier.shares, earlier.source[0])
    share = 1.0 if paths.table.clusters is not None else paths.table.independent_share
    pulls = weights[:, None] * (after - means[1])
    pulls = pulls / np.sqrt(np.maximum(counts, 1))[:, None] if owners is None else cluster_sums(pulls, owners)
    noise = rng.standard_normal((count, min(pulls.shape))) @ np.linalg.qr(pulls, "r")
    targets = [means[0] + paths.bootstrap.noise(pooled) / np.sqrt(share), means[1] + noise - noise.mean(0)]
    size = max(_PAIRS, 2 * _PER_COLUMN * before.shape[1])
    old, new = allot(earlier.shares, size, rng), allot(weights, size, rng)
    matched = _matched(rng.dirichlet(np.ones(size), count), np.c_[before[old], after[new]], np.hstack(targets))
    step = max(1, _CELLS // (count * (len(hybrids.causes) + 1)))
    parts = (slice(start, start + step) for start in range(0, size, step))
    shares = [(hybrids.shares(later.take(new[at]), earlier.take(old[at])) * matched[:, at]).sum(-1) for at in parts]
    attrs = {"outcome": paths.table.names[readout.position]}
    return xr.DataArray(np.sum(shares, 0).T, {"cause": list(paths.table.names)}, ("draw", "cause"), "share", attrs)
