"""The verb `effect`: each question gives blocks to print and the same as JSON."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayescausal.cli.findings import about_data, data_json
from bayescausal.cli.flags import choice_of, condition, value_of
from bayescausal.cli.job import EXAMPLE_PAIR, Job, number
from bayescausal.cli.printing import Block, print_blocks, print_json
from bayescausal.data.reading import read_table
from bayescausal.errors import InputError, unknown_name
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.effect import Effect
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.population import label, variable
from bayescausal.queries.question import Shift, doses_of
from bayescausal.queries.subgroups import Subgroups

if TYPE_CHECKING:
    import xarray as xr

type _Answer = tuple[list[Block], dict[str, Any]]

_MOSTLY_ZERO = 0.8
_GRAPHS, _STRENGTHS = 10, (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def effect(arguments: Namespace) -> None:
    job = Job(arguments, *filter(None, [arguments.graph, arguments.population, arguments.counterfactual]))
    if arguments.words[1:] and arguments.graph is None and not job.is_saved:
        # Checked now, so that a slip of the pen does not cost a whole search.
        columns = list(read_table(job.data, **job.picked("sheet")).columns)
        for name in (name for name in arguments.words[1:] if name not in columns):
            raise InputError(unknown_name("column", name, columns))
    posterior = job.posterior()
    questions = _Questions(posterior, job)
    with job.writing(posterior, effects=questions.effects if arguments.query == "contrast" else None):
        blocks, answer = getattr(questions, arguments.query)()
        if arguments.json:
            print_json({"query": arguments.query, **answer, "verdict": posterior.verdict, **data_json(posterior)})
        else:
            print_blocks([*blocks, posterior.verdict, about_data(posterior)])


class _Questions:
    """There is one method for each of `QUERIES`."""

    def __init__(self, posterior: Posterior, job: Job) -> None:
        self._posterior, self._job, self._given = posterior, job, job.given
        self._cause, self._outcome = map(str, job.given["words"][1:] or EXAMPLE_PAIR)
        self._prob = job.given["interval"] or 0.9
        self._labels = {*posterior.table.group_labels, *(each for c in posterior.table.columns for each in c.levels)}
        self.effects: list[Effect | Subgroups] = []  # those worked out, for the report

    def contrast(self) -> _Answer:
        found = self._posterior.effect(outcome=self._outcome, **self._keywords() | self._causes())
        self.effects.append(found)
        if isinstance(found, Subgroups):
            tables = found.summary(self._prob).rename_axis("subgroup").reset_index(), found.contrasts(self._prob)
            return [found.description, *map(self._headed, tables), " ".join(found.remarks)], found.to_dict(self._prob)
        blocks: list[Block] = [" ".join(found.finding)]
        answer = found.to_dict(self._prob)
        if self._prob != 0.9:
            blocks.append("The {:.4g}% interval is {:.4g} to {:.4g}.".format(100 * self._prob, *answer["interval"]))
        if self._given["by_graph"]:
            answer["by_graph"] = found.by_graph
            blocks.append(
                found.by_graph.head(_GRAPHS).drop(columns="name").rename(columns={"low": "5%", "high": "95%"})
            )
        if self._given["sensitivity"]:
            answer["sensitivity"] = table = found.sensitivity(_STRENGTHS, self._prob)
            lead = (
                f"One more hidden cause would have to account for {found.strength_to_explain_away:.0%} of the "
                "unexplained variance of both to explain the effect away. At other strengths:"
            )
            blocks += [lead, self._headed(table)]
        return blocks, answer

    def _causes(self) -> dict[str, Any]:
        """The cause and its two values, with any others that change together with it."""
        first = {name: self._value(text) for name, text in self._job.picked("control", "treated").items()}
        if self._given["add"] is not None:
            first["treated"] = Shift(self._given["add"])
        if not (others := {name: self._condition(text) for name, text in self._given["together"] or ()}):
            return {"cause": self._cause, **first}
        if not all(isinstance(pair, tuple) for pair in others.values()):
            raise InputError("--together takes each cause's value before and after, as in dose=0..10.")
        control, treated = (
            [first.get(name), *(pair[k] for pair in others.values())] for k, name in enumerate(("control", "treated"))
        )
        return {
            "cause": [self._cause, *(name for name, _ in self._given["together"])],
            "control": control,
            "treated": treated,
        }

    def survival(self) -> _Answer:
        keywords, times = self._keywords(), self._given["times"] and [number(time) for time in self._given["times"]]
        rows = self._posterior.paths(self._cause).rows
        scale = rows.scales[variable(rows.table, self._cause)]
        coded = doses_of(scale, keywords.get("control"), keywords.get("treated"))[:2]
        doses = [label(scale.column, dose) for dose in coded]
        curves = [
            self._posterior.survival(self._outcome, {self._cause: dose}, times, among=keywords.get("among"))
            for dose in doses
        ]
        table = pd.DataFrame(
            {"dose": dose, "time": time, **self._figures(draws)}
            for dose, curve in zip(doses, curves, strict=True)
            for time, draws in zip(curve["time"].values, curve.values.T, strict=True)
        )
        warnings = " ".join(dict.fromkeys(curve.attrs["warnings"] for curve in curves)).strip()
        lead = (
            f"This is the share whose {self._outcome} lasts beyond each time, when {self._cause} is set to each dose."
        )
        answer = {"cause": self._cause, "outcome": self._outcome, "curve": table, "warnings": warnings}
        return [f"{lead} {warnings}", self._headed(table)], answer

    def row_effects(self) -> _Answer:
        keywords = self._keywords()
        drawn = self._posterior.row_effects(self._cause, self._outcome, keywords.pop("population", None), **keywords)
        low, high = np.quantile(drawn.values, [(1 - self._prob) / 2, (1 + self._prob) / 2], 0)
        table = pd.DataFrame({"row": drawn["row"].values + 1, "mean": drawn.values.mean(0), "low": low, "high": high})
        lead = f"This is the effect of {self._cause} on {drawn.attrs['measure']}, in rows like each."
        return [lead, self._headed(table)], {"cause": self._cause, "outcome": self._outcome, "row_effects": table}

    def dose_response(self) -> _Answer:
        doses = self._given["doses"] and [self._value(dose) for dose in self._given["doses"]]
        curve = self._posterior.dose_response(self._cause, self._outcome, doses, **self._keywords())
        return self._curve(curve, "dose", f"This is {curve.attrs['measure']} when {self._cause} is set to each dose.")

    def distribution(self) -> _Answer:
        given = {name: self._condition(text) for name, text in self._given["given"] or ()}
        drawn = self._posterior.do(self._settings(), given)
        table = pd.DataFrame([row for name in drawn for row in self._describe(str(name), drawn[name].values)])
        warnings = drawn.attrs["warnings"]
        return [self._headed(table), warnings], {"distribution": table, "warnings": warnings}

    def counterfactual(self) -> _Answer:
        drawn = self._posterior.counterfactual(self._given["counterfactual"], self._settings())
        columns = {str(name): drawn[name].values.T for name in drawn}
        table = pd.DataFrame(
            {"row": place, **figures}
            for place, row in enumerate(zip(*columns.values(), strict=True), start=1)
            for name, draws in zip(columns, row, strict=True)
            for figures in self._describe(name, draws)
        )
        warnings = drawn.attrs["warnings"]
        return [self._headed(table), warnings], {"counterfactuals": table, "warnings": warnings}

    def matrix(self) -> _Answer:
        table = self._posterior.effect_matrix(self._prob).to_dataframe().reset_index()
        table = table[table.cause != table.effect]
        shown = table[table.probability_of_zero <= _MOSTLY_ZERO].iloc[:, :6].rename(columns={"effect": "outcome"})
        lead = f"Total effects. A pair that is not listed has no effect, with probability over {_MOSTLY_ZERO:.0%}"
        lead += ", or a categorical outcome." if table["mean"].isna().any() else "."
        return [lead, self._headed(shown)], {"effects": table}

    def impulse_response(self) -> _Answer:
        variable(self._posterior.table, self._outcome)
        size = 1.0 if self._given["shock"] is None else self._given["shock"]
        drawn = self._posterior.impulse_response(self._cause, self._given["impulse_response"], size=size)
        lead = f"This is the change in {self._outcome} at each step after {size:g} is added to {self._cause} once."
        return self._curve(drawn.sel(effect=self._outcome), "step", lead)

    def propensity(self) -> _Answer:
        found = self._posterior.propensity(self._cause, self._outcome, **self._keywords())
        tables = {
            "estimates": found.estimates.reset_index(),
            "overlap": found.overlap.rename_axis("arm").reset_index(),
            "balance": found.balance.reset_index(),
        }
        given = ", ".join(found.adjustment) or "nothing"
        lead = " ".join([f"The effect of {found.cause} on {found.outcome}, adjusted for {given}.", *found.warnings])
        answer = {name: getattr(found, name) for name in ("cause", "outcome", "adjustment", "warnings")}
        return [lead, *map(self._headed, tables.values())], answer | tables

    def necessity(self) -> _Answer:
        found = self._posterior.necessity_and_sufficiency(self._cause, self._outcome, **self._keywords())
        table = found.table.reset_index()
        return [found.description, self._headed(table)], {"description": found.description, "causation": table}

    def _curve(self, draws: "xr.DataArray", along: str, lead: str) -> _Answer:
        table = pd.DataFrame(
            [{along: at, **self._figures(draws.sel({along: [at]}).values)} for at in draws[along].values]
        )
        warnings = draws.attrs.get("warnings", "")
        answer = {"cause": self._cause, "outcome": self._outcome, "curve": table, "warnings": warnings}
        return [f"{lead} {warnings}", self._headed(table)], answer

    def _figures(self, draws: np.ndarray) -> dict[str, float]:
        low, high = equal_tailed(draws, self._prob)
        return {"mean": float(draws.mean()), "low": low, "high": high}

    def _describe(self, name: str, draws: np.ndarray) -> list[dict[str, Any]]:
        """A number's mean and interval, or the probability of each level."""
        if levels := next((each.levels for each in self._posterior.table.columns if each.name == name), ()):
            return [{"variable": name, "level": str(level), "probability": np.mean(draws == level)} for level in levels]
        return [{"variable": name, **self._figures(draws)}]

    def _headed(self, table: pd.DataFrame) -> pd.DataFrame:
        tail = 50 * (1 - self._prob)
        headings = {"low": f"{tail:.4g}%", "high": f"{100 - tail:.4g}%"}
        if "level" in table:
            table = table[sorted(table.columns, key=lambda name: name not in ("row", "variable", "level"))]
        return table.rename(columns=lambda name: headings.get(name, name.replace("_", " ")))

    def _keywords(self) -> dict[str, Any]:
        """The parser has let through only those that the question takes."""
        picked = self._job.picked
        keywords = picked("population", "mediators", "adjust", "scale", "by", "horizon")
        keywords |= {name: self._value(text) for name, text in picked("control", "treated", "level").items()}
        keywords |= {name: text.replace("-", " ") for name, text in picked("kind").items()}
        for flag, read in (("among", self._condition), ("holding", self._value)):
            if self._given[flag]:
                keywords[flag] = {name: read(text) for name, text in self._given[flag]}
        return keywords

    def _settings(self) -> dict[str, Any]:
        settings = {name: choice_of(text, self._labels) for name, text in self._given["do"] or ()}
        shifts = {name: Shift(number(text)) for name, text in self._given["shift"] or ()}
        for name in settings.keys() & shifts.keys():
            raise InputError(f"{name!r} is in both --do and --shift. Leave it out of one.")
        return settings | shifts

    def _condition(self, text: str) -> Any:
        return condition(text, self._labels)

    def _value(self, text: str) -> Any:
        return value_of(text, self._labels)
