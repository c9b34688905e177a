"""`nearsay demo`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Typer

from nearsay.cli import corpus, index, report
from nearsay.cli import options as o
from nearsay.cli.output import print_table, say
from nearsay.cli.query import print_hits
from nearsay.cli.runs import write
from nearsay.cli.waiting import finish, wait
from nearsay.errors import InputError

if TYPE_CHECKING:
    from nearsay.client import Client

app = Typer()

NAME = "made-up-tickets"
QUERY = "my package has not arrived"
NEW_TICKET = "you billed me twice"
_TICKETS = Path(__file__).with_name("made_up_tickets.csv")


@app.command()
def demo() -> None:
    """Search, group and label some made-up support tickets, and write a report. A second run is harmless."""
    client = o.client()
    _heading("1. Store and index 40 support tickets. They are made up, and so are their teams")
    finish(client.corpora.add_files(NAME, _TICKETS), False, False, corpus.changes)
    if NAME in client.corpora.show(NAME).indexes:
        say(f"index {NAME} is built already")
    else:
        finish(client.indexes.build(NAME, corpus=NAME), False, False, index.built)

    _heading(f'2. Search for "{QUERY}"')
    print_hits(client.search(NAME, QUERY, 3))
    _heading("   Why the first? Each word's share of its score:")
    print_hits(client.search(NAME, QUERY, 1, explain=True))

    _heading("3. Find duplicates. The ticket about order 4471 is not one of 4417")
    wait(client.duplicates.find(NAME, threshold=0.8))
    members = client.duplicates.list(NAME)
    print_table(("group", "id", "text"), ((each.representative, each.id, each.text) for each in members))

    _heading(f'4. Choose a team for a new ticket, "{NEW_TICKET}"')
    answer = client.classify(NAME, NEW_TICKET, label="team")
    say(f"{answer.label}, because it is most like these:")
    print_table(("score", "id", "text"), ((each.score, each.id, each.text) for each in answer.evidence[:3]))

    _heading("5. Check the scores against people's ratings of real texts, the Lee news set, and write a report")
    _write_report(client)

    _heading(f"Next, `{_command()} serve` shows all this in a browser. Or try a CSV, Excel or text file of your own:")
    for arguments in (
        "corpus add tickets tickets.csv",
        "index build tickets --corpus tickets",
        'search tickets "my card never arrived" --explain',
        """sql "SELECT * FROM nearsay.search('tickets', 'my card never arrived')\"""",
        "down",
    ):
        say(f"  {_command()} {arguments}")


def _write_report(client: "Client") -> None:
    runs = wait(client.evaluate("lee", measures=["blend", "overlap"]))["runs"]
    by_meaning, by_spelling = (client.runs.show(run).pearson for run in runs)
    say(f"correlation {by_meaning:.2f}, where 1 is perfect; counting shared words gets {by_spelling:.2f}")
    sys.stdout.flush()
    page = client.reports.render(client.reports.create(runs, title="The demo: the Lee news texts").id)
    try:
        write(page, Path(report.FILE).absolute())
    except InputError:
        say(f"this folder cannot be written to; `{_command()} report --output FILE` writes the report elsewhere")


def _heading(line: str) -> None:
    say()
    say(line)
    sys.stdout.flush()


def _command() -> str:
    """Return what the user must type to run nearsay, which under `make demo` is not on their path."""
    if Path(sys.argv[0]).name != "nearsay":
        return f"{shlex.quote(sys.executable)} -m nearsay"
    on_path = shutil.which("nearsay")
    return "nearsay" if on_path and Path(on_path).samefile(sys.argv[0]) else shlex.quote(sys.argv[0])
