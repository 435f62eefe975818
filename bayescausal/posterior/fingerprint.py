"""What a posterior's stored numbers mean, so that a version with other models never misreads them."""

from math import isclose
from typing import Any

import numpy as np

from bayescausal.posterior.structure import Structure
from bayescausal.priors.forms import forms_of
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.scales import Scale
from bayescausal.specs.spec import Form
from bayescausal.specs.terms import Inputs

_PROBED_ROWS = 8
_PROBED = 1e-3  # the least probability of a form, given its unit


def fingerprint(posterior: Structure) -> list[dict[str, Any]]:
    """For each unit that matters: its forms, their parameters, and the likely forms' densities at a fixed point."""
    weighing = posterior.weighing
    places = np.union1d(weighing.graphs, np.flatnonzero(weighing.unit_probabilities > 1e-4))
    return [_describe(posterior, int(place)) for place in places]


def difference(stored: list[dict[str, Any]], posterior: Structure) -> str | None:
    """The variables of the first unit whose model has changed, if any has."""
    for old in stored:
        new = _describe(posterior, old["unit"], old["probed"])
        if new["forms"] != old["forms"] or not all(
            isclose(first, second, rel_tol=1e-6, abs_tol=1e-6)
            for first, second in zip(new["probes"], old["probes"], strict=True)
        ):
            return ", ".join(repr(posterior.variables[j]) for j in posterior.weighing.units[old["unit"]].members)
    return None


def _describe(posterior: Structure, place: int, probed: list[int] | None = None) -> dict[str, Any]:
    forms = forms_of(posterior.rows, posterior.weighing.units[place])
    if probed is None:
        probed = np.flatnonzero(posterior.weighing.scores[place].probabilities > _PROBED).tolist()
    return {
        "unit": place,
        "forms": [[form.name, [[block.name, len(block.mean)] for block in form.blocks]] for form in forms],
        "probed": probed,
        "probes": [_probe(forms[index]) for index in probed if index < len(forms)],
    }


def _probe(form: Form) -> float:
    """A number that changes with the priors, the bases and the densities, though names and sizes may not."""
    table, theta = form.rows.table, form.prior_mean + form.prior_sd * np.cos(np.arange(len(form.prior_sd))) / 3
    values = form.rows.remember(
        "probed values", lambda: np.column_stack([_spread(scale) for scale in form.rows.scales])
    )
    inputs = Inputs.of(values, table.groups[:_PROBED_ROWS], table.was_shifted[:_PROBED_ROWS])
    hidden = [np.full((1, cause.width), 0.5) for cause in form.causes]
    total = theta.sum()
    for m, (position, equation) in enumerate(zip(form.members, form.equations, strict=True)):
        predictors, shape = form.predictors(NUMPY, theta, m, inputs, hidden), form.shape(NUMPY, theta, m, inputs)
        total += equation.response.log_density(NUMPY, values[:, position], predictors, shape).sum()
    return float(total)


def _spread(scale: Scale) -> np.ndarray:
    return np.quantile(scale.sample, np.linspace(0.1, 0.9, _PROBED_ROWS), method="lower")
