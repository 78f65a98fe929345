"""The exams.

Each file has a title for its docstring, ``MINUTES``, and ``QUESTIONS``: a list of functions
that each draw one :class:`Question` from a random generator. The questions are in ``bank``.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from teaching.course import Course
from teaching.questions import Written

EXAMS = ("midterm", "final")


@dataclass(frozen=True)
class Question:
    """``plot`` draws on an empty figure, which is printed after the text.

    ``given`` holds what was drawn, so that a test can compute the answers in another way.
    """

    title: str
    weeks: list[int]
    minutes: int
    text: str
    parts: list[Written]
    given: dict[str, Any] = field(default_factory=dict)
    plot: Callable[[Figure], None] | None = None
    alt: str = ""

    @property
    def marks(self) -> int:
        return sum(part.marks for part in self.parts)


@dataclass(frozen=True)
class Exam:
    title: str
    minutes: int
    questions: list[Question]

    @property
    def marks(self) -> int:
        return sum(question.marks for question in self.questions)

    @property
    def identifier(self) -> str:
        """A short hash of the questions, by which to match a paper with its key.

        It includes the answers, since two draws may differ only in a figure.
        """
        words = [self.title]
        for question in self.questions:
            words += [question.title, question.text]
            words += [text for part in question.parts for text in (part.question, part.answer)]
        return hashlib.sha256("\0".join(words).encode()).hexdigest()[:8].upper()


def exam(name: str, course: Course) -> Exam:
    module = course.module(f"exams/{name}.py")
    questions = [course.draw(each, f"{name}, {each.__name__}") for each in module.QUESTIONS]
    return Exam(module.__doc__.rstrip("."), module.MINUTES, questions)
