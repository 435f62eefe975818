"""The evidence of any PyMC model, by sequential Monte Carlo."""

import logging
from typing import Any

import numpy as np

from bayescausal.errors import InputError
from bayescausal.inference.proposal import log_sum_exp

_CHAINS, _PARTICLES, _TOLERANCE = 4, (1500, 6000), 0.25


def observed_cells(model: Any) -> int:
    return sum(int(model.rvs_to_values[variable].size.eval()) for variable in model.observed_RVs)


def own_evidence(name: str, model: Any, seed: int) -> tuple[float, float]:
    """The log evidence and its standard error, from independent runs. It takes more particles if they disagree."""
    import pymc as pm

    if not model.free_RVs:
        return float(model.compile_logp()({})), 0.0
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
    return float(log_sum_exp(runs) - np.log(_CHAINS)), float(error)
