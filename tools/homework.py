"""Write a week's homework as the notebook that students get, or as the lecturer's key."""

import inspect

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from teaching.homework import MARKS_PER_CASE, MARKS_PER_NUMBER, Analysis, Homework, Problem
from teaching.questions import Written

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
SIGNATURE = 'STUDENT = ""  # your name and student number'
SETUP = "import numpy as np\nimport pandas as pd\n\nfrom prkm.book import checker, expect"
DERIVATION_HEADING = "## 3. A derivation"
INTRODUCTION = """\
# Homework {week}: {title}

There are three problems, and {marks} marks in all. You may add cells, and import from NumPy, \
SciPy, pandas, Matplotlib, scikit-learn and `prkm`. To write in a text cell, double-click it.

Hand in this file alone. First restart the kernel and run all the cells, since that is how \
your code is marked."""
CODE = """\
## 1. {title} ({marks} marks)

{statement}

Write the function in place of `raise NotImplementedError()`, and keep its name and \
arguments. The cell after it tries one example. It is marked on {cases} other cases, which \
include every special case above. Each earns {each} marks if it is right to six digits."""
EXAMPLE = """\
@checker
def example(answer):
{arguments}
    wanted = {wanted}
    result = answer({names})
    expect(result, wanted, f"Expected {{wanted}}, but got {{result}}.", tolerance=1e-3)


example({name})"""
NUMBERS = """\
Compute these numbers, and assign each to its variable. Each earns {each} mark if it is \
within its tolerance of the answer.

{items}"""
PROMPTS = {
    "interpretation": "*Write your interpretation here.*",
    "derivation": "*Write your derivation here, in TeX. Or paste a photograph of it.*",
}


def student_notebook(homework: Homework) -> NotebookNode:
    blanks = [f"{number.name} = None" for number in homework.analysis.numbers]
    return _notebook(
        homework,
        function=blank_function(homework.problem),
        numbers="\n".join(["# Your work goes here.", *blanks]),
        **PROMPTS,
    )


def key_notebook(homework: Homework) -> NotebookNode:
    return _notebook(
        homework,
        function="\n".join(homework.problem.source),
        numbers=_worked_numbers(homework.analysis),
        interpretation=model_answer(homework.analysis.interpretation),
        derivation=model_answer(homework.derivation),
    )


def model_answer(written: Written) -> str:
    """Return the answer and its rubric, in Markdown."""
    rubric = [f"- **[{marks}]** {reason}" for marks, reason in written.rubric]
    return "\n".join([written.answer, "", "**Rubric.**", "", *rubric])


def blank_function(problem: Problem) -> str:
    head, _ = problem.source
    return f"{head}\n    raise NotImplementedError()"


def load_table(homework: Homework) -> str:
    return f'table = pd.read_csv("{homework.data_file}")\ntable.head()'


def _notebook(
    homework: Homework, *, function: str, numbers: str, interpretation: str, derivation: str
) -> NotebookNode:
    problem, analysis, marks = homework.problem, homework.analysis, homework.parts
    introduction = INTRODUCTION.format(
        week=homework.week, title=homework.title, marks=sum(marks.values())
    )
    coding = CODE.format(
        title=problem.title,
        marks=marks["code"],
        statement=problem.statement,
        cases=len(homework.cases),
        each=MARKS_PER_CASE,
    )
    data_marks = marks["numbers"] + marks["interpretation"]
    data = f"## 2. {analysis.title} ({data_marks} marks)\n\n{analysis.statement}"
    cells = [
        new_markdown_cell(introduction, id="introduction"),
        new_code_cell(SIGNATURE, id="signature"),
        new_code_cell(SETUP, id="setup"),
        new_markdown_cell(coding, id="ask-function"),
        new_code_cell(function, id="function"),
        new_code_cell(_example(problem), id="example"),
        new_markdown_cell(data, id="data"),
        new_code_cell(load_table(homework), id="table"),
        new_markdown_cell(_ask_numbers(analysis), id="ask-numbers"),
        new_code_cell(numbers, id="numbers"),
        _ask("### Interpretation", analysis.interpretation, "ask-interpretation"),
        new_markdown_cell(interpretation, id="interpretation"),
        _ask(DERIVATION_HEADING, homework.derivation, "ask-derivation"),
        new_markdown_cell(derivation, id="derivation"),
    ]
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def _ask(heading: str, written: Written, name: str) -> NotebookNode:
    text = f"{heading} ({written.marks} marks)\n\n{written.question}"
    return new_markdown_cell(text, id=name)


def _ask_numbers(analysis: Analysis) -> str:
    items = [
        f"- `{number.name}` (± {number.tolerance:g}). {number.question}"
        for number in analysis.numbers
    ]
    return NUMBERS.format(each=MARKS_PER_NUMBER, items="\n".join(items))


def _worked_numbers(analysis: Analysis) -> str:
    arguments = ["table", *(f"{name}={value!r}" for name, value in analysis.settings.items())]
    lines = [
        inspect.getsource(analysis.solution) + "\n",
        f"found = {analysis.solution.__name__}({', '.join(arguments)})",
        *(f'{n.name} = found["{n.name}"]  # {n.value:.6g}' for n in analysis.numbers),
    ]
    return "\n".join(lines)


def _example(problem: Problem) -> str:
    assignments, wanted = problem.example
    lines = assignments.split("; ")
    return EXAMPLE.format(
        arguments="\n".join(f"    {line}" for line in lines),
        names=", ".join(line.split(" = ")[0] for line in lines),
        wanted=wanted,
        name=problem.name,
    )
