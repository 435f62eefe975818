import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import bayescausal as bc
from bayescausal.reporting import effect_section, graph_sections
from bayescausal.reporting.blocks import Code, Grid
from bayescausal.reporting.diagram import diagram_of
from bayescausal.reporting.methods import method_ranking
from bayescausal.reporting.record_sections import call_text
from bayescausal.reporting.rendering import markdown
from bayescausal.reporting.wording import Wording

QUICK = {"mechanisms": "linear", "confounders": False}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


def grid_with(column, blocks):
    """The rows of a table, by their first cell."""
    grid = next(block for block in blocks if isinstance(block, Grid) and block.columns[0].startswith(column))
    return {row[0]: row[1:] for row in grid.rows}


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    return bc.report(awkward, tmp_path_factory.mktemp("report") / "page.html", title="<u>Title</u>")


def test_the_finding_comes_first_and_the_parts_in_order(awkward, page):
    html = page.read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", html) == [
        "How far to trust it", "Candidates", "Effects", "Links", "Checks", "The data", "Assumptions",
        "How to repeat it",
    ]  # fmt: skip
    first_screen, rest = map(text_of, html.split("</header>"))
    assert awkward.finding[0] in first_screen and awkward.check().verdict in first_screen
    assert awkward.effect(*awkward.variables).finding[0] in rest
    assert f"{awkward.ranking.log_marginal_likelihood[1]:,.1f}" in rest


