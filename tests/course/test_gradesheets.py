"""A filled sheet differs from the exported one only in the right students' grades."""

import csv
import io

import pytest

from tools.gradesheets import Grade, fill

MOODLE = (
    '\ufeffIdentifier,"Full name","ID number","Email address",Status,Grade,"Maximum grade",'
    '"Grade can be changed","Online text","Last modified (grade)","Feedback comments"\n'
    '"Participant 11","Ada King",007,ada@example.org,Submitted,,20.00,Yes,"a,\r\n""b""",-,\n'
    '"Participant 12","김 학생",008,kim@example.org,Submitted,,20.00,Yes,=1+1,-,\n'
    '"Participant 13","Wei Li",009,wei@example.org,Submitted,,20.00,Yes,,-,\n'
    '"Participant 14","Wei Li",010,li@example.org,Submitted,3.00,20.00,Yes,,-,Late\n'
    '"Participant 15","Bo Lock",011,bo@example.org,Submitted,,20.00,No,,-,\n'
)
GROUPS = """\
Identifier,Full name,Group,Grade,Maximum grade,Last modified (grade)
Participant 1,Ada King,Team_A: red,,10.00,-
Participant 2,Bo Li,Team_A: red,,10.00,-
Participant 7,Cy Wu,Team B,,10.00,-
"""
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Homework 3 (77),Homework 13 (78),"
    "Week 3 quiz (79),Final Score (2027)\r\n"
    ",,,,,Manual Posting,,,\r\n"
    "    Points Possible,,,,,50.00,10.00,5.00,(read only)\r\n"
    '"Smith, Jane",482,007,jsmith,A,,1.00,2.00,3.00\r\n'
    '"King, Ada",12345,008,ada@example.org,A,,,,\r\n'
    '"Li, Bo",484,009,bli,A,EX,N/A,,\r\n'
)


def grade(name, id="", platform="", feedback=""):
    return Grade(name, id, platform, 7.5, 10, feedback)


