"""Files as help desks, mail programs and data tools export them."""

import gzip
import json
import mailbox
import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path

import openpyxl
import pandas
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from nearsay import limits
from nearsay.corpora.upload import rows_of
from nearsay.errors import InputError
from nearsay.readers.pairs import read_pairs
from nearsay.readers.rows import FileOptions, Row, Skipped
from nearsay.readers.texts import read_texts

TICKETS = [{"id": 1, "subject": "Late parcel", "tags": ["a"]}, {"id": 2, "subject": "Refund", "notes": [{"by": "x"}]}]
EXPECTED = [("1", "Late parcel", {"tags": ["a"]}), ("2", "Refund", {"notes": [{"by": "x"}]})]
ISSUES = [{"id": "9", "fields": {"summary": "Crash", "key": "A-1", "status": {"name": "Done"}}}, {"fields": {}}]


def read(path, text_columns=(), id_column=None, **options):
    rows = read_texts([path], text_columns=text_columns, id_column=id_column, options=FileOptions(**options))
    return [(row.id, row.text, row.metadata) if isinstance(row, Row) else row for row in rows]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("columns", [(), ["subject"]])
@pytest.mark.parametrize(
    "wrapper",
    [
        {"tickets": TICKETS, "count": 2, "next_page": None},
        {"id": "export", "errors": [], "names": ["a", "b"], "page": {"size": 2}, "tickets": TICKETS},
        {"data": {"search": {"nodes": TICKETS}}},
    ],
)
def test_an_objects_one_list_is_its_records(write, wrapper, columns, indent):
    assert read(write("a.json", json.dumps(wrapper, indent=indent)), columns) == EXPECTED


@pytest.mark.parametrize("indent", [None, 2])
def test_a_list_may_be_longer_than_any_record(write, indent):
    tickets = [{"id": number, "subject": "x" * 5000} for number in range(limits.LINE_CHARACTERS // 1000)]
    content = json.dumps({"count": 1, "tickets": tickets, "more": False}, indent=indent)
    assert [id for id, _, _ in read(write("a.json", content))] == [str(ticket["id"]) for ticket in tickets]
    with pytest.raises(InputError, match="never closes"):
        read(write("a.json", content[:-1]))


def test_several_lists_are_a_question_that_sheet_answers(write):
    page = json.dumps({"users": [{"name": "Sam", "role": "agent"}], "tickets": TICKETS})
    with pytest.raises(InputError, match=r"several lists of records \('users', 'tickets'\).*--sheet"):
        read(write("a.json", page), ["subject"])
    with pytest.raises(InputError, match="has no list 'groups'; choose from 'users', 'tickets'"):
        read("a.json", sheet="groups")
    assert read("a.json", sheet="Tickets") == EXPECTED
    for pages in (f"{page}\n{page}", f"[{page}, {page}]"):
        assert read(write("a.json", pages), sheet="tickets") == EXPECTED * 2


def test_a_folder_of_pages_may_end_in_an_empty_one(write):
    for number, tickets in enumerate([TICKETS, []]):
        write(f"pages/{number}.json", json.dumps({"tickets": tickets, "count": len(tickets)}))
    assert read("pages", ["subject"]) == EXPECTED


def test_a_record_that_has_a_list_of_objects_stays_a_record(write, caplog):
    for columns in ((), ["subject"]):
        assert read(write("a.json", json.dumps(TICKETS[1])), columns) == EXPECTED[1:]
    assert read(write("a.json", json.dumps({"message": "OK", "data": TICKETS})))[0][1] == "OK"
    assert "read as one record; --sheet data" in caplog.text


def test_pairs_may_be_wrapped_too(write):
    path = write("a.json", json.dumps({"rows": [{"sentence1": "a", "sentence2": "b"}], "total": 1}))
    assert [(pair.a, pair.b) for pair in read_pairs(path)] == [("a", "b")]


@given(content=st.lists(st.sampled_from([*"{}[]:,1\n", '"a"', '"text"', '{"a":[{', "}]}"])))
def test_any_wrapper_gives_texts_or_a_one_line_error(write, content):
    for sheet in (None, "a"):
        try:
            assert all(
                isinstance(row, Skipped) or row[1] for row in read(write("a.json", "".join(content)), sheet=sheet)
            )
        except InputError as error:
            assert str(error).startswith("a.json") and "\n" not in str(error)


def test_a_nested_key_can_be_the_text_or_the_id(write):
    path = write("a.json", json.dumps({"total": 2, "issues": ISSUES}))
    row = ("A-1", "Crash", {"id": "9", "fields": {"status": {"name": "Done"}}})
    assert read(path, ["Fields.Summary"], "fields.key") == [row, Skipped("a.json line 1 item 2", "the text is blank")]
    with pytest.raises(InputError, match=r"no column 'fields\.title'.* 'fields\.summary'"):
        read(path, ["fields.title"])
    with pytest.raises(InputError, match=r"as in fields\.summary"):
        read(path)
    assert next(rows_of(ISSUES, ["fields.summary"])).text == ISSUES[0]["fields"]["summary"]


def test_nested_keys_reach_past_the_sample_and_into_lists_and_yield_to_a_dotted_name(write):
    lines = [json.dumps({"a": [{"b": f"text {number}"}]}) for number in range(300)] + ['{"a.0.b": "flat", "a": []}']
    assert [text for _, text, _ in read(write("a.jsonl", "\n".join(lines)), ["a.0.b"])][-2:] == ["text 299", "flat"]


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("__label__shipping my parcel is late", "shipping"),
        ("__label__shipping\tmy parcel is late", "shipping"),
        ("__label__2 , my parcel is late", "2"),
        ("my parcel is late __label__shipping", "shipping"),
        ("__label__a __label__b my parcel is late", ["a", "b"]),
    ],
)
def test_fasttext_labels_are_metadata(write, line, label):
    rows = read(write("a.train", f"{line}\nno label\n"))
    assert rows == [(None, "my parcel is late", {"label": label}), (None, "no label", {})]
    assert read("a.train", format="lines")[0][1] == line


