"""The package as users get it."""

import ast
import os
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

import prkm
from prkm.parallel import one_thread

ROOT = Path(__file__).parents[1]


def test_the_readmes_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    readme, names = (ROOT / "README.md").read_text("utf-8"), {}
    example = re.search(r"```python\n(.*?)```", readme, re.S)[1]
    exec(example, names)
    assert f"# {capsys.readouterr().out}" in example
    species = prkm.datasets.load_penguins().target[names["X"].index]
    assert adjusted_rand_score(species, names["model"].labels_) > 0.9
    assert (tmp_path / "penguins.html").exists()


def test_wheel_works_outside_the_checkout_and_imports_lightly(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "unpacked")
    assert (tmp_path / "unpacked" / "prkm" / "py.typed").exists()
    assert (tmp_path / "unpacked" / "prkm" / "io" / "report.html").exists()
    program = """if True:
        import sys, prkm
        assert "unpacked" in prkm.__file__
        for name in prkm.datasets.__all__:
            if name.startswith("load_"):
                getattr(prkm.datasets, name)()
        prkm.PRKM(2, 2).fit(prkm.datasets.load_boston().data)
        print(*{"matplotlib", "jinja2", "IPython", "dask", "sphinx"} & set(sys.modules), end="")
    """
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "unpacked")}
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment
    )
    assert loaded == b""


LAYERS = ["arrays", "parallel", "data", "em", "mixture", "search", "kmeans", "fuzzy", "auto"]
LAYERS += ["estimators"]


def test_imports_run_one_way():
    for path in (ROOT / "prkm").rglob("*.py"):
        layer = path.relative_to(ROOT / "prkm").parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else None
        for node in ast.walk(ast.parse(path.read_text("utf-8"))) if allowed else []:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("prkm"):
                for name in node.names:
                    assert f"{node.module}.{name.name}".split(".")[1] in allowed, path


def test_reference_lists_every_public_name():
    page = (ROOT / "book" / "api.md").read_text("utf-8")
    assert [name for name in prkm.__all__ if f"prkm.{name}" not in page] == []


def test_overlapping_threads_leave_the_blas_as_it_was():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        before, first, second = threadpool_info(), one_thread(), one_thread()
        first.__enter__(), other.submit(second.__enter__).result()
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} == {1}
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()
        assert threadpool_info() == before
