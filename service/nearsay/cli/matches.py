"""`nearsay match`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, Typer

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.output import clipped, note, print_json_list, print_table
from nearsay.cli.query import print_explanation
from nearsay.errors import InputError, NotFoundError
from nearsay.limits import QUESTIONS
from nearsay.writers.output import STANDARD_OUTPUT
from nearsay.writers.table import Row, as_text, with_metadata

if TYPE_CHECKING:
    from nearsay.jobs.job import Job
    from nearsay.matches.results import GroupMember, Match, Question

app = Typer()

_MATCH = {"id": str, "text": str, "match_id": str, "match_text": str, "score": float, "margin": float}
_MEMBER = {"group": int, "id": str, "text": str, "probability": float}
_QUESTION = {"id": str, "match_id": str, "same": str, "probability": float, "text": str, "match_text": str}


@app.command()
@o.with_groups
def match(
    context: Context,
    left: Annotated[str, Argument(metavar="LEFT", help="The corpus whose records are looked up.")],
    right: Annotated[str | None, Argument(metavar="[RIGHT]", help="Where to look. With none, LEFT is grouped.")] = None,
    field: Annotated[
        list[str] | None, Option(metavar="KEY", help="Compare this metadata too; repeat for several.")
    ] = None,
    min_probability: Annotated[
        float | None, Option(metavar="P", help="Leave out less likely pairs. For one corpus it is 0.5 by default.")
    ] = None,
    ask: Annotated[
        int | None, Option(metavar="N", min=1, max=QUESTIONS, help="List the pairs whose verdicts would teach most.")
    ] = None,
    k: Annotated[int, Option("-k", help="How many matches for each text.")] = 1,
    one_to_one: Annotated[bool, Option("--one-to-one", help="Use each text of RIGHT at most once.")] = False,
    min_score: Annotated[float | None, Option(help="A text whose match scores less has none.")] = None,
    within: Annotated[str | None, Option(metavar="KEY", help="Match only texts that agree on this metadata.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show what each field and each word counts for.")] = False,
    where: o.Where = None,
    space: Annotated[str | None, Option(help="Judge meaning by this space, such as multilingual.")] = None,
    *,
    shared: results.Shared,
) -> None:
    """Say which records are the same thing, in two corpora or in one: products, people, firms, addresses."""
    from nearsay.matches.advice import command_of, until_calibrated

    request, api = results.Request(context, shared, where, also_reading=["explain", "ask"]), o.client().matches
    if ask and (given := request.given([*results.SHOWING, "job", "detach", *["where"] * request.is_stored])):
        raise InputError(f"--ask chooses its own pairs, so {given[0]} would be ignored; leave out one of the two")
    find = partial(api.find, left, right, k=k, one_to_one=one_to_one, min_score=min_score, within=within, space=space)

    def start() -> "Job":
        earlier = None
        with suppress(NotFoundError):
            earlier = api.show(left, right)
        job = find(explain=explain, where=request.where, fields=field or (), min_probability=min_probability)
        if earlier and (dropped := [key for key in earlier.options.get("fields", ()) if key not in (field or ())]):
            note(
                f"this match leaves out {', '.join(map(repr, dropped))}, which job {earlier.job} compared, and becomes "
                f"the latest result; to compare as before, run `{command_of(earlier)}`"
            )
        return job

    summary = "{matched:,} of {texts:,} texts of {left} " + (
        "have a match in {right}" if right else "are in {groups:,} groups"
    )
    if (chosen := request.choose(api, (left, right), start, summary)) is None:
        return
    result = api.show(left, right, job=chosen["job"])
    found_with = result.options
    if explain and not ask and not found_with["explain"]:
        raise InputError("the stored matches have no explanations; leave out --stored")
    if not ask and (until := until_calibrated(o.service().db, result)):
        note(f"the probabilities are only a guess {until}; see --ask")
    prints_json = shared.json and shared.output != STANDARD_OUTPUT

    if ask:
        questions = api.ask(left, right, limit=ask)
        if request.file:
            # A leading tab stops a spreadsheet from running a cell as a formula, and reading drops it as padding.
            request.file.write(_QUESTION, (_sheet_row(each, found_with["fields"]) for each in questions), guard="\t")
        if prints_json:
            print_json_list(questions)
        elif not request.file:
            _print_questions(questions, found_with["fields"], explain)
        return

    if right is None:
        read: Any = partial(api.groups, left, **chosen)
        columns = _MEMBER | ({"match_id": str, "fields": str} if explain else {})
        header = ["group", "probability", "id", "text", *["match_id"] * explain]
    else:
        read = partial(api.list, left, right, **chosen)
        columns = _MATCH | ({"rank": int} if found_with["k"] > 1 else {}) | ({"explanation": str} if explain else {})
        columns |= {"probability": float} | ({"fields": str} if explain else {})
        header = ["probability", "score", "margin", "id", "text", "match_id", "match_text"]
    if request.file:
        request.file.write(columns, (_row(found, columns) for found in read()))
    if prints_json:
        print_json_list(read() if right else ({name: getattr(each, name) for name in columns} for each in read()))
    elif not request.file:
        _print(read(), header, explain)


def _row(found: "Match | GroupMember", columns: Iterable[str]) -> Row:
    row = {name: getattr(found, name) for name in columns}
    if row.get("fields") or row.get("explanation"):
        row = {name: [*map(vars, value)] if isinstance(value, list) else value for name, value in row.items()}
    theirs: Mapping[str, object] = getattr(found, "match_metadata", None) or {}
    if not found.metadata and not theirs:
        return row
    return with_metadata(with_metadata(row, found.metadata), {f"match_{key}": v for key, v in theirs.items()}, "match_")


def _sheet_row(question: "Question", fields: Iterable[str]) -> Row:
    """The two values of each compared field stand side by side."""
    row = {name: getattr(question, name, None) for name in _QUESTION}
    sides = ("left", question.metadata), ("right", question.match_metadata)
    return row | {f"{key} ({side})": metadata.get(key) for key in fields for side, metadata in sides}


def _print_questions(questions: Iterable["Question"], fields: list[str], explain: bool) -> None:
    """The two records of a pair stand one above the other, so that their fields can be compared."""

    def cells(text: str, metadata: Mapping[str, object]) -> list[str]:
        return [clipped("" if value is None else as_text(value)) for value in (text, *map(metadata.get, fields))] + [""]

    rows: list[list[object]] = []
    for pair in questions:
        rows.append([pair.probability, pair.id, *cells(pair.text, pair.metadata)])
        rows.append(["", pair.match_id, *cells(pair.match_text, pair.match_metadata)])
        if explain:
            own, others = pair.fields[: 1 + len(fields)], pair.fields[1 + len(fields) :]
            rest = ", ".join(f"{each.field} {each.share:+.2f}" for each in others)
            rows.append(["log odds", "", *(f"{each.share:+.2f}" for each in own), rest])
    print_table(["probability", "id", "text", *fields, ""], rows)


def _print(rows: Iterable[Any], header: Iterable[str], explain: bool) -> None:
    def cells(row: Any) -> list[object]:
        return [
            clipped(value) if name.endswith("text") and value else value
            for name in header
            for value in [getattr(row, name)]
        ]

    if not explain:
        print_table([*header], map(cells, rows))
        return
    for row in rows:
        print_table((), [cells(row)])
        if row.fields:
            print_table(("field", "log odds"), ((each.field, f"{each.share:+.2f}") for each in row.fields), "    ")
        print_explanation(getattr(row, "explanation", None) or [], {"a": "left"})
