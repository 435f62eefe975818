"""What the checks return."""

from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any, Literal, NamedTuple

import pandas as pd

Result = Literal["ok", "doubt", "failed", "not applicable"]


class Finding(NamedTuple):
    check: str
    result: Result
    detail: str


@dataclass(frozen=True, eq=False)
class Check:
    """The checks of a posterior's likeliest graph, and of the computation."""

    verdict: str  # one plain sentence
    findings: tuple[Finding, ...]
    loo: Any = None  # ArviZ's ELPDData
    fit_indices: dict[str, float] | None = None  # chi_square, degrees_of_freedom, p_value, rmsea and cfi
    stability: pd.DataFrame | None = None  # with `bootstrap`: link, probability, resampled (its mean), kept

    @property
    def passed(self) -> bool:
        """That no check failed. Some may still be in doubt."""
        return all(finding.result != "failed" for finding in self.findings)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.findings, columns=list(Finding._fields))

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types."""
        loo = None if self.loo is None else {name: float(getattr(self.loo, name)) for name in ("elpd", "se", "p")}
        return {
            "verdict": self.verdict,
            "passed": self.passed,
            "checks": [finding._asdict() for finding in self.findings],
            "loo": loo,
            "fit_indices": self.fit_indices,
            "stability": None if self.stability is None else self.stability.to_dict("records"),
        }

    def __str__(self) -> str:
        lines = [f"{result:<16}{check[0].upper()}{check[1:]}. {detail}" for check, result, detail in self.findings]
        return "\n".join(
            [fill(self.verdict, 100), "", *(fill(line, 100, subsequent_indent=" " * 16) for line in lines)]
        )

    __repr__ = __str__

    def _repr_html_(self) -> str:
        rows = "".join(
            "<tr>" + "".join(f'<td style="text-align: left">{escape(cell)}</td>' for cell in finding) + "</tr>"
            for finding in self.findings
        )
        body = f"<p><b>{escape(self.verdict)}</b></p><table>{rows}</table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
