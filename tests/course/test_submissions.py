"""Every file goes to a student, however it is named. Nothing here starts a kernel."""

import json
import unicodedata
import zipfile

import pytest

from tools.submissions import find_students


def notebook(code="x = 1"):
    return json.dumps({"cells": [{"cell_type": "code", "source": [code]}]})


def students_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return find_students(folder)


def counts(students):
    return {student.name: len(student.files) for student in students}


@pytest.mark.parametrize(
    ("path", "name", "number"),
    [
        ("Student One.ipynb", "Student One", ""),
        ("week-03_student_one (2).IPYNB", "student one", ""),
        ("Copy of week-03 Élève.ipynb.txt", "Élève", ""),
        (unicodedata.normalize("NFD", "학생 hw3 final.ipynb"), "학생", ""),
        ("hw_00123.ipynb", "00123", ""),
        ("Weekes V. One.ipynb", "Weekes V. One", ""),
        ("Student One/Untitled1.ipynb", "Student One", ""),
        ("late/Student One/one_student.py", "late/Student One", ""),
        ("Student One_4711_assignsubmission_file/a.ipynb", "Student One", "4711"),
        ("all/Student One_4711_assignsubmission_file_a.ipynb", "Student One", "4711"),
        ("onestudent_LATE_4711_990011_week-03-1.ipynb", "onestudent", "4711"),
        ("Homework 3_s_001_attempt_2026-10-01-09-30-00_a.ipynb", "s_001", ""),
        ("4711-88 - Student One - Oct 1, 2026 930 AM/a.ipynb", "Student One", "4711"),
    ],
)
def test_a_name_is_read_from_the_path(tmp_path, path, name, number):
    (student,) = students_of(tmp_path, {path: notebook()})
    assert (student.name, student.id, student.files[0].cells != []) == (name, number, True)


def test_a_students_files_stay_together(tmp_path):
    files = dict.fromkeys(["One.ipynb", "one (1).ipynb", "One/week-03.ipynb"], notebook())
    files |= {"One/data.csv": "1,2", "One/.ipynb_checkpoints/a.ipynb": notebook()}
    assert list(counts(students_of(tmp_path, files)).values()) == [4]


def test_namesakes_and_nameless_files_stay_apart(tmp_path):
    files = {
        "Twin_1_assignsubmission_file/a.ipynb": notebook(),
        "Twin_2_assignsubmission_file/a.ipynb": notebook(),
        "Same.ipynb": notebook('STUDENT = "A"'),
        "Same (1).ipynb": notebook('STUDENT = "B"'),
        "week-03.ipynb": notebook(),
        "week-03 (1).ipynb": notebook(),
        "week-03 (2).ipynb": notebook("STUDENT = 'Signer'  # your name"),
    }
    names = [student.name for student in students_of(tmp_path, files)]
    nameless = ["week-03 (1).ipynb", "week-03.ipynb"]
    assert names == ["Same (A)", "Same (B)", "Signer", "Twin", "Twin", *nameless]


def test_a_course_code_is_not_taken_for_one_student(tmp_path):
    files = {f"stat_3010_{number}_a.ipynb": notebook() for number in range(9000, 9005)}
    assert counts(students_of(tmp_path, files)) == dict.fromkeys(files, 1)


def test_what_cannot_be_read_is_kept_with_its_reason(tmp_path):
    (tmp_path / "e").mkdir()
    files = {"a.ipynb": notebook()[:20], "b.ipynb": "", "c.pdf": "%PDF", "d.zip": "PK"}
    assert [student.files[0].fault for student in students_of(tmp_path, files)] == [
        "is a damaged notebook",
        "is empty",
        "is no notebook",
        "is a damaged or locked archive",
        "is an empty folder",
    ]


def test_an_archive_of_the_class_is_read_in_place(tmp_path):
    with zipfile.ZipFile(tmp_path / "week 3.zip", "w") as archive:
        for name in ("One.ipynb", "Two/week-03.ipynb", "__MACOSX/._One.ipynb"):
            archive.writestr(name, notebook())
    assert counts(find_students(tmp_path / "week 3.zip")) == {"One": 1, "Two": 1}
    assert len(list(tmp_path.iterdir())) == 1


def test_a_roster_shows_who_is_missing(tmp_path):
    files = {"student_one.ipynb": notebook(), "Two_22_assignsubmission_file/a.py": "x"}
    students_of(tmp_path / "in", files)
    (tmp_path / "roster").write_text("One, Student\n\n22\nThree\n")
    students = find_students(tmp_path / "in", tmp_path / "roster")
    assert counts(students) == {"student one": 1, "Two": 1, "Three": 0}
