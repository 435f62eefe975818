"""From blocks of plain text to HTML or Markdown, in which users' text stays text."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bayescausal.certainty import percent
from bayescausal.reporting.blocks import Code

_MARKDOWN = re.compile(
    r"""[\\`*\[\]|#&$~@{] | <(?!->\s) | (?<![^\W_])_ | _(?![^\W_])  # special anywhere
    | :(?=//) | (?<=www)\.  # would become a link
    | ^[>+=] | ^-(?!\d)  # would begin a block""",
    re.VERBOSE | re.IGNORECASE,
)


def render(is_markdown: bool, **contents: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=not is_markdown,
        finalize=markdown if is_markdown else None,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "percent": percent, "unbroken": _unbroken}
    return environment.get_template("report.md" if is_markdown else "report.html").render(contents)


def _unbroken(text: object) -> Markup:
    """Escaped for HTML, with each arrow held on one line: browsers break after a hyphen."""
    return Markup(re.sub(r"(?<= )(&lt;-&gt;|o?-&gt;|---|o-o)(?= )", r'<span class="arrow">\1</span>', escape(text)))


def markdown(value: object) -> str:
    if isinstance(value, Code):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", value.text))])
        return f"{fence}\n{value.text}\n{fence}"
    escaped = _MARKDOWN.sub(r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", escaped)
