"""Imported once by the process that the cases are forked from, so that no timing includes loading the engine."""

from importlib import import_module

import matplotlib

import bayescausal as bc

matplotlib.use("agg")
for module in ("matplotlib.pyplot", "scipy.stats", "bayescausal.reporting.report"):
    import_module(module)
bc.discover(bc.simulate("a -> b; b <-> c", 60), mechanisms="linear", progress=False)
