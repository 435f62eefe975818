"""Countries that eat more chocolate win more Nobel prizes. Three worlds give that one correlation.

The data are simulated. In each world the correlation is 0.6, and only the shape of the scatter gives away the cause.
"""

import matplotlib.pyplot as plt

import bayescausal as bc

# Each world's graph, and the coefficient that makes the correlation 0.6.
worlds = {
    "Chocolate wins prizes": ("chocolate -> prizes", 0.75),
    "Winners buy chocolate": ("prizes -> chocolate", 0.75),
    "Wealth brings both": ("chocolate <-> prizes", 1.5**0.5),
}

figure, panels = plt.subplots(2, 3, figsize=(9, 4), height_ratios=(3, 1.2), layout="constrained")
for (title, (graph, coefficient)), (above, below) in zip(worlds.items(), panels.T, strict=True):
    data = bc.simulate(graph, 1000, coefficients=coefficient, noise="uniform")
    posterior = bc.direction(data, "chocolate", "prizes")
    correlation = data["chocolate"].corr(data["prizes"])
    print(f"{title} (simulated, correlation {correlation:.1f})\n{posterior}\n")

    above.scatter(data["chocolate"], data["prizes"], s=4, color="#0b5fa5", alpha=0.5, linewidths=0)
    above.set(title=f"{title}: r = {correlation:.1f}", xlabel="chocolate", ylabel="prizes", xticks=[], yticks=[])
    above.spines[["top", "right"]].set_visible(False)
    bc.plot_graph(posterior, ax=below)

figure.supxlabel(
    "Three simulated worlds with one correlation, and the graph found in each from its data alone", size=10
)
figure.savefig("three-worlds.png", dpi=100)
