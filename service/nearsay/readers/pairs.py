"""Pairs of texts to compare, and datasets of scored pairs as their makers publish them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from nearsay.errors import InputError
from nearsay.readers.files import STANDARD_INPUT, File, files_in, folder_of, located, shown
from nearsay.readers.pair_files import checked_pair, score_of, table_pairs
from nearsay.readers.rows import NO_OPTIONS, FileOptions, Pair
from nearsay.readers.sources import Source, open_source
from nearsay.readers.values import is_number

LEE_TEXTS, LEE_MATRIX = "lee.cor", "similarities0-1.txt"

_SEMEVAL_INPUT = re.compile(r"STS[\w.]*?\.input\.(?P<name>.+?)(\.txt)?$", re.IGNORECASE)
_SEMEVAL_OTHER = re.compile(r"STS[\w.]*?\.(gs|output)\.", re.IGNORECASE)
_NOTES = re.compile(r"readme|licen[cs]e|\.(md|pl|py|pdf)$", re.IGNORECASE)


def read_pairs(path: str | Path, *, columns: Sequence[str] = (), options: FileOptions = NO_OPTIONS) -> Iterator[Pair]:
    """Read one pair for each data row, even where a text is empty. Any dataset's format works, without scores."""
    return read_dataset([path], columns=columns, options=options, scored=False)


def read_dataset(
    paths: Sequence[str | Path], *, columns: Sequence[str] = (), options: FileOptions = NO_OPTIONS, scored: bool = True
) -> Iterator[Pair]:
    """The pairs of files, folders and archives. `columns` gives both texts, the score and perhaps the subset."""
    files = [file for path in paths for file in _files(located(path))]
    if len(files) == 1 and files[0].name == LEE_TEXTS:
        files.append(folder_of(files[0]) / LEE_MATRIX)
    if len(files) == 2 and not columns:
        for texts, matrix in (files, files[::-1]):
            if _is_matrix(matrix, options) and not _is_matrix(texts, options):
                return _matrix_pairs(texts, matrix, options)
    # A shell pattern such as STS.* brings the scores' files along.
    inputs = [file for file in files if not _SEMEVAL_OTHER.match(file.name)]
    if paths and not inputs:
        raise InputError(f"{shown(paths[0])} holds no pairs of texts; name a file of pairs, or its folder")
    return (pair for file in inputs for pair in _file_pairs(file, columns, options, scored))


def _files(place: File) -> list[File]:
    if not place.is_dir():
        return [place]
    files = [file for file in files_in(place) if file.is_file() and not _NOTES.search(file.name)]
    semeval = [file for file in files if _SEMEVAL_INPUT.fullmatch(file.name)]
    if len(folders := sorted({shown(folder_of(file)) for file in semeval})) > 1:
        # Train and test sets share their names, and would merge.
        raise InputError(f"{shown(place)} holds SemEval sets in several folders; name one of {', '.join(folders)}")
    return semeval or files


def _file_pairs(file: File, columns: Sequence[str], options: FileOptions, scored: bool) -> Iterator[Pair]:
    with open_source(file, options) as source:
        if columns or not (semeval := _SEMEVAL_INPUT.fullmatch(source.stem + source.suffix)):
            yield from table_pairs(source, columns, scored)
        else:
            pairs = _semeval_pairs(source, semeval["name"])
            yield from _with_gold_scores(pairs, file, options) if scored else pairs


def _semeval_pairs(source: Source, subset: str) -> Iterator[Pair]:
    """Read SemEval's two sentences a line, unquoted and with no header. Later years add fields, which are ignored."""
    for number, line in source.lines():
        if line.strip():
            a, tab, rest = line.partition("\t")
            if not tab:
                raise InputError(f"{source.at(number)}: there is no tab between two sentences; add one")
            yield checked_pair(source.at(number), a.strip(), rest.partition("\t")[0].strip(), None, subset)


def _with_gold_scores(pairs: Iterator[Pair], file: File, options: FileOptions) -> Iterator[Pair]:
    gold = folder_of(file) / re.sub(r"\.input\.", ".gs.", file.name, count=1, flags=re.IGNORECASE)
    if not gold.exists():
        raise InputError(f"{shown(file)} has no scores; put {shown(gold.name)} beside it")
    with open_source(gold, options) as source:
        lines = source.lines()
        for count, pair in enumerate(pairs):
            number, line = next(lines, (0, ""))
            if not number:
                raise InputError(
                    f"{source.name} ends after {count:,} lines, before {shown(file.name)} does; "
                    "give each pair a line, blank if it has no score"
                )
            yield replace(pair, score=score_of(line, source.at(number)))
        if extra := next((number for number, line in lines if line.strip()), None):
            raise InputError(f"{source.at(extra)}: {shown(file.name)} has no pair for this score; use matching files")


def _cells(line: str) -> list[str]:
    return re.split(r"[\s;]+" if re.search(r"[\t;]|\d +\d", line) else r",\s*", line.strip())


def _is_matrix(file: File, options: FileOptions) -> bool:
    if file is STANDARD_INPUT or not file.is_file():  # a pipe cannot be read twice
        return False
    with open_source(file, options) as source:
        cells = _cells(source.opening.partition("\n")[0])
    return len(cells) > 1 and all(map(is_number, cells))


def _matrix_pairs(texts_file: File, matrix_file: File, options: FileOptions) -> Iterator[Pair]:
    """Yield each pair of texts once, with its score from whichever triangle of the matrix is filled in."""
    with open_source(texts_file, options) as source:
        texts, subset = list(source.filled_lines()), source.stem
    with open_source(matrix_file, options) as source:
        matrix = [[score_of(cell, where) for cell in _cells(line)] for where, line in source.filled_lines()]
    if {len(matrix), *map(len, matrix)} != {len(texts)}:
        raise InputError(
            f"{shown(matrix_file)} is not a matrix of {len(texts):,} by {len(texts):,} scores; "
            f"give it a row and a column for each text of {shown(texts_file)}"
        )
    upper = any(matrix[i][j] for i, j in combinations(range(len(texts)), 2))
    for i, j in combinations(range(len(texts)), 2):
        (where, a), (_, b) = texts[i], texts[j]
        yield checked_pair(where, a, b, matrix[i][j] if upper else matrix[j][i], subset)
