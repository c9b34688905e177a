"""Finds the two texts, and the score, in each row of one table."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nearsay.errors import InputError
from nearsay.readers.headers import Expected, key
from nearsay.readers.rows import Pair, Row, checked, unstorable
from nearsay.readers.sources import Source
from nearsay.readers.tables import Table, table_of
from nearsay.readers.values import YES_OR_NO, as_text, mostly_scores

_STEMS = ("sentence", "text", "question", "word", "sent", "phrase", "title", "string", "s", "q")
_TEXT_NAMES = [
    *((stem + first, stem + second) for stem in _STEMS for first, second in ("12", "ab")),
    ("a", "b"),
    ("#1string", "#2string"),
    ("first", "second"),
    ("left", "right"),
    ("premise", "hypothesis"),
    ("source", "target"),
    ("query", "document"),
    ("query", "text"),
    ("question", "answer"),
]
_SCORE_NAMES = (
    "score", "relatednessscore", "similarityscore", "similarity", "relatedness", "simlex999", "gold",
    "rating", "label", "isduplicate", "duplicate", "quality",
)  # fmt: skip
_LIKELY_NAMES = {*(name for names in _TEXT_NAMES for name in names), *_SCORE_NAMES, "id"}
# A name such as "first" or "score" may be a word in a list of word pairs, but "sentence1" is not.
_CERTAIN_NAMES = [name for name in _LIKELY_NAMES if re.fullmatch(r".{4,}[12]|(text|sentence)[ab]", name)]
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_ID_NAME = re.compile(r"(.*[\W_]|pair|q|row)?(id|idx|index)\d?", re.IGNORECASE)


def table_pairs(source: Source, columns: Sequence[str], scored: bool) -> Iterator[Pair]:
    named = [column for column in columns if not column.isdecimal()]
    table = table_of(source, Expected(named or _CERTAIN_NAMES, _LIKELY_NAMES, columns=2, header_is_usual=False))
    return pairs_of(table, columns, scored, source.stem)


def pairs_of(table: Table, columns: Sequence[str], scored: bool, subset: str = "") -> Iterator[Pair]:
    """Read a table's pairs. With `scored`, it must have a column of scores. `subset` is for rows that name none."""
    if columns and not 2 <= len(columns) <= 4:
        raise InputError(f"--columns has {len(columns)} entries; give two texts, then perhaps a score and a subset")
    if not table.sample:
        return
    chosen = [table.column(column, "--columns") for column in columns]
    chosen = chosen or (_judged_ids(table) if scored else []) or _text_columns(table)
    a, b = chosen[:2]
    score = chosen[2] if len(chosen) > 2 else _score_column(table, chosen) if scored else None
    subsets = chosen[3] if len(chosen) > 3 else table.find("subset")
    if len(columns) < 2 + scored and set(_data_columns(table)) - {a, b, score, subsets}:
        table.announce([a, b, *filter(None, [score])], "--columns")
    for where, record in table.records:
        pair = checked_pair(
            where,
            as_text(record.get(a), a, where),
            as_text(record.get(b), b, where),
            score_of(record.get(score), where) if score else None,
            (subsets and as_text(record.get(subsets), subsets, where)) or subset,
        )
        yield pair if scored else replace(pair, row=dict.fromkeys(table.columns) | record)


def checked_pair(where: str, a: str, b: str, score: float | None, subset: str) -> Pair:
    for text in (a, b):
        checked(Row(where, text))
    # This is an error, because skipping the row would put every later result out of line with its input.
    if fault := unstorable(a + b + subset):
        raise InputError(f"{where}: the row holds {fault}; remove it")
    if score is not None and not (a and b) and TOTAL.fullmatch(a + b):
        raise InputError(f"{where}: this looks like a row of totals, which would count as a pair; remove it")
    return Pair(a, b, score, subset)


def score_of(value: object, where: str) -> float | None:
    """A number, with either decimal mark; 1 or 0 for a yes or a no; None for a blank."""
    text = as_text(value, "score", where)
    if not text:
        return None
    if text.lower() in YES_OR_NO:
        return YES_OR_NO[text.lower()]
    try:
        score = float(text.translate(str.maketrans(",，．−", "...-")))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(
            f"{where}: the score {text[:40]!r} is not a number, yes or no; "
            "correct it, leave it blank, or choose the score's column with --columns"
        )
    return score


def _judged_ids(table: Table) -> list[str]:
    """A sheet of verdicts has ids in place of texts. With just two more columns, those are taken as the texts."""
    found = [column for name in ("id", "matchid", "same") if (column := table.find(name))]
    return found if len(found) == 3 and len(_data_columns(table)) != 3 else []


def _text_columns(table: Table) -> list[str]:
    for names in _TEXT_NAMES:
        if len(found := [column for name in names if (column := table.find(name))]) == 2:
            return found
    if _is_sts_benchmark(table):
        return ["6", "7"]
    used = [column for column in _data_columns(table) if table.values(column) and key(column) != "subset"]
    worded = [column for column in used if not mostly_scores(table.values(column))]
    if len(worded) == 2:
        return worded
    if len(table.columns) == 2 == len(_data_columns(table)) and not table.find(*_SCORE_NAMES):
        return list(table.columns)
    raise table.unclear("does not have two clear columns of texts", "name them with --columns, or check --delimiter")


def _score_column(table: Table, texts: list[str]) -> str:
    if found := table.find(*_SCORE_NAMES):
        return found
    if _is_sts_benchmark(table):
        return "5"
    numeric = [each for each in _data_columns(table) if each not in texts and mostly_scores(table.values(each))]
    if len(numeric) != 1:
        raise table.unclear("has no clear column of scores", "name both texts and the score with --columns")
    return numeric[0]


def _is_sts_benchmark(table: Table) -> bool:
    """Whether the table has the STS Benchmark's columns (genre, file, year, number, score, two texts) and no header."""
    return (
        not table.has_header
        and len(table.columns) >= 7
        and all(re.match(r"20\d\d", year) for year in table.values("3"))
        and mostly_scores(table.values("5"))
        and not mostly_scores(table.values("6"))
    )


def _data_columns(table: Table) -> list[str]:
    # In a table with a header, a first column without a name is pandas' index.
    index = "1" if table.has_header and mostly_scores(table.values("1")) else None
    return [column for column in table.columns if column != index and not _ID_NAME.fullmatch(column)]
