"""Pack the students' folder so that it installs and runs without the repository."""

import shutil
import tomllib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
UNPACKED_NAME = "clustering-course"
# What the notebooks need besides the package's own dependencies.
FOR_NOTEBOOKS = {"igraph", "ipykernel", "jupyterlab", "jupyterlab-myst"}


def write_archive(folder: Path, archive: Path) -> None:
    """Add the package and the instructions to the folder, and zip it."""
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    # By path and not by name: on PyPI, the name could be anyone's.
    requirements = [f"./{Path(wheel).name}", *_tested_versions()]
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n", "utf-8")
    shutil.copy(ROOT / "teaching" / "student-readme.md", folder / "README.md")
    shutil.copy(ROOT / "LICENSE", folder)
    shutil.copy(ROOT / "prkm" / "datasets" / "data" / "NOTICE.md", folder)
    with ZipFile(archive, "x", ZIP_DEFLATED) as file:
        for path in sorted(folder.rglob("*")):
            file.write(path, UNPACKED_NAME / path.relative_to(folder))


def _tested_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needed = FOR_NOTEBOOKS | {Requirement(line).name for line in project["dependencies"]}
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line.partition("==")[0] in needed]
