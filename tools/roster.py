"""Find a student in a class list, by an exact name or number and never by a guess."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tools.submitted_files import printable

NUMBER = re.compile(
    r"[\w.+'-]+@[\w.-]*\w|(?<![A-Za-zÀ-ɏ\d])([A-Z]+/)*[A-Za-z]{0,3}\d([A-Za-z\d./-]*[A-Za-z\d])?",
    re.ASCII,
)
NO_NAME = re.compile(r'\b(student )?(id|number)\b|[()<>\[\]";:#|_]', re.IGNORECASE)
HEADINGS = {
    *("name", "names", "full", "first", "last", "surname", "student", "students"),
    *("id", "number", "e", "mail", "email", "address"),
}
ANONYMOUS = {"canvas": "Anonymous", "moodle": "Participant"}
# A line with more fields than this is a row of some table, and not a name and a number.
MOST_FIELDS = 4


@dataclass(frozen=True)
class Person:
    """``id`` is the platform's own. ``numbers`` are student numbers, logins and e-mails."""

    name: str
    id: str = ""
    numbers: tuple[str, ...] = ()
    group: str = ""
    line: int = 0


@dataclass
class Roster:
    people: list[Person]
    platform: str = ""

    def find(self, name: str, id: str, platform: str) -> list[Person]:
        """Return one person, or a group's members, or raise LookupError with the reason."""
        if not platform or platform != self.platform:
            # One platform's id says nothing about another's, or about a student number.
            return [self._by_name_or_number(name, "" if platform else id)]
        if platform == "canvas" and is_anonymous(name, platform):
            raise LookupError("Canvas's gradebook has no anonymous ids; use SpeedGrader")
        found = self._group(name) or [
            one for one in self.people if one.id == id and _is_in_group(name, one.group)
        ]
        if not found:
            whose = "assignment" if platform == "moodle" else "course"
            raise LookupError(f"no row has the id {id!r}; the sheet may be another {whose}'s")
        return found

    def _group(self, name: str) -> list[Person]:
        members = [one for one in self.people if one.group and _in_zip(one.group) == name]
        return members if len({one.group for one in members}) == 1 else []

    def _by_name_or_number(self, name: str, id: str) -> Person:
        own_name, numbers = split_name(name)
        numbers += split_name(id)[1]
        given = {_key(text) for text in (name, id, *numbers)} - {""}
        numbered = [one for one in self.people if given & set(map(_key, one.numbers))]
        named = [
            one
            for one in self.people
            if same_name(own_name, one.name) or same_name(name, one.name)
        ]
        found = [one for one in numbered if one in named or not named] if numbered else named
        if len(found) > 1:
            raise LookupError(
                f"{len(found)} rows match; give a student number or an e-mail address as the id"
            )
        if not (numbered or named):
            raise LookupError("no row has this name or number")
        if not found or (not numbered and _same_format(numbers, found[0].numbers)):
            raise LookupError("the name and the number do not belong to the same row")
        return found[0]


def read_text(path: Path) -> str:
    try:
        text = path.read_bytes().decode("utf-8")
    except OSError as error:
        raise ValueError(f"{path} could not be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    if "\0" in text:
        raise ValueError(f"{path} is not plain text; save it as 'CSV UTF-8'")
    return text


def parse_list(text: str) -> Roster:
    """Read a list with a name, a number or both on each line."""
    people = []
    for number, line in enumerate(text.splitlines(), 1):
        if len(re.findall(r"[^,;\t]+", line)) > MOST_FIELDS:
            raise ValueError(
                f"line {number} of the roster has too many columns; give a name or a number "
                "on each line, or the sheet as Moodle (in English) or Canvas exported it, "
                "with the headings in its first row"
            )
        if rounded := re.search(r"\d[.,]\d+E\+\d+", line):
            raise ValueError(
                f"line {number} of the roster has {rounded[0]}, which a spreadsheet rounded; "
                "format the student numbers as text"
            )
        if not HEADINGS.issuperset(words(line)):
            name, numbers = split_name(line)
            people.append(Person(name or " ".join(numbers), numbers=numbers, line=number))
    return Roster(people)


def is_anonymous(name: str, platform: str) -> bool:
    return name.partition(" ")[0] == ANONYMOUS.get(platform)


def split_name(text: str) -> tuple[str, tuple[str, ...]]:
    """Separate a name from the student numbers and e-mail addresses beside it."""
    text = unicodedata.normalize("NFKC", printable(text))  # full-width digits
    name = " ".join(NO_NAME.sub(" ", NUMBER.sub(" ", text)).split())
    return name.strip(" ,/-"), tuple(found[0] for found in NUMBER.finditer(text))


def words(name: str) -> tuple[str, ...]:
    """A name without its case, punctuation or order."""
    return tuple(sorted(_words_in_order(name)))


def same_name(first: str, second: str) -> bool:
    """Compare the words, or allow one name to be run together, as Canvas writes it."""
    one, other = sorted(map(_words_in_order, (first, second)), key=len)
    rotations = (("".join(other[i:] + other[:i]),) for i in range(len(other)))
    return bool(one) and (sorted(one) == sorted(other) or one in rotations)


def may_be_same(first: str, second: str) -> bool:
    """Say whether one name is the other, or a part of it."""
    one, other = sorted((set(words(first)), set(words(second))), key=len)
    return one <= other or same_name(first, second)


@cache
def _words_in_order(name: str) -> tuple[str, ...]:
    # Moodle and Canvas both write O'Brien without the apostrophe.
    text = re.sub("['’]", "", _key(name))
    # Not \w, which leaves out the vowel signs of Hindi and Thai.
    kept = (sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text)
    return tuple("".join(kept).split())


def _in_zip(group: str) -> str:
    """Return a group's name as Moodle writes it in a file name."""
    return re.sub(r"""[&<>"`|':\\/]""", "", group).replace("_", " ")


def _is_in_group(name: str, group: str) -> bool:
    """Moodle names a group's files 'group_its id', or in older versions 'group-member_id'.

    So a group's id, which may also be some person's, must not be taken for that person's.
    """
    return not group or name.startswith(f"{_in_zip(group)}-")


def _key(text: str) -> str:
    return unicodedata.normalize("NFKC", printable(text)).strip().casefold()


def _same_format(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Two different numbers in one format, such as s123 and s456, are two people's."""
    one, other = ({re.sub(r"\d", "0", _key(text)) for text in side} for side in (first, second))
    return not one.isdisjoint(other)
