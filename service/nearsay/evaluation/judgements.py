"""Reads queries and their relevant texts from one table, or from two that are joined by query id, as in BEIR."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from nearsay.corpora.record import DataFrame
from nearsay.errors import InputError
from nearsay.limits import DATASET_ROWS
from nearsay.readers.files import STANDARD_INPUT, File, files_in, folder_of, located, shown
from nearsay.readers.headers import Expected, key
from nearsay.readers.pair_files import TOTAL, score_of
from nearsay.readers.rows import FileOptions, notify
from nearsay.readers.sources import open_source
from nearsay.readers.tables import Table, frame_table, table_of
from nearsay.readers.values import as_text

Judgement = tuple[str, object, object]  # where it was read, the query, and the relevant ids or labels (or None)

_QUERY_NAMES = ("query", "question", "text")
_QUERY_ID_NAMES = ("query-id", "queryid", "qid", "questionid", "topicid")
_RELEVANT_NAMES = (
    "relevant", "relevantids", "relevantid", "docid", "docids", "corpusid", "corpus-id", "doc-id", "pid", "ids",
    "label", "category",
)  # fmt: skip
_GRADE_NAMES = ("relevance", "grade", "score")
# A memory budget. A file of queries holds those of every split, and all of them are kept in memory for the join.
_QUERIES_TO_JOIN = 4 * DATASET_ROWS


def given_queries(queries: Mapping[str, object] | DataFrame) -> Iterator[Judgement]:
    """Read the judgements in a DataFrame, or in a mapping from each query to what is relevant."""
    if table := frame_table(queries):
        return _judgements(table, _columns(table, ())) if table.sample else iter(())
    return ((f"query {number}", *query) for number, query in enumerate(cast(Mapping[str, object], queries).items(), 1))


def read_queries(paths: Sequence[str | Path], columns: Sequence[str], options: FileOptions) -> Iterator[Judgement]:
    if columns and len(columns) not in (2, 3):
        raise InputError(f"--columns has {len(columns)} entries; give the query, what is relevant, and perhaps a grade")
    expected = Expected(columns, {"id", *_QUERY_NAMES, *_QUERY_ID_NAMES, *_RELEVANT_NAMES}, columns=2)
    with ExitStack() as stack:

        def opened(file: File) -> Table:
            return table_of(stack.enter_context(open_source(file, options)), expected)

        files = [file for path in paths for file in _files(located(path))]
        tables = [(file, table) for file in files if (table := opened(file)).sample]
        by_id = [(file, table) for file, table in tables if _names_queries_by_id(file, table, columns)]
        if not by_id:
            for _, table in tables:
                yield from _judgements(table, _columns(table, columns))
            return
        with_texts = [table for file, table in tables if (file, table) not in by_id] or [
            opened(_queries_of(by_id[0][0]))
        ]
        texts = _texts_by_id(with_texts)
        names = ", ".join(table.name for table in with_texts)
        for _, table in by_id:
            notify("%s: joined to the queries of %s by their ids", table.name, names)
            for where, given, relevant in _judgements(table, _id_columns(table, columns)):
                if (id := as_text(given, "query", where)) not in texts:
                    raise InputError(f"{where}: no query in {names} has the id {id[:40]!r}; use matching files")
                yield where, texts[id], relevant


def _is_qrels(file: File) -> bool:
    return "qrel" in file.name.lower() or folder_of(file).name.lower() == "qrels"


def _files(place: File) -> list[File]:
    """List the files to read. If some are qrels, take only those, since a published set's corpus lies there too."""
    files = list(files_in(place))
    qrels = list(filter(_is_qrels, files))
    if len(qrels) > 1:
        raise InputError(f"{shown(place)} holds several splits; name one of {', '.join(map(shown, qrels))}")
    return qrels or files


def _queries_of(qrels: File) -> File:
    if qrels is not STANDARD_INPUT:
        folder = folder_of(folder_of(qrels)) if folder_of(qrels).name.lower() == "qrels" else folder_of(qrels)
        if len(found := [file for file in folder.iterdir() if file.name.lower().startswith("queries.")]) == 1:
            return found[0]
    raise InputError(f"{shown(qrels)} has the ids of queries, not their texts; name the file of queries too")


def _names_queries_by_id(file: File, table: Table, columns: Sequence[str]) -> bool:
    if not table.has_header:
        return _is_qrels(file) and not any(" " in value for value in table.values("1"))
    if table.find(*_QUERY_NAMES) or not table.find(*_QUERY_ID_NAMES):
        return False
    return not columns or key(table.column(columns[0], "--columns")) in _QUERY_ID_NAMES


def _texts_by_id(tables: list[Table]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for table in tables:
        ids, queries = (
            (table.find("id", *_QUERY_ID_NAMES), table.find(*_QUERY_NAMES)) if table.has_header else ("1", "2")
        )
        if not ids or not queries:
            raise table.unclear("has no clear columns of queries and their ids", "call them id and text")
        for where, record in table.records:
            id, text = as_text(record.get(ids), ids, where), as_text(record.get(queries), queries, where)
            if texts.setdefault(id, text) != text:
                raise InputError(f"{where}: two texts have the id {id[:40]!r}; name only the queries and their qrels")
            if len(texts) > _QUERIES_TO_JOIN:
                raise InputError(f"{table.name} has more than the limit of {_QUERIES_TO_JOIN:,} queries; take a sample")
    return texts


def _id_columns(table: Table, columns: Sequence[str]) -> list[str]:
    if columns or table.has_header or len(table.columns) not in (2, 3, 4):
        return _columns(table, columns, _QUERY_ID_NAMES)
    # TREC's qrels have an unused second column.
    return ["1", "3", "4"] if len(table.columns) == 4 else table.columns


def _columns(table: Table, asked: Sequence[str], query_names: Sequence[str] = _QUERY_NAMES) -> list[str]:
    if asked:
        return [table.column(name, "--columns") for name in asked]
    query, relevant = table.find(*query_names), table.find(*_RELEVANT_NAMES)
    if query and relevant:
        chosen = [query, relevant, *filter(None, [table.find(*_GRADE_NAMES)])]
        if len(chosen) < len(table.columns):
            table.announce(chosen, "--columns")
        return chosen
    if query and len(table.columns) == 2 and "_id" not in table.columns:
        return [query, *(column for column in table.columns if column != query)]
    remedy = "name the two with --columns, or add the file of qrels that goes with it"
    raise table.unclear("has no clear columns of queries and relevant ids", remedy)


def _judgements(table: Table, columns: Sequence[str]) -> Iterator[Judgement]:
    query, relevant, *grades = columns
    for where, record in table.records:
        if grades and not record.get(relevant) and TOTAL.fullmatch(str(record.get(query))):
            raise InputError(f"{where}: this looks like a row of totals, which would count as a query; remove it")
        wanted = all((score_of(record.get(grade), where) or 0) > 0 for grade in grades)
        yield where, record.get(query), record.get(relevant) if wanted else None
