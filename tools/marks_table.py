"""A week's marks, and the workbook in which the lecturer completes them."""

import math
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils.exceptions import InvalidFileException
from openpyxl.worksheet.worksheet import Worksheet

PARTS = ("code", "numbers", "interpretation", "derivation")
# The columns of text, each with its field of Row and its width. The marks follow the second.
TEXTS = {
    "student": ("name", 26),
    "id": ("id", 10),
    "comment": ("comment", 36),
    "name in doubt": ("doubt", 44),
    "to look at": ("notes", 44),
    "marks lost": ("reasons", 80),
    "signed": ("signature", 26),
    "platform": ("platform", 12),
    "file": ("file", 60),
}
FIRST_MARK = 2
TO_FILL = PatternFill("solid", fgColor="FFF2CC")


@dataclass
class Row:
    """One student. ``marks`` holds the parts that have been marked."""

    name: str
    id: str = ""
    marks: dict[str, float] = field(default_factory=dict)
    comment: str = ""
    doubt: str = ""
    notes: str = ""
    reasons: str = ""
    signature: str = ""
    platform: str = ""
    file: str = ""
    penalty: float = 0

    @property
    def total(self) -> float | None:
        """A part that is not marked yet is not a zero."""
        is_marked = len(self.marks) == len(PARTS)
        return max(0, sum(self.marks.values()) - self.penalty) if is_marked else None


@dataclass
class Marks:
    week: int
    out_of: dict[str, float]
    rows: list[Row]

    def table(self) -> list[list[str | float | None]]:
        """Return the headings, and then a line for each student."""
        parts = [f"{part} ({self.out_of[part]:g})" for part in PARTS]
        lines = [[*TEXTS]]
        lines[0][FIRST_MARK:FIRST_MARK] = [*parts, "penalty", "total"]
        for row in self.rows:
            line = [getattr(row, name) for name, _ in TEXTS.values()]
            numbers = [*map(row.marks.get, PARTS), row.penalty or None, row.total]
            line[FIRST_MARK:FIRST_MARK] = numbers
            lines.append(line)
        return lines


def write_workbook(marks: Marks, path: Path) -> None:
    workbook = Workbook()
    sheet = workbook.active
    sheet.title, sheet.freeze_panes = f"week {marks.week}", "B2"
    for line in marks.table():
        sheet.append(line)
    _format(sheet)
    for line in sheet.iter_rows(min_row=2, min_col=FIRST_MARK + 1):
        *parts, penalty, total = line[: len(PARTS) + 2]
        span = f"{parts[0].coordinate}:{parts[-1].coordinate}"
        earned = f"MAX(0,SUM({span})-{penalty.coordinate})"
        total.value = f'=IF(COUNT({span})={len(PARTS)},{earned},"")'
        for cell in parts:
            if cell.value is None:
                cell.fill = TO_FILL
    workbook.save(path)


def _format(sheet: Worksheet) -> None:
    for heading, *cells in sheet.columns:
        _, width = TEXTS.get(heading.value, ("", len(heading.value) + 3))
        sheet.column_dimensions[heading.column_letter].width = width
        heading.font = Font(bold=True)
        for cell in cells:
            cell.alignment = Alignment(vertical="top", wrap_text=True)
            if heading.value in TEXTS:  # so that 007 and =A1 stay as they are
                cell.data_type, cell.number_format = "s", "@"


def read_workbook(path: Path) -> Marks:
    """Read the workbook back. Its rows and columns may have been moved, and others added."""
    try:
        workbook = load_workbook(path, data_only=True)
    except (BadZipFile, InvalidFileException, KeyError):
        raise ValueError(
            f"{path} is not a workbook; keep marks.xlsx in Excel's format"
        ) from None
    titles = [title for title in workbook.sheetnames if re.fullmatch(r"week \d+", title)]
    if len(titles) != 1:
        raise ValueError(f"{path} must have one sheet with a name such as 'week 3'")
    headings, *lines = [*workbook[titles[0]].values] or [()]
    columns, out_of = _columns([_plain(_text(heading)) for heading in headings])
    rows = []
    for number, line in enumerate(lines, 2):
        cells = {name: _text(line[place]) for name, place in columns.items()}
        if any(cells.values()):
            rows.append(_row(cells, out_of, number))
    return Marks(int(titles[0].split()[1]), out_of, rows)


def _columns(headings: list[str]) -> tuple[dict[str, int], dict[str, float]]:
    """Return the place of each column, and the maximum that each part's heading gives."""
    columns, out_of = {}, {}
    for name in (*TEXTS, *PARTS, "penalty", "total"):
        pattern = rf"{name} \((\d+(?:\.\d+)?)\)" if name in PARTS else name
        found = {place: re.fullmatch(pattern, text) for place, text in enumerate(headings)}
        places = [place for place, match in found.items() if match]
        if len(places) != 1:
            raise ValueError(f"the workbook's first row must head one column with {name!r}")
        columns[name] = places[0]
        if name in PARTS:
            out_of[name] = float(found[places[0]][1])
    return columns, out_of


def _row(cells: dict[str, str], out_of: dict[str, float], number: int) -> Row:
    row = Row(**{name: cells[heading] for heading, (name, _) in TEXTS.items()})
    place, most = f"row {number} ({row.name})", sum(out_of.values())
    for part in filter(cells.get, PARTS):
        row.marks[part] = _mark(cells, part, out_of[part], place)
    if cells["penalty"]:
        row.penalty = _mark(cells, "penalty", most, place)
    if cells["total"]:
        total = _mark(cells, "total", most, place)
        if row.total is None or not math.isclose(total, row.total, abs_tol=1e-6):
            raise ValueError(
                f"{place} has the total {total:g}, which its marks do not give; empty that "
                "cell, give all four marks, and enter any deduction under 'penalty'"
            )
    return row


def _mark(cells: dict[str, str], column: str, most: float, place: str) -> float:
    text = _plain(cells[column]).replace(",", ".")
    if not re.fullmatch(r"\d*\.?\d+", text) or float(text) > most:
        raise ValueError(
            f"{place} has {cells[column]!r} for {column}, "
            f"which is not a mark from 0 to {most:g}"
        )
    return float(text)


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _plain(text: str) -> str:
    """Return text in lower case, without the full-width forms of East Asian keyboards."""
    return unicodedata.normalize("NFKC", text).casefold()
