"""Mark one file's function, case by case, and its numbers."""

import ast
import re
from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from IPython.core.inputtransformer2 import TransformerManager

from prkm.book.exercises import Mistake, expect
from teaching.homework import MARKS_PER_CASE, MARKS_PER_NUMBER, Homework
from tools.assessments import write_data
from tools.homework import SETUP, blank_function, load_table, student_notebook
from tools.marking_kernel import Failed, Kernel
from tools.submitted_files import File, printable

DATA_FILE = re.compile(r"(week-\d\d)-[0-9a-f]{8}\.csv")
# A student's `!pip install` would change the marker's environment.
SHELL = re.compile(
    r"get_ipython\(\)\.(system|getoutput|run_\w+_magic\('(pip|conda|mamba|uv|bash|sh)')"
)
# Students move the data, or read them in Colab. A path that is not here means this table.
ANY_PATH = """
def _read_csv(path, *args, read=pd.read_csv, os=__import__("os"), **options):
    is_elsewhere = isinstance(path, str | os.PathLike) and not os.path.exists(path)
    return read({!r} if is_elsewhere else path, *args, **options)
pd.read_csv = _read_csv
"""
# One error causes others, so the first few are the useful ones.
MOST_ERRORS = 3


@dataclass
class Result:
    """A file's automatic marks, and why any were lost."""

    file: File
    marks: dict[str, int] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    has_errors: bool = False

    @property
    def total(self) -> int:
        return sum(self.marks.values())


def autograde(homework: Homework, file: File, seconds: float) -> Result:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        write_data(homework, Path(folder))
        lines = [SETUP, ANY_PATH.format(str(Path(folder) / homework.data_file))]
        setup = "\n".join([*lines, load_table(homework), blank_function(homework.problem)])
        with closing(Kernel(Path(folder), setup, seconds)) as kernel:
            errors = list(_run(kernel, _own_code(homework, file)))
            numbers = list(_wrong_numbers(kernel, homework))
            cases = list(_wrong_cases(kernel, homework))
    marks = {
        "code": homework.parts["code"] - MARKS_PER_CASE * len(cases),
        "numbers": homework.parts["numbers"] - MARKS_PER_NUMBER * len(numbers),
    }
    errors = errors[:MOST_ERRORS] if cases or numbers else []
    return Result(file, marks, list(map(printable, cases + numbers + errors)), bool(errors))


def statements(cell: str) -> list[str]:
    """Split a cell, so that a trial call that fails does not take definitions with it."""
    try:
        tree = ast.parse(TransformerManager().transform_cell(cell))
        pieces = [ast.unparse(statement) for statement in tree.body]
    except (SyntaxError, ValueError, RuntimeError):
        return [cell]
    return [piece for piece in pieces if not SHELL.search(piece)]


def other_work(homework: Homework, file: File) -> str:
    """Say why a file is not an answer to this homework, since it must not get a zero."""
    code = "\n".join(file.cells)
    if Path(homework.data_file).name in code:
        return ""
    weeks = DATA_FILE.findall(code)
    if homework.name in weeks:
        return "was written for another course key, or another version of the problems"
    names = [homework.problem.name, *(number.name for number in homework.analysis.numbers)]
    if weeks or not any(re.search(rf"\b{name}\b", code) for name in names):
        return f"is not the homework of week {homework.week}"
    return ""


def _own_code(homework: Homework, file: File) -> list[str]:
    """Leave out the untouched blanks, which would undo an answer in a cell above them."""
    cells = student_notebook(homework).cells
    blanks = {cell.source for cell in cells if cell.id in ("function", "example", "numbers")}
    own = [cell for cell in file.cells if cell.strip() not in blanks]
    return [statement for cell in own for statement in statements(cell)]


def _run(kernel: Kernel, code: list[str]) -> Iterator[str]:
    for statement in code:
        try:
            kernel.run(statement)
        except Failed as failure:
            start = statement.strip().splitlines()[0][:60]
            yield f"The code that starts with `{start}` failed. {failure}"


def _wrong_cases(kernel: Kernel, homework: Homework) -> Iterator[str]:
    problem = homework.problem
    for description, arguments in homework.cases:
        wanted = problem.solution(*deepcopy(arguments))
        try:
            result = kernel.call(problem.name, arguments)
            if result is None:
                raise Mistake("It returned nothing.")
            expect(result, wanted, "The values are wrong.")
        except (Failed, Mistake) as failure:
            yield f'`{problem.name}` fails the case "{description}". {failure}'


def _wrong_numbers(kernel: Kernel, homework: Homework) -> Iterator[str]:
    for number in homework.analysis.numbers:
        try:
            given = kernel.value(number.name)
            value = float(np.squeeze(given))
        except Failed:
            yield f"`{number.name}` has no value."
        except (TypeError, ValueError, OverflowError):
            yield f"`{number.name}` " + (
                "has no value." if given is None else "is not a number."
            )
        else:
            if not abs(value - number.value) <= number.tolerance:
                yield f"`{number.name}` is {value:g}, which is outside the tolerance."
