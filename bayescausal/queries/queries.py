"""What a posterior says about interventions."""

from functools import cached_property
from typing import Any

import xarray as xr

from bayescausal.posterior.structure import Structure
from bayescausal.queries import estimation
from bayescausal.queries.counterfactuals import Causation, causation, counterfactual
from bayescausal.queries.effect import Effect
from bayescausal.queries.impulse import impulse_response
from bayescausal.queries.interventions import intervene
from bayescausal.queries.matrix import effect_matrix
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import mapping, variable
from bayescausal.queries.propensity import Propensity, propensity
from bayescausal.queries.question import ask


class EffectQueries(Structure):
    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.draws)

    def effect(
        self,
        cause: Any,
        outcome: Any,
        *,
        control: Any = None,
        treated: Any = None,
        among: Any = None,
        population: Any = None,
        kind: str = "total",
        level: Any = None,
        mediators: Any = None,
        holding: Any = None,
    ) -> Effect:
        """How the outcome's mean, or the probability of its `level`, changes if the cause goes from control to treated.

        By default a two-valued cause goes from low to high, and a numeric one gives the effect per unit across its
        interquartile range. `among` maps columns to a value, a list or a (low, high) range, and `population` is a table
        of other rows to average over. `kind` may also be "controlled direct", with `holding` for the mediators' values,
        or "natural direct" or "natural indirect", with `mediators` to name only some.
        """
        question = ask(
            self, cause, outcome, control=control, treated=treated, level=level, among=among, kind=kind,
            mediators=mediators, holding=holding,
        )  # fmt: skip
        return estimation.estimate(self, self._paths, question, population)

    def dose_response(
        self, cause: Any, outcome: Any, doses: Any = None, *, among: Any = None, level: Any = None
    ) -> xr.DataArray:
        """The outcome's mean with the cause set to each dose. Dims (draw, dose)."""
        return estimation.dose_response(self, self._paths, ask(self, cause, outcome, level=level, among=among), doses)

    def do(self, settings: Any = None, given: Any = None, *, draws: int = 10_000) -> xr.Dataset:
        """Draws of every variable, along `draw`, after setting some and then seeing those that are `given`.

        A setting is a value, a `Shift`, a list of values to draw from, or a SciPy distribution.
        """
        return intervene(self, self._paths, mapping(settings, "do"), mapping(given, "given"), draws)

    def effect_matrix(self, prob: float = 0.9) -> xr.Dataset:
        """The default total effect of every variable on every other. Dims (cause, effect)."""
        return effect_matrix(self, self._paths, prob)

    def counterfactual(self, rows: Any, do: Any, *, draws: int | None = None) -> xr.Dataset:
        """What each of these rows would have been under `do`, with its own errors. Dims (draw, row).

        Cells that the rows lack are inferred from the rest. A very large table gets fewer draws.
        """
        return counterfactual(self, self._paths, rows, mapping(do, "do"), draws)

    def necessity_and_sufficiency(
        self,
        cause: Any,
        outcome: Any,
        *,
        control: Any = None,
        treated: Any = None,
        level: Any = None,
        among: Any = None,
    ) -> Causation:
        """The probabilities of causation for a discrete outcome, with their bounds."""
        levels = self.table.columns[variable(self.table, outcome)].levels
        level = levels[1] if level is None and len(levels) == 2 else level
        question = ask(self, cause, outcome, control=control, treated=treated, level=level, among=among)
        return causation(self, self._paths, question)

    def propensity(
        self,
        cause: Any,
        outcome: Any,
        *,
        control: Any = None,
        treated: Any = None,
        among: Any = None,
        level: Any = None,
        adjust: Any = None,
    ) -> Propensity:
        """Propensity scores for a discrete cause, overlap and balance, and three estimates beside `effect`'s.

        The covariates are the likeliest graph's best adjustment set, unless `adjust` names them.
        """
        question = ask(self, cause, outcome, control=control, treated=treated, level=level, among=among)
        return propensity(self, question, estimation.estimate(self, self._paths, question), adjust)

    def impulse_response(self, cause: Any, steps: int = 10, *, size: float = 1.0) -> xr.DataArray:
        """The change in every variable after `size` is added to the cause once. Dims (draw, step, effect)."""
        return impulse_response(self, self._paths, cause, steps, size)
