"""Simpson's paradox: open surgery looks worse overall, yet does better for small stones and for large ones.

The counts are those of Charig et al. (1986). Surgeons chose open surgery for the harder cases, and the graph says so.
"""

import pandas as pd

import bayescausal as bc

counts = {  # successes, patients
    ("open surgery", "small"): (81, 87),
    ("open surgery", "large"): (192, 263),
    ("keyhole", "small"): (234, 270),
    ("keyhole", "large"): (55, 80),
}
data = pd.DataFrame(
    [(*case, int(patient < cured)) for case, (cured, patients) in counts.items() for patient in range(patients)],
    columns=["treatment", "stone", "success"],
)
print(data.pivot_table("success", "treatment", "stone", margins=True).round(2), end="\n\n")

for label, graph in {
    "Ignoring the stone's size": "treatment -> success",
    "With the stone's size as a common cause": "stone -> treatment, success; treatment -> success",
}.items():
    effect = bc.fit(data, graph).effect("treatment", "success", control="keyhole", treated="open surgery")
    low, high = effect.interval(0.9)
    print(f"{label}: open surgery changes the success rate by {effect.mean:+.3f} (90%: {low:+.3f} to {high:+.3f})")
