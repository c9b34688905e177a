import bz2
import csv
import gzip
import io
import json
import lzma
import os
import sys
import threading
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from nearsay.errors import InputError
from nearsay.readers.embeddings import read_embeddings
from nearsay.readers.rows import FileOptions, Parse, Row, Skipped
from nearsay.readers.sources import HEAD_BYTES
from nearsay.readers.texts import read_texts

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CLEAN = 'id,text,price\n007,"Café, “open”",3.5\n008,Where is my card?,\n'
SEMICOLONS = "id;text;price\r\n007;Café, “open”;3,5\r\n008;Where is my card?;\r\n"
RECORDS = [{"id": "007", "text": "Café, “open”", "price": "3.5"}, {"ID": "008", "Text": "Where is my card?"}]
EXPECTED = [("007", "Café, “open”", {"price": "3.5"}), ("008", "Where is my card?", {})]
PROPERTY = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), max_examples=150)


def read(path, text_columns=(), id_column=None, **options):
    rows = read_texts([path], text_columns=text_columns, id_column=id_column, options=FileOptions(**options))
    return [(row.id, row.text, row.metadata) if isinstance(row, Row) else row for row in rows]


def texts(path, *args, **options):
    return [text for _, text, _ in read(path, *args, **options)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "000"
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def as_parquet(**columns):
    parquet.write_table(pyarrow.table(columns), saved := io.BytesIO())
    return saved.getvalue()


PARQUET = as_parquet(id=["007", "008"], text=["Café, “open”", "Where is my card?"], price=[Decimal("3.5"), None])
SAVED_AS = {
    "a.parquet": PARQUET,
    "part-00000": PARQUET,
    "a.zip": zipped({"a.csv": CLEAN}),
    "mac.ZIP": zipped({"d/a.csv": SEMICOLONS, "__MACOSX/d/._a.csv": "x", "d/.DS_Store": "x", "d/README.md": "About"}),
    "parquet.zip": zipped({"a.parquet": PARQUET}),
    "gzip.zip": zipped({"a.csv.gz": gzip.compress(CLEAN.encode())}),
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "semicolons.CSV": SEMICOLONS,
    "windows.csv": SEMICOLONS.encode("cp1252"),
    "big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "unicode-text.txt": SEMICOLONS.replace(";", "\t").replace("3,5", "3.5").encode("utf-16"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "sep-line.csv": "sep=;\n" + SEMICOLONS,
    "title.csv": "Tickets, March;;\n;;\nQuery;all\n" + SEMICOLONS,
    "blank-rows.csv": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "header-case.csv": CLEAN.replace("id,text,price", "ID , Text ,price "),
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "joined.csv": CLEAN.replace("008", "id,text,price\n008"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "no-extension": CLEAN,
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "fenced.json": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "array.txt": json.dumps(RECORDS),
    "objects.txt": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.csv.zst": zstd.compress(CLEAN.encode()),
    "already-unpacked.csv.gz": CLEAN,
    "book.xlsx": workbook(
        notes=[["Exported on Monday"]],
        data=[
            ["Tickets"],
            [],
            ["id", "text", "price"],
            [7, "Café, “open”", 3.5],
            ["008", "Where is my card?"],
        ],
    ),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(write, name):
    assert read(write(name, SAVED_AS[name])) == EXPECTED


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "a.csv.gz", "a.csv.zst", "book.xlsx", "a.parquet"])
def test_standard_input_reads_like_a_file(write, monkeypatch, name):
    with write(name, SAVED_AS[name]).open() as file:
        monkeypatch.setattr("sys.stdin", file)
        assert read("-") == EXPECTED


def test_a_compressed_pipe_reads_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[SAVED_AS["a.csv.xz"]], daemon=True)
    writer.start()
    assert read(pipe) == EXPECTED


@PROPERTY
@given(
    values=st.lists(st.text("ab é字,;|\t\"\n'=", min_size=1).map(lambda text: f"{text.strip()}x"), min_size=1),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_wrote_comes_back(write, values, delimiter, quoting):
    saved = io.StringIO()
    rows = [[f"0{number}", value, "en"] for number, value in enumerate(values)]
    csv.writer(saved, delimiter=delimiter, quoting=quoting).writerows([["id", "text", "lang"], *rows])
    assert read(write("a.csv", saved.getvalue())) == [(id, text, {"lang": "en"}) for id, text, _ in rows]


@PROPERTY
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1))
def test_valid_utf8_is_always_read_as_utf8(write, text):
    assert texts(write("a.txt", f"<{text}>")) == [f"<{text}>"]


