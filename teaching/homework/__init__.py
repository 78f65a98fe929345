"""The graded homework.

Each ``week_NN.py`` has a title for its docstring, one coding problem, and two functions of a
random generator: ``analysis`` draws the problem on real data, and ``derivation`` the proof.
"""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prkm.book.exercises import Answer
from teaching.course import Course
from teaching.questions import Written

WEEKS = sorted(int(path.stem[-2:]) for path in Path(__file__).parent.glob("week_??.py"))
MARKS_PER_CASE = 2
MARKS_PER_NUMBER = 1

# A description for the feedback, and the arguments.
Case = tuple[str, tuple[Any, ...]]
Cases = Callable[[np.random.Generator], Iterator[Case]]


@dataclass
class Problem:
    """A function for students to write. Its result must be unique, up to rounding.

    ``example`` assigns the arguments, as "a = 1; b = 2", and gives the result to 3 decimals.
    ``wrong`` names plausible mistakes, each as a piece of the solution and its replacement.
    """

    solution: Answer
    title: str
    statement: str
    example: tuple[str, str]
    wrong: dict[str, tuple[str, str]]
    cases: Cases | None = None

    @property
    def name(self) -> str:
        return self.solution.__name__

    @property
    def source(self) -> tuple[str, str]:
        """The solution's heading with its docstring, and its body."""
        text = inspect.getsource(self.solution)
        (function,) = ast.parse(text).body
        lines, end = text.splitlines(), function.body[0].end_lineno
        return "\n".join(lines[function.lineno - 1 : end]), "\n".join(lines[end:])

    def marked_on(self, cases: Cases) -> Cases:
        """Set the function that draws the hidden cases."""
        self.cases = cases
        return cases


@dataclass(frozen=True)
class Number:
    """A number that the student assigns to the variable ``name``."""

    name: str
    question: str
    value: float
    tolerance: float = 0.001


@dataclass(frozen=True)
class Analysis:
    """A problem on real data. ``solution(table, **settings)`` gives the numbers, by name."""

    title: str
    statement: str
    table: pd.DataFrame
    numbers: list[Number]
    interpretation: Written
    solution: Callable[..., dict[str, Any]]
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def csv(self) -> bytes:
        return self.table.to_csv(index=False, lineterminator="\n").encode()


@dataclass(frozen=True)
class Homework:
    """One week's problems, as a course key drew them."""

    week: int
    title: str
    problem: Problem
    cases: list[Case]
    analysis: Analysis
    derivation: Written

    @property
    def name(self) -> str:
        return f"week-{self.week:02}"

    @property
    def data_file(self) -> str:
        """The name tells the marker which draw, and which problems, a notebook is for."""
        names = [self.problem.name, *(number.name for number in self.analysis.numbers)]
        drawn = self.analysis.csv + repr([self.analysis.settings, names, self.parts]).encode()
        return f"data/{self.name}-{hashlib.sha256(drawn).hexdigest()[:8]}.csv"

    @property
    def parts(self) -> dict[str, int]:
        """The marks of each part. A person gives the last two."""
        return {
            "code": MARKS_PER_CASE * len(self.cases),
            "numbers": MARKS_PER_NUMBER * len(self.analysis.numbers),
            "interpretation": self.analysis.interpretation.marks,
            "derivation": self.derivation.marks,
        }


def problem(title: str, statement: str, **fields: Any) -> Callable[[Answer], Problem]:
    """Turn the solution below into a :class:`Problem`."""
    return lambda solution: Problem(solution, title, inspect.cleandoc(statement), **fields)


def homework(week: int, course: Course) -> Homework:
    module = course.module(f"homework/week_{week:02}.py")
    problems = [each for each in vars(module).values() if isinstance(each, Problem)]
    if len(problems) != 1:
        raise ValueError(f"{module.__file__} must have one coding problem, not {len(problems)}")
    (coding,) = problems
    return Homework(
        week,
        module.__doc__.rstrip("."),
        coding,
        course.draw(lambda rng: list(coding.cases(rng)), f"week {week}, cases"),
        course.draw(module.analysis, f"week {week}, analysis"),
        course.draw(module.derivation, f"week {week}, derivation"),
    )
