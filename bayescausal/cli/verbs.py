"""Every verb but `effect`."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import bayescausal as bc
from bayescausal.cli.job import EXAMPLE, EXAMPLE_PAIR, SEARCHING, Job, read_candidates, read_graph
from bayescausal.cli.printing import Block, print_blocks, print_json
from bayescausal.errors import InputError


def _show(job: Job, posterior: "bc.Posterior", more: Iterable[Block] = (), **more_json: Any) -> None:
    from bayescausal.cli import findings

    if job.given["json"]:
        print_json(findings.as_json(posterior) | more_json)
    else:
        truth = f"The example is simulated from {EXAMPLE}." * (job.path is None)
        print_blocks([*findings.blocks(posterior, job.given.get("top")), *more, truth])


def direction(arguments: Namespace) -> None:
    job = Job(arguments)
    x, y = arguments.words[1:] or (EXAMPLE_PAIR if arguments.example else (None, None))
    with job.options() as options:
        posterior = bc.direction(job.data, x, y, **job.picked("confounders"), **options)
    with job.writing(posterior):
        _show(job, posterior)


def fit(arguments: Namespace) -> None:
    job = Job(arguments, arguments.words[1])
    with job.options() as options:
        posterior = bc.fit(job.data, read_graph(arguments.words[1], "cycles" in options), **options)
    with job.writing(posterior):
        _show(job, posterior)


def discover(arguments: Namespace) -> None:
    from bayescausal.cli.decisions import answers_path, ask

    job = Job(arguments)
    answers = arguments.ask and answers_path(job)
    with job.options() as options:
        posterior = bc.discover(job.data, **job.picked(*SEARCHING), **options)
    if answers:
        posterior = ask(
            posterior, bc.Knowledge.read(known) if (known := options.get("knowledge")) else bc.Knowledge(), answers
        )
    with job.writing(posterior):
        _show(job, posterior)


def compare(arguments: Namespace) -> None:
    job = Job(arguments, *arguments.words[1:])
    graphs = read_candidates(arguments.words[1:], dict(arguments.variables or ()), "cycles" in job.given)
    if arguments.propose is not None:
        return _compare_methods(job, graphs)
    if not graphs:
        raise InputError('Give the graphs to compare, as in "x -> y" "y -> x", or --propose pc,ges.')
    job.refuse(SEARCHING, "without --propose")
    with job.options() as options:
        posterior = bc.compare(job.data, graphs, **options)
    with job.writing(posterior):
        _show(job, posterior)


def _compare_methods(job: Job, own: dict[str, "bc.Graph"]) -> None:
    """The classical searches' graphs and the user's, beside the best of `discover`."""
    from bayescausal.cli.findings import HEADINGS
    from bayescausal.reporting.methods import method_ranking

    picked = job.picked("columns", "exclude")
    picked = picked or ({"columns": list({node: 0 for graph in own.values() for node in graph.nodes})} if own else {})
    with job.options() as options:
        reading = ("types", "missing", "sheet", "interventions", "groups", "lags", "time", "series", "cycles", "seed")
        shared = {name: options[name] for name in reading if name in options}
        knowledge = bc.Knowledge.read(options["knowledge"]) if "knowledge" in options else None
        proposals = bc.propose(job.data, job.given["propose"], knowledge=knowledge, **picked, **shared)
        for name in own.keys() & {"discover", *proposals}:
            raise InputError(f"The name {name!r} is that of a method's graph. Give yours another.")
        best = bc.discover(job.data, **picked, **job.picked("confounders"), **options).graph()
        posterior = bc.compare(job.data, {"discover": best, **own, **proposals}, **options)
    figures = ["graph", "log_marginal_likelihood", "standard_error", "log_bayes_factor"]
    methods = method_ranking(posterior, proposals)[["method", "answer", *figures]].astype({"answer": str})
    methods = methods.sort_values("log_marginal_likelihood", ascending=False, kind="stable")
    table = methods[["method", "answer", *HEADINGS]].rename(columns=HEADINGS)
    lead = "Each method's own answer, with the evidence of the best graph that it allows:"
    with job.writing(posterior, proposals=proposals):
        notes = "\n".join(f"Note: {note}" for note in proposals.notes)
        _show(job, posterior, [lead, table, notes], methods=methods.round(4), method_notes=proposals.notes)


def identify(arguments: Namespace) -> None:
    graph, cause, outcome = arguments.words
    found = bc.identify(read_graph(graph, arguments.cycles), cause, outcome)
    if arguments.json:
        parts = "cause outcome identified strategy reason formula adjustment mediators instruments"
        print_json({name: getattr(found, name) for name in parts.split()})
    else:
        print_blocks([str(found)])


def check(arguments: Namespace) -> None:
    job = Job(arguments, *filter(None, [arguments.graph]))
    posterior = job.posterior()
    result = posterior.check(bootstrap=arguments.bootstrap, loo_rows=arguments.loo_rows)
    with job.writing(posterior):
        if arguments.json:
            print_json(result.to_dict())
        else:
            print_blocks([result.verdict, result.table, "" if result.stability is None else result.stability])


def report(arguments: Namespace) -> None:
    saved, *target = arguments.words
    job = Job(Namespace(**vars(arguments), report=target[0] if target else None))
    if not target:
        job.refuse(["effect", "title"], "without a file to write")
    posterior = bc.load(saved)
    effects = arguments.effect and [tuple(pair) for pair in arguments.effect]
    with job.writing(posterior, effects=effects, title=arguments.title):
        _show(job, posterior)
