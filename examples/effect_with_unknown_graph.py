"""An effect whose interval includes doubt about the graph.

The data are simulated, so the answer is known: a unit of exercise lowers blood pressure by 0.5. Age lowers exercise
and raises blood pressure, so a plain regression overstates that.
"""

import bayescausal as bc

slopes = {"age -> exercise": -0.8, "age -> pressure": 0.9, "exercise -> pressure": -0.5}
data = bc.simulate("age -> exercise, pressure; exercise -> pressure", 400, coefficients=slopes, noise="exponential")
print(f"Simulated truth: -0.50. Regression slope: {data.cov().exercise.pressure / data.exercise.var():.2f}\n")

for rows in (30, 400):
    posterior = bc.discover(data.head(rows))
    effect = posterior.effect("exercise", "pressure")
    low, high = effect.interval(0.9)
    print(
        f"From {rows} rows: {effect.mean:.2f} (90%: {low:.2f} to {high:.2f}), "
        f"and no effect at all with probability {effect.probability_of_zero:.2f}"
    )

bc.plot_effect(effect).figure.savefig("effect.png")
