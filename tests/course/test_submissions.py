"""Every file goes to a student, however it is named. Nothing here starts a kernel."""

import json
import unicodedata
import zipfile

import pytest

from tools.submissions import doubt_unsigned, find_students, remarks_on

WORKSHEET = """\
Identifier,Full name,Email address,Grade,Maximum grade,Last modified (grade)
Participant 11,Ada King,ada@example.org,,20.00,-
Participant 12,Sean O'Neil,sean@example.org,,20.00,-
"""
GRADEBOOK = """\
Student,ID,SIS User ID,SIS Login ID,Section,Homework 3 (77)
    Points Possible,,,,,20.00
"Smith, Jane",482,s001,jsmith,A,
"King, Ada",483,s002,aking,A,
"Student, Test",999,,f00d,A,
"""


def notebook(signature=""):
    return json.dumps(
        {"cells": [{"cell_type": "code", "source": [f'STUDENT = "{signature}"']}]}
    )


@pytest.fixture
def find(tmp_path):
    """Read files, given as names or as names with contents, in a folder or in an archive."""

    def find(files, roster=None, archive=None):
        files = files if isinstance(files, dict) else dict.fromkeys(files, notebook())
        source = tmp_path / (archive or "in")
        if archive:
            with zipfile.ZipFile(source, "w") as zipped:
                for name, content in files.items():
                    zipped.writestr(name, content)
        else:
            for name, content in files.items():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                (source / name).write_text(content, encoding="utf-8")
        (tmp_path / "roster").write_text(roster or "", encoding="utf-8")
        return find_students(source, None if roster is None else tmp_path / "roster")

    return find


def summary(students):
    """Each student's name and number of files, with a question mark for a doubt."""
    return [f"{s.name}: {len(s.files)}{'?' * bool(s.doubts)}" for s in students]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("Student One.ipynb", "Student One"),
        ("week-03_student_one (2).IPYNB", "student one"),
        ("Copy of week-03 Élève.ipynb.txt", "Élève"),
        (unicodedata.normalize("NFD", "학생 hw3 final.ipynb"), "학생"),
        ("hw_00123.ipynb", "00123"),
        ("07/week-03.ipynb", "07"),
        ("hw_3_20270001_ada.ipynb", "20270001 ada"),
        ("king_2027_03_ada.ipynb", "king 2027 03 ada"),
        ("Weekes V. One.ipynb", "Weekes V. One"),
        ("Student One/Untitled1.ipynb", "Student One"),
        ("late/Student One/one_student.py", "late/Student One"),
    ],
)
def test_a_name_is_read_from_a_plain_path(find, path, name):
    (student,) = find([path])
    assert (student.name, student.id, student.platform, student.doubts) == (name, "", "", [])


@pytest.mark.parametrize("archive", [None, "stat_4710_2027_s1-Homework 3-5512.zip"])
@pytest.mark.parametrize(
    ("path", "name", "number", "platform"),
    [
        ("Ada King_11_assignsubmission_file/a.ipynb", "Ada King", "11", "moodle"),
        ("Ada King_11_assignsubmission_file_/a.ipynb", "Ada King", "11", "moodle"),
        ("all/Ada King_11_assignsubmission_file_a.ipynb", "Ada King", "11", "moodle"),
        ("김 학생_11_assignsubmission_onlinetext/onlinetext.html", "김 학생", "11", "moodle"),
        ("Participant_11_assignsubmission_file/a.ipynb", "Participant 11", "11", "moodle"),
        ("Group 2_7_assignsubmission_file/a.ipynb", "Group 2", "7", "moodle"),
        ("Default group_assignsubmission_file/a.ipynb", "Default group", "", "moodle"),
        ("A_11_assignsubmission_file/b_482_9912345_c.ipynb", "A", "11", "moodle"),
        ("smithjane_482_9912345_week-03.ipynb", "smithjane", "482", "canvas"),
        ("smithjane_LATE_2027_9912345_week-03-1.ipynb", "smithjane", "2027", "canvas"),
        ("smithjane_482_text.html", "smithjane", "482", "canvas"),
        ("smithjane_LATE_482_link.html", "smithjane", "482", "canvas"),
        ("शर्मानील_482_9912345_a.ipynb", "शर्मानील", "482", "canvas"),
        ("team_red_482_9912345_a_1_100_b.ipynb", "team_red", "482", "canvas"),
        ("anon_a1B2c_9912345_week-03.ipynb", "Anonymous a1B2c", "a1B2c", "canvas"),
        ("LATE_anon_a1B2c_text.html", "Anonymous a1B2c", "a1B2c", "canvas"),
        ("Homework 3_s_001_attempt_2026-10-01-09-30-00_a.ipynb", "s_001", "", "blackboard"),
        ("4711-88 - Ada King - Oct 1, 2026 930 AM/a.ipynb", "Ada King", "4711", "brightspace"),
    ],
)
def test_a_platforms_name_is_read(find, path, name, number, platform, archive):
    (student,) = find([path], archive=archive)
    assert (student.name, student.id, student.platform) == (name, number, platform)
    assert not student.doubts


