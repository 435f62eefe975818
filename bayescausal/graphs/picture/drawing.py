"""A diagram on matplotlib's axes. One unit of the axes is one point at the diagram's natural size."""

from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from bayescausal.certainty import SURE
from bayescausal.graphs.parts import ARROW, CIRCLE, TAIL
from bayescausal.graphs.picture import style
from bayescausal.graphs.picture.diagram import Diagram, Link, Node
from bayescausal.graphs.picture.layout import layered, side_by_side

MOST_FULLY_LABELLED = 25  # links; past this, those over 99% carry no label
_NAME_SIZE, _LABEL_SIZE, _LABEL_BOX = 10.5, 8.0, (23.0, 9.0)
_MARGIN, _HEAD, _RING = 6.0, 7.0, 2.6
_BOXES: dict[str, dict[str, Any]] = {
    "variable": {"facecolor": style.WASH, "edgecolor": style.BLUE},
    "past": {"facecolor": style.PALE_GREY, "edgecolor": style.GREY},
    "hidden": {"facecolor": style.PALE_ORANGE, "edgecolor": style.ORANGE, "linestyle": (0, (3, 2))},
}


class ScaledText(Text):
    """Text that grows and shrinks with the axes, as the box round it does. `size` is in the axes' units."""

    def __init__(self, centre: np.ndarray, text: str, size: float, largest: float = np.inf, **options: Any) -> None:
        super().__init__(
            centre[0], centre[1], text, fontsize=size, ha="center", va="center_baseline", in_layout=False, **options
        )
        self.natural_size, self.largest = size, largest

    def draw(self, renderer: Any) -> None:
        start, end = self.get_transform().transform([(0, 0), (1, 0)])
        self.set_fontsize(np.clip(self.natural_size * (end - start)[0] / renderer.points_to_pixels(1), 1, self.largest))
        super().draw(renderer)


class Drawing:
    def __init__(self, diagram: Diagram) -> None:
        # Links without a direction come last, so that they never turn an arrow upwards.
        self.nodes = diagram.nodes
        self.links = sorted(diagram.links, key=lambda link: (link.ends[0] == link.ends[1], link[:2]))
        if len(self.links) > MOST_FULLY_LABELLED:
            self.links = [
                link._replace(probability=None) if (link.probability or 0) > 0.99 else link for link in self.links
            ]
        self.texts = [_text(node) for node in self.nodes]
        self.sizes = np.array([_box(text) for text in self.texts]).reshape(-1, 2)
        edges = [(link.source, link.target) for link in self.links]
        if [node.kind for node in self.nodes] in (["variable"] * 2, ["variable", "variable", "hidden"]):
            self.layout = side_by_side(self.sizes, edges)
        else:
            labels = np.array([(0, 0) if link.probability is None else _LABEL_BOX for link in self.links])
            self.layout = layered(self.sizes, edges, labels)

    @cached_property
    def corners(self) -> np.ndarray:
        centres, labels = self.layout.centres, self.layout.labels.reshape(-1, 2)
        half = np.array(_LABEL_BOX) / 2
        points = np.vstack([centres - self.sizes / 2, centres + self.sizes / 2, labels - half, labels + half])
        points = np.vstack([points, *self.layout.routes]) if self.nodes else np.zeros((1, 2))
        return np.array([points.min(0) - _MARGIN, points.max(0) + _MARGIN])

    @property
    def inches(self) -> style.Size:
        width, height = (self.corners[1] - self.corners[0]) / 72
        return width, height

    def on(self, ax: Axes) -> Axes:
        for link, route, label in zip(self.links, self.layout.routes, self.layout.labels, strict=True):
            self._draw_link(ax, link, route, label)
        for node, text, centre, size in zip(self.nodes, self.texts, self.layout.centres, self.sizes, strict=True):
            is_hidden = node.kind == "hidden"
            rounding = f"round,pad=0,rounding_size={11 if is_hidden else 4}"
            ax.add_artist(FancyBboxPatch(centre - size / 2, size[0], size[1], rounding, zorder=3, **_BOXES[node.kind]))
            colour, slant = (style.ORANGE, "italic") if is_hidden else (style.INK, "normal")
            ax.add_artist(ScaledText(centre, text, _NAME_SIZE, color=colour, style=slant, zorder=4))
        ax.set(xlim=self.corners[:, 0], ylim=self.corners[::-1, 1], aspect="equal")
        ax.set_axis_off()
        return ax

    def _draw_link(self, ax: Axes, link: Link, route: np.ndarray, label: np.ndarray) -> None:
        kind = self.nodes[link.source].kind
        is_sure = link.probability is None or link.probability >= SURE
        colour, dashes = (style.BLUE if is_sure else style.PALE_BLUE), "solid"
        if kind == "hidden":
            colour, dashes = style.ORANGE, "dashed"
        elif link.ends == (TAIL, TAIL):
            colour, dashes = style.INK, "dotted"
        elif kind == "past":
            colour = style.GREY
        for mark in link.ends[::-1]:
            route = _draw_end(ax, route, mark, colour)[::-1]
        width = 1.3 if is_sure and kind != "hidden" else 1.1
        ax.add_artist(PathPatch(Path(route), fill=False, edgecolor=colour, linewidth=width, linestyle=dashes))
        if link.probability is not None:
            behind = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
            text = style.short_percent(link.probability)
            ax.add_artist(ScaledText(label, text, _LABEL_SIZE, color=style.INK, bbox=behind, zorder=2))


def diagram_svg(diagram: Diagram) -> str:
    """At its natural size."""

    def draw(figure: Figure) -> None:
        drawing = Drawing(diagram)
        figure.set(size_inches=drawing.inches, layout_engine="none")
        drawing.on(figure.add_axes((0, 0, 1, 1)))

    return style.to_svg(draw)


def _text(node: Node) -> str:
    return style.plain(node.name, 18, 3) + (
        "" if node.probability is None else f" {style.short_percent(node.probability)}"
    )


def _box(text: str) -> style.Size:
    lines, font = text.split("\n"), FontProperties(size=_NAME_SIZE)
    width = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)
    return max(width + 15, 32), 1.25 * _NAME_SIZE * len(lines) + 9


def _draw_end(ax: Axes, route: np.ndarray, mark: str, colour: str) -> np.ndarray:
    """Draw the mark at the end of a route, and return the part of the route that leads up to it."""
    if mark == TAIL:
        return route
    remaining = np.append(np.linalg.norm(np.diff(route, axis=0), axis=1)[::-1].cumsum()[::-1], 0)
    length = _HEAD if mark == ARROW else 2 * _RING
    base, tip = np.array([np.interp(-length, -remaining, values) for values in route.T]), route[-1]
    if mark == CIRCLE:
        ax.add_artist(Circle((base + tip) / 2, _RING, facecolor="white", edgecolor=colour, zorder=3.5))
    else:
        wing = 0.4 * (tip - base)[::-1] * [1, -1]
        ax.add_artist(Polygon([tip, base + wing, base - wing], color=colour, linewidth=0.4, zorder=3.5))
    return np.vstack([route[remaining > length], base])
