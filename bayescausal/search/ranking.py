"""The candidates as a table, likeliest first."""

import numpy as np
import pandas as pd

from bayescausal.search.weighing import Weighing

_TIE = 1.0  # nats of evidence that are not worth a mention


def ranking(weighing: Weighing, count: int | None = None) -> pd.DataFrame:
    """`log_bayes_factor` is against the first, and `tied` means too close to call."""
    ranks = range(len(weighing.names))[: None if count is None else count + 1]  # the first may tie with the next
    figures = weighing.log_evidences, weighing.standard_errors, weighing.probabilities
    listed = [(weighing.names[i], str(weighing.graph(i)), *(each[i] for each in figures)) for i in ranks]
    listed += [
        (m.name, "your PyMC model", m.log_evidence, m.standard_error, m.probability) for m in weighing.own_models
    ]
    frame = pd.DataFrame(listed, columns=["name", "graph", "log_marginal_likelihood", "standard_error", "probability"])
    frame = frame.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    gap = frame.log_marginal_likelihood - frame.log_marginal_likelihood[0]
    tied = gap.abs() < np.clip(2 * np.hypot(frame.standard_error, frame.standard_error[0]), _TIE, 2 * _TIE)
    tied &= frame.probability > frame.probability[0] / 10  # else the prior has settled it
    return frame.assign(log_bayes_factor=gap, tied=tied & (tied.sum() > 1)).iloc[:count]
