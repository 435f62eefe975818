"""What `timings.py` times. A case does its set-up, and returns the work: a function, or a command line."""

import random
import sys
from dataclasses import dataclass
from functools import partial
from operator import attrgetter, methodcaller

import bayescausal as bc

LINGAM = {"mechanisms": "linear", "confounders": False}
ONE_MODEL = {"mechanisms": "linear", "noise": "mixture", "hidden": 1}
PLAIN, CONFOUNDED = "v0 -> v1", "v0 -> v1; v0 <-> v1"
LOOP = "a -> b -> c -> b; d -> c"
SERIES = "v0 -> v1; v0[-1] -> v0; v1[-1] -> v0, v1"


@dataclass(frozen=True)
class Size:
    rows: int = 500
    variables: int = 5
    draws: int = 10_000
    candidates: int = 10
    seed: int = 0


def graph(size, offset=0):
    """A random DAG in which each variable has one or two parents. It always has v0 -> v1."""
    rng = random.Random(size.seed + offset)
    pairs = [(i, j) for j in range(1, size.variables) for i in rng.sample(range(j), min(j, rng.randint(1, 2)))]
    return bc.Graph(edges=[(f"v{i}", f"v{j}") for i, j in pairs])


def table(size, truth=None, **options):
    return bc.simulate(truth or graph(size), size.rows, seed=size.seed, **options)


def rivals(size):
    return {f"graph {offset}": graph(size, offset) for offset in range(size.candidates)}


def posterior(size):
    return bc.discover(table(size), cache="evidences")  # cases share the folder, so only the first one waits


def on_table(verb, truth=None, *arguments, simulating=None, **options):
    return lambda size: partial(getattr(bc, verb), table(size, truth, **simulating or {}), *arguments, **options)


def query(ask):
    return lambda size: partial(ask, posterior(size))


def fit(size):
    return partial(bc.fit, table(size), graph(size))


def mechanism(name):
    truth = "a, b -> c"
    return on_table("fit", truth, truth, simulating={"mechanisms": name}, mechanisms=name)


def column_type(kind):
    return on_table("fit", PLAIN, PLAIN, simulating={"types": {"v1": kind}}, types={"v1": kind})


def with_gaps(size):
    data = table(size)
    data.iloc[::10, 1] = None
    return partial(bc.discover, data, confounders=False)


def with_labels(keyword, labels):
    def case(size):
        data = table(size).assign(label=random.Random(size.seed).choices(labels, k=size.rows))
        return partial(bc.discover, data, confounders=False, **{keyword: "label"})

    return case


def binary_query(name):
    def case(size):
        truth = "z -> x, y; x -> y"
        return partial(getattr(bc.fit(table(size, truth, types={"x": "binary", "y": "binary"}), truth), name), "x", "y")

    return case


def impulse_response(size, steps=10):
    return partial(bc.fit(table(size, SERIES), SERIES).impulse_response, "v0", steps)


def plot(name, *arguments, of=lambda posterior: posterior):
    def case(size):
        subject = of(posterior(size))
        return lambda: getattr(bc, name)(subject, *arguments).figure.savefig("plot.png")

    return case


def saved(size):
    posterior(size).save("saved.nc")
    return "saved.nc"


def csv(size, truth=None):
    table(size, truth).to_csv("table.csv", index=False)
    return "table.csv"


def command(*words):
    return [sys.executable, "-m", "bayescausal", *map(str, words)]


def smc(truth):
    def case(size):
        import pymc as pm

        model = bc.model(table(size, truth), truth, **ONE_MODEL)
        return partial(pm.sample_smc, model=model, chains=2, random_seed=size.seed, progressbar=False)

    return case


def peer(estimator, method, *arguments):
    def case(size):
        import lingam

        return partial(getattr(getattr(lingam, estimator)(), method), table(size).to_numpy(), *arguments)

    return case


