"""Which variable to randomise, by what the experiment is expected to teach (Lindley 1956; Tong and Koller 2001).

An experiment gives half its rows a low dose and half a high one, and shows the difference in every other mean. Each
joint draw predicts those differences by least squares on its own graph. One draw at a time plays the truth, and the
others are weighed by how well they predict its experiment.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayescausal.queries.decisions.doubt import open_links
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import label
from bayescausal.queries.question import usual_doses

_WORLDS, _FEWEST_WORLDS, _WORK = 600, 100, 2e10  # draws, within this many multiplications
_TAIL = 0.1  # the doses are this quantile and its mirror: far apart, and still well within the data
_ROWS = np.array([20, 50, 100, 200, 500, 1000, 2000, 5000])
_ENOUGH = 0.8  # of what the best of those sizes teaches


def _covariance(paths: Paths) -> np.ndarray:
    """Of the standardised columns, within groups. A categorical one counts as its second commonest level or not."""
    rows = paths.rows
    chosen = rows.sample(20_000, np.random.default_rng(0))
    scores = pd.DataFrame({j: _score(paths, j, rows.values[chosen, j]) for j in range(len(rows.names))})
    scores -= scores.groupby(rows.groups[chosen]).transform("mean")
    return np.cov(scores.to_numpy().T) + 1e-6 * np.eye(len(rows.names))


def _score(paths: Paths, column: int, values: np.ndarray) -> np.ndarray:
    scale = paths.rows.scales[column]
    if scale.column.kind != "categorical":
        return scale.standard.of(values)
    return 2.0 * (values == usual_doses(scale)[1])


def _total_effects(paths: Paths, covariance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(draws, cause, effect). Slopes have their sampling error, and a hidden cause takes an unknown share of one."""
    slopes, rows = np.zeros((count, *covariance.shape)), paths.rows.total * paths.table.independent_share
    for number in np.unique(paths.draws.units[:count]).tolist():
        unit, at = paths.weighing.units[number], paths.draws.indices(number)
        at = at[at < count]
        for member, parents in ((j, list(own)) for j, own in zip(unit.members, unit.all_parents, strict=True) if own):
            inverse = np.linalg.inv(covariance[np.ix_(parents, parents)])
            fitted = inverse @ covariance[parents, member]
            left = max(covariance[member, member] - fitted @ covariance[parents, member], 1e-9)
            drawn = fitted + rng.standard_normal((len(at), len(parents))) @ np.linalg.cholesky(inverse * left / rows).T
            is_shared = [
                unit.is_loop * (j in unit.members) or any({j, member} <= {*each} for each in unit.hidden)
                for j in parents
            ]
            slopes[at[:, None], parents, member] = drawn * np.where(is_shared, rng.random(drawn.shape), 1)
    return np.linalg.inv(np.eye(len(covariance)) - slopes)


def _lesson(targets: np.ndarray, is_effect: bool) -> Callable[[np.ndarray], tuple[float, float]]:
    """From each truth's weights on the other draws: the information in bits, and the doubt that is removed."""

    def losses(weights: np.ndarray) -> np.ndarray:
        guessed = weights @ targets
        squares = ((guessed - targets) ** 2).sum(1).mean()
        if is_effect:
            return np.array([np.log2(squares + 1e-12) / 2, squares])
        # The draws cannot show a smaller chance than one in their number.
        chances = np.clip(1 - abs(guessed - targets), 1 / len(targets), 1)
        return np.array([-np.log2(chances).sum(1).mean(), 2 * squares])

    before = losses((1 - np.eye(len(targets))) / (len(targets) - 1))
    unit = np.array([1, max(before[1], 1e-12) if is_effect else 1])

    def lesson(weights: np.ndarray) -> tuple[float, float]:
        information, gain = np.maximum(before - losses(weights), 0) / unit
        return float(information), float(gain)

    return lesson


def next_experiments(
    paths: Paths, candidates: Sequence[int], effect: tuple[int, int] | None, rows: int
) -> pd.DataFrame:
    rng, covariance = paths.draws.generator("experiments"), _covariance(paths)
    count = int(np.clip(np.sqrt(_WORK / (len(_ROWS) * len(candidates) * 4 * paths.size)), _FEWEST_WORLDS, _WORLDS))
    totals = _total_effects(paths, covariance, count, rng)
    targets = open_links(paths)[:count] if effect is None else totals[:, *effect, None]
    lesson, noise, listed = _lesson(targets, effect is not None), rng.standard_normal((count, paths.size - 1)), {}
    for j in candidates:
        scale, others = paths.rows.scales[j], np.delete(np.arange(paths.size), j)
        doses = usual_doses(scale, _TAIL)
        # The others' spread when this one is held, as the draws have it on average.
        held = np.eye(len(covariance))[:, others] - np.outer(np.eye(len(covariance))[j], totals[:, j, others].mean(0))
        whitening = np.linalg.inv(np.linalg.cholesky(held.T @ covariance @ held))
        signals = np.ptp(_score(paths, j, np.array(doses))) / 2 * totals[:, j, others] @ whitening.T
        overlaps, luck = signals @ signals.T, noise @ signals.T
        found = {}
        for size in {rows, *_ROWS.tolist()}:
            log_likelihoods = size * (overlaps - overlaps.diagonal() / 2) + np.sqrt(size) * luck
            np.fill_diagonal(log_likelihoods, -np.inf)
            found[size] = lesson(softmax(log_likelihoods, 1))
        gains = np.array([found[size][1] for size in _ROWS.tolist()])
        needed = int(_ROWS[np.argmax(gains >= _ENOUGH * gains.max())])
        listed[scale.column.name] = *found[rows], *(label(scale.column, dose) for dose in doses), needed
    frame = pd.DataFrame.from_dict(listed, "index", object, ["information", "gain", "low_dose", "high_dose", "rows"])
    frame = frame.astype({"information": float, "gain": float, "rows": int}).rename_axis("variable")
    return frame.sort_values("information", ascending=False, kind="stable")
