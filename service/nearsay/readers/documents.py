"""Markdown, HTML and text files: one text a file, with `#` before its headings and blank lines between paragraphs."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from nearsay import limits
from nearsay.readers.html_text import page_text
from nearsay.readers.rows import Row, Skipped, too_long_to_store
from nearsay.readers.sources import UNDECODABLE, Source
from nearsay.readers.values import as_json

MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm", ".xhtml")
PLAIN = (".txt", ".text", ".rst", "")
# This matches a file with one <html> tag. A file with several, such as a page on each line, is not one document.
HTML_OPENING = r"(?is)(<!doctype html[^>]*>\s*)?<html\b(?!.*<html\b)"

# A limit on a file before its markup is removed. Pages may hold scripts and pictures many times their text's size.
FILE_CHARACTERS = 16_000_000
_TITLE_CHARACTERS = 150  # a first line that is longer than this is a paragraph
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.{1,10000}?)\n\1 *(\n|\Z)", re.DOTALL)


def read(source: Source) -> Iterator[Row | Skipped]:
    text = source.text().read(FILE_CHARACTERS + 1)
    if len(text) > FILE_CHARACTERS:
        yield Skipped(source.name, f"the file is longer than the limit of {FILE_CHARACTERS:,} characters; split it")
        return
    if UNDECODABLE in text:
        raise source.undecodable(text.count("\n", 0, text.index(UNDECODABLE)) + 1, source.encoding)
    metadata: dict[str, object] = {}
    if is_page := source.suffix in HTML or re.match(HTML_OPENING, source.opening):
        # A page's <title> often ends in the site's name, so its own top heading is preferred.
        fallback, text = page_text(text)
    else:
        fallback, (metadata, text) = "", _without_front_matter(text.lstrip("\n"))
    if len(text) > limits.STORED_CHARACTERS:
        yield too_long_to_store(source.name, text)
        return
    text, headings = _with_marked_headings(text)
    level, heading = min(headings, key=lambda each: each[0], default=(0, ""))
    heading = heading if is_page else _without_marks(heading)
    declared = str(metadata.get("title") or (fallback if level != 1 else ""))
    if declared and level != 1 and heading != declared and text:
        text = f"# {declared}\n\n{text}"
    title = declared or heading or _first_line(text) or source.stem
    yield Row(source.name, text, source.path, metadata | {"title": title})


def _without_front_matter(text: str) -> tuple[dict[str, object], str]:
    """Split off the YAML or TOML with which site generators begin a page. Only its flat values are kept."""
    import yaml

    if found := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
            # This loader leaves every value as it was typed.
            fields = yaml.load(found[2], yaml.BaseLoader) if found[1] == "---" else tomllib.loads(found[2])
            if isinstance(fields, dict):
                flat = {key: as_json(value) for key, value in fields.items() if value != "" and _is_flat(value)}
                return {"title" if key.lower() == "title" else key: flat[key] for key in flat}, text[found.end() :]
    return {}, text


def _is_flat(value: object) -> bool:
    return not any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value]))


def _with_marked_headings(text: str) -> tuple[str, list[tuple[int, str]]]:
    """Put each heading on a `#` line between blank lines. Return that text, and each heading's level and words."""
    from markdown_it import MarkdownIt

    lines, headings, parts, done = text.split("\n"), [], [], 0
    tokens = MarkdownIt().disable("inline").parse(text)
    for token, inline in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map and inline.content:
            level, written = int(token.tag[1]), " ".join(inline.content.split())
            parts += ["\n".join(lines[done : token.map[0]]), f"{'#' * level} {written}"]
            headings.append((level, written))
            done = token.map[1]
    parts.append("\n".join(lines[done:]))
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()).rstrip(), headings


def _without_marks(heading: str) -> str:
    """Return a heading's words, less Markdown's emphasis and links, and an anchor such as {#refunds}."""
    from markdown_it import MarkdownIt

    (inline,) = MarkdownIt().parseInline(re.sub(r"\{#[\w-]+\}$", "", heading[: 10 * _TITLE_CHARACTERS]))
    return "".join(part.content for part in inline.children or () if part.type in ("text", "code_inline")).strip()


def _first_line(text: str) -> str:
    """Return the first line if it stands alone as a heading does."""
    line = text.partition("\n\n")[0].strip()
    return "" if "\n" in line or len(line) > _TITLE_CHARACTERS or line.endswith(tuple(".,:;。")) else line