EFFECT = methodcaller("effect", "v0", "v1")
# Each peer follows the case that it is to be read against.
CASES = {
    "evidence": on_table("evidence", PLAIN, PLAIN, **ONE_MODEL),
    "peer/smc": smc(PLAIN),
    "evidence/hidden": on_table("evidence", CONFOUNDED, CONFOUNDED, **ONE_MODEL),
    "peer/smc-hidden": smc(CONFOUNDED),
    "discover/linear": on_table("discover", **LINGAM),
    "peer/lingam-direct": peer("DirectLiNGAM", "fit"),
    "peer/lingam-bootstrap": peer("DirectLiNGAM", "bootstrap", 100),
    "discover": on_table("discover"),
    "peer/lingam-rcd": peer("RCD", "fit"),
    "discover/lags": on_table("discover", SERIES, lags=2, confounders=False),
    "discover/cycles": on_table("discover", LOOP, simulating={"cycles": True}, cycles=True, **LINGAM),
    "discover/groups": with_labels("groups", ["north", "south"]),
    "discover/interventions": with_labels("interventions", ["", "v0"]),
    "discover/gaps": with_gaps,
    "direction": on_table("direction", CONFOUNDED),
    "fit": fit,
    "compare": lambda size: partial(bc.compare, table(size), rivals(size)),
    "model": lambda size: partial(bc.model, table(size), graph(size)),
    "propose": on_table("propose", None, ["pc", "ges"]),
    "identify": lambda size: partial(bc.identify, f"{graph(size)}; v0 <-> v2", "v1", f"v{size.variables - 1}"),
    "simulate": lambda size: partial(table, size),
    **{
        f"mechanism/{name}": mechanism(name)
        for name in ("linear", "curved", "location-scale", "post-nonlinear", "interaction")
    },
    **{f"type/{kind}": column_type(kind) for kind in ("binary", "ordinal", "categorical", "count")},
    "query/print": query(str),
    "query/ancestors": query(attrgetter("ancestor_probabilities")),
    "query/classes": query(attrgetter("classes")),
    "query/effect": query(EFFECT),
    "query/mediation": query(methodcaller("effect", "v0", "v2", kind="natural direct")),
    "query/dose-response": query(methodcaller("dose_response", "v0", "v1")),
    "query/effect-matrix": query(methodcaller("effect_matrix")),
    "query/do": lambda size: partial(posterior(size).do, {"v0": 1}, draws=size.draws),
    "query/counterfactual": lambda size: partial(posterior(size).counterfactual, table(size)[:100], {"v0": 1}),
    "query/propensity": binary_query("propensity"),
    "query/necessity": binary_query("necessity_and_sufficiency"),
    "query/impulse-response": impulse_response,
    "query/check": query(methodcaller("check")),
    "query/datatree": query(methodcaller("to_datatree")),
    **{f"plot/{name}": plot(f"plot_{name}") for name in ("graph", "edges", "ranking", "residuals")},
    "plot/effect": plot("plot_effect", of=EFFECT),
    "plot/dose-response": plot("plot_dose_response", "v0", "v1"),
    "plot/do": plot("plot_do", {"v0": 1}, "v1"),
    "report": lambda size: partial(bc.report, posterior(size), "report.html"),
    "save": query(methodcaller("save", "saved.nc")),
    "load": lambda size: partial(bc.load, saved(size)),
    "cli/help": lambda size: command("--help"),
    "cli/direction": lambda size: command("direction", csv(size, CONFOUNDED)),
    "peer/import-pymc": lambda size: [sys.executable, "-c", "import pymc"],
    "cli/fit": lambda size: command("fit", csv(size), graph(size)),
    "cli/compare": lambda size: command("compare", csv(size), *rivals(size).values()),
    "cli/discover": lambda size: command("discover", csv(size), "--save", "found.nc"),
    "cli/effect": lambda size: command("effect", saved(size), "v0", "v1"),
    "cli/check": lambda size: command("check", saved(size)),
    "cli/report": lambda size: command("report", saved(size), "report.html"),
    "cli/identify": lambda size: command("identify", graph(size), "v0", "v1"),
}
ONLY_BY_NAME = {"peer/smc-hidden"}  # it takes minutes

# Each case is run at the usual size, and with ten times as much of one thing.
USUAL = Size(rows=2000, variables=10, draws=100_000, candidates=50)
GROWTH = {
    "rows": ["evidence", "direction", "fit", "discover/linear", "discover", "query/effect", "query/check", "save"],
    "variables": ["fit", "discover/linear", "discover", "query/effect", "query/check", "report", "save"],
    "draws": ["query/do"],
    "candidates": ["compare"],
}


def district(size):
    """One hidden cause of all the variables."""
    truth = "(u) -> " + ", ".join(graph(size).nodes)
    return partial(bc.fit, table(size, truth), truth)


def many_levels(size):
    labels = random.Random(size.seed).choices([f"level {k}" for k in range(60)], k=size.rows)
    return partial(bc.fit, table(size, PLAIN).assign(v1=labels), PLAIN, types={"v1": "categorical"})


# The largest jobs that docs/limits.md allows, and then jobs that must be refused at once.
LIMITS = {
    "rows": (fit, Size(rows=5_000_000, variables=2)),
    "cells": (fit, Size(rows=500_000, variables=200)),
    "variables": (CASES["discover"], Size(rows=1000, variables=200)),
    "levels": (many_levels, Size(rows=3000)),
    "groups": (with_labels("groups", [f"site {k}" for k in range(50)]), Size(rows=5000)),
    "lags": (on_table("discover", SERIES, lags=60), Size(rows=2000)),
    "candidates": (CASES["compare"], Size(variables=10, candidates=10_000)),
    "district": (district, Size(variables=9)),
    "draws": (CASES["query/do"], Size(draws=40_000_000)),
    "steps": (partial(impulse_response, steps=1000), Size()),
    "past/rows": (fit, Size(rows=5_000_001, variables=2)),
    "past/variables": (CASES["discover"], Size(variables=201)),
    "past/candidates": (CASES["compare"], Size(candidates=10_001)),
    "past/district": (district, Size(variables=10)),
    "past/draws": (CASES["query/do"], Size(draws=40_000_001)),
}
