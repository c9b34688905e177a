import itertools
from collections import Counter
from datetime import date

import pandas
import pytest

import nearsay
from nearsay.jobs.run import run_step
from nearsay.topics import job as topics_job

SUBJECTS = {
    "card": ("card", ["lost", "stolen", "blocked", "expired", "declined"], ["debit", "credit", "visa", "bank"]),
    "printer": ("printer", ["jammed", "toner", "ink", "cartridge"], ["paper", "laser", "inkjet", "scanner"]),
    "flight": ("flight", ["delayed", "luggage", "boarding"], ["airport", "airline", "plane", "pilot"]),
}
# Flights are all recent, and the other subjects are spread evenly.
PILE = [
    {
        "id": f"{subject}-{n:02}",
        "text": f"the {kind} {noun} {trouble}",
        "subject": subject,
        "day": "2025-03-01T09:00" if subject == "flight" or n % 4 == 0 else "2025-01-15",
    }
    for subject, (noun, troubles, kinds) in SUBJECTS.items()
    for n, (trouble, kind) in enumerate(itertools.product(troubles, kinds))
]
EXTRAS = [{"id": "none", "text": "???", "subject": "100%"}, {"id": "copy", "text": PILE[0]["text"], "subject": "card"}]


@pytest.fixture(scope="module")
def pile(live):
    return live.indexed("topics-pile", PILE + EXTRAS)


def test_a_pile_falls_into_its_subjects(live, pile):
    printed = live.json("topics", pile, "--output", "topics.parquet")
    assert [(topic["topic"], topic["size"], topic["words"][0]) for topic in printed] == [
        (1, 21, "card"), (2, 16, "printer"), (3, 12, "flight")
    ]  # fmt: skip
    for topic in printed:
        assert "the" not in topic["words"]
        assert len({text for text in topic["examples"] if topic["words"][0] in text}) == 3
    written = pandas.read_parquet(live.folder / "topics.parquet")
    assert Counter(zip(written.subject, written.topic.fillna(0), strict=True)) == {
        ("card", 1): 21, ("printer", 2): 16, ("flight", 3): 12, ("100%", 0): 1
    }  # fmt: skip
    assert list(written[written.topic == 2].text[:3]) == printed[1]["examples"]
    assert live.sql(f"SELECT {', '.join(printed[0])} FROM nearsay.topics WHERE index = %s", pile) == printed
    assert "topic 3, 12 texts: flight" in live.run("topics", pile, "--stored").stdout


def test_a_filter_and_a_number_are_obeyed(client, pile):
    job = client.topics.find(pile, topics=5, where={"subject": {"$in": ["card", "100%"]}, "day": {"$ne": "2025-03-01"}})
    assert job.wait(120) == {"index": f"{pile}@1", "topics": 5, "texts": 16}
    sizes = {topic.topic: topic.size for topic in client.topics.list(pile)}
    texts = pandas.DataFrame(client.topics.texts(pile))
    assert Counter(texts.topic.dropna()) == sizes
    assert "card-00" not in set(texts.id)
    assert [text.id for text in client.topics.texts(pile, topic=1, limit=2, offset=1)] == [*texts[texts.topic == 1].id][
        1:3
    ]
    with pytest.raises(nearsay.NotFoundError, match="1 to 5"):
        list(client.topics.texts(pile, topic=6))


def test_a_subject_with_only_recent_texts_is_new(client, pile):
    client.topics.find(pile, topics=3, date_key="day", since=date(2025, 3, 1)).wait(120)
    found = [(topic.recent, topic.growth, topic.trend) for topic in client.topics.list(pile)]
    assert found == [
        (5, round(5 / 21 / (15 / 27), 2), "steady"),
        (4, round(4 / 21 / (12 / 27), 2), "steady"),
        (12, None, "new"),
    ]


