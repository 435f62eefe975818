"""Selecting rows on a common effect creates a link that is not causal.

The data are simulated. Talent and looks are unrelated, and each helps an actor to fame.
"""

import bayescausal as bc

everyone = bc.simulate("talent -> fame <- looks", 1500, coefficients=1.5, noise="uniform", seed=1)
famous = everyone[everyone["fame"] > everyone["fame"].quantile(0.7)]

for label, actors in {"All actors": everyone, "Famous actors only": famous}.items():
    print(f"{label} (simulated): talent and looks correlate at {actors['talent'].corr(actors['looks']):+.2f}")
    print(bc.compare(actors, {"unrelated": "talent; looks", "linked": "talent -> looks"}), end="\n\n")

print("No method can undo the selection from the famous alone. With all the rows, the collider itself is found:")
posterior = bc.discover(everyone)
print(posterior)
