import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import toy
from deployment import eventually
from evaluation import graded
from nearsay import ConflictError, InputError, JobError
from nearsay.schedules.due import fire_due

NEVER_SOON = "0 0 29 2 *"


@pytest.fixture(scope="module")
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.received, server.status = [], 204
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def site(fresh_for_module, webhook):
    """A deployment with a webhook, a worker and two beats."""
    made = fresh_for_module(WEBHOOK_URL=f"http://127.0.0.1:{webhook.server_port}/hooks/s3cret")
    made.start_worker()
    made.start("beat")
    made.start("beat")
    made.client.datasets.add("graded", graded.pairs())
    return made


def fired(site, name):
    return site.client.schedules.run(name).wait(90)


def fired_by_beat(site, name):
    """As if every process had been down for three of its times."""
    firings = "SELECT id FROM nearsay.jobs WHERE kind = 'schedule.run' AND arguments ->> 'name' = %s ORDER BY id"
    earlier = len(site.sql(firings, name))
    site.sql("UPDATE nearsay.schedule SET next_at = now() - interval '13 years' WHERE name = %s", name)
    result = site.client.jobs.get(eventually(lambda: site.sql(firings, name)[earlier:])[0]["id"]).wait(90)
    assert len(site.sql(firings, name)) == earlier + 1
    return result


def described(site, name):
    return next(schedule for schedule in site.client.schedules.list() if schedule.name == name)


def current(versions, name):
    return versions.show(name).version


def test_report_works_with_no_earlier_step(fresh):
    site = fresh()
    site.start_worker()
    done = site.run("report")
    space = f"default@{site.client.spaces.show('default').version}"
    assert done.stdout.startswith("report 1, nothing flagged: The scores agree with people’s at 0.")
    assert f"{space} with blend has pooled Pearson 0.6" in done.stdout
    assert "Worst pairs" in (site.folder / "nearsay-report.html").read_text()


def test_beat_and_worker_rebuild_a_space_made_worse_and_hold_it_back_on_every_firing(site, webhook, name):
    client = site.client
    client.corpora.add(name, graded.records(300, words=8))
    client.spaces.build(name, corpus=name, dimensions=100)
    client.indexes.build(name, corpus=name, space=name).wait(90)
    client.schedules.add(name, NEVER_SOON, dataset="graded", space=name, index=name, rebuild=True)
    client.corpora.add(name, toy.records(300, seed=1)).wait(60)

    results = [fired_by_beat(site, name) for _ in range(2)]
    for result in results:
        assert result["flagged"]
        assert result["verdict"].startswith(f"{name}@2 is significantly worse than {name}@1")
    assert (current(client.spaces, name), current(client.indexes, name)) == (1, 1)
    assert [index.space for index in client.indexes.list() if index.name == name] == [f"{name}@1", f"{name}@2"]
    assert [sent["report"] for sent in webhook.received if sent["schedule"] == name] == [r["report"] for r in results]
    # A later report on something else hides nothing.
    graded.evaluated(client, "graded")
    checked = site.run("report", "--check")
    assert (checked.returncode, f"schedule {name} is flagged" in checked.stderr) == (3, True)

    client.corpora.add(name, graded.records(300, words=8)).wait(60)
    assert fired(site, name)["promoted"] == [f"space {name}@3", f"index {name}@3"]
    assert (client.indexes.show(name).space, described(site, name).accepted) == (f"{name}@3", f"{name}@3")
    assert site.run("report", "--check", "--schedule", name).returncode == 0

    client.indexes.rollback(name)
    client.spaces.rollback(name)
    assert not fired(site, name)["flagged"]
    assert (current(client.spaces, name), client.indexes.show(name).space) == (1, f"{name}@1"), "a rollback was undone"
    assert site.leftovers() == []


