"""What a corpus, space, index, dataset or schedule may be called."""

from nearsay import limits
from nearsay.errors import InputError


def checked_name(name: str) -> str:
    """Return the name if it is valid. An @ would be read as a version, and a / as part of an HTTP path."""
    if not 0 < len(name) <= limits.NAME_CHARACTERS:
        raise InputError(f"a name has 1 to {limits.NAME_CHARACTERS} characters, not {len(name)}; choose another")
    if "@" in name or "/" in name or not name.isprintable() or name != name.strip():
        raise InputError(f"{name!r} cannot be a name; leave out @, /, control characters and outer spaces")
    return name
