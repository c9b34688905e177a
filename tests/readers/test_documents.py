import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.html_text import page_text
from nearsay.readers.rows import FileOptions, Row, Skipped
from nearsay.readers.texts import read_texts

TEXT = "# Refunds\n\nWe pay within\nfive days.\n\n## Cards\n\n- Visa\n- Amex\n\n```\n# not a heading\n  x < 1\n```"
SAVED_AS = {
    "a.md": TEXT + "\n",
    "windows.MD": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "cramped.markdown": TEXT.replace("\n\n## Cards\n\n", "\n## Cards ##\n").replace("Refunds\n\n", "Refunds\n"),
    "underlined.md": TEXT.replace("# Refunds", "Refunds\n===").replace("## Cards", "Cards\n---"),
    "jekyll.md": TEXT.replace("# Refunds", "---\nTitle: 'Refunds'\n---"),
    "hugo.md": TEXT.replace("# Refunds", '+++\ntitle = "Refunds"\n+++'),
    "site.html": """<!DOCTYPE html><html><head><title>Refunds | Shop</title><style>p {color: red}</style></head><body>
        <header>Shop</header><nav><ul><li>Home</ul></nav><main><h1>Re<b>funds</b><a class="headerlink">¶</a></h1>
        <p>We   pay
        within<br>five&nbsp;days.<script>if (a<b) alert("</p>")</script><!-- a note --><h2><span>Cards</span></h2>
        <ul><li>Visa<li>Amex</ul><pre><code># not a heading\n  x &lt; 1\n</code></pre></main><p>Cookies</body>""",
    "saved-page": """<html><title>Refunds</title><![if !mso]><![odd]><div role="navigation"><div>Home</div></div>We pay
        within<br/>five days.<H2>Cards</H2><ul><li>Visa</li><li>Amex</li></ul><pre># not a heading\n  x &lt; 1</pre>
        <footer>Shop</footer>""",
}


def read(*paths, text_columns=(), **options):
    rows = read_texts(paths, text_columns=text_columns, options=FileOptions(**options))
    return [(row.id, row.text, row.metadata) if isinstance(row, Row) else row for row in rows]


@pytest.mark.parametrize("name", SAVED_AS)
def test_an_article_reads_the_same_however_it_was_written(write, name):
    assert read(write(name, SAVED_AS[name])) == [(name, TEXT, {"title": "Refunds"})]


@pytest.mark.parametrize(
    ("content", "title"),
    [
        ("## Note\n\n# The `pay` *[command](a.md)* {#pay}\n\nx", "The pay command"),
        ("```\n# a comment\n```\n\n### Steps\n\nx", "Steps"),
        ("How do I pay?\n\nBy card.", "How do I pay?"),
        ("Dear Sam,\n\nThanks.", "a"),
        ("A line that is\nwrapped", "a"),
    ],
)
def test_the_title_is_the_highest_heading_or_what_stands_for_one(write, content, title):
    assert read(write("a.txt", content), format="document") == [("a.txt", content, {"title": title})]


def test_a_long_page_reads_the_same_without_its_optional_end_tags():
    ending = "<script>track()</script><pre>a\n  b</pre><footer>Shop</footer>"
    closed, left_open = (page_text(paragraph * 300 + ending)[1] for paragraph in ("<p>Text</p>", "<p>Text"))
    assert left_open == closed == "Text\n\n" * 300 + "```\na\n  b\n```"


def test_front_matter_is_metadata_as_typed_unless_it_is_not_yaml(write):
    content = "---\ntags: [cards, no]\ncode: 007\nmenu: {main: 1}\n---\n# Pay\n"
    assert read(write("a.md", content)) == [("a.md", "# Pay", {"tags": ["cards", "no"], "code": "007", "title": "Pay"})]
    assert "b: c: d" in read(write("a.md", "---\nb: c: d\n---\n# Pay\n"))[0][1]


def test_an_id_is_the_path_from_the_folder_however_that_is_named(write):
    for name in ("help/en/index.md", "help/de/index.md", "help/de/gebu\u0308hr.md"):
        write(name, "# A")
    shutil.make_archive("packed", "zip", "help")
    for paths in (["help"], ["./help/en/.."], [Path("help").absolute()], ["help/de", "help/en"], ["packed.zip"]):
        assert [id for id, _, _ in read(*paths)] == ["de/gebühr.md", "de/index.md", "en/index.md"]


def test_text_files_stay_lines_unless_documents_are_asked_for(write, caplog):
    for name, content in {"a.md": "One\ntwo", "b.txt": "three\nfour", "c.txt": "five", "e.png": bytes(500)}.items():
        write(f"d/{name}", content)
    picture = Skipped("d/e.png", "not a text file")
    assert [row if row == picture else row[1] for row in read("d")] == ["One\ntwo", "three", "four", "five", picture]
    assert [message.split("; ")[1][:14] for message in caplog.messages] == ["--format lines", "--format docum"]
    assert read("d/a.md", format="lines") == [(None, "One", {}), (None, "two", {})]
    write("d/f.csv", "text\nsix")
    *whole, first, second = read("d", format="document")
    assert [row[:2] for row in whole] == [("a.md", "One\ntwo"), ("b.txt", "three\nfour"), ("c.txt", "five")]
    assert (first, second) == (picture, Skipped("d/f.csv", "not Markdown, HTML or plain text"))


def test_tables_and_lists_of_pages_are_read_as_before(write):
    assert read(write("a.md", "key,note\n1,Lost\n"), text_columns=["note"]) == [(None, "Lost", {"key": "1"})]
    assert len(read(write("a.txt", "<html>One page</html>\n<html>A second</html>"))) == 2


def test_a_document_that_is_blank_or_too_long_is_named_and_the_rest_are_kept(write):
    for name, content in {
        "a.md": "word " * limits.STORED_CHARACTERS,
        "b.html": "<title>B</title>",
        "c.md": "x",
    }.items():
        write(f"d/{name}", content)
    long, blank, kept = read("d")
    assert "past the limit" in long.reason and blank == Skipped("d/b.html", "the text is blank") and kept[1] == "x"
    with pytest.raises(InputError, match=r"a\.md line 2: the bytes are not valid"):
        read(write("a.md", b"a\n\xff"), encoding="utf-8")


def test_a_table_in_a_page_keeps_its_rows():
    assert page_text("<table><tr><th>Plan<th>Fee<tr><td>Pro<td>5</table>") == ("", "Plan | Fee\nPro | 5")


TAGS = [f"<{end}{tag}>" for end in ("", "/") for tag in ("p", "div", "h1", "li", "td", "tr", "pre", "br", "b", "table")]


@given(st.lists(st.sampled_from([*TAGS, " one ", " two ", "\n"])))
def test_no_arrangement_of_tags_loses_a_word(parts):
    words = [word for word in page_text("".join(parts))[1].split() if word.isalpha()]
    assert words == [part.strip() for part in parts if part.strip().isalpha()]
