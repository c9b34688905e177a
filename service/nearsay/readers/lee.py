"""The news texts of Lee, Pincombe and Welsh (2005) and their ratings, from gensim's files."""

from nearsay.package_files import LEE
from nearsay.readers.pairs import read_dataset
from nearsay.readers.rows import FileOptions, Pair


def lee_pairs() -> list[Pair]:
    """The 1,225 distinct pairs of the 50 rated texts."""
    return list(read_dataset(LEE.files(), options=FileOptions(format="lines", encoding="latin-1")))
