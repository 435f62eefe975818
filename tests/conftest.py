import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def every_kind():
    """A small table with a column of each type, groups and experiments."""
    rng, n = np.random.default_rng(0), 90
    x = rng.laplace(size=n)
    return pd.DataFrame(
        {
            "x": 10 + 3 * x,
            "y": x + rng.exponential(size=n),
            "w": rng.uniform(size=n),
            "rounded": np.round(4 * x + rng.normal(size=n)),
            "binary": 1 * (x + rng.logistic(size=n) > 0),
            "count": rng.poisson(np.exp(1.2 + 0.8 * np.tanh(x))),
            "grade": np.digitize(x + rng.normal(size=n), [-1, 0, 1]),
            "colour": rng.choice(["red", "green", "blue"], n),
            "spent": rng.exponential(size=n) * (rng.random(n) < 0.6),
            "site": rng.choice(["north", "south"], n),
            "set": rng.choice(["", "x", "~y"], n, p=[0.6, 0.2, 0.2]),
        }
    )
