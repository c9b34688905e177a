import json
import subprocess
import sys

import openpyxl
import pytest

import nearsay
from deployment import bare_environment

NASTY = "<b>'a\"; DROP TABLE job; --%s {i}"


def test_a_file_goes_in_and_similar_texts_come_out(live, name):
    csv = 'ID;Text;Lang\n01;My card never arrived;en\n02;"Where is\nmy refund?";en\n03;Wo ist meine Karte;de\n'
    job = live.run("corpus", "add", name, "-", "--detach", input=csv).stdout.strip()
    assert live.json("jobs", "wait", job)["result"]["added"] == 3
    assert live.json("corpus", "show", name).items() >= {"name": name, "texts": 3, "revision": 1}.items()
    assert f"index {name}@1: 3 texts" in live.run("index", "build", name, "--corpus", name).stdout

    # Queries need no broker.
    found = live.json("search", name, "card not delivered", "-k", 1, "--where", '{"Lang": "en"}', BROKER_URL="")
    (hit,) = found["hits"]
    assert (found["measure"], hit["id"], hit["metadata"]) == ("blend", "01", {"Lang": "en"})
    compared = live.json("compare", "card not delivered", hit["text"], "--index", name)
    assert compared["scores"]["blend"] == pytest.approx(hit["score"], abs=0.002)
    assert compared["stats"] == "index"

    lines = live.run("search", name, "--queries", "-", "-k", 1, "--json", input="lost card\nrefund please\n").stdout
    assert [json.loads(line)["hits"][0]["id"] for line in lines.splitlines()] == ["01", "02"]
    pairs = live.run("compare", "--pairs", "-", "--measure", "overlap", "--json", input="a b\ta b\na b\tc d\n").stdout
    assert [json.loads(line)["scores"] for line in pairs.splitlines()] == [{"overlap": 1}, {"overlap": 0}]
    assert live.json("sql", f"SELECT id, 1.5 AS n FROM nearsay.search('{name}', 'refund', 1)") == [
        {"id": "02", "n": 1.5}
    ]


def test_verdicts_are_read_from_the_sheet_that_is_named(live, name, tmp_path):
    live.client.corpora.add(name, [{"id": id, "text": id} for id in "ab"]).wait()
    book = openpyxl.Workbook()
    for sheet, same in ((book.active, "no"), (book.create_sheet("Checked"), "yes")):
        sheet.append(["id", "match_id", "same"])
        sheet.append(["a", "b", same])
    book.save(tmp_path / "sheets.xlsx")
    live.run("verdicts", "add", name, "--file", tmp_path / "sheets.xlsx", "--sheet", "Checked")
    assert [verdict.same for verdict in live.client.verdicts.list(name)] == [True]
    withdrawn = live.json("verdicts", "withdraw", name, "--file", tmp_path / "sheets.xlsx", "--sheet", "Checked")
    assert withdrawn == {"withdrawn": 1}


def test_a_runs_scores_are_exported_as_json_by_subset(live, name):
    rows = "x,y,gold,part\nlost card,my card,4,a\nrefund,card,1,b\nrefund,money back,5,b\n"
    live.json("dataset", "add", name, "-", "--columns", "x, y, gold, part", "--header", input=rows)
    (run,) = live.client.evaluate(name).wait(120)["runs"]
    assert [row["gold"] for row in live.json("runs", "export", run, "--subset", "b")] == [1, 5]
    assert "no subset 'c'; choose from a, b" in live.refusal("runs", "export", run, "--subset", "c", "--json")


def test_sql_as_json_keeps_every_column_of_a_repeated_name(live):
    assert live.json("sql", "SELECT 1 AS id, 2 AS id, 3 AS id") == [{"id (1)": 1, "id (2)": 2, "id": 3}]


