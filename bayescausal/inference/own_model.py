"""The evidence of any PyMC model, by sequential Monte Carlo."""

import logging
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayescausal.data.table import Table
from bayescausal.errors import InputError
from bayescausal.inference.proposal import log_sum_exp

_CHAINS, _PARTICLES, _TOLERANCE = 4, (1500, 6000), 0.25


class OwnModel(NamedTuple):
    """A candidate that the user wrote in PyMC. It has no graph."""

    name: str
    log_evidence: float
    standard_error: float
    probability: float = 0.0
    draws: xr.DataTree | None = None  # with one chain for each independent run
    model: Any = None  # a saved file cannot hold it


def require_same_data(name: str, model: Any, table: Table) -> None:
    """Evidences compare only on the same values: rescaling a column alone moves one by a nat or so for each row."""
    if table.weights is not None or table.counts is not None:
        raise InputError(
            f"The rows have weights, and nothing shows whether the model {name!r} uses them. Evidences compare only on "
            "the same data, so leave the weights or the model out."
        )
    for column in (column for column in table.columns if column.is_censored or column.event):
        raise InputError(
            f"Column {column.name!r} has censored cells, and nothing shows whether the model {name!r} keeps to their "
            "limits. Evidences compare only on the same data, so give those cells numbers or leave them empty."
        )
    observed = [np.ravel(model.rvs_to_values[variable].eval()) for variable in model.observed_RVs]
    seen = np.sort(np.concatenate([[], *observed]))
    values = table.values[:, : len(table.names)]
    explained = ~np.isnan(values) & ~table.was_set
    if len(seen) != explained.sum():
        raise InputError(
            f"The model {name!r} observes {len(seen):,} values, but the graphs explain {explained.sum():,}: all of "
            f"{', '.join(table.names)}. Evidences compare only on the same data, so model every column, causes too."
        )
    for j, column in enumerate(table.columns[: len(table.names)]):
        cells = values[explained[:, j], j]
        slack = 1e-6 * np.abs(cells)  # for single precision
        absent = np.searchsorted(seen, cells - slack) == np.searchsorted(seen, cells + slack, "right")
        if column.kind == "continuous" and absent.any():
            raise InputError(
                f"The model {name!r} does not observe the value {cells[absent][0]:g} of {column.name!r}. Evidences "
                "compare only on the same data, so rescale or transform the column in the table too, or in neither."
            )


def score_own_model(name: str, model: Any, seed: int) -> OwnModel:
    """Its evidence and draws, from independent runs. It takes more particles if they disagree."""
    import pymc as pm

    if not model.free_RVs:
        return OwnModel(name, float(model.compile_logp()({})), 0.0, model=model)
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        for particles in _PARTICLES:
            trace = pm.sample_smc(
                particles,
                model=model,
                chains=_CHAINS,
                cores=1,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
            )
            stages = trace["sample_stats"]["log_marginal_likelihood"].values.reshape(_CHAINS, -1)
            runs = np.array([np.hstack(chain).astype(float)[-1] for chain in stages])
            if (error := runs.std(ddof=1) / np.sqrt(_CHAINS)) < _TOLERANCE:
                break
    except NotImplementedError as failure:
        raise InputError(
            f"The model {name!r} has no evidence ({failure}). Give every parameter a proper prior."
        ) from None
    finally:
        logger.setLevel(level)
    draws = xr.DataTree.from_dict({key: trace[key] for key in trace.children if key != "sample_stats"})
    return OwnModel(name, float(log_sum_exp(runs) - np.log(_CHAINS)), float(error), draws=draws, model=model)
