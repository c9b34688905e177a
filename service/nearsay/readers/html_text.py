"""An HTML page as plain text, with its headings, lists and code marked as Markdown marks them."""

import re
from html.parser import HTMLParser

# These elements hold code, navigation and the like, and not the page's content.
_UNREAD = {"script", "style", "template", "noscript", "svg", "nav", "footer", "select", "title"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_LINES = {"li": "- ", "tr": "", "dt": "", "dd": ""}
_BLOCKS = {
    *_HEADINGS, "p", "div", "section", "article", "main", "header", "aside", "blockquote", "address", "pre", "ul", "ol",
    "dl", "table", "caption", "figure", "figcaption", "details", "summary", "form", "fieldset", "hr", "center",
}  # fmt: skip
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
# A limit on the open elements that are tracked, since tags that are never closed, such as <p>, pile up.
_DEEPEST = 200
# These change how their content is read, so one of each is tracked even past that limit.
_ALWAYS_TRACKED = {*_UNREAD, "pre", "main"}


def page_text(html: str) -> tuple[str, str]:
    """Return a page's `<title>`, and the text of its `<main>` or else of its whole body."""
    page = _Page()
    # Python's parser raises on a marked section of a kind that it does not know, which Word writes.
    page.feed(html.replace("<![", "<!-["))
    page.close()
    page.end_line("\n\n")
    return " ".join(page.title.split()), ("".join(page.main) or "".join(page.body)).strip()


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.body: list[str] = []
        self.main: list[str] = []
        self._open: list[str] = []
        self._line: list[str] = []
        # What goes before the next line: the line breaks that part it from the last, and a heading's or an item's mark.
        self._gap = self._mark = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag == "br":
            self._line.append(" " if self._mark.startswith("#") else "\n")
        elif tag in ("td", "th") and "".join(self._line).strip():
            self._line.append(" | ")
        elif tag in _BLOCKS or tag in _LINES:
            self.end_line("\n" if tag in _LINES else "\n\n")
            self._mark = _HEADINGS.get(tag) or _LINES.get(tag) or self._mark
        has_room = len(self._open) < _DEEPEST or (tag in _ALWAYS_TRACKED and tag not in self._open)
        if tag not in _EMPTY and has_room:
            # Site generators put a link such as ¶ in each heading.
            is_furniture = given.get("role") == "navigation" or "headerlink" in (given.get("class") or "")
            self._open += [tag, "nav"] if is_furniture else [tag, "main"] if given.get("role") == "main" else [tag]

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS or tag in _LINES:
            self.end_line("\n" if tag in _LINES else "\n\n")
            self._mark = ""
        # Closing an element closes whatever was left open inside it.
        while tag in self._open and self._open.pop() != tag:
            pass

    def handle_data(self, data: str) -> None:
        if "title" in self._open and "svg" not in self._open:
            self.title += data
        elif _UNREAD.isdisjoint(self._open):
            self._line.append(data if "pre" in self._open else re.sub(r"\s+", " ", data))

    def end_line(self, gap: str) -> None:
        text, self._line = "".join(self._line), []
        if text.strip():
            tidy = "\n".join(" ".join(line.split()) for line in text.strip().split("\n"))
            line = self._gap + ("```\n" + text.strip("\n") + "\n```" if "pre" in self._open else self._mark + tidy)
            self.body.append(line)
            self.main += [line] * ("main" in self._open)
            self._gap = self._mark = ""
        self._gap = max(self._gap, gap, key=len)