@PROPERTY
@given(
    content=st.lists(st.sampled_from([*'"\t\n,;[]{}: 1a\0#<>', "text", "<s>", "</s>", "<doc id=", "1\t"])),
    suffix=st.sampled_from(["csv", "tsv", "json", "txt", "conllu", "vert", "xlsx"]),
)
def test_any_content_gives_texts_or_a_one_line_error(write, content, suffix):
    try:
        rows = list(read_texts([write(f"a.{suffix}", "".join(content))]))
    except InputError as error:
        assert "\n" not in str(error)
        assert f"a.{suffix}" in str(error)
    else:
        assert all(row.text.strip() and "\0" not in row.text for row in rows if isinstance(row, Row))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("padding", range(4))
def test_a_character_across_the_end_of_the_examined_bytes_keeps_its_encoding(write, encoding, padding):
    lines = ["x" * padding + "é", *["😀" * 1000] * (HEAD_BYTES // 3900)]
    assert texts(write("a.txt", "\n".join(lines).encode(encoding))) == lines


def test_bytes_that_do_not_decode_are_named_and_the_option_reads_them(write):
    path = write("a.txt", (b"a" * 1023 + b"\n") * 1100 + b"caf\xe9\n")
    with pytest.raises(InputError, match=r"a\.txt line 1101: .*--encoding"):
        read(path)
    assert texts(path, encoding="latin-1")[-1] == "café"


@pytest.mark.parametrize(
    "lines",
    [
        ['"Hi" she said', 'a 5" disk', '"Whole"'],
        ['"never closed', "plain", "more"],
        ['"opens here', "plain", 'ends here"'],
    ],
)
def test_quotes_in_unquoted_tsv_are_text(write, lines):
    content = "id\ttext\n" + "".join(f"{number}\t{line}\n" for number, line in enumerate(lines))
    assert texts(write("a.tsv", content)) == lines


def test_plain_text_is_never_split_or_unquoted(write):
    lines = ["id,text", '"one", two', "[3] three; four"]
    assert texts(write("a.txt", "\n\n".join(lines))) == lines


@pytest.mark.parametrize("header", ["text\n", "Beschreibung\n", "Export\n\nText\n", ""])
def test_a_lone_column_keeps_its_commas(write, header):
    path = write("a.csv", header + 'Where is my new card?\n"Yes, please"\nNo, thanks\nIt is late\n')
    assert texts(path) == ["Where is my new card?", "Yes, please", "No, thanks", "It is late"]


def test_chosen_columns_are_joined_and_the_rest_is_metadata(write):
    path = write("a.csv", "Key,Subject,Body,Tag,Tag\n01,Card,It is lost,a,b\n01,,Found,,\n")
    assert read(path, ["subject", "BODY"], "key") == [
        ("01", "Card It is lost", {"Tag": "a", "Tag (2)": "b"}),
        ("01", "Found", {}),
    ]


def test_a_single_obvious_column_is_the_text(write):
    assert read(write("a.csv", "lang,Question\nen,Why?\n")) == [(None, "Why?", {"lang": "en"})]


def test_a_value_that_is_also_a_column_name_is_not_taken_for_the_header(write):
    assert read(write("a.csv", "message,type\nHello,text\n")) == [(None, "Hello", {"type": "text"})]
    with pytest.raises(InputError, match="its columns are 'Betreff', 'Typ'"):
        read(write("a.csv", "Betreff,Typ\nHallo,text\nFoto,image\n"))


def test_a_header_may_hold_years(write):
    assert read(write("a.csv", "text,2024\nHello,5\n")) == [(None, "Hello", {"2024": "5"})]


def test_columns_with_no_header_go_by_number(write):
    assert read(write("a.csv", "1,My card\n2,Lost\n"), ["2"], "1") == [
        ("1", "My card", {}),
        ("2", "Lost", {}),
    ]


def test_the_header_option_settles_a_list_of_words(write):
    path = write("a.csv", "apple\npear\n")
    assert texts(path, header=False) == ["apple", "pear"]
    assert texts(path, header=True) == ["pear"]


def test_json_values_keep_their_types_and_ids_become_strings(write):
    path = write("a.jsonl", '{"id": 7, "text": "a", "n": 1.5, "tags": ["x"]}\n{"id": 8.0, "text": 12}')
    assert read(path) == [("7", "a", {"n": 1.5, "tags": ["x"]}), ("8", "12", {})]


def test_a_workbook_gives_dates_and_numbers_in_plain_spelling(write):
    rows = [["text", "day", "at", "n"], ["a_x000D_\nb", date(2024, 1, 2), datetime(2024, 1, 2, 9, 30), 1e-7]]
    metadata = {"day": "2024-01-02", "at": "2024-01-02T09:30:00", "n": "0.0000001"}
    assert read(write("a.xlsx", workbook(data=rows))) == [(None, "a\nb", metadata)]


def test_a_row_that_cannot_be_stored_is_named_and_the_rest_are_kept(write):
    assert read(write("a.csv", 'id,text\n1,"a\nb"\n2,c\0d\n3,\n4,e\n')) == [
        ("1", "a\nb", {}),
        Skipped("a.csv line 4", "the text holds a NUL character"),
        Skipped("a.csv line 5", "the text is blank"),
        ("4", "e", {}),
    ]


def test_a_folder_is_read_in_order_less_hidden_and_binary_files(write):
    files = {"b.txt": "b", "a/z.csv": "text\na\n", ".git/x": "x", "c.png": bytes(range(256)), "d.txt": ""}
    for name, content in files.items():
        write(f"docs/{name}", content)
    assert read("docs") == [(None, "a", {}), (None, "b", {}), Skipped("docs/c.png", "not a text file")]


def test_a_missing_file_is_reported_before_anything_is_read(write):
    with pytest.raises(InputError, match=r"gone\.txt does not exist"):
        read_texts([write("a.txt", "a"), "gone.txt"])


def test_a_name_like_an_address_is_a_local_path(write):
    write("file:/a.txt", "local")
    assert texts("file://a.txt") == ["local"]


MISTAKES = [
    ("a.csv", "subject,body\na,b\n", "'subject', 'body'.*--text-column"),
    ("a.csv", "id,text\n1,a\n2,b, c\n", "line 3: the row has 3 cells"),
    ("a.csv", 'id,text\n1,"open\n2,b\n', "line 2: a quote opens"),
    ("a.csv", "apple\npear\n", "line 1: .*--header or --no-header"),
    ("a.jsonl", '{"text": "a"}\n{"text": }\n', "line 2: .*not valid JSON"),
    ("a.json", '[{"text": "a"},', "never closes"),
    ("a.json", '{"data": ["a"]}', "'data' holds a list"),
    ("a.txt.gz", gzip.compress(b"text\n" * 999)[:-9], "cut short"),
    ("a.txt.zst", zstd.compress(b"text\n" * 999)[:6] + b"\xff" * 30, "damaged"),
    ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(500), "not a text file"),
    ("a.xlsx", b"PK\3\4 and no more", "not a readable .xlsx"),
    ("a.xlsx", workbook(x=[["text"], ["a"]], y=[["text"], ["b"]]), "several sheets .'x', 'y'"),
    ("a.zip", zipped({"a.csv": CLEAN})[:-9], "not a readable zip"),
    ("a.zip", zipped({"a.csv": CLEAN}).replace(b"\x14\0\0\0\x08", b"\x14\0\1\0\x08"), "encrypted"),
    ("a.zip", zipped({"a.csv": "id,text\n1,a\n2,b, c\n"}), "/a.csv line 3"),
    ("a.parquet", PARQUET[:-9], "not a readable Parquet"),
    ("a.conllu", "1\tGo\tgo\tV\tV\t_\t5\troot\t_\t_\n", "line 1: the head of 'Go' is '5'"),
    ("a.vert", "<s>\nGo\tVV\tgo\n</s>\n", "line 2: a WaCky token"),
]


@pytest.mark.parametrize(("name", "content", "message"), MISTAKES, ids=[case[2] for case in MISTAKES])
def test_a_faulty_file_is_named_with_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read(write(name, content))


@pytest.mark.parametrize("option", ["format", "encoding", "delimiter", "date_order"])
def test_a_wrong_option_is_named_as_its_flag(write, option):
    with pytest.raises(InputError, match="--" + option.replace("_", "-")):
        read(write("a.csv", CLEAN), **{option: "wrong"})


def test_wikiextractor_gives_a_text_for_each_paragraph(write):
    content = '<doc id="5" url="u?a=5" title="Q &amp; "A"">\nQ &amp; "A"\n\nOne.\n\nTwo &amp; more.\n</doc>\n'
    metadata = {"title": 'Q & "A"', "url": "u?a=5"}
    assert read(write("wiki_00", content)) == [("5:1", "One.", metadata), ("5:2", "Two & more.", metadata)]


CONLLU = """# sent_id = s1
# text = Don't go
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\tAUX\t_\t_\t3\taux\t_\t_
2\tn't\tnot\tPART\t_\t_\t3\tadvmod\t_\t_
2.1\tyou\tyou\tPRON\t_\t_\t_\t_\t_\t_
3\tgo\t_\tVERB\t_\t_\t0\troot\t_\t_
"""
WACKY = """<text id="d">
<s>
Do\tdo\tAUX\t1\t3\taux
n't\tnot\tPART\t2\t3\tadvmod
go\tgo\tVERB\t3\t0\troot
</s>
</text>
"""


@pytest.mark.parametrize(("content", "id", "text"), [(CONLLU, "s1", "Don't go"), (WACKY, None, "Do n't go")])
def test_a_parsed_sentence_keeps_its_parse(write, content, id, text):
    parse = Parse(
        ("Do", "n't", "go"),
        ("do", "not", "go"),
        (3, 3, 0),
        ("aux", "advmod", "root"),
        ("AUX", "PART", "VERB"),
    )
    rows = read_texts([write("parsed", f"{content}\n{content}")])
    assert [(row.id, row.text, row.parse) for row in rows] == [(id, text, parse)] * 2


def test_banking77_agrees_with_the_csv_module(published):
    with (path := published / "banking77/train.csv").open(encoding="utf-8") as file:
        expected = [(None, row["text"].strip(" \t\xa0"), {"category": row["category"]}) for row in csv.DictReader(file)]
    assert read(path) == expected


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Моя карта не пришла", "cp1251"),
        ("Größe ändern, bitte", "cp1252"),
        ("¿Puedo pagar en España?", "cp1252"),
        ("Ma carte n’est toujours pas arrivée à mon adresse", "cp1252"),
        ("Moja karta jeszcze nie dotarła, proszę o pomoc", "cp1250"),
        ("カードが届きません", "cp932"),
        ("我的卡还没到", "gb18030"),
        ("Моя карта", "utf-16"),
    ],
)
def test_another_encoding_gives_the_right_text_and_is_named(write, caplog, text, encoding):
    assert texts(write("a.txt", f"{text}\r\n".encode(encoding))) == [text]
    assert texts(write("a.csv", f"id,text\r\n1,{json.dumps(text, ensure_ascii=False)}\r\n".encode(encoding))) == [text]
    assert [message.split(",")[0] for message in caplog.messages] == [
        f"a.{x}: read as {encoding}" for x in ("txt", "csv")
    ]


