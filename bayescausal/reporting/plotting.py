"""What several plots share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter1d

from bayescausal.errors import InputError
from bayescausal.graphs.picture.style import plain
from bayescausal.posterior.posterior import Posterior


def check_posterior(posterior: object) -> None:
    if not isinstance(posterior, Posterior):
        raise InputError(
            f"Expected a posterior, not a {type(posterior).__name__}. "
            "Pass what fit, compare, direction, discover or load returned."
        )


def density_of(sample: np.ndarray, ends: np.ndarray, like: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A smoothed histogram. Its width follows the draws' typical spacing, or that of `like`, so modes stay apart."""
    like = sample if like is None else like
    quantiles = np.quantile(like, np.linspace(0, 1, 21))
    spread = min(like.std(), 6 * np.median(np.diff(quantiles))) or like.std()
    width = max(1.2 * spread * len(like) ** -0.2, np.ptp(ends) / 300)
    counts, edges = np.histogram(sample, 400, (ends[0] - 2 * width, ends[1] + 2 * width))
    step = edges[1] - edges[0]
    return edges[:-1] + step / 2, gaussian_filter1d(counts / (len(sample) * step), width / step, mode="constant")


def label_levels(ax: Axes, levels: Any) -> None:
    ax.set_xticks(range(len(levels)), [plain(level, 14, 2) for level in levels], rotation=90 * (len(levels) > 6))


def legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize=9,
        borderaxespad=0,
        columnspacing=1.2,
        handlelength=1.5,
    )
