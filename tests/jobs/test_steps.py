"""Leases, attempts and queues."""

import json
import logging

import pytest

import nearsay
from deployment import eventually


def with_test_steps(deployment):
    (deployment.folder / "sitecustomize.py").write_text("import steps\n")
    deployment.environment["PYTHONPATH"] += f":{deployment.folder}"
    return deployment


@pytest.fixture(scope="module")
def quick(fresh_for_module):
    """Its leases last a second and a half."""
    deployment = with_test_steps(fresh_for_module(LEASE_SECONDS=1.5))
    deployment.start_worker()
    return deployment


def job_of(deployment, function, queue="short", **arguments):
    with deployment.connect() as connection, connection.transaction():
        job = connection.execute("SELECT nearsay.enqueue('duplicates') AS id").fetchone()["id"]
        connection.execute(
            "UPDATE nearsay.job_step SET name = %s, arguments = %s, queue = %s WHERE job_id = %s",
            (f"test.{function}", json.dumps(arguments), queue, job),
        )
    return deployment.client.jobs.get(job)


def test_failing_and_crashing_steps_stop_after_four_attempts_and_publish_nothing(quick):
    failing, crashing = job_of(quick, "ten_of_which_one_fails"), job_of(quick, "crash")
    with pytest.raises(nearsay.JobError, match=r"ZeroDivisionError.*tried 4 times"):
        failing.wait(60)
    with pytest.raises(nearsay.JobError, match=r"worker died.*tried 4 times"):
        crashing.wait(60)
    assert failing.status().attempts == crashing.status().attempts == 4
    eventually(lambda: quick.leftovers() == [])
    assert "half-built" not in [space.name for space in quick.client.spaces.list()]


def test_a_long_statement_keeps_its_lease_and_can_be_cancelled(quick):
    outlasting, endless = job_of(quick, "sleep_in_postgres", seconds=3), job_of(quick, "sleep_in_postgres", seconds=999)
    outlasting.wait(60)
    assert outlasting.status().attempts == 1
    sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    eventually(lambda: quick.sql(sleepers))
    assert endless.cancel().state == "cancelled"
    assert quick.sql(sleepers) == []
    with pytest.raises(nearsay.JobError, match="cancelled"):
        endless.wait()
    with pytest.raises(nearsay.ConflictError, match="already succeeded"):
        outlasting.cancel()
    with pytest.raises(nearsay.ConflictError, match="only a failed or cancelled"):
        outlasting.retry()


def test_a_step_that_a_worker_does_not_know_fails_with_the_remedy(quick):
    with pytest.raises(nearsay.JobError, match=r"no step 'test.renamed'; run the same version"):
        job_of(quick, "renamed").wait(60)


def test_a_pause_is_no_failure(quick):
    assert job_of(quick, "pause_five_times").wait(60) == {}


def test_a_statement_timeout_fails_an_index_build_which_never_shows_as_ready(quick):
    def slow_versions():
        return [index for index in quick.client.indexes.list() if index.name == "slow"]

    quick.client.corpora.add("slow", ["a text"]).wait(60)
    # The texts' last key is the one that is made to take too long.
    quick.sql("""
        CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            IF current_query() ~ 'USING\\sgin' THEN PERFORM pg_sleep(10); END IF;
        END $$;
        CREATE EVENT TRIGGER dawdle ON ddl_command_start EXECUTE FUNCTION dawdle();
        CREATE FUNCTION hurry() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.name LIKE '%add_keys' THEN SET statement_timeout = 500; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER hurry BEFORE UPDATE ON nearsay.job_step FOR EACH ROW EXECUTE FUNCTION hurry()""")
    job, states = quick.client.indexes.build("slow", corpus="slow"), set()
    with pytest.raises(nearsay.JobError, match="statement timeout"):
        job.wait(90, lambda _: states.update(index.state for index in slow_versions()))
    assert states == set()
    eventually(lambda: slow_versions() == [] and quick.leftovers() == [])
    quick.sql("""
        DROP EVENT TRIGGER dawdle; DROP TRIGGER hurry ON nearsay.job_step;
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid()""")
    assert job.retry().wait(60)["index"] == "slow@1"


def test_without_a_worker_a_wait_says_so_and_a_short_job_passes_a_long_one(fresh, caplog):
    idle = with_test_steps(fresh())
    long, short = job_of(idle, "divide", queue="long", by=1), idle.client.corpora.add("small", ["a text"])
    with caplog.at_level(logging.WARNING, "nearsay"), pytest.raises(TimeoutError):
        short.wait(3.6)
    assert "no worker is alive" in caplog.text
    idle.start("worker", "--queue", "short", "--concurrency", 1)
    assert short.wait(60)["added"] == 1
    assert long.status().state == "queued"


def test_a_job_sees_the_revision_it_pinned_and_keeps_its_inputs_from_being_dropped(quick):
    client = quick.client
    client.corpora.add("pinned", [{"id": "1", "text": "first"}, {"id": "2", "text": "second"}]).wait(60)
    # Every step after the first is held back until the corpus has changed.
    quick.sql("""
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.name LIKE '%analyse_texts' THEN NEW.not_before := 'infinity'; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER hold BEFORE INSERT ON nearsay.job_step FOR EACH ROW EXECUTE FUNCTION hold()""")
    job = client.indexes.build("pinned", corpus="pinned")
    eventually(lambda: job.status().step == "analyse texts")
    client.corpora.remove("pinned", "1")
    client.corpora.add("pinned", [{"id": "2", "text": "changed since"}, "third", "fourth"]).wait(60)
    with pytest.raises(nearsay.ConflictError, match=f"job {job.id}"):
        client.corpora.drop("pinned")
    quick.sql("DROP TRIGGER hold ON nearsay.job_step; UPDATE nearsay.job_step SET not_before = now()")
    assert job.wait(60)["texts"] == 2
    assert quick.sql("SELECT built_texts, avgtl FROM nearsay.index_version WHERE name = 'pinned'") == [
        {"built_texts": 2, "avgtl": 1}
    ]
    assert {hit.text for hit in client.search("pinned", "x").hits} == {"changed since", "third", "fourth"}
