"""An mbox or an .eml file: one text a message, without its attachments."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import parsedate_to_datetime

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.html_text import page_text
from nearsay.readers.rows import Row, Skipped, notify, too_long_to_store
from nearsay.readers.sources import Source

MESSAGE_BYTES = 128 * 2**20  # a limit, with attachments
# The mailbox module wants a plain file on disk, and splits at any line of a body that starts with "From ".
SEPARATOR = r"From \S* +\w{3},? .{0,20}\d:\d\d"
_SEPARATOR = re.compile(SEPARATOR.encode())
_ESCAPED_FROM = re.compile(rb">+From ")


def read(source: Source) -> Iterator[Row | Skipped]:
    for where, content in _messages(source):
        try:
            yield _row(where, message_from_bytes(content, policy=policy.default), source.options.encoding or "utf-8")
        except UnicodeError:
            yield Skipped(where, "the message is not in the encoding that it declares; name that with --encoding")
        except (LookupError, ValueError, AttributeError, RecursionError):
            # The email package raises these on some malformed headers.
            yield Skipped(where, "the message's headers are damaged")


def _messages(source: Source) -> Iterator[tuple[str, bytes]]:
    """Yield each message, with the line on which it starts."""
    start, content, is_mbox = 1, bytearray(), False
    # Latin-1 keeps every byte, and reading it as text finds the lines of an old Mac's mailbox too.
    lines = io.TextIOWrapper(source.bytes, "latin-1", newline="")
    for number, line in enumerate(iter(lambda: lines.readline(MESSAGE_BYTES + 1).encode("latin-1"), b""), 1):
        line = line.removeprefix(b"\xef\xbb\xbf") if number == 1 else line
        if (is_mbox or not content) and _SEPARATOR.match(line):
            if content:
                yield source.at(start), bytes(content)
            start, content, is_mbox = number, bytearray(), True
        elif content or line.strip():
            content += line[1:] if is_mbox and _ESCAPED_FROM.match(line) else line
        if len(content) > MESSAGE_BYTES:
            raise InputError(f"{source.at(start)}: the message is past the limit of {MESSAGE_BYTES:,} bytes; remove it")
    if content:
        yield source.at(start), bytes(content)


def _row(where: str, message: EmailMessage, encoding: str) -> Row | Skipped:
    written = {name.lower(): value for name, value in message.raw_items()}
    metadata = {name: " ".join(str(message.get(name, "")).split()) for name in ("subject", "from", "to")}
    with suppress(KeyError, ValueError, OverflowError):
        metadata["date"] = parsedate_to_datetime(written["date"]).isoformat()
    text = f"{metadata['subject']}\n\n{_body(message, encoding)}".strip()
    if len(text) > limits.STORED_CHARACTERS:
        return too_long_to_store(where, text)
    id = written.get("message-id", "").strip().strip("<>") or None
    if id and len(id) > limits.ID_CHARACTERS:
        notify("%s: the Message-ID is over %d characters, so it is not used as the id", where, limits.ID_CHARACTERS)
        id = None
    return Row(where, text, id, {name: value for name, value in metadata.items() if value})


def _body(message: EmailMessage, encoding: str) -> str:
    """Return the plain part, or the HTML part's text if the plain one is missing or blank."""
    for kind in ("plain", "html"):
        part = message.get_body((kind,))
        if part is not None and isinstance(content := part.get_payload(decode=True), bytes):
            try:
                text = content.decode(part.get_content_charset(encoding))
            except (UnicodeError, LookupError):
                text = content.decode(encoding)
            if text := (page_text(text)[1] if kind == "html" else re.sub("\r\n?", "\n", text).strip()):
                return text
    return ""
