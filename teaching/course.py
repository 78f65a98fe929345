"""One lecturer's course: a secret key that draws the assessments, and a private folder."""

import hmac
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

PUBLIC = Path(__file__).parent
REPLACEABLE = re.compile(r"homework/week_\d\d\.py|exams/(midterm|final)\.py")
KEY_FILE = "course-key.txt"
# A student could find a short key by trying candidates against the homework's data.
SHORTEST_KEY = 20
MOST_DRAWS = 500

Drawn = TypeVar("Drawn")


class IllPosed(Exception):
    """This draw would make an ambiguous or unfair question."""


def ensure(condition: Any) -> None:
    """Have the question drawn again unless the condition holds everywhere."""
    if not np.all(condition):
        raise IllPosed


@dataclass(frozen=True)
class Course:
    """A file in the private folder replaces the one of the same name in ``teaching``."""

    key: str = field(repr=False)
    private: Path = PUBLIC

    def module(self, name: str) -> ModuleType:
        """Run a file such as ``homework/week_03.py``."""
        path = self.private / name if (self.private / name).exists() else PUBLIC / name
        spec = spec_from_file_location(path.stem, path)
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def private_files(self) -> list[str]:
        """Name the private assessments. A misspelt one would leave the public one in use."""
        patterns = ["homework/*.py", "exams/*.py", "exams/bank/*.py"]
        paths = [path for pattern in patterns for path in self.private.glob(pattern)]
        names = sorted(path.relative_to(self.private).as_posix() for path in paths)
        for name in names:
            if not (REPLACEABLE.fullmatch(name) and (PUBLIC / name).exists()):
                raise ValueError(
                    f"{self.private / name} would not be used; a private file replaces a whole "
                    "week or exam, such as homework/week_03.py or exams/final.py"
                )
        return names

    def draw(self, question: Callable[[np.random.Generator], Drawn], label: str) -> Drawn:
        """Return the first draw that is well posed.

        Each label has its own seed, from which neither the key nor another seed can be found.
        """
        seed = hmac.digest(self.key.encode(), label.encode(), "sha256")
        rng = np.random.default_rng(int.from_bytes(seed))
        for _ in range(MOST_DRAWS):
            with suppress(IllPosed):
                return question(rng)
        raise ValueError(f"none of {MOST_DRAWS} draws of {label} was well posed")


def create_key(private: Path) -> Path:
    """Write a random key that only its owner can read. An existing key is never replaced."""
    if not private.exists():
        private.mkdir(mode=0o700, parents=True)
        (private / ".gitignore").write_text("*\n", "utf-8")  # it may be in a public clone
    path = private / KEY_FILE
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(secrets.token_hex(16) + "\n", "utf-8")
    return path


def open_course(private: Path) -> Course:
    path = private / KEY_FILE
    if not path.is_file():
        raise ValueError(
            f"there is no course key at {path}; "
            "PRIVATE must name the folder that the course was made with"
        )
    key = path.read_text("utf-8-sig").strip()
    if len(key) < SHORTEST_KEY:
        raise ValueError(f"the key in {path} must have at least {SHORTEST_KEY} characters")
    return Course(key, private)
