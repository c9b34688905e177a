"""Cutting Thai, Japanese and Chinese, which are written without spaces, into words.

BudouX's small models score each gap between two characters by the characters around it, and a positive score is a cut.
The SQL function `_cut_run` has the same weights. Stored spaces and indexes depend on the result, so none may change.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from nearsay.analysis.tokens import CHARACTERS, character_class
from nearsay.errors import UnavailableError
from nearsay.package_files import BUDOUX

THAI = "\u0e01-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e"
KANA = "\u3041-\u3096\u3099\u309a\u309d\u309e\u30a1-\u30fa\u30fc-\u30fe"
# The first two analyses make a token of each Han character and of each emoji. These ranges tell the two kinds apart.
_EMOJI = [bounds for bounds in CHARACTERS.single if not (0x3000 <= bounds[0] <= 0xFFFF or bounds[0] >= 0x20000)]
EMOJI = character_class(_EMOJI)
HAN = character_class([bounds for bounds in CHARACTERS.single if bounds not in _EMOJI])
LETTER = f"[{THAI}{KANA}{HAN}]"
# A longer run is taken in parts, since SQL needs time quadratic in a run's length.
RUN = f"[{THAI}]{{1,200}}|[{KANA}{HAN}]{{1,200}}"
# A Thai vowel or tone mark stays with its consonant, and a small kana with its syllable, whatever a model says.
FALSE_CUT = " (?=[\u0e30-\u0e3a\u0e45\u0e47-\u0e4eぁぃぅぇぉっゃゅょァィゥェォッャュョー々])|(?<=[\u0e40-\u0e44]) "
# A run of at most this many characters is one word, since a model has too little to go by.
LONGEST_UNCUT = 2
# The characters that each group of a model's weights looks at: where they start, counted from the gap, and how many.
WINDOWS = {
    f"{kind}W{number}": (number - 4 + (length == 2), length)
    for length, kind, count in ((1, "U", 6), (2, "B", 3), (3, "T", 4))
    for number in range(1, count + 1)
}

Model = dict[str, dict[str, int]]

_RUN, _LETTER, _FALSE_CUT = map(re.compile, (RUN, LETTER, FALSE_CUT))
_SPACE_WITHIN = re.compile(f" (?<={LETTER} )(?={LETTER})")


def is_unspaced(word: str) -> bool:
    """Whether the word begins in one of these scripts."""
    return not word.isascii() and _LETTER.match(word) is not None


def with_spaces(text: str, *, cut: bool = True) -> str:
    """Put spaces around each run of these scripts and, if it is to be `cut`, between its words."""
    return _RUN.sub(lambda run: f" {_cut_run(run[0]) if cut else run[0]} ", text)


def rejoined(words: Iterable[str]) -> str:
    """Write words as a text, with no space between two of these scripts."""
    return _SPACE_WITHIN.sub("", " ".join(words))


@lru_cache(maxsize=2**14)
def _cut_run(run: str) -> str:
    if len(run) <= LONGEST_UNCUT:
        return run
    language = "th" if run[0] < "\u3000" else "zh" if japanese_letters().isdisjoint(run) else "ja"
    return _FALSE_CUT.sub("", " ".join(_parser(language)(run)))


@cache
def japanese_letters() -> frozenset[str]:
    """Return the characters that show a run to be Japanese: kana, and the Han that no Chinese encoding has."""

    def encodes(character: str, *encodings: str) -> bool:
        return any(character.encode(encoding, "ignore") for encoding in encodings)

    han = (each for each in map(chr, range(0x4E00, 0xA000)) if encodes(each, "shift_jis"))
    kana = re.findall(f"[{KANA}]", "".join(map(chr, range(0x3040, 0x3100))))
    return frozenset(kana) | {each for each in han if not encodes(each, "gb2312", "big5")}


@cache
def models() -> dict[str, Model]:
    """Return each language's weights. Those for Chinese add up the models of simplified and traditional script."""
    contents = [path.read_bytes() for path in BUDOUX.files()]
    if [hashlib.sha256(content).hexdigest() for content in contents] != [*BUDOUX.digests.values()]:
        raise UnavailableError(f"this budoux would cut words unlike those stored; install budoux=={BUDOUX.version}")
    thai, japanese, *scripts = map(json.loads, contents)
    chinese: dict[str, Counter[str]] = {group: Counter() for group in WINDOWS}
    for script in scripts:
        for group, weights in script.items():
            chinese[group].update(weights)
    return {"th": thai, "ja": japanese, "zh": {group: dict(weights) for group, weights in chinese.items()}}


def flat_weights(language: str) -> str:
    """Return a model as one JSON object for SQL, whose keys are a group's name followed by its characters."""
    weights = {group + key: weight for group, each in models()[language].items() for key, weight in each.items()}
    return json.dumps({"total": sum(weights.values()), **weights}, ensure_ascii=False)


@cache
def _parser(language: str) -> Callable[[str], list[str]]:
    from budoux import Parser

    return Parser(models()[language]).parse
