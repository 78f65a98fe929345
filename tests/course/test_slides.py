"""The decks' sources, and how they borrow from the chapters."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.chapters import CHAPTERS
from tools.slides import SOURCES, find_exhibits, make_slide, read_deck, write_decks


@pytest.fixture(scope="module")
def exhibits():
    return find_exhibits(CHAPTERS)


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
    source = "Title\n{figure} fig-dots\nBetween\n{equation} eq-less\n\nNotes: Say *this*."
    slide = make_slide(source, small_exhibits)
    pieces = ['base64,AAAA" alt="A &quot;dot&quot;"', "<p>Between</p>", r"\[a &lt; b\]"]
    places = [slide.body.index(piece) for piece in pieces]
    assert places == sorted(places)
    assert "<em>this</em>" in slide.notes and "Dots." in slide.notes
    assert "Say" not in slide.body
    assert slide.chapters == ["3"]


def test_solutions_cannot_be_shown(small_exhibits):
    assert [name for _, name in small_exhibits] == ["eq-less", "fig-dots"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("# Lost\n{figure} fig-gone\nNotes: None.", '"Lost" names figure fig-gone'),
        ("# Lost\n{equation} eq-gone\nNotes: None.", "names equation eq-gone"),
        ("# Lost\n{figur} fig-fcm-two-runs\nNotes: None.", "names figur fig-fcm"),
        ("# Silent\nText\n\nNotes:\n", '"Silent" has no notes'),
        ("Text\n# Late\nNotes: None.", "must begin"),
        ("", "must begin"),
    ],
)
def test_a_faulty_source_stops_the_build(tmp_path, source, message):
    (tmp_path / "week-01.md").write_text(source)
    with pytest.raises(ValueError, match=f"week-01.md: .*{message}"):
        write_decks(tmp_path / "slides", sources=tmp_path)
    assert not (tmp_path / "slides").exists()


@pytest.mark.parametrize("path", sorted(SOURCES.glob("week-*.md")), ids=lambda path: path.stem)
def test_a_deck_has_the_common_form(path, exhibits):
    opening, *slides = read_deck(path, exhibits)
    assert 15 <= 1 + len(slides) <= 25
    assert [slide.title for slide in slides if slide.title[-1] not in ".?"] == []
    assert sum("<blockquote" in slide.body for slide in slides) >= 2
    reading = re.findall(r"F?\d+", re.search("Reading: .*", opening.body)[0])
    assert {chapter for slide in slides for chapter in slide.chapters} == set(reading)
