"""The job that matches two corpora: it reads both, weighs their words, and looks up parts of the left side by side."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from psycopg import sql
from pydantic import Field, model_validator

from nearsay import limits
from nearsay.algorithms.bags import Bags, Integers
from nearsay.algorithms.match_scores import weigh, word_vectors
from nearsay.algorithms.matching import Links, Matcher, TextList
from nearsay.algorithms.one_to_one import CHOICES, margins, one_to_one
from nearsay.corpora.keys import require_key, require_passing, texts_of
from nearsay.corpora.revisions import Corpus, chunks, find_filled_corpus, pin_corpus
from nearsay.errors import InputError
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, Warnings
from nearsay.matches import lists
from nearsay.matches.storing import store
from nearsay.results import writing
from nearsay.search.options import predicate_of
from nearsay.spaces.drafts import DEFAULT
from nearsay.spaces.space import load_space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import SPACES

SQL = Statements(__file__)

_LONG_TEXTS = 5_000
_FEWEST_TO_SHARE = 1_000
_TEXTS_PER_PART = 25_000
# Each part prepares the right list again.
_MOST_PARTS = 16
# Where row-level security guards the right texts, further candidates are stored for roles that cannot see the best.
# These are a storage budget for a whole job, and the least and the most that one left text gets of it.
_SPARE_ROWS = 500_000
_SPARES_A_TEXT = (5, 100)


class Arguments(JobArguments):
    left: str = Field(description="The corpus whose texts are looked up.")
    right: str = Field(description="The corpus in which they are looked up.")
    k: int = Field(1, ge=1, le=limits.MATCHES_A_TEXT, description="How many matches for each text.")
    one_to_one: bool = False
    min_score: float = Field(0, ge=0, le=1)
    within: str | None = Field(None, description="A metadata key whose value a match must share.")
    explain: bool = False
    where: dict[str, object] | None = Field(None, description="A filter on the metadata of the left texts.")

    @model_validator(mode="after")
    def _one_match_each(self) -> Self:
        if self.one_to_one and self.k > 1:
            raise InputError(f"k is {self.k}, but one-to-one gives each text one match; leave out one of the two")
        return self

    def check(self, tx: Transaction) -> None:
        for name in (self.left, self.right):
            texts = texts_of(find_filled_corpus(tx, name))
            if self.within is not None:
                require_key(tx, texts, self.within, f"corpus {name!r}")
            if (size := tx.value(int, f"SELECT sum(octet_length(text)) FROM {texts} t")) > limits.MATCHED_BYTES:
                raise InputError(
                    f"corpus {name!r} has {size:,} bytes of text, over the {limits.MATCHED_BYTES:,} that can be "
                    "matched; split it, or index it and use `search --queries`"
                )
        left = texts_of(find_filled_corpus(tx, self.left))
        require_passing(tx, left, self.where or (), predicate_of(tx, self.where), f"corpus {self.left!r}")


@dataclass(frozen=True)
class Matched:
    left: str
    right: str
    texts: int
    matched: int


def start(step: Step, arguments: Arguments) -> None:
    # In order of name, so that a match the other way round cannot deadlock with this one.
    pinned = {name: pin_corpus(step.tx, step.job, name) for name in sorted({arguments.left, arguments.right})}
    left, right = pinned[arguments.left], pinned[arguments.right]
    space = SPACES.pin(step.tx, step.job, DEFAULT)
    spares = 0
    if not arguments.one_to_one and step.tx.value(bool, SQL.is_guarded, corpus=right.id):
        spares = int(np.clip(_SPARE_ROWS // left.texts // (10 if arguments.explain else 1), *_SPARES_A_TEXT))
    writing.begin(step, (left.id, right.id), {"k": arguments.k, "explain": arguments.explain, "spares": spares})
    step.then(read_lists(arguments, left, right, space, spares), long=left.texts + right.texts > _LONG_TEXTS)


@step_named("match.read_lists")
def read_lists(step: Step, arguments: Arguments, left: Corpus, right: Corpus, space: int, spares: int = 0) -> None:
    tx, opened = step.tx, load_space(step.db, step.tx, space)
    numbers: dict[str, int] = {}
    values: dict[str | None, int] = {None: -1}
    groups: dict[str, Integers] = {}
    warnings = []
    for name, corpus, passes in (("right", right, None), ("left", left, predicate_of(tx, arguments.where))):
        bags: list[Bags] = []
        seqs: list[int] = []
        found: list[int] = []
        for chunk in chunks(tx, corpus):
            step.progress((len(groups) + len(seqs) / corpus.texts) / 2)
            is_wanted = chunk.read(tx, bool, passes) if passes else None
            texts = {seq: text for seq, text in chunk.texts(tx).items() if is_wanted is None or is_wanted[seq]}
            analysed = opened.analyse(tx, texts.values())
            renumbering = np.array([numbers.setdefault(word, len(numbers)) for word in analysed.words], np.int32)
            bags.append(analysed.bags.renumbered(renumbering))
            seqs.extend(texts)
            if arguments.within is not None:
                given = chunk.read(tx, str, f"nullif(metadata ->> {sql.quote(arguments.within)}, '')")
                found.extend(values.setdefault(given[seq], len(values) - 1) for seq in texts)
        groups[name] = np.array(found, np.int32) if found else np.zeros(len(seqs), np.int32)
        lists.save_side(step, name, lists.Side(TextList(Bags.joined(bags), groups[name]), np.array(seqs)))
    if alone := np.count_nonzero((groups["left"] < 0) | ~np.isin(groups["left"], groups["right"])):
        warnings.append(f"{alone:,} texts of {left.name} have no {arguments.within!r}, or one that {right.name} lacks")
    if left.id == right.id:
        warnings.append("each text is its own best match; `nearsay duplicates` finds repeats within one corpus")
    if arguments.within is None and right.texts > spares and tx.value(bool, SQL.is_guarded, corpus=right.id):
        warnings.append(
            f"row-level security guards {right.name}, and a role that sees none of a text's stored candidates is shown "
            "no match; give --within the key that holds the tenant"
        )
    step.report(Warnings(warnings))
    lists.save_words(step, list(numbers))

    long = left.texts + right.texts > _LONG_TEXTS
    size = len(groups["left"])
    parts = 1 if size < _FEWEST_TO_SHARE else min(max(2, -(-size // _TEXTS_PER_PART)), _MOST_PARTS)
    step.then(*(find_vectors(space, first) for first in lists.vector_parts(len(numbers))), weigh_words(), long=long)
    step.then(*(look_up(arguments, part, parts, spares) for part in range(parts)), long=long)
    if arguments.one_to_one:
        step.then(pair_off(arguments, parts), long=long)
        step.then(*(store_pairs(arguments.explain, part, parts) for part in range(parts)), long=long)
    step.then(publish(), long=long)


@step_named("match.find_vectors")
def find_vectors(step: Step, space: int, first: int) -> None:
    words = lists.load_words(step)[first : first + lists.WORDS_PER_STEP]
    found = load_space(step.db, step.tx, space).vectors(step.tx, words)
    step.save(f"vectors {first}", vectors=word_vectors(found.unit, found.length))


@step_named("match.weigh_words")
def weigh_words(step: Step) -> None:
    left, right = (lists.load_side(step, name).texts.bags for name in ("left", "right"))
    lists.save_weights(step, weigh(lists.load_words(step), left, right))


@step_named("match.look_up")
def look_up(step: Step, arguments: Arguments, part: int, parts: int, spares: int = 0) -> None:
    scorer, left, right = lists.load_scorer(step), lists.load_side(step, "left"), lists.load_side(step, "right")
    rows, found = _part(left, part, parts), []
    # One more than is kept gives the last one's margin.
    count = CHOICES if arguments.one_to_one else arguments.k + 1 + spares
    for some in Matcher(scorer, right.texts, len(left.texts), count).best(left.texts, rows):
        found.append(some)
        step.progress((some.left.max(initial=rows[0]) - rows[0]) / len(rows))
    links = Links.joined(found)
    if arguments.one_to_one:
        step.save(f"links {part}", **vars(links))
    else:
        kept = (links.ranks < arguments.k) & (links.score >= arguments.min_score)
        store(step, left, right, rows, links, links.margins, scorer if arguments.explain else None, kept, spares > 0)


@step_named("match.pair_off")
def pair_off(step: Step, arguments: Arguments, parts: int) -> None:
    left, right = (lists.load_side(step, name).texts for name in ("left", "right"))
    links = Links.joined([lists.load_links(step, f"links {part}") for part in range(parts)])
    chosen = one_to_one(lists.load_scorer(step), left, right, links, arguments.min_score, step.progress)
    step.save("chosen", **vars(chosen))
    step.save("margins", margins=margins(chosen, links, len(left)))


@step_named("match.store_pairs")
def store_pairs(step: Step, explain: bool, part: int, parts: int) -> None:
    left, right, chosen = (
        lists.load_side(step, "left"),
        lists.load_side(step, "right"),
        lists.load_links(step, "chosen"),
    )
    rows = _part(left, part, parts)
    explainer = lists.load_scorer(step) if explain else None
    store(step, left, right, rows, chosen, step.load("margins")["margins"], explainer, np.isin(chosen.left, rows))


@step_named("match.publish")
def publish(step: Step) -> None:
    writing.publish(step)
    step.report(step.tx.row(Matched, SQL.count, job=step.job))


def _part(left: lists.Side, part: int, parts: int) -> Integers:
    return np.array_split(np.arange(len(left.texts)), parts)[part]
