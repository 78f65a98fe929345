"""The workbook gives back what the lecturer entered, or says which cell is wrong."""

import pytest
from openpyxl import load_workbook

from tools.feedback import feedback
from tools.marks_table import Marks, Row, read_workbook, write_workbook

OUT_OF = {"code": 8, "numbers": 3, "interpretation": 4, "derivation": 5}
MARKS = Marks(
    3,
    OUT_OF,
    [
        Row("=1+1", "007", {"code": 6, "numbers": 0}, notes="Private.", reasons="One\nTwo"),
        Row("김하나", "", {"code": 8, "numbers": 3, "interpretation": 2.5, "derivation": 0}),
        Row("Absent", "1e3"),
    ],
)


@pytest.fixture
def edited(tmp_path):
    def edit(change):
        path = tmp_path / "marks.xlsx"
        write_workbook(MARKS, path)
        workbook = load_workbook(path)
        change(workbook.active)
        workbook.save(path)
        return read_workbook(path)

    return edit


def entering(cell, value):
    return lambda sheet: sheet.__setitem__(cell, value)


def test_names_and_numbers_stay_text_and_a_blank_is_not_a_zero(edited):
    marks = edited(lambda sheet: None)
    assert marks == MARKS
    assert [row.total for row in marks.rows] == [None, 13.5, None]


def test_added_columns_rows_sheets_and_capitals_change_nothing(edited):
    def rearrange(sheet):
        sheet.insert_cols(1)
        sheet["A1"], sheet["A2"] = "tutor", "Someone"
        sheet["B1"] = "Student"
        sheet.insert_rows(3)
        sheet.parent.create_sheet("My notes", 0)

    assert edited(rearrange) == MARKS


@pytest.mark.parametrize("typed", [3.5, "3.5", " 3,5 ", "\uff13\uff0e\uff15"])
def test_a_mark_may_be_typed_in_several_ways(edited, typed):
    assert edited(entering("E2", typed)).rows[0].marks["interpretation"] == 3.5


@pytest.mark.parametrize("typed", [4.5, -1, "3/4", "late", "nan", True])
def test_a_wrong_mark_is_named(edited, typed):
    with pytest.raises(ValueError, match=r"row 2 \(=1\+1\) .* interpretation.* from 0 to 4"):
        edited(entering("E2", typed))


def test_a_penalty_is_deducted_down_to_zero(edited):
    assert edited(entering("G3", 3.5)).rows[1].total == 10
    marks = edited(entering("G3", 20))
    assert "Penalty: 20\nTotal: 0 of 20" in feedback(marks, marks.rows[1])


@pytest.mark.parametrize("cell", ["H3", "H4"])
def test_a_typed_total_is_not_ignored(edited, cell):
    assert edited(entering("H3", 13.5)) == MARKS
    with pytest.raises(ValueError, match=r"the total 0, which .* under 'penalty'"):
        edited(entering(cell, 0))


def test_a_lost_heading_is_named(edited):
    with pytest.raises(ValueError, match="'derivation'"):
        edited(entering("F1", "proof"))


@pytest.mark.parametrize("name", ["marks.csv", "marks.xlsx"])
def test_text_is_not_taken_for_a_workbook(tmp_path, name):
    (tmp_path / name).write_text("student,id\n")
    with pytest.raises(ValueError, match="is not a workbook"):
        read_workbook(tmp_path / name)


def test_feedback_has_the_reasons_but_not_the_lecturers_notes():
    text = feedback(MARKS, MARKS.rows[0])
    assert "Code: 6 of 8" in text and "Derivation: not marked" in text and "One\nTwo" in text
    assert "Total" not in text and "Private" not in text
