"""What both exams must satisfy. Each has its own file for its answers."""

from dataclasses import replace
from functools import cache

import pytest

from teaching.course import Course
from teaching.exams import EXAMS, Exam, Question, exam
from teaching.questions import Written
from tests.course.keys import COURSES
from tools.exams import exam_page

MINUTES = {"midterm": 90, "final": 150}
MARKS = {"midterm": 60, "final": 100}
MOST_PARTS = {"midterm": 12, "final": 20}
WEEKS = {"midterm": range(1, 8), "final": range(1, 15)}
NEW_WEEKS = {"midterm": range(1, 8), "final": range(8, 15)}


@cache
def draws(name):
    return [exam(name, course) for course in COURSES[:3]]


def parts(drawn):
    return [part for question in drawn.questions for part in question.parts]


def body(drawn, with_key):
    return exam_page(drawn, with_key=with_key).partition("<body")[2].partition("<script>")[0]


def small_exam(text="A text.", question="A question?", answer="An answer."):
    part = Written(question, answer, [(2, "A reason.")])
    return Exam("Test", 20, [Question("A title", [1], 10, text, [part])])


@pytest.mark.parametrize("name", EXAMS)
def test_marks_and_minutes_add_up(name):
    for drawn in draws(name):
        assert (drawn.minutes, drawn.marks) == (MINUTES[name], MARKS[name])
        assert drawn.minutes - sum(question.minutes for question in drawn.questions) == 10


@pytest.mark.parametrize("name", EXAMS)
def test_every_new_week_is_examined_and_no_later_one(name):
    for drawn in draws(name):
        weeks = {week for question in drawn.questions for week in question.weeks}
        assert set(NEW_WEEKS[name]) <= weeks <= set(WEEKS[name])


@pytest.mark.parametrize("name", EXAMS)
def test_the_parts_are_few_and_each_has_an_answer_and_a_rubric(name):
    for drawn in draws(name):
        assert len(parts(drawn)) <= MOST_PARTS[name]
        for part in parts(drawn):
            assert part.question and part.answer and part.rubric
            assert all(marks > 0 and reason for marks, reason in part.rubric)


@pytest.mark.parametrize("name", EXAMS)
def test_there_is_a_figure_and_every_figure_is_described(name):
    figures = [question for question in draws(name)[0].questions if question.plot]
    assert figures and all(question.alt for question in figures)


@pytest.mark.parametrize("name", EXAMS)
def test_only_the_key_has_answers(name):
    drawn = draws(name)[0]
    secret = {"answer": "SECRET-ANSWER", "rubric": [(1, "SECRET-RUBRIC")]}
    questions = [
        replace(question, parts=[replace(part, **secret) for part in question.parts])
        for question in drawn.questions
    ]
    marked = replace(drawn, questions=questions)
    paper, key = body(marked, with_key=False), body(marked, with_key=True)
    assert "SECRET" not in paper and "boxed" not in paper
    assert key.count("SECRET-ANSWER") == key.count("SECRET-RUBRIC") == len(parts(drawn))


@pytest.mark.parametrize("name", EXAMS)
def test_the_same_key_gives_the_same_exam(name):
    again = exam(name, Course(COURSES[0].key))
    assert body(again, with_key=True) == body(draws(name)[0], with_key=True)


@pytest.mark.parametrize("name", EXAMS)
def test_a_paper_and_its_key_show_their_own_version_and_not_the_course_key(name):
    first, *others = draws(name)
    for with_key in (False, True):
        page = exam_page(first, with_key=with_key)
        assert page.count(f"Version {first.identifier}") == 2  # the heading and the footer
        assert not any(other.identifier in page for other in others)
        assert COURSES[0].key not in page


@pytest.mark.parametrize("changed", ["text", "question", "answer"])
def test_the_version_follows_the_wording(changed):
    assert small_exam().identifier == small_exam().identifier
    assert small_exam(**{changed: "Other words."}).identifier != small_exam().identifier
