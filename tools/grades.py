"""Turn a completed marks.xlsx into feedback, and fill in Moodle's or Canvas's grade sheet."""

import argparse
from pathlib import Path

from tools.feedback import feedback, write_feedback
from tools.folders import new_folder
from tools.gradesheets import Filled, Grade, fill
from tools.marks_table import PARTS, Marks, Row, read_workbook

USAGE = """make grades MARKS=marks/week-03/marks.xlsx [SHEET=export.csv] [COLUMN="Homework 3"]
   or: %(prog)s marks [--sheet file] [--column name]"""


def why_held(row: Row) -> str:
    """Say why a row's mark cannot be released yet, if it cannot."""
    if row.doubt:
        return "the name is in doubt; check it, and empty the cell 'name in doubt'"
    missing = [part for part in PARTS if part not in row.marks]
    return f"no mark for {', '.join(missing)}" if missing else ""


def released(marks: Marks) -> list[Row]:
    return [row for row in marks.rows if not why_held(row)]


def fill_sheet(marks: Marks, sheet: Path, column: str | None) -> Filled:
    out_of = sum(marks.out_of.values())
    grades = [
        Grade(row.name, row.id, row.platform, row.total, out_of, feedback(marks, row))
        for row in released(marks)
    ]
    if not grades:
        raise ValueError("no row is complete; enter the written marks, and save the workbook")
    return fill(sheet, grades, week=marks.week, column=column)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.grades", USAGE, description=__doc__)
    parser.add_argument("marks", help="the workbook, with the written marks entered")
    parser.add_argument("--sheet", help="the CSV file that Moodle or Canvas exported")
    parser.add_argument("--column", help="the assignment's name in Canvas")
    options = parser.parse_args(arguments)
    if not options.marks:
        parser.error("no workbook was given, such as MARKS=marks/week-03/marks.xlsx")
    workbook = Path(options.marks).expanduser()
    sheet = Path(options.sheet).expanduser() if options.sheet else None
    try:
        marks = read_workbook(workbook)
        for row in filter(why_held, marks.rows):
            print(f"Held back: {row.name}: {why_held(row)}.")
        filled = fill_sheet(marks, sheet, options.column) if sheet else None
    except (OSError, ValueError) as error:
        parser.error(str(error))
    with new_folder(workbook.with_name("final")) as folder:
        write_feedback(marks, released(marks), folder)
        if filled:
            (folder / "import.csv").write_bytes(filled.content)
            print(*filled.notes, f"Grades filled in: {filled.filled}.", sep="\n")
            print(f"Upload {folder / 'import.csv'} to the platform.")
    print(f"The totals and the feedback are in {folder}.")


if __name__ == "__main__":
    main()
