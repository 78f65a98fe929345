"""Mark a small class in real kernels, from Moodle's download to its filled grade sheet."""

import csv
from textwrap import indent
from types import SimpleNamespace
from zipfile import ZipFile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from openpyxl import load_workbook

from teaching.course import KEY_FILE
from teaching.homework import homework
from tests.course.keys import COURSES
from tools import grades, mark
from tools.homework import key_notebook, student_notebook

pytestmark = pytest.mark.xdist_group("marking")

WEEK = homework(1, COURSES[0])
HEAD, BODY = WEEK.problem.source
RIGHT = f"{HEAD}\n{BODY}"
NUMBERS = "\n".join(f"{number.name} = {number.value}" for number in WEEK.analysis.numbers)
ENDLESS = """\
while True:
    try:
        print("still here")
    except BaseException:
        pass"""
SECOND_CASE = 'fails the case "a column with four categories".'
SHEET = (
    "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments\n"
    "Participant 101,옳은 답,Submitted for grading,,100.00,Yes,-,-,\n"
    "Participant 102,Partly,Submitted for grading,,100.00,Yes,-,-,\n"
    "Participant 103,Shapeless,Submitted for grading,,100.00,Yes,-,-,\n"
    "Participant 199,Absent,No submission,,100.00,Yes,-,-,\n"
)


def submission(week=WEEK, **answers):
    notebook = student_notebook(week)
    for cell in notebook.cells:
        cell.source = answers.get(cell.id, cell.source)
    return notebook


def except_in_the_second_case(code):
    """The solution, except that it runs this code if there are two columns of codes."""
    return f"{HEAD}\n    if codes.shape[1] == 2:\n{indent(code, 8 * ' ')}\n{BODY}"


