"""The course key stays secret and unchanged, and private assessments replace public ones."""

import os
from pathlib import Path

import pytest

from teaching.course import KEY_FILE, PUBLIC, Course, create_key, ensure, open_course
from teaching.homework import homework
from tools import make_course
from tools.autograding import other_work
from tools.folders import new_folder
from tools.homework import load_table
from tools.submitted_files import File


def numbers(rng):
    return tuple(rng.integers(10**9, size=3))


@pytest.fixture
def keys_used(tmp_path, monkeypatch):
    """Run in an empty folder, and record the key in place of writing the whole course."""
    keys = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(make_course, "make_course", lambda _, course: keys.append(course.key))
    return keys


def test_a_new_key_is_random_private_and_ignored_by_git(tmp_path):
    paths = [create_key(tmp_path / name) for name in ("one", "other")]
    assert paths[0].read_text() != paths[1].read_text()
    assert (tmp_path / "one/.gitignore").read_text() == "*\n"
    assert os.name == "nt" or paths[0].stat().st_mode & 0o077 == 0
    course = open_course(tmp_path / "one")
    assert course.key not in repr(course)
    with pytest.raises(FileExistsError):
        create_key(tmp_path / "one")


def test_a_key_that_an_editor_saved_again_is_the_same_key(tmp_path):
    (tmp_path / KEY_FILE).write_bytes("\ufeffa phrase of several words \r\n\r\n".encode())
    assert open_course(tmp_path).key == "a phrase of several words"


def test_each_key_and_each_label_has_its_own_draw():
    draws = [Course(key).draw(numbers, label) for key in "aba" for label in "xy"]
    assert len(set(draws[:4])) == 4
    assert draws[4:] == draws[:2]


def test_an_ill_posed_draw_is_never_returned():
    def question(rng):
        number = rng.integers(20)
        ensure(number == 7)
        return number

    assert Course("a").draw(question, "x") == 7
    with pytest.raises(ValueError, match="draws of x was well posed"):
        Course("a").draw(lambda rng: ensure(False), "x")


def test_a_private_week_replaces_the_public_one(tmp_path):
    source = (PUBLIC / "homework/week_01.py").read_text("utf-8")
    (tmp_path / "homework").mkdir()
    (tmp_path / "homework/week_01.py").write_text(
        source.replace('"""', '"""Mine: ', 1), "utf-8"
    )
    mine, public = Course("a", tmp_path), Course("a")
    assert mine.private_files() == ["homework/week_01.py"]
    assert homework(1, mine).title == f"Mine: {homework(1, public).title}"
    assert homework(1, mine).problem.source == homework(1, public).problem.source
    assert homework(2, mine).data_file == homework(2, public).data_file


def test_other_problems_on_the_same_data_are_another_version(tmp_path):
    public = homework(1, Course("a"))
    source = (PUBLIC / "homework/week_01.py").read_text("utf-8")
    (tmp_path / "homework").mkdir()
    renamed = source.replace(public.problem.name, "my_function")
    (tmp_path / "homework/week_01.py").write_text(renamed, "utf-8")
    mine = homework(1, Course("a", tmp_path))
    assert mine.analysis.csv == public.analysis.csv
    assert "another version" in other_work(public, File(Path(), [load_table(mine)]))


def test_a_second_run_keeps_the_key_and_the_first_course(tmp_path, keys_used):
    make_course.main(["course"])
    make_course.main(["course"])
    assert keys_used == 2 * [(tmp_path / "private" / KEY_FILE).read_text().strip()]
    assert {path.name for path in tmp_path.iterdir()} == {"private", "course", "course-2"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (KEY_FILE, "autumn 2027", "at least 20 characters"),
        ("homework/week-03.py", "", "week-03.py would not be used"),
        ("exams/bank/dendrogram.py", "", "dendrogram.py would not be used"),
    ],
)
def test_a_faulty_private_folder_writes_nothing(
    tmp_path, keys_used, capsys, name, text, message
):
    (tmp_path / "private" / name).parent.mkdir(parents=True)
    (tmp_path / "private" / name).write_text(text)
    with pytest.raises(SystemExit):
        make_course.main(["course"])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "course").exists()


def test_a_failure_leaves_no_half_written_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "course") as folder:
        (folder / "part").touch()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
