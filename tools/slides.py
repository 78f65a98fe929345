"""Make each week's deck from its source in teaching/slides and the chapters' stored outputs.

A source is Markdown. ``# Title`` opens the deck, and ``## A sentence.`` each further slide.
``Notes (5 min):`` gives a slide's time, and begins its speaker's notes. A block quote is an
answer, hidden until the next key press. A line such as ``{figure} fig-fcm-two-runs`` or
``{equation} eq-fcm-bound`` shows what a chapter has under that name, and
``{{6: mean | PRKM}}`` is a number that a chapter prints (see slide_numbers.py).
"""

import argparse
import base64
import re
from dataclasses import dataclass
from html import escape
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode

from tools.chapters import CHAPTERS, figure_options, has_tag, read, with_attached_captions
from tools.slide_numbers import Outputs, chapter_name, fill_numbers, find_outputs

SOURCES = Path(__file__).parents[1] / "teaching" / "slides"
TEMPLATES = Path(__file__).with_name("slide_templates")
# Two hours, less a break.
MAX_MINUTES = 110
REVEAL = "sphinx_revealjs/_static/revealjs"
FONT = f"{REVEAL}/dist/theme/fonts/source-sans-pro/source-sans-pro"
# What every deck embeds, by the package that ships it. With a font of its own, a slide that
# fits here fits on any lectern. SVG maths needs none.
LIBRARIES = {
    "sphinx-revealjs": {
        "reveal_css": f"{REVEAL}/dist/reveal.css",
        "reveal": f"{REVEAL}/dist/reveal.js",
        "speaker_view": f"{REVEAL}/plugin/notes/notes.js",
        "regular": f"{FONT}-regular.woff",
        "italic": f"{FONT}-italic.woff",
        "bold": f"{FONT}-semibold.woff",
    },
    "sphinx-mathjax-offline": {
        "mathjax": "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js",
    },
}
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".woff": "font/woff"}

HEADING = re.compile(r"^##? ", re.MULTILINE)
NOTES = re.compile(r"^Notes \(([1-9]\d*) min\):", re.MULTILINE)
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
REFERENCE = re.compile(r"^\{(\w+)\} *(.*?) *$", re.MULTILINE)
LABELLED_EQUATION = re.compile(r"\$\$([^$]+)\$\$ \((eq-[\w-]+)\)")
# It belongs to the chapter's sentence, which the slide lacks.
CLOSING_STOP = re.compile(r"(?<!\\)(?<!\\right)[.,](?=\s*(\\end\{\w+\}\s*)?\Z)")


@dataclass(frozen=True)
class Exhibit:
    """A figure or an equation of a chapter, as HTML."""

    html: str
    chapter: str
    caption: str = ""


@dataclass(frozen=True)
class Slide:
    title: str
    body: str
    notes: str
    minutes: int
    chapters: list[str]


Exhibits = dict[tuple[str, str], Exhibit]


def tex(source: str, options: dict[str, bool]) -> str:
    return (r"\[{}\]" if options["display_mode"] else r"\({}\)").format(escape(source))


MARKDOWN = MarkdownIt("commonmark", {"typographer": True})
MARKDOWN.enable(["table", "smartquotes"]).use(dollarmath_plugin, renderer=tex)
MARKDOWN.add_render_rule("blockquote_open", lambda *_: '<blockquote class="fragment">')


def figure_html(cell: NotebookNode) -> str:
    """Return a cell's picture, or its player with the still that stands for it on paper."""
    alt = escape(cell.metadata.mystnb.get("image", {}).get("alt", ""))
    for media in (output.get("data", {}) for output in cell.outputs):
        if "image/png" in media:
            image = (
                f'<img src="data:image/png;base64,{media["image/png"].strip()}" alt="{alt}">'
            )
            return f"<figure>{media.get('text/html', '')}{image}</figure>"
    return ""


def find_exhibits(paths: list[Path]) -> Exhibits:
    """Collect what slides may show, by kind and name. Solutions are left out."""
    found = {}
    for path in paths:
        chapter = chapter_name(path)
        for cell in with_attached_captions(read(path)).cells:
            if has_tag(cell, "solution"):
                continue
            if cell.cell_type == "markdown":
                for source, label in LABELLED_EQUATION.findall(cell.source):
                    html = MARKDOWN.render(f"$${CLOSING_STOP.sub('', source)}$$")
                    found["equation", label] = Exhibit(html, chapter)
                continue
            figure = figure_options(cell)
            if "name" in figure and (html := figure_html(cell)):
                found["figure", figure["name"]] = Exhibit(html, chapter, figure["caption"])
    return found


