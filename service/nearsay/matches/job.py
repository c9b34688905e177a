"""The job of `match`. It compares the lists, unless the last comparison still holds, and then learns and decides."""

import hashlib
from dataclasses import dataclass

import numpy as np
from pydantic_core import to_json

from nearsay.algorithms.linkage.amounts import holds_amounts
from nearsay.algorithms.linkage.candidates import Postings
from nearsay.algorithms.linkage.comparing import Compared, Statistics, candidates, fingerprints, right_postings
from nearsay.algorithms.linkage.deciding import Answer
from nearsay.algorithms.linkage.reading import Read
from nearsay.algorithms.match_scores import word_vectors
from nearsay.algorithms.matching import THOROUGH_PAIRS
from nearsay.algorithms.one_to_one import CHOICES
from nearsay.corpora.revisions import Corpus, chunks, pin_corpus
from nearsay.errors import InputError
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.matches.arguments import Arguments as Arguments
from nearsay.matches.comparison import Comparison, Rows, read_values
from nearsay.matches.learning import decided
from nearsay.matches.saving import LAYOUT, load, save
from nearsay.matches.storing import store
from nearsay.results import writing
from nearsay.search.options import predicate_of
from nearsay.spaces.drafts import DEFAULT
from nearsay.spaces.space import load_space
from nearsay.store.statements import Statements
from nearsay.versions import SPACES

SQL = Statements(__file__)

_LONG_TEXTS = 5_000
# Fewer records than this are handled by one step. More are cut into at least two parts: see `_parts`.
_FEWEST_TO_SHARE = 1_000
_TEXTS_PER_PART = 50_000
_WORDS_PER_STEP = 50_000
# A limit, since each part has to load the right list again.
_MOST_PARTS = 16
# Where row-level security guards the right texts, further candidates are stored for roles that cannot see the best.
# _SPARE_ROWS is a whole job's storage budget for them, and _SPARES_A_TEXT the least and the most for one left text.
_SPARE_ROWS = 500_000
_SPARES_A_TEXT = (5, 100)


@dataclass(frozen=True)
class Plan:
    """What a job compares. For one list, `right` is `left`. `count` candidates are sought for each left record."""

    arguments: Arguments
    left: Corpus
    right: Corpus
    space: int
    spares: int
    count: int

    @property
    def is_long(self) -> bool:
        return self.left.texts + self.right.texts > _LONG_TEXTS

    def comparison(self, step: Step) -> Comparison:
        return Comparison.load(step.load, self.arguments, load_space(step.db, step.tx, self.space))


@dataclass(frozen=True)
class Matched:
    """`matched` counts the left texts that have a match or are in a group.

    `compared` is false if an earlier job's comparison was used again.
    """

    left: str
    right: str | None
    texts: int
    matched: int
    groups: int | None
    compared: bool


