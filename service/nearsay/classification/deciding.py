"""The vote on some texts, and on the sentences of those that have background in them. SQL has `_decide` for this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, islice, pairwise

import numpy as np

from nearsay.algorithms import voting
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.confidence import CONFIDENCE_DECIMALS, Calibration
from nearsay.analysis.mail import Message
from nearsay.analysis.pleasantries import is_statement, is_vague
from nearsay.classification import neighbourhood
from nearsay.classification.results import Alternative
from nearsay.indexes.index import Index
from nearsay.search.queries import Queries, analysed
from nearsay.search.searched import IndexBags

# A word of only these characters is an amount or a date, which no example is expected to match.
NUMBER = "0123456789.,:/-"


@dataclass(frozen=True)
class Decision:
    """`ranked` has the best labels, and is empty if nothing voted. Each of `backers` is a label, a bag and a score."""

    ranked: list[Alternative] = field(default_factory=list)
    nearness: float = 0
    backers: list[tuple[str, int, float]] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)

    @property
    def confidence(self) -> float:
        return self.ranked[0].confidence if self.ranked else 0.0


class Decider:
    """In its methods, `without` has a bag for each text, which does not vote on it."""

    def __init__(self, index: Index, voters: neighbourhood.Voters, calibration: Calibration, *, correct: bool) -> None:
        self._index, self._voters, self._calibration, self._correct = index, voters, calibration, correct

    def decide(
        self, texts: Sequence[str], without: Integers | None, progress: Callable[[float], None] = lambda _: None
    ) -> list[Decision]:
        found: dict[int, Decision] = {}
        for queries in analysed(self._index, texts, correct=self._correct, whole=True) if texts else ():
            searched, size = IndexBags(self._index, self._voters.condition), len(queries.worded)
            theirs = None if without is None else without[queries.places][queries.worded]
            near = neighbourhood.nearest(searched, queries.block, size, theirs, progress)
            labels = neighbourhood.Labels(self._index, self._voters, near.bags)
            for votes in neighbourhood.scored(searched, queries.block, size, near, labels.votes):
                found.update(self._decisions(queries, votes, labels.names))
        return [found.get(place) or Decision() for place in range(len(texts))]

    def better_parts(
        self, messages: Sequence[Message], wholes: Sequence[Decision], without: Integers | None
    ) -> list[tuple[int, str, Decision]]:
        """Return the place, the part and its vote, for each message in which a part does better than the whole."""

        def decided(parts: list[tuple[int, str]]) -> dict[tuple[int, str], Decision]:
            theirs = None if without is None else without[[place for place, _ in parts]]
            return dict(zip(parts, self.decide([text for _, text in parts], theirs), strict=True))

        unclear = {
            place: sentences
            for place, (message, whole) in enumerate(zip(messages, wholes, strict=True))
            if whole.ranked and whole.nearness < (voting.CLEAR_MAIL if message.is_cut else voting.CLEAR_TEXT)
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
        return [(*part, self._doubted(votes[part])) for part in better]

    def _doubted(self, part: Decision) -> Decision:
        trust = float(self._calibration.trust_in_part(np.array(part.nearness)))
        ranked = [Alternative(each.label, round(trust * each.confidence, CONFIDENCE_DECIMALS)) for each in part.ranked]
        return replace(part, ranked=ranked)

    def _decisions(self, queries: Queries, votes: voting.Votes, names: list[str]) -> Iterator[tuple[int, Decision]]:
        leaders = votes.labels.offsets[:-1]
        backers, missed = votes.backers(leaders), votes.missed.take(leaders)
        best = [*zip(backers.bags.tolist(), backers.scores.tolist(), strict=True)]
        words = [queries.spellings[row] for row in missed.values.tolist()]
        for row, ranked, nearness, its_best, its_words in zip(
            queries.worded[votes.queries].tolist(),
            self._ranked(votes, names),
            votes.nearness.tolist(),
            _runs(backers.offsets(len(leaders))),
            _runs(missed.offsets),
            strict=True,
        ):
            shown, unmatched = [(ranked[0].label, *each) for each in best[its_best]], self._telling(words[its_words])
            yield queries.places[row], Decision(ranked, nearness, shown, queries.corrections[row], unmatched)

    def _ranked(self, votes: voting.Votes, names: list[str]) -> list[list[Alternative]]:
        """The runners-up divide the chance that the leader is wrong, and never pass it."""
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