def test_a_held_back_index_is_judged_by_its_searches_and_promoting_it_accepts_it(site, name):
    client = site.client
    graded.import_space(site, name)
    site.indexed(name, graded.records(), space=name)
    client.schedules.add(name, NEVER_SOON, space=name, index=name, label="topic", sample=20, rebuild=True)
    graded.import_space(site, name, spoiled=1)
    result = fired(site, name)
    assert result["verdict"].startswith(f"{name}@2 is significantly worse than {name}@1: nDCG")
    assert current(client.indexes, name) == 1
    assert f"To accept it: nearsay index promote {name}@2" in client.reports.render(result["report"], "markdown")
    client.indexes.promote(name)
    assert not fired(site, name)["flagged"]
    assert described(site, name).accepted == f"{name}@2"


def test_an_index_that_its_changing_texts_make_worse_is_flagged_until_accepted(site, name):
    client = site.client
    site.indexed(name, graded.records(), space=graded.import_space(site, name))
    client.datasets.add_queries(name, {r["text"]: r["topic"] for r in graded.records(12, seed=2)}).wait(60)
    client.schedules.add(name, NEVER_SOON, dataset=name, index=name, label="topic")
    assert not fired(site, name)["flagged"]
    client.corpora.add(name, [{**r, "id": f"x{r['id']}", "topic": "spam"} for r in graded.records()]).wait(60)
    assert [fired(site, name)["flagged"] for _ in range(2)] == [True, True]
    client.indexes.promote(name)
    assert not fired(site, name)["flagged"]


def test_a_worse_import_stays_flagged_through_edits_pruning_and_rollback_until_promoted(site, name):
    client = site.client
    client.datasets.add(name, graded.pairs())
    graded.import_space(site, name)
    client.schedules.add(name, NEVER_SOON, dataset=name, space=name)
    graded.import_space(site, name, spoiled=1)
    assert [fired(site, name)["flagged"] for _ in range(2)] == [True, True]
    assert current(client.spaces, name) == 2

    graded.import_space(site, name, spoiled=2)
    client.spaces.rollback(name)
    client.spaces.drop(f"{name}@1")
    client.datasets.add(name, [*graded.pairs(), *graded.pairs(10, seed=1)]).wait(60)
    client.schedules.add(name, "0 1 29 2 *", dataset=name, space=name)
    assert fired(site, name)["verdict"].startswith(f"{name}@2 is significantly worse than {name}@1")
    client.datasets.add(name, graded.pairs(seed=2)).wait(60)
    assert fired(site, name)["flagged"], "the flag went with the evidence"

    client.schedules.add(name, NEVER_SOON, dataset=name, space=name, tolerance=0.001)
    client.spaces.promote(f"{name}@2")
    assert not fired(site, name)["flagged"]
    with pytest.raises(ConflictError, match=f"used by schedule '{name}'"):
        client.datasets.drop(name)


def test_a_drop_within_the_tolerance_is_accepted(site, name):
    graded.import_space(site, name)
    site.client.schedules.add(name, NEVER_SOON, dataset="graded", space=name, tolerance=1)
    graded.import_space(site, name, spoiled=1)
    assert "within the tolerance" in fired(site, name)["verdict"]
    assert (described(site, name).accepted, described(site, name).flagged) == (f"{name}@2", False)


def test_a_firing_whose_rebuild_fails_or_whose_space_is_gone_is_flagged_too(site, name):
    client = site.client
    client.corpora.add(name, graded.records(30))
    client.spaces.build(name, corpus=name, dimensions=50).wait(60)
    client.schedules.add(name, NEVER_SOON, dataset="graded", space=name, rebuild=True)
    client.corpora.remove(name, [record["id"] for record in graded.records(30)]).wait(60)
    for cause in ("is empty", "no space named"):
        with pytest.raises(JobError, match=cause):
            fired(site, name)
        (report,) = client.reports.list(limit=1, schedule=name)
        assert report.flagged
        assert cause in report.verdict
        assert cause in client.reports.render(report.id, "markdown")
        if cause == "is empty":
            client.spaces.drop(name)
    assert "Flagged" in client.reports.render(report.id)


