"""What the tasks' commands share: they start a job or take a stored result, and choose which part of it to show."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Protocol, cast

from typer import Context, Option

from nearsay.cli import options as o
from nearsay.cli.output import note, print_json, say
from nearsay.cli.waiting import finish, wait
from nearsay.errors import InputError
from nearsay.writers.output import Output

if TYPE_CHECKING:
    from nearsay.jobs.job import Job
    from nearsay.results.reading import ResultInfo, Sort


def _option(name: str, help: str, metavar: str | None = None) -> Any:
    return Option(name, help=help, metavar=metavar, rich_help_panel="Results", show_default=False)


@dataclass(frozen=True)
class Shared:
    """The options that every task's command takes."""

    output: o.OutputFile = None
    stored: Annotated[bool, _option("--stored", "Show the latest result, and start no job. --where filters it.")] = (
        False
    )
    job: Annotated[int | None, _option("--job", "Like --stored, but show this job's result.", "ID")] = None
    containing: Annotated[str | None, _option("--containing", "Show only rows with all these words.", "WORDS")] = None
    sort: Annotated[str | None, _option("--sort", "Which rows to put first.", "doubtful|largest")] = None
    limit: Annotated[int | None, _option("--limit", "Show no more than this many.", "N")] = None
    offset: Annotated[int, _option("--offset", "Skip this many first.", "N")] = 0
    count: Annotated[bool, _option("--count", "Print only how many there are.")] = False
    detach: o.Detach = False
    json: o.Json = False


# SHOWING names the options that choose what to show of a result. _READING names all those allowed with --stored.
SHOWING = ("containing", "sort", "limit", "offset", "count")
_READING = (*SHOWING, "stored", "job", "where", "output", "json", "index", "left", "right")


class _Results(Protocol):
    """The part of a task's API, such as `client.topics`, that is needed here."""

    @property
    def show(self) -> Callable[..., "ResultInfo"]: ...
    @property
    def count(self) -> Callable[..., int]: ...


class Request:
    """The shared options of one command. Mistakes among them are refused here, before any work is done.

    `also_reading` names the command's own options that are allowed with --stored.
    """

    def __init__(self, context: Context, shared: Shared, where: str | None, also_reading: Collection[str] = ()) -> None:
        from nearsay.results.reading import Choice

        self._context, self._shared, self.where = context, shared, o.parsed_filter(where)
        self.is_stored = shared.stored or shared.job is not None
        if self.is_stored:
            self._refuse({*context.params} - {*_READING, *also_reading}, "--stored shows a result as it was found")
        if shared.detach:
            self._refuse((*SHOWING, "output"), "--detach leaves before there is a result, which --stored shows later")
        if shared.count:
            self._refuse(("sort", "limit", "offset", "output"), "--count prints only a number")
        sort, kept = cast("Sort | None", shared.sort and shared.sort.lower()), self.where if self.is_stored else None
        self._choice = Choice(shared.job, kept, shared.containing, sort, shared.limit, shared.offset)
        self.file = None if shared.output is None else Output(shared.output, json=shared.json)

    def given(self, names: Collection[str]) -> list[str]:
        """Return those of the options that the user typed, as they are spelled on the command line."""
        context = self._context
        named = [each for each in context.command.params if each.name in names]
        sources = [(each, context.get_parameter_source(str(each.name))) for each in named]
        return [each.opts[0] for each, source in sources if source and source.name == "COMMANDLINE"]

    def choose(
        self, results: _Results, names: tuple[str | None, ...], start: Callable[[], "Job"], summary: str
    ) -> dict[str, Any] | None:
        """Run the job unless the result is stored, and return the arguments with which to list it.

        None means that there is nothing more to print. `summary` is filled in from the job's result.
        """
        job, as_json = self._choice.job, self._shared.json
        if not self.is_stored:
            started = start()
            if self._shared.detach:
                finish(started, True, as_json, str)
                return None
            result, job = wait(started), started.id
            for line in (*result.get("warnings", ()), summary.format_map(result)):
                note(line)
        job = results.show(*names, job=job).job
        filters = {"job": job, "where": self._choice.where, "containing": self._choice.containing}
        if self._shared.count:
            count = results.count(*names, **filters)
            print_json({"job": job, "count": count}) if as_json else say(str(count))
            return None
        if self._choice.is_filter and not results.count(*names, **filters):
            note(
                f"nothing in the result of job {job} passes; metadata keys are case-sensitive, and words must be whole"
            )
        return vars(self._choice) | filters

    def _refuse(self, names: Collection[str], reason: str) -> None:
        if given := self.given(names):
            raise InputError(f"{reason}, so {given[0]} would be ignored; leave out one of the two")
