"""Find whose files are whose in a folder of submissions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tools.submitted_files import File, printable, read_files

PLATFORMS = (
    r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_",  # Moodle
    r"[^_]+_(?P<name>.+?)_attempt_\d{4}(-\d\d){5}",  # Blackboard
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) - ",  # Brightspace
    r"(?P<name>[^_\s]+)_(LATE_)?(?P<id>(?!20\d\d_)\d{4,})_\d{4,}_",  # Canvas
)
# Words that describe a file, and not its author.
FILLER = re.compile(
    r"\(\d{1,2}\)|(?<![^\W_])((week|homework|hw|assignment|untitled|copy|attempt|v(?=\d))"
    r"[ _-]?\d{0,2}|of(?= week)|final|solutions?|answers?|submissions?)(?![^\W_])",
    re.IGNORECASE,
)
# More notebooks than this under one name suggest that the name is the course's.
MOST_NOTEBOOKS = 4


@dataclass
class Student:
    name: str
    id: str = ""
    files: list[File] = field(default_factory=list)


def find_students(folder: Path) -> list[Student]:
    """Give every file to a student. In doubt, two students are safer than one."""
    groups = defaultdict(list)
    for file in sorted(read_files(folder), key=lambda file: (bool(file.fault), file.path)):
        name, number = _author(file)
        beside = _plain_name(file.path.parent.parts)
        if file.fault and not number and (beside.casefold(), "") in groups:
            name = beside
        groups[name.casefold(), number].append((name, file))
    students = []
    for (_, number), named in sorted(groups.items()):
        students += _told_apart(Student(named[0][0], number, [file for _, file in named]))
    return students


def absentees(roster: Path, students: list[Student]) -> list[Student]:
    """Return those on a list, with a name or a number on each line, who match no student."""
    present = {label for student in students for label in _labels(student)}
    lines = map(str.strip, roster.read_text(encoding="utf-8-sig").splitlines())
    return [
        Student(printable(line)) for line in lines if line and present.isdisjoint(_forms(line))
    ]


def words(name: str) -> tuple[str, ...]:
    """A name without its case, punctuation or order."""
    return tuple(sorted(_words_in_order(name)))


def _words_in_order(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", printable(name).casefold())


def _labels(student: Student) -> Iterator[tuple[str, ...]]:
    """What a roster may call a student. A signature holds both a name and a number."""
    yield from (words(student.name), words(student.id))
    for signed in (words(file.signature) for file in student.files):
        name = tuple(word for word in signed if word.isalpha())
        yield from (signed, name, tuple(word for word in signed if word not in name))


def _forms(name: str) -> list[tuple[str, ...]]:
    """A name's words, and the same run together from each in turn, as Canvas writes it."""
    parts = _words_in_order(name)
    return [words(name), *(("".join(parts[i:] + parts[:i]),) for i in range(len(parts)))]


def _told_apart(student: Student) -> list[Student]:
    """Split a name that several people seem to share."""
    if sum(not file.fault for file in student.files) > MOST_NOTEBOOKS:
        return [Student(str(file.path), "", [file]) for file in student.files]
    signed = defaultdict(list)
    for file in student.files:
        signed[words(file.signature)].append(file)
    if sum(map(bool, signed)) < 2:
        return [student]
    return [
        Student(f"{student.name} ({files[0].signature or 'unsigned'})", student.id, files)
        for _, files in sorted(signed.items())
    ]


def _author(file: File) -> tuple[str, str]:
    for part in file.path.parts:
        for pattern in PLATFORMS:
            if found := re.match(pattern, part):
                return found["name"], found.groupdict().get("id", "")
    return _plain_name(file.path.parts) or file.signature or str(file.path), ""


def _plain_name(parts: tuple[str, ...]) -> str:
    names = {}
    for part in parts:
        stem = re.sub(r"(\.(ipynb|py|txt|json|zip|pdf|html|docx))+$", "", part, flags=re.I)
        if name := re.sub(r"[\s_]+", " ", FILLER.sub(" ", stem)).strip(" -."):
            names.setdefault(words(name), name)
    return "/".join(names.values())