@pytest.mark.parametrize("title", ["STAT_4710_2027_S1-Homework 3-5512", "stat_4710_2027_s1"])
@pytest.mark.parametrize("is_unpacked", [False, True])
@pytest.mark.parametrize(
    "form", ["{}_{}_assignsubmission_file/week-03.ipynb", "{}_{}_9912345_a.ipynb", "{}.ipynb"]
)
def test_the_name_of_the_download_is_nobodys(find, title, is_unpacked, form):
    paths = [form.format("ada", 11), form.format("bo", 12)]
    if is_unpacked:
        students = find([f"{title}/{path}" for path in paths])
    else:
        students = find([*paths, "__MACOSX/._ada.ipynb"], archive=f"{title}.zip")
    assert summary(students) == ["ada: 1", "bo: 1"]


def test_a_platforms_files_stay_together_and_its_namesakes_apart(find):
    paths = [f"Twin_1_assignsubmission_file/{number}.ipynb" for number in range(6)]
    paths += ["Twin_1_assignsubmission_onlinetext/a.html", "Twin_2_assignsubmission_file/a.py"]
    assert summary(find(paths)) == ["Twin: 7", "Twin: 1"]


@pytest.mark.parametrize(
    "path", ["week-01-done.ipynb", "week-01 (100).ipynb", "week-01-1.ipynb", "kingada.ipynb"]
)
@pytest.mark.parametrize(
    "signature",
    ["Ada King, s2027-01", "s2027-01 Ada King", "Ada_King_s2027-01", "Ada King (ID: s2027-01)"],
)
def test_a_signature_gives_the_name_and_the_number(find, path, signature):
    (student,) = find({path: notebook(signature)})
    assert (student.name, student.id, student.doubts) == ("Ada King", "s2027-01", [])


@pytest.mark.parametrize(
    ("signatures", "expected"),
    [
        ({"week-01": "Ada 101", "week-01-done": "Ada, 101"}, ["Ada: 2"]),
        ({"week-01": "Ada 101", "week-01 (1)": "Ada 102"}, ["Ada: 1", "Ada: 1"]),
        ({"week-01": "Ada", "week-01 (1)": "Ada"}, ["Ada: 2?"]),
        ({"week-01": "Ada 101", "week-01 (1)": "Bo 101"}, ["Ada: 1?", "Bo: 1?"]),
        ({"week-01": "Ada King 101", "Ada": ""}, ["Ada: 1?", "Ada King: 1?"]),
        ({"Ada": "Ada 101", "Bo": "Ada 101"}, ["Ada: 1?", "Ada: 1?"]),
        ({"Same": "Ada", "Same (1)": "Bo"}, ["Ada: 1?", "Bo: 1?"]),
        ({"Ada": "", "ada (1)": ""}, ["Ada: 2?"]),
        ({"Li Wei": "", "Wei Li": ""}, ["Li Wei: 1?", "Wei Li: 1?"]),
        ({"week-01": "Ada 101", "week-01 (1)": "Ada １０１"}, ["Ada: 2"]),
        ({"week-01": "", "week-01 (1)": "?"}, ["week-01 (1).ipynb: 1?", "week-01.ipynb: 1?"]),
        ({"stat_30_901_a": "Ada", "stat_30_902_a": "Bo"}, ["Ada: 1?", "Bo: 1?"]),
        ({"stat_30_901_a": "", "stat_30_902_a": ""}, ["stat: 2?"]),
    ],
)
def test_two_files_are_one_students_only_with_a_number_or_a_doubt(find, signatures, expected):
    files = {f"{stem}.ipynb": notebook(signature) for stem, signature in signatures.items()}
    assert summary(find(files | {"Zoe.ipynb": notebook()})) == [*expected, "Zoe: 1"]


