"""Discovery on a real table, through to a report.

The table is the diabetes study that scikit-learn ships: 442 patients, and how far the disease had gone a year later.
"""

from sklearn.datasets import load_diabetes

import bayescausal as bc

names = {"bp": "blood pressure", "s5": "triglycerides", "target": "progression"}
data = load_diabetes(as_frame=True, scaled=False).frame.rename(columns=names)[["age", "sex", "bmi", *names.values()]]

# Nothing here changes age or sex, and what happened a year later caused nothing before it.
knowledge = bc.Knowledge(exogenous=["age", "sex"], sinks=["progression"])
posterior = bc.discover(data, knowledge=knowledge)
print(posterior)

path = bc.report(posterior, "diabetes.html", effects=[("bmi", "progression")], title="What drives diabetes?")
print(f"Wrote {path}")