def test_a_failing_webhook_loses_no_report_can_be_retried_and_is_never_named(site, webhook, name):
    client = site.client
    graded.import_space(site, name)
    client.schedules.add(name, NEVER_SOON, dataset="graded", space=name)
    graded.import_space(site, name, spoiled=1)
    webhook.status = 500
    try:
        with pytest.raises(JobError, match="the webhook answered 500"):
            fired(site, name)
    finally:
        webhook.status = 204
    webhook.received.clear()
    client.jobs.get(client.jobs.list(state="failed", limit=1)[0].id).retry().wait(60)
    assert [(sent["report"], sent["flagged"]) for sent in webhook.received] == [(described(site, name).report, True)]
    assert "s3cret" not in repr(client.jobs.list()) + "".join(log.read_text() for log in site.folder.glob("*.log"))


def test_a_changed_time_takes_effect_without_a_restart(site, name):
    site.json("schedule", "add", name, "--cron", NEVER_SOON, "--time-zone", "asia/tokyo", "--dataset", "graded")
    assert described(site, name).next_at.strftime("%m-%d %H:%M") == "02-28 15:00"
    site.client.schedules.add(name, "* * * * * *", dataset="graded")
    eventually(lambda: site.client.reports.list(schedule=name))
    site.client.schedules.remove(name)
    assert name not in [schedule.name for schedule in site.client.schedules.list()]
    assert site.sql("SELECT FROM nearsay.jobs WHERE kind = 'schedule.run' AND finished_at IS NULL") == []


def test_racing_beats_record_one_firing_and_none_piles_up_behind_it(fresh):
    idle = fresh()
    for number in range(10):
        idle.client.schedules.add(f"s{number}", NEVER_SOON, dataset="lee")
    for _ in range(2):
        idle.sql("UPDATE nearsay.schedule SET next_at = now() - interval '13 years'")
        with ThreadPoolExecutor(6) as beats:
            list(beats.map(fire_due, [idle.client._service.db] * 6))
        assert sorted(job.arguments["name"] for job in idle.client.jobs.list()) == [f"s{n}" for n in range(10)]
        assert idle.sql("SELECT FROM nearsay.schedule WHERE next_at < now()") == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "nothing to evaluate on"),
        ({"dataset": "lee", "space": "default@1"}, "leave out the @"),
        ({"label": "topic"}, "name one with --index"),
        ({"dataset": "lee", "stats": "space"}, "no word counts"),
        ({"dataset": "lee", "tolerance": -1}, "tolerance is -1"),
    ],
)
def test_a_schedule_that_could_never_work_is_refused_when_added(site, name, options, cause):
    with pytest.raises(InputError, match=cause):
        site.client.schedules.add(name, NEVER_SOON, **options)


def test_runs_reports_and_flags_survive_a_dump_and_restore(site, fresh, cluster, name):
    graded.import_space(site, name)
    site.client.schedules.add(name, NEVER_SOON, dataset="graded", space=name)
    graded.import_space(site, name, spoiled=1)
    report = fired(site, name)["report"]
    # The default space's vectors would take most of the time, and have no part in this.
    dump = [cluster.program("pg_dump"), "-Fc", "-Z0", "--exclude-table-data=nearsay.space_*[dge]", site.database_url]
    restored = fresh(empty=True)
    restore = [cluster.program("pg_restore"), "--exit-on-error", "-d", restored.database_url]
    subprocess.run(restore, input=subprocess.run(dump, capture_output=True, check=True).stdout, check=True)
    old, new = site.client, restored.client
    assert (new.runs.list(), new.schedules.list()) == (old.runs.list(), old.schedules.list())
    assert new.reports.render(report, "json") == old.reports.render(report, "json")
    new.spaces.promote(name)
    assert described(restored, name).accepted == f"{name}@2"
    with pytest.raises(Exception, match="cannot be changed"):
        restored.sql("DELETE FROM nearsay.run")
