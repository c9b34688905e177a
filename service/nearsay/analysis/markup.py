"""Taking HTML out of a text. The SQL function `_without_markup` uses the same patterns and table.

No pattern matches across a second opening of its own kind, so each takes time linear in the text's length.
"""

import re
from html.entities import html5

_INLINE = "b i u em strong mark font wbr"
_NAMES = f"""{_INLINE} a abbr address article aside big blockquote body br button caption center cite code col colgroup
dd del details div dl dt figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html iframe img input ins kbd
label li link main meta nav nobr noscript ol option p pre q s section select small span strike sub summary sup svg
table tbody td textarea tfoot th thead title tr tt ul"""


def _any_case(names: str) -> str:
    """Return a pattern for any of the names in any case, since Postgres cannot ignore case in part of a pattern."""
    spelled = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in name) for name in names.split())
    return f"(?:{'|'.join(spelled)})"


def _element(name: str) -> str:
    name = _any_case(name)
    return f"<{name}(?:{_SPACE}[^<>]*)?>(?:[^<]|<(?!/?{name}))*</{name}>"


_SPACE = r"[ \t\r\n]"
_NAME = "[a-zA-Z][a-zA-Z0-9:_-]*"
_ATTRIBUTES = f"""{_SPACE}[^<>"'=]*=(?:[^<>"']|"[^<"]*"|'[^<']*')*"""

# A tag is recognised by its shape. One with no attributes could be List<String>, so it must also have an HTML name.
_TAGS = (
    r"<!--(?:[^<-]|<(?!!--)|-(?!->))*-->",
    _element("script"),
    _element("style"),
    r"<[!?][a-zA-Z\[][^<>]*>",
    f"<{_NAME}{_ATTRIBUTES}>",
    f"</{_NAME}{_SPACE}*>",
    f"<{_NAME}{_SPACE}*/>",
    "<[a-zA-Z]:[a-zA-Z]+>",
    # Straight after a letter, a capitalised name such as <Table> is a type parameter and not a tag.
    f"(?:(?<![a-zA-Z])<|<(?![A-Z][a-z])){_any_case(_NAMES)}(?:{_SPACE}+(?:nowrap|noshade|hidden|disabled))*{_SPACE}*>",
)
# These tags may stand inside a word, and do not split it.
INLINE_TAG = f"</?{_any_case(_INLINE)}(?:{_ATTRIBUTES})?>"
TAG = "|".join(_TAGS)
# Mail that was escaped twice has &amp;nbsp;.
ENTITY = "&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"
# HTML's list is closed, so it is the same in every Python. Browsers read the numbers 128 to 159 as Windows-1252.
ENTITIES = {name[:-1]: text for name, text in html5.items() if name.endswith(";")} | {
    f"#{byte}": bytes([byte]).decode("cp1252", "ignore") or " " for byte in range(128, 160)
}


def without_markup(text: str) -> str:
    if "<" in text:
        text = re.sub(TAG, " ", re.sub(INLINE_TAG, "", text))
    return re.sub(ENTITY, _decoded, text) if "&" in text else text


def _decoded(entity: re.Match[str]) -> str:
    name = entity[1]
    if not name.startswith("#"):
        return ENTITIES.get(name, f" {name} ")
    point = int(name[2:], 16) if name[1] in "xX" else int(name[1:])
    is_character = 0 < point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF
    return ENTITIES.get(f"#{point}", chr(point) if is_character else " ")
