"""Write the homework and the exams into a course."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from teaching.course import Course
from teaching.exams import EXAMS, exam
from teaching.homework import WEEKS, Homework, homework
from tools.exams import exam_page
from tools.homework import key_notebook, student_notebook


def write_assessments(target: Path, course: Course) -> None:
    """The exam papers stay with their keys, since students get their folder in week 1."""
    for week in (homework(number, course) for number in WEEKS):
        _write_homework(week, student_notebook(week), target / "student" / "homework")
        _write_homework(week, key_notebook(week), target / "instructor" / "homework")
    folder = target / "instructor" / "exams"
    folder.mkdir()
    for name in EXAMS:
        drawn = exam(name, course)
        for suffix, with_key in [("", False), ("-key", True)]:
            page = exam_page(drawn, with_key=with_key)
            (folder / f"{name}{suffix}.html").write_text(page, encoding="utf-8")


def write_data(week: Homework, folder: Path) -> None:
    """Put the table where a notebook in this folder reads it."""
    path = folder / week.data_file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(week.analysis.csv)


def _write_homework(week: Homework, notebook: NotebookNode, folder: Path) -> None:
    write_data(week, folder)
    nbformat.write(notebook, folder / f"{week.name}.ipynb")
