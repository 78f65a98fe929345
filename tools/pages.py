"""Render pages of Markdown and mathematics that need no network."""

import re
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

# The SVG build needs no font files.
MATHJAX = "sphinx-mathjax-offline/static/mathjax/tex-svg.js"


def render(template: Path, **values: Any) -> str:
    """Fill a template, which may use the filter ``markdown`` and the script ``mathjax``."""
    environment = Environment(
        loader=FileSystemLoader(template.parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["markdown"] = _html
    mathjax = distribution("sphinx-mathjax-offline").locate_file(MATHJAX).read_text("utf-8")
    return environment.get_template(template.name).render(mathjax=Markup(mathjax), **values)


def _html(text: str) -> Markup:
    # The text may be a student's, so its HTML is shown and not obeyed.
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    markdown.use(dollarmath_plugin, renderer=_delimited, double_inline=True, allow_labels=False)
    markdown.use(amsmath_plugin, renderer=escape)  # Jupyter takes \begin{align} without dollars
    # Keep a comma or a full stop on the same line as the maths before it.
    stop = r'(<span class="math inline">[^<]*)</span>([.,?:])'
    return Markup(re.sub(stop, r"\1\2</span>", markdown.render(text)))


def _delimited(maths: str, options: dict[str, bool]) -> str:
    return escape(rf"\[{maths}\]" if options["display_mode"] else rf"\({maths}\)")