def test_the_page_loads_nothing_and_names_stay_text(awkward, page):
    html = page.read_text(encoding="utf-8")
    assert not re.search("<script|<u>|<link|<img src=a|url\\(|@import", html)
    assert all(address.startswith(("data:image/svg", "#")) for address in re.findall('(?:src|href)="(.*?)"', html))
    assert all(name in text_of(html) for name in (*awkward.variables, *awkward.ranking.name, "<u>Title</u>"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_fits_a_phone_and_a_laptop_in_chromium(awkward, page, tmp_path):
    source = escape(page.read_text(encoding="utf-8"))
    frames = "".join(f'<iframe width="{width}" height="700" srcdoc="{source}"></iframe>' for width in (360, 1200))
    probe = """<script>onload = () => document.body.textContent = JSON.stringify(
        [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            drawn: [...page.images].map(image => image.naturalWidth > 0),
            bottom: page.querySelector(".trust li").getBoundingClientRect().bottom,
            headline: page.querySelector(".headline").textContent,
        })))</script>"""
    (outer := tmp_path / "outer.html").write_text(f'<meta charset="utf-8">{probe}<body>{frames}', encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}", outer.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    phone, laptop = json.loads(text_of(shown.split("<body>")[1]))
    for screen in (phone, laptop):
        assert screen["overflow"] == 0 and screen["bottom"] < 700
        assert len(screen["drawn"]) >= 4 and all(screen["drawn"])
        assert screen["headline"] == awkward.finding[0]


def test_markdown_shows_names_as_written(awkward, tmp_path):
    html = MARKDOWN.render(bc.report(awkward, tmp_path / "page.md", effects=[]).read_text(encoding="utf-8"))
    assert not set(re.findall(r"<(\w+)", html)) & {"img", "script", "a", "em"}
    assert set(awkward.variables) <= set(map(unescape, re.findall("<td>(.*)</td>", html)))
    assert html.count("<h1>") == 1 and "<h2>Effects" not in html


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("\\`*_{}[]()<>#+-=.!|&;~$:/@ \n1a", min_size=1, max_size=10).filter(str.strip))
def test_any_text_survives_markdown(text):
    expected = escape(" ".join(text.split()), quote=False)
    assert MARKDOWN.render(markdown(text)) == f"<p>{expected}</p>\n"
    assert f"<td>{expected}</td>" in MARKDOWN.render(f"| a |\n| --- |\n| {markdown(text)} |")
    assert [token.content for token in MARKDOWN.parse(markdown(Code(text)))] == [text + "\n"]


def test_the_printed_call_repeats_the_analysis(chain_data):
    options = {"knowledge": bc.Knowledge(forbidden=["z -> x"]), "priors": {"edges": {("x", "y"): (1, 0.5)}}, "seed": 3}
    for posterior in (
        bc.discover(chain_data, **QUICK, **options),
        bc.direction(chain_data, "y", "x", **QUICK, **options),
        bc.compare(chain_data, ["z; x -> y", "x -> y -> z"], mechanisms="linear", **options),
        bc.fit(chain_data, "x -> y", mechanisms="linear", **options),
    ):
        variables = {"data": chain_data}
        exec(call_text(posterior), variables)
        figures = ["name", "log_marginal_likelihood", "probability"]
        pd.testing.assert_frame_equal(variables["posterior"].ranking[figures], posterior.ranking[figures])


def test_bayes_factors_are_ratios_of_evidence(chain):
    rows = list(grid_with("", graph_sections.candidates(chain)).values())
    evidence = chain.ranking.log_marginal_likelihood
    assert float(rows[1][-1].split()[0]) == pytest.approx(evidence[1] - evidence[0], abs=0.051)


def test_long_graphs_are_told_by_their_differences():
    first = bc.Graph("altitude -> temperature -> evaporation -> rainfall -> vegetation -> erosion -> sediment")
    edges = first.edges - {("altitude", "temperature"), ("erosion", "sediment")} | {("temperature", "altitude")}
    assert graph_sections.described(bc.Graph(edges=edges, hidden=[("altitude", "rainfall")]), first).endswith(
        "reverses altitude -> temperature; adds a hidden cause of altitude, rainfall; drops erosion -> sediment"
    )


def test_gaussian_errors_are_reported_by_class(gaussian_chain):
    count, chance = grid_with("Class", graph_sections.candidates(gaussian_chain))["x --- y; y --- z"]
    assert count == "3" and chance.probability > 0.8


def test_lags_show(tmp_path):
    posterior = bc.discover(bc.simulate("x[-1] -> y", 200, coefficients=0.8), lags=2, **QUICK)
    text = text_of(MARKDOWN.render(bc.report(posterior, tmp_path / "lags.md").read_text(encoding="utf-8")))
    assert "x[-1] -> y\ncause 1 step earlier\nover 99%" in text
    delayed = grid_with("Steps later", effect_section.effects(posterior, [], True, Wording()))
    assert [float(delayed[step][0]) for step in "012"] == pytest.approx([0, 0.8, 0], abs=0.12)
    assert grid_with("Longest lag", graph_sections.links(posterior))["1"][0].probability > 0.8
    assert [node.name for node in diagram_of(posterior).nodes if node.kind == "past"] == ["x[-1]"]


def test_loops_show():
    slopes = {"z -> x": 0.8, "x -> y": 0.7, "y -> x": -0.6}
    data = bc.simulate("z -> x -> y -> x", 400, coefficients=slopes, noise="exponential", cycles=True)
    posterior = bc.compare(data, ["z -> x -> y -> x", "z -> x -> y"], cycles=True, mechanisms="linear")
    assert grid_with("Variables on one loop", graph_sections.links(posterior))["x, y"][0].probability > 0.9
    assert {link[:2] for link in diagram_of(posterior).links} == {(0, 1), (1, 2), (2, 1)}


def test_groups_show():
    sites = [bc.simulate("x -> y", 150, coefficients=b, noise="uniform", seed=b + 1).assign(site=b) for b in (-1, 1)]
    posterior = bc.fit(pd.concat(sites, ignore_index=True), "x -> y", groups="site", mechanisms="linear")
    changes = grid_with("Variable", graph_sections.links(posterior))
    assert changes["x"][0].probability > 0.5 and changes["y"][2].probability > 0.99


def test_proposals_are_scored_beside_the_search(chain, chain_data, tmp_path):
    pytest.importorskip("causallearn")
    proposals = bc.propose(chain_data, ["pc", "direct-lingam"])
    compared = bc.compare(chain_data, {"discover": chain.graph(), **proposals}, mechanisms="linear")
    for posterior in (chain, compared):
        ranking = method_ranking(posterior, proposals)
        assert list(ranking.method) == ["discover", "pc", "direct-lingam"]
        assert set(ranking.best) == {bc.Graph("x -> y -> z")}
        assert str(ranking.answer[1]) == "x --- y; y --- z"
    html = bc.report(chain, tmp_path / "methods.html", proposals=proposals, effects=[]).read_text(encoding="utf-8")
    assert 'alt="pc"' in html.split("<h2>Classical searches")[1]


def test_a_categorical_outcome_is_reported_by_its_commonest_level(tmp_path):
    data = bc.simulate("x -> kind", 200, types={"kind": "categorical"})
    path = bc.report(bc.fit(data, "x -> kind", mechanisms="linear"), tmp_path / "kind.md")
    assert f"the probability that kind is {data['kind'].mode()[0]}" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("data.csv", {}, r"\.html or \.md"),
        ("no/page.html", {}, "no folder"),
        ("old.html", {"effects": [("x", "w")]}, "Unknown variable 'w'"),
        ("old.html", {"effects": ("x", "y")}, "list of pairs"),
        ("old.html", {"labels": {"w": "Weight"}}, "Unknown variable 'w'"),
        ("old.html", {"proposals": ["pc"]}, "what propose returned"),
    ],
)
def test_bad_input_is_named_and_nothing_is_overwritten(chain, tmp_path, name, options, message):
    for kept in ("data.csv", "old.html"):
        (tmp_path / kept).write_text("kept")
    with pytest.raises(bc.InputError, match=message):
        bc.report(chain, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept", "kept"]


def test_the_report_opens_with_the_effect_in_the_readers_words(tmp_path):
    data = bc.simulate("x -> y -> z", 300, coefficients=0.8, noise="gaussian")
    data.to_stata(tmp_path / "study.dta", write_index=False, variable_labels={"x": "the <b>dose", "y": "the file's"})
    bc.discover(tmp_path / "study.dta", **QUICK).save(tmp_path / "study.nc")
    posterior = bc.load(tmp_path / "study.nc")
    effects = [("x", "y"), posterior.effect("x", "y", among={"z": (0, None)}), ("x", "z")]
    path = bc.report(
        posterior, tmp_path / "study.html", effects=effects, labels={"y": "sleep"}, units={"x": "mg", "y": "h"}
    )
    html = path.read_text(encoding="utf-8")
    headline = text_of(re.findall('class="headline">(.*)</p>', html)[0])
    assert (
        headline.startswith("Changing the <b>dose from")
        and "the mean of sleep by" in headline
        and " h per mg " in headline
    )
    assert re.findall("<h2>(.*)</h2>", html)[1:5] == ["Effects", "What to ask or try next", "Links", "Candidates"]
    titles = re.findall("<h[23]>(.*)</h", html)
    assert len({*titles}) == len(titles) and "<b>" not in html


def test_a_notebook_shows_the_picture_and_a_ranking_shows_differences(chain):
    assert "data:image/svg+xml" in chain._repr_html_()
    data = bc.simulate("altitude -> temperature -> evaporation -> rainfall", 300, coefficients=0.8, noise="gaussian")
    labels = [each.get_text() for each in bc.plot_ranking(bc.discover(data, **QUICK), count=3).get_yticklabels()]
    assert labels[0].startswith("the likeliest") and all(label.startswith("reverses") for label in labels[1:])
