import gzip
import json
import subprocess
import sys
import zipfile
from datetime import date
from types import MappingProxyType

import pyarrow
import pytest
from pyarrow import parquet

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers import sources, workbooks
from nearsay.readers.rows import Row, Skipped, checked
from nearsay.readers.texts import read_texts


def nested(levels):
    return {"a": nested(levels - 1) if levels > 1 else 1}


@pytest.mark.parametrize(
    ("row_of", "limit"),
    [
        (lambda size: Row("row 1", "a" * size), limits.STORED_CHARACTERS),
        (lambda size: Row("row 1", "a", "7" * size), limits.ID_CHARACTERS),
        (
            lambda size: Row("row 1", "a", None, {"k": "é" + "v" * (size - len('{"k":"é"}') - 1)}),
            limits.METADATA_BYTES,
        ),
        (lambda size: Row("row 1", "a", None, MappingProxyType(nested(size))), limits.METADATA_DEPTH),
    ],
)
def test_a_row_passes_at_each_limit_and_is_refused_past_it(row_of, limit):
    assert checked(row_of(limit)) == row_of(limit)
    with pytest.raises(InputError, match=f"row 1: .*limit of {limit:,}"):
        checked(row_of(limit + 1))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ((" \n",), "blank"),
        (("a\ud800",), "surrogate"),
        (("a", "1\0"), "id holds a NUL"),
        (("a", None, {"k\0": "v"}), "NUL"),
        (("a", None, {"k": [{"j": "\udfff"}]}), "surrogate"),
        (("a", None, {"k": [float("nan")]}), "NaN"),
        (("a", None, {"k": float("-inf")}), "Infinity"),
        (("a", None, {"k": date(2024, 1, 2)}), "type date"),
        (("a", None, {1: "v"}), "key"),
    ],
)
def test_a_row_that_postgres_would_refuse_is_skipped(fields, cause):
    result = checked(Row("row 1", *fields))
    assert isinstance(result, Skipped)
    assert cause in result.reason


READ_UNDER_A_MEMORY_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (300 * 2**20,) * 2)
from nearsay.errors import InputError
from nearsay.readers.texts import read_texts
try:
    print(sum(1 for _ in read_texts([sys.argv[1]])), *{"numpy", "openpyxl", "conllu", "pyarrow"} & set(sys.modules))
except InputError as error:
    print(error)
"""


def read_capped(path):
    command = [sys.executable, "-c", READ_UNDER_A_MEMORY_CAP, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("name", "start", "repeated"),
    [
        ("a.txt", "", "a"),
        ("a.csv", 'id,text\n1,"', "a\n"),
        ("a.tsv", 'id\ttext\n1\t"', 'a\n"\t"'),
        ("a.json", '[{"text": "', "a"),
        ("a.json", '[{"text": "a", "k": [', "1,\n"),
        ("a.jsonl", '{"text": "a", "k": ', "["),
        ("a.conllu", "", "# a\n"),
    ],
)
def test_an_endless_line_or_record_is_refused_under_a_memory_cap(write, name, start, repeated):
    gigabyte = gzip.compress(repeated.encode() * 2**20) * 1024
    assert "the limit of" in read_capped(write(f"{name}.gz", gzip.compress(start.encode()) + gigabyte))


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("a.csv", "text,k\n", "a" * 50_000 + ",1\n", ""),
        ("a.json", "[", json.dumps({"text": "a" * 50_000}) + ",", '{"text": "a"}]'),
    ],
    ids=["csv", "json"],
)
def test_a_file_larger_than_memory_streams_without_heavy_imports(write, name, start, row, end):
    # Some rows are stored as they are, which keeps the file within the limit on compression.
    rows = gzip.compress(row.encode(), 0) + gzip.compress(row.encode() * 69)
    content = gzip.compress(start.encode()) + rows * 100 + gzip.compress(end.encode())
    assert read_capped(write(f"{name}.gz", content)) == f"{7000 + bool(end)}\n"


def test_a_file_past_the_decompressed_size_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "DECOMPRESSED_BYTES", 10_000)
    assert len(list(read_texts([write("a.gz", gzip.compress(b"a\n" * 5000))]))) == 5000
    with pytest.raises(InputError, match="limit of 10,000 bytes once decompressed"):
        list(read_texts([write("a.gz", gzip.compress(b"a\n" * 5001))]))


def test_json_nested_near_the_depth_that_python_can_handle_is_refused(write):
    for depth in range(sys.getrecursionlimit() - 150, sys.getrecursionlimit()):
        with pytest.raises(InputError, match="nested past the limit"):
            list(read_texts([write("a.jsonl", '{"text": "a", "k": ' + "[" * depth + "]" * depth + "}")]))


@pytest.mark.parametrize("part", ["xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"])
def test_a_workbook_too_large_to_hold_is_refused_unopened(tmp_path, monkeypatch, part):
    monkeypatch.setattr(workbooks, "IN_MEMORY_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(part, "a" * 100_000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        list(read_texts([tmp_path / "a.xlsx"]))


def test_a_compression_bomb_is_refused_by_its_ratio(tmp_path):
    (tmp_path / "bomb.txt.gz").write_bytes(gzip.compress(b"a text\n" + (b" " * 1000 + b"\n") * 40_000, 6))
    with pytest.raises(InputError, match="200 times its size"):
        list(read_texts([tmp_path / "bomb.txt.gz"]))


@pytest.mark.parametrize("line", [b"\n", b" \r\n", b",,\n", b"a\n"])
def test_a_bomb_is_refused_before_any_row_is_read(write, line):
    path = write("a.csv.gz", gzip.compress(b"text\nfirst\n") + gzip.compress(line * 2**20) * 64)
    with pytest.raises(InputError, match="the limit of"):
        next(read_texts([path]))


def test_endless_blank_lines_are_refused_uncompressed_too(write, monkeypatch):
    monkeypatch.setattr(sources, "BLANK_LINES", 1000)
    assert len(list(read_texts([write("a.txt", "a" + "\r\n" * 990)]))) == 1
    with pytest.raises(InputError, match="limit of 1,000 blank lines"):
        list(read_texts([write("a.txt", "a" + "\r\n" * 1010)]))


def test_an_archive_is_held_to_the_limits_as_a_whole(write, monkeypatch):
    monkeypatch.setattr(limits, "COMPRESSION_RATIO_FROM_BYTES", 2**20)
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(name, "a\n" * 2**18)
    with pytest.raises(InputError, match=r"a\.zip unpacks to over the limit"):
        read_texts(["a.zip"])


def test_parquet_is_held_to_the_limit_on_compression(write, monkeypatch):
    monkeypatch.setattr(limits, "COMPRESSION_RATIO_FROM_BYTES", 2**20)
    parquet.write_table(pyarrow.table({"text": ["a"] * 2**21}), "a.parquet")
    with pytest.raises(InputError, match=r"a\.parquet unpacks to over the limit"):
        next(read_texts(["a.parquet"]))
