"""For lecturers: write the students' archive, the slides, and the exams and answer keys."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from teaching.course import KEY_FILE, Course, create_key, open_course
from tools.assessments import write_assessments
from tools.chapters import BOOK, CHAPTERS, read
from tools.copies import instructor_copy, student_copy
from tools.folders import new_folder
from tools.slides import write_decks
from tools.student_archive import write_archive

PAGES = sorted(BOOK.glob("*.md"))
GUIDE = BOOK / "teaching.md"  # written for the instructor
LINK_TO_FILE = re.compile(r"\[([^\[\]]*)\]\(([\w./-]+\.\w+)(?:#[^)\s]*)?\)")
API_ROLE = re.compile(r"\{(?:class|func|meth|mod|attr|data|exc)\}`~?([^`]+)`")
API_BLOCK = re.compile(r"^```\{eval-rst\}\n.*?^```$", re.MULTILINE | re.DOTALL)


def without_sphinx(page: str) -> str:
    """Only the site can show docstrings, so send the reader to ``help`` for them."""

    def advice(block: re.Match[str]) -> str:
        names = re.findall(r"\.\. auto\w+:: (prkm[\w.]+)", block[0])
        return "In Python, `help` describes " + ", ".join(f"`{name}`" for name in names) + "."

    return API_BLOCK.sub(advice, API_ROLE.sub(r"`\1`", page))


def write_book(
    folder: Path, copy: Callable[[NotebookNode], NotebookNode], pages: list[Path]
) -> None:
    """Write a copy of each chapter, and these pages. Links to anything else become text."""
    present = {path.name for path in CHAPTERS + pages}

    def unlinked(text: str) -> str:
        return LINK_TO_FILE.sub(lambda link: link[0] if link[2] in present else link[1], text)

    folder.mkdir(parents=True)
    for path in pages:
        text = unlinked(without_sphinx(path.read_text("utf-8")))
        (folder / path.name).write_text(text, "utf-8")
    for path in CHAPTERS:
        notebook = copy(read(path))
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = unlinked(cell.source)
        nbformat.write(notebook, folder / path.name)


def make_course(target: Path, course: Course) -> None:
    """Write the course into a new folder."""
    write_book(target / "student", student_copy, [page for page in PAGES if page != GUIDE])
    write_book(target / "instructor", instructor_copy, PAGES)
    write_decks(target / "slides")
    write_assessments(target, course)
    write_archive(target / "student", target / "student.zip")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.make_course", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--private", type=Path, default="private", help="the folder of the course key"
    )
    options = parser.parse_args(arguments)
    private = options.private.expanduser()
    try:
        if not (private / KEY_FILE).exists():
            print(f"A new course key is in {create_key(private)}.")
            print("Keep it secret, and keep a copy: marking needs it.")
        course = open_course(private)
        for name in course.private_files():
            print(f"Using your own {name}.")
        with new_folder(options.folder.expanduser()) as folder:
            make_course(folder, course)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(f"The course is in {folder}. Give students {folder / 'student.zip'} only.")


if __name__ == "__main__":
    main()
