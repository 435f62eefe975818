"""Every default width and weight. docs/models.md explains them. A saved posterior never reads them.

Widths are standard deviations of Normal priors on standardised columns, and a pair is a mean and a width.
"""

from bayescausal.specs.spec import Change

# The widths that `Priors` lets users set. `shape` and `change` multiply others.
SLOPE, CURVE, SPREAD, INTERACTION, WARP, LOADING, SHAPE, CHANGE = 0.8, 0.5, 0.3, 0.6, 1.0, 0.6, 1.0, 1.0

# Prior probabilities of forms, each relative to the others that apply.
MECHANISM_WEIGHTS = {"linear": 0.6, "curved": 0.15, "location-scale": 0.1, "post-nonlinear": 0.1, "interaction": 0.05}
NOISE_WEIGHTS = {"mixture": 0.4, "gaussian": 0.2, "student-t": 0.15, "generalised-gaussian": 0.15, "laplace": 0.1}
HIDDEN_WEIGHTS: dict[int | str, float] = {1: 0.45, 2: 0.25, 3: 0.15, "mixed": 0.15}
CHANGE_WEIGHTS: dict[Change, float] = {"same": 0.4, "shifted": 0.3, "different": 0.3}
LEVEL_WEIGHTS = {"ordered logit": 0.7, "graded": 0.3}
ZERO_INFLATION_WEIGHT, CLIPPING_WEIGHT = 0.3, 0.5
APART_WEIGHT = 0.5  # that a district's members take their forms as they would without the hidden causes
HIDDEN_CAUSE_ODDS = 0.5  # in a search, against those of an edge

# The model with no direction.
FORMS_WEIGHT = 0.5  # the prior probability of all of a unit's forms, against that model
DISCRETE_FORMS_WEIGHT = 0.01  # levels may be cuts of something finer, and they lend a neighbour a freer shape
COPULA_CORRELATION = 0.5
COPULA_DEGREE, COPULA_FADING = 5, 0.6  # of a column's polynomials, and the factor on the width for each further degree
COPULA_LINES, COPULA_BENDS = (0.3, 2.0), (0.04, 0.12, 0.4, 1.2)  # widths that are averaged over
ATOM_FINENESS = 0.3  # in place of an atom's ties: it has a model of its own, but its districts have only a coarse grid
ROWS_PER_VALUE = 2.0  # how many rows at one recorded value halve the evidence from shapes

LOG_SCALE = (-0.4, 0.8)
CONFOUNDED_LOG_SCALE = (-0.6, 0.5)  # kept from zero, or "x is just the hidden cause" would mimic an edge
STRETCHES = {"identity": 1.0, "logit": 1.8, "softmax": 1.8 / 2**0.5, "log": 0.7}  # one standard deviation, by link
CONJUGATE_FREEDOM, CONJUGATE_RIDGE = 1.0, 0.3  # each parent adds a degree of freedom
INTERCEPT = CONJUGATE_RIDGE**-0.5  # the conjugate form's, or Gaussian columns would gain by sharing a hidden cause

LADDER = ((0.2, 0.0, 0.0, 0.0), (1.1, 1.3, 0.5, 1.1))  # flatness, skew, imbalance and hollowness
COMPONENTS, WARPED_COMPONENTS = 5, 3
DISTRICT_COMPONENTS = (3, 2)  # with up to three variables and hidden causes, and with more
STUDENT_LOG_FREEDOM = (1.0, 1.0)
GENERALISED_LOG_POWER = (0.8, 1.3)
COUNT_LOG_CONCENTRATION = (2.5, 2.0)
CUT_POINT_RANGE, LOG_GAP = 6.0, 0.8
FLOOR, WARPED_FLOOR = 0.5, 1.0  # of an error's width, in rounding steps
SMALLEST_ERROR = 1e-4

MOST_CURVE_TERMS, SPREAD_TERMS, MOST_WARP_KNOTS, MOST_PRODUCTS = 24, 8, 17, 60
CURVE_LENGTH, CURVE_RANK_LENGTH, CURVE_RANK_VARIANCE = 2.0, 0.6, 0.5  # lengths in standard deviations and in ranks
SPREAD_RANK_SHARE = 0.7
SPREAD_REACH, SPREAD_FADING = 2.0, 1.5  # the first cosine's width over `spread`, and the power at which the rest fade
CATEGORICAL_CURVE_TERMS = 5
# The priors of curves, spreads and warps are even mixtures over these: factors on the width, and powers on the fading.
ROUGHNESS_AMPLITUDES, ROUGHNESS_DECAYS = tuple(2.0**power for power in range(-5, 3)), (0.5, 0.7, 1.0, 1.4)
WARP_AMPLITUDES, WARP_DECAYS = (1 / 27, 1 / 9, 1 / 3, 1.0), (1.0, 2.0)

HEAVY_FREEDOM, MIXED_FREEDOM, MIXED_NODES = 5.0, 6.0, 6
GRID_CAUSE_FLOOR = 0.15  # about half the grid's finest step
HIDDEN_CURVE = 2.0  # times `curve`: a bend's own standard deviation is 0.3 to 0.4
HEAVY_LOADING = 0.8  # a Student-t is wider than its scale
MIXED_SPREAD, MIXED_LOG_SPREAD = 0.5, 0.6  # of the loadings' width, and the width of its logarithm

GROUP_LOG_SCALE, GROUP_SLOPE, SOFT_SHIFT = 0.4, 0.3, 1.5  # times `change`
