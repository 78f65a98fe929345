"""Find whose files are whose in a folder of submissions."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from os.path import commonprefix
from pathlib import Path

from tools.gradesheets import read_roster
from tools.roster import Person, Roster, may_be_same, split_name, words
from tools.submitted_files import File, read_files

# In order of trust: a course code such as stat_3010_2027_a can look like a name from Canvas.
PLATFORMS = (
    ("moodle", r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_"),
    ("blackboard", r"[^_]+_(?P<name>.+?)_attempt_\d{4}(-\d\d){5}"),
    ("brightspace", r"(?P<id>\d+)-\d+ - (?P<name>.+?) - "),
    ("canvas", r"(LATE_)?(?P<name>anon)_(?P<id>[A-Za-z\d]{5})_(\d+_|(text|link)\.html)"),
    (
        "canvas",
        r"(?P<name>[^\sA-Z.,-]+?)_(LATE_)?(?P<id>[1-9]\d*)_([1-9]\d{2,}_|(text|link)\.html)",
    ),
)
ANONYMOUS = {("canvas", "anon"), ("moodle", "Participant")}
# Words that describe a file, and not its author.
FILLER = re.compile(
    r"\(\d{1,4}\)|(?<![^\W_])((week|homework|hw|assignment|untitled|copy|attempt|v(?=\d))"
    r"[ _-]?\d{0,2}|of(?= week)|solutions?|answers?|submissions?|submitted|notebook"
    r"|final|done|finished|completed?|fixed|corrected|revised|updated|draft)(?![^\W_])",
    re.IGNORECASE,
)
# More notebooks than this under one name suggest that the name is the course's.
MOST_NOTEBOOKS = 4


@dataclass
class Student:
    name: str
    id: str = ""
    files: list[File] = field(default_factory=list)
    platform: str = ""
    doubts: list[str] = field(default_factory=list)

    @property
    def notebooks(self) -> list[File]:
        return [file for file in self.files if not file.fault]


def find_students(source: Path, roster: Path | None = None) -> list[Student]:
    """Give every file to a student. In doubt, two students are safer than one."""
    if not source.exists():
        raise ValueError(f"there is no folder or file {str(source)!r}")
    listed = read_roster(roster) if roster else None
    files = sorted(read_files(source), key=lambda file: (bool(file.fault), file.path))
    students = []
    groups = _grouped(files)
    for student in groups:
        students += _told_apart(student, is_alone=sum(bool(s.notebooks) for s in groups) == 1)
    students.sort(key=lambda student: (student.name.casefold(), student.id))
    _doubt_namesakes(students)
    return students + (_absentees(listed, students) if listed else [])


def _grouped(files: list[File]) -> list[Student]:
    """Collect the files of each author. Those that are no notebooks must come last."""
    notebooks = [file for file in files if not file.fault]
    # A folder or an archive that holds everyone's work is not named after a student.
    shared = commonprefix([file.path.parent.parts for file in notebooks])
    skipped = shared if len(notebooks) > 1 else ()
    students, owners = {}, defaultdict(set)
    for file in files:
        parts = file.path.parts
        parts = parts[len(skipped) :] if parts[: len(skipped)] == skipped else parts
        author = _from_platform(file, parts) or _from_file(file, parts)
        key = (words(author.name), author.id, author.platform, *author.doubts)
        places = [words(_plain_name(parts)), words(_plain_name(parts[:-1]))]
        if file.fault and not author.platform:
            key = next((min(owners[at]) for at in places if at and len(owners[at]) == 1), key)
        elif not author.platform:
            for place in places:
                owners[place].add(key)
        students.setdefault(key, author).files.append(file)
    return list(students.values())


def _from_platform(file: File, own_parts: tuple[str, ...]) -> Student | None:
    for platform, pattern in PLATFORMS:
        for part in own_parts if platform == "canvas" else file.path.parts:
            if found := re.match(pattern, part):
                id = found.groupdict().get("id") or ""
                return Student(found["name"], id, platform=platform)
    return None


def _from_file(file: File, parts: tuple[str, ...]) -> Student:
    """Take the name from the signature, or else from the path."""
    named = _plain_name(parts)
    if not words(file.signature):
        doubt = f"{file.path} has no name and is not signed."
        return Student(named) if named else Student(str(file.path), doubts=[doubt])
    name, numbers = split_name(file.signature)
    student = Student(name or numbers[0], " ".join(numbers))
    labels = [label for label in named.split("/") if words(label)]
    if labels and not any(_agrees(label, file.signature) for label in labels):
        student.doubts.append(f"The file is named {named!r} but signed {file.signature!r}.")
    return student


def _agrees(label: str, signature: str) -> bool:
    return may_be_same(label, signature) or may_be_same(label, split_name(signature)[0] or "0")


def _plain_name(parts: tuple[str, ...]) -> str:
    names = {}
    for part in parts:
        stem = re.sub(r"(\.(ipynb|py|txt|json|zip|pdf|html|docx))+$", "", part, flags=re.I)
        if name := re.sub(r"[\s_]+", " ", FILLER.sub(" ", stem)).strip(" -."):
            names.setdefault(words(name), name)
    return "/".join(names.values())


def _told_apart(student: Student, is_alone: bool) -> list[Student]:
    """Split or doubt a name that several people may share."""
    notebooks = student.notebooks
    if len(notebooks) < 2 or student.platform not in ("", "canvas"):
        return [student]
    signatures = [file.signature for file in notebooks]
    differ = not all(may_be_same(*pair) for pair in combinations(signatures, 2))
    is_signed = all(signatures) and bool(student.id)
    doubt = f"{len(notebooks)} notebooks have the name {student.name!r}"
    if differ or len(notebooks) > MOST_NOTEBOOKS or (is_alone and not is_signed):
        doubts = [*student.doubts, f"{doubt}, and each has a row of its own."]
        return [Student(str(file.path), "", [file], "", [*doubts]) for file in student.files]
    if not student.id:
        student.doubts.append(f"{doubt}, and were taken for one student's.")
    return [student]


def _doubt_namesakes(students: list[Student]) -> None:
    for pair in combinations(students, 2):
        first, second = pair
        if first.platform and second.platform:
            continue
        are_numbered = first.id and second.id and not (first.platform or second.platform)
        if first.id == second.id if are_numbered else may_be_same(first.name, second.name):
            for one, other in (pair, pair[::-1]):
                one.doubts.append(f"{other.files[0].path} may be from the same student.")


def _absentees(roster: Roster, students: list[Student]) -> list[Student]:
    """Return those who match no student, and doubt the students who match nobody."""
    present, can_tell = set(), True
    for student in students:
        try:
            present.update(_on_roster(roster, student))
        except LookupError as reason:
            student.doubts.append(f"In the roster, {reason}.")
            if (student.platform, student.name) in ANONYMOUS:
                can_tell = False
    absent = [person for person in roster.people if can_tell and person not in present]
    return [
        Student(person.name, person.id or " ".join(person.numbers), platform=roster.platform)
        for person in absent
    ]


def _on_roster(roster: Roster, student: Student) -> list[Person]:
    try:
        return roster.find(student.name, student.id, student.platform)
    except LookupError:
        for name in (*student.name.split("/"), *(file.signature for file in student.files)):
            try:
                return roster.find(name, "", "")
            except LookupError:
                continue
        raise
