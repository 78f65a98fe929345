"""The teaching guide agrees with the chapters and the decks."""

import re

import pytest

from tools.chapters import BOOK, CHAPTERS, read
from tools.slides import SOURCES, write_decks

GUIDE = (BOOK / "teaching.md").read_text("utf-8")
LINK = re.compile(r"\]\(([\w-]+\.ipynb)")
# The syllabus's rows: the week, its topic, its links to chapters, and its minutes.
WEEKS = re.findall(r"^\| (\d+) \| (.+?) \| (\[.+?) \| (\d+) \|", GUIDE, re.MULTILINE)
PATHS = re.findall(r"^\| [A-Z][^|]+ \| (\d+) \| (\[.+) \|$", GUIDE, re.MULTILINE)
IN_WORDS = {"an hour": "60 minutes", "ninety": "90", "two hours": "120 minutes"}


@pytest.fixture(scope="module")
def prose():
    return {
        path.name: "\n\n".join(
            cell.source for cell in read(path).cells if cell.cell_type == "markdown"
        )
        for path in CHAPTERS
    }


def reading_minutes(text):
    estimate = re.search(r"\*\*Time\.\*\* About ([^,.]+)", text)[1]
    for words, number in IN_WORDS.items():
        estimate = estimate.replace(words, number)
    return int(estimate.removesuffix(" minutes"))


def prerequisites(text):
    """Return the chapters that the first sentence links to; later ones are only advice."""
    return set(LINK.findall(re.search(r"\*\*Prerequisites\.\*\* (.+?)(\. |\n)", text)[1]))


def unknown_titles(passage, texts):
    """Return the exercises (in italics) and sections (in quotes) that these chapters lack."""
    text = "\n".join(texts)
    plain = re.sub(r"```.*?```|`.*?`|\$.*?\$|\*\*", "", passage, flags=re.DOTALL)
    exercises = set(re.findall(r"\{exercise\} (.+)", text))
    sections = set(re.findall(r"^#+ (.+)", text, re.MULTILINE))
    return [
        exercise or section
        for exercise, section in re.findall(r'\*(.+?)\*|"(.+?)"', plain)
        if exercise not in exercises and section not in sections
    ]


def test_the_minutes_are_the_chapters_own_and_at_most_160(prose):
    stated = [int(minutes) for *_, minutes in WEEKS]
    assert [int(week) for week, *_ in WEEKS] == list(range(1, 15))
    assert stated == [
        sum(reading_minutes(prose[name]) for name in LINK.findall(links))
        for _, _, links, _ in WEEKS
    ]
    assert max(stated) <= 160


def test_every_path_follows_the_prerequisites(prose):
    assert len(PATHS) == 3
    syllabus = ("14", ";".join(links for _, _, links, _ in WEEKS))
    for n_weeks, links in [syllabus, *PATHS]:
        assert len(links.split(";")) == int(n_weeks)
        order = LINK.findall(links)
        for place, name in enumerate(order):
            assert prerequisites(prose[name]) <= set(order[:place]), name


def test_every_chapter_is_required_or_called_optional(prose):
    optional = LINK.findall(re.search(r".*chapters are optional.*", GUIDE)[0])
    required = [name for _, _, links, _ in WEEKS for name in LINK.findall(links)]
    assert sorted(required + optional) == sorted(name for name in prose if name[:2] != "00")


@pytest.mark.parametrize(("week", "topic", "links", "_"), WEEKS, ids=[row[0] for row in WEEKS])
def test_a_weeks_plan_and_deck_follow_its_chapters(prose, week, topic, links, _):
    heading, plan = re.search(rf"### Week {week}: (.+)\n([^#]+)", GUIDE).groups()
    assert heading.lower() == topic.lower()
    assert unknown_titles(plan, [prose[name] for name in LINK.findall(links)]) == []
    title, reading, *_ = (SOURCES / f"week-{week:0>2}.md").read_text("utf-8").splitlines()
    assert title == f"# {topic}"
    assert re.findall(r"F?\d+", reading) == re.findall(r"\[(\w+)\]", links)


def test_every_title_is_real(prose):
    assert unknown_titles('*No exercise* in "No section"', prose.values()) == [
        "No exercise",
        "No section",
    ]
    assert unknown_titles(GUIDE, prose.values()) == []
    misconceptions = GUIDE.split("## Common misconceptions")[1]
    for misconception in re.findall(r"^- \*\*.+", misconceptions, re.MULTILINE):
        [name] = LINK.findall(misconception)
        assert unknown_titles(misconception, [prose[name]]) == []


def test_the_example_slide_builds(tmp_path):
    (tmp_path / "week-01.md").write_text(re.search(r"```markdown\n(.+?)```", GUIDE, re.S)[1])
    write_decks(tmp_path, sources=tmp_path)
    assert "Would more starts help?" in (tmp_path / "week-01.html").read_text("utf-8")
