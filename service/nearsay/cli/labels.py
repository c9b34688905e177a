"""`nearsay labels`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.output import clipped, print_json_list, print_table
from nearsay.errors import InputError
from nearsay.writers.output import STANDARD_OUTPUT
from nearsay.writers.table import with_metadata

if TYPE_CHECKING:
    from nearsay.classification.upkeep import NextTexts, Suspects

app = o.group("Find wrong labels, and the texts most worth labelling.")

Key = Annotated[str | None, Option("--label", metavar="KEY", help="The metadata key that holds the labels.")]
Listed = Annotated[str | None, Option(metavar="JSON", help='List only these texts: {"lang": "en"}.')]

# `labels next` gives this many texts, unless --limit says otherwise.
_USUAL_NEXT = 100


@app.command()
@o.with_groups
def suspects(
    context: Context, index: o.Index, label: Key = None, where: Listed = None, *, shared: results.Shared
) -> None:
    """List the texts whose label may be wrong, worst first."""
    summary = "index {index}: {likely:,} of {labelled:,} labels are probably wrong; {suspects:,} are in some doubt"
    command = _Command(context, index, label, where, shared)
    command.run(o.client().labels.suspects, summary, ("confidence", "label", "suggested"), ("suggested", "confidence"))


@app.command("next")
@o.with_groups
def next_texts(
    context: Context, index: o.Index, label: Key = None, where: Listed = None, *, shared: results.Shared
) -> None:
    """List the unlabelled texts that would teach most: 100, or up to 2,000 with --limit."""
    shared = replace(shared, limit=_USUAL_NEXT) if shared.limit is None else shared
    command = _Command(context, index, label, where, shared)
    command.run(o.client().labels.next, "index {index}: ranked {texts:,} unlabelled texts", ("similar",), ())


class _Command:
    def __init__(
        self, context: Context, index: str, key: str | None, where: str | None, shared: results.Shared
    ) -> None:
        self._request = results.Request(context, shared, where, also_reading=["label"])
        self._index, self._key, self._shared = index, key, shared
        if key is None and not self._request.is_stored:
            raise InputError("--label is missing; name the metadata key that holds the labels, as in --label category")

    def run(
        self, api: "Suspects | NextTexts", summary: str, printed: tuple[str, ...], written: tuple[str, ...]
    ) -> None:
        """A table has the `printed` fields before each text, and a sheet has the `written` ones after its label."""
        request, index = self._request, self._index
        if request.is_stored and self._key is not None:
            stored = api.show(index, job=self._shared.job).options["label"]
            if stored.casefold() != self._key.strip().casefold():
                raise InputError(f"the stored list is for --label {stored!r}; leave out --stored to make another")
        start = partial(api.find, index, label=str(self._key), where=request.where)
        if (chosen := request.choose(api, (index,), start, summary)) is None:
            return
        found: Callable[[], Iterable[Any]] = partial(api.list, index, **chosen)
        if request.file:
            key = api.show(index, job=chosen["job"]).options["label"]
            # Reading drops a tab, but not an apostrophe. So with this guard the sheet can be added back as it is.
            request.file.write({"id": str, "text": str}, _sheet(found(), key, written), guard="\t")
        if self._shared.json and self._shared.output != STANDARD_OUTPUT:
            print_json_list(found())
        elif not request.file:
            rows = ((*(getattr(each, name) for name in printed), each.id, clipped(each.text)) for each in found())
            print_table((*printed, "id", "text"), rows)


def _sheet(found: Iterable[Any], key: str, written: Iterable[str]) -> Iterator[dict[str, object]]:
    """Yield a sheet's rows. The label's column is named after its metadata key, so the sheet can be added back."""
    for each in found:
        others = dict(each.metadata)
        own = {"id": each.id, "text": each.text, key: others.pop(key, getattr(each, "label", None))}
        yield with_metadata(own | {name: getattr(each, name) for name in written if name != key}, others)
