"""Turn an exam into a page that prints and needs no network, with or without its key."""

import base64
import io

from matplotlib.figure import Figure

from teaching.course import PUBLIC
from teaching.exams import Exam, Question
from tools.pages import render


def exam_page(exam: Exam, *, with_key: bool) -> str:
    template = PUBLIC / "exams" / "page.html"
    return render(template, exam=exam, with_key=with_key, picture=_picture)


def _picture(question: Question) -> str:
    """Return the question's figure as a data URL."""
    figure, file = Figure(figsize=(6.5, 2.8), layout="constrained"), io.BytesIO()
    question.plot(figure)
    figure.savefig(file, format="png", dpi=200)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
