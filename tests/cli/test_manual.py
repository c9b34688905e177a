"""The manual's examples run as written, and its links lead somewhere."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from psycopg.errors import UniqueViolation

from deployment import TESTS, eventually

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.fixture(scope="module")
def readme(fresh_for_module):
    """A deployment in which the README's commands have been run, and what they printed."""
    live = fresh_for_module()
    live.start_worker()
    (live.folder / "docs").symlink_to(ROOT / "docs")
    live.environment["PATH"] = f"{Path(sys.executable).parent}:{live.environment['PATH']}"
    script = "\n".join(re.findall(r"^nearsay .*", "".join(blocks("README.md", "sh")), re.MULTILINE))
    return live, run(live, "bash", "-ec", script)


def run(live, *command):
    done = subprocess.run(command, env=live.environment, cwd=live.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme_prints_what_it_shows(readme):
    live, printed = readme
    assert blocks("README.md", "text")[0] in printed
    assert "1001" in run(live, sys.executable, "-c", blocks("README.md", "python")[0])
    assert live.sql(blocks("README.md", "sql")[0])[0]["id"] == "1001"


def test_the_python_page_runs(readme):
    assert "printer printer" in run(readme[0], sys.executable, "-c", blocks("docs/python.md", "python")[0])


def test_the_fitting_page_runs(readme):
    live, _ = readme
    assert "from 10 texts with 3 labels" in run(live, "bash", "-ec", blocks("docs/fitting.md", "sh")[0])
    assert "3 labels" in run(live, sys.executable, "-c", blocks("docs/fitting.md", "python")[0])
    (job,) = live.sql(blocks("docs/fitting.md", "sql")[0])
    assert live.client.jobs.get(job["enqueue"]).wait(60)["space"] == "routing@3"


def test_the_evaluation_page_runs(readme):
    live, _ = readme
    assert "schedule nightly runs next" in run(live, "bash", "-ec", blocks("docs/evaluation.md", "sh")[0])
    assert "Worst pairs" in (live.folder / "nearsay-report.html").read_text()


@pytest.mark.parametrize(
    ("page", "from_python"), [("docs/match.md", "match_text='Ann Lee'"), ("docs/topics.md", "password")]
)
def test_a_recipe_prints_what_it_shows(readme, page, from_python):
    live, _ = readme
    printed = run(live, "bash", "-ec", blocks(page, "sh")[0])
    assert re.sub(r"0\.\d+", "", blocks(page, "text")[0]) in re.sub(r"0\.\d+", "", printed)
    assert from_python in run(live, sys.executable, "-c", blocks(page, "python")[0])
    assert len(live.sql(blocks(page, "sql")[0])) > 2


def test_the_help_centre_recipe_finds_the_article_and_gives_its_passage_to_a_model(readme):
    live, _ = readme
    assert "billing/refunds.md" in run(live, "bash", "-ec", blocks("docs/articles.md", "sh")[0])
    context = run(live, sys.executable, "-c", blocks("docs/articles.md", "python")[0])
    assert context.startswith("[billing/refunds.md]") and "five working days" in context
    assert live.sql(blocks("docs/articles.md", "sql")[0])[0]["id"] == "billing/refunds.md"


def test_the_routing_recipe_routes_all_but_the_stray_ticket(readme):
    live, _ = readme
    printed = run(live, "bash", "-ec", blocks("docs/routing.md", "sh")[0])
    assert re.sub(r"0\.\d+", "", blocks("docs/routing.md", "text")[0]) in re.sub(r"0\.\d+", "", printed)
    routed = {row["id"]: row["routed_to"] for row in live.sql(blocks("docs/routing.md", "sql")[0])}
    assert routed == {37: "shipping", 38: "billing", 39: "account", 40: None}
    assert re.search("account.*billing", run(live, sys.executable, "-c", blocks("docs/routing.md", "python")[0]), re.S)
    run(live, "bash", "-ec", blocks("docs/routing.md", "sh")[1])
    assert {each.id for each in live.client.labels.next.list("support")} == {"37", "38", "39", "40"}


def test_the_duplicates_recipe_gives_the_tables_own_ids(readme):
    live, _ = readme
    run(live, "bash", "-ec", blocks("docs/duplicates.md", "sh")[0])
    found = [{row["id"], row["duplicate_of"]} for row in live.sql(blocks("docs/duplicates.md", "sql")[0])]
    assert {13, 14} in found and {29, 30} in found


def test_the_trigger_refuses_a_duplicate_of_an_indexed_row_and_of_one_just_inserted(readme):
    live, _ = readme
    live.sql(blocks("docs/duplicates.md", "sql")[1])
    insert = "INSERT INTO public.request (id, body) VALUES (%s, %s)"
    (old,) = live.sql("SELECT body FROM public.request WHERE id = 1")
    with pytest.raises(UniqueViolation, match=r"repeats request 1\b"):
        live.sql(insert, 100, old["body"].upper())
    with ThreadPoolExecutor(3) as writers:
        tries = [writers.submit(live.sql, insert, 101 + n, "The zebra ate my invoice" + "!" * n) for n in range(3)]
    assert sorted(type(each.exception()).__name__ for each in tries) == ["NoneType", *["UniqueViolation"] * 2]
    live.sql(insert, 104, "Do you sell gift cards?")


def test_every_query_of_the_sql_page_returns_rows(readme):
    live, _ = readme
    with live.connect() as connection:
        for statement in filter(str.strip, "".join(blocks("docs/sql.md", "sql")).split(";\n")):
            cursor = connection.execute(statement)
            assert cursor.description is None or cursor.fetchall(), statement
    eventually(lambda: "faq" in [index.name for index in live.client.indexes.list()])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