def test_fasttext_with_tabs_is_still_a_table_when_asked_for_a_column(write):
    assert read(write("a.txt", "__label__a\tIt is late\n"), ["2"]) == [(None, "It is late", {"1": "__label__a"})]


def messages():
    plain, page = EmailMessage(), EmailMessage()
    for number, message in enumerate((plain, page), 1):
        message["From"], message["Message-ID"] = "Zoë <zoe@example.org>", f"<{number}@example.org>"
    plain["Subject"], plain["Date"] = "Größe ändern", "Wed, 31 Jan 2024 00:30:00 +0100"
    plain.set_content("Hallo,\nFrom now on größer.\n", charset="latin-1", cte="8bit")
    plain.add_alternative("<p>ignored</p>", subtype="html")
    plain.add_attachment("an attached log")
    page.set_content("<style>p {}</style><p>Моя <b>карта</b></p><p>Bye</p>", subtype="html", cte="base64")
    return plain, page


SENDER = {"from": "Zoë <zoe@example.org>"}
MAIL = [
    (
        "1@example.org",
        "Größe ändern\n\nHallo,\nFrom now on größer.",
        {"subject": "Größe ändern", "date": "2024-01-31T00:30:00+01:00", **SENDER},
    ),
    ("2@example.org", "Моя карта\n\nBye", SENDER),
]


def test_a_message_id_that_is_too_long_loses_no_message(write, caplog):
    box = "".join(f"From a Wed Jan 31 00:30:00 2024\nMessage-ID: <{id}>\n\nHello\n" for id in ("x" * 501, "short"))
    assert read(write("a.mbox", box)) == [(None, "Hello", {}), ("short", "Hello", {})]
    assert "a.mbox line 1: the Message-ID is over 500" in caplog.text


def test_mail_gives_a_text_for_each_message(write):
    box = mailbox.mbox("a.mbox")
    for number, message in enumerate(messages()):
        write(f"saved/{number}.eml", message.as_bytes().replace(b"\n", b"\r\n"))
        write(f"maildir/cur/{number}.host", message.as_bytes())
        box.add(message)
    box.close()
    write("Inbox.gz", gzip.compress(Path("a.mbox").read_bytes()))
    write("mac.mbox", Path("a.mbox").read_bytes().replace(b"\n", b"\r"))
    for path in ("a.mbox", "Inbox.gz", "mac.mbox", "saved", "maildir"):
        assert read(path) == MAIL


def test_a_message_that_cannot_be_read_is_named_and_the_rest_are_kept(write):
    start = b"From a@example.org Wed Jan 31 00:30:00 2024\nDate: soon\nSubject: Hi\n\n"
    bodies = [b"caf\xe9\n\n", b"word " * (limits.STORED_CHARACTERS // 4) + b"\n", b"From here, caf\xc3\xa9\n"]
    undecodable, long, kept = read(write("a.mbox", start + start.join(bodies)))
    assert undecodable.where == "a.mbox line 1" and "--encoding" in undecodable.reason and "limit" in long.reason
    assert kept == (None, "Hi\n\nFrom here, café", {"subject": "Hi"})
    assert read("a.mbox", encoding="cp1252")[0][1] == "Hi\n\ncafé"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.yml", "- text: Hello\n- text: Bye", "YAML"),
        ("a", "---\nnlu:\n- intent: greet", "YAML"),
        ("a.XML", "<tickets>\n<t>Hello</t></tickets>", "XML"),
        ("a.txt", '<?xml version="1.0"?>\n<a/>', "XML"),
        ("export", '<tickets>\n<t id="1">Hello</t>\n</tickets>', "XML"),
        pytest.param("export", "<tickets>\n" + "<t>Hello</t>\n" * 9_000 + "</tickets>", "XML", id="long XML"),
        ("a.sql", "INSERT INTO t VALUES ('Hello');", "SQL"),
    ],
)
def test_a_structured_file_is_refused_by_name_or_in_a_folder_skipped(write, name, content, kind):
    with pytest.raises(InputError, match=f"{name} is {kind};.*--format lines"):
        read(path := write(f"d/{name}", content))
    assert [text for _, text, _ in read(path, format="lines")] == content.split("\n")
    assert read("d")[0].reason.startswith(kind)


