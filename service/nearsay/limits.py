"""The sizes past which input is refused. docs/operations.md states them."""

from nearsay.errors import InputError

NAME_CHARACTERS = 63
ID_CHARACTERS = 500
# The first limits a text that is scored whole. A corpus stores texts up to the second, which only passages can index.
TEXT_CHARACTERS = 100_000
STORED_CHARACTERS = 1_000_000
# An index reads this much of a title.
TITLE_CHARACTERS = 500
PASSAGES_A_HIT = 20
METADATA_BYTES = 65_536
METADATA_DEPTH = 16
LINE_CHARACTERS = 2_000_000
DECOMPRESSED_BYTES = 50 * 2**30
# Text compresses about fivefold, so its ratio gives a decompression bomb away long before it reaches the size above.
COMPRESSION_RATIO = 200
COMPRESSION_RATIO_FROM_BYTES = 32 * 2**20
DATASET_ROWS = 500_000
SUBSETS = 200
# This limits the total size of the texts and metadata of one search's hits.
HITS_BYTES = 64 * 2**20
# This limits the total size of the texts and fields of each corpus in a match.
MATCHED_BYTES = 100_000_000
MATCHES_A_TEXT = 100
MATCHED_FIELDS = 20
QUESTIONS = 1_000
VERDICTS_AT_ONCE = 100_000
WAIT_SECONDS = 60
TOPICS = 1_000
# How many results each task keeps for one index, or for one pair of corpora.
KEPT_RESULTS = 10
# An index watches at most this many metadata keys as possible labels.
LABEL_KEYS = 200

# Two half-precision vectors of this size fill one Postgres page.
DIMENSIONS = 2_000

K = 10_000
QUERY_CHARACTERS = 20_000
QUERY_DISTINCT_WORDS = 1_500


def checked_count(name: str, value: int) -> int:
    """Return a count that the user gave, such as k, if it is from 1 to K."""
    if not 1 <= value <= K:
        raise InputError(f"{name} is {value}; give a number from 1 to {K:,}")
    return value


def check_distinct_words(size: int) -> None:
    if size > QUERY_DISTINCT_WORDS:
        raise InputError(
            f"the query has {size:,} distinct words, over the limit of {QUERY_DISTINCT_WORDS:,}; shorten it"
        )


def checked_text(text: str, longest: int = TEXT_CHARACTERS) -> str:
    if not isinstance(text, str):
        raise InputError(
            f"one text is wanted, not a {type(text).__name__}; give a string, "
            "or many to search_many, classify_many or compare_pairs"
        )
    if len(text) > longest:
        raise InputError(f"the text has {len(text):,} characters, over the limit of {longest:,}; shorten it")
    return text
