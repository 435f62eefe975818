"""A table's models: the specs of any unit."""

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial

from bayescausal.data.table import Table
from bayescausal.errors import InputError, unknown_name
from bayescausal.graphs.units import Unit
from bayescausal.inference.fitting import approximated
from bayescausal.inference.score import Score
from bayescausal.priors.choices import all_families, usable_mechanisms
from bayescausal.priors.forms import forms_of
from bayescausal.priors.settings import Settings
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_REMEMBERED = 1000  # units


class Models:
    """A unit's specs are those that were `kept`, as in a saved file, or else are made from today's defaults."""

    def __init__(self, table: Table, settings: Settings, kept: Mapping[Unit, tuple[Spec, ...]] | None = None) -> None:
        self.table, self.settings, self.kept = table, settings, dict(kept or {})
        if not kept:
            _check_choices(table, settings)
        self.rows = Rows(table)
        self._made = lru_cache(_REMEMBERED)(partial(forms_of, self.rows, settings, self._likeliest))
        self._glances: dict[Unit, Score] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Models, (self.table, self.settings, self.kept)

    def __getitem__(self, unit: Unit) -> tuple[Spec, ...]:
        return self.kept.get(unit) or self._made(unit)

    def glance(self, single: Unit) -> Score:
        """At one variable's forms. It draws nothing at random, so a district's specs can rest on it."""
        if single not in self._glances:
            self._glances[single] = approximated(self[single], self.rows, seed=0)
        return self._glances[single]

    def _likeliest(self, single: Unit) -> Spec:
        return self[single][self.glance(single).best[0]]

    def check_prior_names(self, units: Iterable[Unit]) -> None:
        """A prior for a parameter that no form has is a typo."""
        if wanted := self.settings.priors.parameters:
            names = dict.fromkeys(name for unit in units for spec in self[unit] for name in spec.places)
            for name in wanted.keys() - names.keys():
                raise InputError(unknown_name("parameter in the priors", name, names))


def _check_choices(table: Table, settings: Settings) -> None:
    kinds = {column.name: column.kind for column in table.columns}
    for edge in settings.priors.edges:
        for name in edge:
            if name not in kinds:
                raise InputError(unknown_name("column in the priors", name, kinds))
        if kinds[edge[1]] == "categorical":
            raise InputError(f"{edge[1]!r} has a slope for each of its levels. Give them priors under `parameters`.")
    for keyword in ("mechanisms", "noise"):
        for name in choice if isinstance(choice := getattr(settings, keyword), Mapping) else ():
            if name not in table.names:
                raise InputError(unknown_name(f"variable in {keyword}", name, table.names))
    for name in table.names:
        is_own = isinstance(settings.noise, Mapping)
        valid = ["auto", *(key for key, family in all_families().items() if not is_own or kinds[name] in family.kinds)]
        if settings.noise_of(name) not in valid:
            purpose = f"noise for the {kinds[name]} column {name!r}:" if is_own else "noise"
            raise InputError(unknown_name(purpose, settings.noise_of(name), valid))
        usable_mechanisms(settings, name)
