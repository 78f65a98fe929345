"""Find a student in a class list, by an exact name or number and never by a guess."""

import re
from dataclasses import dataclass
from pathlib import Path

from tools.submitted_files import printable

NUMBER = re.compile(r"[\w.+'-]+@[\w.-]*\w|(?<![\w.-])[A-Za-z./-]*\d([\w./-]*\w)?", re.ASCII)
HEADINGS = set("name names full first last student students id number e mail email".split())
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
        if platform and platform == self.platform:
            return self._by_platform_id(name, id)
        return [self._by_name_or_number(name, id)]

    def _by_platform_id(self, name: str, id: str) -> list[Person]:
        # Moodle numbers groups apart from people, so a group's id may also be a person's.
        members = [one for one in self.people if one.group and words(one.group) == words(name)]
        found = members or [
            one
            for one in self.people
            if one.id == id and set(words(one.group)) <= set(words(name))
        ]
        if not found:
            raise LookupError(f"no row has the {self.platform.capitalize()} id {id!r}")
        return found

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
            raise LookupError(f"{len(found)} rows have this name or number")
        if not (numbered or named):
            raise LookupError("no row has this name or number")
        if not found or (not numbered and _same_format(numbers, found[0].numbers)):
            raise LookupError("the name and the number do not belong to the same row")
        return found[0]


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8")
    except OSError as error:
        raise ValueError(f"{path} could not be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None


def parse_list(text: str) -> Roster:
    """Read a list with a name, a number or both on each line."""
    people = []
    for number, line in enumerate(text.splitlines(), 1):
        if len(re.findall(r"[^,;\t]+", line)) > MOST_FIELDS:
            raise ValueError(
                f"line {number} of the roster has too many columns; give a name or a number "
                "on each line, or the sheet as Moodle (in English) or Canvas exported it"
            )
        if not HEADINGS.issuperset(words(line)):
            name, numbers = split_name(line)
            people.append(Person(name or numbers[0], numbers=numbers, line=number))
    return Roster(people)


def split_name(text: str) -> tuple[str, tuple[str, ...]]:
    """Separate a name from the student numbers and e-mail addresses beside it."""
    text = printable(text)
    name = " ".join(re.sub(r'[()<>\[\]";:#|]', " ", NUMBER.sub(" ", text)).split())
    return name.strip(" ,/-"), tuple(found[0] for found in NUMBER.finditer(text))


def words(name: str) -> tuple[str, ...]:
    """A name without its case, punctuation or order."""
    return tuple(sorted(_words_in_order(name)))


def same_name(first: str, second: str) -> bool:
    """Compare the words, or allow one name to be run together, as Canvas writes it."""
    one, other = sorted(map(_words_in_order, (first, second)), key=len)
    rotations = (["".join(other[i:] + other[:i])] for i in range(len(other)))
    return bool(one) and (sorted(one) == sorted(other) or one in rotations)


def may_be_same(first: str, second: str) -> bool:
    """Say whether one name is the other, or a part of it."""
    one, other = sorted((set(words(first)), set(words(second))), key=len)
    return one <= other or same_name(first, second)


def _words_in_order(name: str) -> list[str]:
    # Not \w, which leaves out the vowel signs of Hindi and Thai.
    return re.findall(r"[^\s!-/:-@\[-`{-~’、，・]+", printable(name).casefold())


def _key(number: str) -> str:
    return printable(number).strip().casefold()


def _same_format(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Two different numbers in one format, such as s123 and s456, are two people's."""
    one, other = ({re.sub(r"\d", "0", _key(text)) for text in side} for side in (first, second))
    return not one.isdisjoint(other)
