import subprocess

import pytest

import nearsay
import toy
import toy_cells
from deployment import eventually


def test_a_dump_restores_whole_and_goes_on_working(fresh, cluster, tmp_path):
    old = fresh()
    old.start_worker()
    old.sql("CREATE TABLE tickets (id int PRIMARY KEY, text text); INSERT INTO tickets VALUES (1, 'lost card')")
    old.client.corpora.follow("tickets", "tickets")
    old.client.corpora.add("toy", toy.records(200, seed=1))
    old.client.spaces.build("toy", corpus="toy", method="ri")
    old.client.indexes.build("tickets", corpus="tickets")
    old.client.indexes.build("toy", corpus="toy", space="toy").wait(120)
    toy_cells.build(old, "filed")
    old.client.corpora.add("filed", toy_cells.LATER[1:]).wait(120)
    old.client.evaluate("lee").wait(120)
    old.json("schedule", "add", "nightly", "--cron", "0 3 * * *", "--dataset", "lee")
    eventually(lambda: not old.sql("SELECT FROM nearsay.jobs WHERE finished_at IS NULL"))
    for process in old.processes:
        old.kill(process)
    unfinished = old.client.corpora.add("late", ["accepted before the dump"])

    new = fresh(empty=True)
    dump = tmp_path / "dump"
    subprocess.run([cluster.program("pg_dump"), "-Fc", "-Z0", "-f", dump, old.database_url], check=True)
    subprocess.run([cluster.program("pg_restore"), "--exit-on-error", "-d", new.database_url, dump], check=True)

    def everything(deployment):
        client, measures = deployment.client, ("blend", "sts", "sts-query")
        return (
            [client.search("toy", "card1 fee2", measure=measure, exact=True) for measure in measures],
            deployment.sql("SELECT * FROM nearsay.search('tickets', 'missing card', exact => true)"),
            [toy_cells.nearest(deployment, "filed", record) for record in (toy_cells.RECORDS[0], toy_cells.LATER[1])],
            client.runs.list(),
            client.schedules.list(),
        )

    assert all(everything(old))
    assert everything(new) == everything(old)
    new.start_worker()
    new.start("beat")
    assert new.client.jobs.get(unfinished.id).wait(120)["added"] == 1
    new.sql("INSERT INTO tickets VALUES (2, 'late fee')")
    eventually(lambda: new.client.search("tickets", "fee").hits[0].id == "2")
    new.client.corpora.add("filed", toy_cells.LATER[:1]).wait(120)
    assert toy_cells.nearest(new, "filed", toy_cells.LATER[0])[0] == "later0"


def test_a_schema_newer_than_the_code_is_refused(fresh):
    newer = fresh()
    newer.sql("UPDATE nearsay.alembic_version SET version_num = '9999'")
    with pytest.raises(nearsay.UnavailableError, match=r"newer than this nearsay.*upgrade"):
        newer.client.corpora.list()
    assert "newer than this nearsay" in newer.refusal("migrate")
