"""`nearsay search` and `compare`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Context, Option, Typer

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.coverage import words_known
from nearsay.cli.output import note, print_json, print_table, say
from nearsay.errors import InputError
from nearsay.readers.rows import Pair, Row
from nearsay.search.results import Comparison, SearchResult, WordMatch
from nearsay.writers.output import STANDARD_OUTPUT, Output
from nearsay.writers.table import with_metadata

T = TypeVar("T")

if TYPE_CHECKING:
    from nearsay.store.database import Database

app = Typer()

Explain = Annotated[bool, Option("--explain", help="Show which word matched which, and its share of the score.")]
_PASSAGE_CHARACTERS = 240
_MEASURES = "blend, align, centroid, idf-centroid, sts, sts-s, sts-s2, sts-query, relevance"
_HIT_COLUMNS = {"id": str, "text": str, "rank": int, "match_id": str, "match_text": str, "score": float}


@app.command()
@o.with_groups
def search(
    context: Context,
    index: o.Index,
    text: Annotated[str | None, Argument(metavar="[TEXT]")] = None,
    queries: Annotated[str | None, Option(metavar="FILE", help="Search for each text of a file, or of -.")] = None,
    k: Annotated[int, Option("-k", help="How many hits.")] = 10,
    measure: Annotated[str | None, Option(help=f"{_MEASURES}. By default blend, or with passages relevance.")] = None,
    where: o.Where = None,
    min_score: Annotated[float | None, Option(help="Leave out hits that score less.")] = None,
    candidates: Annotated[int | None, Option(help="How many to retrieve before scoring.")] = None,
    exact: Annotated[bool, Option("--exact", help="Score every text.")] = False,
    correct: o.Correct = True,
    syntax: Annotated[bool, Option("--syntax", help='Obey "quoted phrases", +required and -excluded words.')] = False,
    prefix: Annotated[bool, Option("--prefix", help="The last word may be unfinished.")] = False,
    passages: Annotated[int, Option(help="How many passages of each hit, in an index that has them.")] = 1,
    explain: Explain = False,
    whole: Annotated[bool, Option("--whole", help="Print long hits whole, not the passage that matched.")] = False,
    k1: o.K1 = 1.2,
    b: o.B = 0.75,
    store: Annotated[bool, Option("--store", help="Run as a job across the workers, and keep the hits.")] = False,
    *,
    shared: results.Shared,
    reading: o.TextFile,
) -> None:
    """Find the texts most like one. --offset skips hits or, in a job's result, queries."""
    is_stored = shared.stored or shared.job is not None
    if not is_stored and (text is None) == (queries is None):
        raise InputError("give either a text to search for or --queries FILE")
    options: dict[str, Any] = {"k": k, "measure": measure, "where": o.parsed_filter(where), "min_score": min_score}
    options |= {"candidates": candidates, "exact": exact, "explain": explain, "correct": correct}
    options |= {"syntax": syntax, "prefix": prefix, "passages": passages}
    service, rows = o.service(), reading.rows(queries) if queries else [Row("", text or "")]
    found: Iterable[tuple[Row, SearchResult]]
    # Only a stored result can be sorted, filtered or counted.
    if store or replace(shared, output=None, offset=0, json=False) != results.Shared():
        from nearsay.searches import api

        request, stored = results.Request(context, shared, where, also_reading=["whole"]), api.Searches(service)
        start = partial(api.start, service, index, rows, options | {"k1": k1, "b": b})
        summary = "{hits:,} hits for {texts:,} texts; the view nearsay.searches has them"
        if (chosen := request.choose(stored, (index,), start, summary)) is None:
            return
        file = request.file
        found = ((Row("", each.query, each.query_id, each.metadata), each) for each in stored.list(index, **chosen))
    else:
        from nearsay.algorithms.measures import Saturation
        from nearsay.search.options import SearchOptions

        file = None if shared.output is None else Output(shared.output, json=shared.json)
        given = SearchOptions(**options, constants=Saturation(k1, b), offset=shared.offset)
        if text is not None:
            from nearsay.search.api import search as search_one

            found = [(Row("", text), search_one(service.db, index, text, given))]
        else:
            from nearsay.search.batch import search_many

            found = with_answers(rows, lambda texts: search_many(service.db, index, texts, given))
    if shared.output != STANDARD_OUTPUT and (shared.json or not file):
        found = _printed(found, service.db, as_json=shared.json, headed=text is None, whole=whole)
    if file:
        file.write(_HIT_COLUMNS, _hit_rows(found))
    else:
        for _ in found:
            sys.stdout.flush()


