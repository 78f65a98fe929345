"""The decks' sources, and how they borrow from the chapters."""

import re

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.chapters import CHAPTERS
from tools.slide_numbers import BRACES, fill_numbers, find_outputs
from tools.slides import (
    COMMENT,
    HEADING,
    NOTES,
    REFERENCE,
    SOURCES,
    find_exhibits,
    make_slide,
    proofread,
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
    r"(?<![\w.])(?<!_\{)"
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


def table_cell(code, table):
    media = {"text/html": table._repr_html_(), "text/plain": repr(table)}
    return new_code_cell(code, outputs=[new_output("display_data", media)])


def printing_cell(text, **metadata):
    return new_code_cell(outputs=[new_output("stream", text=text)], metadata=metadata)


def outputs_of(cells, folder):
    nbformat.write(new_notebook(cells=cells), folder / "03-small.ipynb")
    return find_outputs([folder / "03-small.ipynb"])


@pytest.fixture
def small_outputs(tmp_path):
    scores = pd.DataFrame({"ARI": [0.25, -0.5], "rule": ["a < b", "none"]}, index=["x", "y"])
    cells = [
        table_cell("first", scores),
        table_cell("second", scores[["ARI"]].head(1) * 3),
        table_cell("empty", scores.head(0)),
        printing_cell("loss:   ours 78,074, theirs -1.5e-03.\n8 of 10 starts (64%)\n"),
        printing_cell("run 1: 0.5\nrun 2: 0.5\n"),
        printing_cell("the answer is 42\n", tags=["solution"]),
    ]
    return outputs_of(cells, tmp_path)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{3: y | ARI}}", "\N{MINUS SIGN}0.50"),
        ("{{3: x | rule}}", "a < b"),
        ("{{3: x | ARI @ first}} and {{ 3: x | ARI @ second => .0% }}", "0.25 and 75%"),
        ("{{3: loss: ours #}}", "78,074"),
        ("{{3: ours # => .0f}}", "78074"),
        ("{{3: ours *, theirs #}}", "\N{MINUS SIGN}1.5e-03"),
        ("{{3: # starts}}", "10"),
        ("{{3: starts (#%)}}", "64"),
        (r"$\frac{{{3: # of}}}{x^{2}}$", r"$\frac{8}{x^{2}}$"),
    ],
)
def test_a_reference_becomes_what_the_chapter_printed(small_outputs, source, text):
    assert fill_numbers(source, small_outputs) == text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{3: x | ARI}}", "matches 2 values (0.25, 0.75)"),
        ("{{3: run *: #}}", "matches 2 values (0.5, 0.5)"),
        ("{{3: z | ARI}}", "matches nothing"),
        ("{{3: y | ARI @ second}}", "matches nothing"),
        ("{{3: ours 78,#}}", "matches nothing"),
        ("{{3: the answer is #}}", "matches nothing"),
        ("{{3: # of # starts}}", "needs either"),
        ("{{3: y | rule => .1f}}", 'is "none", which cannot have the format .1f'),
        ("{{4: y | ARI}}", "names chapter 4"),
        ("{{y | ARI}}", "must begin with a chapter"),
        ("{{3: y | ARI}", "is not closed"),
    ],
)
def test_a_reference_needs_exactly_one_value(small_outputs, source, message):
    with pytest.raises(ValueError, match=re.escape(f"{source} {message}")):
        fill_numbers(source, small_outputs)


def test_labels_with_several_levels_agree_with_pandas(tmp_path):
    rows = pd.MultiIndex.from_product([["a", "b"]] * 3, names=["one", "two", "three"])
    columns = pd.MultiIndex.from_product([["u", "v"]] * 2, names=["four", "five"])
    table = pd.DataFrame([range(4 * i, 4 * i + 4) for i in range(8)], rows, columns)
    outputs = outputs_of([table_cell("table", table)], tmp_path)
    for row in rows:
        for column in columns:
            reference = "{{3: " + " / ".join(row) + " | " + " / ".join(column) + "}}"
            assert fill_numbers(reference, outputs) == str(table.loc[row, column])


def test_numbers_reach_every_part_of_a_slide_and_comments_none(small_outputs):
    source = (
        "Only {{3: # of}}\n| ARI |\n|---|\n| {{3: x | ARI @ first}} |\n\n"
        "Notes (3 min): Of {{3: # starts}}.\n<!-- typed: 0.9 (a weight) -->\n"
    )
    slide = make_slide(source, {}, small_outputs)
    assert slide.title == "Only 8"
    assert "<td>0.25</td>" in slide.body
    assert slide.notes == "<p>Of 10.</p>\n"


def test_a_deck_may_fill_its_class(tmp_path):
    path = tmp_path / "week-01.md"
    path.write_text("# One\nNotes (60 min): Talk.\n## Two\nNotes (50 min): Talk.\n")
    assert proofread(path).endswith("2 slides, 110 minutes")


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
        ("# Untimed\nNotes: None.", "It needs notes that begin like"),
        ("# Instant\nNotes (0 min): None.", "It needs notes that begin like"),
        ("# Twice\nNotes (3 min): One.\nNotes (3 min): Two.", "once"),
        ("# A\nNotes (60 min): None.\n## B\nNotes (51 min): None.", "takes 111 minutes"),
        ("# Lost\nNotes (3 min): {{6: gone | PRKM}}", '"Lost": .*gone.* matches nothing'),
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


@pytest.mark.parametrize(
    ("slide", "numbers"),
    [
        ("The ARI is 0.49, or $-0.5$.", ["0.49", "0.5"]),
        ("Notes (15 min): It errs on 5%, and in 7 of the 9 runs.", ["5", "7"]),
        ("It takes 64 iterations on 1,797 rows.", ["64", "1,797"]),
        ("0.9 and 0.49\n<!-- typed: 0.9, 450 (the design) -->", ["0.49"]),
        ("0.9, with no reason\n<!-- typed: 0.9 -->", ["0.9"]),
        ("The ARI is {{6: 0.20 / 50 | PRKM => .2f}}.", []),
        ("Chapters 11 and 12, Proposition F2.1, Lloyd (1982), $P_{12}$ and $K = 3$.", []),
    ],
)
def test_typed_measurements_are_noticed(slide, numbers):
    assert typed_numbers(slide) == numbers


@each_deck
def test_a_deck_has_no_typed_measurement(path):
    slides = HEADING.split(path.read_text("utf-8"))
    typed = {slide.partition("\n")[0]: typed_numbers(slide) for slide in slides}
    assert {title: numbers for title, numbers in typed.items() if numbers} == {}
