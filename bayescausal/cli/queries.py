"""The flags of `effect`, and which of them each question takes."""

from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

from bayescausal.cli.flags import NAMES, PAIRS, as_flag, count


class Query(NamedTuple):
    asked_by: tuple[str, ...]
    takes_pair: bool
    flags: tuple[str, ...]


_SWITCH: dict[str, Any] = {"action": "store_const", "const": True}
_CONTRAST = ("control", "treated", "level", "among")
_OF_MEANS = ("kind", "mediators", "holding", "population", "by_graph", "sensitivity", "interval")
_OF_EFFECTS = ("scale", "by", "add", "together", "horizon")
# The first that is asked for is answered. The last needs no flag.
QUERIES = {
    "counterfactual": Query(("counterfactual",), False, ("do", "shift", "interval")),
    "distribution": Query(("do", "shift", "given"), False, ("interval",)),
    "matrix": Query(("matrix",), False, ("interval",)),
    "dose_response": Query(("dose_response", "doses"), True, ("among", "level", "horizon", "interval")),
    "survival": Query(("survival", "times"), True, ("control", "treated", "among", "interval")),
    "row_effects": Query(("row_effects",), True, ("control", "treated", "level", "horizon", "population", "interval")),
    "impulse_response": Query(("impulse_response",), True, ("shock", "interval")),
    "propensity": Query(("propensity",), True, (*_CONTRAST, "adjust", "horizon")),
    "necessity": Query(("necessity",), True, _CONTRAST),
    "contrast": Query((), True, (*_CONTRAST, *_OF_MEANS, *_OF_EFFECTS)),
}


def add_queries(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the effect of CAUSE on OUTCOME").add_argument
    add("--control", metavar="VALUE", help="the cause's value before (default: low, or its lower quartile)")
    add("--treated", metavar="VALUE", help="and after")
    add("--add", type=float, metavar="AMOUNT", help="or add this to the cause in every row")
    add("--together", **PAIRS, metavar="A=LOW..HIGH", help="other causes that change with it")
    add("--scale", choices=("difference", "ratio", "odds"), help="of the two means (default: difference)")
    add("--horizon", type=float, metavar="TIME", help="count a time only up to this")
    add("--by", metavar="COLUMN", help="an effect for each subgroup, and their contrasts")
    add("--level", metavar="VALUE", help="the level of a discrete outcome whose probability changes")
    add("--among", **PAIRS, metavar="A=VALUE", help="a subgroup; also A=LOW..HIGH and A=THIS|THAT")
    add("--population", metavar="FILE", help="other rows to average over")
    kinds = ("total", "controlled-direct", "natural-direct", "natural-indirect")
    add("--kind", choices=kinds, metavar="KIND", help=", ".join(kinds))
    add("--mediators", **NAMES, help="of a natural effect (default: all)")
    add("--holding", **PAIRS, metavar="A=VALUE", help="the mediators' values in a controlled effect")
    add("--by-graph", **_SWITCH, help="also break it down by graph")
    add("--sensitivity", **_SWITCH, help="also show what one more hidden cause could do")
    add("--interval", type=float, metavar="P", help="the probability in each interval (default: 0.9)")

    add = parser.add_argument_group("other questions about CAUSE and OUTCOME").add_argument
    add("--dose-response", **_SWITCH, help="the outcome's mean at each dose")
    add("--doses", **NAMES, help="the same, at these doses")
    add("--survival", **_SWITCH, help="the share that lasts beyond each time, under both values of the cause")
    add("--times", **NAMES, help="the same, at these times")
    add("--row-effects", **_SWITCH, help="the effect to expect in each row")
    add("--impulse-response", type=count, metavar="STEPS", help="in a time series, the effect over later rows")
    add("--shock", type=float, metavar="SIZE", help="what that adds to the cause, once (default: 1)")
    add("--propensity", **_SWITCH, help="weighting, matching and doubly robust estimates")
    add("--adjust", **NAMES, help="their covariates (default: from the likeliest graph)")
    add("--necessity", **_SWITCH, help="the probabilities of necessity and sufficiency")

    add = parser.add_argument_group("questions about every variable").add_argument
    add("--matrix", **_SWITCH, help="the total effect of each on each")
    add("--do", **PAIRS, metavar="A=VALUE", help="their distribution after setting A; A=THIS|THAT is random")
    add("--shift", **PAIRS, metavar="A=AMOUNT", help="or after adding to A")
    add("--given", **PAIRS, metavar="A=VALUE", help="or after seeing A, written as for --among")
    add("--counterfactual", metavar="FILE", help="what these rows would have been under --do or --shift")


def asked(parser: ArgumentParser, arguments: Namespace) -> str:
    """The name of the question, once its words and flags are seen to agree."""
    flags = {flag for query in QUERIES.values() for flag in (*query.asked_by, *query.flags)}
    given = {flag for flag in flags if getattr(arguments, flag) is not None}
    name, query = next(item for item in QUERIES.items() if given & set(item[1].asked_by) or not item[1].asked_by)
    asker = min(map(as_flag, given & set(query.asked_by)), default="a plain effect")
    for flag in sorted(given - {*query.asked_by, *query.flags}):
        parser.error(f"{as_flag(flag)} does not go with {asker}")
    if query.takes_pair and len(arguments.words) == 1 and not arguments.example:
        parser.error("name a CAUSE and an OUTCOME, or ask --matrix or --do")
    if len(arguments.words) > 1 and not query.takes_pair:
        parser.error(f"{asker} is about every variable, so leave out CAUSE and OUTCOME")
    if name == "counterfactual" and not given & {"do", "shift"}:
        parser.error("--counterfactual needs --do or --shift")
    for flag, rivals in (("add", {"control", "treated"}), ("by", {"by_graph", "sensitivity"})):
        for rival in sorted(given & rivals) if flag in given else ():
            parser.error(f"{as_flag(rival)} does not go with {as_flag(flag)}")
    if "interval" in given and not 0 < arguments.interval < 1:
        parser.error("--interval is a probability between 0 and 1, such as 0.9")
    return name
