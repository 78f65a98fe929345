"""What the marking commands do before any student's code runs."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from teaching.course import create_key
from tools import grades, mark
from tools.autograding import statements


def test_a_cell_is_split_and_installs_nothing():
    cell = "!pip install a\n%pip install b\ndef f():\n    return 1\nf()"
    assert statements(cell) == ["def f():\n    return 1", "f()"]
    assert statements("def f(:") == ["def f(:"]


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (mark, ["15", "in"], "the week must be"),
        (mark, ["", ""], "such as WEEK=3"),
        (mark, ["1", ""], "such as FROM="),
        (mark, ["1", "week"], "quote a path"),
        (mark, ["1", "."], "would go inside"),
        (mark, ["1", "empty"], "has no files"),
        (mark, ["1", "in", "--seconds", "0"], "positive"),
        (mark, ["1", "in", "--seconds", "1m"], "number of seconds, not '1m'"),
        (mark, ["1", "in", "--seconds", "nan"], "positive"),
        (mark, ["1", "in", "--roster", "class.txt"], "class.txt"),
        (mark, ["1", "in", "--private", "elsewhere"], "there is no course key"),
        (grades, [""], "such as MARKS="),
        (grades, ["marks.xlsx"], "marks.xlsx"),
    ],
)
def test_bad_arguments_write_nothing(
    tmp_path, monkeypatch, capsys, command, arguments, message
):
    monkeypatch.chdir(tmp_path)
    create_key(tmp_path / "private")
    for folder in ("in", "empty"):
        (tmp_path / folder).mkdir()
    nbformat.write(new_notebook(cells=[new_code_cell("x = 1")]), "in/One.ipynb")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(SystemExit):
        command.main(arguments)
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert set(tmp_path.rglob("*")) == before
