"""Put the class's written answers on one page, beside the model answers and rubrics."""

from pathlib import Path

from teaching.homework import Homework
from tools.homework import DERIVATION_HEADING, model_answer, student_notebook
from tools.pages import render
from tools.submissions import Student
from tools.submitted_files import File

TEMPLATE = Path(__file__).with_name("written_answers.html")


def written_page(homework: Homework, students: list[Student]) -> str:
    questions = {
        "interpretation": homework.analysis.interpretation,
        "derivation": homework.derivation,
    }
    given = {cell.source.strip() for cell in student_notebook(homework).cells}
    return render(
        TEMPLATE,
        homework=homework,
        students=students,
        questions=questions,
        model_answer=model_answer,
        answer=lambda file, part: answers(file, given, homework.derivation.question)[part],
    )


def answers(file: File, given: set[str], derivation: str) -> dict[str, list[str]]:
    """Return the text cells that the student wrote, before and from the derivation.

    Cells are known by their text, since some editors drop their identifiers.
    """
    found, part = {"interpretation": [], "derivation": []}, "interpretation"
    for text in map(str.strip, file.texts):
        if text.startswith(DERIVATION_HEADING) or derivation in text:
            part = "derivation"
        if text and text not in given:
            found[part].append(text)
    return found