@pytest.mark.parametrize("name", ["clean.csv", "bom.csv", "lines.jsonl", "a.zip", "a.parquet"])
def test_a_clean_file_needs_no_notice(write, caplog, name):
    read(write(name, SAVED_AS[name]))
    assert not caplog.messages


def test_utf8_may_begin_after_the_examined_bytes(write):
    assert texts(write("a.txt", ("a" * 1023 + "\n") * 1100 + "café"))[-1] == "café"


@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xff", b"\x81"])
@pytest.mark.parametrize("good", ["Un café", "Моя карта", "我的卡"])
@pytest.mark.parametrize(("name", "line"), [("a.txt", b"%s\r\n"), ("a.jsonl", b'{"text": "%s"}\n')])
def test_a_stray_byte_in_utf8_is_an_error_with_its_line(write, name, line, good, stray):
    lines = [line % text for text in (b"plain", good.encode(), b"it" + stray + b"s")]
    for number, content in ((3, lines), (1, lines[::-1])):
        with pytest.raises(InputError, match=f"{name} line {number}: the bytes are not valid utf-8"):
            read(write(name, b"".join(content)))


@pytest.mark.parametrize("name", ["a.txt", "SMSSpamCollection"])
@pytest.mark.parametrize("delimiter", "\t,;|")
def test_columns_in_a_file_that_passes_for_lines_are_never_stored_whole(write, name, delimiter):
    rows = f"spam{delimiter}Win a prize now\nham{delimiter}See you at six\n"
    for header in ("", f"label{delimiter}sms\n"):
        with pytest.raises(InputError, match=r"--text-column.*--format lines"):
            read(write(name, header + rows))
    assert texts(write(name, rows), ["2"]) == ["Win a prize now", "See you at six"]
    assert texts(name, format="lines") == rows.splitlines()
    assert read(write(name, f"label{delimiter}message\n{rows}"))[0] == (None, "Win a prize now", {"label": "spam"})


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, please", "No, thanks"],
        ["你好,世界", "再见,朋友"],
        ["It cost 1,000", "Why so?"],
        ["\tIndented", "\tlines"],
        ["One\ttab", "in three", "short lines"],
        ["Home | Shop", "Help | Shop"],
    ],
)
def test_prose_with_commas_or_a_stray_tab_stays_whole(write, lines):
    assert texts(write("a.txt", "\n".join(lines))) == [line.strip() for line in lines]


