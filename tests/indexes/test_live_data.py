import random
import threading

import pytest

import nearsay
import toy
from deployment import eventually
from reference import Reference


@pytest.fixture(scope="module")
def space(live, tmp_path_factory):
    live.client.spaces.import_file("live", toy.write_vectors(tmp_path_factory.mktemp("live") / "v.vec", toy.vectors()))
    return "live"


def ids(client, index, text="card"):
    return {hit.id for hit in client.search(index, text, 1000).hits}


def dropped_all(live):
    with live.connect(options="-c search_path=nearsay") as connection:
        return not connection.execute("SELECT _drop_retired_indexes() AS left").fetchone()["left"]


def test_after_random_changes_search_is_brute_force_under_the_frozen_statistics(live, name, space):
    rng, texts = random.Random(5), {record["id"]: record["text"] for record in toy.records(60, seed=5)}
    live.indexed(name, [{"id": id, "text": text} for id, text in texts.items()], space)
    reference = Reference(toy.vectors(), list(texts.values()), indexed=True)
    for round in range(5):
        pool = [*toy.texts(10, seed=round), *texts.values(), f"novel{round} card1", "!!!"]
        changed = {f"t{rng.randrange(90)}": rng.choice(pool) for _ in range(20)} | {f"n{round}": pool[-2]}
        live.client.corpora.add(name, [{"id": id, "text": text} for id, text in changed.items()])
        texts |= changed
        gone = rng.sample(sorted(texts), 8)
        live.client.corpora.remove(name, gone).wait()
        texts = {id: text for id, text in texts.items() if id not in gone}
        for measure in ("blend", "sts-query"):
            query = f"card1 fee{round} novel{round}"
            result = live.client.search(name, query, 500, measure=measure)
            expected = {id: reference.score(measure, query, text) for id, text in texts.items()}
            expected = {id: score for id, score in expected.items() if score or measure == "blend"}
            assert {hit.id: hit.score for hit in result.hits} == pytest.approx(expected, abs=1e-3)
    assert result.index == f"{name}@1"
    assert live.client.indexes.show(name).texts == len(texts)


@pytest.mark.parametrize("room", [0, 2**20])
def test_kept_postings_hide_no_later_change(live, name, monkeypatch, room):
    def found():
        return [hit.id for hit in live.client.search(name, "zebra", measure="sts-query").hits if hit.score]

    monkeypatch.setattr("nearsay.indexes.memory.budget_bytes", lambda: room)
    live.indexed(name, [{"id": "old", "text": "a zebra ran off"}, {"id": "other", "text": "tax forms"}])
    assert found() == found() == ["old"]
    live.client.corpora.add(name, [{"id": "new", "text": "zebra"}]).wait()
    assert found() == ["new", "old"]
    live.client.corpora.remove(name, ["old"]).wait()
    assert found() == ["new"]


def test_a_change_of_metadata_encodes_nothing(live, name):
    live.indexed(name, [{"id": "1", "text": "lost card", "state": "open"}])
    job = live.client.corpora.add(name, [{"id": "1", "text": "lost card", "state": "closed"}])
    job.wait()
    (refresh,) = [status.result for status in live.client.jobs.list() if status.parent == job.id]
    assert (refresh["encoded"], refresh["relabelled"]) == (0, 1)
    assert live.client.search(name, "card").hits[0].metadata == {"state": "closed"}


def test_past_the_drift_the_index_is_rebuilt(live, name, space):
    live.indexed(name, toy.records(20, seed=1), space)
    live.client.corpora.add(name, toy.records(1200, seed=1)).wait()
    info = live.client.indexes.show(name)
    assert (info.version, info.texts, info.drift, info.space) == (2, 1200, 0, "live@1")


def test_a_small_index_that_has_grown_gets_new_statistics(live, name, space):
    live.indexed(name, toy.records(1, seed=1), space)
    for size in (15, 30, 44, 90):
        live.client.corpora.add(name, toy.records(size, seed=1)).wait()
    built = live.sql("SELECT built_texts FROM nearsay.index_version WHERE name = %s ORDER BY version", name)
    assert [row["built_texts"] for row in built] == [1, 30, 90]


def test_an_empty_followed_table_can_be_indexed_and_then_filled(live):
    live.sql("CREATE TABLE public.nothing_yet (id integer PRIMARY KEY, text text)")
    live.client.corpora.follow("nothing-yet", "public.nothing_yet")
    assert live.client.indexes.build("nothing-yet", corpus="nothing-yet").wait(60)["texts"] == 0
    assert live.client.indexes.show("nothing-yet").drift == 0
    for measure in ("blend", "sts", "sts-query"):
        assert live.client.search("nothing-yet", "a lost card", measure=measure).hits == []
        assert live.sql("SELECT FROM nearsay.search('nothing-yet', 'a lost card', 3, %s)", measure) == []
    live.sql("INSERT INTO public.nothing_yet VALUES (1, 'my card is lost')")
    eventually(lambda: ids(live.client, "nothing-yet") == {"1"})


def test_an_automatic_rebuild_gives_way_to_a_rollback(live, name, space):
    live.indexed(name, toy.records(10, seed=1))
    live.client.indexes.build(name, space=space).wait()
    with live.connect() as holder, holder.transaction():
        # The rebuild's first step needs this lock, to pin its space.
        holder.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"nearsay space {space}"])
        added = live.client.corpora.add(name, toy.records(100, seed=1))
        eventually(lambda: live.sql("SELECT FROM nearsay.jobs WHERE arguments ->> 'replaces' = %s", f"{name}@2"))
        live.client.indexes.rollback(name)
    added.wait(120)
    eventually(
        lambda: not live.sql("SELECT FROM nearsay.jobs WHERE arguments ->> 'name' = %s AND finished_at IS NULL", name)
    )
    info = live.client.indexes.show(name)
    assert (info.space, info.texts) == ("default@3", 100)


