"""What attributes on nodes and edges mean. DOT, dagitty and networkx graphs are all read through this."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from bayescausal.errors import GraphError
from bayescausal.graphs.parts import ARROW, CIRCLE, TAIL, Parts

type Attributes = Mapping[str, Any]
type Edge = tuple[str, str, Attributes]

ENCODED_NAME = "encoded_name"  # holds, percent-encoded, a name that the format cannot spell
NAMED = "keep_name"  # marks a latent node that stays in the graph, as a hidden variable
_LATENT = ("latent", "unobserved", "hidden")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_HAS_TIP = {"forward": (False, True), "back": (True, False), "both": (True, True), "none": (False, False)}
_POINTED = re.compile(r"o?[lr]?(normal|vee)|empty|(half)?open")  # Graphviz's shapes that look like an arrowhead
_UNSETTLED_TYPE = re.compile(r"undirected|circle|-{2,3}|[o@]-+[o@>]?|<?-+[o@]")


def read_attributed(nodes: Mapping[str, Attributes], edges: Iterable[Edge]) -> Parts:
    """The causal graph that nodes and edges with these attributes stand for."""
    for node, marks in nodes.items():
        if _flag(marks, "selected", f"the node {node!r}"):
            raise GraphError(
                f"The node {node!r} is marked as selected, but selection bias is not modelled. "
                "Remove the mark only if the rows were not chosen by that variable."
            )
    name = {node: unquote(_text(marks, ENCODED_NAME)) or node for node, marks in nodes.items()}
    past = {node: lags for node, marks in nodes.items() if "variable" in marks and any(lags := _lags(marks, node))}
    for node in past:
        variable = _text(nodes[node], "variable")
        name[node] = name.get(variable, variable)
    parts = Parts([name[node] for node in nodes if node not in past])
    for left, right, marks in edges:
        if _is_invisible(marks):
            continue
        ends = _ends(left, right, marks)
        cause, effect = (left, right) if ends[1] == ARROW else (right, left)
        lags = [lag + back for lag in _lags(marks, left, right) for back in past.get(cause, [0])]
        if effect in past or (any(lags) and TAIL not in ends):
            raise GraphError(
                f"The edge between {left!r} and {right!r} points into the past. "
                "Only a cause takes a lag: count the steps back from its effect."
            )
        if TAIL not in ends:
            parts.hidden.append([name[left], name[right]])
        else:
            parts.edges += [(name[cause], name[effect]) for lag in lags if not lag]
            parts.lagged += [(name[cause], name[effect], lag) for lag in lags if lag]
    latent = [node for node, marks in nodes.items() if _is_latent(node, marks)]
    parts.latent = [name[node] for node in latent if _flag(nodes[node], NAMED, f"the node {node!r}")]
    return parts.without([name[node] for node in latent if name[node] not in parts.latent])


def unsettled(left: object, right: object) -> str:
    return f"The edge between {left!r} and {right!r} has no settled direction. Make it ->, <- or <->."


def _text(marks: Attributes, key: str) -> str:
    """Empty if unset, as in Graphviz. pydot leaves the quotes round a value."""
    text = str(marks.get(key, ""))
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _flag(marks: Attributes, key: str, owner: str) -> bool | None:
    """None if unset. Graphviz's truth values, which also cover Python's."""
    if not (text := _text(marks, key).strip().lower()):
        return None
    if re.fullmatch(r"-?\d+(\.0*)?", text):
        return float(text) != 0
    if text not in _TRUTH:
        raise GraphError(f"Cannot tell what {key}={marks[key]!r} on {owner} means. Set it to true or false.")
    return _TRUTH[text]


def _is_latent(node: str, marks: Attributes) -> bool:
    owner = f"the node {node!r}"
    if any(_flag(marks, key, owner) for key in _LATENT) or _flag(marks, "observed", owner) is False:
        return True
    return _is_invisible(marks)  # no variable, but a place where arrows start or bend


def _is_invisible(marks: Attributes) -> bool:
    return "invis" in _text(marks, "style")


def _lags(marks: Attributes, *ends: str) -> list[int]:
    """`time_lag` is DoWhy's, and may list several."""
    key = "time_lag" if "time_lag" in marks else "lag"
    value = marks.get(key)
    items = value if isinstance(value, list | tuple | set) else _text(marks, key).strip("()[], ").split(",")
    steps = [str(item).strip() or "0" for item in items]
    if not steps or not all(re.fullmatch(r"\d+(\.0*)?", step) for step in steps):
        raise GraphError(
            f"Cannot read {key}={value!r} on {' -> '.join(map(repr, ends))}. Give a whole number of steps, 0 or more."
        )
    return [int(float(step)) for step in steps]


def _ends(left: str, right: str, marks: Attributes) -> tuple[str, str]:
    """The marks at the left and the right end: an arrowhead at one or both."""
    kinds = {_text(marks, key).lower() for key in ("type", "edge_type")}
    is_bidirected = kinds & {"bidirected", "<->"} or _flag(marks, "bidirected", f"the edge {left!r} -> {right!r}")
    direction = "both" if is_bidirected else _text(marks, "dir") or "forward"
    if direction not in _HAS_TIP:
        raise GraphError(
            f"The edge between {left!r} and {right!r} has dir={direction!r}. Set it to forward, back or both."
        )
    shapes = [
        (_text(marks, key) or "normal") if has_tip else "none"
        for key, has_tip in zip(("arrowtail", "arrowhead"), _HAS_TIP[direction], strict=True)
    ]
    tail, head = (_mark(shape, is_alone="none" in shapes) for shape in shapes)
    if CIRCLE in (tail, head) or tail == head == TAIL or any(map(_UNSETTLED_TYPE.fullmatch, kinds)):
        raise GraphError(unsettled(left, right))
    return tail, head


def _mark(shape: str, is_alone: bool) -> str:
    """A lone tip of any shape but a PAG's circle shows a direction. Two mean a hidden cause only if both are arrows."""
    if shape == "none":
        return TAIL
    return ARROW if _POINTED.fullmatch(shape) or (is_alone and "odot" not in shape) else CIRCLE
