import matplotlib.pyplot as plt
import pytest

import bayescausal as bc


@pytest.fixture(autouse=True)
def _figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def chain_data():
    return bc.simulate("x -> y -> z", 300, coefficients=0.8, noise="exponential")


@pytest.fixture(scope="session")
def chain(chain_data):
    return bc.discover(chain_data, mechanisms="linear", confounders=False)


@pytest.fixture(scope="session")
def gaussian_chain():
    data = bc.simulate("x -> y -> z", 300, coefficients=0.8, noise="gaussian")
    return bc.discover(data, mechanisms="linear", noise="gaussian", confounders=False)


@pytest.fixture(scope="session")
def awkward():
    """A comparison whose names mean something in HTML, Markdown and mathtext."""
    cause, outcome = "<img src=a> $\\no{$ & 血", "*b* | [c](d) `e` _f_"
    data = bc.simulate(bc.Graph(edges=[(cause, outcome)]), 150, noise="exponential")
    graphs = {"</td><script>": bc.Graph(edges=[(cause, outcome)]), "# ```": bc.Graph(edges=[(outcome, cause)])}
    return bc.compare(data, graphs, mechanisms="linear")
