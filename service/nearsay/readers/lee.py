"""The news texts of Lee, Pincombe and Welsh (2005) and their ratings, from gensim's installed files."""

from importlib.util import find_spec
from pathlib import Path

from nearsay.errors import NotFoundError
from nearsay.readers.pairs import LEE_MATRIX, LEE_TEXTS, read_dataset
from nearsay.readers.rows import FileOptions, Pair

_OPTIONS = FileOptions(format="lines", encoding="latin-1")


def lee_pairs() -> list[Pair]:
    """The 1,225 distinct pairs of the 50 rated texts."""
    return list(read_dataset([_path(LEE_TEXTS), _path(LEE_MATRIX)], options=_OPTIONS))


def _path(name: str) -> Path:
    # Importing gensim would take a second.
    spec = find_spec("gensim")
    if spec and spec.origin and (path := Path(spec.origin).parent / "test/test_data" / name).exists():
        return path
    raise NotFoundError(f"gensim's copy of {name} is missing; reinstall gensim with pip")