def cells(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def changes(text, filled):
    """The cells that differ, by row and heading."""
    before, after = cells(text), cells(filled.content.decode())
    return {
        (line, heading): new
        for line, rows in enumerate(zip(before, after, strict=True))
        for heading, old, new in zip(before[0], *rows, strict=True)
        if old != new
    }


@pytest.fixture
def run(tmp_path):
    def run(text, *grades, week=3, column=None, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return fill(tmp_path / "sheet.csv", grades, week=week, column=column)

    return run


def test_a_worksheet_gets_the_scaled_grade_and_the_feedback_as_text(run):
    filled = run(MOODLE, grade("Ada King", "11", "moodle", "=x < y & <b>\nGood\n"))
    assert changes(MOODLE, filled) == {
        (1, "Grade"): "15.00",
        (1, "Feedback comments"): "<p>=x &lt; y &amp; &lt;b&gt;<br>Good</p>",
    }
    assert (filled.filled, filled.notes) == (1, [])
    assert filled.content.startswith(b"\xef\xbb\xbfIdentifier,")


def test_a_gradebook_changes_in_one_cell(run):
    filled = run(CANVAS, grade("smithjane", "482", "canvas", "Good"))
    assert filled.content == CANVAS.replace("A,,1.00", "A,37.50,1.00").encode()
    assert filled.notes == ["The grades are in the column 'Homework 3 (77)'."]


def test_a_gradebook_with_semicolons_decimal_commas_and_two_names(run):
    text = "LastName;FirstName;ID;SIS Login ID;Section;HW03 (7)\n"
    text += "    Points Possible;;;;;2,50\nKing;Ada;4;ak;A;{}\n"
    assert run(text.format(""), grade("Ada King")).content == text.format("1,88").encode()


@pytest.mark.parametrize(
    ("given", "line"),
    [
        (grade("Wei Li", "13", "moodle"), 3),
        (grade("Participant 12", "12", "moodle"), 2),
        (grade("KING, Ada"), 1),
        (grade("김학생"), 2),
        (grade("kingada", "008", "canvas"), 1),
        (grade("Ada King", "u1234"), 1),
        (grade("Wei Li", "009"), 3),
        (grade("Wei Li 009"), 3),
        (grade("WEI@example.org"), 3),
        (grade("007"), 1),
    ],
)
def test_a_row_is_found_by_id_name_email_or_number(run, given, line):
    assert changes(MOODLE, run(MOODLE, given)) == {(line, "Grade"): "15.00"}


@pytest.mark.parametrize(
    ("text", "given", "reason"),
    [
        (MOODLE, grade("Ada King", "511", "moodle"), "another assignment's"),
        (MOODLE, grade("Wei Li"), "2 rows match"),
        (MOODLE, grade("Ada"), "no row has"),
        (MOODLE, grade("Ada Kin"), "no row has"),
        (MOODLE, grade(""), "no row has"),
        (MOODLE, grade("7"), "no row has"),
        (MOODLE, grade("Stranger", "11"), "no row has"),
        (MOODLE, grade("Stranger", "007", "brightspace"), "no row has"),
        (MOODLE, grade("Ada King", "008"), "not belong to the same row"),
        (MOODLE, grade("Ada King", "999"), "not belong to the same row"),
        (MOODLE, grade("Bo Lock", "15", "moodle"), "locked"),
        (GROUPS, grade("Team C", "7", "moodle"), "no row has"),
        (CANVAS, grade("Li, Bo", "484", "canvas"), "excused"),
        (CANVAS, grade("Anonymous 12345", "12345", "canvas"), "SpeedGrader"),
        (CANVAS, grade("Points Possible"), "no row has"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_grade_without_a_certain_row_is_noted_and_not_placed(run, text, given, reason):
    filled = run(text, given)
    assert (changes(text, filled), filled.filled) == ({}, 0)
    assert filled.notes[-1].startswith(f"Not placed: {given.name}:")
    assert reason in filled.notes[-1]


def test_two_grades_for_one_row_are_both_left_out(run):
    filled = run(MOODLE, grade("Ada King"), grade("007"))
    assert changes(MOODLE, filled) == {}
    assert [note.split(": ")[1] for note in filled.notes] == ["Ada King", "007"]


def test_what_is_replaced_and_a_name_that_differs_are_noted(run):
    assert run(MOODLE, grade("Lee", "010", feedback="Good")).notes == [
        "Wei Li: 15.00 replaces the grade 3.00.",
        "Wei Li gets the grade of Lee.",
        "Wei Li: the feedback replaces an earlier comment.",
    ]


@pytest.mark.parametrize(
    ("name", "number", "lines"), [("Team A red", "7", [1, 2]), ("Team B-Cy Wu", "7", [3])]
)
def test_a_groups_grade_goes_to_its_members(run, name, number, lines):
    filled = run(GROUPS, grade(name, number, "moodle"))
    assert changes(GROUPS, filled) == {(line, "Grade"): "7.50" for line in lines}


def test_a_long_online_text_is_kept(run):
    text = MOODLE.replace("=1+1", "x" * 200_000)
    assert b"x" * 200_000 in run(text, grade("Ada King")).content


@pytest.mark.parametrize(
    ("options", "heading", "score"),
    [
        ({"week": 13}, "Homework 13 (78)", "7.50"),
        ({"column": "week 3 QUIZ"}, "Week 3 quiz (79)", "3.75"),
        ({"column": "Homework 13 (78)"}, "Homework 13 (78)", "7.50"),
    ],
)
def test_the_column_is_the_weeks_or_the_one_named(run, options, heading, score):
    assert changes(CANVAS, run(CANVAS, grade("Ada King"), **options)) == {(4, heading): score}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "neither the headings"),
        (f"Grades\n{CANVAS}", {}, "first row"),
        (MOODLE.replace("Identifier", "ID"), {}, "language set to English"),
        (MOODLE, {"encoding": "utf-16"}, "not UTF-8"),
        (CANVAS, {"encoding": "utf-16-le"}, "not plain text"),
        (MOODLE.replace("Maximum grade", "Scale"), {}, "grade type"),
        (MOODLE.replace("Status", "Grade"), {}, "more than one column"),
        (MOODLE.replace("Participant 12", "Participant 11"), {}, "rows 2 and 3"),
        (MOODLE.replace("Participant 12", ""), {}, "row 3 .* for an id"),
        (MOODLE.replace(",Late", ""), {}, "row 5 .* 10 cells"),
        (MOODLE + '"Participant', {}, "damaged"),
        (MOODLE.partition("\n")[0], {}, "no students"),
        (CANVAS, {"week": 1}, "no assignments named like 'Homework 1'.*Homework 13"),
        (CANVAS, {"column": "Final Score"}, "no assignments named 'Final Score'"),
        (CANVAS.replace("Homework 13", "HW 3 again"), {}, "2 assignments.*COLUMN="),
        (CANVAS.replace("    Points Possible", ""), {}, "no row 'Points Possible'"),
        (CANVAS.replace("50.00", "0.00"), {}, "maximum is '0.00'"),
        (CANVAS.replace("50.00", '"1,000"'), {}, "maximum is '1,000'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_sheet_is_refused_with_the_cause(run, text, options, message):
    with pytest.raises(ValueError, match=message):
        run(text, grade("Ada King"), **options)


@pytest.mark.parametrize(("mark", "out_of"), [(11, 10), (-1, 10), (float("nan"), 10), (0, 0)])
def test_an_impossible_mark_is_refused(run, mark, out_of):
    with pytest.raises(ValueError, match="Ada King has"):
        run(MOODLE, Grade("Ada King", "", "", mark, out_of, ""))