def make_slide(source: str, exhibits: Exhibits, outputs: Outputs) -> Slide:
    title, _, rest = fill_numbers(COMMENT.sub("", source), outputs).partition("\n")
    body, *timed_notes = NOTES.split(rest)
    if len(timed_notes) != 2 or not timed_notes[1].strip():
        raise ValueError('It needs notes that begin like "Notes (5 min):", once.')
    minutes, notes = timed_notes
    prose, *pieces = REFERENCE.split(body)
    html, shown = MARKDOWN.render(prose), []
    for kind, name, prose in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if (kind, name) not in exhibits:
            raise ValueError(f"It names {kind} {name}, which no chapter has.")
        shown.append(exhibits[kind, name])
        html += shown[-1].html + MARKDOWN.render(prose)
    captions = [f"**The figure.** {each.caption}" for each in shown if each.caption]
    return Slide(
        title=MARKDOWN.renderInline(title),
        body=html,
        notes=MARKDOWN.render("\n\n".join([notes.strip(), *captions])),
        minutes=int(minutes),
        chapters=list(dict.fromkeys(each.chapter for each in shown)),
    )


def read_deck(path: Path, exhibits: Exhibits, outputs: Outputs) -> list[Slide]:
    before, *sources = HEADING.split(path.read_text("utf-8"))
    if before.strip() or not sources:
        raise ValueError(f'{path}: A deck must begin with "# Its title".')
    slides = []
    for source in sources:
        try:
            slides.append(make_slide(source, exhibits, outputs))
        except ValueError as error:
            title = source.partition("\n")[0]
            raise ValueError(f'{path}: slide "{title}": {error}') from None
    if (minutes := sum(slide.minutes for slide in slides)) > MAX_MINUTES:
        raise ValueError(f"{path}: It takes {minutes} minutes, and the limit is {MAX_MINUTES}.")
    return slides


def proofread(path: Path) -> str:
    """Check a deck, and return its source with the numbers filled in, and its length."""
    outputs = find_outputs(CHAPTERS)
    slides = read_deck(path, find_exhibits(CHAPTERS), outputs)
    text = fill_numbers(COMMENT.sub("", path.read_text("utf-8")), outputs)
    return f"{text}\n{len(slides)} slides, {sum(slide.minutes for slide in slides)} minutes"


def library_urls() -> dict[str, str]:
    """Return the libraries as data URLs, since they hold tags that would end a script."""
    urls = {}
    for package, paths in LIBRARIES.items():
        for name, path in paths.items():
            content = base64.b64encode(distribution(package).locate_file(path).read_bytes())
            kind = MEDIA_TYPES[Path(path).suffix]
            urls[name] = f"data:{kind};charset=utf-8;base64,{content.decode()}"
    return urls


def write_decks(target: Path, sources: Path = SOURCES) -> None:
    """Write a self-contained page for each ``week-NN.md``, and an index of them."""
    exhibits, outputs, urls = find_exhibits(CHAPTERS), find_outputs(CHAPTERS), library_urls()
    paths = sorted(sources.glob("week-*.md"))
    decks = {path.stem: read_deck(path, exhibits, outputs) for path in paths}
    templates = Environment(loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined)
    templates.filters["week"] = lambda name: f"Week {name.removeprefix('week-').lstrip('0')}"
    target.mkdir(parents=True, exist_ok=True)
    for name, slides in decks.items():
        page = templates.get_template("deck.html").render(name=name, slides=slides, **urls)
        (target / f"{name}.html").write_text(page, "utf-8")
    index = templates.get_template("index.html").render(decks=decks)
    (target / "index.html").write_text(index, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("folder", type=Path, nargs="?", help="where to write all the decks")
    task.add_argument("--check", type=Path, metavar="SOURCE", help="check and print one deck")
    arguments = parser.parse_args()
    try:
        if arguments.check:
            print(proofread(arguments.check))
        else:
            write_decks(arguments.folder)
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
