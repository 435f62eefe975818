"""A trait that is known only through a questionnaire.

The data are simulated. Workload raises stress, and one standard deviation of stress costs 0.6 hours of sleep.
Three items on five points measure the stress, and the last is worded the other way round.
"""

import numpy as np
import pandas as pd

import bayescausal as bc

rng, people = np.random.default_rng(0), 800
workload = rng.exponential(5, people) + 35
stress = 0.6 * (workload - 40) / 5 + 0.8 * (rng.exponential(1, people) - 1)
survey = pd.DataFrame({"workload": workload, "sleep": 7 - 0.6 * stress + rng.laplace(0, 0.5, people)})
for item, sign in {"tense": 1, "worried": 1, "calm": -1}.items():
    survey[item] = np.digitize(sign * stress + rng.logistic(0, 0.5, people), [-1.5, -0.5, 0.5, 1.5]) + 1

names = {"x": "workload", "y": "sleep", "trait": "stress", "q1": "tense", "q2": "worried", "q3": "calm"}
posterior = bc.compare(survey, "questionnaire", variables=names)
print(posterior.ranking[["name", "probability"]].round(3), end="\n\n")

effect = posterior.effect("stress", "sleep")
print(effect, end="\n\n")

score = survey.tense + survey.worried - survey.calm
by_score = survey.assign(score=(score - score.mean()) / score.std())
plain = bc.fit(by_score, "workload -> score, sleep; score -> sleep", mechanisms="linear").effect("score", "sleep")
print(f"The sum of the items, taken for the stress itself, gives only {plain.mean:+.2f}.", end="\n\n")

values = posterior.hidden_values().stress
print("The stress of the first three people, with 90% intervals:")
print(values[:, :3].quantile([0.05, 0.5, 0.95], "draw").T.to_pandas().round(2))
