"""The course is whole, its links lead somewhere, and the student copies give nothing away."""

import ast
import re
import symtable
import sys
from functools import cache
from importlib.metadata import packages_distributions
from urllib.parse import unquote, urlsplit
from zipfile import Path as ZipPath
from zipfile import ZipFile

import nbformat
import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

import prkm
from teaching.homework import WEEKS, homework
from tests.course.keys import COURSES
from tools.chapters import BOOK, CHAPTERS, code_cells, has_tag, read
from tools.make_course import make_course
from tools.slides import SOURCES

MARKDOWN = (
    MarkdownIt()
    .enable("table")
    .use(anchors_plugin, max_level=6)
    .use(dollarmath_plugin, double_inline=True)
)
WHEEL = f"prkm-{prkm.__version__}-py3-none-any.whl"
CREDITS = ["LICENSE", "NOTICE.md"]
each_chapter = pytest.mark.parametrize(
    "name", [path.name for path in CHAPTERS if path.stem != "00-welcome"]
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    make_course(folder, COURSES[0])
    return folder


def text_of(cells):
    return "\n\n".join(cell.source for cell in cells)


def run(notebook):
    variables = {}
    exec(text_of(code_cells(notebook)), variables)
    return variables


@cache
def links_and_targets(path):
    """A page's links, with its references to equations, and the anchors that it offers."""
    if path.suffix == ".ipynb":
        text = text_of(cell for cell in read(path).cells if cell.cell_type == "markdown")
    else:
        text = path.read_text("utf-8")
    html = MARKDOWN.render(text)
    links = re.findall(r'(?:href|src)="([^"]*)"', html)
    links += [f"#{label}" for label in re.findall(r"\{(?:eq|ref|numref)\}`(.*?)`", text)]
    labels = re.findall(r"(?:\$\$ \(|^:label: |^\()([\w-]+)(?:\)=?)?$", text, re.MULTILINE)
    return links, {*labels, *re.findall(r' id="([^"]*)"', html)}


def dead_links(folder):
    """Each folder is handed out alone, so a link that leaves it is dead too."""
    for page in [*folder.rglob("*.ipynb"), *folder.rglob("*.md")]:
        for link in links_and_targets(page)[0]:
            scheme, _, file, _, anchor = urlsplit(unquote(link))
            target = (page.parent / file).resolve() if file else page
            is_there = target.is_file() and target.is_relative_to(folder)
            if not scheme and not (
                is_there and (not anchor or anchor in links_and_targets(target)[1])
            ):
                yield f"{page.name}: {link}"


def names(source):
    """The global names that some code reads, and those that it binds."""

    def read_in(table):
        own = {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
        return own.union(*map(read_in, table.get_children()))

    table = symtable.symtable(source, "cells", "exec")
    return read_in(table), {s.get_name() for s in table.get_symbols() if s.is_local()}


def test_every_week_has_its_deck_and_both_exams_their_keys(course):
    decks = sorted(path.stem for path in (course / "slides").glob("week-*.html"))
    assert decks == sorted(path.stem for path in SOURCES.glob("week-*.md")) != []
    exams = {path.stem for path in (course / "instructor/exams").iterdir()}
    assert exams == {"midterm", "midterm-key", "final", "final-key"}


def test_the_archive_holds_the_book_the_homework_and_the_package_and_nothing_else(course):
    with ZipFile(course / "student.zip") as archive:
        files = {name.partition("/")[2] for name in archive.namelist() if name[-1] != "/"}
    pages = {path.name for path in [*CHAPTERS, *BOOK.glob("*.md")]} - {"teaching.md"}
    weeks = [homework(week, COURSES[0]) for week in WEEKS]
    work = {f"homework/{name}" for w in weeks for name in (f"{w.name}.ipynb", w.data_file)}
    assert files == pages | work | {WHEEL, "requirements.txt", "README.md", *CREDITS}
    folders = {path.name for path in ZipPath(course / "student" / WHEEL).iterdir()}
    assert folders == {"prkm", f"prkm-{prkm.__version__}.dist-info"}


def test_the_course_key_is_written_nowhere(course):
    files = [path for path in course.rglob("*") if path.is_file()]
    assert not any(COURSES[0].key.encode() in path.read_bytes() for path in files)


def test_the_archive_installs_all_that_its_notebooks_import(course):
    wheel, *pins = (course / "student/requirements.txt").read_text("utf-8").splitlines()
    assert wheel == f"./{WHEEL}"
    installed = {pin.partition("==")[0] for pin in pins}
    modules = set()
    for path in course.glob("*/**/*.ipynb"):
        for node in ast.walk(ast.parse(text_of(code_cells(read(path))))):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    others = modules - {"prkm", *sys.stdlib_module_names}
    assert {providers[module][0] for module in others} | {"jupyterlab"} <= installed


@pytest.mark.parametrize("week", WEEKS)
def test_a_blank_homework_runs_and_has_no_answer(course, week, monkeypatch):
    drawn = homework(week, COURSES[0])
    monkeypatch.chdir(course / "student/homework")
    notebook = read(f"{drawn.name}.ipynb")
    variables = run(notebook)
    verdict = variables["example"](variables[drawn.problem.name])
    assert repr(verdict) == "Not attempted yet."
    assert all(variables[number.name] is None for number in drawn.analysis.numbers)
    answers = [drawn.problem.source[1], drawn.analysis.interpretation.answer]
    answers += [drawn.derivation.answer, *(line for _, line in drawn.derivation.rubric)]
    assert not any(answer in text_of(notebook.cells) for answer in answers)


@pytest.mark.parametrize("week", WEEKS)
def test_the_key_of_a_homework_runs_and_is_right(course, week, monkeypatch):
    drawn = homework(week, COURSES[0])
    monkeypatch.chdir(course / "instructor/homework")
    variables = run(read(f"{drawn.name}.ipynb"))
    assert variables["example"](variables[drawn.problem.name])
    for number in drawn.analysis.numbers:
        assert abs(variables[number.name] - number.value) <= number.tolerance


@each_chapter
def test_no_solution_leaks(course, name):
    student, instructor = (read(course / who / name) for who in ("student", "instructor"))
    nbformat.validate(student)
    assert not re.search(r"\{solution\}|\bsolved_", text_of(student.cells))
    assert not any(cell.get("outputs") for cell in student.cells)
    # Judged by place as well as by tag: between a solution's text and the next exercise,
    # all code but the check must be gone.
    kept, in_solution, hidden = {cell.id for cell in student.cells}, False, []
    for cell in instructor.cells:
        in_solution = "{solution}" in cell.source or (
            in_solution and "{exercise}" not in cell.source
        )
        if in_solution and not has_tag(cell, "check"):
            hidden.append(cell)
    assert hidden
    assert not kept & {cell.id for cell in hidden}
    assert not any(cell.source in text_of(student.cells) for cell in hidden)


@each_chapter
def test_a_student_copy_needs_nothing_from_the_solutions(course, name):
    used, bound = names(text_of(code_cells(read(course / "student" / name))))
    _, bound_in_the_book = names(text_of(code_cells(read(BOOK / name))))
    assert (used - bound) & bound_in_the_book == set()


@each_chapter
def test_the_instructor_has_the_outputs_and_open_solutions(course, name):
    copy = read(course / "instructor" / name)
    nbformat.validate(copy)
    outputs = [[cell.outputs for cell in code_cells(n)] for n in (copy, read(BOOK / name))]
    assert outputs[0] == outputs[1]
    for cell in copy.cells:
        if has_tag(cell, "solution"):
            assert "dropdown" not in cell.source
            assert "jupyter" not in cell.metadata


@pytest.mark.parametrize("reader", ["student", "instructor"])
def test_no_link_is_dead(course, reader):
    assert list(dead_links(course / reader)) == []


def test_only_links_to_the_guide_are_taken_from_students(course):
    welcome = [links_and_targets(f / CHAPTERS[0].name)[0] for f in (BOOK, course / "student")]
    assert {link.partition("#")[0] for link in {*welcome[0]} - {*welcome[1]}} == {"teaching.md"}


def test_dead_links_are_noticed(tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    (tmp_path / "outside.md").write_text("# Outside")
    (folder / "b.md").write_text("## A heading")
    dead = ["c.md", "b.md#other", "#a-heading", "../outside.md"]
    links = " ".join(f"[it]({link})" for link in [*dead, "b.md#a-heading"])
    (folder / "a.md").write_text(links + " {eq}`eq-x` {eq}`eq-y`\n\n$$\ny\n$$ (eq-y)")
    assert list(dead_links(folder)) == [f"a.md: {link}" for link in [*dead, "#eq-x"]]


def test_the_api_page_names_what_it_cannot_show(course):
    page = (course / "student/api.md").read_text("utf-8")
    assert re.search(r"`help` describes .*`prkm.PRKM`", page)
    assert not re.search(r"\{\w+\}`|eval-rst|describes \.", page)
