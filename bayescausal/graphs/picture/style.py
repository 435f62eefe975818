"""What all plots share: colours, users' names as plain text, and figures."""

import io
import warnings
from collections.abc import Callable
from textwrap import wrap

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Blue against orange, told apart with any colour vision. Line style or a label always says the same as colour.
BLUE, PALE_BLUE, WASH = "#0b5fa5", "#6ea6d4", "#eaf2fa"
ORANGE, PALE_ORANGE = "#b35900", "#fff3e3"
INK, GREY, PALE_GREY = "#1c2530", "#66707c", "#eef0f2"

type Size = tuple[float, float]


def plain(name: object, width: int = 60, lines: int = 1) -> str:
    """Text that matplotlib shows as written, wrapped, and cut in the middle if it is too long."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    kept = width * lines
    short = text
    while len(wrapped := wrap(short, width)) > lines:
        kept -= 2
        short = f"{text[: kept // 2]}…{text[-(kept // 2) :]}"
    return "\n".join(wrapped).replace("$", r"\$")


def short_percent(probability: float) -> str:
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def axes(ax: Axes | None, size: Size) -> Axes:
    """The user's axes, or those of a new figure of this many inches, without a box round them."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def to_svg(draw: Callable[[Figure], object]) -> str:
    """A figure made without pyplot or the user's style. Text stays text, so the viewer's fonts show any script."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "bayescausal", "text.color": INK}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, text = Figure(layout="constrained"), io.StringIO()
        draw(figure)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def plot_svg(plot: Callable[..., object], size: Size) -> str:
    """Of a function that takes `ax`."""

    def draw(figure: Figure) -> None:
        figure.set_size_inches(size)
        plot(ax=figure.add_subplot())

    return to_svg(draw)
