"""Take the numbers on a slide from the chapters' stored outputs.

``{{6: mean | PRKM}}`` is the cell in row "mean" and column "PRKM" of a table in chapter 6.
The levels of a label are joined by `` / ``. ``{{6: PRKM leads by #}}`` is the number at ``#``
in a printed line, and ``*`` stands for any text. Either may end with `` @ some code``, to
search only the cells whose code has that text, and then `` => .0%``, to give a format.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode

from tools.chapters import CHAPTERS, code_cells, has_tag, read

BRACES = re.compile(r"\{\{(?!\{)(.*?)(\}\}|$)", re.MULTILINE)
REFERENCE = re.compile(r"(F?\d+): (.+?)(?: @ (.+?))?(?: => (\S+))?")
# The lookarounds stop it from matching only a part of a number.
NUMBER = r"(?<![\d.+-])(?<!\d,)([-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)(?![.,]?\d)"


@dataclass(frozen=True)
class Printed:
    """A line of output, or a table's cell with its ``row | column``."""

    text: str
    code: str
    place: str = ""


Outputs = dict[str, list[Printed]]


def chapter_name(path: Path) -> str:
    return path.name[:2].upper().lstrip("0")


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def grid(part: Tag) -> list[list[str]]:
    """Return the rows of a table's head or body, repeating each label that spans several."""
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for top, row in enumerate(part("tr")):
        for cell in row(["th", "td"]):
            left = min(set(range(len(rows[top]) + 1)) - rows[top].keys())
            for down in range(int(cell.get("rowspan", 1))):
                for across in range(int(cell.get("colspan", 1))):
                    rows[top + down][left + across] = single_spaced(cell.text)
    return [[row[column] for column in sorted(row)] for row in rows.values()]


def table_cells(table: Tag) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each cell of a table from pandas."""
    if not table.tbody.tr:
        return
    levels = len(table.tbody.tr("th"))
    columns = [" / ".join(filter(None, each)) for each in zip(*grid(table.thead), strict=True)]
    for row in grid(table.tbody):
        for column, text in zip(columns[levels:], row[levels:], strict=True):
            yield f"{' / '.join(row[:levels])} | {column}", text


def printed_by(cell: NotebookNode) -> Iterator[Printed]:
    for output in cell.outputs:
        media = output.get("data", {})
        if 'class="dataframe"' in media.get("text/html", ""):
            table = BeautifulSoup(media["text/html"], "html.parser").table
            yield from (Printed(text, cell.source, place) for place, text in table_cells(table))
        elif media.keys() <= {"text/plain"}:
            lines = output.get("text", media.get("text/plain", "")).splitlines()
            yield from (Printed(single_spaced(line), cell.source) for line in lines)


def find_outputs(paths: list[Path]) -> Outputs:
    """Collect what each chapter prints. Solutions and their checks are left out."""
    return {
        chapter_name(path): [
            printed
            for cell in code_cells(read(path))
            if not any(has_tag(cell, tag) for tag in ("solution", "check", "quiz"))
            for printed in printed_by(cell)
        ]
        for path in paths
    }


def matches(query: str, outputs: list[Printed]) -> list[str]:
    if " | " in query:
        return [each.text for each in outputs if each.place == query]
    if query.count("#") != 1:
        raise ValueError('needs either "row | column" or a line with one #')
    pattern = re.escape(query).replace(r"\*", ".*?").replace(r"\#", NUMBER)
    lines = (each.text for each in outputs if not each.place)
    return [number for line in lines for number in re.findall(pattern, line)]


def look_up(reference: str, outputs: Outputs) -> str:
    """Return the one value that a reference, without its braces, stands for."""
    if not (parts := REFERENCE.fullmatch(reference)):
        raise ValueError('must begin with a chapter, such as "6: " or "F2: "')
    chapter, query, code, style = parts.groups("")
    if chapter not in outputs:
        raise ValueError(f"names chapter {chapter}, which does not exist")
    found = matches(single_spaced(query), [x for x in outputs[chapter] if code in x.code])
    if not found:
        raise ValueError(f'matches nothing; see "python -m tools.slide_numbers {chapter}"')
    if len(found) > 1:
        advice = 'give more of the line, or add " @ " and some of the cell\'s code'
        raise ValueError(f"matches {len(found)} values ({', '.join(found)}); {advice}")
    return formatted(found[0], style)


def formatted(value: str, style: str) -> str:
    if style:
        try:
            value = format(float(value.replace(",", "")), style)
        except ValueError:
            raise ValueError(f'is "{value}", which cannot have the format {style}') from None
    return re.sub(r"^-(?=\d)", "\N{MINUS SIGN}", value)


def fill_numbers(source: str, outputs: Outputs) -> str:
    """Replace every reference in a text by its value."""

    def value(braces: re.Match) -> str:
        try:
            if not braces[2]:
                raise ValueError("is not closed on its line")
            return look_up(braces[1].strip(), outputs)
        except ValueError as error:
            raise ValueError(f"{braces[0]} {error}.") from None

    return BRACES.sub(value, source)


def listing(outputs: list[Printed]) -> Iterator[str]:
    """Yield a chapter's lines and cells, each under the last line of the code that made it."""
    code = None
    for each in outputs:
        if each.code != code:
            code = each.code
            yield f"\n@ {code.splitlines()[-1].strip()}"
        yield f"{each.place}  =  {each.text}" if each.place else each.text


if __name__ == "__main__":
    paths = {chapter_name(path): path for path in CHAPTERS if chapter_name(path)}
    parser = argparse.ArgumentParser(description="List what a slide may take from a chapter.")
    parser.add_argument("chapter", choices=paths)
    chapter = parser.parse_args().chapter
    print(*listing(find_outputs([paths[chapter]])[chapter]), sep="\n")
