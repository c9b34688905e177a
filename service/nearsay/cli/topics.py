"""`nearsay topics`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option, Typer

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.output import clipped, print_json, say
from nearsay.writers.output import STANDARD_OUTPUT
from nearsay.writers.table import with_metadata

if TYPE_CHECKING:
    from nearsay.topics.api import Topic

app = Typer()
_COLUMNS = {"id": str, "text": str, "topic": int, "topic_words": str, "score": float}


@app.command()
@o.with_groups
def topics(
    context: Context,
    index: o.Index,
    number: Annotated[int | None, Option("--topics", metavar="N", help="How many; by default, worked out.")] = None,
    where: o.Where = None,
    date_key: Annotated[str | None, Option(metavar="KEY", help="The metadata that holds each text's date.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Show which topics have grown since 2025-01-31.")] = None,
    *,
    shared: results.Shared,
) -> None:
    """Sort an index's texts into topics. --output has each text's topic."""
    request, api = results.Request(context, shared, where), o.client().topics
    start = partial(api.find, index, topics=number, where=request.where, date_key=date_key, since=since)
    if (chosen := request.choose(api, (index,), start, "index {index}: {texts:,} texts in {topics:,} topics")) is None:
        return
    found = api.list(index, **chosen)
    if request.file:
        words = {topic.topic: " ".join(topic.words) for topic in api.list(index, job=chosen["job"])}
        rows = (
            with_metadata(
                dict(zip(_COLUMNS, (t.id, t.text, t.topic, words.get(t.topic or 0), t.score), strict=True)), t.metadata
            )
            for t in api.texts(index, **chosen)
        )
        request.file.write(_COLUMNS, rows)
    if shared.output != STANDARD_OUTPUT:
        print_json(found) if shared.json else _print_topics(found)


def _print_topics(found: list["Topic"]) -> None:
    for topic in found:
        growth = "" if topic.growth is None else f", {topic.growth:g} times its earlier share"
        trend = f" ({topic.trend}: {topic.recent:,} recent{growth})" if topic.trend else ""
        say(f"topic {topic.topic}, {topic.size:,} texts{trend}: {', '.join(topic.words)}")
        for text in topic.examples:
            say(f"    {clipped(text)}")
