"""Uses the latest result's model without running a job: to choose questions, and to look up one new record."""

import json
from dataclasses import dataclass

import numpy as np

from nearsay import limits
from nearsay.algorithms.arrays import places_in, ranks_in_runs
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.linkage.candidates import Postings
from nearsay.algorithms.linkage.deciding import Rated
from nearsay.algorithms.linkage.model import NO_RIVAL
from nearsay.algorithms.linkage.records import Records, pair_keys
from nearsay.algorithms.linkage.rulings import Rulings
from nearsay.algorithms.matching import postings_budget
from nearsay.corpora.revisions import find_corpus
from nearsay.corpora.upload import rows_of
from nearsay.errors import InputError
from nearsay.matches.arguments import Arguments
from nearsay.matches.comparison import Comparison, read_values
from nearsay.matches.explaining import field_shares, word_shares
from nearsay.matches.learning import Learned
from nearsay.matches.results import Match, Question
from nearsay.matches.saving import kept, load
from nearsay.readers.rows import Row
from nearsay.results.reading import ResultInfo
from nearsay.search.options import predicate_of
from nearsay.spaces.drafts import DEFAULT
from nearsay.spaces.space import find_space
from nearsay.store.database import Database
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)
# A limit: a look-up compares this many more records than it returns, since some may have been removed since the job.
_MORE_CANDIDATES = 60


def kept_comparison(db: Database, tx: Transaction, result: ResultInfo) -> Comparison:
    space = find_space(db, tx, str(result.options.get("space_version", DEFAULT)))
    return Comparison.load(kept(tx, result), Arguments.among(result.options), space)


def questions(db: Database, tx: Transaction, result: ResultInfo, count: int) -> list[Question]:
    """List the job's questions, except those that have since been judged, or whose records have changed."""
    if not 1 <= count <= limits.QUESTIONS:
        raise InputError(f"{count:,} questions are asked for; give a number from 1 to {limits.QUESTIONS:,}")
    comparison, asked = kept_comparison(db, tx, result), load(kept(tx, result), "learned", Learned).asked
    return [*open_questions(tx, comparison, comparison.rulings(tx, comparison.verdicts(tx)), asked).values()][:count]


def open_questions(tx: Transaction, comparison: Comparison, rulings: Rulings, asked: Rated) -> dict[int, Question]:
    """Read those of the pairs that still need a verdict, by their `pair_keys`."""
    rows, asked = comparison.rows, asked.take(np.isnan(rulings.on(asked.left, asked.right)))
    ours, theirs = rows.seqs[asked.left], rows.seqs[asked.right]
    found = comparison.records(tx, rows.left, ours) | comparison.records(tx, rows.right, theirs)
    pairs = zip(map(found.get, ours.tolist()), map(found.get, theirs.tolist()), strict=True)
    fields, probability = comparison.arguments.fields, asked.probability.tolist()
    keys = pair_keys(asked.left, asked.right).tolist()
    return {
        keys[at]: Question(
            a.id, b.id, a.text, b.text, probability[at], a.metadata, b.metadata, field_shares(fields, asked.shares[at])
        )
        for at, (a, b) in enumerate(pairs)
        if a and b
    }


@dataclass
class _Loaded:
    """The arrays of a result that a look-up needs.

    `added` covers the right records that came after the job: the corpus's revision, their seqs and their postings.
    """

    job: int
    comparison: Comparison
    postings: Postings
    learned: Learned
    added: tuple[int, Integers, Postings | None] = (-1, np.zeros(0, np.int64), None)

    def candidates(self, tx: Transaction, result: ResultInfo, record: Records, count: int) -> Integers:
        """Return the seqs of the right records that are most like this one."""
        comparison, rows = self.comparison, self.comparison.rows
        seqs, fingerprints = rows.seqs[rows.first_right :], rows.fingerprints[rows.first_right :]
        nearest = self.postings.nearest(record, count, postings_budget(1)).right
        # The postings list only the first few copies of a record, so the others are found by their fingerprints.
        copies = np.flatnonzero(np.isin(fingerprints, fingerprints[nearest]))
        copies = copies[np.argsort(fingerprints[copies], kind="stable")]
        found = seqs[copies[ranks_in_runs(fingerprints[copies]) < count]]
        revision = find_corpus(tx, result.match_corpus or result.corpus).revision
        as_of, added, postings = self.added
        if as_of != revision:
            passes = None if rows.first_right else predicate_of(tx, comparison.arguments.where)
            statement = comparison.statement(SQL.added.replace("{condition}", (passes or "true").replace("%", "%%")))
            values = tx.mapping(int, list[str], statement, corpus=rows.right, revision=rows.revision)
            read = read_values(tx, comparison.space, [*values.values()], rows.of_amounts.tolist()) if values else None
            added, postings = np.array([*values], np.int64), Postings.of(read.records, count) if read else None
            self.added = revision, added, postings
        if postings is None:
            return found
        return np.append(found, added[postings.nearest(record, count, postings_budget(1)).right])


