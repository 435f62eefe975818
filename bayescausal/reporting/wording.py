"""What the reader calls each variable."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from bayescausal.errors import InputError
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.effect import Effect
from bayescausal.queries.population import mapping
from bayescausal.queries.subgroups import Subgroups


class Wording(NamedTuple):
    labels: Mapping[str, str] = {}
    units: Mapping[str, str] = {}

    @classmethod
    def of(cls, posterior: Posterior, labels: Any, units: Any) -> "Wording":
        """The caller's labels come before those of the file."""
        given = [
            {name: str(text) for name, text in mapping(*each).items()}
            for each in ((labels, "labels"), (units, "units"))
        ]
        for name in (name for each in given for name in each):
            if name not in (*posterior.variables, *posterior.hidden_variables, posterior.table.group_name):
                raise InputError(f"In the labels and units: {posterior.table.unknown('variable', name)}")
        return cls({**posterior.table.labels, **given[0]}, given[1])

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def effect(self, effect: Effect | Subgroups) -> Effect | Subgroups:
        if isinstance(effect, Effect):
            return effect.worded(*self)
        return replace(
            effect, by=self.label(effect.by), effects={key: each.worded(*self) for key, each in effect.items()}
        )
