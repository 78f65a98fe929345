"""Read a table from a file of any usual format.

A text file or a worksheet is read in three steps: into a grid of text cells, from the grid to
the table that it contains (see :mod:`prkm.io.layout`), and from text to numbers and dates (see
:mod:`prkm.data.parsers`). SPSS, Stata and SAS files record their own layout and types.
"""

import re
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from prkm.arrays import Array
from prkm.data.numbers import (
    UNCERTAIN_MARKERS,
    as_number,
    is_marker,
    is_number,
    sentinel_limits,
)
from prkm.data.parsers import DATE, parse, parse_numbers
from prkm.data.validation import check_choice, check_columns
from prkm.io.formats import LABELLED, WORKBOOKS, read_csv, read_labelled, read_workbook
from prkm.io.layout import find_table, warn
from prkm.parallel import listed

# Every cell is first held as a Python string, which takes about ten times the file's size.
MAX_BYTES = 200 * 10**6
# The start of a date such as 01/02/2024, where the day and the month may come in either order.
DAY_AND_MONTH = re.compile(r"^(\d\d?)[-/.](\d\d?)[-/.]")


def read_table(
    path: str | PathLike[str],
    *,
    missing: Any = None,
    sheet: str | int | None = None,
    text: Collection[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    header: bool | None = None,
    skip_lines: Collection[int] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, SPSS, Stata or SAS file, as people save them.

    Few files need an option. A number or a date that has two readings raises an error, and
    any other uncertain reading draws a ``UserWarning``. Both name the line, the value and the
    option.

    Parameters
    ----------
    path : str or path
        A file of up to 200 MB. Its suffix gives the format, and any unknown one means text.
    missing : value, list or dict, optional
        Codes for a missing value, such as -99 or ``"refused"``, or a dict of them by column.
        Blank cells are always missing, and so are ``NA``, ``.`` and the like among numbers.
        Among words, ``None`` is an answer; so is ``NA``, unless the file writes it for missing
        numbers and the column has neither blanks nor other codes in capitals. A number that
        looks like a sentinel code but is not listed here is kept, with a warning.
    sheet : str or int, optional
        A worksheet's name, or its position from 0. By default, the largest visible one.
    text : list of str, optional
        Columns to keep as typed. Those with leading zeros, such as ``007``, always are.
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as ``1,234`` that the file does not settle.
        Thousands separators, currency signs and percent signs are dropped, and so is a unit
        that every number of a column has, as in ``39.1 mm``, and a footnote mark, as in
        ``9.6 e``. A duration such as ``1:07:51`` becomes seconds, and ``<0.5`` half of that
        detection limit.
    day_first : bool, optional
        The order in dates such as ``01/02/2024``, where their column does not settle it.
    header : bool, optional
        Whether the first row holds names. By default it does, unless it looks like data.
    skip_lines : list of int, optional
        The lines to leave out, counted from 1. By default: titles, units, totals and notes.
    separator, encoding : str, optional
        Those of a text file, if they are detected wrongly.

    Returns
    -------
    DataFrame
        Numbers, dates and text. A column of SPSS or Stata whose values all have labels is
        categorical, in the order of its codes. It is ordered if SPSS calls it ordinal or
        scale, and always from Stata, which does not record the difference.

    Examples
    --------
    >>> frame = read_table("survey.xlsx", missing=-99)  # doctest: +SKIP
    """
    return read_with_cells(SimpleNamespace(**locals()))[0]


def read_with_cells(options: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table that :func:`read_table` gives, and its cells as they were typed.

    ``options`` has an attribute for each of that function's parameters.
    """
    path, decimal, separator = Path(options.path).expanduser(), options.decimal, None
    check_choice("decimal", decimal, [None, ".", ","])
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"The file is over {MAX_BYTES // 10**6} MB. Read it with pandas.")
    if (suffix := path.suffix.lower()) in LABELLED:
        values, meta = read_labelled(path, options.encoding)
        frame = _apply_labels(values, meta, options.missing, suffix == ".dta")
        _warn_of_sentinels(frame, "Row", range(1, len(frame) + 1))
        return frame, _apply_labels(values, meta, None, False).convert_dtypes()
    if suffix in WORKBOOKS:
        grid = read_workbook(path, options.sheet)
    else:
        grid, separator = read_csv(path, options.encoding, options.separator)
    table, lines = find_table(grid, options.header, options.skip_lines)
    check_columns("text=", text := listed("text", options.text), table)
    codes = _missing_codes(options.missing, table)
    columns = [TextColumn(x, table[x], lines, codes[x], x in text) for x in table]

    # The numeric columns show the file's conventions, which then apply to all columns.
    numeric = [column for column in columns if column.parsed.readings]
    marks = {decimal} if decimal else _decimal_marks(numeric, separator)
    markers = {m for x in numeric for m in x.markers if m.lower() not in UNCERTAIN_MARKERS}
    converted = {x.name: x.convert(marks, markers, options.day_first) for x in columns}
    _warn_of_sentinels(frame := pd.DataFrame(converted), "Line", lines)
    return frame, pd.DataFrame(table, dtype=object)


class TextColumn:
    """One column of a text file or a worksheet, on its way to numbers, dates or words.

    Parameters
    ----------
    name : str
        The column's name.
    cells : ndarray of str
        The cells as typed.
    lines : list of int
        The line number of each cell.
    codes : list
        The user's codes for a missing value.
    as_typed : bool
        Whether the user asked to keep the column as text.

    Attributes
    ----------
    markers : set of str
        The cells such as ``NA`` that may mark a missing value.
    values : list of str
        The other distinct cells, which ``parsed`` describes.
    positions : ndarray
        The position of each cell in ``values``, or −1 for a marker or a blank.
    """

    def __init__(
        self, name: str, cells: Array, lines: list[int], codes: list[Any], as_typed: bool
    ) -> None:
        self.name, self.lines, self.codes, self.as_typed = name, lines, codes, as_typed
        self.cells = np.where(pd.Series(cells).isin(codes), "", cells) if codes else cells
        positions, distinct = pd.factorize(self.cells)
        is_value = np.array([not is_marker(cell) for cell in distinct])
        self.values, self.markers = distinct[is_value].tolist(), set(distinct[~is_value]) - {""}
        self.positions = np.where(is_value, is_value.cumsum() - 1, -1)[positions]
        self.parsed = parse([] if as_typed else self.values, len(cells))

    def convert(self, marks: set[str], markers: set[str], day_first: bool | None) -> Any:
        """Return the column as an array, given the file's decimal marks and missing markers."""
        if self.as_typed:
            return [cell or None for cell in self.cells.tolist()]
        if not (self.values or self.markers):
            return np.full(len(self.cells), np.nan)
        if (cell := self.parsed.ambiguous) and not self.parsed.readings:  # such as 4,5
            if "," in marks:
                self.parsed = parse(self.values, len(self.cells), [parse_numbers])
            if marks != {","}:
                problem = "which may be a list of codes or a number with a decimal comma"
                warn(self._describe(cell, problem, "text= for codes, or decimal= to ','"))
        if self.parsed.readings:
            return self._numbers(marks)
        dates = self._dates(day_first) if self.parsed.content == "dates or times" else None
        return self._words(markers) if dates is None else dates

    def _describe(self, cell: str, problem: str, option: str) -> str:
        """Return a message that names a cell's line, its value and the option that decides."""
        line = self.lines[self.cells.tolist().index(cell)]
        return f"Line {line} has {cell!r} in column {self.name!r}, {problem}. Set {option}."

    def _numbers(self, marks: set[str]) -> Array:
        """Return the numbers, as integers if they are whole and none is missing."""
        readings, cell = self.parsed.readings, self.parsed.ambiguous
        fitting = [mark for mark in readings if mark in marks] or list(readings)
        if cell and len(fitting) > 1:
            problem = "whose mark may be a decimal mark or separate thousands"
            raise ValueError(self._describe(cell, problem, "decimal= to '.' or ','"))
        for cell, reading in self.parsed.notes.items():
            warn(self._describe(cell, reading, "text= to keep the column as typed"))
        for cell in sorted(x for x in self.markers if x.lower() in UNCERTAIN_MARKERS):
            warn(self._describe(cell, "read as a missing value", "missing= to confirm it"))
        numbers = np.append(readings[fitting[0]], np.nan)[self.positions]
        # A code of -99 also covers cells such as -99.0, which differ from it as text.
        numbers[np.isin(numbers, [x for x in self.codes if isinstance(x, float)])] = np.nan
        is_whole = (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
        return numbers.astype(np.int64) if is_whole else numbers

    def _dates(self, day_first: bool | None) -> Any:
        """Return the dates, or None if one of them does not exist.

        Each date such as 01/02/2024 is first rewritten with its month in front, so that
        ``day_first`` has no effect on the other forms, such as 2024-01-02.
        """
        found = filter(None, map(DAY_AND_MONTH.match, self.values))
        pairs = {x.string: (int(x[1]), int(x[2])) for x in found if int(x[1]) != int(x[2])}
        # A number above 12 is a day, which settles the order for the whole column.
        orders = {first > second for first, second in pairs.values() if max(first, second) > 12}
        if pairs and not orders and day_first is None:
            problem = "which may begin with the day or the month"
            raise ValueError(self._describe(next(iter(pairs)), problem, "day_first= or text="))
        month_first = r"\2/\1/" if True in (orders or {bool(day_first)}) else r"\1/\2/"
        texts = [DAY_AND_MONTH.sub(month_first, cell) for cell in self.values]
        has_zone = any(x["zone"] for x in map(DATE.fullmatch, self.values) if x)
        dates = pd.to_datetime(texts, format="mixed", utc=has_zone, errors="coerce")
        is_valid = len(orders) < 2 and not dates.hasnans
        return dates.array.take(self.positions, allow_fill=True) if is_valid else None

    def _words(self, markers: set[str]) -> list[str | None]:
        """Return the text. ``markers`` are what this file writes for missing numbers."""
        words = [cell for cell in self.values if not is_number(cell)]
        if 0 < len(words) < len(self.values) / 2 and self.parsed.content != "lists of choices":
            problem = "among numbers, so the column was kept as text"
            warn(self._describe(words[0], problem, "missing= if it marks a missing value"))
        cells = self.cells.tolist()
        # Beside US and DE, NA is Namibia. Beside blanks, it is not how missing text is written.
        is_literal = "" in cells or any(len(x) > 1 and x.isupper() for x in self.values)
        missing = [] if is_literal else sorted(self.markers & markers)
        for cell in missing:
            problem = "read as a missing value, as it is in the numeric columns"
            warn(self._describe(cell, problem, "missing= to confirm it, or text= to keep it"))
        return [None if cell in missing else cell or None for cell in cells]


def _decimal_marks(columns: list[TextColumn], separator: str | None) -> set[str]:
    """Return the decimal marks that the file may be using.

    A column that only one mark can read settles it. Otherwise the point is assumed, unless the
    file has semicolons between its cells or commas in its numbers.
    """
    readings = [column.parsed.readings for column in columns]
    if shown := {mark for marks in readings if len(marks) == 1 for mark in marks}:
        return shown
    has_commas = any("," in cell for column in columns for cell in column.values)
    return {".", ","} if separator == ";" or has_commas else {"."}


def _missing_codes(missing: Any, columns: Collection[str]) -> dict[str, list[Any]]:
    """Return the user's codes for each column, as text and, if they are numbers, as floats."""
    by_name = missing if isinstance(missing, Mapping) else dict.fromkeys(columns, missing)
    check_columns("missing=", by_name, columns)
    codes = {}
    for name in columns:
        texts = [str(x).strip() for x in listed("missing", by_name.get(name)) if x is not None]
        codes[name] = [*texts, *(x for x in map(as_number, texts) if x is not None)]
    return codes


def _warn_of_sentinels(frame: pd.DataFrame, row_word: str, rows: Any) -> None:
    """Warn of each undeclared sentinel code, and name the first of the ``rows`` that has it."""
    numeric = frame.select_dtypes("number", exclude="timedelta").astype(float).set_axis(rows)
    lower, upper = sentinel_limits(numbers := numeric.to_numpy())
    is_code = np.isfinite(numbers) & ((numbers < lower) | (numbers > upper))
    for j in np.flatnonzero(is_code.any(axis=0)).tolist():
        for line, code in numeric.iloc[:, j][is_code[:, j]].drop_duplicates().items():
            warn(
                f"{row_word} {line} has {code:.9g} in column {numeric.columns[j]!r}, apart "
                f"from its other values. If it marks a missing value, set missing={code:.9g}."
            )


def _apply_labels(frame: pd.DataFrame, meta: Any, missing: Any, is_stata: bool) -> pd.DataFrame:
    """Return the values of an SPSS, Stata or SAS file, with its value labels applied."""
    frame = frame.copy()
    for name, codes in _missing_codes(missing, frame.columns).items():
        column, labels = frame[name].infer_objects(), meta.variable_value_labels.get(name, {})
        codes += ["", *(code for code, label in labels.items() if label in codes)]
        frame[name] = column = column.mask(column.astype(object).isin(codes))
        # A scale with only its ends labelled, or an age with a "refused", stays a number.
        if labels and column.dropna().isin(labels).all():
            kept = sorted(labels.keys() - set(codes), key=lambda x: (isinstance(x, str), x))
            levels = list(dict.fromkeys(labels[code] for code in kept))
            is_ordered = is_stata or meta.variable_measure[name] in ("ordinal", "scale")
            frame[name] = pd.Categorical(column.map(labels), levels, is_ordered)
    return frame
