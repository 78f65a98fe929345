"""Mark the code and the numbers of a week's homework, and collect its written answers.

This runs the students' code with your rights. It is not a sandbox.
"""

import argparse
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from teaching.course import open_course
from teaching.homework import WEEKS, Homework, homework
from tools.autograding import Result, autograde, other_work
from tools.feedback import write_feedback
from tools.folders import new_folder
from tools.marks_table import Marks, Row, write_workbook
from tools.submissions import Student, doubt_unsigned, find_students, remarks_on
from tools.written_answers import written_page

USAGE = """make marks WEEK=3 FROM="folder or zip" [ROSTER=file] [LIMIT=seconds] [PRIVATE=folder]
   or: %(prog)s week submissions [--roster file] [--seconds n] [--private folder]
       [--into folder]"""
# A student may hand in a whole folder.
MOST_FAULTS = 3


def mark_student(week: Homework, student: Student, seconds: float) -> Row:
    """Mark each file. The best counts, since downloads lose their dates."""
    row = Row(student.name, student.id, platform=student.platform)
    row.doubt = " ".join(student.doubts)
    faults = [f"{file.path} {file.fault}." for file in student.files if file.fault]
    if len(faults) > MOST_FAULTS:
        faults[MOST_FAULTS:] = [f"{len(faults) - MOST_FAULTS} more files were not marked."]
    results = [autograde(week, file, seconds) for file in student.notebooks]
    if not results:
        row.notes = row.reasons = (
            "\n".join(faults) or "No submission was found under this name."
        )
        return row
    best = max(results, key=lambda result: result.total)
    notes = [*remarks_on(student, best.file), *_to_look_at(week, best), *faults]
    if len(results) > 1:
        totals = ", ".join(f"{result.file.path} ({result.total})" for result in results)
        notes.append(f"The best of {len(results)} files counts: {totals}.")
    row.marks, row.reasons, row.notes = best.marks, "\n".join(best.reasons), "\n".join(notes)
    row.signature, row.file = best.file.signature, str(best.file.path)
    return row


def _to_look_at(week: Homework, result: Result) -> Iterator[str]:
    if result.has_errors:
        yield "Some of its code did not run, which may have cost marks."
    if re.search(r"\b(from|import)\s+teaching\b", "\n".join(result.file.cells)):
        yield "It imports from the folder that holds the solutions."
    texts = "\n".join(result.file.texts)
    asked = [week.problem.statement, week.analysis.statement, week.derivation.question]
    if texts and not all(question in texts for question in asked):
        yield "Its questions differ from those that it was marked on."


def mark(week: Homework, students: list[Student], folder: Path, seconds: float) -> Marks:
    marks = Marks(week.week, week.parts, [])
    automatic = week.parts["code"] + week.parts["numbers"]
    for student in students:
        row = mark_student(week, student, seconds)
        marks.rows.append(row)
        outcome = f"{sum(row.marks.values())}/{automatic}" if row.marks else "not marked"
        remarks = [*student.doubts, *row.notes.splitlines()]
        print(f"{outcome:>10}  {row.name}", *remarks, sep="\n" + " " * 14, flush=True)
    write_workbook(marks, folder / "marks.xlsx")
    write_feedback(marks, marks.rows, folder)
    (folder / "written.html").write_text(written_page(week, students), "utf-8")
    return marks


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    message = f"the limit must be a positive number of seconds, not {text!r}"
    raise argparse.ArgumentTypeError(message)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tools.mark", USAGE, description=__doc__)
    parser.add_argument("week", help=f"a number from {WEEKS[0]} to {WEEKS[-1]}")
    parser.add_argument("submissions", help="a folder, a zip file or one notebook")
    parser.add_argument("--roster", help="an exported grade sheet, or a student on each line")
    parser.add_argument("--seconds", type=_seconds, default=30, help="per case (default 30)")
    parser.add_argument("--private", default="private", help="the folder of the course key")
    parser.add_argument("--into", default="marks", help="where results go (default marks)")
    return parser


def _inputs(options: argparse.Namespace, into: Path) -> tuple[Homework, list[Student]]:
    source = Path(options.submissions).expanduser()
    if not options.week.isdecimal() or int(options.week) not in WEEKS:
        advice = f"not {options.week!r}" if options.week else "such as WEEK=3"
        raise ValueError(f"the week must be a number from {WEEKS[0]} to {WEEKS[-1]}, {advice}")
    if not options.submissions:
        raise ValueError('no folder of submissions was given, such as FROM="Downloads/week 3"')
    if not source.exists():
        raise ValueError(
            f"there is no folder or file {str(source)!r}; quote a path with spaces"
        )
    if into.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"the results would go inside {source}; give the submissions a folder")
    course = open_course(Path(options.private).expanduser())
    if (name := f"homework/week_{int(options.week):02}.py") in course.private_files():
        print(f"Using your own {name}.")
    week = homework(int(options.week), course)
    roster = Path(options.roster).expanduser() if options.roster else None
    students = find_students(source, roster, partial(other_work, week))
    if not any(student.files for student in students):
        raise ValueError(f"{source} has no files")
    if not roster:
        doubt_unsigned(students)
    return week, students


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    into = Path(options.into).expanduser()
    try:
        week, students = _inputs(options, into)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(f"Marking {week.name}. This runs the students' code with your rights.")
    with new_folder(into / week.name) as folder:
        rows = mark(week, students, folder, options.seconds).rows
    marked, in_doubt = (
        sum(bool(row.marks) for row in rows),
        sum(bool(row.doubt) for row in rows),
    )
    print(f"Marked: {marked}. Not marked: {len(rows) - marked}. Names in doubt: {in_doubt}.")
    print(f"Next, read {folder / 'written.html'}, enter its marks in marks.xlsx, and run:")
    print(f'  make grades MARKS="{folder / "marks.xlsx"}" SHEET="the exported grade sheet"')


if __name__ == "__main__":
    main()
