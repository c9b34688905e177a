"""Writing a new version of a space. Nobody sees it until it is published."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat

import numpy as np

from nearsay import limits
from nearsay.algorithms.bags import Integers, Vectors
from nearsay.algorithms.subwords import told_apart
from nearsay.analysis import stop_words as built_in
from nearsay.analysis.analyser import LATEST, Analyser
from nearsay.corpora.revisions import Corpus
from nearsay.errors import InputError
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import SPACES

SQL = Statements(__file__)

DEFAULT = "default"
# The name of the second built-in space, and of its method.
MULTILINGUAL = "multilingual"
# pgvector raises when a product underflows, so smaller components are stored as zero.
_SMALLEST_COMPONENT = 1e-20


@dataclass(frozen=True)
class DraftSize:
    words: int
    dimensions: int
    is_first: bool


@dataclass(frozen=True)
class PublishedSpace:
    space: str
    words: int
    dimensions: int


def check_space_name(tx: Transaction, name: str) -> None:
    """Refuse the name of a built-in space. `multilingual` stays free for users until the built-in one has been made."""
    if name == DEFAULT or method_of(tx, name) == MULTILINGUAL:
        raise InputError(f"the space {name!r} is built in and stays as it is; choose another name")


def method_of(tx: Transaction, name: str) -> str | None:
    """Return the method of a space's current version, or None if there is no such space."""
    return tx.optional(str, SQL.method, name=name)


def stop_list(choice: str | Sequence[str], analysis: int = LATEST) -> frozenset[str]:
    """Return the stop words for the choice "english" or "none", or the tokens of the user's own list."""
    if isinstance(choice, str):
        return {"english": built_in.ENGLISH, "none": frozenset[str]()}[choice]
    return frozenset(token for word in choice for token in Analyser(analysis).tokens(word))


def create_draft(
    tx: Transaction,
    job: int | None,
    name: str,
    *,
    method: str,
    parameters: Mapping[str, object],
    stop_words: Collection[str],
    weights: str = "idf",
    unknown: str = "hash",
    seed: int | None = None,
    corpus: Corpus | None = None,
    analysis: int = LATEST,
    splitting: str = "byte-pair",
    spelling: float = 0,
    function_words: Collection[str] | None = None,
) -> int:
    in_queries = (
        built_in.ENGLISH_IN_QUERIES if function_words is None else {*function_words} - built_in.TELL_QUESTIONS_APART
    )
    return tx.value(
        int,
        SQL.create,
        job=job,
        name=name,
        method=method,
        parameters=dict(parameters),
        seed=seed,
        corpus=corpus and corpus.name,
        revision=corpus and corpus.revision,
        weights=weights,
        unknown=unknown,
        analysis=analysis,
        stop_words=sorted(stop_words),
        # A space that keeps stop words still leaves them out of an `sts-query` query.
        query_stop_words=[] if stop_words else sorted(in_queries),
        splitting=splitting,
        spelling=spelling,
        function_words=None if function_words is None else sorted(function_words),
    )


def read_like(tx: Transaction, draft: int, base: int) -> None:
    """Give a draft the word lists of the space that it is made from, and that space's way of composing words."""
    tx.run(SQL.read_like, draft=draft, base=base)


def write_words(
    tx: Transaction,
    draft: int,
    words: Sequence[str],
    vectors: Vectors,
    *,
    first_rank: int = 0,
    ranks: Integers | None = None,
    terms: Sequence[str | None] | None = None,
) -> None:
    """Store words and their non-zero vectors. A word's term is the token that looks it up, by default itself."""
    if vectors.shape[1] > limits.DIMENSIONS:
        raise InputError(f"the vectors have {vectors.shape[1]:,} dimensions, over the limit of {limits.DIMENSIONS:,}")
    places = first_rank + np.arange(len(words)) if ranks is None else ranks
    rows = (np.where(abs(vector) < _SMALLEST_COMPONENT, 0, vector) for vector in vectors)
    columns = {"space_id": "bigint", "rank": "integer", "word": "text", "term": "text", "vector": "vector"}
    tx.copy("space_word", columns, zip(repeat(draft), places.tolist(), words, words if terms is None else terms, rows))


def write_learned_words(
    tx: Transaction, draft: int, words: Sequence[str], vectors: Vectors, ranks: Integers | None = None
) -> None:
    """Mix spelling into the vectors of codes, since two that share all their contexts would be learned as one."""
    places = Analyser(analysis_of(tx, draft)).codes(words)
    vectors[places] = told_apart([words[at] for at in places], vectors[places])
    write_words(tx, draft, words, vectors, ranks=ranks)


def analysis_of(tx: Transaction, draft: int) -> int:
    """Return the version of a draft's analysis, which is not the latest if the draft was begun before an upgrade."""
    return tx.optional(int, SQL.analysis, draft=draft) or LATEST


def write_lemmas(tx: Transaction, draft: int, lemmas: Mapping[str, str]) -> None:
    columns = {"space_id": "bigint", "form": "text", "lemma": "text"}
    tx.copy("space_lemma", columns, zip(repeat(draft), lemmas, lemmas.values()))


def write_statistics(tx: Transaction, draft: int, words: Sequence[str], df: Integers, texts: int, avgtl: float) -> None:
    """Store the statistics of the corpus that the space is built from, which `--stats space` uses."""
    tx.copy("space_df", {"space_id": "bigint", "term": "text", "df": "integer"}, zip(repeat(draft), words, df.tolist()))
    tx.run(SQL.set_statistics, draft=draft, texts=texts, avgtl=avgtl)


def write_pieces(
    tx: Transaction, draft: int, pieces: Sequence[str], vectors: Vectors, scores: Iterable[int] | None = None
) -> None:
    columns = {"space_id": "bigint", "piece": "text", "vector": "vector", "score": "integer"}
    tx.copy("space_piece", columns, zip(repeat(draft), pieces, vectors, repeat(0) if scores is None else scores))


def write_merges(tx: Transaction, draft: int, merges: Sequence[str]) -> None:
    """Store the byte-pair merges. Each is "left right", and earlier ones apply first."""
    columns = {"space_id": "bigint", "pair": "text", "rank": "integer"}
    tx.copy("space_merge", columns, zip(repeat(draft), merges, count()))


def publish_space(tx: Transaction, draft: int, *, current: bool = True) -> PublishedSpace:
    size = tx.first(DraftSize, SQL.measure, draft=draft)
    if size is None:
        raise no_words()
    reference = SPACES.publish(tx, draft, current=current or size.is_first)
    tx.run("ANALYZE (SKIP_LOCKED) space_word (space_id, term), space_lemma, space_merge, space_piece (space_id, piece)")
    return PublishedSpace(reference, size.words, size.dimensions)


def no_words() -> InputError:
    return InputError("the space would have no words; give it more text, or fewer stop words")
