"""Tickets that are e-mails, as queries and as examples."""

import csv
import random
from pathlib import Path

import pytest

import mails
import nearsay
from deployment import eventually
from nearsay.analysis.mail import message_of

FOOTER = "Every parcel that Northwind ships is insured in transit, and delivery is tracked by our courier to your door."
BACKGROUND = "We were visiting my sister in Leeds. My husband plays the violin."
with (Path(__file__).parents[2] / "docs" / "support.csv").open() as stream:
    TICKETS = [{"id": row["id"], "text": row["body"], "queue": row["queue"]} for row in csv.DictReader(stream)][:-4]


def wrapped(text):
    return f"Hello,\n\n{text}\n\n{FOOTER}\n\nRegards,\nZanzibar Okafor\nBilling\n\n> {mails.OLD}"


@pytest.fixture(scope="module")
def bare(live):
    return live.indexed("bare-tickets", TICKETS)


@pytest.fixture(scope="module")
def inbox(live):
    return live.indexed("inbox", [{**row, "text": wrapped(row["text"])} for row in TICKETS])


def test_sql_finds_the_same_messages(client):
    rng, texts = random.Random(0), [*(mail for mail, _ in mails.CASES), *mails.WHOLE]
    words = [word for text in texts for word in text.replace("\n", " \n ").split(" ")]
    for _ in range(1500):
        runs = (words[at : at + rng.randint(1, 9)] for at in rng.sample(range(len(words)), 6))
        texts.append(rng.choice([" ", "\n", "\n\n", ". "]).join(map(" ".join, runs)))
    with client._service.db.snapshot() as tx:
        statement = "SELECT coalesce(array_to_string(_mail_sentences(t), E'\\n'), '') FROM unnest(%(all)b::text[]) t"
        in_sql = tx.column(str, statement, all=texts)
    assert [
        (text, ours) for text, ours in zip(texts, in_sql, strict=True) if ours != (message_of(text).if_cut or "")
    ] == []


def test_a_mail_gets_the_answer_of_its_message_alone(agreed, bare):
    alone, *found = agreed(bare, [mails.ASKED, *(mail for mail, read in mails.CASES if read == mails.ASKED)], "queue")
    assert (alone.label, alone.message) == ("account", None)
    assert {(each.label, each.confidence, each.message) for each in found} == {
        ("account", alone.confidence, alone.query)
    }


def test_background_is_set_aside_but_does_not_make_an_off_topic_mail_sure(agreed, bare):
    asked = ["My parcel never came.", "Who won the football match?"]
    alone, _, *found, off_topic = agreed(
        bare, [*asked, f"{BACKGROUND} {asked[0]}", *(f"Hi,\n{BACKGROUND} {text}" for text in asked)], "queue"
    )
    for each in found:
        assert (each.label, each.message, each.confidence) == ("shipping", asked[0], pytest.approx(alone.confidence))
    assert off_topic.confidence < 0.2


def test_an_index_of_mails_answers_as_one_of_their_messages_and_shows_what_it_read(client, agreed, bare, inbox):
    asked = ["the parcel never came", "who won the football match", "I was charged twice"]
    plain = client.classify_many(bare, asked, label="queue")
    for expected, found in zip(plain, agreed(inbox, [*map(wrapped, asked)], "queue"), strict=True):
        assert (found.message, found.label, found.confidence) == (expected.query, expected.label, expected.confidence)
        assert [(e.text, e.message) for e in found.evidence] == [(wrapped(e.text), e.text) for e in expected.evidence]
    client.classifications.start(inbox, [wrapped(asked[2])], label="queue").wait(120)
    (stored,) = client.classifications.list(inbox)
    assert (stored.message, stored.evidence, stored.index) == (found.message, found.evidence, "inbox@1")


def test_a_thread_may_be_longer_than_a_query_if_its_message_is_not(agreed, bare):
    (found,) = agreed(bare, [f"{mails.ASKED}\n" + f"> {mails.OLD}\n" * 1000], "queue")
    assert found.label == "account"


