"""Every keyword in each verb's signature and docstring, so that `help` and completion show them."""

import inspect
from collections.abc import Callable

from bayescausal.options import Options

# The default, the meaning and an example of each of the `Options`.
_KEYWORDS: dict[str, tuple[object, str, str]] = {
    "knowledge": (None, "What is known of the graph, or a file of it.", 'bc.Knowledge(tiers=[["age"], ["income"]])'),
    "types": (None, "Column types, or an ordinal column's levels.", '{"visits": "count", "q": ["low", "mid", "high"]}'),
    "missing": (None, "A column's marks for a missing cell.", '{"age": [-99]}'),
    "sheet": (None, "A workbook's sheet.", '"Data"'),
    "interventions": (None, "The column that says what was set in each row, or a dict.", '{"randomised": ["drug"]}'),
    "groups": (None, "A column of sites or regimes, whose mechanisms may differ.", '"site"'),
    "clusters": (None, "A column of labels for rows that share unseen circumstances.", '"school"'),
    "weights": (None, "A column of sampling weights.", '"w"'),
    "counts": (None, "A column that says how many identical rows each stands for.", '"n"'),
    "censored": (None, "Times to an event, each with the column that says whether it happened.", '{"time": "died"}'),
    "reliability": (None, "The share of a column's variance that is its true value.", '{"diet": 0.7}'),
    "lags": (0, "The rows are a time series, with up to this many lags.", "2"),
    "time": (None, "The column that orders the rows.", '"date"'),
    "series": (None, "With lags, the column that tells several series apart.", '"firm"'),
    "cycles": (False, "Allow feedback loops.", "True"),
    "mechanisms": ("auto", "The mechanisms to average over, for all variables or by variable.", '"linear"'),
    "noise": ("auto", "The family of the errors, for all variables or by variable.", '{"y": "student-t"}'),
    "hidden": ("auto", 'How many hidden causes a <-> stands for, or "mixed".', "1"),
    "priors": (None, "Prior widths, or the priors of single slopes.", 'bc.Priors(edges={("x", "y"): (0.5, 0.2)})'),
    "seed": (0, "The same seed gives the same result.", "1"),
    "progress": (None, "Show a progress bar. By default it shows on a terminal and in a notebook.", "False"),
    "executor": (None, "Where evidences are computed. By default, on every core.", "ThreadPoolExecutor(2)"),
    "cache": (None, "A folder that keeps evidences for a later run.", '"evidences"'),
}


def with_keywords[Verb: Callable[..., object]](verb: Verb) -> Verb:
    signature = inspect.signature(verb)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_KEYWORDS[name][0])
        for name in Options.__annotations__
    ]
    verb.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    entries = (
        f"{name}\n    {meaning}\n    Example: {name}={example}" for name, (_, meaning, example) in _KEYWORDS.items()
    )
    verb.__doc__ = "\n".join([inspect.cleandoc(verb.__doc__ or ""), "", "Keywords", "--------", *entries])
    return verb
