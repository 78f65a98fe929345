"""Read the notebooks in a folder or an archive of submissions."""

import base64
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

LITTER = {"__MACOSX", "__pycache__", ".ipynb_checkpoints", ".DS_Store", ".git", "Thumbs.db"}
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
READ_ERRORS = (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass
class File:
    """A file's code cells and text cells, or the reason that it has none.

    ``pictures`` are data URLs: a notebook's plots, or the file itself if it is a photograph.
    """

    path: PurePosixPath
    cells: list[str] = field(default_factory=list)
    fault: str = ""
    texts: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)

    @property
    def signature(self) -> str:
        found = re.search(r"""^STUDENT *= *(["'])(.*?)\1""", "\n".join(self.cells), re.M)
        return printable(found[2]).strip() if found else ""


def printable(text: str) -> str:
    """Compose the letters that macOS takes apart, and drop what a spreadsheet refuses."""
    composed = unicodedata.normalize("NFC", text)
    return "".join(letter if letter.isprintable() else " " for letter in composed)


def read_files(folder: Path) -> Iterator[File]:
    if folder.is_file():
        yield from _read(PurePosixPath(printable(folder.name)), folder.read_bytes())
    for path in folder.rglob("*"):
        relative = PurePosixPath(printable(path.relative_to(folder).as_posix()))
        if _is_litter(relative):
            continue
        try:
            if not path.is_dir():
                yield from _read(relative, path.read_bytes())
            elif path.is_symlink():
                yield File(relative, fault="is a link to a folder, which was not followed")
            elif all(_is_litter(PurePosixPath(inner.name)) for inner in path.iterdir()):
                yield File(relative, fault="is an empty folder")
        except OSError as error:
            yield File(relative, fault=f"could not be read ({error.strerror})")


def _is_litter(path: PurePosixPath) -> bool:
    return path.name.startswith("._") or not LITTER.isdisjoint(path.parts)


def _read(path: PurePosixPath, content: bytes) -> list[File]:
    if not content.strip():
        return [File(path, fault="is empty")]
    if path.suffix.lower() == ".zip":
        return _unzip(path, content)
    if path.suffix.lower() == ".py":
        return [File(path, [content.decode("utf-8-sig", errors="replace")])]
    if kind := PICTURES.get(path.suffix.lower()):
        picture = _data_url(kind, base64.b64encode(content).decode())
        return [File(path, fault="is a picture", pictures=[picture])]
    try:
        cells = json.loads(content)["cells"]
        code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        texts = [_with_pictures(cell) for cell in cells if cell["cell_type"] != "code"]
        media = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
        plots = [_data_url("image/png", x["image/png"]) for x in media if "image/png" in x]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        is_damaged = path.suffix.lower() == ".ipynb"
        return [File(path, fault="is a damaged notebook" if is_damaged else "is no notebook")]
    code, texts, plots = (list(map(_encodable, each)) for each in (code, texts, plots))
    return [File(path, code, texts=texts, pictures=plots)]


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no UTF-8 file can."""
    return text.encode(errors="replace").decode()


def _with_pictures(cell: dict[str, Any]) -> str:
    """Return a cell's text, with each pasted picture as a data URL."""
    text = "".join(cell["source"])
    text = re.sub(r"""<img [^<>]*?src=["'](attachment:[^"']+)["'][^<>]*>""", r"![](\1)", text)
    for name, media in (cell.get("attachments") or {}).items():
        for kind, content in media.items():
            url = _data_url(kind, content)
            for spelling in (name, quote(name)):
                text = text.replace(f"(attachment:{spelling})", f"({url})")
    return text


def _data_url(kind: str, encoded: str | list[str]) -> str:
    """A notebook may hold base64 as a list of lines."""
    return f"data:{kind};base64,{''.join(''.join(encoded).split())}"


def _unzip(path: PurePosixPath, content: bytes) -> list[File]:
    files = []
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                inner = path / printable(member.filename).lstrip("/")
                if not (member.is_dir() or _is_litter(inner)):
                    files += _read(inner, archive.read(member))
    except READ_ERRORS:
        files.append(File(path, fault="is a damaged or locked archive"))
    return files or [File(path, fault="is an empty archive")]
