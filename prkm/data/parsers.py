"""Decide what a column of text or objects holds.

:func:`parse` tries the parsers in ``PARSERS`` in order, and the first that accepts the column
decides. ``read_table``, the column types of ``AutoMixture`` and the error messages of the other
estimators all call it, so they agree. To recognise a new form of column, write a function that
returns a :class:`Parsed` or None, and add it to ``PARSERS``.

A parser sees the column's distinct values and the number of its observed cells. Whether it
accepts them must not depend on their order.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from prkm.arrays import Array
from prkm.data.numbers import (
    FOOTNOTE,
    THOUSANDS,
    UNCERTAIN_MARKERS,
    is_marker,
    is_number,
    leading_numbers,
)

# The most levels that a categorical column may have. Each costs a parameter in every cluster.
MAX_LEVELS = 200
# Text is categorical if its levels average this many rows each, and names or free text if not.
MIN_ROWS_PER_LEVEL = 3
# This many levels, as of months or a rating scale, are plausible even in a short table.
FEW_LEVELS = 12
# The most points of a rating scale, such as 1, 2, 3, "4+".
MAX_SCALE_POINTS = 10
# Numbers, or choices, make up more than this share of a column that was meant to hold them.
# The rest may be words such as "refused", or the answers typed under "Other".
MOST = 0.8
# A question has at most this many boxes to tick.
MAX_CHOICES = 50

# Without a space, a letter after a number is more often part of a label, such as 12A.
UNIT = re.compile(r"\d(\s(?![AP]M$)(?:°|[^\W\d_])\S*|[kcmµ][gml]|g|°[CF]|℃)$")
# These match a column's values when NULs stand between them. Digits are a label if any has a
# leading zero or is a telephone number, or if all are too long for a float.
DIGIT_LABEL = re.compile(r"\0(?:0\d+|\+\d{8,})\0|\A(?:\0\d{16,})+\0\Z")
# The forms of a number whose reading the user should know of, with that reading.
NOTES = {
    re.compile(r"\0([<≤][^\0]+)"): "read as half of that detection limit",
    re.compile(r"\0([>≥][^\0]+)"): "read as that limit",
    re.compile(rf"\0(?=[^\0]++(?<!\d))([^\0]+\d{FOOTNOTE})\0"): "read without its footnote",
    re.compile(r"\0(\d++:[^\0]+)"): "read as a duration in seconds",
}
# The boxes that a respondent ticked, as in "Run, Swim". Their codes come in rising order.
CHOICE_SEPARATOR, TWO_CODES = re.compile(r"\s*[,;|]\s*"), re.compile(r"([1-9]\d?),([1-9]\d?)")

DATE_TYPES = (date, np.datetime64, pd.Period)
_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
DATE = re.compile(
    rf"(?:\d{{4}}[-/.] ?\d\d?[-/.] ?\d\d?|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} \d\d?, \d{{4}}|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}})"
    r"(?:[ T]\d\d?:\d\d[\d:.]*(?: ?[AP]M)?(?P<zone> ?(?:Z|UTC|[-+]\d\d:?\d\d))?)?"
)


@dataclass(frozen=True)
class Parsed:
    """What a column holds.

    Attributes
    ----------
    content : str
        ``"numbers"``, ``"dates or times"``, ``"lists of choices"``, ``"categories"`` or
        ``"names, identifiers or free text"``. Messages print it after "holds".
    readings : dict
        The values as floats, for each decimal mark that can read them all, the point first.
        It is empty unless every value is a number.
    unit : str
        The unit that follows every number, if there is one.
    ambiguous : str or None
        A value such as ``1,234`` or ``4,5``, whose meaning depends on the decimal mark.
    notes : dict
        For each unusual form of number, such as ``<0.5``, one value and how it was read.
    """

    content: str
    readings: dict[str, Array] = field(default_factory=dict)
    unit: str = ""
    ambiguous: str | None = None
    notes: dict[str, str] = field(default_factory=dict)


def parse_dates(values: Sequence[Any], n_observed: int) -> Parsed | None:
    """Accept a column with any date object, or with only text in the form of dates."""
    has_objects = any(issubclass(cls, DATE_TYPES) for cls in set(map(type, values)))
    is_text = all(DATE.fullmatch(str(value)) for value in values)
    return Parsed("dates or times") if has_objects or is_text else None


def parse_choices(values: Sequence[Any], n_observed: int) -> Parsed | None:
    """Accept the answers to a multiple-response question, such as "Run, Swim" or "1,4,5".

    The same few choices recur in many combinations. Unlike the parts of a name such as
    "Portland, OR", some come first in one list and later in another.
    """
    if not re.search("[,;|]", "".join(map(str, values))):
        return None
    if all(map(is_number, values)) and len(_code_pairs(values)) <= MAX_SCALE_POINTS / 2:
        return None  # decimal commas, or too few lists to tell from a scale with half points
    lists = [split_choices(value) for value in values]
    counts = np.array([*Counter(choice for own in lists for choice in own).values()])
    has_moved = {x for own in lists for x in own[:1]} & {x for own in lists for x in own[1:]}
    recur = counts[counts > 1].sum() > MOST * counts.sum() and sum(counts > 1) <= MAX_CHOICES
    return Parsed("lists of choices") if has_moved and recur else None


def parse_scale(values: Sequence[Any], n_observed: int) -> Parsed | None:
    """Accept a few repeated labels that only look like numbers, such as "<5" or "4,5"."""
    if not 1 < len(values) <= min(MAX_SCALE_POINTS, n_observed / MIN_ROWS_PER_LEVEL):
        return None
    if pairs := _code_pairs(values):
        return Parsed("categories", ambiguous=pairs[0])
    has_bounds = any(str(value).startswith(tuple("<>≤≥")) for value in values)
    return Parsed("categories") if has_bounds else None


def parse_numbers(values: Sequence[Any], n_observed: int) -> Parsed | None:
    """Accept numbers in one locale and with at most one unit, and columns that nearly are.

    A column that is numeric but for a few values, such as "refused", gets no readings. The
    caller can then name the value that is in the way, which is better than to ignore the
    column or to make a category of each number.
    """
    if DIGIT_LABEL.search(joined := "\0".join(["", *map(str, values), ""])):
        return None
    unit = _unit(values[0])
    if unit and any(_unit(value) != unit for value in values):
        unit = ""
    attempts = {mark: leading_numbers(values, mark, unit) for mark in THOUSANDS}
    if readings := {mark: x for mark, x in attempts.items() if len(x) == len(values)}:
        first, last = readings[min(readings)], readings[max(readings)]
        ambiguous = next((values[int(i)] for i in np.flatnonzero(abs(first - last) > 0)), None)
        notes = {hit[1]: note for form, note in NOTES.items() if (hit := form.search(joined))}
        notes = {values[0]: f"so it is read as numbers of {unit!r}"} if unit else notes
        return Parsed("numbers", readings, unit, ambiguous, notes)
    is_numeric = sum(map(is_number, values)) > MOST * len(values)
    return Parsed("numbers") if is_numeric and len(values) > MAX_SCALE_POINTS else None


def parse_categories(values: Sequence[Any], n_observed: int) -> Parsed | None:
    """Accept a column with few levels for its length, at least one of which is repeated."""
    limit = min(max(n_observed / MIN_ROWS_PER_LEVEL, FEW_LEVELS), MAX_LEVELS, n_observed - 1)
    return Parsed("categories") if len(values) <= limit else None


PARSERS = (parse_dates, parse_choices, parse_scale, parse_numbers, parse_categories)


def parse(values: Sequence[Any], n_observed: int, chain: Sequence[Any] = PARSERS) -> Parsed:
    """Return the result of the first parser that accepts a column. The last resort is text.

    Parameters
    ----------
    values : sequence
        The column's distinct values, without the blank ones. Text should be stripped. The
        parsers do not see markers such as ``NA``, unless the column has little else.
    n_observed : int
        The number of cells that hold them.
    chain : sequence of callables
        The parsers to try, in order.
    """
    others = [value for value in values if not is_marker(value)]
    uncertain = {x: "read as missing" for x in values if str(x).lower() in UNCERTAIN_MARKERS}
    for parser in chain if values else ():
        if parsed := parser(others if len(others) > 1 else values, n_observed):
            return replace(parsed, notes=parsed.notes | uncertain)
    return Parsed("names, identifiers or free text")


def split_choices(value: Any) -> list[str]:
    """Return the choices in one cell. A spreadsheet stores a single code as a number."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return [choice for choice in CHOICE_SEPARATOR.split(text) if choice]


def _code_pairs(values: Sequence[Any]) -> list[str]:
    """Return the values such as "4,5", if each one with a comma could be two rising codes."""
    pairs = [TWO_CODES.fullmatch(value) for value in map(str, values) if "," in value]
    rising = [pair[0] for pair in pairs if pair and int(pair[1]) < int(pair[2]) <= MAX_CHOICES]
    return rising if len(rising) == len(pairs) else []


def _unit(value: Any) -> str:
    """Return the unit that ends a value such as ``12 mm``, or an empty string."""
    found = UNIT.search(str(value))
    return found[1].strip() if found else ""
