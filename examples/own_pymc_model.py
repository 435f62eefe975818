"""Your own PyMC model as a candidate, weighed against graphs by the same evidence.

The data are simulated from an enzyme that saturates. A model must explain every column, the cause too.
"""

import numpy as np
import pandas as pd
import pymc as pm

import bayescausal as bc

rng = np.random.default_rng(0)
substrate = rng.exponential(2, 60)
data = pd.DataFrame({"substrate": substrate, "rate": 3 * substrate / (0.5 + substrate) + rng.normal(0, 0.15, 60)})

with pm.Model() as saturation:
    supply, most, half, error = pm.HalfNormal("parameters", sigma=[3, 5, 2, 0.5], shape=4)
    pm.Exponential("substrate", scale=supply, observed=substrate)
    pm.Normal("rate", most * substrate / (half + substrate), error, observed=data["rate"])

posterior = bc.compare(data, {"saturation": saturation, "forward": "substrate -> rate", "back": "rate -> substrate"})
print("On simulated data:", posterior, sep="\n")
print(posterior.ranking[["name", "log_marginal_likelihood", "standard_error", "probability"]].round(2))