def with_answers(rows: Iterable[Row], answer: Callable[[Iterator[str]], Iterator[T]]) -> Iterator[tuple[Row, T]]:
    """Pair each row with its answer. If a text is refused, the error names its place in the file."""
    from nearsay.search.queries import QueryError

    asked, waiting = tee(rows)
    try:
        for found in answer(row.text for row in asked):
            yield next(waiting), found
    except QueryError as error:
        where = next(waiting).where
        raise InputError(f"{where}: {error.cause}" if where else error.cause) from None


def _printed(
    found: Iterable[tuple[Row, SearchResult]], db: "Database", *, as_json: bool, headed: bool, whole: bool
) -> Iterator[tuple[Row, SearchResult]]:
    for row, result in found:
        if as_json:
            print_json(result if row.id is None else {"query_id": row.id, **vars(result)})
        else:
            if headed:
                say()
                say(f"> {row.text}")
            print_hits(result if whole else _with_passages(db, result))
        yield row, result


def _with_passages(db: "Database", result: SearchResult) -> SearchResult:
    if result.hits and result.hits[0].passages:
        # Each further passage of a hit gets a row of its own.
        rows = [
            replace(hit, text=passage.text, score=passage.score, explanation=None if at else hit.explanation)
            for hit in result.hits
            for at, passage in enumerate(hit.passages or ())
        ]
        result = replace(result, hits=rows)
    if all(len(hit.text) <= _PASSAGE_CHARACTERS for hit in result.hits):
        return result
    from nearsay.search.passages import with_passages

    note("long texts are cut to the passage that matched; --whole prints all of them")
    return with_passages(db, result, _PASSAGE_CHARACTERS)


def _hit_rows(found: Iterable[tuple[Row, SearchResult]]) -> Iterator[dict[str, object]]:
    """Yield a row for each hit. A query without hits gets one row, whose match is empty."""
    for number, (row, result) in enumerate(found):
        for warning in () if number else result.warnings:
            note(warning)
        query: dict[str, object] = {**dict.fromkeys(_HIT_COLUMNS), "id": row.id, "text": row.text}
        if not result.hits:
            yield with_metadata(query, row.metadata)
        for rank, hit in enumerate(result.hits, 1):
            line = query | {"rank": rank, "match_id": hit.id, "match_text": hit.text, "score": hit.score}
            if hit.passages:
                # A spreadsheet's cell could not hold a whole manual.
                line["match_text"] = "\n\n".join(passage.text for passage in hit.passages)
                line["passage_start"] = hit.passages[0].start
            if hit.explanation is not None:
                line["explanation"] = [*map(vars, hit.explanation)]
            theirs = {f"match_{key}": value for key, value in hit.metadata.items()}
            yield with_metadata(with_metadata(line, row.metadata), theirs, "match_")


