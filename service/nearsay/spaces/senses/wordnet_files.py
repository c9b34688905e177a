"""Reading WordNet 3's database files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nearsay.errors import InputError

_PARTS_OF_SPEECH = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
# Sense keys give the part of speech as a digit. `s` is a satellite adjective.
_NUMBERED_PARTS = dict(zip("nvars", "12345", strict=True))
# An adjective may end in a note of where it can stand, such as (p).
_POSITION = re.compile(r"\(\w+\)")


@dataclass(frozen=True)
class Synset:
    """`name` is like dog.n.01, which no token can be. `counts` says how often each word is tagged with this sense."""

    name: str
    part_of_speech: str
    words: list[str]
    counts: list[int]
    gloss: str


def read_synsets(folder: Path) -> list[Synset]:
    try:
        # The sense numbers in this file come from earlier WordNet releases, so only its keys can be trusted.
        counted = map(str.split, _lines(folder / "cntlist.rev"))
        tagged = {_POSITION.sub("", key): int(count) for key, _, count in counted}
        return [synset for name in _PARTS_OF_SPEECH for synset in _synsets(folder, name, tagged)]
    except (OSError, ValueError, LookupError) as error:
        cause = error.strerror if isinstance(error, OSError) else "its files are not those of WordNet 3"
        raise InputError(
            f"the worker cannot read WordNet in {folder} ({cause}); "
            "install Debian's wordnet-base there, or set NEARSAY_WORDNET to WordNet's dict folder"
        ) from None


def _synsets(folder: Path, name: str, tagged: dict[str, int]) -> Iterator[Synset]:
    part = _PARTS_OF_SPEECH[name]
    numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for word, _, senses, *rest in map(str.split, _lines(folder / f"index.{name}")):
        for number, offset in enumerate(rest[-int(senses) :], 1):
            numbers[offset][word] = number
    lines = {line.partition(" ")[0]: line for line in _lines(folder / f"data.{name}")}
    for offset, line in lines.items():
        keys = _sense_keys(line, part, lines)
        words, gloss = list(keys), line.partition("|")[2]
        yield Synset(
            name=f"{words[0]}.{part}.{numbers[offset][words[0]]:02}",
            part_of_speech=part,
            words=[word.replace("_", " ") for word in words],
            counts=[sum(tagged.get(key, 0) for key in keys[word]) for word in words],
            gloss=gloss.strip(),
        )


def _sense_keys(line: str, part: str, lines: dict[str, str]) -> dict[str, set[str]]:
    """Return each word's sense keys, such as dog%1:05:00::. A satellite adjective's key also names its head word."""
    _, file, kind, size, *rest = line.partition("|")[0].split()
    members, pointers = rest[: 2 * int(size, 16)], rest[2 * int(size, 16) :]
    head = ":"
    if kind == "s":
        part, (word, number) = kind, lines[pointers[pointers.index("&") + 1]].split()[4:6]
        head = f"{_POSITION.sub('', word).lower()}:{int(number, 16):02}"
    keys = defaultdict(set)
    for word, number in zip(members[::2], members[1::2], strict=True):
        word = _POSITION.sub("", word).lower()
        keys[word].add(f"{word}%{_NUMBERED_PARTS[part]}:{file}:{int(number, 16):02}:{head}")
    return keys


def _lines(path: Path) -> Iterator[str]:
    """Return a file's lines without the licence at its top, which is indented."""
    return (line for line in path.read_text(encoding="latin-1").splitlines() if line and not line.startswith(" "))
