"""Read and fill in Moodle's grading worksheet and Canvas's exported gradebook."""

import csv
import html
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tools.roster import Person, Roster, may_be_same, parse_list, read_text
from tools.submitted_files import printable

BOM = "\ufeff"
HEADINGS = (
    ("moodle", {"identifier", "grade", "last modified (grade)"}),
    ("canvas", {"student", "id", "section"}),
    ("canvas", {"lastname", "firstname", "id", "section"}),
)
NAMES = ("full name", "student", "lastname", "firstname")
NUMBERS = ("id number", "sis user id", "email address", "sis login id", "username")
# Canvas's words in place of a score.
NOT_GRADED = {"EX": "the student is excused", "N/A": "Canvas takes no grade for this student"}


@dataclass(frozen=True)
class Grade:
    name: str
    id: str
    platform: str
    mark: float
    out_of: float
    feedback: str = ""


@dataclass
class Filled:
    content: bytes
    filled: int
    notes: list[str] = field(default_factory=list)


@dataclass
class Sheet:
    platform: str
    rows: list[list[str]]
    delimiter: str

    @property
    def headings(self) -> list[str]:
        return [heading.strip().casefold() for heading in self.rows[0]]

    def cell(self, line: int, heading: str) -> str:
        """Return a cell's text, or nothing if the sheet has no such column."""
        if heading not in self.headings:
            return ""
        return printable(self.rows[line][self.headings.index(heading)]).strip()


def read_roster(path: Path) -> Roster:
    """Read an exported grade sheet, or else a list with a student on each line."""
    text = read_text(path)
    sheet = _parse(text)
    roster = _roster(sheet) if sheet else parse_list(text)
    if not roster.people:
        raise ValueError(f"the roster {path} has no students")
    return roster


def fill(
    sheet: Path, grades: Iterable[Grade], *, week: int, column: str | None = None
) -> Filled:
    """Enter each grade in its student's row. ``column`` names an assignment in Canvas."""
    text = read_text(sheet)
    table = _parse(text)
    if not table:
        raise ValueError(
            f"the first row of {sheet} has neither the headings of Moodle's grading worksheet "
            "(Identifier, Grade, Last modified (grade)) nor those of Canvas's gradebook "
            "(Student, ID, Section); export it again, with the site's language set to English"
        )
    if table.platform == "canvas":
        place = _assignment(table, week, column)
        notes = [f"The grades are in the column {table.rows[0][place]!r}."]
    else:
        place, notes = table.headings.index("grade"), _moodle_notes(table)
    filled = 0
    for person, grade in _matched(_roster(table), grades, notes).items():
        if reason := _why_locked(table, person.line, place):
            notes.append(f"Not placed: {person.name}: {reason}.")
        else:
            notes += _enter(table, person, place, grade)
            filled += 1
    return Filled(_content(table, text), filled, notes)


def _parse(text: str) -> Sheet | None:
    """Return the sheet, if its first row has the headings that a platform needs."""
    text = text.removeprefix(BOM)
    # Moodle puts online text in a cell, with any pictures that were pasted into it.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for delimiter in ",;\t":
        first = next(csv.reader(text.splitlines()[:1], delimiter=delimiter), [])
        for platform, needed in HEADINGS:
            sheet = Sheet(platform, [first], delimiter)
            if needed <= set(sheet.headings):
                return Sheet(platform, _rows(text, delimiter), delimiter)
    return None


def _rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} of the sheet is damaged: {error}") from None
    for number, row in enumerate(rows, 1):
        if "".join(row).strip() and len(row) != len(rows[0]):
            raise ValueError(
                f"row {number} of the sheet has {len(row)} cells under {len(rows[0])} "
                "headings; export it again"
            )
    return rows


def _content(sheet: Sheet, original: str) -> bytes:
    output = io.StringIO(newline="")
    ending = "\r\n" if original.partition("\n")[0].endswith("\r") else "\n"
    csv.writer(output, delimiter=sheet.delimiter, lineterminator=ending).writerows(sheet.rows)
    return (BOM * original.startswith(BOM) + output.getvalue()).encode()


def _roster(sheet: Sheet) -> Roster:
    people = {}
    for line, row in enumerate(sheet.rows):
        if line and "".join(row).strip() and (person := _person(sheet, line)):
            if person.id in people:
                raise ValueError(
                    f"rows {people[person.id].line + 1} and {line + 1} of the sheet "
                    f"have the same id, {person.id}"
                )
            people[person.id] = person
    if not people:
        raise ValueError("the sheet has no students")
    return Roster(list(people.values()), sheet.platform)


def _person(sheet: Sheet, line: int) -> Person | None:
    name = ", ".join(filter(None, (sheet.cell(line, heading) for heading in NAMES)))
    if sheet.platform == "canvas" and name in ("", "Points Possible", "Student, Test"):
        return None
    identifier = sheet.cell(line, "identifier" if sheet.platform == "moodle" else "id")
    found = re.fullmatch(r"\D*(\d+)", identifier)
    if not found:
        raise ValueError(
            f"row {line + 1} of the sheet has {identifier!r} for an id; export it again"
        )
    numbers = tuple(filter(None, (sheet.cell(line, heading) for heading in NUMBERS)))
    group = sheet.cell(line, "group") if sheet.platform == "moodle" else ""
    return Person(name or identifier, found[1], numbers, group, line)


