"""The second and third analyses.

The second is like the first, but keeps codes and signs, folds accents and drops markup. The third also joins initials,
separates a number from its unit, and cuts the scripts that have no spaces into words.

Their rules are regular expressions that Python and Postgres read alike, and the SQL function `_tokens` applies the
same ones in the same order. Stored spaces and indexes depend on the result, so none may change.
"""

import re
import unicodedata
from collections.abc import Sequence

from nearsay.analysis import unspaced
from nearsay.analysis.markup import without_markup
from nearsay.analysis.tokens import STRAY_MARK, Table, assigned, cut, spaced

Rules = Sequence[tuple[str, str]]

# NFKC would turn some of these into letters of the word before them.
TRADE_MARKS = "™℠®©℗🅪🅫"
# The marks that may be part of a word, and other ways to write two of them.
MARKS = ":/+#-"
DASHES, PLAIN_DASHES = "\u2010\u2012\u2212\u2044\u2215", "---//"

# These rules run on the text as it was written, while the characters beside a dash are still there.
RAW_RULES: Rules = (
    (r"""(?<=[\]%)"'”’°])-""", " "),
    (r"(?<![^ \t\n(])-[$€£](?=[0-9])", "-"),
    (r"(?<![^ \t\n(])–(?=[0-9])", "-"),
    # Without this space, NFKC would turn 1½ into 11/2.
    ("([¼-¾⅐-⅞])", r" \1"),
)
NEEDS_CLEANING = r"""[<&–¼-¾⅐-⅞]|-(?:[$€£]|(?<=[\]%)"'”’°]-))"""

# Folding runs on decomposed text. PLAIN_FROM has letters whose stroke is not a separate mark, and five scripts' digits.
_ZEROS = "\u0660\u06f0\u0966\u09e6\u0e50"
PLAIN_FROM = "øłđħŧı" + "".join(chr(ord(zero) + digit) for zero in _ZEROS for digit in range(10))
PLAIN_TO = "oldhti" + "0123456789" * len(_ZEROS)
_HEBREW_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
_ARABIC_VOWELS = "\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
FOLD_RULES: Rules = (
    ("ß", "ss"),
    ("æ", "ae"),
    ("œ", "oe"),
    (f"(?<=[a-z])[\u0300-\u036f]+|[{_HEBREW_POINTS}{_ARABIC_VOWELS}]", ""),
)

# MARK_RULES run on text that has only words, spaces and marks. Afterwards, every mark that is left is inside a word.
_LETTER = "[^ 0-9/-]"
MARK_RULES: Rules = (
    (r"(?<![^ -])\.(?=[0-9])", "0."),
    (STRAY_MARK, " "),
    (":(?!(?<=[0-9]:)[0-9])", " "),
    # The signs stay in C# and C++, but not in order# or salt+pepper.
    ("(?<![a-z])#|(?<=[^ /+-][a-z])#", " "),
    (r"\+{3,}", " "),
    (r"(?<![^ /-])\++|(?<!\+)\+(?=[^ /+-])", " "),
    (r"(#|\++)[/-]*", r"\1 "),
    # A hyphen or slash stays between two parts of a word, and a minus before a number.
    ("[/-]{2,}", " "),
    ("[/-](?![^ ])|(?<![^ ])(?:/|-(?![0-9]))", " "),
    # A long word is not part of a code, as in order-1234, and nor is a word after a small number, as in 24-hour.
    (f"(?<![^ /-])({_LETTER}{{5,}})[/-]", r"\1 "),
    (f"(?<=[^ ])[/-](?={_LETTER}{{5,}}(?![^ /-]))", " "),
    (f"(?<![^ ])(-?[0-9]{{1,3}}(?:[.,][0-9]+)?)[/-](?={_LETTER}{{3}}[^ 0-9]*(?![^ ]))", r"\1 "),
)
NEEDS_MARK_RULES = rf"[{MARKS}]|\.[0-9]"
# Within a code, a hyphen or slash is kept only between two digits: LX-M4720 becomes lxm4720, and 10/100 stays.
LOOSE_JOINT = "(?<=[^0-9])[/-]|(?<=[0-9])[/-](?![0-9])"

