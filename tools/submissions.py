"""Find whose files are whose in a folder of submissions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from pathlib import Path, PurePosixPath

from tools.gradesheets import read_roster
from tools.roster import (
    ANONYMOUS,
    Person,
    Roster,
    is_anonymous,
    may_be_same,
    same_name,
    split_name,
    words,
)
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


def find_students(
    source: Path, roster: Path | None = None, fault_of: Callable[[File], str] = lambda _: ""
) -> list[Student]:
    """Give every file to a student. In doubt, two students are safer than one.

    Those on the roster who have no file come last. ``fault_of`` says why a notebook is not
    the work that is wanted, so that a student's other notebooks are not taken for a class's.
    """
    if not source.exists():
        raise ValueError(f"there is no folder or file {str(source)!r}")
    listed = read_roster(roster) if roster else None
    files = [replace(file, fault=file.fault or fault_of(file)) for file in read_files(source)]
    files.sort(key=lambda file: (bool(file.fault), file.path))
    groups = _grouped(files, _shared_folders(source, files))
    is_one_name = sum(bool(group.notebooks) for group in groups) == 1
    students = [student for group in groups for student in _told_apart(group, is_one_name)]
    absent = _check_roster(listed, students) if listed else []
    _doubt_namesakes(students)
    return sorted(students, key=lambda student: (student.name.casefold(), student.id)) + absent


def doubt_unsigned(students: list[Student]) -> None:
    """Without a roster, nothing shows that a name such as "clustering" is a person's."""
    for student in students:
        is_signed = any(file.signature for file in student.files)
        if not (student.platform or is_signed or student.doubts):
            student.doubts.append("The work is not signed, so this is only its file's name.")


def remarks_on(student: Student, file: File) -> list[str]:
    """Return what the platform's name for a file reveals, besides its author."""
    remarks = []
    signed, _ = split_name(file.signature)
    is_named = student.platform and not is_anonymous(student.name, student.platform)
    if is_named and not may_be_same(student.name, signed):
        remarks.append(f"It is signed {file.signature!r}.")
    if student.platform == "canvas" and "LATE_" in str(file.path):
        remarks.append("Canvas says that it was late.")
    return remarks


def _shared_folders(source: Path, files: list[File]) -> set[PurePosixPath]:
    """Return the folders and archives that are named after a class, and not a student."""
    notebooks = [file for file in files if not file.fault]
    held = Counter(folder for file in notebooks for folder in file.path.parents)
    shared = {
        folder
        for folder, count in held.items()
        if count > MOST_NOTEBOOKS or 1 < count == len(notebooks)
    }
    if source.is_file() and any(_plain_name(file.path.parts[1:]) for file in files):
        shared.add(PurePosixPath(files[0].path.parts[0]))
    return shared


def _grouped(files: list[File], shared: set[PurePosixPath]) -> list[Student]:
    """Collect the files of each author. Those that are no notebooks must come last."""
    students, owners = {}, defaultdict(set)
    for file in files:
        folder = next((up for up in file.path.parents if up in shared), PurePosixPath())
        parts = file.path.relative_to(folder).parts
        author = _from_platform(file, parts) or _from_file(file, parts)
        # Without an id, Li Wei is not Wei Li, nor the Li Wei of another class's folder.
        who = (words(author.name), author.id) if author.id else (author.name.casefold(), folder)
        key = (*who, author.platform, *author.doubts)
        if not author.platform:
            names = filter(None, map(_plain_name, (parts, parts[:-1])))
            beside = [owners[folder, words(name)] for name in names]
            if file.fault:
                key = next((min(keys) for keys in beside if len(keys) == 1), key)
            else:
                for keys in beside:
                    keys.add(key)
        students.setdefault(key, author).files.append(file)
    return list(students.values())


def _from_platform(file: File, own_parts: tuple[str, ...]) -> Student | None:
    for platform, pattern in PLATFORMS:
        for part in own_parts if platform == "canvas" else file.path.parts:
            found = re.match(pattern, part)
            if found and (platform != "canvas" or _plain_name((found["name"],))):
                name, id = found["name"], found.groupdict().get("id") or ""
                if (platform, name) in (("canvas", "anon"), ("moodle", "Participant")):
                    name = f"{ANONYMOUS[platform]} {id}"
                return Student(name, id, platform=platform)
    return None


def _from_file(file: File, parts: tuple[str, ...]) -> Student:
    """Take the name from the signature, or else from the path."""
    named = _plain_name(parts)
    name, numbers = split_name(file.signature)
    if not (words(name) or numbers):
        doubt = f"{file.path} has no name, and is not signed."
        return Student(named) if named else Student(str(file.path), doubts=[doubt])
    student = Student(name if words(name) else numbers[0], " ".join(numbers))
    pairs = product(named.split("/"), (file.signature, student.name))
    if named and not any(may_be_same(*pair) for pair in pairs):
        student.doubts.append(f"The file is named {named!r}, but signed {file.signature!r}.")
    return student