def start(step: Step, arguments: Arguments) -> None:
    names = arguments.left, arguments.left if arguments.right is None else arguments.right
    # The corpora are pinned in order of name, so that a match the other way round cannot deadlock with this one.
    pinned = {name: pin_corpus(step.tx, step.job, name) for name in sorted({*names})}
    (left, right), spares = map(pinned.__getitem__, names), 0
    space = SPACES.pin(step.tx, step.job, arguments.space or DEFAULT)
    if arguments.right and not arguments.one_to_one and step.tx.value(bool, SQL.is_guarded, corpus=right.id):
        spares = int(np.clip(_SPARE_ROWS // left.texts // (10 if arguments.explain else 1), *_SPARES_A_TEXT))
    # The last match that is shown needs one more candidate for its margin. Short lists always get at least CHOICES
    # candidates, so that a later job with other options can use the same comparison.
    needs_choices = arguments.one_to_one or arguments.right is None or left.texts * right.texts <= THOROUGH_PAIRS
    plan = Plan(arguments, left, right, space, spares, max(arguments.k + 1 + spares, CHOICES * needs_choices))
    made_from = (
        LAYOUT,
        left.revision,
        right.revision,
        space,
        plan.count,
        arguments.values,
        arguments.within,
        arguments.where,
    )
    options = {"k": arguments.k, "explain": arguments.explain, "spares": spares, "fields": arguments.fields}
    options |= {"layout": LAYOUT, "basis": hashlib.sha256(to_json(made_from)).hexdigest()}
    options["space_version"] = load_space(step.db, step.tx, space).reference
    writing.begin(step, (left.id, None if arguments.right is None else right.id), options)
    step.then(learn(plan, False) if step.tx.run(SQL.reuse, job=step.job) else read_lists(plan), long=plan.is_long)


@step_named("match.read_lists")
def read_lists(step: Step, plan: Plan) -> None:
    tx, arguments, seqs, values, lefts = step.tx, plan.arguments, list[int](), list[list[str]](), 0
    sides = [(plan.left, predicate_of(tx, arguments.where)), (plan.right, None)]
    for corpus, passes in sides[: 1 + (arguments.right is not None)]:
        for chunk in chunks(tx, corpus):
            step.progress(len(seqs) / (plan.left.texts + plan.right.texts))
            found = chunk.read(tx, list[str], f"CASE WHEN {passes or 'true'} THEN {arguments.values} END")
            seqs += [seq for seq, record in found.items() if record]
            values += filter(None, found.values())
        if not (lefts := lefts or len(seqs)):
            raise InputError(f"no text of corpus {corpus.name!r} passes the filter any more; choose another")
    of_amounts = [False, *(holds_amounts([each[at + 1] for each in values]) for at in range(len(arguments.fields)))]
    read = read_values(tx, load_space(step.db, tx, plan.space), values, of_amounts)
    parts = _parts(lefts)
    corpora = plan.left.id, plan.right.id, plan.right.revision
    save(step, "rows", Rows(*corpora, lefts, np.array(seqs), fingerprints(read), np.array(of_amounts), parts))
    save(step, "records", read)
    step.save("lonely", count=np.array(_lonely(read, lefts)))

    vectors = (find_vectors(plan.space, first) for first in _vector_parts(read))
    step.then(*vectors, weigh_words(lefts, plan.count), long=plan.is_long)
    step.then(*(compare(lefts, plan.count, part, parts) for part in range(parts)), long=plan.is_long)
    step.then(learn(plan, True), long=plan.is_long)


@step_named("match.find_vectors")
def find_vectors(step: Step, space: int, first: int) -> None:
    words = load(step.load, "records", Read).tokens[first : first + _WORDS_PER_STEP]
    found = load_space(step.db, step.tx, space).vectors(step.tx, words)
    step.save(f"vectors {first}", vectors=word_vectors(found.unit, found.length))


@step_named("match.weigh_words")
def weigh_words(step: Step, lefts: int, count: int) -> None:
    read = load(step.load, "records", Read)
    save(step, "statistics", Statistics.of(read, lefts))
    save(step, "postings", right_postings(read.records, lefts, count))


@step_named("match.compare")
def compare(step: Step, lefts: int, count: int, part: int, parts: int) -> None:
    read, rows = load(step.load, "records", Read), np.array_split(np.arange(lefts), parts)[part]
    vectors = np.concatenate([step.load(f"vectors {first}")["vectors"] for first in _vector_parts(read)])
    lists = Compared.of(read, vectors, load(step.load, "statistics", Statistics))
    found = candidates(lists, load(step.load, "postings", Postings), lefts, rows, count, lefts)
    save(step, f"pairs {part}", lists.pairs(*found, step.progress))


@step_named("match.learn")
def learn(step: Step, plan: Plan, compared: bool) -> None:
    comparison = plan.comparison(step)
    learned, answer, taught = decided(step, comparison, plan.spares)
    save(step, "learned", learned)
    writing.add_options(step, calibrated=taught.calibrated, verdicts=taught.verdicts)
    parts, arguments = _parts(len(answer)), plan.arguments
    for part, rows in enumerate(np.array_split(np.arange(len(answer)), parts)):
        save(step, f"answer {part}", answer.take(rows))
    taught.warnings[:0] = _warnings(step, plan)
    step.report(taught)
    is_match = (answer.rank == 1) & (answer.place == 0) & (answer.other >= 0)
    matched, groups = (int(is_match.sum()), None) if arguments.right else (len(answer), int(answer.part.max(initial=0)))
    step.report(Matched(arguments.left, arguments.right, comparison.rows.lefts, matched, groups, compared))
    step.then(*(store_rows(plan, part) for part in range(parts)), keep(comparison.rows.parts), long=plan.is_long)
    step.then(publish(), long=plan.is_long)


@step_named("match.store_rows")
def store_rows(step: Step, plan: Plan, part: int) -> None:
    store(step, plan.comparison(step), load(step.load, f"answer {part}", Answer))


@step_named("match.keep_comparison")
def keep(step: Step, parts: int) -> None:
    pairs = (f"pairs {part}" for part in range(parts))
    writing.keep_arrays(step, ["rows", "lonely", "statistics", "postings", "learned", *pairs])


@step_named("match.publish")
def publish(step: Step) -> None:
    writing.publish(step)


def _warnings(step: Step, plan: Plan) -> list[str]:
    arguments, left, right, warnings = plan.arguments, plan.left.name, plan.right.name, []
    if lonely := int(step.load("lonely")["count"]):
        lacking = f", or one that {right} lacks" * bool(arguments.right)
        warnings.append(f"{lonely:,} texts of {left} have no {arguments.within!r}{lacking}")
    if arguments.left == arguments.right:
        warnings.append(f"each text is its own best match; `nearsay match {left}` finds repeats within one corpus")
    is_guarded = step.tx.value(bool, SQL.is_guarded, corpus=plan.right.id)
    if is_guarded and arguments.within is None and plan.right.texts > plan.spares:
        warnings.append(
            f"row-level security guards {right}, and a role that sees none of a text's stored candidates is shown "
            "no match; give --within the key that holds the tenant"
        )
    return warnings


def _lonely(read: Read, lefts: int) -> int:
    """Count the left records that `within` leaves with nothing to be compared with."""
    groups = read.records.groups
    return int(np.count_nonzero((groups[:lefts] == 0) | ~np.isin(groups[:lefts], groups[lefts % len(groups) :])))


def _parts(size: int) -> int:
    """Return how many parts to cut `size` records into. An even number keeps two workers busy to the end."""
    return 1 if size < _FEWEST_TO_SHARE else min(2 * max(1, round(size / _TEXTS_PER_PART / 2)), _MOST_PARTS)


def _vector_parts(read: Read) -> range:
    return range(0, max(len(read.tokens), 1), _WORDS_PER_STEP)