@app.command()
@o.with_groups
def compare(
    texts: Annotated[list[str] | None, Argument(metavar="[A B]")] = None,
    pairs: Annotated[str | None, Option(metavar="FILE", help="Compare the two texts of each row.")] = None,
    space: Annotated[str | None, Option(help="By default, the built-in space.")] = None,
    index: Annotated[str | None, Option(help="Score as this index would.")] = None,
    measure: Annotated[list[str] | None, Option(help=f"{_MEASURES}, overlap; repeat for several.")] = None,
    stats: o.Stats = None,
    explain: Explain = False,
    k1: o.K1 = 1.2,
    b: o.B = 0.75,
    *,
    reading: o.PairFile,
    output: o.OutputFile = None,
    json: o.Json = False,
) -> None:
    """Score how alike two texts are."""
    file = None if output is None else Output(output, json=json)
    if pairs is not None and not texts:
        from nearsay.readers.pairs import read_pairs

        read = list(read_pairs(pairs, columns=reading.column_list, options=reading.options))
    elif pairs is None and texts and len(texts) == 2:
        read = [Pair(texts[0], texts[1])]
    else:
        raise InputError("give either two texts, each in quotes, or --pairs FILE")
    given = [(pair.a, pair.b) for pair in read]
    results = o.client().compare_pairs(
        given, measures=measure or ["blend"], space=space, index=index, stats=stats, explain=explain, k1=k1, b=b
    )
    if file:
        file.write({}, map(_compared_row, read, results))
    if json and output != STANDARD_OUTPUT:
        for result in results:
            print_json(result)
    elif results and not file:
        _print_comparisons(given, results, one=pairs is None)


def _compared_row(pair: Pair, result: Comparison) -> dict[str, object]:
    """Return the input's row as it was, followed by a column for each measure."""
    scores: dict[str, object] = dict(result.scores)
    for measure, matches in (result.explanations or {}).items():
        scores[f"{measure}_explanation"] = [*map(vars, matches)]
    row = with_metadata(scores, pair.row or {"text_a": pair.a, "text_b": pair.b})
    return {name: value for name, value in row.items() if name not in scores} | scores


def note_corrections(corrections: dict[str, str]) -> None:
    if corrections:
        corrected = ", ".join(f"{typo} to {word}" for typo, word in corrections.items())
        note(f"corrected {corrected}; --no-correct takes the words as typed")


def print_hits(result: SearchResult) -> None:
    for warning in result.warnings:
        note(warning)
    note_corrections(result.corrections)
    if not result.hits:
        note("no hits: the query has no words, or no text matches it and passes the filter and the least score")
    elif result.hits[0].explanation is None:
        print_table(("score", "id", "text"), ((hit.score, hit.id, hit.text) for hit in result.hits))
    else:
        for hit in result.hits:
            print_table((), [(hit.score, hit.id, hit.text)])
            print_explanation(hit.explanation or [], {"a": "query", "b": "hit"})
    if result.hits and (result.coverage < 1 or result.composed > 0.5):
        note(f"space {result.space} " + words_known(result.coverage, result.composed, "the query's words"))


def _print_comparisons(pairs: list[tuple[str, str]], results: list[Comparison], *, one: bool) -> None:
    first = results[0]
    if one or first.explanations:
        for pair, result in zip(pairs, results, strict=True):
            for measure, score in result.scores.items():
                print_table((), [(measure, score, *(() if one else pair))])
                print_explanation((result.explanations or {}).get(measure, []), {"a": "first", "b": "second"})
    else:
        rows = ((*result.scores.values(), f"{a}  |  {b}") for (a, b), result in zip(pairs, results, strict=True))
        print_table((*first.scores, "texts"), rows)
    if one and (blank := _blank(first.space, *pairs[0])):
        note(f"the {blank[0]} text has no words, so there is nothing to compare")
        return
    coverage = sum(result.coverage for result in results) / len(results)
    known = words_known(coverage, sum(result.composed for result in results) / len(results), "the words")
    note(f"space {first.space}, which {known}; statistics of the {first.stats}")


def _blank(space: str, first: str, second: str) -> list[str]:
    from nearsay.search.highlights import without_words

    return without_words(o.service().db, space, first=first, second=second)


def print_explanation(matches: list[WordMatch], sides: dict[str, str]) -> None:
    if matches:
        rows = ((sides[m.side], m.word, m.match, f"{m.similarity:.2f}", f"{m.share:+.4f}") for m in matches)
        print_table(("from", "word", "matched", "cosine", "share"), rows, indent="    ")
