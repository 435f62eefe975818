"""Where the data say nothing: doses beyond their range."""

import numpy as np

from bayescausal.specs.scales import Scale

DRIFT = 0.5  # far from the data, the slope's standard deviation as a share of the steepest slope within them


def excess(scale: Scale, doses: np.ndarray) -> np.ndarray:
    """How far each dose lies beyond the data: negative below them, and zero within."""
    return doses - np.clip(doses, scale.sample[0], scale.sample[-1])


def beyond_the_data(scale: Scale, doses: np.ndarray) -> str | None:
    distance = excess(scale, np.ravel(doses))
    if np.mean(distance != 0) < 0.02:
        return None
    farthest = np.ravel(doses)[np.abs(distance).argmax()]
    return (
        f"This extrapolates: {scale.column.name} = {farthest:.4g} lies beyond the data, which run from "
        f"{scale.sample[0]:.4g} to {scale.sample[-1]:.4g}."
    )


def drift(distance: np.ndarray, span: float) -> np.ndarray:
    """The doubt at a distance beyond data of this span, per unit of slope. It starts smoothly and ends up linear."""
    return DRIFT * distance**2 / (np.abs(distance) + span)
