"""What the user chose about the models."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from math import isfinite
from numbers import Integral, Real
from typing import Any

from bayescausal.errors import InputError, unknown_name
from bayescausal.priors import defaults
from bayescausal.priors.reliability import reliabilities
from bayescausal.specs.distribution import Distribution

MOST_HIDDEN_CAUSES = 4

type OwnPrior = tuple[float, float] | Distribution


@dataclass(frozen=True)
class Priors:
    """Standard deviations of Normal priors on standardised columns, so none depends on units.

    `edges` gives single slopes a prior in the data's own units: a pair (mean, sd) or any continuous PyMC distribution,
    as in ``{("x", "y"): pm.HalfNormal.dist(1)}``. `parameters` does so for any parameter that `bc.model` names, on that
    parameter's own scale.
    """

    slope: float = defaults.SLOPE
    curve: float = defaults.CURVE
    spread: float = defaults.SPREAD
    interaction: float = defaults.INTERACTION
    warp: float = defaults.WARP
    loading: float = defaults.LOADING
    shape: float = defaults.SHAPE
    change: float = defaults.CHANGE
    edges: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.edges, Mapping) or not all(isinstance(e, tuple) and len(e) == 2 for e in self.edges):
            raise InputError(f"edges={self.edges!r} is not understood. Give {{('x', 'y'): (mean, sd)}}.")
        if not isinstance(self.parameters, Mapping):
            raise InputError(f"parameters={self.parameters!r} is not understood. Give {{'name': (mean, sd)}}.")
        for name, value in vars(self).items():
            if name in ("edges", "parameters"):
                object.__setattr__(self, name, {key: _own_prior(key, prior) for key, prior in value.items()})
            else:
                _check_width(name, value)

    @classmethod
    def of(cls, priors: "Priors | Mapping[str, Any] | None") -> "Priors":
        if isinstance(priors, Priors):
            return priors
        if priors is not None and not isinstance(priors, Mapping):
            raise InputError(f"priors={priors!r} is not understood. Give bc.Priors(...) or a dict of its keywords.")
        names = [item.name for item in fields(cls)]
        for name in priors or ():
            if name not in names:
                raise InputError(unknown_name("prior", name, names))
        return cls(**(priors or {}))


def _check_width(name: object, width: Any) -> None:
    if not (isinstance(width, Real) and isfinite(width) and float(width) > 0):
        raise InputError(f"The prior width of {name} is {width!r}. Give a positive number.")


def _own_prior(key: object, prior: Any) -> OwnPrior:
    if hasattr(prior, "owner"):
        prior = Distribution.of(prior, repr(key))
    if isinstance(prior, Distribution):
        if prior.family != "Normal" or not prior.arguments:
            return prior
        prior = prior.arguments
    if not (isinstance(prior, Sequence) and len(prior) == 2 and isinstance(prior[0], Real) and isfinite(prior[0])):
        raise InputError(
            f"The prior of {key!r} is {prior!r}. Give a pair of numbers, (mean, sd), or a PyMC distribution such as "
            "pm.HalfNormal.dist(1)."
        )
    _check_width(key, prior[1])
    return float(prior[0]), float(prior[1])


@dataclass(frozen=True)
class Settings:
    """`mechanisms` and `noise` are for all variables, or a mapping from some to their own."""

    mechanisms: str | Sequence[str] | Mapping[str, str | Sequence[str]] = "auto"
    noise: str | Mapping[str, str] = "auto"
    hidden: int | str = "auto"
    priors: Priors = field(default_factory=Priors)
    reliability: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "reliability", reliabilities(self.reliability))
        for name in ("mechanisms", "noise"):
            if isinstance(choice := getattr(self, name), Mapping):
                object.__setattr__(self, name, {str(variable): each for variable, each in choice.items()})
        counted = isinstance(self.hidden, Integral) and 1 <= int(self.hidden) <= MOST_HIDDEN_CAUSES
        if (not counted or self.hidden is True) and self.hidden not in ("auto", "mixed"):
            raise InputError(
                f"hidden={self.hidden!r} is not understood. Give 'auto', 'mixed', "
                f"or a number of hidden causes from 1 to {MOST_HIDDEN_CAUSES}."
            )

    def mechanisms_of(self, name: str) -> str | Sequence[str]:
        return self.mechanisms.get(name, "auto") if isinstance(self.mechanisms, Mapping) else self.mechanisms

    def noise_of(self, name: str) -> str:
        return self.noise.get(name, "auto") if isinstance(self.noise, Mapping) else self.noise

    def is_gaussian(self, names: Sequence[str]) -> bool:
        return all(self.noise_of(name) == "gaussian" for name in names)

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types."""
        plain = asdict(self)
        plain["priors"]["edges"] = [[*edge, prior] for edge, prior in plain["priors"]["edges"].items()]
        return plain

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Settings":
        def read(prior: Any) -> Any:
            if not isinstance(prior, Mapping):
                return prior
            parts: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in prior.items()}
            return Distribution(**parts)

        edges = {(cause, effect): read(prior) for cause, effect, prior in plain["priors"]["edges"]}
        parameters = {name: read(prior) for name, prior in plain["priors"]["parameters"].items()}
        priors = Priors(**{**plain["priors"], "edges": edges, "parameters": parameters})
        reliability = {name: read(each) for name, each in plain.get("reliability", {}).items()}
        return cls(**{**plain, "priors": priors, "reliability": reliability})
