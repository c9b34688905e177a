"""Cut the public data down to the small copy that the scripts read under `--tiny`."""

import csv
import lzma
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path

# A folder that holds this file has been cut already.
MARK = "cut-for-tiny-runs"

_LINES_OF_PAIRS = 40
_INTENTS, _TRAIN_TEXTS_AN_INTENT, _TEST_TEXTS_AN_INTENT = 6, 15, 4
_PRODUCTS = 50
# Settings were chosen on the first of these and not on the second. matching.py reports both kinds.
_AUTOFJ_TASKS = ("FootballMatch", "TennisTournament")
_LINES_AN_ARTICLE, _CHARACTERS_A_WIKIPEDIA_FILE = 20, 50_000

Rows = list[dict[str, str]]


def cut(data: Path, copy: Path) -> None:
    """Fill `copy` with the same files as `data`, in the same formats. A file that no rule shortens is linked whole."""
    if not data.is_dir():
        raise SystemExit(f"{data} is not a folder; give --data the public data that docs/benchmarks.md lists")
    for source in sorted(data.glob("*/**/*")):
        name = source.relative_to(data)
        if source.is_dir() or (name.parts[0] == "autofj" and name.parts[1] not in _AUTOFJ_TASKS):
            continue
        target = copy / name
        target.parent.mkdir(parents=True, exist_ok=True)
        match name.parts[0], source.suffix:
            case "sick" | "sts2012" | "stsbenchmark" | "stsb-multi-mt", _:
                with source.open("rb") as file:
                    target.write_bytes(b"".join(islice(file, _LINES_OF_PAIRS)))
            case "banking77" | "hwu64", ".csv":
                each = _TRAIN_TEXTS_AN_INTENT if source.stem == "train" else _TEST_TEXTS_AN_INTENT
                _cut_csv(source, target, lambda rows, each=each: _few_intents(rows, each))
            case "abt-buy", ".csv":
                _cut_csv(source, target, lambda rows: [row for row in rows if int(row["unique_id"]) <= _PRODUCTS])
            case "nlupp-banking", ".jsonl":
                target.write_bytes(b"".join(source.read_bytes().splitlines(keepends=True)[::10]))
            case "hint3", ".csv":
                _cut_csv(source, target, lambda rows: rows[::4])
            case "wikipedia", ".xz":
                _cut_articles(source, target)
            case "word2vec", ".xz":
                _cut_vectors(source, target, _words_of_pairs(copy))
            case _:
                target.symlink_to(source.resolve())
    (copy / MARK).touch()


def _cut_csv(source: Path, target: Path, choose: Callable[[Rows], Rows]) -> None:
    with source.open(encoding="utf-8", newline="") as file:
        rows = choose(list(csv.DictReader(file)))
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])


def _few_intents(rows: Rows, each: int) -> Rows:
    """Keep the first texts of a few intents. Every split has all the intents, so all keep the same ones."""
    intents = sorted({row["category"] for row in rows})
    wanted = Counter(dict.fromkeys(intents[:: len(intents) // _INTENTS][:_INTENTS], each))
    kept = []
    for row in rows:
        if wanted[row["category"]]:
            wanted[row["category"]] -= 1
            kept.append(row)
    return kept


def _cut_articles(source: Path, target: Path) -> None:
    """Keep only the opening of each article, so that little text still covers many subjects."""
    kept, article = "", []
    with lzma.open(source, "rt", encoding="utf-8") as file:
        for line in file:
            if line.startswith("</doc>"):
                kept, article = kept + "".join(article[:_LINES_AN_ARTICLE]) + line, []
                if len(kept) >= _CHARACTERS_A_WIKIPEDIA_FILE:
                    break
            else:
                article.append(line)
    target.write_bytes(lzma.compress(kept.encode(), preset=0))


def _words_of_pairs(copy: Path) -> set[bytes]:
    """The words of the scored pairs. Their folders sort before `word2vec`, so they have been cut by now."""
    return {word for path in copy.glob("s*/**/*.txt") for word in re.findall(rb"\w+", path.read_bytes().lower())}


def _cut_vectors(source: Path, target: Path, words: set[bytes]) -> None:
    """Keep the vectors of these words, from a file in word2vec's binary format."""
    header, _, body = lzma.decompress(source.read_bytes()).partition(b"\n")
    dimensions = int(header.split()[1])
    entries = re.finditer(rb"\n?(([^ ]+) .{%d})" % (4 * dimensions), body, re.DOTALL)
    kept = [entry[1] for entry in entries if entry[2] in words]
    target.write_bytes(lzma.compress(b"\n".join([b"%d %d" % (len(kept), dimensions), *kept, b""]), preset=0))
