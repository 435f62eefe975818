"""How a probability is put into words."""

SURE, LIKELY = 0.9, 0.75


def percent(probability: float) -> str:
    """Never 0% or 100%, which no data can justify."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"