def test_topics_and_fits_are_those_of_the_messages(client, bare, inbox):
    topics, hits = [], []
    for name in (bare, inbox):
        client.topics.find(name, topics=3).wait(120)
        topics.append([(topic.size, topic.words) for topic in client.topics.list(name)])
        client.spaces.build(f"{name}-fit", corpus=name, method="fit", teacher="none", label="queue").wait(120)
        hits.append(client.compare("my parcel", "an invoice", space=f"{name}-fit").scores["blend"])
    assert topics[0] == topics[1]
    assert hits[0] != client.compare("my parcel", "an invoice").scores["blend"]
    assert hits[0] == pytest.approx(hits[1], abs=0.01)


def test_searches_read_whole_mails_unless_the_index_is_asked_to_hold_messages(live, client, bare, inbox, name):
    assert "zanzibar" in [match.match for match in client.search(inbox, "zanzibar", explain=True).hits[0].explanation]
    live.run("index", "build", name, "--corpus", inbox, "--messages")
    client.indexes.build(name).wait(120)
    query, expected = wrapped("a late parcel"), client.search(bare, "a late parcel", explain=True).hits
    found = client.search(name, query, explain=True).hits
    assert [(hit.id, hit.score, hit.explanation) for hit in found] == [(e.id, e.score, e.explanation) for e in expected]
    assert [row["id"] for row in live.sql("SELECT * FROM nearsay.search(%s, %s)", name, query)] == [e.id for e in found]
    client.indexes.build(name, messages=False).wait(120)
    (row,) = live.sql("SELECT * FROM nearsay.classify(%s, %s, 'queue')", name, query)
    assert client.classify(name, query, label="queue").message is row["message"] is None


def test_messages_follow_their_corpus_and_go_with_their_index(live, client, name):
    live.indexed(name, TICKETS)
    client.corpora.add(name, [{"id": "new", "text": wrapped("The violin is cracked"), "queue": "music"}]).wait(120)
    eventually(lambda: client.classify(name, "cracked violin", label="queue").evidence[0].message, 120)
    client.corpora.add(name, [{"id": "new", "text": "Hi,\nThe cello is bent\n> old", "queue": "music"}]).wait(120)
    assert client.classify(name, "bent cello", label="queue").evidence[0].message == "The cello is bent"
    assert [info.version for info in client.indexes.list() if info.corpus == name] == [1, 2]
    client.corpora.remove(name, ["new"]).wait(120)
    assert client.classify(name, "bent cello", label="queue").label != "music"
    with pytest.raises(nearsay.NotFoundError):
        client.search(f"{name} messages", "cello")
    client.indexes.drop(name)
    assert not live.sql("SELECT FROM nearsay.index_version WHERE starts_with(name, %s)", name)


def test_a_tenant_cannot_spell_out_a_footer_that_only_hidden_rows_have(live, client, name):
    table, role = f"public.{name.replace('-', '_')}", "footer_reader"
    live.sql(f"""
        CREATE TABLE {table} (id integer PRIMARY KEY, tenant text, text text, queue text);
        ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY tenant ON {table} USING (tenant = current_setting('app.tenant'));
        CREATE ROLE {role}; GRANT SELECT ON {table} TO {role}; SELECT nearsay.grant_read('{role}')""")
    for n, row in enumerate(TICKETS):
        values = n, "ab"[n % 2], wrapped(row["text"]) if n % 2 else row["text"], row["queue"]
        live.sql(f"INSERT INTO {table} VALUES (%s, %s, %s, %s)", *values)
    client.corpora.follow(name, table, metadata_column=["queue"])
    client.indexes.build(name, corpus=name).wait(120)
    read = {}
    with live.connect() as connection:
        for tenant in "ab":
            connection.execute(f"SET ROLE {role}; SET app.tenant = '{tenant}'")
            found = connection.execute("SELECT * FROM nearsay.classify(%s, %s, 'queue')", [name, f"reset it {FOOTER}"])
            read[tenant] = found.fetchone()["message"]
    client.corpora.unfollow(name)
    assert read == {"a": None, "b": "reset it"}


def test_telling_words_that_no_neighbour_matches_are_listed(live, agreed, bare):
    odd, usual = agreed(bare, ["Reset the password of my 2 telescopes", "I forgot my password"], "queue")
    assert (odd.label, odd.unmatched, usual.unmatched) == ("account", ["telescopes"], [])
    assert "matches: telescopes" in live.run("classify", bare, odd.query, "--label", "queue").stderr