def _moodle_notes(sheet: Sheet) -> list[str]:
    if "maximum grade" not in sheet.headings:
        raise ValueError(
            "the worksheet has no column 'Maximum grade'; set the assignment's grade type "
            "to Point, and download the worksheet again"
        )
    if sheet.headings.count("grade") > 1:
        raise ValueError("the worksheet has more than one column 'Grade'; download it again")
    notes = []
    if "feedback comments" not in sheet.headings:
        notes.append("The feedback is left out, since Feedback comments are turned off.")
    if sheet.delimiter != ",":
        notes.append(f"Moodle expects commas; on uploading, choose {sheet.delimiter!r}.")
    return notes


def _assignment(sheet: Sheet, week: int, column: str | None) -> int:
    """Return the place of the Canvas column that was asked for, or else of the week's."""
    points = sheet.rows[_points_line(sheet)]
    titles = {
        place: found
        for place, heading in enumerate(sheet.rows[0])
        if (found := re.fullmatch(r"(.*) \(\d+\)", printable(heading).strip()))
        and "read only" not in points[place]  # as in "Final Score (2027)"
    }
    wanted = printable(column or "").strip().casefold()
    places = [
        place
        for place, title in titles.items()
        if wanted in (title[0].casefold(), title[1].casefold())
        or (not wanted and _is_homework(title[1], week))
    ]
    if len(places) != 1:
        name = repr(column) if column else f"like 'Homework {week}'"
        choices = ", ".join(repr(titles[place][0]) for place in places or titles)
        raise ValueError(
            f"the sheet has {len(places) or 'no'} assignments named {name}; "
            + (f"give COLUMN= one of {choices}" if titles else "publish one, and export again")
        )
    return places[0]


def _is_homework(title: str, week: int) -> bool:
    number = rf"[\s#_-]*0*{week}(?!\w|[.-]\d)"
    pattern = rf"(homework|hw|assignment)(\W*week)?{number}|week{number}\W*(homework|hw|$)"
    return bool(re.match(pattern, title, re.IGNORECASE))


def _points_line(sheet: Sheet) -> int:
    for line, row in enumerate(sheet.rows):
        if row and row[0].strip() == "Points Possible":
            return line
    raise ValueError("the sheet has no row 'Points Possible'; export it again")


def _matched(roster: Roster, grades: Iterable[Grade], notes: list[str]) -> dict[Person, Grade]:
    """Return each person's grade, and add a note for each grade that is left out."""
    claims = defaultdict(list)
    for grade in grades:
        if not 0 <= grade.mark <= grade.out_of or not grade.out_of:
            raise ValueError(f"{grade.name} has {grade.mark:g} of {grade.out_of:g}")
        try:
            for person in roster.find(grade.name, grade.id, grade.platform):
                claims[person].append(grade)
        except LookupError as reason:
            notes.append(f"Not placed: {grade.name}: {reason}.")
    for person, rivals in claims.items():
        if len(rivals) > 1:
            reason = f"{len(rivals)} grades belong to the row of {person.name}; keep one"
            notes += [f"Not placed: {grade.name}: {reason}." for grade in rivals]
    return {person: rivals[0] for person, rivals in claims.items() if len(rivals) == 1}


def _why_locked(sheet: Sheet, line: int, place: int) -> str:
    if sheet.cell(line, "grade can be changed").casefold() == "no":
        return "the grade is locked or overridden in Moodle's gradebook"
    return NOT_GRADED.get(sheet.rows[line][place].strip().upper(), "")


def _enter(sheet: Sheet, person: Person, place: int, grade: Grade) -> list[str]:
    """Write a grade and its feedback, and return what the lecturer should know."""
    row, notes = sheet.rows[person.line], []
    old, row[place] = row[place].strip(), _scaled(grade, _maximum(sheet, person.line, place))
    if old and old != row[place]:
        notes.append(f"{person.name}: {row[place]} replaces the grade {old}.")
    if not any(may_be_same(grade.name, name) for name in (person.name, *person.numbers)):
        notes.append(f"{person.name} gets the grade of {grade.name}.")
    if sheet.platform == "moodle" and grade.feedback and "feedback comments" in sheet.headings:
        comments = sheet.headings.index("feedback comments")
        if row[comments].strip():
            notes.append(f"{person.name}: the feedback replaces an earlier comment.")
        row[comments] = _as_html(grade.feedback)
    return notes


def _maximum(sheet: Sheet, line: int, place: int) -> str:
    if sheet.platform == "moodle":
        return sheet.cell(line, "maximum grade")
    return sheet.rows[_points_line(sheet)][place].strip()


def _scaled(grade: Grade, maximum: str) -> str:
    """Scale a mark to the maximum, and write it with the maximum's decimal separator."""
    is_number = re.fullmatch(r"(?!\d[.,]\d{3}$)\d+([.,]\d+)?", maximum)  # 1,000 is ambiguous
    points = float(maximum.replace(",", ".")) if is_number else 0
    if not points:
        raise ValueError(
            f"the assignment's maximum is {maximum!r}; it must be a positive number of "
            "points, such as 20.00"
        )
    text = f"{grade.mark / grade.out_of * points:.2f}"
    return text.replace(".", ",") if "," in maximum else text


def _as_html(text: str) -> str:
    """Moodle shows a comment as HTML. The tag also stops a spreadsheet from running it."""
    return f"<p>{'<br>'.join(html.escape(text.strip(), quote=False).splitlines())}</p>"