def test_text_stays_text_in_names_sql_and_the_terminal(live):
    text = "\x1b[2J[bold]card[/bold]\u202e '); DROP TABLE corpus; --\x9b"
    live.indexed(NASTY, [{"id": NASTY, "text": text, NASTY: NASTY}])
    shown = live.run("search", NASTY, text, "--explain", "--where", json.dumps({NASTY: NASTY})).stdout
    assert r"\x1b[2J[bold]card[/bold]\u202e" in shown and NASTY in shown
    as_json = live.run("search", NASTY, text, "--json").stdout
    assert not set("\x1b\x9b\u202e") & set(shown + as_json)
    assert json.loads(as_json)["hits"][0]["text"] == text
    assert live.sql("SELECT text FROM nearsay.similar(%s, %s)", NASTY, NASTY) == []
    live.client.indexes.drop(NASTY)
    live.client.corpora.drop(NASTY)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("corpus add mistake missing.csv", "missing.csv"),
        ("corpus add mistake empty.txt", "no texts"),
        ("corpus add mistake table.csv --text-column body", "no column 'body'"),
        ("index build mistake --corpus nowhere", "no corpus named 'nowhere'"),
        ("index build mistake --corpus emptied", "is empty"),
        ("jobs list --state done", "choose from queued, running"),
        ("search nowhere text", "no index named 'nowhere'"),
        ("search nowhere text --where {lang}", "not JSON"),
        ("search nowhere text --colour", "--colour"),
        ("sql SELEKT", "syntax error"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(live, command, cause):
    (live.folder / "empty.txt").write_text("\n\n")
    (live.folder / "table.csv").write_text("a,b\nx,y\n")
    live.client.corpora.add("emptied", [{"id": "1", "text": "x"}])
    live.client.corpora.remove("emptied", "1").wait()
    assert cause in live.refusal(*command.split())
    assert live.sql("SELECT FROM nearsay.jobs WHERE arguments ->> 'name' = 'mistake'") == []


def test_servers_that_cannot_be_used_get_one_line_without_the_password(live, tmp_path):
    line = live.refusal("corpus", "list", DATABASE_URL=f"postgresql+psycopg://me:hunter2@/db?host={tmp_path}")
    assert "cannot reach the database" in line and "hunter2" not in line
    assert "NEARSAY_EMBEDDED is never" in live.refusal("corpus", "list", DATABASE_URL="", EMBEDDED="never")


def test_a_job_is_kept_while_the_broker_is_away(fresh, name, tmp_path):
    # A running worker could send the step first, and the command would then never need the broker.
    idle = fresh()
    done = idle.run("corpus", "add", name, "-", "--detach", input="a\n", BROKER_URL=f"redis+socket://{tmp_path}/none")
    assert "cannot reach the broker" in done.stderr
    idle.start_worker()

    (job,) = idle.client.jobs.list()
    assert idle.client.jobs.get(job.id).wait(120)["added"] == 1


def test_an_ordinary_role_needs_only_the_extension_and_stays_in_its_schema(fresh):
    own = fresh(empty=True)
    database = own.sql("SELECT current_database() AS name")[0]["name"]
    own.sql(f"CREATE ROLE ordinary LOGIN; GRANT CREATE ON DATABASE {database} TO ordinary")
    url = own.database_url.replace("nearsay@", "ordinary@")
    assert "lacks pgvector" in own.refusal("migrate", DATABASE_URL=url)
    assert own.sql("SELECT FROM pg_namespace WHERE nspname = 'nearsay'") == []

    own.sql(
        "CREATE SCHEMA elsewhere; GRANT USAGE ON SCHEMA elsewhere TO PUBLIC; CREATE EXTENSION vector SCHEMA elsewhere"
    )
    own.environment["NEARSAY_DATABASE_URL"] = url
    with nearsay.Client(url, own.broker_url) as client:
        client.corpora.add("own", ["lost card", "late fee"])
        own.start_worker()
        client.indexes.build("own", corpus="own").wait(120)
        assert client.search("own", "missing card").hits[0].text == "lost card"
    assert own.sql("SELECT text FROM nearsay.search('own', 'charge', 1)") == [{"text": "late fee"}]
    schemas = "SELECT DISTINCT relnamespace::regnamespace::text AS s FROM pg_class WHERE relowner = 'ordinary'::regrole"
    assert {row["s"] for row in own.sql(schemas)} == {"nearsay", "pg_toast"}


def test_importing_starts_nothing_and_the_command_line_loads_nothing_heavy(tmp_path):
    script = "import sys, nearsay.cli.main; light = set(sys.modules); nearsay.Client(); print(*light)"
    environment = bare_environment() | {"NEARSAY_HOME": str(tmp_path / "home")}
    loaded = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert "typer" in loaded.stdout.split()
    assert not {"numpy", "psycopg", "sqlalchemy", "celery", "pydantic", "rich", "scipy"} & set(loaded.stdout.split())
    assert not (tmp_path / "home").exists()
