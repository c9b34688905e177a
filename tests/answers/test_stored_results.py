"""What the four tasks share: their stored results are kept, filtered, sorted, counted, paged and erased alike."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import pytest

import nearsay
import toy_teacher
from nearsay import limits
from nearsay.jobs.run import run_step
from nearsay.search import engine

TICKETS = [{**row, "odd": n % 2} for n, row in enumerate(toy_teacher.tickets(45))]
COPIES = [{**row, "id": f"copy{n}-{row['id']}"} for at, row in enumerate(TICKETS[:12]) for n in range(1 + at % 3)]
REWORDED = [{**row, "id": f"more-{row['id']}", "text": f"{row['text']} thanks"} for row in TICKETS[8:20]]
ASKED = [{**row, "odd": n % 2} for n, row in enumerate(toy_teacher.tickets(30, seed=1))]


@dataclass(frozen=True)
class Task:
    """`group` is what makes rows large together, and `certainty` is lowest for the most doubtful."""

    api: str
    command: str
    start: object
    group: object
    certainty: object

    def names(self, name):
        return (name, f"{name}-asked") if self.api == "matches" else (name,)

    def run(self, client, name):
        job = self.start(getattr(client, self.api), *self.names(name))
        job.wait(120)
        return job.id

    def units(self, client, name, **chosen):
        """What a page goes by, each as a list of rows."""
        api = getattr(client, self.api)
        rows = list((api.texts if self.api == "topics" else api.list)(*self.names(name), **chosen))
        return [list(same) for _, same in groupby(rows, self.group if self.api == "duplicates" else id)]

    def doubt(self, row):
        value = getattr(row, self.certainty)
        return abs(value - 0.5) if self.certainty == "probability" else value

    def count(self, client, name, **chosen):
        api = getattr(client, self.api)
        return (api.count_texts if self.api == "topics" else api.count)(*self.names(name), **chosen)


TASKS = [
    Task("duplicates", "duplicates", lambda api, x: api.find(x, threshold=0.8), lambda r: r.representative, "score"),
    Task("matches", "match", lambda api, *names: api.find(*names), lambda r: r.match_id, "probability"),
    Task("topics", "topics", lambda api, x: api.find(x, topics=4), lambda r: r.topic, "score"),
    Task(
        "classifications", "classify", lambda api, x: api.find(x, ASKED, label="team"), lambda r: r.label, "confidence"
    ),
]
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.api)


def filled(live, name):
    live.client.corpora.add(f"{name}-asked", ASKED)
    return live.indexed(name, TICKETS + COPIES + REWORDED)


@pytest.fixture(scope="module")
def stored(live):
    name = filled(live, "stored-results")
    for task in TASKS:
        task.run(live.client, name)
    return name


def words(row):
    texts = (getattr(row, field, None) for field in ("text", "match_text", "query", "label"))
    return " ".join(filter(None, texts)).split()


@each_task
def test_filters_counts_and_pages_agree_with_the_whole_list(client, stored, task):
    whole = task.units(client, stored)
    for chosen, passes in (
        ({}, lambda row: True),
        ({"where": {"odd": 1}}, lambda row: row.metadata["odd"] == 1),
        ({"containing": "HELP, today"}, lambda row: {"help", "today"} <= {*words(row)}),
        ({"where": {"odd": 0}, "containing": "order"}, lambda row: not row.metadata["odd"] and "order" in words(row)),
    ):
        expected = [unit for unit in whole if any(map(passes, unit))]
        assert 0 < len(expected) < len(whole) or not chosen
        assert task.units(client, stored, **chosen) == expected
        assert task.count(client, stored, **chosen) == len(expected)
        assert task.units(client, stored, **chosen, limit=2, offset=1) == expected[1:3]


@each_task
def test_the_most_doubtful_or_the_largest_come_first(client, stored, task):
    whole = task.units(client, stored)
    sizes = Counter(task.group(row) for unit in whole for row in unit)
    for sort, key in (
        ("doubtful", lambda unit: min(task.doubt(row) for row in unit)),
        ("largest", lambda unit: -sizes[task.group(unit[0])]),
    ):
        found = task.units(client, stored, sort=sort)
        assert [*map(key, found)] == sorted(map(key, whole))
        assert len({*map(key, found)}) > 1
        assert task.units(client, stored, sort=sort, limit=3, offset=2) == found[2:5]


def test_topics_are_chosen_by_their_texts(client, stored):
    texts = list(client.topics.texts(stored))
    holding = sorted({text.topic for text in texts if text.id == TICKETS[0]["id"]})
    assert [each.topic for each in client.topics.list(stored, where={"$id": TICKETS[0]["id"]})] == holding
    scores = {topic: [text.score for text in texts if text.topic == topic] for topic in range(1, 5)}
    loosest = sorted(scores, key=lambda topic: sum(scores[topic]) / len(scores[topic]))
    assert [each.topic for each in client.topics.list(stored, sort="doubtful")] == loosest
    assert client.topics.count(stored) == 4


@each_task
def test_the_command_reads_as_python_does_and_refuses_what_it_would_ignore(live, stored, task):
    command, api = (task.command, *task.names(stored)), getattr(live.client, task.api)
    job = api.show(*task.names(stored)).job
    counted = api.count(*task.names(stored), where={"odd": 1}, containing="help")
    assert live.json(*command, "--job", job, "--where", '{"odd": 1}', "--containing", "help", "--count") == {
        "job": job, "count": counted
    }  # fmt: skip
    written = live.run(*command, "--stored", "--sort", "doubtful", "--limit", 2, "--output", "-", "--json").stdout
    first = [row for unit in task.units(live.client, stored, sort="doubtful", limit=2) for row in unit]
    assert [json.loads(line)["id"] for line in written.splitlines()] == [
        getattr(r, "id", 0) or r.query_id for r in first
    ]
    ignored = {"duplicates": "--threshold=0.9", "match": "-k1", "topics": "--topics=4", "classify": "--no-correct"}
    assert "would be ignored" in live.refusal(*command, "--stored", ignored[task.command])


def test_a_wrong_choice_is_named(client, stored):
    for chosen, cause in (
        ({"sort": "best"}, "doubtful, largest"),
        ({"limit": -1}, "from 0"),
        ({"containing": "?!"}, "no words"),
        ({"where": {"odd": {"$near": 1}}}, "filter"),
    ):
        with pytest.raises(nearsay.InputError, match=cause):
            list(client.duplicates.list(stored, **chosen))
    with pytest.raises(nearsay.NotFoundError, match="from job"):
        client.topics.list(stored, job=client.duplicates.show(stored).job)


def test_each_task_keeps_its_newest_results_until_the_corpus_is_dropped(live, name):
    client = live.client
    filled(live, name)
    for task in TASKS:
        api, names = getattr(client, task.api), task.names(name)
        task.run(client, name)
        jobs = [api.show(*names).job, *(task.start(api, *names).id for _ in range(limits.KEPT_RESULTS))]
        for job in jobs:
            client.jobs.get(job).wait(120)
        with pytest.raises(nearsay.NotFoundError):
            api.show(*names, job=jobs[0])
        assert task.units(client, name, job=jobs[1]) == task.units(client, name)
        assert api.show(*names).job == jobs[-1]
    client.indexes.drop(name)
    client.corpora.drop(name)
    assert live.sql("SELECT FROM nearsay.result_row WHERE job NOT IN (SELECT job FROM nearsay.result)") == []
    assert live.sql("SELECT FROM nearsay.result WHERE job = %s", jobs[-1]) == []


def test_rows_outlive_other_metadata_and_leave_with_their_texts(live, name):
    client = live.client
    filled(live, name)
    jobs = [task.run(client, name) for task in TASKS]

    def shown():
        return [[(task.group(row), words(row)) for unit in task.units(client, name) for row in unit] for task in TASKS]

    def named(ids):
        statement = "SELECT DISTINCT job FROM nearsay.result_row WHERE job = ANY (%s) AND id = ANY (%s) ORDER BY job"
        return [row["job"] for row in live.sql(statement, jobs, ids)]

    before, rows = shown(), TICKETS + COPIES + REWORDED
    client.corpora.add(name, [{**row, "status": "closed"} for row in rows]).wait(120)
    client.corpora.add(f"{name}-asked", [{**row, "status": "closed"} for row in ASKED]).wait(120)
    assert shown() == before
    assert next(client.matches.list(name, f"{name}-asked")).match_metadata["status"] == "closed"
    removed, reworded = [row["id"] for row in TICKETS[:20:2]], [row["id"] for row in TICKETS[1:20:2]]
    assert named(removed) == named(reworded) == jobs
    client.corpora.remove(name, removed).wait(120)
    client.corpora.add(name, [{"id": id, "text": "something else", "team": "red"} for id in reworded]).wait(120)
    assert named(removed + reworded) == []
    assert "else" not in str(shown())


def test_a_label_leaves_the_stored_answers_with_its_last_text(live, name):
    client = live.client
    rare = [{"id": f"rare{n}", "text": f"apple lake {'ocean ' * n}", "team": "confidential"} for n in range(2)]
    live.indexed(name, TICKETS + rare)
    job = client.classifications.start(name, ["apple lake", "apple river", "lemon"], label="team")
    job.wait(120)

    def labels():
        return [answer.label for answer in client.classifications.list(name)]

    def is_kept():
        return "confidential" in str(live.sql("SELECT * FROM nearsay.result_row WHERE job = %s", job.id))

    before = labels()
    assert before[0] == "confidential"
    client.corpora.remove(name, ["rare0"]).wait(120)
    client.corpora.add(name, [{**row, "team": row["team"].upper()} for row in TICKETS]).wait(120)
    assert labels() == before
    client.corpora.remove(name, ["rare1"]).wait(120)
    assert (labels(), is_kept()) == ([None, *(None if x == "confidential" else x for x in before[1:])], False)
    assert before[2] == "blue"


def test_a_job_classifies_by_the_labels_that_it_started_with(fresh, monkeypatch):
    """The worker is this process, so that the corpus can be relabelled between two of the job's steps."""
    monkeypatch.setattr(engine, "QUERIES", 10)
    idle = fresh()
    client = idle.client

    def run(jobs="true", steps=1000):
        ready = f"SELECT id FROM nearsay._ready_step WHERE {jobs} ORDER BY id LIMIT 1"
        for _ in range(steps):
            with client._service.db.snapshot() as tx:
                if (step := tx.optional(int, ready)) is None:
                    return
            run_step(client._service, step, "test")

    client.corpora.add("routing", TICKETS)
    client.indexes.build("routing", corpus="routing")
    run()
    expected = client.classify_many("routing", [row["text"] for row in ASKED], label="team", where={"odd": 1})
    job = client.classifications.start("routing", ASKED, label="team", where={"odd": 1})
    run(steps=2)
    client.corpora.add("routing", [{**row, "team": "merged", "odd": 1} for row in TICKETS])
    run(f"job_id <> {job.id}")
    assert client.classify("routing", "apple", label="team").label == "merged"
    assert not job.status().finished_at
    run()
    found = list(client.classifications.list("routing"))
    assert [(a.label, a.evidence[0].id) for a in found] == [(a.label, a.evidence[0].id) for a in expected]
    assert [a.confidence for a in found] == pytest.approx([a.confidence for a in expected], abs=2e-4)


def test_match_looks_up_only_the_left_texts_that_pass_a_filter(client, stored, name):
    client.corpora.add(name, ASKED)
    assert client.matches.find(name, stored, where={"odd": 1}, within="team").wait(120)["texts"] == len(ASKED) // 2
    matches = list(client.matches.list(name, stored))
    assert [match.id for match in matches] == [row["id"] for row in ASKED[1::2]]
    assert all(match.metadata["team"] == match.match_metadata["team"] for match in matches)
    with pytest.raises(nearsay.InputError, match="passes the filter on 'Odd'; its keys are"):
        client.matches.find(name, stored, where={"Odd": 1})
