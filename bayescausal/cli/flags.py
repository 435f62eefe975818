"""The flags that several verbs share, and how their values are written."""

import csv
import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Container
from contextlib import suppress
from typing import Any


def names(text: str) -> list[str]:
    """Items between commas. Double quotes protect a comma, as in a CSV file."""
    return [item.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row if item]


def pairs(text: str) -> list[tuple[str, str]]:
    """Items such as `name=value`. A name may itself hold `=`."""
    split = [item.rpartition("=") for item in names(text)]
    if not split or not all(name and value for name, _, value in split):
        raise ArgumentTypeError(f"write NAME=VALUE, with commas between several, not {text!r}")
    return [(name.strip(), value.strip()) for name, _, value in split]


def column_list(text: str) -> tuple[str, list[str]]:
    """`column=a,b`. Items may hold `=`, as `>=65` does, so a column that holds one goes in double quotes."""
    if not (match := re.fullmatch(r'(?:"(.+?)"|([^=]+))=(.*)', text, re.DOTALL)):
        raise ArgumentTypeError(f"write COLUMN=A,B, not {text!r}")
    return match[1] or match[2].strip(), names(match[3])


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number, 1 or above, not {text!r}")
    return int(text)


def value_of(text: str, labels: Container[Any]) -> Any:
    """A number, unless it is one of the table's labels."""
    if text not in labels:
        with suppress(ValueError):
            return float(text)
    return text


def choice_of(text: str, labels: Container[Any]) -> Any:
    """A value, or `this|that`."""
    several = "|" in text and text not in labels
    return [value_of(each, labels) for each in text.split("|")] if several else value_of(text, labels)


def condition(text: str, labels: Container[Any]) -> Any:
    """A choice, or `low..high`."""
    if ".." in text and text not in labels:
        return tuple(value_of(end, labels) if end else None for end in text.split("..", 1))
    return choice_of(text, labels)


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


NAMES: dict[str, Any] = {"type": names, "action": "extend", "metavar": "A,B"}
PAIRS: dict[str, Any] = {"type": pairs, "action": "extend"}
_COLUMN_LIST: dict[str, Any] = {"type": column_list, "action": "append", "metavar": "COLUMN=A,B"}


def add_analysis(parser: ArgumentParser, *, picks_columns: bool = False, searches: bool = False) -> None:
    """Those that are not given stay out of the arguments, so the library's defaults hold."""
    before = len(parser._actions)
    add = parser.add_argument_group("data", argument_default=SUPPRESS).add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the one that holds a table)")
    if picks_columns:
        add("--columns", **NAMES, help="use only these columns")
        add("--exclude", **NAMES, help="leave these columns out")
    add("--types", **PAIRS, metavar="A=TYPE", help="continuous, binary, categorical, ordinal or count")
    add("--levels", **_COLUMN_LIST, help="an ordinal column's levels, lowest first; may be repeated")
    add("--missing", **_COLUMN_LIST, help="a column's marks for a missing cell; COLUMN= keeps all; may be repeated")
    add("--interventions", metavar="COLUMN", help="the column that names what was set in each row")
    add("--soft", **NAMES, help="variables that those interventions only shifted")
    add("--randomised", **NAMES, help="variables that were set in every row")
    add("--groups", metavar="COLUMN", help="sites or regimes, whose mechanisms may differ")
    add("--lags", type=int, metavar="N", help="the rows are a time series, with up to N lags")
    add("--time", metavar="COLUMN", help="the dates or steps that order the rows")
    add("--series", metavar="COLUMN", help="which of several time series a row belongs to")
    add("--clusters", metavar="COLUMN", help="rows that share unseen circumstances, such as a school")
    add("--weights", metavar="COLUMN", help="sampling weights")
    add("--counts", metavar="COLUMN", help="how many identical rows each row stands for")
    add(
        "--censored",
        type=column_list,
        action="append",
        metavar="TIME=EVENT",
        help="TIME is a lower bound where EVENT is false; TIME=EVENT,VALUE names the true one; may be repeated",
    )

    add = parser.add_argument_group("model", argument_default=SUPPRESS).add_argument
    add("--knowledge", metavar="FILE", help="required and forbidden edges and tiers: TOML or Tetrad's format")
    if searches:
        add("--confounders", action=BooleanOptionalAction, help="consider hidden common causes (the default)")
    add("--cycles", action="store_true", help="allow feedback loops")
    add("--mechanisms", **NAMES, help="such as linear,curved or y=linear (default: average over all)")
    add(
        "--noise",
        type=names,
        action="extend",
        metavar="FAMILY",
        help="such as gaussian or y=student-t (default: average over all)",
    )
    add("--reliability", **PAIRS, metavar="A=SHARE", help="of A's variance that is its true value; or A=0.7+-0.05")
    add("--hidden", metavar="N|mixed", help="what <-> stands for (default: average)")
    add("--priors", **PAIRS, metavar="NAME=SD", help="prior widths, such as slope=0.5")
    add(
        "--edge-prior",
        nargs=4,
        action="append",
        metavar=("A", "B", "MEAN", "SD"),
        help="of the slope of A -> B; or a PyMC family and its arguments, as in HalfNormal 1",
    )
    add("--parameter-prior", nargs=3, action="append", metavar=("NAME", "MEAN", "SD"), help="of any parameter")

    group = parser.add_argument_group("computing", argument_default=SUPPRESS)
    add = group.add_argument
    add("--seed", type=int, metavar="N", help="the same seed gives the same result (default: 0)")
    add("--cache", metavar="FOLDER", help="keep evidences here, for a rerun or an interrupted run")
    add("--progress", action=BooleanOptionalAction, help="show a progress bar (default: on a terminal)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--workers", type=count, metavar="N", help="threads that weigh graphs (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to do that work instead")
    parser.set_defaults(analysis_flags=[action.dest for action in parser._actions[before:]])
    parser.add_argument("--example", action="store_true", help="use a small simulated table in place of FILE")


def add_output(parser: ArgumentParser, *, files: bool = True, ranking: bool = False) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object")
    if ranking:
        add("--top", type=count, metavar="N", help="graphs in the printed table (default: 7)")
    if files:
        add("--report", metavar="OUT.html", help="write a report; a name in .md gives Markdown")
        add("--hidden-values", metavar="OUT.csv", help="write each row's value of each hidden cause, with its interval")
        add("--save", metavar="OUT.nc", help="save the posterior, with the data, for effect, check and report")
    add("--traceback", action="store_true", help="show where an error arose")