@pytest.mark.parametrize("size", [2, 5, 30])
@pytest.mark.parametrize("form", ["stat_3010_90{:02}_a", "clusters ({})", "week-03 ({})"])
def test_a_class_is_never_one_student(find, size, form):
    students = find([f"{form.format(number)}.ipynb" for number in range(size)])
    assert [(len(student.files), len(student.doubts)) for student in students] == [
        (1, 1)
    ] * size


def test_namesakes_in_two_classes_stay_apart(find):
    paths = [f"{day}/{day}-{name}.ipynb" for day in ("mon", "tue") for name in "abcd"]
    students = find([*paths, "mon/Kim.ipynb", "tue/Kim.ipynb"])
    assert summary(students)[:3] == ["Kim: 1?", "Kim: 1?", "mon-a: 1"]


def test_other_files_go_with_the_notebook_beside_them(find):
    files = {"Ada/week-03.ipynb": notebook("Ada King 101"), "Ada/data.csv": "1,2"}
    files |= {"Ada/.ipynb_checkpoints/a.ipynb": notebook(), "Bo.py": "x", "Bo.pdf": "%PDF"}
    assert summary(find(files)) == ["Ada King: 2", "Bo: 2"]


def test_what_cannot_be_read_is_kept_with_its_reason(find, tmp_path):
    (tmp_path / "in" / "e").mkdir(parents=True)
    files = {"a.ipynb": notebook()[:20], "b.ipynb": "", "c.pdf": "%PDF", "d.zip": "PK"}
    assert [student.files[0].fault for student in find(files)] == [
        "is a damaged notebook",
        "is empty",
        "is no notebook",
        "is a damaged or locked archive",
        "is an empty folder",
    ]


def test_only_a_signature_or_a_platform_confirms_a_files_name(find):
    files = {"clustering.ipynb": notebook(), "week-03.ipynb": notebook("Ada")}
    students = find(files | {"Bo_1_assignsubmission_file/a.ipynb": notebook()})
    doubt_unsigned(students)
    assert summary(students) == ["Ada: 1", "Bo: 1", "clustering: 1?"]


@pytest.mark.parametrize(
    ("path", "signature", "remarks"),
    [
        ("smithjane_482_9912345_a.ipynb", "Jane Smith s001", []),
        ("smithjane_482_9912345_a.ipynb", "Tom Brown", ["It is signed 'Tom Brown'."]),
        ("smithjane_LATE_482_9912345_a.ipynb", "s001", ["Canvas says that it was late."]),
        ("Participant_11_assignsubmission_file/a.ipynb", "Tom Brown", []),
    ],
)
def test_another_signature_and_late_work_are_remarked_on(find, path, signature, remarks):
    (student,) = find({path: notebook(signature)})
    assert remarks_on(student, student.files[0]) == remarks


def test_a_student_who_hands_in_every_week_is_still_one_student(tmp_path):
    (tmp_path / "kingada_483_9912346_week-03.ipynb").write_text(notebook())
    with zipfile.ZipFile(tmp_path / "smithjane_482_9912345_homework.zip", "w") as archive:
        for week in range(1, 15):
            archive.writestr(f"homework/week-{week:02}.ipynb", notebook())
            archive.writestr(f"homework/data/week-{week:02}.csv", "1,2")
    students = find_students(
        tmp_path, None, lambda file: "other" * ("03" not in file.path.name)
    )
    assert summary(students) == ["kingada: 1", "smithjane: 28"]


