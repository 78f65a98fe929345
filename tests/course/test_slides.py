"""The decks' sources, and how they borrow from the chapters."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.chapters import CHAPTERS
from tools.slide_numbers import BRACES, find_outputs
from tools.slides import (
    COMMENT,
    HEADING,
    NOTES,
    REFERENCE,
    SOURCES,
    find_exhibits,
    make_slide,
    read_deck,
    write_decks,
)

each_deck = pytest.mark.parametrize(
    "path", sorted(SOURCES.glob("week-*.md")), ids=lambda path: path.stem
)

# Numbers that name something, and years of publication.
NAMES = re.compile(
    r"(chapter|week|proposition|table|figure|section|equation)s? F?[\d.]+"
    r"((,| and| to| or) F?[\d.]+)*|\((19|20)\d\d\)",
    re.IGNORECASE,
)
# A decimal, a percentage, a count such as "7 of the 10", or a whole number above 10.
MEASURED = re.compile(
    r"(?<![\w.])(?<!\\[td]frac)"
    r"(\d+\.\d+|\d+(?=\\?%| per cent| (?:out )?of (?:the )?\d)|\d+(?:,\d{3})+|(?!10\b)\d\d+)"
)
DECLARATION = re.compile(r"<!-- typed: (.+?) \(.+?\) -->")


def typed_numbers(slide):
    """Return what looks measured, and has no ``<!-- typed: 0.9, 450 (the reason) -->``."""
    declared = {n for numbers in DECLARATION.findall(slide) for n in numbers.split(", ")}
    for pattern in (COMMENT, BRACES, REFERENCE, NOTES, NAMES):
        slide = pattern.sub(" ", slide)
    return [number for number in MEASURED.findall(slide) if number not in declared]


@pytest.fixture(scope="module")
def exhibits():
    return find_exhibits(CHAPTERS)


@pytest.fixture(scope="module")
def outputs():
    return find_outputs(CHAPTERS)


@pytest.fixture
def small_exhibits(tmp_path):
    figure = {"figure": {"name": "fig-dots", "caption": "Dots."}, "image": {"alt": 'A "dot"'}}
    cells = [
        new_markdown_cell("$$\nu\n$$\n\nand $v$, so\n\n$$\na < b,\n$$ (eq-less)"),
        new_markdown_cell("$$\nx = 4\n$$ (eq-answer)", metadata={"tags": ["solution"]}),
        new_code_cell(
            metadata={"mystnb": figure},
            outputs=[new_output("display_data", {"image/png": "AAAA"})],
        ),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "03-small.ipynb")
    return find_exhibits([tmp_path / "03-small.ipynb"])


def test_a_slide_shows_what_the_chapter_has(small_exhibits):
    source = (
        "Title\n{figure} fig-dots\nBetween\n{equation} eq-less\n\nNotes (4 min): Say *this*."
    )
    slide = make_slide(source, small_exhibits, {})
    pieces = ['base64,AAAA" alt="A &quot;dot&quot;"', "<p>Between</p>", r"\[a &lt; b\]"]
    places = [slide.body.index(piece) for piece in pieces]
    assert places == sorted(places)
    assert "<em>this</em>" in slide.notes and "Dots." in slide.notes
    assert "Say" not in slide.body
    assert slide.chapters == ["3"]
    assert slide.minutes == 4


def test_solutions_cannot_be_shown(small_exhibits):
    assert [name for _, name in small_exhibits] == ["eq-less", "fig-dots"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("# Lost\n{figure} fig-gone\nNotes (3 min): None.", '"Lost": It names figure fig-gone'),
        ("# Lost\n{equation} eq-gone\nNotes (3 min): None.", "names equation eq-gone"),
        ("# Lost\n{figur} fig-fcm-two-runs\nNotes (3 min): None.", "names figur fig-fcm"),
        ("# Silent\nText\n\nNotes (3 min):\n", '"Silent": It needs notes'),
        ("Text\n# Late\nNotes (3 min): None.", "must begin"),
        ("", "must begin"),
    ],
)
def test_a_faulty_source_stops_the_build(tmp_path, source, message):
    (tmp_path / "week-01.md").write_text(source)
    with pytest.raises(ValueError, match=f"week-01.md: .*{message}"):
        write_decks(tmp_path / "slides", sources=tmp_path)
    assert not (tmp_path / "slides").exists()


@each_deck
def test_a_deck_has_the_common_form(path, exhibits, outputs):
    opening, *slides = read_deck(path, exhibits, outputs)
    assert 12 <= 1 + len(slides) <= 25
    assert [slide.title for slide in slides if slide.title[-1] not in ".?"] == []
    assert sum("<blockquote" in slide.body for slide in slides) >= 2
    reading = re.findall(r"F?\d+", re.search("Reading: .*", opening.body)[0])
    assert {chapter for slide in slides for chapter in slide.chapters} == set(reading)


@each_deck
def test_a_deck_has_no_typed_measurement(path):
    slides = HEADING.split(path.read_text("utf-8"))
    typed = {slide.partition("\n")[0]: typed_numbers(slide) for slide in slides}
    assert {title: numbers for title, numbers in typed.items() if numbers} == {}
