"""The part of a report that says what would settle the doubt that is left."""

from collections.abc import Iterator
from typing import Any

from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.effect import Effect
from bayescausal.reporting.blocks import Block, Grid, Heading, Number, Paragraph
from bayescausal.reporting.wording import Wording

_SHOWN, _WORTH_IT = 3, 0.05  # wrong links, or the share of an effect's variance


def _dose(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def next_steps(posterior: Posterior, asked: Effect | None, wording: Wording) -> Iterator[Block]:
    """The experiments are for the effect that was asked about, if there is one."""
    if len(posterior.weighing.graphs) == 1:
        return
    questions = posterior.next_questions().query("gain >= @_WORTH_IT").head(_SHOWN)
    if len(questions):
        yield Heading("Ask an expert")
        yield Paragraph("A cause comes before its effect, so each answer rules some graphs out.")
        rows = [
            [f"Which comes first, {wording.label(first)} or {wording.label(second)}?", Number(f"{gain:.2f}")]
            for first, second, gain, _ in questions.to_numpy()
        ]
        yield Grid(["Question", "Wrong links removed"], rows)
    pair = asked and {asked.cause, asked.outcome} <= {*posterior.variables} and (asked.cause, asked.outcome)
    experiments = posterior.next_experiments(pair or None).query("gain >= @_WORTH_IT").head(_SHOWN)
    if len(experiments):
        about = "the effect of {} on {}".format(*map(wording.label, pair)) if pair else "the graph"
        yield Heading("Run an experiment")
        yield Paragraph(
            f"These would teach the most about {about}, where they can be done. Half the rows get each dose, "
            "at random. The gain is that expected from 200 rows."
        )
        rows = [
            [
                wording.label(str(name)),
                f"{_dose(low)} and {_dose(high)}",
                Number(f"{size:,}"),
                Number(f"{gain:.0%}" if pair else f"{gain:.2f}"),
            ]
            for name, _, gain, low, high, size in experiments.itertuples()
        ]
        yield Grid(["Randomise", "Doses", "Rows needed", "Variance removed" if pair else "Wrong links removed"], rows)
