"""The quick checks, which alone decide whether a posterior's likeliest graph fits."""

from bayescausal.checks.alarms import in_words, judge, quoted_columns
from bayescausal.checks.computation import convergence
from bayescausal.checks.misfit import ChiSquare, unexplained
from bayescausal.checks.missing_links import missing_links
from bayescausal.checks.result import Finding
from bayescausal.graphs.formats.text import quote
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.inference.score import Score
from bayescausal.search.weighing import Weighing

# No error family is exact, so a misfit of shape must also be this large, in nats a row.
_SHAPE_DOUBT, _SHAPE_FAILURE = 0.025, 0.05


def verdict(models: Models, weighing: Weighing, alone: bool) -> str:
    """One plain sentence. `alone` says that the graph was given."""
    *fit, computation = deciding_findings(models, weighing)
    failed, doubted = ([each.detail for each in fit if each.result == result] for result in ("failed", "doubt"))
    subject = "The graph" if alone else "The likeliest graph"
    if failed:
        none = "None of the graphs" if weighing.own_models else "None of the candidates"
        lead = "The graph does not fit the data:" if alone else f"{none} fits the data: even in the likeliest,"
        sentence = f"{lead} {_clause(failed[0])}"
    elif doubted:
        sentence = f"{subject} fits the data only roughly: {_clause(doubted[0])}"
    else:
        sentence = f"{subject} passes the tests of fit"
    if computation.result != "ok":
        sentence += f"{'; and' if failed or doubted else ', but'} {_clause(computation.detail.split('. ')[0])}"
    return f"{sentence}."


def _clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].removesuffix(".")


def deciding_findings(models: Models, weighing: Weighing) -> tuple[Finding, ...]:
    """Those of the fit, then that of the computation. They are worked out once for each posterior."""

    def compute() -> tuple[Finding, ...]:
        links = _links(models, weighing)
        return links, *_errors(models, weighing, links), convergence(weighing)

    return models.rows.remember(("checks", weighing), compute)


def _likeliest(models: Models, weighing: Weighing) -> tuple[Models, list[Unit], list[Score], int]:
    places = weighing.units_in()
    return models, [weighing.units[i] for i in places], [weighing.scores[i] for i in places], weighing.seed


def _links(models: Models, weighing: Weighing) -> Finding:
    names, tests = quoted_columns(weighing.columns), dict[str, float]()
    for pair, test in missing_links(*_likeliest(models, weighing)).items():
        p_value = test.p_value
        label = " with ".join(names[j] for j in sorted(pair))
        # Two variables that do not cause each other are tested from both sides.
        tests[label] = min(1, 2 * min(p_value, tests[label])) if label in tests else p_value
    result, culprits = judge(tests)
    if culprits:
        detail = f"The data link {in_words(culprits)} in a way that the graph rules out."
    elif tests:
        detail = f"The data agree with the graph on the pairs that it leaves unlinked ({len(tests):,} tested)."
    else:
        detail = "The graph leaves no pair unlinked that can be tested."
    return Finding("implied independencies", result, detail)


def _errors(models: Models, weighing: Weighing, links: Finding) -> list[Finding]:
    found = unexplained(*_likeliest(models, weighing))
    misfits = {quote(weighing.variables[position]): misfit for position, misfit in found.items()}

    def p_values(part: str) -> dict[str, float]:
        tests: dict[str, ChiSquare] = {name: getattr(misfit, part) for name, misfit in misfits.items()}
        return {name: test.p_value for name, test in tests.items() if test.freedom}

    judged = {part: judge(p_values(part)) for part in ("dependence", "shape")}
    result, culprits = judged["shape"]
    if culprits:
        sizes = {name: misfits[name].shape.excess() / misfits[name].rows for name in culprits}
        culprits = [name for name in culprits if sizes[name] > _SHAPE_DOUBT]
        judged["shape"] = result if max(sizes.values()) > _SHAPE_FAILURE else "doubt" if culprits else "ok", culprits
    alarmed = links.result in ("doubt", "failed") or any(culprits for _, culprits in judged.values())
    if min([weighing.tempering.misfit, *weighing.tempering.fit]) < 1 and not alarmed:
        # Whatever was enough to make the probabilities cautious is at least a doubt.
        _, part, name = min((p, part, name) for part in judged for name, p in p_values(part).items())
        judged[part] = "doubt", [name]
    return [
        Finding(check, result, alarm.format(in_words(culprits)) if culprits else fine if result == "ok" else untested)
        for (result, culprits), (check, alarm, fine, untested) in zip(judged.values(), _WORDING, strict=True)
    ]


_WORDING = (
    (
        "independent errors",
        "The errors of {} still depend on the supposed causes.",
        "No variable's errors depend on its causes.",
        "No variable has a cause to test its errors against.",
    ),
    (
        "error shapes",
        "The errors of {} do not have the fitted shape.",
        "Every variable's errors are close to the fitted shape.",
        "There are too few rows to test.",
    ),
)
