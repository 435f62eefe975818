"""The verbs and their arguments."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

from bayescausal.cli.escaping import printable
from bayescausal.cli.flags import NAMES, PAIRS, add_analysis, add_output, count
from bayescausal.cli.queries import add_queries, asked

_GRAPHS = """
A GRAPH is text such as "z -> x, y; x -> y", where a <-> b is a hidden common cause,
or a file of such text, dagitty, DOT or a labelled adjacency table (.csv)."""
_SOURCES = """
FILE is a saved posterior or a table. A table is fitted to --graph or, without one,
searched for its graph."""
_CANDIDATES = """
A CANDIDATE is a GRAPH, NAME=GRAPH, a file of graphs under [name] headings, or a
ready-made set such as mediation or back-door."""
# The words that follow each verb, what it does, and more for its own help.
_VERBS = {
    "direction": ("FILE [X Y]", "Does X cause Y, Y cause X, or something unseen cause both?", ""),
    "compare": (
        "FILE [CANDIDATE ...]",
        "Weigh your own graphs, or those of classical searches.",
        _CANDIDATES + _GRAPHS,
    ),
    "fit": ("FILE GRAPH", "Fit one graph, which is taken as given.", _GRAPHS),
    "discover": ("FILE", "Find a posterior over all graphs.", ""),
    "effect": ("FILE [CAUSE OUTCOME]", "What would happen if we acted?", _SOURCES),
    "next": ("FILE [CAUSE OUTCOME]", "What should we ask or try, to learn the graph or one effect?", _SOURCES),
    "actions": ("FILE OUTCOME", "Which change would do the most for OUTCOME?", _SOURCES),
    "explain": ("FILE OUTCOME ROWS", "Why is OUTCOME unusual in the table ROWS?", _SOURCES),
    "identify": ("GRAPH CAUSE OUTCOME", "Can observation give an effect, if the graph is right?", _GRAPHS),
    "check": ("FILE", "Does the model fit, and did the computation converge?", _SOURCES),
    "report": ("SAVED.nc [OUT.html]", "Print a saved posterior's finding, and write its report.", ""),
}
_HANDLERS = {"effect": "effects:effect", "next": "decisions:next_steps"}
_HANDLERS |= {verb: f"decisions:{verb}" for verb in ("actions", "explain")}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)}\nSee '{self.prog} --help'.\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("bayescausal", version("bayescausal"))
        parser.exit()


def parsers() -> tuple[_Parser, dict[str, _Parser]]:
    """The command's, and each verb's."""
    top = _Parser(
        "bayescausal",
        description="A posterior over causal graphs, hidden causes included.",
        epilog="Try: bayescausal direction --example",
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    choices, verbs = top.add_subparsers(title="verbs", metavar="VERB", required=True), {}
    for verb, (words, purpose, more) in _VERBS.items():
        verbs[verb] = parser = choices.add_parser(
            verb,
            help=purpose,
            usage=f"%(prog)s {words} [options]",
            description=f"{purpose}\n{more}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.add_argument("words", nargs="*", default=[], help=SUPPRESS)
        parser.set_defaults(verb=verb, handler=_HANDLERS.get(verb, f"verbs:{verb}"))

    for verb in ("effect", "next", "actions", "explain", "check"):
        verbs[verb].add_argument("--graph", metavar="GRAPH", help="take this graph as given")
    add = verbs["compare"].add_argument
    add("--variables", **PAIRS, metavar="x=COLUMN", help="your columns for the names in the graphs")
    add("--propose", metavar="METHODS", help="such as pc,ges,direct-lingam; the best of discover joins them")
    verbs["identify"].add_argument("--cycles", action="store_true", help="allow feedback loops")
    add = verbs["check"].add_argument
    add("--bootstrap", type=int, default=0, metavar="N", help="repeat the analysis on N resamples")
    add("--loo-rows", type=int, metavar="N", help="rows that LOO scores (default: as many as are quick)")
    add = verbs["report"].add_argument
    add("--effect", nargs=2, action="append", metavar=("CAUSE", "OUTCOME"), help="show this effect; may be repeated")
    add("--title", help="the report's heading")
    add_queries(verbs["effect"])
    _add_decisions(verbs)
    for verb, parser in verbs.items():
        if analyses := verb not in ("identify", "report"):
            add_analysis(parser, picks_columns=verb not in ("direction", "fit"), searches=verb != "fit")
        add_output(parser, files=analyses, ranking=verb in ("direction", "compare", "discover", "report"))
        if verb != "identify":
            parser.add_argument("--labels", **PAIRS, metavar="A=WORDS", help="what the report calls these variables")
            parser.add_argument("--units", **PAIRS, metavar="A=UNIT", help="and their units")
    return top, verbs


def _add_decisions(verbs: dict[str, _Parser]) -> None:
    verbs["discover"].add_argument(
        "--ask",
        nargs="?",
        const="knowledge.toml",
        metavar="FILE",
        help="put questions about time order, and write the answers here (default: knowledge.toml)",
    )
    add = verbs["next"].add_argument
    add("--can-change", **NAMES, help="the variables that could be randomised (default: all)")
    add("--rows", type=count, metavar="N", help="in the experiment (default: 200)")
    add = verbs["actions"].add_argument
    add("--can-change", **NAMES, help="what can be changed (default: all); also A=LOW..HIGH and A=THIS|THAT")
    add("--better", choices=("higher", "lower"), help="which way is better for OUTCOME (default: higher)")
    add("--horizon", type=float, metavar="TIME", help="count a time only up to this")
    verbs["explain"].add_argument(
        "--change", action="store_true", help="split the change in the mean, from FILE to ROWS"
    )
    for verb in ("actions", "explain"):
        verbs[verb].add_argument("--level", metavar="VALUE", help="the level of a discrete OUTCOME")


def parse(argv: Sequence[str]) -> Namespace:
    """Flags may stand between a verb's words, which argparse allows only outside sub-commands."""
    top, verbs = parsers()
    if not argv or argv[0] not in verbs:
        top.parse_args(argv or ["--help"])
        top.error("the verb comes first")
    parser = verbs[argv[0]]
    arguments = parser.parse_intermixed_args(argv[1:])
    if getattr(arguments, "example", False):
        arguments.words.insert(0, None)
    words = _VERBS[arguments.verb][0]
    required, given = len(words.partition("[")[0].split()), len(arguments.words)
    if given not in (required, len(words.split())) and not ("..." in words and given >= required):
        hint = "Put quotes round a graph, or a name with spaces." if given > required else ""
        parser.error(f"expected {words}{', with --example as FILE' * (None in arguments.words)}. {hint}")
    if arguments.verb == "effect":
        arguments.query = asked(parser, arguments)
    return arguments
