"""Whatever a release stored opens whole: in its own home, and from a dump restored elsewhere.

These tests run from each file that imports them and names a `RELEASE`.
"""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import psutil
import psycopg
import pytest

import nearsay
from deployment import Deployment, EmbeddedDeployment, eventually
from toy_wordnet import write_wordnet

SPACY_MODEL = os.environ.get("NEARSAY_TEST_SPACY_MODEL", "")
ID_KEYS = {"report", "tuning"}
# The texts that `fill.store_results` removes and edits after their results are stored.
REMOVED, MOVED = "s0-9", "c2"


@dataclass(frozen=True)
class Filled:
    """What the release left. `seen` is what it showed of it."""

    home: EmbeddedDeployment
    dump: Path
    settings: dict
    seen: dict
    unfinished: list
    workers: list


@dataclass(frozen=True)
class Upgraded:
    """`seen` is what the present code showed at first."""

    live: Deployment
    seen: dict


@pytest.fixture(scope="module")
def release(request, unpacked):
    return unpacked(request.module.RELEASE)


@pytest.fixture(scope="module")
def filled(release, new_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    write_wordnet(folder)
    settings = {"WORDNET": folder, "SPACY_MODEL": SPACY_MODEL}
    home = EmbeddedDeployment(new_home(), folder, **settings)
    try:
        left = release.run("fill", home.environment, folder, release.number)
        seen = release.run("observe", home.environment, home.database_url, release.number)
        dump = [home.servers.program("pg_dump"), "-Fc", "-Z0", "-f", folder / "dump", home.database_url]
        subprocess.run(dump, check=True)
        yield Filled(home, folder / "dump", settings, seen, left["unfinished"], [*map(psutil.Process, left["workers"])])
    finally:
        home.close()


@pytest.fixture(scope="module")
def upgraded_home(release, filled, present):
    """The first use upgrades it."""
    seen = present.run("observe", filled.home.environment, filled.home.database_url, release.number)
    filled.home.json("up")
    return Upgraded(filled.home, seen)


@pytest.fixture(scope="module")
def upgraded_dump(release, filled, present, cluster, fresh_for_module):
    live = fresh_for_module(empty=True, **filled.settings)
    for role in ("support", "one_index", "shop_a"):
        with suppress(psycopg.errors.DuplicateObject):
            live.sql(f"CREATE ROLE {role}")
    restore = [cluster.program("pg_restore"), "--no-owner", "--exit-on-error", "-d", live.database_url, filled.dump]
    subprocess.run(restore, check=True)
    live.json("migrate")
    seen = present.run("observe", live.environment, live.database_url, release.number)
    return Upgraded(live, seen)


@pytest.fixture(params=["home", "dump"])
def upgraded(request):
    return request.getfixturevalue(f"upgraded_{request.param}")


def differences(old, new, path=""):
    """Where `new` departs from `old`. It may have more keys, and its numbers may differ by rounding."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [line for key in old for line in differences(old[key], new.get(key, "MISSING"), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [line for n in range(len(old)) for line in differences(old[n], new[n], f"{path}/{n}")]
    same = new == old or (isinstance(old, float) and new == pytest.approx(old, rel=1e-5, abs=1e-5))
    return [] if same else [f"{path}: {old!r:.200} became {new!r:.200}"]


def corrected(seen):
    """Release 2 went on showing a removed text in two results, and a duplicate's metadata as it once was."""
    if isinstance(seen, list):
        return [corrected(each) for each in seen if (each.get("id") if isinstance(each, dict) else each) != REMOVED]
    if not isinstance(seen, dict):
        return seen
    if seen.get("id") == MOVED and "representative" in seen and seen.get("metadata"):
        return seen | {"metadata": seen["metadata"] | {"shop": "moved"}}
    return {key: corrected(value) for key, value in seen.items()}


def test_everything_reads_as_it_did(filled, upgraded):
    assert [f"{part}/{key}" for part, seen in filled.seen.items() for key in seen if not seen[key]] == []
    found = [
        line
        for part, seen in filled.seen.items()
        for line in differences(corrected(seen) if part in ("results", "roles") else seen, upgraded.seen[part], part)[
            :10
        ]
    ]
    assert found == [], "\n".join(found)


def test_reports_render(filled, upgraded):
    for report in map(filled.seen["stored"]["reports"].get, ["1", "2"]):
        for format in ("html", "markdown", "json"):
            page = upgraded.live.client.reports.render(report["id"], format)
            assert report["title"] in page
            assert "ri@2" in page


def test_the_reading_role_can_still_change_nothing(upgraded):
    with upgraded.live.connect() as connection:
        connection.execute("SET ROLE support")
        for statement in ("SELECT nearsay.enqueue('index.build', '{}')", "DELETE FROM nearsay.corpus_text"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)


def test_the_followed_table_still_syncs(upgraded_home):
    live = upgraded_home.live
    live.sql("INSERT INTO tickets VALUES (4, 'written after it', 'loans'); DELETE FROM tickets WHERE id = 1")
    eventually(lambda: {hit.id for hit in live.client.search("tickets", "written").hits} == {"2", "3", "4"}, 180)
    assert live.client.search("tickets", "written", 1, where={"team": "cards"}).hits[0].id == "3"


def test_an_old_index_reads_a_new_text_as_it_read_the_old(upgraded_home):
    client = upgraded_home.live.client
    (text,) = (row["text"] for row in upgraded_home.live.sql("SELECT text FROM lost_cards WHERE id = 'm0'"))
    client.corpora.add("growing", [{"id": "again", "text": text}]).wait(180)
    scores = {hit.id: hit.score for hit in client.search("growing", "printer error", 100, exact=True).hits}
    assert scores["again"] == scores["m0"]


def test_a_job_was_left_before_every_step_that_the_release_has(release, filled):
    source = "".join(path.read_text() for path in release.roots[0].rglob("*.py"))
    if release.number == 1:
        steps = set(re.findall(r"step\.then\(\s*(\w+)", source)) - {"then"} | {"choose_words"}
    else:
        steps = set(re.findall(r'@step_named\("(.+)"\)', source)) | {"classify.calibrate"}
    left_before = {job["function"].rpartition(":")[2] for job in filled.unfinished}
    assert left_before == {"start", *(step for step in steps if SPACY_MODEL or not step.endswith("parse_texts"))}


def outcome(live, id):
    """What a job made, without the names and ids that tell it from another of its sort."""
    client, job = live.client, live.client.jobs.get(id)
    try:
        result = job.wait(180)
    except nearsay.JobError:
        assert job.status().kind == "schedule.run", job.status()
        return {"state": job.status().state, "flagged": job.status().result["flagged"]}
    made = {key: value for key, value in result.items() if isinstance(value, int | float) and key not in ID_KEYS}
    made["runs"] = [[run.measure, run.pearson, run.ndcg] for run in map(client.runs.show, result.get("runs", []))]
    if job.status().kind.startswith("space."):
        words = "SELECT word, vector::real[] FROM nearsay.word_vectors WHERE space || '@' || version = %s ORDER BY 1"
        made["words"] = live.sql(words, result["space"])
    if job.status().kind.startswith("index."):
        for measure in ("blend", "sts-query"):
            hits = client.search(result["index"], "printer error 1234", 100, measure=measure, exact=True).hits
            made[measure] = sorted([hit.id, hit.score] for hit in hits)
    if job.status().arguments.get("corpus") == "filed":
        made["through cells"] = [[hit.id, hit.score] for hit in client.search(result["index"], "card1 fee2", 3).hits]
    return made | {"stored": [[asdict(row) | {"index": None} for row in rows] for rows in stored_by(client, job)]}


def stored_by(client, job):
    """Yields lists of rows, for the kinds of job that store their results."""
    kind, given = job.status().kind, job.status().arguments
    if kind == "match":
        yield client.matches.list(given["left"], given["right"], job=job.id)
    elif kind == "topics":
        yield client.topics.list(given["index"], job=job.id)
        yield client.topics.texts(given["index"], job=job.id)
    elif kind == "classify":
        yield client.classifications.list(given["index"], job=job.id)
    elif kind == "calibrate":
        yield [client.classify(given["index"], "apple please", label=given["label"])]
    elif kind == "duplicates":
        yield client.duplicates.list(given["index"])


def test_unfinished_jobs_end_as_they_would_have(filled, upgraded_home):
    live = upgraded_home.live

    @cache
    def undisturbed(model):
        """The upgrade starts a match again, and the present code ranks by a model that the releases lack."""
        status = live.client.jobs.get(model).status()
        return outcome(live, live.client.matches.find(**status.arguments).id if status.kind == "match" else model)

    expected = {f"{job['label']} before {job['function']}": undisturbed(job["model"]) for job in filled.unfinished}
    found = {f"{job['label']} before {job['function']}": outcome(live, job["job"]) for job in filled.unfinished}
    assert all(rows for made in expected.values() for rows in made.get("stored", ()))
    assert (wrong := [line for key in expected for line in differences(expected[key], found[key], key)[:3]]) == [], (
        "\n".join(wrong)
    )
    eventually(lambda: live.leftovers() == [])


def test_the_workers_of_the_release_are_replaced(filled, upgraded_home):
    assert len(filled.workers) == 3
    assert [worker for worker in filled.workers if worker.is_running() and worker.status() != "zombie"] == []


def test_the_schema_equals_a_fresh_one(release, upgraded, fresh):
    statement = Path(__file__).with_name("schema.sql").read_text()
    new, old = ({row["line"] for row in live.sql(statement)} for live in (fresh(), upgraded.live))
    assert any("FUNCTION nearsay.search(" in line for line in new)
    # A function that has gained an argument stays under another name, for the user's own views that call it.
    called = "search" if release.number == 1 else "(search|classify)"
    assert [
        line for line in old - new if not re.match(rf"CREATE OR REPLACE FUNCTION nearsay\._former_{called}_", line)
    ] == []
    assert new <= old
