"""What the homework and the exams share: written questions, and text with drawn numbers."""

import inspect
from dataclasses import dataclass
from string import Template
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Written:
    """A question that a person marks. Each line of the rubric has its marks and its reason."""

    question: str
    answer: str
    rubric: list[tuple[int, str]]

    @property
    def marks(self) -> int:
        return sum(marks for marks, _ in self.rubric)


class _Template(Template):
    delimiter = "@"  # TeX needs the dollar sign and braces


def fill(text: str, **values: Any) -> str:
    """Unindent some Markdown, and put the values in place of ``@name`` or ``@{name}``."""
    shown = {name: show(value) for name, value in values.items()}
    return _Template(inspect.cleandoc(text)).substitute(shown)


def show(value: Any) -> str:
    """Write a number to three decimals at most, and a sequence with commas."""
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(show, value))
    if isinstance(value, float | np.floating):
        return np.format_float_positional(round(value, 3) + 0.0, trim="-")
    return str(value)
