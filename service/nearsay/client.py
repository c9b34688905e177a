"""The Python client. Features are imported when first used, so that each command pays only for its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nearsay.search.results import Comparison, SearchResult
from nearsay.service import Service
from nearsay.settings import Settings
from nearsay.store.transaction import Transaction

if TYPE_CHECKING:
    from nearsay.algorithms.bags import Vectors
    from nearsay.classification.api import Classifications
    from nearsay.classification.results import Classification
    from nearsay.classification.upkeep import Labels
    from nearsay.corpora.api import Corpora
    from nearsay.corpora.record import DataFrame
    from nearsay.duplicates.api import Duplicates
    from nearsay.evaluation.datasets import Datasets
    from nearsay.evaluation.runs import Runs
    from nearsay.indexes.api import Indexes
    from nearsay.jobs.job import Job, Jobs
    from nearsay.matches.api import Matches
    from nearsay.reports.api import Reports
    from nearsay.schedules.api import Schedules
    from nearsay.searches.api import Searches
    from nearsay.spaces.api import Spaces
    from nearsay.topics.api import Topics
    from nearsay.verdicts.api import Verdicts


class Client:
    """One client can serve many threads. It connects, and starts any embedded servers, on first use.

    Arguments that are left out come from NEARSAY_DATABASE_URL, NEARSAY_BROKER_URL and NEARSAY_HOME.
    """

    def __init__(
        self,
        database_url: str | None = None,
        broker_url: str | None = None,
        *,
        home: str | Path | None = None,
    ) -> None:
        settings = Settings.from_environment()
        settings = replace(
            settings,
            database_url=database_url or settings.database_url,
            broker_url=broker_url or settings.broker_url,
            home=Path(home or settings.home).expanduser().absolute(),
        )
        self._service = open_service(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections. Jobs and embedded servers go on."""
        self._service.close()

    @cached_property
    def corpora(self) -> "Corpora":
        from nearsay.corpora.api import Corpora

        return Corpora(self._service)

    @cached_property
    def spaces(self) -> "Spaces":
        from nearsay.spaces.api import Spaces

        return Spaces(self._service)

    @cached_property
    def indexes(self) -> "Indexes":
        from nearsay.indexes.api import Indexes

        return Indexes(self._service)

    @cached_property
    def duplicates(self) -> "Duplicates":
        from nearsay.duplicates.api import Duplicates

        return Duplicates(self._service)

    @cached_property
    def classifications(self) -> "Classifications":
        from nearsay.classification.api import Classifications

        return Classifications(self._service)

    @cached_property
    def labels(self) -> "Labels":
        from nearsay.classification.upkeep import Labels

        return Labels(self._service)

    @cached_property
    def matches(self) -> "Matches":
        from nearsay.matches.api import Matches

        return Matches(self._service)

    @cached_property
    def searches(self) -> "Searches":
        from nearsay.searches.api import Searches

        return Searches(self._service)

    @cached_property
    def verdicts(self) -> "Verdicts":
        from nearsay.verdicts.api import Verdicts

        return Verdicts(self._service)

    @cached_property
    def topics(self) -> "Topics":
        from nearsay.topics.api import Topics

        return Topics(self._service)

    @cached_property
    def datasets(self) -> "Datasets":
        from nearsay.evaluation.datasets import Datasets

        return Datasets(self._service)

    @cached_property
    def runs(self) -> "Runs":
        from nearsay.evaluation.runs import Runs

        return Runs(self._service)

    @cached_property
    def reports(self) -> "Reports":
        from nearsay.reports.api import Reports

        return Reports(self._service)

    @cached_property
    def schedules(self) -> "Schedules":
        from nearsay.schedules.api import Schedules

        return Schedules(self._service)

    @cached_property
    def jobs(self) -> "Jobs":
        from nearsay.jobs.job import Jobs

        return Jobs(self._service)

    def search(
        self,
        index: str,
        text: str,
        k: int = 10,
        *,
        measure: str | None = None,
        where: Mapping[str, Any] | None = None,
        min_score: float | None = None,
        candidates: int | None = None,
        exact: bool = False,
        explain: bool = False,
        k1: float = 1.2,
        b: float = 0.75,
        correct: bool = True,
        syntax: bool = False,
        prefix: bool = False,
        offset: int = 0,
        passages: int = 1,
    ) -> SearchResult:
        """The k texts of an index most like `text`, best first. With `correct`, its typos are corrected first.

        `measure` is by default "blend", or "relevance" in an index with passages. docs/articles.md describes `syntax`,
        `prefix`, `offset` and `passages`.
        """
        from nearsay.algorithms.measures import Saturation
        from nearsay.search import api
        from nearsay.search.options import SearchOptions

        box = (syntax, prefix, offset, passages)
        options = SearchOptions(
            k, measure, where, min_score, candidates, exact, explain, Saturation(k1, b), correct, *box
        )
        return api.search(self._service.db, index, text, options)

    def search_many(
        self,
        index: str,
        texts: Iterable[str | None],
        k: int = 10,
        *,
        measure: str | None = None,
        where: Mapping[str, Any] | None = None,
        min_score: float | None = None,
        candidates: int | None = None,
        exact: bool = False,
        explain: bool = False,
        k1: float = 1.2,
        b: float = 0.75,
        correct: bool = True,
        syntax: bool = False,
        prefix: bool = False,
        offset: int = 0,
        passages: int = 1,
    ) -> list[SearchResult]:
        """As `search` for each of `texts`, in order, and much faster. `searches.find` uses the workers."""
        from nearsay.algorithms.measures import Saturation
        from nearsay.search import batch
        from nearsay.search.options import SearchOptions

        box = (syntax, prefix, offset, passages)
        options = SearchOptions(
            k, measure, where, min_score, candidates, exact, explain, Saturation(k1, b), correct, *box
        )
        return [*batch.search_many(self._service.db, index, batch.listed(texts), options)]

    def classify(
        self,
        index: str,
        text: str,
        *,
        label: str,
        min_confidence: float | None = None,
        where: Mapping[str, Any] | None = None,
        correct: bool = True,
    ) -> "Classification":
        """The value of the metadata key `label` that the text's neighbours suggest, or none below `min_confidence`."""
        from nearsay.classification import api
        from nearsay.classification.classifier import Question

        return api.classify(self._service, index, text, Question(label, min_confidence, where, correct))

    def classify_many(
        self,
        index: str,
        texts: Iterable[str | None],
        *,
        label: str,
        min_confidence: float | None = None,
        where: Mapping[str, Any] | None = None,
        correct: bool = True,
    ) -> "list[Classification]":
        """As `classify` for each of `texts`, in order, and much faster. `classifications.start` uses the workers."""
        from nearsay.classification import api
        from nearsay.classification.classifier import Question
        from nearsay.search.batch import listed

        return [
            *api.classify_many(self._service, index, listed(texts), Question(label, min_confidence, where, correct))
        ]

    def compare(
        self,
        text_a: str,
        text_b: str,
        *,
        measures: Sequence[str] = ("blend",),
        space: str | None = None,
        index: str | None = None,
        stats: str | None = None,
        explain: bool = False,
        k1: float = 1.2,
        b: float = 0.75,
    ) -> Comparison:
        """Score two texts in a space, by default "default", or as an index would."""
        return self.compare_pairs(
            [(text_a, text_b)], measures=measures, space=space, index=index, stats=stats, explain=explain, k1=k1, b=b
        )[0]

    def compare_pairs(
        self,
        pairs: "Iterable[tuple[str, str]] | DataFrame",
        *,
        measures: Sequence[str] = ("blend",),
        space: str | None = None,
        index: str | None = None,
        stats: str | None = None,
        explain: bool = False,
        k1: float = 1.2,
        b: float = 0.75,
    ) -> list[Comparison]:
        """Score many pairs, much faster than one by one. Without an index, the statistics are those of these texts."""
        from nearsay.algorithms.measures import Saturation
        from nearsay.evaluation.upload import text_pairs
        from nearsay.search import api

        db, constants, texts = self._service.db, Saturation(k1, b), text_pairs(pairs)
        return api.compare(
            db, texts, measures=measures, space=space, index=index, stats=stats, explain=explain, constants=constants
        )

    def embed(self, index: str, text: str, measure: str | None = None) -> "Vectors | None":
        """The unit vector that the index would store for a text, or None for a text with no words.

        `measure` is "centroid" or "idf-centroid", by default the space's own.
        """
        from nearsay.search import api

        return api.embed(self._service.db, index, text, measure)

    def evaluate(
        self,
        dataset: str | None = None,
        *,
        spaces: Sequence[str] = (),
        indexes: Sequence[str] = (),
        measures: Sequence[str] | None = None,
        stats: str | None = None,
        k1: float = 1.2,
        b: float = 0.75,
        label: str | None = None,
        k: int = 10,
        sample: int = 500,
        include_learned: bool = False,
        classify: bool = False,
        min_confidence: float | None = None,
        match: Sequence[str] = (),
    ) -> "Job":
        """Record a run for each space or index and each measure. The job's result has their ids, as "runs".

        The measure is by default "blend", or for searches the one that each index searches by.

        A dataset of queries is searched for in `indexes`. With a `label` and no dataset, the queries are a `sample` of
        the index's own texts, and hits with the same value of that metadata key are relevant. Texts whose labels a
        fitted space learned are left out, unless `include_learned` is set. With `classify`, the queries are classified
        instead, and refused below `min_confidence`. With `match`, the latest match of those one or two corpora is
        measured, on a dataset of judged pairs of ids or else on their verdicts.
        """
        from nearsay.jobs.submit import submit

        arguments = {"dataset": dataset, "spaces": spaces, "indexes": indexes, "measures": measures, "stats": stats}
        searches: dict[str, object]
        searches = {"label": label, "k": k, "sample": sample, "include_learned": include_learned or None}
        searches |= {"classify": classify or None, "min_confidence": min_confidence, "match": match or None}
        return submit(self._service, "evaluate", {**arguments, "k1": k1, "b": b, **searches})

    def tune(
        self,
        dataset: str,
        *,
        test: str,
        space: str | None = None,
        index: str | None = None,
        measure: str | None = None,
        stats: str | None = None,
        k1: Sequence[float] | None = None,
        b: Sequence[float] | None = None,
        label: str | None = None,
    ) -> "Job":
        """Sweep k1 and b on `dataset`. The result has the best "k1" and "b", and two "runs" on `test`."""
        from nearsay.jobs.submit import submit

        arguments = {"dataset": dataset, "test": test, "space": space, "index": index, "measure": measure}
        return submit(self._service, "tune", {**arguments, "stats": stats, "k1": k1, "b": b, "label": label})


def open_service(settings: Settings) -> Service:
    """The command line, the HTTP server and the workers each hold a service of their own, and hand it to features."""
    return Service(settings, _populate)


def client_of(service: Service) -> Client:
    """Make a client that shares an entry point's service."""
    client = Client()
    client._service = service
    return client


def _populate(tx: Transaction) -> None:
    from nearsay.evaluation.adding import install_built_in
    from nearsay.indexes.dictionaries import install_dictionaries
    from nearsay.routines.install import install_routines
    from nearsay.spaces.default import install_default_space

    install_routines(tx)
    install_default_space(tx)
    install_dictionaries(tx)
    install_built_in(tx)
