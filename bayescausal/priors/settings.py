"""What the user chose about the models, and the default priors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from math import isfinite
from numbers import Integral, Real
from typing import Any

from bayescausal.errors import InputError, unknown_name

NOISES = ("gaussian", "laplace", "student-t", "generalised-gaussian", "mixture")
MOST_HIDDEN_CAUSES = 4


@dataclass(frozen=True)
class Priors:
    """Standard deviations of Normal priors on standardised columns, so none depends on units.

    `edges` gives single slopes a prior in the data's own units: ``{("x", "y"): (mean, sd)}``.
    `parameters` does so for any parameter that `bc.model` names, on that parameter's own scale.
    """

    slope: float = 0.8
    curve: float = 0.5
    spread: float = 0.3
    interaction: float = 0.6
    warp: float = 1.0
    loading: float = 0.6
    shape: float = 1.0
    change: float = 1.0
    edges: Mapping[tuple[str, str], tuple[float, float]] = field(default_factory=dict)
    parameters: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.edges, Mapping) or not all(isinstance(e, tuple) and len(e) == 2 for e in self.edges):
            raise InputError(f"edges={self.edges!r} is not understood. Give {{('x', 'y'): (mean, sd)}}.")
        if not isinstance(self.parameters, Mapping):
            raise InputError(f"parameters={self.parameters!r} is not understood. Give {{'name': (mean, sd)}}.")
        widths = {name: value for name, value in vars(self).items() if name not in ("edges", "parameters")}
        for key, pair in [*self.edges.items(), *self.parameters.items()]:
            if not (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[0], Real) and isfinite(pair[0])):
                raise InputError(f"The prior of {key!r} is {pair!r}. Give a pair of numbers: (mean, sd).")
            widths[str(key)] = pair[1]
        for name, width in widths.items():
            if not (isinstance(width, Real) and isfinite(width) and float(width) > 0):
                raise InputError(f"The prior width of {name} is {width!r}. Give a positive number.")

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


@dataclass(frozen=True)
class Settings:
    mechanisms: str | Sequence[str] = "auto"
    noise: str = "auto"
    hidden: int | str = "auto"
    priors: Priors = field(default_factory=Priors)

    def __post_init__(self) -> None:
        if self.noise not in ("auto", *NOISES):
            raise InputError(unknown_name("noise", self.noise, ("auto", *NOISES)))
        counted = isinstance(self.hidden, Integral) and 1 <= int(self.hidden) <= MOST_HIDDEN_CAUSES
        if (not counted or self.hidden is True) and self.hidden not in ("auto", "mixed"):
            raise InputError(
                f"hidden={self.hidden!r} is not understood. Give 'auto', 'mixed', "
                f"or a number of hidden causes from 1 to {MOST_HIDDEN_CAUSES}."
            )

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types."""
        plain = asdict(self)
        plain["priors"]["edges"] = [[*edge, *pair] for edge, pair in self.priors.edges.items()]
        return plain

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Settings":
        edges = {(cause, effect): (mean, sd) for cause, effect, mean, sd in plain["priors"]["edges"]}
        return cls(**{**plain, "priors": Priors(**{**plain["priors"], "edges": edges})})
