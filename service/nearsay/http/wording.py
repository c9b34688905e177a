"""Figures and records in the words of someone who has not read the manual."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nearsay.classification.results import Alternative, Classification
from nearsay.jobs.job import JobStatus
from nearsay.search.highlights import Piece

# The least `blend` score of each phrase. docs/http.md says how they were chosen.
LIKENESS = {
    "Nearly the same": 0.9,
    "Very alike": 0.75,
    "Alike": 0.6,
    "Somewhat alike": 0.4,
    "Cannot tell": 0.15,
    "No likeness found": -1,
}

# What each measure looks at, and its scale.
MEASURES = {
    "blend": ("The average of align and the overall meaning. The best for most uses.", "up to 1; unrelated is near 0"),
    "align": ("How well each word finds a counterpart in the other text.", "0 to 1"),
    "centroid": ("The overall meaning of one text against that of the other.", "−1 to 1; unrelated is near 0"),
    "idf-centroid": ("The overall meaning, with rare words counting for more.", "−1 to 1; unrelated is near 0"),
    "sts": ("Adds up the longer text’s word matches, rare words counting for more.", "from 0; grows with length"),
    "sts-s": ("Averages the longer text’s word matches, weighted by rarity.", "from 0; grows with rarity"),
    "sts-s2": ("As sts-s, by the rarity of both words, as a logarithm.", "often below 0, even for the same text"),
    "sts-query": ("Treats the first text as a keyword query, allowing close words.", "from 0; grows with length"),
    "relevance": ("How often the text has the query’s words or close ones. The best for articles.", "up to 1"),
    "overlap": ("The share of words spelled exactly alike. It knows no meanings.", "0 to 1"),
}

# These three thresholds on confidences were set by judgement.
_LEAST_FIT = 0.25  # no label fits a text if its leading labels together have less
_CLOSE_CALL = 0.25  # a call is close if the runner-up has this share of the leader's confidence
_LEAST_SHOWN = 0.01  # an alternative with less is not shown

_SUBJECTS = ("name", "index")
_LISTED = 12  # a limit on the items shown of a list


@dataclass(frozen=True)
class Reasons:
    """Why two texts are alike: the words that they share, and pairs of words that are close in meaning."""

    shared: list[str]
    close: list[tuple[str, str]]


@dataclass(frozen=True)
class JobSummary:
    subject: str
    arguments: dict[str, object]
    result: dict[str, object]
    warnings: list[str]


@dataclass(frozen=True)
class LabelVerdict:
    """`labels` are shown with their evidence, and `others` only by name."""

    heading: str
    labels: list[Alternative]
    others: list[Alternative]


def label_verdict(answer: Classification) -> LabelVerdict:
    others = [each for each in answer.alternatives if each.confidence >= _LEAST_SHOWN]
    if answer.tags is not None:
        return LabelVerdict("", answer.tags, others)
    leader = Alternative(str(answer.label), answer.confidence)
    if sum(each.confidence for each in [leader, *others]) < _LEAST_FIT:
        return LabelVerdict("", [], [])
    if others and others[0].confidence >= _CLOSE_CALL * leader.confidence:
        return LabelVerdict("A close call between two labels", [leader, others[0]], others[1:])
    return LabelVerdict("Unsure" if leader.confidence < 0.5 else "", [leader], others)


def likeness(score: float, *, is_familiar: bool) -> str:
    """Where the space does not know the words, only a score that needs nearly the same words means anything."""
    phrase = next(phrase for phrase, least in LIKENESS.items() if round(score, 2) >= least)
    return phrase if is_familiar or phrase == "Nearly the same" else "Cannot tell"


def reasons(pieces: Sequence[Piece]) -> Reasons:
    """Gather the reasons from the first text's pieces, largest share first."""
    ranked = sorted(pieces, key=lambda piece: -piece.share)
    shared = {piece.match: piece.text for piece in ranked if piece.strength == "same"}
    close = {piece.text: piece.match or "" for piece in ranked if piece.strength in ("close", "related")}
    return Reasons([*shared.values()], [*close.items()])


def has_hint(piece: Piece) -> bool:
    """Whether to show the word's match beside it. In a script without spaces, that would read as part of the text."""
    unspaced = any(unicodedata.east_asian_width(c) in "WF" or unicodedata.category(c) == "So" for c in piece.text)
    return piece.strength in ("close", "related") and not unspaced


def word_or_pair(word: str) -> str:
    """A fitted space counts adjacent words too, with ^ for a text's start and $ for its end."""
    if word.startswith("^ "):
        return f"starts with “{word[2:]}”"
    if word.endswith(" $"):
        return f"ends with “{word[:-2]}”"
    return f"“{word}”" if " " in word else word


def spelled(value: object) -> str:
    """Write a JSON value as words and figures, without braces or quotes. A long list ends by counting the rest."""
    if isinstance(value, Mapping):
        known = {key: item for key, item in value.items() if item not in (None, [], {})}
        return spelled([f"{key} {_bracketed(item)}" for key, item in known.items()])
    if isinstance(value, list):
        more = f" and {len(value) - _LISTED:,} more" if value[_LISTED:] else ""
        return ", ".join(map(_bracketed, value[:_LISTED])) + more
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)


def _bracketed(value: object) -> str:
    return f"({spelled(value)})" if isinstance(value, Mapping | list) else spelled(value)


def job_summary(job: JobStatus) -> JobSummary:
    """Summarise a job, naming the thing that it worked on only once, with the version that it made or used."""
    result = dict(job.result or {})
    warnings = result.pop("warnings", None) or []
    name = next((str(job.arguments[key]) for key in _SUBJECTS if job.arguments.get(key)), "")

    def is_subject(value: object) -> bool:
        return isinstance(value, str) and value.partition("@")[0] == name.partition("@")[0]

    def others(values: Mapping[str, object], known: Mapping[str, object]) -> dict[str, object]:
        kept = (key for key, value in values.items() if not is_subject(value) and known.get(key) != value)
        return {key.replace("_", " "): values[key] for key in kept}

    subject = next(filter(is_subject, (result.get("index"), result.get("space"))), name)
    return JobSummary(str(subject), others(job.arguments, {}), others(result, job.arguments), warnings)


def chance(confidence: float) -> str:
    """Format a confidence, without letting rounding make it look certain or impossible."""
    return "over 99%" if confidence > 0.99 else "under 1%" if confidence < 0.01 else f"{confidence:.0%}"