def test_pruning_waits_for_no_reader_and_fails_none(live, name):
    search = "SELECT text FROM nearsay.search(%s, 'card')"
    live.indexed(name, ["card"])
    (first,) = live.sql("SELECT id FROM nearsay.index_version WHERE name = %s", name)
    table = "SELECT FROM pg_tables WHERE tablename = 'i' || %s || '_text'"
    with live.connect() as searched, searched.transaction(), live.connect() as early, early.transaction():
        searched.execute(search, [name])
        early.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        for _ in range(3):
            live.client.indexes.build(name).wait(60)
        assert live.client.indexes.prune(name, keep=1) == [f"{name}@3", f"{name}@2"]
        live.client.corpora.add(name, ["new card"]).wait(60)
        searched.execute("SELECT 1")
        assert not dropped_all(live)
        assert early.execute(search, [name]).fetchall() == [{"text": "card"}]
    eventually(lambda: dropped_all(live))
    assert live.sql(table, first["id"]) == []


def test_three_versions_are_kept_and_a_rollback_catches_up(live, name):
    client = live.client
    live.indexed(name, [{"id": "old", "text": "card"}, {"id": "kept", "text": "loan"}])
    for _ in range(3):
        client.indexes.build(name).wait()
    assert [info.version for info in client.indexes.list() if info.name == name] == [2, 3, 4]
    client.corpora.add(name, [{"id": "new", "text": "fee"}])
    client.corpora.remove(name, "old").wait()
    assert live.json("index", "rollback", name)["version"] == 3
    assert ids(client, name) == {"kept", "new"}
    assert client.indexes.promote(name).version == 4
    with pytest.raises(nearsay.ConflictError, match="is current"):
        client.indexes.drop(f"{name}@4")
    assert client.indexes.prune(name, keep=1) == [f"{name}@3", f"{name}@2"]
    with pytest.raises(nearsay.ConflictError, match="no earlier version"):
        client.indexes.rollback(name)


def test_a_version_held_back_answers_only_by_its_number(live, name):
    live.indexed(name, ["card"])
    assert live.client.indexes.build(name, promote=False).wait()["index"] == f"{name}@2"
    assert live.client.search(name, "card").index == f"{name}@1"
    assert live.client.search(f"{name}@2", "card").index == f"{name}@2"


def test_a_first_version_is_current_even_if_it_is_held_back(live, name):
    live.client.corpora.add(name, ["card"]).wait()
    live.client.indexes.build(name, corpus=name, promote=False).wait()
    assert live.client.search(name, "card").index == f"{name}@1"


def test_an_erased_text_is_in_no_table(live, name):
    secret = "my password is hunter2xyzzy"
    live.indexed(name, [{"id": "secret", "text": secret}, {"id": "other", "text": "lost card"}])
    live.client.corpora.remove(name, "secret").wait()
    live.client.indexes.build(name).wait()
    live.client.indexes.prune(name, keep=1)
    eventually(lambda: dropped_all(live))
    tables = live.sql("""
        SELECT DISTINCT table_name AS name FROM information_schema.columns JOIN pg_tables ON tablename = table_name
        WHERE table_schema = 'nearsay' AND column_name IN ('text', 'word', 'arguments')
          AND table_name <> 'space_word'""")
    assert len(tables) > 3
    with live.connect() as connection:
        for table in tables:
            found = connection.execute(f"SELECT FROM nearsay.{table['name']} t WHERE t::text LIKE '%xyzzy%'")
            assert not found.fetchall(), table


def test_searches_see_one_whole_version_during_refreshes_rebuilds_and_prunes(live, name, space):
    client = live.client

    def generation(number):
        return [{"id": f"{n}", "text": f"card{n} fee{number}", "generation": number} for n in range(30)]

    live.indexed(name, generation(0), space)
    seen, done = [], threading.Event()

    def search():
        while not done.wait(0.005):
            try:
                hits = client.search(name, "card1", 100).hits
                seen.append((len(hits), len({hit.metadata["generation"] for hit in hits})))
            except Exception as error:
                seen.append(error)

    thread = threading.Thread(target=search)
    thread.start()
    try:
        for number in range(1, 4):
            client.corpora.add(name, generation(number))
            client.indexes.build(name).wait()
            client.indexes.prune(name, keep=1)
    finally:
        done.set()
        thread.join()
    assert set(seen) == {(30, 1)}
    eventually(lambda: client.search(name, "card1").hits[0].metadata == {"generation": 3})


@pytest.mark.parametrize("texts", [["!!!"], ["the", "of the"], ["card1", "fee2"]])
def test_tiny_and_wordless_corpora_give_finite_results(live, name, space, texts):
    live.indexed(name, texts, space)
    for measure in ("blend", "sts", "sts-s2"):
        hits = live.client.search(name, "card1 unheard", measure=measure).hits
        assert len(hits) == len(texts) and all(abs(hit.score) < 100 for hit in hits)
        assert len(live.sql("SELECT FROM nearsay.search(%s, 'card1', measure => %s)", name, measure)) == len(texts)
        assert live.client.search(name, "!!!", measure=measure).hits == []
    assert all(hit.score > 0 for hit in live.client.search(name, "card1 unheard", measure="sts-query").hits)
    assert live.client.duplicates.find(name).wait()["groups"] == 0