def _plain_name(parts: tuple[str, ...]) -> str:
    names = {}
    for part in parts:
        stem = re.sub(r"(\.(ipynb|py|txt|json|zip|pdf|html|docx))+$", "", part, flags=re.I)
        name = re.sub(r"[\s_]+", " ", FILLER.sub(" ", stem)).strip(" -.")
        # Canvas and browsers number the copies of a file, as in week-03-1.ipynb.
        if words(name) and (name == stem or not re.fullmatch(r"\d\d?", name)):
            names.setdefault(words(name), name)
    return "/".join(names.values())


def _told_apart(student: Student, is_whole_class: bool) -> list[Student]:
    """Split or doubt a name that several people may share."""
    signatures = [file.signature for file in student.notebooks]
    if len(signatures) < 2 or student.platform not in ("", "canvas"):
        return [student]
    differ = not all(may_be_same(*pair) for pair in combinations(signatures, 2))
    is_sure = all(signatures) and bool(student.id)
    doubt = f"{len(signatures)} notebooks have the name {student.name!r}"
    if differ or len(signatures) > MOST_NOTEBOOKS or (is_whole_class and not is_sure):
        return [_alone(file, f"{doubt}, so each has its own row.") for file in student.files]
    if not is_sure:
        student.doubts.append(f"{doubt}, and were taken for one student's.")
    return [student]


def _alone(file: File, doubt: str) -> Student:
    author = _from_file(file, ())
    return Student(author.name, author.id, [file], doubts=[doubt])


def _doubt_namesakes(students: list[Student]) -> None:
    for student in students:
        others = (one for one in students if one is not student and _may_be_one(student, one))
        if not student.doubts and (other := next(others, None)):
            student.doubts.append(f"{other.files[0].path} may be from the same student.")


def _may_be_one(first: Student, second: Student) -> bool:
    if first.platform and second.platform:
        return False
    if first.id and second.id and not (first.platform or second.platform):
        return not set(first.id.casefold().split()).isdisjoint(second.id.casefold().split())
    return may_be_same(first.name, second.name)


def _check_roster(roster: Roster, students: list[Student]) -> list[Student]:
    """Doubt those who have no row of their own in the roster, and return the absentees."""
    claims, unmatched = defaultdict(list), []
    for student in students:
        try:
            for person in _on_roster(roster, student):
                claims[person].append(student)
        except LookupError as reason:
            student.doubts.append(f"In the roster, {reason}.")
            unmatched.append(student)
    for person, rivals in claims.items():
        for student in rivals if len(rivals) > 1 else ():
            student.doubts.append(f"{len(rivals)} rows match {person.name} in the roster.")
    if anonymous := [one for one in unmatched if is_anonymous(one.name, one.platform)]:
        for student in anonymous:
            student.doubts[-1] = "The roster cannot tell who this is, or who is absent."
        return []
    absent = [person for person in roster.people if person not in claims]
    return [_absentee(person, roster.platform, unmatched) for person in absent]


def _on_roster(roster: Roster, student: Student) -> list[Person]:
    try:
        people = roster.find(student.name, student.id, student.platform)
    except LookupError:
        if not (people := _by_other_labels(roster, student)):
            raise
    if not is_anonymous(student.name, student.platform) and not people[0].group:
        _compare_names(student, people[0])
    return people


def _by_other_labels(roster: Roster, student: Student) -> list[Person]:
    """A Moodle id holds for one assignment, and a list may give an id or a signed name."""
    labels = [] if student.id and not student.platform else student.name.split("/")[::-1]
    if student.platform:
        labels += [file.signature for file in student.files]
        labels += [] if roster.platform else [student.id]
    for label in labels:
        with suppress(LookupError):
            return roster.find(label, "", "")
    return []


def _compare_names(student: Student, person: Person) -> None:
    """Take the roster's spelling, or doubt a number that belongs to another name."""
    if any(same_name(part, person.name) for part in student.name.split("/")):
        student.name = person.name
    elif student.platform in ("", "canvas"):
        names = [split_name(one.name)[0] for one in (student, person)]
        if not may_be_same(*names):
            student.doubts.append(f"In the roster, this is {person.name}.")


def _absentee(person: Person, platform: str, unmatched: list[Student]) -> Student:
    absentee = Student(person.name, person.id or " ".join(person.numbers), platform=platform)
    for student in unmatched:
        if may_be_same(student.name, person.name):
            absentee.doubts.append(f"{student.files[0].path} may be this student's.")
    return absentee
