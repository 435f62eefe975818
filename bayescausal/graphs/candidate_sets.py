"""Named sets of rival graphs, from text files in which a line `[name]` starts each graph."""

import re
from collections.abc import Mapping
from pathlib import Path

from bayescausal.errors import GraphError, unknown_name
from bayescausal.graphs.formats.files import read_file
from bayescausal.graphs.graph import Graph

_PACKAGE = Path(__file__).parents[1]
# The wheel ships the folder inside the package; a checkout keeps it at the top level.
_FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
_HEADING = re.compile(r"^[ \t]*\[(.+?)\][ \t]*(?:#.*)?$", re.MULTILINE)


def available_sets() -> dict[str, str]:
    """The name of each ready-made set, with the question that it answers."""
    return {path.stem: read_file(path).splitlines()[0].lstrip("# ") for path in sorted(_FOLDER.glob("*.txt"))}


def candidate_set(
    name_or_path: str | Path, variables: Mapping[str, str] | None = None, *, cycles: bool = False
) -> dict[str, Graph]:
    """The graphs of a ready-made set or a file, all on the same nodes. `variables` maps its names to your columns.

    >>> candidate_set("mediation", {"x": "drug", "m": "pressure", "y": "stroke"})["full mediation"]
    Graph('drug -> pressure; pressure -> stroke')
    """
    ready_made = available_sets()
    path = _FOLDER / f"{name_or_path}.txt" if name_or_path in ready_made else Path(name_or_path)
    if not path.is_file():
        raise GraphError(f"{unknown_name('candidate set', str(name_or_path), ready_made)} Or give a file's path.")
    graphs = _read_graphs(path, cycles)
    nodes = list(dict.fromkeys(node for graph in graphs.values() for node in graph.nodes))
    for name in variables or {}:
        if name not in nodes and not any(name in graph.hidden_variables for graph in graphs.values()):
            raise GraphError(f"{unknown_name('variable', name, nodes)} Map the set's names to your columns.")
    return {name: graph.on(nodes).rename(variables or {}) for name, graph in graphs.items()}


def _read_graphs(path: Path, cycles: bool) -> dict[str, Graph]:
    preamble, *sections = _HEADING.split(read_file(path))
    if not sections or re.sub(r"#.*", "", preamble).strip():
        raise GraphError(f"Every graph in {path} needs a heading. Put a line such as [my theory] above each.")
    graphs = {}
    lines_above = preamble.count("\n")
    for name, text in zip(map(str.strip, sections[::2]), sections[1::2], strict=True):
        if name in graphs:
            raise GraphError(f"{path} has two graphs named {name!r}. Rename one.")
        try:
            graphs[name] = Graph("\n" * lines_above + text, cycles=cycles)  # so that errors give the file's line
        except GraphError as error:
            raise GraphError(f"In [{name}] of {path}: {error}") from None
        lines_above += text.count("\n")
    return graphs
