"""What the exam questions share: their parts, their tables and their draws."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from teaching.course import IllPosed
from teaching.exams import Question
from teaching.questions import Written, fill, show

MOST_DRAWS_OF_A_VARIANT = 5000


def part(question: str, answer: str, rubric: list[tuple[int, str]], **values: Any) -> Written:
    """Fill in a part. Its answer boxes each number that a test recomputes."""
    lines = [(marks, fill(reason, **values)) for marks, reason in rubric]
    answer = fill(answer, **values)
    # TeX leaves too little space after a comma to tell decimals apart.
    answer = re.sub(r"\\boxed\{.*?\}", lambda box: box[0].replace(",", r",\;"), answer)
    return Written(fill(question, **values), answer, lines)


def markdown_table(heading: Iterable[Any], rows: Iterable[Iterable[Any]]) -> str:
    top, *lines = (
        [re.sub(r"^-", "\N{MINUS SIGN}", show(cell)) for cell in row]
        for row in (heading, *rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (top, ["---"] * len(top), *lines))


def fixed(values: Iterable[float], decimals: int) -> list[str]:
    """Write each number with exactly this many decimals."""
    return [f"{value:z.{decimals}f}" for value in values]


def margin(values: np.ndarray) -> float:
    """Return the greatest value less the second greatest."""
    return np.diff(np.sort(values, axis=None))[-1]


def pick(rng: np.random.Generator, options: Iterable[Any]) -> Any:
    """Choose one option. Unlike ``rng.choice``, this keeps its type."""
    options = list(options)
    return options[rng.integers(len(options))]


def with_variant(draw: Callable[..., Question], *arguments: Any) -> Question:
    """Draw again with the same variant, or those that are often ill posed would be rare."""
    for _ in range(MOST_DRAWS_OF_A_VARIANT):
        with suppress(IllPosed):
            return draw(*arguments)
    raise IllPosed
