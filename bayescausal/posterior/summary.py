"""A posterior's finding in plain sentences."""

from itertools import combinations

import numpy as np
import pandas as pd

from bayescausal.call import Call
from bayescausal.certainty import LIKELY, SURE, percent
from bayescausal.checks.alarms import in_words
from bayescausal.graphs.formats.text import quote
from bayescausal.inference.models import Models
from bayescausal.posterior import structure
from bayescausal.posterior.arrows import REASONS
from bayescausal.search.ranking import ranking
from bayescausal.search.weighing import Weighing

_LISTED = 8
_MOST_AS_PAIRS = 3  # children of a hidden cause
_MUCH_LESS = 0.5


def finding(call: Call, weighing: Weighing) -> list[str]:
    """The first sentence is the headline."""
    if call.verb == "fit":
        return [f"Fitted one graph, which is taken as given: {weighing.graph()}."]
    if call.verb == "compare":
        return _comparison(call, weighing)
    is_series = weighing.columns[-1].lag > 0
    if call.verb == "direction" and is_series:
        headline, *rest = _pair(weighing)
        return [
            f"Within one time step, {headline[0].lower()}{headline[1:]}",
            *rest,
            "Every candidate allows effects with a delay; discover weighs those.",
        ]
    return _pair(weighing) if len(weighing.variables) == 2 and not is_series else _discovery(weighing)


def _pair(weighing: Weighing) -> list[str]:
    x, y = weighing.variables
    edges, hidden = structure.edges(weighing)[0], float(structure.confounders(weighing)[0, 1])
    both = structure.mean_of(weighing, lambda graph: graph.is_cyclic)
    answers = {
        f"{x} causes {y}": edges[0, 1] - both,
        f"{y} causes {x}": edges[1, 0] - both,
        f"neither {x} nor {y} causes the other": max(0, 1 - edges.sum() + both),
        **({f"{x} and {y} cause each other": both} if both else {}),
    }
    best = max(answers, key=answers.__getitem__)
    rest = ", ".join(f"{percent(p)} that {answer}" for answer, p in answers.items() if answer != best)
    if answers[best] >= LIKELY:
        verdict = "The data say that" if answers[best] >= SURE else "The data lean one way, without settling it:"
        sentences = [f"{verdict} {best} (probability {percent(answers[best])})."]
        sentences += [f"That leaves {rest}."] if answers[best] <= 0.99 else []
    else:
        linked = structure.links(weighing)[0, 1]
        options = f"whether {x} causes {y}, {y} causes {x}, or neither"
        sentences = [
            f"The data say that {x} and {y} are linked ({percent(linked)}), but we cannot tell {options}."
            if linked >= SURE
            else f"We cannot tell from these data {options}.",
            f"The probability is {percent(answers[best])} that {best}, {rest}.",
        ]
    if any(unit.hidden for unit in weighing.units):
        if hidden >= LIKELY:
            sentences.append(f"Something unseen probably causes both ({percent(hidden)}).")
        elif hidden <= 1 - LIKELY:
            sentences.append(f"There is little sign that something unseen causes both ({percent(hidden)}).")
        else:
            sentences.append(f"Whether something unseen causes both is open ({percent(hidden)}).")
    return sentences


