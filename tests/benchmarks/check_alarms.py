"""How often the checks raise an alarm: `python tests/benchmarks/check_alarms.py [SEEDS] [ROWS] [CASE ...]`."""

import sys
from collections import Counter

import numpy as np

import bayescausal as bc

CHAIN, CURVED = "a -> b -> c -> d; a -> d", {"mechanisms": "curved"}
TYPES = {"types": {"a": "binary", "b": "count", "c": "ordinal", "d": "categorical"}}
SERIES, LOOP = "a -> b; a[-1] -> a; b[-1] -> b", "z -> a -> b -> a; w -> b"
# The true graph, how it is simulated, the fitted graph and how it is fitted.
RIGHT = {
    "linear": (CHAIN, {}, CHAIN, {}),
    "gaussian": (CHAIN, {"noise": "gaussian"}, CHAIN, {}),
    "curved": (CHAIN, CURVED, CHAIN, {}),
    "discrete": (CHAIN, TYPES, CHAIN, TYPES),
    "hidden": ("z -> x -> y; x <-> y", {}, "z -> x -> y; x <-> y", {}),
    "front door": ("s -> m -> c; s <-> c", {}, "s -> m -> c; s <-> c", {}),
    "gaps": (CHAIN, {}, CHAIN, {}),
    "lags": (SERIES, {}, SERIES, {}),
    "loop": (LOOP, {"cycles": True}, LOOP, {"cycles": True}),
}
WRONG = {
    "edge left out": (CHAIN, {}, "a -> b -> c -> d", {}),
    "hidden cause left out": ("z -> x -> y; x <-> y", {}, "z -> x -> y", {}),
    "collider as chain": ("a -> b <- c", {}, "a -> b -> c", {}),
    "edge reversed": ("a -> b", {}, "b -> a", {"mechanisms": "linear"}),
    "curve as line": ("a -> b", CURVED, "a -> b", {"mechanisms": "linear"}),
    "lag left out": (SERIES, {}, "a -> b; a[-1] -> a", {}),
}


def main(seeds=10, rows=500, *names):
    for name, (truth, simulating, graph, fitting) in (RIGHT | WRONG).items():
        if names and name not in names:
            continue
        verdicts, alarms = Counter(), Counter()
        for seed in range(int(seeds)):
            data = bc.simulate(truth, int(rows), seed=seed, **simulating)
            if name == "gaps":
                data = data.mask(np.random.default_rng(seed).random(data.shape) < 0.1)
            check = bc.fit(data, graph, **fitting).check()
            verdicts["failed" if not check.passed else "roughly" if "roughly" in check.verdict else "passed"] += 1
            alarms.update(
                f"{each.check} {each.result}" for each in check.findings if each.result in ("doubt", "failed")
            )
        print("right" if name in RIGHT else "wrong", name, dict(verdicts), dict(alarms), sep="\t", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
