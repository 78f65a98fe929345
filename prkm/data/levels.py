"""Turn words into codes: the levels of a category, and the ticked boxes of a survey.

Survey tools write a multiple-response question in one of two ways: a column for each box, which
holds a tick or nothing, or one column with lists such as "Run, Swim".
Both become binary columns.
"""

import warnings
from collections import Counter
from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from prkm.arrays import Array
from prkm.data.numbers import NOT_APPLICABLE, is_marker
from prkm.data.parsers import MAX_CHOICES, MAX_LEVELS, parse, parse_choices, split_choices

# The codes of a missing value, and of a level that the fit never saw. Models treat both as
# missing.
MISSING, UNSEEN = -1, -2
# A message lists this many levels.
SHOWN_LEVELS = 8
# The keys of the cells that mean "not ticked", beside a blank.
UNTICKED = (0, "no")


class UnseenLevelWarning(UserWarning):
    """New rows have a level that the fitted rows did not."""


def is_hashable(column: pd.Series) -> bool:
    """Return whether the cells can be levels at all, as lists cannot."""
    return column.dtype != object or all(isinstance(cell, Hashable) for cell in column)


def factorize(column: pd.Series) -> tuple[Array, list[Any]]:
    """Return codes and distinct values. Text is stripped, and a blank cell is ``MISSING``."""
    codes, values = pd.factorize(column)
    if column.dtype.kind not in "OU":
        return codes, values.tolist()
    cells = [None if _is_blank(x) else _stripped(x) for x in values.tolist()]
    merged, values = pd.factorize(pd.Series([*cells, None], dtype=object))
    return merged[codes], values.tolist()


def find_levels(column: pd.Series, type_: str) -> pd.Index:
    """Return a column's levels: in a Categorical's own order, or else sorted.

    Text, and values of types that cannot be compared, are sorted by how they print. That fixes
    their codes, but is no order for an ordinal column.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, is_ordered = factorize(column.drop_duplicates().sort_values())[1], True
    else:
        levels = sorted(factorize(column)[1], key=lambda x: (str(x), type(x).__name__))
        is_ordered = False
        with suppress(TypeError):
            levels, is_ordered = sorted(levels), not any(isinstance(x, str) for x in levels)
    if type_ == "ordinal" and not is_ordered:
        raise ValueError(
            f"The order of the text in column '{column.name}' is not known. Make it a "
            "pandas.Categorical with ordered=True."
        )
    if len(levels) > MAX_LEVELS:
        raise ValueError(f"Column '{column.name}' has more than {MAX_LEVELS} categories.")
    return pd.Index(levels, dtype=object)


def match_levels(column: pd.Series, levels: pd.Index) -> Array:
    """Return each cell's code among the fitted levels, and warn of any that is not there."""
    codes, values = pd.factorize(column)
    exact = {level: code for code, level in enumerate(levels)}
    alike = {level_key(level): code for code, level in enumerate(levels)}
    found = [
        exact.get(_stripped(x), alike.get(level_key(x), MISSING if _is_blank(x) else UNSEEN))
        for x in values.tolist()
    ]
    if unseen := values[np.equal(found, UNSEEN)].tolist():
        warnings.warn(
            f"Column '{column.name}' has {unseen[:SHOWN_LEVELS]}, which the fit never saw, and "
            f"which count as missing. Its levels are {levels.tolist()[:SHOWN_LEVELS]}.",
            UnseenLevelWarning,
            stacklevel=2,
        )
    return np.array([*found, MISSING])[codes]


def level_key(value: Any) -> Any:
    """Return what the spellings of one level share, as "Yes" and "yes", or 1, "1" and True."""
    if isinstance(value, str):
        value = " ".join(value.casefold().split())
    if isinstance(value, np.datetime64):  # which a stored model has as a Timestamp
        return pd.Timestamp(value)
    with suppress(TypeError, ValueError):
        number = float({"true": 1, "false": 0}.get(value, value))
        return value if np.isnan(number) else number
    return value


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _is_blank(value: Any) -> bool:
    """A skipped question is blank too. As a level, it would tie its follow-ups together."""
    return isinstance(value, str) and value.strip().lower() in ("", *NOT_APPLICABLE)


def find_choices(frame: pd.DataFrame, given: Collection[Any] = ()) -> dict[int, list[str]]:
    """Return the choices of each column of lists, by position. A column of ticks has none.

    A column of ticks has blanks and one value: a word, or a small whole number. Lists are not
    split in a column whose type was ``given``.
    """
    choices: dict[int, list[str]] = {}
    is_text = np.array([dtype.kind in "OU" for dtype in frame.dtypes], dtype=bool)
    for j in np.flatnonzero(is_text | frame.isna().any().to_numpy()).tolist():
        column = frame.iloc[:, j]
        codes, values = factorize(column) if is_hashable(column) else (np.zeros(0), [])
        if len(values) == 1 and codes.min() < 0:
            if isinstance(values[0], str) or values[0] in range(1, MAX_CHOICES):
                choices[j] = []
        elif is_text[j] and column.name not in given:
            is_list = parse(values, len(column), [parse_choices]).content == "lists of choices"
            choices |= {j: _repeated_choices(codes, values)} if is_list else {}
    return choices


def _repeated_choices(codes: Array, values: list[Any]) -> list[str]:
    """Return the choices that several rows made. The others were typed under "Other"."""
    lists = [[] if is_marker(value) else split_choices(value) for value in values]
    counts = Counter(sorted(choice for code in codes[codes >= 0] for choice in lists[code]))
    return sorted(choice for choice, n in counts.most_common(MAX_CHOICES) if n > 1)


def with_flags(frame: pd.DataFrame, choices: dict[int, list[str]]) -> pd.DataFrame:
    """Return the frame with its ticks as 0 and 1, and then a column for each choice in a list.

    A blank list is missing, since the question may not have been asked.
    """
    frame, flags = frame.copy(deep=False), {}
    for j, own in choices.items():
        codes, values = factorize(frame.iloc[:, j])
        if not own:
            is_ticked = [level_key(value) not in UNTICKED for value in values]
            frame.isetitem(j, np.append(is_ticked, 0.0)[codes])
        lists = [set(map(level_key, split_choices(value))) for value in values]
        for choice in own:
            is_ticked = [level_key(choice) in ticked for ticked in lists]
            flags[f"{frame.columns[j]}: {choice}"] = np.append(is_ticked, np.nan)[codes]
    return pd.concat([frame, pd.DataFrame(flags, frame.index)], axis=1) if flags else frame
