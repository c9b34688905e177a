"""Find similar short texts inside Postgres.

The names in `__all__` are the public surface; every module is internal. Importing starts nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearsay.classification.results import Alternative as Alternative
    from nearsay.classification.results import Classification as Classification
    from nearsay.classification.results import ClassifiedText as ClassifiedText
    from nearsay.classification.results import Evidence as Evidence
    from nearsay.classification.upkeep import Suspect as Suspect
    from nearsay.classification.upkeep import UnlabelledText as UnlabelledText
    from nearsay.client import Client as Client
    from nearsay.corpora.api import CorpusInfo as CorpusInfo
    from nearsay.corpora.record import Record as Record
    from nearsay.duplicates.api import Duplicate as Duplicate
    from nearsay.errors import ConflictError as ConflictError
    from nearsay.errors import InputError as InputError
    from nearsay.errors import JobError as JobError
    from nearsay.errors import NearsayError as NearsayError
    from nearsay.errors import NotFoundError as NotFoundError
    from nearsay.errors import UnavailableError as UnavailableError
    from nearsay.evaluation.datasets import DatasetInfo as DatasetInfo
    from nearsay.evaluation.results import Move as Move
    from nearsay.evaluation.results import Run as Run
    from nearsay.evaluation.results import RunDiff as RunDiff
    from nearsay.evaluation.results import RunScore as RunScore
    from nearsay.indexes.api import IndexInfo as IndexInfo
    from nearsay.jobs.job import Job as Job
    from nearsay.jobs.job import JobStatus as JobStatus
    from nearsay.matches.results import FieldShare as FieldShare
    from nearsay.matches.results import GroupMember as GroupMember
    from nearsay.matches.results import Match as Match
    from nearsay.matches.results import Question as Question
    from nearsay.readers.rows import FileOptions as FileOptions
    from nearsay.reports.content import Report as Report
    from nearsay.results.reading import ResultInfo as ResultInfo
    from nearsay.schedules.api import ScheduleInfo as ScheduleInfo
    from nearsay.search.results import Comparison as Comparison
    from nearsay.search.results import Hit as Hit
    from nearsay.search.results import Passage as Passage
    from nearsay.search.results import SearchResult as SearchResult
    from nearsay.search.results import WordMatch as WordMatch
    from nearsay.searches.api import SearchedText as SearchedText
    from nearsay.spaces.api import Neighbour as Neighbour
    from nearsay.spaces.api import SpaceInfo as SpaceInfo
    from nearsay.topics.api import Topic as Topic
    from nearsay.topics.api import TopicText as TopicText
    from nearsay.verdicts.api import AddedVerdicts as AddedVerdicts
    from nearsay.verdicts.stored import Verdict as Verdict

_MODULES = {
    "classification.results": "Alternative Classification ClassifiedText Evidence",
    "classification.upkeep": "Suspect UnlabelledText",
    "client": "Client",
    "corpora.api": "CorpusInfo",
    "corpora.record": "Record",
    "duplicates.api": "Duplicate",
    "errors": "ConflictError InputError JobError NearsayError NotFoundError UnavailableError",
    "evaluation.datasets": "DatasetInfo",
    "evaluation.results": "Move Run RunDiff RunScore",
    "indexes.api": "IndexInfo",
    "jobs.job": "Job JobStatus",
    "matches.results": "FieldShare GroupMember Match Question",
    "readers.rows": "FileOptions",
    "reports.content": "Report",
    "results.reading": "ResultInfo",
    "schedules.api": "ScheduleInfo",
    "searches.api": "SearchedText",
    "search.results": "Comparison Hit Passage SearchResult WordMatch",
    "spaces.api": "Neighbour SpaceInfo",
    "topics.api": "Topic TopicText",
    "verdicts.api": "AddedVerdicts",
    "verdicts.stored": "Verdict",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'nearsay' has no attribute {name!r}")
        return getattr(import_module(f"nearsay.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