@pytest.mark.parametrize(("header", "chosen"), [("Summary,Description", "Description"), ("title,text", "text")])
def test_a_column_chosen_among_several_is_named(write, caplog, header, chosen):
    assert texts(path := write("a.csv", f"{header}\nLost,My card is lost\n")) == ["My card is lost"]
    assert texts(path, ["1"], header=True) == ["Lost"]
    (notice,) = caplog.messages
    assert notice.startswith(f"a.csv: read '{chosen}', of the columns") and "--text-column" in notice


def test_an_archive_is_read_as_a_folder_or_by_member(write):
    write("d/a.zip", zipped({"x/b.txt": "b", "a.txt": "a", "c.png": bytes(range(256))}))
    assert read("d") == [(None, "a", {}), Skipped("d/a.zip/c.png", "not a text file"), (None, "b", {})]
    assert texts("d/a.zip/x") == texts("d/a.zip/x/b.txt") == ["b"]
    with pytest.raises(InputError, match="does not exist"):
        read("d/a.zip/gone.txt")


def test_parquet_values_keep_their_types_less_missing_ones(write):
    content = as_parquet(
        id=[7], text=["a"], at=[datetime(2024, 1, 2, 9, 30)], gap=[float("nan")], tags=[["x"]], __index_level_0__=[3]
    )
    assert read(write("a.parquet", content)) == [("7", "a", {"at": "2024-01-02T09:30:00", "tags": ["x"]})]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.parquet", as_parquet(id=["01"], vector=[[0.5, 1]])), ("a.jsonl", '{"id": "01", "vector": [0.5, 1]}')],
    ids=["parquet", "jsonl"],
)
def test_records_come_as_typed_with_their_lists(write, name, content):
    assert [(row.id, row.vector) for row in read_embeddings(write(name, content))] == [("01", [0.5, 1])]


@pytest.mark.parametrize(
    ("column", "second", "is_mentioned"),
    [("Ticket ID", 8, True), ("ticketId", 8, True), ("Issue key", 8, True), ("user_id", 7, False), ("Paid", 8, False)],
)
def test_a_column_that_looks_like_an_id_is_mentioned_but_not_used(write, caplog, column, second, is_mentioned):
    path = write("a.csv", f"{column},text\n7,lost card\n{second},refund\n")
    assert read(path, id_column=column)[0] == ("7", "lost card", {}) and not caplog.messages
    assert read(path)[0] == (None, "lost card", {column: "7"})
    assert [column in each and "--id-column" in each for each in caplog.messages] == [True] * is_mentioned
