"""Write the marks as a CSV file, and as a text for each student."""

import csv
import re
from pathlib import Path

from tools.marks_table import PARTS, Marks, Row


def feedback(marks: Marks, row: Row) -> str:
    """Say what each part earned and why. The lecturer's own notes are left out."""
    lines = [f"Homework {marks.week}", f"{row.name} ({row.id})" if row.id else row.name, ""]
    for part in PARTS:
        earned = f"{row.marks[part]:g} of {marks.out_of[part]:g}" if part in row.marks else None
        lines.append(f"{part.capitalize()}: {earned or 'not marked'}")
    if row.penalty:
        lines.append(f"Penalty: {row.penalty:g}")
    if row.total is not None:
        lines.append(f"Total: {row.total:g} of {sum(marks.out_of.values()):g}")
    return "\n\n".join(filter(None, ["\n".join(lines), row.reasons, row.comment])) + "\n"


def write_feedback(marks: Marks, rows: list[Row], folder: Path) -> None:
    """Write a text for each of these rows, and the whole table."""
    (folder / "feedback").mkdir()
    for number, row in enumerate(rows, 1):
        safe_name = re.sub(r"\W+", "-", f"{row.name[:40]} {row.id[:20]}").strip("-")
        path = folder / "feedback" / f"{number:03}-{safe_name}.txt"
        path.write_text(feedback(marks, row), "utf-8")
    # Excel needs the byte-order mark to read UTF-8.
    with (folder / "marks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(_csv_cell, line) for line in marks.table())


def _csv_cell(value: str | float | None) -> str:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(tuple("=+-@")) else value
    return "" if value is None else f"{value:g}"
