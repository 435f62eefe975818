"""The one type of answer."""

from html import escape
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import xarray as xr

from bayescausal.checks.result import Check
from bayescausal.checks.verdict import verdict
from bayescausal.graphs.graph import Graph
from bayescausal.posterior import summary
from bayescausal.posterior.consensus import consensus
from bayescausal.posterior.datatree import to_datatree
from bayescausal.posterior.structure import Which
from bayescausal.queries.queries import EffectQueries

if TYPE_CHECKING:
    import pymc as pm


class Posterior(EffectQueries):
    """A posterior over causal graphs and their parameters, from `fit`, `compare`, `direction` or `discover`."""

    def consensus(self, threshold: float = 0.5) -> Graph:
        """The edges and hidden causes above the threshold, as one graph that is acyclic unless a loop is likely."""
        return consensus(self, threshold)

    def model(self, graph: Which = 0) -> "pm.Model":
        """The PyMC model of a candidate, by name or rank, or of any graph such as `consensus()`."""
        from bayescausal.specs.to_pymc.graph import build_model

        return build_model(self.rows, self.spelt_out(graph) or self.graph(graph))

    def to_datatree(self, graph: Which = 0) -> xr.DataTree:
        """Parameter draws of one candidate, the likeliest by default, for ArviZ."""
        return to_datatree(self, graph)

    def check(self, *, bootstrap: int = 0, loo_rows: int | None = None) -> Check:
        """Does the model fit, and did the computation converge?"""
        from bayescausal.checks.check import check

        return check(self, bootstrap=bootstrap, loo_rows=loo_rows)

    def save(self, path: str | Path) -> None:
        """Write one netCDF file, which holds the data too."""
        from bayescausal.storage.files import save

        save(self, path)

    @property
    def finding(self) -> list[str]:
        """The finding in plain sentences, the headline first."""
        return [*summary.finding(self), *summary.qualifications(self)]

    def __str__(self) -> str:
        paragraphs = [" ".join([*self.finding, verdict(self)]), *(f"Note: {note}" for note in self.notes)]
        return "\n".join(fill(paragraph, 100, break_on_hyphens=False) for paragraph in paragraphs)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        headline, *rest = map(escape, [*self.finding, verdict(self)])
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        ranking = self.top(6).to_html(index=False, float_format="{:.2f}".format)
        body = f"<p><b>{headline}</b> {' '.join(rest)}</p>{ranking}<ul>{notes}</ul>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
