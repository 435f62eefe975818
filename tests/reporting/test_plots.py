import numpy as np
import pytest
from matplotlib.figure import Figure

import bayescausal as bc
from bayescausal.reporting.diagram import diagram_of


def labelled(artists, label):
    return next(artist for artist in artists if artist.get_label().startswith(label))


def test_a_posterior_is_drawn_with_its_edge_probabilities(chain):
    links = {link[:2]: link for link in diagram_of(chain).links}
    assert set(links) == {(0, 1), (1, 2)}
    assert all(
        link.ends == ("-", ">") and link.probability == chain.edge_probabilities[at] for at, link in links.items()
    )


def test_an_open_direction_gets_no_arrowhead(gaussian_chain):
    links = diagram_of(gaussian_chain).links
    assert {frozenset(link[:2]) for link in links} == {frozenset((0, 1)), frozenset((1, 2))}
    assert all(link.ends == ("-", "-") and link.probability > 0.99 for link in links)


def test_the_matrix_has_causes_in_rows(chain):
    ax = bc.plot_edges(chain, kind="ancestor")
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("cause", "effect")
    np.testing.assert_allclose(ax.images[0].get_array().filled(0), np.triu(np.ones((3, 3)), 1), atol=0.02)


def test_the_ranking_has_a_bar_for_each_probability(gaussian_chain):
    ax = bc.plot_ranking(gaussian_chain, count=3)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], 1 / 3, atol=0.05)


def test_an_effect_shows_the_chance_of_zero_apart(gaussian_chain):
    effect = gaussian_chain.effect("x", "y")
    ax = bc.plot_effect(effect, prob=0.8)
    assert labelled(ax.lines, "no effect").get_ydata()[1] == pytest.approx(2 / 3, abs=0.05)
    assert tuple(labelled(ax.lines, "80% interval").get_xdata()) == effect.interval(0.8)
    sizes, heights = ax.lines[0].get_data()
    assert sizes[heights.argmax()] == pytest.approx(0.8, abs=0.15)


def test_dose_response_has_the_true_slope(chain):
    doses, means = labelled(bc.plot_dose_response(chain, "x", "z", doses=[1, 0]).lines, "mean").get_data()
    assert list(doses) == [0, 1]
    assert means[1] - means[0] == pytest.approx(0.64, abs=0.1)


def test_an_intervention_moves_the_distribution(chain):
    ax = bc.plot_do(chain, {"x": 2}, "y")
    values, heights = labelled(ax.collections, "observed").get_paths()[0].vertices.T
    assert np.average(values, weights=heights) == pytest.approx(0, abs=0.25)
    values, heights = labelled(ax.lines, "after setting x = 2").get_data()
    assert np.average(values, weights=heights) == pytest.approx(1.6, abs=0.25)
    band, peak = labelled(ax.collections, "90% interval").get_paths()[0], heights.argmax()
    assert band.contains_point((values[peak], heights[peak])) and not band.contains_point(
        (values[peak], heights[peak] / 2)
    )


def test_discrete_variables_are_shown_by_their_labels():
    data = bc.simulate("kind -> grade", 200, types={"kind": "categorical", "grade": "ordinal"})
    posterior = bc.fit(data, "kind -> grade", mechanisms="linear")
    ax = bc.plot_do(posterior, {"kind": "b"}, "grade")
    assert [label.get_text() for label in ax.get_xticklabels()] == list(data["grade"].cat.categories)
    assert [bar.get_height() for bar in ax.containers[0]] == list(data["grade"].value_counts(True, sort=False))
    ax = bc.plot_dose_response(posterior, "kind", "grade")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b", "c"]


def test_residuals_name_only_a_variable_that_misfits(chain, chain_data):
    wrong = bc.fit(chain_data, "x -> y", mechanisms="linear", noise="gaussian")
    assert bc.plot_residuals(chain).get_legend_handles_labels()[1] == ["within chance"]
    assert bc.plot_residuals(wrong, "y").get_legend_handles_labels()[1] == ["within chance", " y"]


def test_residuals_show_a_missing_cause(chain, chain_data):
    for posterior, correlation in ((chain, 0), (bc.fit(chain_data, "x; y", mechanisms="linear"), 0.55)):
        points = bc.plot_residuals(posterior, "y", against="x").collections[0].get_offsets()
        assert np.corrcoef(points.T)[0, 1] == pytest.approx(correlation, abs=0.15)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_every_plot_takes_axes_and_names_that_are_not_valid_mathtext(awkward):
    cause, outcome = awkward.variables
    figure = Figure()
    plots = {
        bc.plot_graph: [awkward],
        bc.plot_edges: [awkward],
        bc.plot_ranking: [awkward],
        bc.plot_effect: [awkward.effect(cause, outcome)],
        bc.plot_dose_response: [awkward, cause, outcome],
        bc.plot_do: [awkward, {cause: 1}, outcome],
        bc.plot_residuals: [awkward],
    }
    for (plot, arguments), ax in zip(plots.items(), figure.subplots(7), strict=True):
        assert plot(*arguments, ax=ax) is ax
    figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: bc.plot_edges("x -> y"), "Expected a posterior"),
        (lambda p: bc.plot_edges(p, kind="hiden"), "Did you mean 'hidden'"),
        (lambda p: bc.plot_edges(p, lag=1), "no lags"),
        (lambda p: bc.plot_graph(p, threshold=2), "not a probability"),
        (lambda p: bc.plot_ranking(p, count=0), "count=0"),
        (lambda p: bc.plot_effect(p), r"posterior\.effect"),
        (lambda p: bc.plot_do(p, {"x": 1}, "w"), "Unknown variable 'w'"),
        (lambda p: bc.plot_residuals(p, against="x"), "needs the variable"),
    ],
)
def test_bad_input_is_named(chain, call, message):
    with pytest.raises(bc.InputError, match=message):
        call(chain)