def _comparison(call: Call, weighing: Weighing) -> list[str]:
    ranked = ranking(weighing)
    unnamed = {name for name, text in call.arguments["candidates"].items() if name == text}
    labels = [row.name if row.name in unnamed else f"{row.name!r} ({row.graph})" for row in ranked.itertuples()]
    chances = [percent(probability) for probability in ranked.probability]
    if len(ranked) == 1:
        return [f"There is only one distinct candidate: {labels[0]}."]
    if ranked.probability[0] >= LIKELY:
        verdict = "The data favour" if ranked.probability[0] >= SURE else "The data lean, without settling it, to"
        sentences = [
            f"{verdict} {labels[0]}, with probability {chances[0]} among {len(ranked)} candidates.",
            f"Next comes {labels[1]}, with {chances[1]}.",
        ]
    else:
        close = max(2, min(_LISTED // 2, int((ranked.probability > ranked.probability[0] / 4).sum())))
        sentences = [
            f"We cannot tell from these data which of the {len(ranked)} candidates is right.",
            "The likeliest: " + "; then ".join(f"{labels[i]}, with {chances[i]}" for i in range(close)) + ".",
        ]
    if weighing.own_models:
        sentences.append("Edge probabilities and effects are among the graphs alone, without your own models.")
    return sentences


def _listing(lead: str, items: list[tuple[float, str]]) -> list[str]:
    shown = [f"{text} ({percent(probability)})" for probability, text in sorted(items, key=lambda item: -item[0])]
    more = f", and {len(shown) - _LISTED} more" if len(shown) > _LISTED else ""
    return [f"{lead}: {', '.join(shown[:_LISTED])}{more}."] if shown else []


def _discovery(weighing: Weighing) -> list[str]:
    names = [quote(name) for name in weighing.variables]
    edges, hidden = structure.edges(weighing)[0], structure.confounders(weighing)
    arrows = [(edges[i, j], f"{names[i]} -> {names[j]}") for i, j in np.argwhere(edges >= LIKELY)]
    sure = [arrow for arrow in arrows if arrow[0] >= SURE]
    pairs = list(combinations(range(len(names)), 2))
    blocks = {group: p for group, p in structure.likely_groups(weighing, LIKELY).items() if len(group) > _MOST_AS_PAIRS}
    in_blocks = {pair for group in blocks for pair in combinations(group, 2)}
    shared = [
        (hidden[at], f"{names[at[0]]} <-> {names[at[1]]}")
        for at in pairs
        if hidden[at] >= LIKELY and at not in in_blocks
    ]
    traits = [
        f"{'A further' if any({*group} < {*other} for other in blocks) else 'One'} hidden cause, such as a trait that "
        f"they all measure, {'probably ' * (p < SURE)}lies behind {', '.join(names[j] for j in group[:-1])} and "
        f"{names[group[-1]]} ({percent(p)})."
        for group, p in sorted(blocks.items(), key=lambda item: -len(item[0]))
    ]
    linked = structure.links(weighing)
    unclear = [
        (linked[i, j], f"{names[i]} and {names[j]}")
        for i, j in pairs
        if linked[i, j] >= LIKELY and max(edges[i, j], edges[j, i], hidden[i, j]) < LIKELY
    ]
    if sure:
        count = "one direct cause is" if len(sure) == 1 else f"{len(sure)} direct causes are"
        headline = f"Among {len(names)} variables, {count} well supported."
    elif traits:
        headline = traits.pop(0)
    elif count_linked := sum(linked[pair] >= SURE for pair in pairs):
        count = "one pair is" if count_linked == 1 else f"{count_linked} pairs are"
        headline = f"Among {len(names)} variables, {count} surely linked, but we cannot tell what causes what."
    elif arrows or shared or unclear:
        headline = f"We cannot tell with confidence what causes what among these {len(names)} variables."
    else:
        headline = f"We cannot tell of any same-time link among these {len(names)} variables."
    sentences = [
        headline,
        *traits,
        *_listing("Well supported", sure),
        *_listing("Likely", [arrow for arrow in arrows if arrow[0] < SURE]),
        *_listing("Probably sharing a hidden cause", shared),
        *_listing("Linked, but we cannot tell which way", unclear),
    ]
    if weighing.columns[-1].lag:
        lagged = structure.edges(weighing)[1:]
        found = [(lagged[k, i, j], f"{names[i]}[-{k + 1}] -> {names[j]}") for k, i, j in np.argwhere(lagged >= LIKELY)]
        sentences += _listing("Acting with a delay", found)
    return sentences


def reasons(call: Call, arrows: pd.DataFrame) -> list[str]:
    """What the likely arrows rest on."""
    likely = arrows[arrows.probability >= LIKELY]
    if call.verb == "fit" or likely.empty:
        return []
    named = {
        words: [f"{quote(a)} -> {quote(b)}" for a, b in likely[likely.rests_on == reason][["cause", "effect"]].values]
        for reason, words in REASONS.items()
        if (likely.rests_on == reason).any()
    }
    if len(named) == 1:
        return [f"{'The direction rests' if len(likely) == 1 else 'The directions rest'} on {next(iter(named))}."]
    return [f"The directions rest {'; '.join(f'on {words} for {in_words(each)}' for words, each in named.items())}."]


def qualifications(call: Call, models: Models, weighing: Weighing) -> list[str]:
    """What a reader needs beside the finding: changes between groups, Gaussian errors, and any caution."""
    sentences = []
    if models.table.group_labels:
        changed = 1 - structure.changes(models, weighing)["same"]
        sentences += _listing(
            "Mechanisms that differ between groups", [(p, v) for v, p in changed.items() if p >= LIKELY]
        )
    if call.verb == "fit":
        return sentences
    if models.settings.is_gaussian(weighing.variables):
        best = structure.classes(weighing).iloc[0]
        sentences.append(
            "With Gaussian errors, straight-line graphs of one equivalence class fit equally well. "
            f"The likeliest class is {best['class']} ({percent(best.probability)})."
        )
    return sentences + _cautions(weighing)


def _cautions(weighing: Weighing) -> list[str]:
    tempering, sentences = weighing.tempering, []
    reasons = {
        "the rows are not independent": tempering.dependence,
        "some cells are missing": tempering.gaps,
        "no candidate describes the data exactly": tempering.misfit,
    }
    if tempering.power < 1:
        because = " and ".join(reason for reason, factor in reasons.items() if factor < 1)
        share = f"{min(99, 100 * tempering.power):.2g}%"
        sentences.append(f"Because {because}, the evidence for a link counts at as little as {share} of its strength.")
    doubts = {
        "where many rows share a recorded value, as in": np.less(tempering.fineness, _MUCH_LESS),
        "where no candidate describes the data exactly, as for": np.less(tempering.fit, 1),
    }
    names = np.array([quote(name) for name in weighing.variables])
    named = {where: names[np.flatnonzero(doubted[: len(names)])].tolist() for where, doubted in doubts.items()}
    places = [f"{where} {in_words(each)}" for where, each in named.items() if each]
    if places:
        sentences.append(
            f"The shapes of errors and curves count for less as a sign of direction {'; and '.join(places)}."
        )
    return sentences
