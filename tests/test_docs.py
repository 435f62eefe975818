"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = {page: page.read_text(encoding="utf-8") for page in [README, *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def prose(page):
    return FENCE.sub("", PAGES[page])


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each([page for page, text in PAGES.items() if "```python" in text])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, variables = PAGES[page], {"__name__": "__main__"}
    blocks = [block for block in FENCE.finditer(text) if block[1] == "python"]
    assert len(blocks) == text.count("```python")
    for block in blocks:
        lines_above = "\n" * text.count("\n", 0, block.start(2))  # so that a failure gives the page's line
        exec(compile(lines_above + block[2], page, "exec"), variables)
    plt.close("all")


@each(list(PAGES))
def test_relative_links_resolve(page):
    for path, anchor in links(page):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(PAGES) - {ROOT / path for path, _ in links(README)} == {README}
