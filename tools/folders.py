"""Write results without replacing earlier ones, in which someone may have worked."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path


@contextmanager
def new_folder(wanted: Path) -> Iterator[Path]:
    """Make the folder, with a number if its name is taken. Remove it if the work fails."""
    numbered = (wanted.with_name(f"{wanted.name}-{number}") for number in count(2))
    folder = next(path for path in chain([wanted], numbered) if not path.exists())
    folder.mkdir(parents=True)
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder)
        raise
