"""`nearsay classify`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.output import note, print_json, print_table, say
from nearsay.cli.query import note_corrections, with_answers
from nearsay.errors import InputError
from nearsay.readers.rows import Row
from nearsay.writers.output import STANDARD_OUTPUT
from nearsay.writers.table import with_metadata

if TYPE_CHECKING:
    from nearsay.classification.classifier import Question
    from nearsay.classification.results import Alternative, ClassifiedText
    from nearsay.service import Service

app = Typer()

# More texts than this go to the workers.
_JOB_FROM_TEXTS = 5_000
_COLUMNS = {
    "id": str, "text": str, "label": str, "confidence": float, "alternative": str, "alternative_confidence": float,
    "evidence_id": str, "evidence_text": str,
}  # fmt: skip


@app.command()
@o.with_groups
def classify(
    context: Context,
    index: o.Index,
    text: Annotated[str | None, Argument(metavar="[TEXT]")] = None,
    label: Annotated[str | None, Option(metavar="KEY", help="The metadata key that holds the labels.")] = None,
    queries: Annotated[str | None, Option(metavar="FILE", help="Classify each text of a file, or of -.")] = None,
    min_confidence: Annotated[float | None, Option(help="Refuse, with no label, below this.")] = None,
    where: Annotated[str | None, Option(metavar="JSON", help='Only these texts vote: {"lang": "en"}.')] = None,
    correct: o.Correct = True,
    store: Annotated[bool, Option("--store", help="Run as a job and keep the answers, as a long file does.")] = False,
    *,
    shared: results.Shared,
    reading: o.TextFile,
) -> None:
    """Give a text the label of its neighbours, with a confidence."""
    from nearsay.classification import api
    from nearsay.classification.classifier import Question

    request = results.Request(context, shared, where)
    if not request.is_stored and (text is None) == (queries is None):
        raise InputError("give either a text to classify or --queries FILE")
    if not request.is_stored and label is None:
        raise InputError("--label is missing; name the metadata key that holds the labels, as in --label category")
    file, service = request.file, o.service()
    question = Question(str(label), min_confidence, request.where, correct)
    rows = reading.rows(queries) if queries is not None else iter([Row("", text or "")])
    first = [*islice(rows, _JOB_FROM_TEXTS + 1)]
    # Only a stored result can be sorted, filtered or counted.
    if request.is_stored or store or shared.detach or request.given(results.SHOWING) or len(first) > _JOB_FROM_TEXTS:
        stored_answers = api.Classifications(service)
        start = partial(api.start, service, index, chain(first, rows), question)
        summary = "{answered:,} of {texts:,} texts have a label; the view nearsay.classifications has them"
        if (chosen := request.choose(stored_answers, (index,), start, summary)) is None:
            return
        answers = stored_answers.list(index, **chosen)
    else:
        answers = _answered(service, index, first, question)
    answers = _noting_calibration(answers)
    if shared.json and shared.output != STANDARD_OUTPUT:
        answers = _printed_as_json(answers)
    if file:
        file.write(_COLUMNS, map(_row, answers))
    elif shared.json:
        for _ in answers:
            pass
    elif text is not None:
        for answer in answers:
            _print_one(answer)
    else:
        print_table(
            ("confidence", "label", "id", "text"), ((a.confidence, _labels(a), a.query_id, a.query) for a in answers)
        )


def _answered(service: "Service", index: str, rows: list[Row], question: "Question") -> Iterator["ClassifiedText"]:
    from nearsay.classification.api import classify_many
    from nearsay.classification.results import ClassifiedText

    for row, found in with_answers(rows, lambda texts: classify_many(service, index, texts, question)):
        yield ClassifiedText(**vars(found), query_id=row.id, metadata=dict(row.metadata))


def _noting_calibration(answers: Iterable["ClassifiedText"]) -> Iterator["ClassifiedText"]:
    for number, answer in enumerate(answers):
        if not number and not answer.calibrated:
            note("these confidences are rough: too few texts that share a label could be held out to calibrate them")
        yield answer


def _printed_as_json(answers: Iterable["ClassifiedText"]) -> Iterator["ClassifiedText"]:
    for answer in answers:
        print_json(
            {name: value for name, value in vars(answer).items() if value or name not in ("query_id", "metadata")}
        )
        yield answer


def _row(answer: "ClassifiedText") -> dict[str, object]:
    other, witness = next(iter(answer.alternatives), None), next(iter(answer.evidence), None)
    values = (
        *(answer.query_id, answer.query, answer.label, answer.confidence),
        *((other.label, other.confidence) if other else (None, None)),
        *((witness.id, witness.text) if witness else (None, None)),
    )
    tags = {} if answer.tags is None else {"tags": [tag.label for tag in answer.tags]}
    return with_metadata(dict(zip(_COLUMNS, values, strict=True)) | tags, answer.metadata)


def _labels(answer: "ClassifiedText") -> str | None:
    return ", ".join(tag.label for tag in answer.tags) if answer.tags else answer.label


def _print_one(answer: "ClassifiedText") -> None:
    note_corrections(answer.corrections)
    if not answer.evidence:
        note("no label: the text has no words, or no labelled text passes the filter")
        return
    if answer.message is not None:
        note(f"read: {' '.join(answer.message.split())}")
    if answer.unmatched:
        note(f"nothing in the evidence matches: {', '.join(answer.unmatched)}")
    if answer.label is None:
        say("refused: no label reaches the least confidence")
    if answer.tags:
        _print_tags(answer, answer.tags)
        return
    leader = [(answer.confidence, answer.label)] if answer.label is not None else []
    print_table(("confidence", "label"), [*leader, *((each.confidence, each.label) for each in answer.alternatives)])
    say()
    print_table(
        ("score", "id", "evidence"), ((each.score, each.id, each.message or each.text) for each in answer.evidence)
    )


def _print_tags(answer: "ClassifiedText", tags: list["Alternative"]) -> None:
    ranked = [*((tag, "yes") for tag in tags), *((tag, "no") for tag in answer.alternatives)]
    print_table(("confidence", "tag", "applies"), ((tag.confidence, tag.label, applies) for tag, applies in ranked))
    say()
    rows = ((each.score, each.label, each.id, each.message or each.text) for each in answer.evidence)
    print_table(("score", "tag", "id", "evidence"), rows)
