"""Voting on texts, and on single sentences where some may be beside the point. SQL has `_decide` for this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms import second_look, tagging, voting
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.confidence import CONFIDENCE_DECIMALS, Calibration
from nearsay.analysis.mail import Message
from nearsay.analysis.pleasantries import is_statement, is_vague
from nearsay.classification import neighbourhood
from nearsay.classification.results import Alternative
from nearsay.classification.tags import learned_odds
from nearsay.indexes.index import Index
from nearsay.search.queries import Queries, analysed
from nearsay.search.searched import IndexBags

# A word of only these characters is an amount or a date, which no example is expected to match.
NUMBER = "0123456789.,:/-"
_MOST_LABELS_KEPT = 50_000  # a memory budget, in texts


@dataclass(frozen=True)
class Decision:
    """The outcome of the vote on one text. `ranked` has the best labels, and is empty if nothing voted.

    `backers` are the neighbours to show as evidence, each as a label, a bag and a score. In a vote on tags, `applying`
    counts the tags that reach the least confidence.
    """

    ranked: list[Alternative] = field(default_factory=list)
    nearness: float = 0
    backers: list[tuple[str, int, float]] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    applying: int | None = None

    @property
    def confidence(self) -> float:
        return self.ranked[0].confidence if self.ranked else 0.0


@dataclass(frozen=True)
class Rules:
    """How votes become answers. `backed` is the number of leading labels whose evidence is wanted."""

    calibration: Calibration
    second_look: Numbers | None
    tag_curves: Numbers
    regression: tagging.Regression | None
    least_for_a_tag: float
    correct: bool
    backed: int


class Decider:
    """Takes the vote on texts. Where a method is given `without`, the bag `without[i]` does not vote on text i."""

    def __init__(self, index: Index, voters: neighbourhood.Voters, rules: Rules) -> None:
        self._index, self._voters, self._rules, self._calibration = index, voters, rules, rules.calibration

    def decide(
        self, texts: Sequence[str], without: Integers | None, progress: Callable[[float], None] = lambda _: None
    ) -> list[Decision]:
        found: dict[int, Decision] = {}
        looks_twice = self._rules.second_look is not None
        for queries in analysed(self._index, texts, correct=self._rules.correct, whole=True) if texts else ():
            searched, size = IndexBags(self._index, self._voters.condition), len(queries.worded)
            theirs = None if without is None else without[queries.places][queries.worded]
            near = neighbourhood.nearest(searched, queries.block, size, theirs, progress)
            # If the neighbours number over a quarter of a small index, every voter's labels are read and kept.
            bags = None if self._index.row.passages < min(4 * len(near), _MOST_LABELS_KEPT) else near.bags
            labels = neighbourhood.Labels(searched, self._voters, bags, with_names=looks_twice)
            use = partial(self._decisions, queries, labels)
            for some in neighbourhood.scored(searched, queries.block, size, near, use, with_centroids=looks_twice):
                found |= some
        return [found.get(place) or Decision() for place in range(len(texts))]

    def better_parts(
        self, messages: Sequence[Message], wholes: Sequence[Decision], without: Integers | None
    ) -> list[tuple[int, str, Decision]]:
        """Return the place, the part and its vote, for each message in which a part does better than the whole.

        A message that gets tags is read whole, since each of its sentences may earn one.
        """

        def decided(parts: list[tuple[int, str]]) -> dict[tuple[int, str], Decision]:
            theirs = None if without is None else without[[place for place, _ in parts]]
            return dict(zip(parts, self.decide([text for _, text in parts], theirs), strict=True))

        unclear = {
            place: sentences
            for place, (message, whole) in enumerate(zip(messages, wholes, strict=True))
            if whole.ranked and whole.applying is None
            if whole.nearness < (voting.CLEAR_MAIL if message.is_cut else voting.CLEAR_TEXT)
            if len(sentences := message.sentences) > (1 if message.is_cut else 2)
        }
        tried = {
            place: [*islice(((place, each) for each in sentences if not is_vague(each)), voting.MOST_SENTENCES)]
            for place, sentences in unclear.items()
        }
        votes, chosen = decided([*chain.from_iterable(tried.values())]), []
        for place, parts in tried.items():
            alone = np.array([(votes[part].nearness, votes[part].confidence, is_statement(part[1])) for part in parts])
            kept = [*compress(parts, voting.to_the_point(*alone.T))] if parts else []
            if 0 < len(kept) < len(unclear[place]):
                chosen.append((place, "\n".join(sentence for _, sentence in kept)))
        votes |= decided([part for part in chosen if part not in votes])
        better = (part for part in chosen if votes[part].confidence > wholes[part[0]].confidence)
        better = (part for part in better if votes[part].applying is None)
        return [(*part, self._doubted(votes[part])) for part in better]

    def _doubted(self, part: Decision) -> Decision:
        trust = float(self._calibration.trust_in_part(np.array(part.nearness)))
        ranked = [Alternative(each.label, round(trust * each.confidence, CONFIDENCE_DECIMALS)) for each in part.ranked]
        return replace(part, ranked=ranked)

    def _decisions(
        self, queries: Queries, labels: neighbourhood.Labels, neighbours: voting.Neighbours
    ) -> dict[int, Decision]:
        """A query gets tags if the key has a regression for them, or else if some neighbour's label is a list."""
        if self._rules.regression:
            return dict(self._tagged(queries, labels, neighbours))
        votes = plain = labels.votes(neighbours)
        if self._rules.second_look is not None:
            votes = second_look.finalists(votes)
            merits = labels.merits(neighbours, votes)
            votes = votes.ranked_by(np.arange(len(merits)), merits @ self._rules.second_look)
        backed = votes.labels.places < self._rules.backed
        missed = votes.missed.take(votes.labels.offsets[:-1])
        found = dict(self._described(queries, votes, labels.names, self._ranked(votes, labels.names), backed, missed))
        if labels.lists:
            is_list = np.array([name in labels.lists for name in labels.names])[plain.labels.values]
            found |= compress(self._tagged(queries, labels, neighbours), plain.labels.total(is_list * 1.0))
        return found

    def _tagged(
        self, queries: Queries, labels: neighbourhood.Labels, neighbours: voting.Neighbours
    ) -> Iterator[tuple[int, Decision]]:
        rules, (votes, signs) = self._rules, labels.tag_votes(neighbours)
        texts = queries.bags.take(queries.worded[votes.queries])
        learned = learned_odds(
            rules.regression, queries.spellings, queries.words.lexicon.unit, texts, votes, labels.tags
        )
        familiar = self._calibration.familiar(votes.nearness + tagging.LENIENCE)[votes.labels.owners]
        chances = (tagging.chances(signs, learned, rules.tag_curves) * familiar).round(CONFIDENCE_DECIMALS)
        votes = votes.ranked_by(np.arange(len(chances)), chances)
        applies = votes.strengths >= rules.least_for_a_tag
        counts = votes.labels.total(applies * 1.0).astype(int).tolist()
        every = [*map(Alternative, (labels.tags[at] for at in votes.labels.values.tolist()), votes.strengths.tolist())]
        ranked = [every[run][: n + voting.SHOWN] for run, n in zip(_runs(votes.labels.offsets), counts, strict=True)]
        # A word is matched if any neighbour matches it, as if they all had one label.
        ones = np.ones(len(neighbours.pairs), np.int64)
        missed = voting.votes(neighbours, Lists(ones, ones), ones * 1.0).missed
        found = self._described(queries, votes, labels.tags, ranked, applies | (votes.labels.places == 0), missed)
        return ((place, replace(decision, applying=n)) for (place, decision), n in zip(found, counts, strict=True))

    def _described(
        self, queries: Queries, votes: voting.Votes, names: list[str], ranked: list[list[Alternative]],
        is_backed: NDArray[np.bool_], missed: Lists,
    ) -> Iterator[tuple[int, Decision]]:  # fmt: skip
        """Yield each query's place and its decision, with the backers of the tallies that `is_backed` marks."""
        backers = votes.backers(backed := np.flatnonzero(is_backed))
        tallies = backed[backers.queries]
        theirs = (names[at] for at in votes.labels.values[tallies].tolist())
        best = [*zip(theirs, backers.bags.tolist(), backers.scores.tolist(), strict=True)]
        words = [queries.spellings[row] for row in missed.values.tolist()]
        for row, its_labels, nearness, its_best, its_words in zip(
            queries.worded[votes.queries].tolist(),
            ranked,
            votes.nearness.tolist(),
            _runs(np.searchsorted(tallies, votes.labels.offsets)),
            _runs(missed.offsets),
            strict=True,
        ):
            unmatched = self._telling(words[its_words])
            yield (
                queries.places[row],
                Decision(its_labels, nearness, best[its_best], queries.corrections[row], unmatched),
            )

    def _ranked(self, votes: voting.Votes, names: list[str]) -> list[list[Alternative]]:
        """Return the labels with their confidences.

        The runners-up share the chance that the leader is wrong, and none gets more confidence than the leader.
        """
        calibration, shown = self._calibration, np.flatnonzero(votes.labels.places <= voting.SHOWN)
        owners = votes.labels.owners[shown]
        right = calibration.right(votes.leads, votes.nearness)[owners]
        others = np.minimum(right, (1 - right) * votes.odds[shown] / votes.rest[owners])
        familiar = calibration.familiar(votes.nearness)
        chances = np.where(votes.labels.places[shown], others, right) * familiar[owners]
        labels = (names[at] for at in votes.labels.values[shown].tolist())
        found = [*map(Alternative, labels, chances.round(CONFIDENCE_DECIMALS).tolist())]
        return [found[run] for run in _runs(np.searchsorted(owners, np.arange(len(votes.queries) + 1)))]

    def _telling(self, words: list[str]) -> list[str]:
        return sorted(word for word in words if word.strip(NUMBER) and word not in self._index.space.query_stop_words)


def _runs(offsets: Integers) -> Iterator[slice]:
    return (slice(*ends) for ends in pairwise(offsets.tolist()))