def test_one_notebook_is_a_source(tmp_path):
    (tmp_path / "Ada.ipynb").write_text(notebook())
    assert summary(find_students(tmp_path / "Ada.ipynb")) == ["Ada: 1"]


def test_a_list_shows_who_is_missing(find):
    files = ["late/student_one.ipynb", "Two_22_assignsubmission_file/a.py", "Stranger.py"]
    students = find(files, "\ufeffName\r\nOne, Student\r\n\r\n22\r\nThree\r\n")
    assert summary(students) == ["One, Student: 1", "Stranger: 1?", "Two: 1", "Three: 0"]


@pytest.mark.parametrize(
    "line", ["Ada King", "King, Ada", "88120", "Ada Byron", "s2023-01", "s2023-01 Byron Ada"]
)
def test_a_list_may_give_the_name_or_the_number_of_a_file_or_its_signature(find, line):
    files = {"kingada_88120_991230_week-03.ipynb": notebook("Ada Byron, s2023-01")}
    absent = ["Ada", "Ada Kingsley", "s2023-02"]
    students = find(files, "\n".join([line, *absent]))
    assert [student.name for student in students if not student.files] == absent


@pytest.mark.parametrize("number", [12, 512], ids=["this assignment's", "another's"])
def test_a_worksheet_is_a_roster(find, number):
    students = find([f"Sean ONeil_{number}_assignsubmission_file/a.ipynb"], WORKSHEET)
    assert summary(students) == ["Sean O'Neil: 1", "Ada King: 0"]
    assert [student.id for student in students] == [str(number), "11"]


def test_a_gradebook_is_a_roster(find):
    students = find({"smithjane_482_text.html": "<p>Sorry</p>"}, GRADEBOOK)
    assert summary(students) == ["Smith, Jane: 1", "King, Ada: 0"]


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        ("s001", ["s001: 1", "King, Ada: 0"]),
        ("Bo Li s001", ["Bo Li: 1?", "King, Ada: 0"]),
        ("Jane Smith s002", ["Jane Smith: 1?", "Smith, Jane: 0?", "King, Ada: 0"]),
        ("Jane", ["Jane: 1?", "Smith, Jane: 0?", "King, Ada: 0"]),
    ],
)
def test_a_signature_is_checked_against_the_roster(find, signature, expected):
    assert summary(find({"week-03.ipynb": notebook(signature)}, GRADEBOOK)) == expected


def test_two_submissions_for_one_row_of_the_roster_are_in_doubt(find):
    students = find(["jsmith.ipynb", "s001.ipynb"], GRADEBOOK)
    assert summary(students) == ["jsmith: 1?", "s001: 1?", "King, Ada: 0"]


def test_nobody_is_called_absent_while_a_submitter_is_anonymous(find):
    students = find(["anon_a1B2c_9912345_week-03.ipynb"], GRADEBOOK)
    assert summary(students) == ["Anonymous a1B2c: 1?"]


def test_an_anonymous_submitter_stays_anonymous(find):
    students = find(["Participant_11_assignsubmission_file/a.ipynb"], WORKSHEET)
    assert summary(students) == ["Participant 11: 1", "Sean O'Neil: 0"]


@pytest.mark.parametrize(
    ("roster", "message"),
    [
        ("\n", "has no students"),
        ("Ada,2.03E+11", "line 1 .* rounded"),
        ("ID,Name,Status,Bewertung,Bestwertung", "too many columns"),
    ],
)
def test_a_bad_roster_is_refused(find, roster, message):
    with pytest.raises(ValueError, match=message):
        find(["Ada.ipynb"], roster)


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no folder or file"):
        find_students(tmp_path / "none")
    with pytest.raises(ValueError, match="could not be read"):
        find_students(tmp_path, tmp_path / "none")