# The rest belongs to the third analysis. A full stop between two lone letters goes, so that K.L.P. becomes klp.
_INITIAL = "[a-zα-ωа-џ]"
INITIALS_STOP = rf"(?<=(?<![^ .,:/+#-]){_INITIAL})\.(?={_INITIAL}(?![^ .,':/+#-]))"
# These units are split from a number, so that 32GB reads as 32 GB. Other endings make a code, as in 4720dw or 3d.
_UNITS = """
b kb mb gb tb pb kib mib gib tib bit kbit mbit gbit kbps mbps gbps mo go to hz khz mhz ghz rpm dpi ppm fps px mp
mm cm dm m km μm nm in inch inches ft yd mi sqft mph kmh kph μg mcg mg g gr kg t oz floz lb lbs ml cl dl l ltr cc gal qt
v kv ma mah ah w kw mw wh kwh va ohm db lm hp psi bar btu kcal iu ms sec secs min mins h hr hrs am pm uhr pc pcs pk ct
pack stk usd eur gbp chf кб мб гб тб гц ггц мм см м км мг г кг мл л в вт квт мач шт руб"""
QUANTITY = rf"(?<![^ ])(-?[0-9]+(?:[.,:/-][0-9]+)*)({'|'.join(_UNITS.split())})(?![^ ])"
# NFKC writes this Thai vowel as two characters, which nobody types.
THAI_AM = ("\u0e4d\u0e32", "\u0e33")

_BEFORE_NFKC = Table(lambda character: " " if character in TRADE_MARKS else assigned(character))
_KEPT_MARKS = dict(zip(MARKS + DASHES, MARKS + PLAIN_DASHES, strict=True))
_SPACED = Table(lambda character: _KEPT_MARKS.get(character) or spaced(character))
_HAN_KEPT = Table(lambda character: character if unspaced.is_unspaced(character) else _SPACED[ord(character)])
_PLAIN = str.maketrans(PLAIN_FROM, PLAIN_TO)
_RAW, _FOLD, _MARK = (
    [(re.compile(pattern), replacement) for pattern, replacement in rules]
    for rules in (RAW_RULES, FOLD_RULES, MARK_RULES)
)
_NEEDS_CLEANING, _NEEDS_MARK_RULES, _STRAY_MARK, _LOOSE_JOINT, _DIGIT = map(
    re.compile, (NEEDS_CLEANING, NEEDS_MARK_RULES, STRAY_MARK, LOOSE_JOINT, "[0-9]")
)
_INITIALS_STOP, _QUANTITY = map(re.compile, (INITIALS_STOP, QUANTITY))


def cleaned(text: str) -> str:
    """Apply the rules that look beyond a word. The remaining ones can run on each run between separators alone."""
    return _rewritten(without_markup(text), _RAW) if _NEEDS_CLEANING.search(text) else text


def tokens_of_cleaned(text: str, version: int, *, cut_runs: bool = True) -> list[str]:
    is_third = version >= 3
    if text.isascii():
        text = text.translate(_SPACED)
    else:
        text = unspaced.with_spaces(folded(text), cut=cut_runs) if is_third else _folded(text, _SPACED)
    if is_third and "." in text:
        text = _INITIALS_STOP.sub("", text)
    if _NEEDS_MARK_RULES.search(text):
        text = " ".join(map(_joined_or_split, _rewritten(text, _MARK).split()))
    else:
        text = _STRAY_MARK.sub(" ", text)
    return cut(_QUANTITY.sub(r"\1 \2", text) if is_third and _DIGIT.search(text) else text)


def folded(text: str) -> str:
    """Spell a text as the third analysis does, with a space for each separator, but apply no rule for marks."""
    return text.translate(_SPACED) if text.isascii() else _folded(text, _HAN_KEPT).replace(*THAI_AM)


def _folded(text: str, spacing: Table) -> str:
    text = unicodedata.normalize("NFKC", text.translate(_BEFORE_NFKC)).translate(spacing)
    return unicodedata.normalize("NFC", _rewritten(unicodedata.normalize("NFD", text).translate(_PLAIN), _FOLD))


def _joined_or_split(run: str) -> str:
    if "-" not in run and "/" not in run:
        return run
    return _LOOSE_JOINT.sub("", run) if _DIGIT.search(run) else run.replace("-", " ").replace("/", " ")


def _rewritten(text: str, rules: Sequence[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text
