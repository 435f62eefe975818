"""The verbs `next`, `actions` and `explain`, and the questions of `discover --ask`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.cli.escaping import printable
from bayescausal.cli.findings import about_data, data_json
from bayescausal.cli.flags import condition, value_of
from bayescausal.cli.job import Job
from bayescausal.cli.printing import Block, print_blocks, print_json
from bayescausal.errors import GraphError, InputError
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.outputs import check_output
from bayescausal.posterior.posterior import Posterior

_SHOWN = 5
_WORTH_ASKING = 0.05  # wrong links
_ANSWERS = {"1": "first", "2": "second", "q": "stop", "quit": "stop"}
_ANSWERS |= dict.fromkeys(["", "?", "3", "don't know", "dont know"], "unknown")


def _labels(posterior: Posterior) -> set[Any]:
    return {each for column in posterior.table.columns for each in column.levels}


def _show(job: Job, posterior: Posterior, blocks: list[Block], **answer: Any) -> None:
    if job.given["json"]:
        print_json({**answer, "verdict": posterior.verdict, **data_json(posterior)})
    else:
        renamed = (b if isinstance(b, str) else b.rename(columns=lambda name: name.replace("_", " ")) for b in blocks)
        print_blocks([*renamed, posterior.verdict, about_data(posterior)])


def next_steps(arguments: Namespace) -> None:
    job = Job(arguments, *filter(None, [arguments.graph]))
    posterior, pair = job.posterior(), tuple(arguments.words[1:]) or None
    with job.writing(posterior):
        questions = posterior.next_questions()
        experiments = posterior.next_experiments(pair, **job.picked("can_change", "rows")).reset_index()
        about = "the effect of {} on {}".format(*pair) if pair else "the graph"
        blocks: list[Block] = [
            "Ask which of these comes first. The gain is the number of wrong links that the answer should remove."
            if len(questions)
            else "No question about time order would remove any doubt.",
            questions.head(_SHOWN),
            f"Randomise one of these to learn about {about}. The information is in bits, and the gain is "
            f"{'the share of its variance' if pair else 'the number of wrong links'} that it should remove.",
            experiments.head(_SHOWN),
        ]
        _show(job, posterior, blocks, questions=questions, experiments=experiments)


def actions(arguments: Namespace) -> None:
    job = Job(arguments, *filter(None, [arguments.graph]))
    posterior, keywords = job.posterior(), job.picked("better", "horizon")
    labels = _labels(posterior)
    keywords |= {name: value_of(text, labels) for name, text in job.picked("level").items()}
    if arguments.can_change:
        split = (
            item.rpartition("=") if item not in posterior.variables else ("", "", item) for item in arguments.can_change
        )
        keywords["can_change"] = {name or text: condition(text, labels) if name else None for name, _, text in split}
    with job.writing(posterior):
        found = posterior.best_actions(arguments.words[1], **keywords)
        lead = (
            f"This is how {found.attrs['measure']} would change if one variable were set for everyone, the best first."
        )
        shown = found.reset_index().rename(columns={"low": "5%", "high": "95%"})
        _show(job, posterior, [lead, shown], actions=found.reset_index())


def explain(arguments: Namespace) -> None:
    _, outcome, rows = arguments.words
    job = Job(arguments, rows, *filter(None, [arguments.graph]))
    posterior = job.posterior()
    level = None if arguments.level is None else value_of(arguments.level, _labels(posterior))
    with job.writing(posterior):
        if arguments.change:
            shares = posterior.explain_change(rows, outcome, level=level)
            lead = f"The mean of {outcome} moved by {float(shares.sum('cause').mean()):+.4g}. Each mechanism's share:"
        else:
            shares = posterior.explain(rows, outcome, level=level)
            shares = shares.assign_coords(row=np.arange(shares.sizes["row"]) + 1)
            lead = f"This is what each variable's own error adds to {outcome} in each row, beyond the usual mean."
        figures = {
            "share": shares.mean("draw"),
            "low": shares.quantile(0.05, "draw"),
            "high": shares.quantile(0.95, "draw"),
        }
        table = pd.DataFrame({name: each.to_series() for name, each in figures.items()}).reset_index()
        shown = table[(table.low != 0) | (table.high != 0)].sort_values("share", key=abs, ascending=False)
        shown = shown if arguments.change else shown.sort_values("row", kind="stable")
        _show(job, posterior, [lead, shown.rename(columns={"low": "5%", "high": "95%"})], shares=table)


def answers_path(job: Job) -> Path:
    """A file that is there may hold earlier answers, so only the one that --knowledge read is written again."""
    path, known = check_output(job.given["ask"], filter(None, [job.path])), job.given.get("knowledge")
    if path.exists() and not (known and Path(known).expanduser().exists() and path.samefile(Path(known).expanduser())):
        raise InputError(
            f"{path} is already there. To add to it, give it to --knowledge too; or name another file after --ask."
        )
    if path.suffix.lower() != ".toml":
        raise InputError(f"The answers are written as TOML, so name a file that ends in .toml after --ask, not {path}.")
    return path


def _answer(first: str, second: str) -> str:
    prompt = printable(f"Which comes first? 1: {first}  2: {second}  ?: don't know  q: stop") + "\n> "
    answers = {first.casefold(): "first", second.casefold(): "second"} | _ANSWERS
    while True:
        print(prompt, end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return "stop"
        if (answer := answers.get(line.strip().casefold())) is not None:
            return answer


def ask(posterior: Posterior, given: Knowledge, path: Path) -> Posterior:
    """Put the best question until none is worth it. Each answer is written at once, so stopping loses none."""
    skipped, answers = set[frozenset[str]](), Knowledge()
    while True:
        questions = posterior.next_questions().query("gain >= @_WORTH_ASKING")
        pairs = (pair for pair in zip(questions["first"], questions["second"], strict=True))
        pair = next((each for each in pairs if frozenset(each) not in skipped), None)
        # In the table's order, so that the question does not hint at the data's answer.
        first, second = sorted(pair, key=posterior.variables.index) if pair else ("", "")
        if pair is None or (answer := _answer(first, second)) == "stop":
            break
        skipped.add(frozenset(pair))
        if answer != "unknown":
            said = Knowledge(before=[(first, second) if answer == "first" else (second, first)])
            try:
                whole, posterior = given & answers & said, posterior.update(said)
            except GraphError as error:
                print(printable(str(error)), file=sys.stderr)
                continue
            answers &= said
            whole.write(path)
    count = len(answers.before)
    print(
        f"Wrote {count} answer{'s' * (count > 1)} to {printable(str(path))}." if count else "No order was given.",
        file=sys.stderr,
    )
    return posterior
