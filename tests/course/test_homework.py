"""Over many course keys, each week's homework is well posed, and its answers are right.

``references/week_NN.py`` answers the week again, by brute force or with a library. It has a
function named like the coding problem, ``numbers(table, **settings)``, and
``check_derivation(derivation)``, which tests the derived result numerically.
"""

import inspect
import io
from copy import deepcopy
from functools import cache
from importlib import import_module
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from prkm.book.exercises import Mistake, expect
from teaching.homework import WEEKS, homework
from tests.course.keys import COURSES


@pytest.fixture(scope="module", params=WEEKS, ids="week_{:02}".format)
def week(request):
    return request.param


@cache
def draws(week):
    return [homework(week, course) for course in COURSES]


def reference(week):
    return import_module(f"tests.course.references.week_{week:02}")


def failed_cases(answer, drawn):
    failed = []
    for description, arguments in drawn.cases:
        wanted = drawn.problem.solution(*deepcopy(arguments))
        try:
            expect(answer(*deepcopy(arguments)), wanted, "Wrong.")
        except Mistake:
            failed.append(description)
    return failed


def test_a_week_is_right_and_well_posed_under_every_key(week):
    """One test, since drawing is the slow part."""
    for drawn in draws(week):
        assert drawn.parts == {"code": 8, "numbers": 3, "interpretation": 4, "derivation": 5}
        assert len(dict(drawn.cases)) == len(drawn.cases)
        assert failed_cases(getattr(reference(week), drawn.problem.name), drawn) == []
        check_mistakes(drawn)
        check_numbers(drawn.analysis, reference(week))
        reference(week).check_derivation(drawn.derivation)
    check_that_keys_differ([drawn.analysis for drawn in draws(week)])


def check_mistakes(drawn):
    """Each plausible mistake loses marks, and returning the example's result earns none."""
    problem = drawn.problem
    head, body = problem.source
    for mistake, (right, wrong) in problem.wrong.items():
        assert right in body
        names = {"np": np}
        exec(f"{head}\n{body.replace(right, wrong)}", names)
        with np.errstate(all="ignore"):
            assert failed_cases(names[problem.name], drawn), mistake
    assert len(failed_cases(lambda *_: eval(problem.example[1]), drawn)) == len(drawn.cases)


def check_numbers(analysis, reference):
    """From the file that students get, a second method agrees, with room for rounding."""
    for solve in (analysis.solution, reference.numbers):
        found = solve(pd.read_csv(io.BytesIO(analysis.csv)), **analysis.settings)
        for number in analysis.numbers:
            assert abs(found[number.name] - number.value) <= number.tolerance / 2, number.name


def check_that_keys_differ(analyses):
    """Another key's answers earn next to nothing, and its conclusion is not this one's."""
    pairs = list(combinations(analyses, 2))
    for place, number in enumerate(analyses[0].numbers):
        shared = [
            abs(one.numbers[place].value - other.numbers[place].value) <= number.tolerance
            for one, other in pairs
        ]
        assert np.mean(shared) < 0.1, number.name
    same = [one.interpretation.answer == other.interpretation.answer for one, other in pairs]
    assert np.mean(same) < 0.1


def test_a_key_always_draws_the_same_homework(week):
    one, other = (homework(week, COURSES[0]) for _ in range(2))
    assert (one.data_file, one.derivation) == (other.data_file, other.derivation)
    assert one.analysis.interpretation == other.analysis.interpretation


def test_the_example_names_the_arguments_and_is_right(week):
    problem = homework(week, COURSES[0]).problem
    arguments = {}
    exec(problem.example[0], {"np": np}, arguments)
    assert list(arguments) == list(inspect.signature(problem.solution).parameters)
    expect(problem.solution(**arguments), eval(problem.example[1]), "Wrong.", tolerance=1e-3)
