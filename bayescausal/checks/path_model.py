"""The fit indices of structural equation modelling: the likeliest graph as a linear Gaussian path model."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayescausal.checks.alarms import DOUBT
from bayescausal.checks.result import Finding
from bayescausal.data.table import Table
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.search.weighing import Weighing
from bayescausal.specs.assembly import covariances_of, edges_of
from bayescausal.specs.rows import Rows
from bayescausal.specs.second_moments import fit_paths

_NAME = "SEM fit indices"
_MOST_CELLS = 12_000_000
_CLOSE_RMSEA, _CLOSE_CFI = 0.06, 0.95
_STARTS = 4


def fit_indices(models: Models, weighing: Weighing) -> tuple[Finding, dict[str, float] | None]:
    """Lagged columns are taken as given, groups are centred, and rows with an intervention are left out."""
    table, size = models.table, len(weighing.variables)
    if any(column.kind == "categorical" for column in table.columns):
        return Finding(_NAME, "not applicable", "Unordered categories have no covariance."), None
    rng = np.random.default_rng(weighing.seed)
    correlation, count = _correlations(models.rows, rng)
    if not count:
        return Finding(_NAME, "not applicable", "The rows are too few, or a column is a sum of others."), None
    units, past = [weighing.units[i] for i in weighing.units_in()], len(correlation) - size
    moments = size * (size + 1) // 2 + size * past
    if any(unit.is_layered for unit in units):
        freedom = moments - covariances_of(weighing.graph(), table.columns).free_parameters
    else:
        freedom = moments - _free_parameters(units, size, correlation, rng)
    saturated = np.linalg.slogdet(correlation)[1] - np.linalg.slogdet(correlation[size:, size:])[1]
    chi_square = max(0.0, count * (sum(_discrepancy(unit, correlation, table) for unit in units) - size - saturated))
    excess, baseline = max(0.0, chi_square - freedom), -count * saturated - (moments - size)
    indices = {
        "chi_square": float(chi_square),
        "degrees_of_freedom": freedom,
        "p_value": float(chdtrc(freedom, chi_square)) if freedom else 1.0,
        "rmsea": float(np.sqrt(excess / (freedom * count))) if freedom else 0.0,
        "cfi": float(1 - excess / max(baseline, excess)) if freedom and excess else 1.0,
    }
    if not freedom:
        return Finding(_NAME, "not applicable", "The graph can match any covariances: no degree of freedom."), indices
    detail = (
        "Chi-square {chi_square:,.1f} (df {degrees_of_freedom:,}, p {p_value:.3f}), RMSEA {rmsea:.3f}, CFI {cfi:.3f}."
    )
    detail = detail.format(**indices)
    if indices["p_value"] >= DOUBT or (indices["rmsea"] <= _CLOSE_RMSEA and indices["cfi"] >= _CLOSE_CFI):
        return Finding(_NAME, "ok", detail), indices
    if not _is_straight(models, weighing):
        return Finding(_NAME, "not applicable", f"{detail} They assume straight lines, and the fit does not."), indices
    return Finding(_NAME, "doubt", f"{detail} The graph does not reproduce the covariances."), indices


def _is_straight(models: Models, weighing: Weighing) -> bool:
    specs = [models[weighing.units[i]][weighing.scores[i].best[0]] for i in weighing.units_in()]
    return all(
        each.mechanism == "linear" and each.change == "same" and weighing.columns[each.position].kind == "continuous"
        for spec in specs
        for each in spec.equations
        if each.parents or spec.causes
    )


def _correlations(rows: Rows, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """And the number of independent, complete rows that they are worth: 0 if they are singular."""
    table = rows.table
    chosen = rows.sample(_MOST_CELLS // len(table.columns), rng)
    chosen = chosen[~((rows.was_set & ~rows.was_set.all(0)) | rows.was_shifted)[chosen].any(1)]
    values = pd.DataFrame(rows.values[chosen])
    correlation = np.atleast_2d(np.nan_to_num((values - values.groupby(rows.groups[chosen]).transform("mean")).corr()))
    if len(chosen) <= 2 * len(correlation) or np.linalg.eigvalsh(correlation)[0] < 1e-10:
        return correlation, 0.0
    # An imputed cell adds noise of its own, about as much again as it hides.
    kept = rows.observed_share.min() ** 2
    return correlation, float(len(chosen) * table.independent_share * kept / (2 - kept))


def _discrepancy(unit: Unit, correlation: np.ndarray, table: Table) -> float:
    """Minus twice the unit's best log likelihood for a row, without the constant."""
    if len(unit.members) == 1 and not unit.is_layered:
        (member,), parents = unit.members, list(unit.parents[0])
        slopes = np.linalg.solve(correlation[np.ix_(parents, parents)], correlation[parents, member])
        return float(np.log(1 - slopes @ correlation[parents, member]) + 1)
    return fit_paths(unit, correlation, table.columns, starts=_STARTS).discrepancy


def _free_parameters(units: list[Unit], size: int, correlation: np.ndarray, rng: np.random.Generator) -> int:
    """Those that the covariances can tell apart: the rank of a random sketch of their Jacobian at a random point."""
    edges = np.array([edge for unit in units for edge in edges_of(unit)], int).reshape(-1, 2)
    if all(len(unit.members) == 1 for unit in units):
        return size + len(edges)
    hidden = [children for unit in units for children in unit.hidden]
    loaded = np.array([[j in children for children in hidden] for j in range(len(correlation))], bool)
    slopes, loadings, errors = (
        np.zeros(correlation.shape),
        loaded * rng.uniform(0.5, 1, loaded.shape),
        correlation.copy(),
    )
    slopes[*edges.T] = rng.choice([-1, 1], len(edges)) * rng.uniform(0.3, 0.7, len(edges))
    errors[:size], errors[:, :size] = 0, 0
    errors += np.diag(rng.uniform(0.5, 1, len(errors))) + loadings @ loadings.T
    total = np.linalg.inv(np.eye(len(slopes)) - slopes)  # [cause, effect]
    covariance, (child, cause) = total.T @ errors @ total, np.nonzero(loaded)
    left, right = rng.standard_normal((2, len(slopes), size + len(edges) + len(child) + 5))

    def one_side(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        reach, other = total @ first, total @ second
        by_slope = reach[edges[:, 1]] * (covariance @ second)[edges[:, 0]]
        return np.vstack([by_slope, reach[child] * (loadings.T @ other)[cause], (reach * other)[:size]])

    jacobian = one_side(left, right) + one_side(right, left)
    return int(np.linalg.matrix_rank(jacobian / np.linalg.norm(jacobian, axis=1, keepdims=True), tol=1e-9))