@pytest.mark.parametrize("content", ["From London to Leeds at 9:30\nSubject: trains", "Q: Why?\nA: So.\nQ: How?\n\nx"])
def test_lines_that_only_resemble_mail_stay_lines(write, content):
    assert [text for _, text, _ in read(write("a.txt", content))] == [*filter(None, content.split("\n"))]


@pytest.mark.parametrize("content", ["<p><b>Hi</b></p>\n<p>Bye</p>", "<b>Hello</b>", "<user> <url> thanks\nBye"])
def test_lines_that_only_resemble_xml_stay_lines(write, content):
    assert [text for _, text, _ in read(write("export", content))] == content.split("\n")


def test_a_sheet_is_chosen_by_name_or_number(write):
    book = openpyxl.Workbook()
    for sheet, text in ((book.active, "first"), (book.create_sheet("Open tickets"), "second")):
        sheet.append(["text"])
        sheet.append([text])
    book.save("a.xlsx")
    assert [read("a.xlsx", sheet=sheet)[0][1] for sheet in ("Sheet", "open tickets", "2")] == ["first", *["second"] * 2]
    for sheet, cause in ((None, "several sheets"), ("3", "no sheet '3'")):
        with pytest.raises(InputError, match=f"{cause}.*'Sheet', 'Open tickets'.*--sheet"):
            read("a.xlsx", sheet=sheet)


@pytest.mark.parametrize("ids", [range(1, 601), range(9, 0, -3), [4, 9, 5]])
def test_a_pandas_index_is_a_column_of_its_parquet_file(write, ids):
    pandas.DataFrame({"id": ids, "text": "same"}).set_index("id").to_parquet("a.parquet")
    assert read("a.parquet") == [(str(id), "same", {}) for id in ids]


def test_unmarked_strings_are_text_and_other_bytes_stay_hex(write):
    columns = {"id": [b"a1"], "text": ["Café".encode()], "tags": [[b"x"]], "by": [{"name": b"Sam"}]}
    parquet.write_table(pyarrow.table(columns | {"hash": [b"\xff\xfe"], "flag": [b"\x01"]}), "a.parquet")
    assert read("a.parquet") == [("a1", "Café", {"tags": ["x"], "by": {"name": "Sam"}, "hash": "fffe", "flag": "01"})]
    parquet.write_table(pyarrow.table({"text": [b"a", b"b", b"caf\xe9"]}), "a.parquet")
    with pytest.raises(InputError, match=r"caf.*in column 'text' is not valid UTF-8"):
        read("a.parquet")


def test_partitioned_parquet_keeps_the_columns_that_its_folders_name(write):
    table = pyarrow.table({"text": ["a", "b"], "team": ["R&D / ops", None], "year": ["2024", "2025"]})
    parquet.write_to_dataset(table, "t.parquet", partition_cols=["year", "team"])
    for name in ("_SUCCESS", "year=2024/_committed_123", "year=2024/_started_123"):
        write(f"t.parquet/{name}", '{"added": ["part-0"], "removed": []}')
    assert read("t.parquet") == [(None, "a", {"year": "2024", "team": "R&D / ops"}), (None, "b", {"year": "2025"})]


def test_nanoseconds_are_read_without_pandas(write):
    at = pyarrow.array([1_700_000_000_000_000_005], pyarrow.timestamp("ns", "UTC"))
    inside = pyarrow.StructArray.from_arrays([at], ["at"])
    took = pyarrow.array([1_000_000_001], pyarrow.duration("ns"))
    parquet.write_table(pyarrow.table({"text": ["a"], "at": at, "log": inside, "took": took}), "a.parquet")
    write("pandas.py", "raise ImportError")
    program = """import json
from nearsay.readers.texts import read_texts
print(json.dumps(next(read_texts(["a.parquet"])).metadata))"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", program])) == {
        "at": "2023-11-14T22:13:20.000000005+00:00",
        "log": {"at": "2023-11-14T22:13:20+00:00"},
        "took": "0:00:01",
    }