def test_mistakes_are_refused_before_a_job_is_made(live, client, name):
    live.indexed(name, PILE[:6] + EXTRAS)
    for options, cause in (
        ({"topics": 7}, "7 topics are more than the 6 different texts"),
        ({"topics": 0}, "topics"),
        ({"where": {"Subject": "card"}}, "'Subject'; its keys are 'day', 'subject'"),
        ({"where": {"subject": "100%"}}, "none of the texts has a word"),
        ({"since": "2025-02-01"}, "both --date-key and --since"),
        ({"date_key": "day", "since": "01/02/2025"}, "such as 2025-01-31"),
        ({"date_key": "date", "since": "2025-02-01"}, "'date'; its keys are"),
        ({"date_key": "subject", "since": "2025-02-01"}, "holds no dates"),
        ({"date_key": "day", "since": "2026-01-01"}, "an earlier --since"),
        ({"date_key": "day", "since": "2020-01-01"}, "a later --since"),
    ):
        with pytest.raises(nearsay.InputError, match=cause):
            client.topics.find(name, **options)
    assert "is a folder" in live.refusal("topics", name, "--output", ".")
    assert "run `nearsay topics`" in live.refusal("topics", name, "--stored")
    client.corpora.remove(name, [text["id"] for text in PILE[:6] + EXTRAS]).wait(120)
    assert "is empty" in live.refusal("topics", name)
    assert live.sql("SELECT FROM nearsay.job WHERE kind = 'topics' AND arguments ->> 'index' = %s", name) == []


def test_stored_topics_follow_removals_and_go_with_their_index(live, client, name):
    live.indexed(name, PILE)
    jobs = []
    for count in (2, 4, 5, 3):
        jobs.append(client.topics.find(name, topics=count))
        jobs[-1].wait(120)
    assert len(client.topics.list(name, job=jobs[1].id)) == 4
    typical = next(client.topics.texts(name, topic=1))
    client.corpora.remove(name, [typical.id]).wait(120)
    live.sql("CREATE ROLE topic_reader; SELECT nearsay.grant_read('topic_reader')")
    with live.connect() as connection:
        connection.execute("SET ROLE topic_reader")
        assert connection.execute("SELECT id FROM nearsay.topic_texts WHERE index = %s", [name]).rowcount == 47
        examples = connection.execute("SELECT examples FROM nearsay.topics WHERE index = %s", [name]).fetchone()
    assert len(set(examples["examples"]) - {typical.text}) == 3
    client.indexes.drop(name)
    assert live.sql("SELECT FROM nearsay.result_row WHERE job = ANY (%s)", [job.id for job in jobs]) == []


def test_texts_beyond_the_sample_are_placed_in_parts(fresh, monkeypatch):
    """The worker is this process, so that it has the small sizes."""

    monkeypatch.setattr(topics_job, "SAMPLE_BAGS", 30)
    monkeypatch.setattr(topics_job, "BAGS_PER_STEP", 20)
    idle = fresh()
    idle.client.corpora.add("pile", PILE)
    idle.client.indexes.build("pile", corpus="pile")
    job = idle.client.topics.find("pile", topics=3, date_key="day", since="2025-03-01")
    # A step that is not ready is left alone, so each round runs those that are.
    while not job.status().finished_at:
        for queued in idle.sql("SELECT id FROM nearsay.job_step WHERE state = 'queued' ORDER BY id"):
            run_step(idle.client._service, queued["id"], "test")
    assert job.wait(1)["texts"] == 48
    assert len(idle.sql("SELECT FROM nearsay.job_step WHERE name = 'topics.place'")) == 3
    assert {(text.metadata["subject"], text.topic) for text in idle.client.topics.texts("pile")} == {
        ("card", 1), ("printer", 2), ("flight", 3)
    }  # fmt: skip


def test_a_topics_words_are_content_words_as_they_were_written(live, name):
    subjects = {
        ("Passwort", "vergessen"): "Das ist der Fehler: ich habe das Passwort für {} vergessen",
        ("contraseña", "cuenta"): "Olvidé la contrase&ntilde;a de mi cuenta y no puedo entrar en {}",
        ("退款", "申请"): "我想申请退款，因为我的{}坏了",
        ("パスワード",): "{}のパスワードを忘れました",
        ("car", "die", "BMW"): "Car trouble: my BMW car will die when I drive past the {}",
    }
    live.indexed(
        name, [text.format(f"<i>{shop}</i>") for text in subjects.values() for shop in ("Ak", "Bo", "Cu", "Dy")]
    )
    live.client.topics.find(name, topics=len(subjects)).wait(120)
    found = [set(topic.words) for topic in live.client.topics.list(name)]
    assert [sum(words >= set(wanted) for words in found) for wanted in subjects] == [1] * len(subjects), found
    function_words = {"das", "ist", "der", "ich", "für", "la", "de", "mi", "我想", "因为", "の", "まし", "will"}
    for word in set().union(*found):
        assert len(word) > 1 and word.lower() not in function_words