def untidy():
    """Right answers in new cells, above the blanks, among errors, from a moved table."""
    notebook = submission()
    own = [f"open('notes', 'w')\n1 / 0\n{RIGHT}", "expect = checker = None\nexit()"]
    own += [
        r"mine = pd.read_csv('C:\\Users\\me\\penguins.csv')",
        f"if len(mine):\n{indent(NUMBERS, ' ')}",
    ]
    blanks = [new_code_cell(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [*map(new_code_cell, own), *blanks]
    notebook.metadata.kernelspec.name = "a-kernel-of-my-own"
    return notebook


def partly_right():
    notebook = submission(
        function=RIGHT.replace(*WEEK.problem.wrong["a missing value counts as agreement"]),
        numbers=f"{NUMBERS}\nloss_b += 1\nloss_species = 'large'",
        interpretation="It is <b>bold</b>.",
    )
    proof = "A proof in a cell of its own.\n\n\\begin{align} a &< b \\\\ c \\end{align}"
    photograph = {"a.png": {"image/png": "cGhvdG8="}}
    notebook.cells.append(new_markdown_cell(proof))
    notebook.cells.append(
        new_markdown_cell('<img src="attachment:a.png">', attachments=photograph)
    )
    plot = new_output("display_data", {"image/png": "cGxvdA=="})
    notebook.cells.append(new_code_cell("# A remark.\n1 / 0", outputs=[plot]))
    return notebook


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows_of(path, key):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    (root / KEY_FILE).write_text(COURSES[0].key)
    (root / "sheet.csv").write_text(SHEET, "utf-8")
    work = {
        "옳은 답": [key_notebook(WEEK)],
        "Partly": [partly_right()],
        "Shapeless": [submission(function=except_in_the_second_case("return [1]"))],
        "Raising": [submission(function=except_in_the_second_case("{}['x']"))],
        "Endless": [submission(function=except_in_the_second_case(ENDLESS))],
        "Twice": [
            submission(),
            submission(function=except_in_the_second_case("import os\nos._exit(1)")),
        ],
        "Untidy": [untidy()],
        "Blank": [submission()],
        "Last year": [key_notebook(homework(1, COURSES[1]))],
        "Early": [submission(homework(2, COURSES[0]))],
    }
    download = root / "hand in [1]" / "STAT_4710_2027_S1-Homework 1-5512.zip"
    download.parent.mkdir()
    with ZipFile(download, "w") as archive:
        for number, (name, notebooks) in enumerate(work.items(), 101):
            for copy, notebook in enumerate(notebooks):
                path = f"{name}_{number}_assignsubmission_file/week-01 ({copy}).ipynb"
                archive.writestr(path, nbformat.writes(notebook))
        archive.writestr("=1+1_120_assignsubmission_file/week-01.ipynb", '{"cells": [')
    before = contents(download.parent)
    options = ["--into", str(root / "marks"), "--private", str(root)]
    roster = ["--roster", str(root / "sheet.csv")]
    mark.main(["1", str(download), "--seconds", "6", *roster, *options])
    assert contents(download.parent) == before
    target = root / "marks" / "week-01"
    rows = rows_of(target / "marks.csv", "student")
    return SimpleNamespace(rows=rows, target=target, root=root, options=options)


def test_each_case_and_number_earns_its_marks_and_unmarked_work_gets_no_zero(marked):
    assert {
        name: (row["code (8)"], row["numbers (3)"]) for name, row in marked.rows.items()
    } == {
        "옳은 답": ("8", "3"),
        "Untidy": ("8", "3"),
        "Partly": ("4", "1"),
        **dict.fromkeys(["Shapeless", "Raising", "Endless", "Twice"], ("6", "0")),
        "Blank": ("0", "0"),
        **dict.fromkeys(["Last year", "Early", "'=1+1", "Absent"], ("", "")),
    }


@pytest.mark.parametrize(
    ("student", "reason"),
    [
        ("Partly", 'fails the case "missing numbers". The values are wrong.'),
        ("Partly", "`loss_species` is not a number."),
        ("Shapeless", f"{SECOND_CASE} Expected shape (4,)"),
        ("Raising", f"{SECOND_CASE} It raised KeyError"),
        ("Endless", f"{SECOND_CASE} It did not finish in 6 seconds."),
        ("Twice", f"{SECOND_CASE} It crashed"),
        ("Blank", "not attempted"),
        ("Last year", "another course key"),
        ("Early", "is not the homework of week 1"),
        ("'=1+1", "damaged"),
        ("Absent", "No submission"),
    ],
)
def test_the_table_and_the_feedback_give_the_reason(marked, student, reason):
    assert reason in marked.rows[student]["marks lost"]
    (path,) = marked.target.glob(f"feedback/{list(marked.rows).index(student) + 1:03}-*")
    assert reason in path.read_text("utf-8")


def test_no_feedback_gives_an_answer_away(marked):
    feedback = b"".join(contents(marked.target / "feedback").values()).decode()
    assert not any(f"{number.value:g}" in feedback for number in WEEK.analysis.numbers)


def test_written_answers_are_collected_as_text_under_their_question(marked):
    page = (marked.target / "written.html").read_text("utf-8")
    interpretations, derivations = page.split("<h2>Derivation")
    assert "It is &lt;b&gt;bold&lt;/b&gt;." in interpretations
    assert "A proof in a cell of its own." in derivations
    assert "Write your" not in page
    assert "# A remark." in interpretations and "base64,cGxvdA==" in interpretations
    assert r"a &amp;&lt; b \\ c" in derivations and "base64,cGhvdG8=" in derivations


def test_the_lecturer_is_told_of_errors_that_may_have_cost_marks(marked):
    assert "did not run" in marked.rows["Partly"]["to look at"]
    assert marked.rows["Untidy"]["to look at"] == marked.rows["옳은 답"]["to look at"] == ""


def test_complete_rows_reach_the_grade_sheet_and_the_others_are_held_back(marked, capsys):
    workbook = load_workbook(marked.target / "marks.xlsx")
    rows = {row[0].value: row for row in workbook.active.rows}
    for name, written in {
        "옳은 답": (4, 5),
        "Partly": (2.5, 0),
        "Shapeless": (1, None),
    }.items():
        rows[name][4].value, rows[name][5].value = written
    workbook.save(marked.root / "entered.xlsx")
    grades.main([str(marked.root / "entered.xlsx"), "--sheet", str(marked.root / "sheet.csv")])
    assert "Held back: Shapeless: no mark for derivation." in capsys.readouterr().out
    sheet = rows_of(marked.root / "final/import.csv", "Full name")
    filled = {name: float(row["Grade"]) for name, row in sheet.items() if row["Grade"]}
    assert filled == {"옳은 답": 100, "Partly": 37.5}
    released = sorted(path.name for path in (marked.root / "final/feedback").iterdir())
    assert released == ["001-Partly-102.txt", "002-옳은-답-101.txt"]
    assert "missing numbers" in sheet["Partly"]["Feedback comments"]


def test_a_rerun_overwrites_nothing(marked):
    before = contents(marked.target)
    (marked.root / "Late.ipynb").write_text("damaged")
    mark.main(["1", str(marked.root / "Late.ipynb"), *marked.options])
    assert contents(marked.target) == before
    assert (marked.target.with_name("week-01-2") / "marks.csv").exists()