def look_up(
    db: Database, tx: Transaction, result: ResultInfo, given: object, k: int, least: float, explain: bool
) -> list[Match]:
    """Find a record's matches. If it has a left record's id, its verdicts apply, and it does not match itself."""
    if not 1 <= k <= limits.MATCHES_A_TEXT or not 0 <= least <= 1:
        raise InputError(f"k is {k} and min_probability {least}; give 1 to {limits.MATCHES_A_TEXT}, and 0 to 1")
    if not isinstance(record := next(rows_of([given])), Row):
        raise InputError(f"the record cannot be looked up, since {record.reason}; correct it")
    loaded = _loaded(db, tx, result)
    comparison, model, rows = loaded.comparison, loaded.learned.model, loaded.comparison.rows
    values, about = _values(record, comparison.arguments), {"left": rows.left, "right": rows.right, "id": record.id}
    own = read_values(tx, comparison.space, [values], rows.of_amounts.tolist()).records
    seqs = np.r_[loaded.candidates(tx, result, own, k + _MORE_CANDIDATES), tx.column(int, SQL.called_same, **about)]
    found = [r for r in comparison.records(tx, rows.right, seqs).values() if rows.first_right or r.id != record.id]
    if not found:
        return []
    lists = comparison.of_values(tx, [values, *(each.values for each in found)])
    pairs = lists.pairs(np.zeros(len(found), np.int64), np.arange(len(found)) + 1)

    seqs = np.array([each.seq for each in found])
    places = places_in(rows.seqs[rows.first_right :], seqs)
    best, second = np.where(places >= 0, loaded.learned.best[:, rows.first_right + places], NO_RIVAL)
    # If a right record's best pair in the job was this very pair, its rival is the second best.
    others = np.where(np.isclose(best, model.alone(pairs), atol=0.01), second, best)
    ruled = tx.mapping(str, float, SQL.rulings, ids=[each.id for each in found], **about) if record.id else {}
    verdicts = np.array([ruled.get(each.id) for each in found], float)
    rated = Rated.of(model, pairs, model.rivals(pairs, others), verdicts, explain)
    ranked = rated.ranked(np.array([each.values == values for each in found]), rated.log_odds)
    links, fields = ranked.links, comparison.arguments.fields
    return [
        Match(
            record.id or "", record.text, other.id, other.text, float(links.score[at]), float(links.margins[at]),
            at + 1, dict(record.metadata), other.metadata, word_shares(lists, 0, links.right[at]) if explain else None,
            float(ranked.probability[at]), result.options["calibrated"],
            field_shares(fields, ranked.shares[at]) if explain else None,
        )
        for at in np.flatnonzero(ranked.shown(k, 0, least)).tolist()
        for other in [found[links.right[at] - 1]]
    ]  # fmt: skip


def _loaded(db: Database, tx: Transaction, result: ResultInfo) -> _Loaded:
    """Load the result's arrays. A client caches those of one result for each pair of corpora."""
    slot = db.cached(("match", result.corpus, result.match_corpus), dict[str, _Loaded])
    if (loaded := slot.get("latest")) is None or loaded.job != result.job:
        arrays = load(kept(tx, result), "postings", Postings), load(kept(tx, result), "learned", Learned)
        loaded = slot["latest"] = _Loaded(result.job, kept_comparison(db, tx, result), *arrays)
    return loaded


def _values(record: Row, arguments: Arguments) -> list[str]:
    """Return what `Arguments.values` would give for the record, had it been stored. Keys may be in any letter case."""
    known = {key.casefold(): value for key, value in record.metadata.items()} | dict(record.metadata)
    found = [known.get(key, known.get(key.casefold())) for key in arguments.metadata_keys]
    if arguments.within is not None and found[-1] in (None, ""):
        raise InputError(f"the lists were matched within {arguments.within!r}, which the record lacks; add that key")
    spelled = ("" if v is None else v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in found)
    return [record.text, *spelled]
