import csv
import itertools
import json
import random
from collections import defaultdict

import numpy as np
import pytest

import nearsay
import toy
from deployment import eventually
from nearsay.algorithms.grouping import first_shared_cell, near_pairs
from nearsay.algorithms.k_means import k_means, nearest_centres
from nearsay.jobs.run import run_step


def groups(client, index):
    found = defaultdict(list)
    for member in client.duplicates.list(index):
        found[member.representative].append(member)
    return found


@pytest.fixture(scope="module")
def index(live, tmp_path_factory):
    live.client.spaces.import_file("dup", toy.write_vectors(tmp_path_factory.mktemp("dup") / "v.vec", toy.vectors(64)))
    rng = random.Random(3)
    # Each link differs from the last in one word, so the ends of the chain are nothing alike.
    chain = [" ".join(toy.WORDS[start : start + 40 : 4]) for start in range(0, 100, 4)]
    crowd = [" ".join([*toy.WORDS[1:100:5], rng.choice(toy.WORDS), rng.choice(toy.WORDS)]) for _ in range(100)]
    texts = [*chain, *crowd, *toy.texts(100, seed=3), "!!!", "???"]
    return live.indexed("dup", [{"id": f"{n:03}", "text": text} for n, text in enumerate(texts)], "dup"), texts


@pytest.mark.parametrize("threshold", [0.75, 0.9])
def test_groups_hold_to_the_threshold_and_leave_no_pair_out(client, index, threshold):
    name, texts = index
    result = client.duplicates.find(name, threshold=threshold, score_only=True).wait()
    found = groups(client, name)
    members = [member for group in found.values() for member in group]
    assert (result["groups"], result["texts"]) == (len(found), len({member.id for member in members}))
    assert max(map(len, found.values())) > {0.75: 64, 0.9: 10}[threshold]
    scored = client.compare_pairs([(texts[int(m.representative)], m.text) for m in members], index=name)
    assert [m.score for m in members] == pytest.approx([each.scores["blend"] for each in scored], abs=1e-3)
    assert min(member.score for member in members) >= threshold
    claimed = {member.id for member in members} - set(found)
    unclaimed = [text for n, text in enumerate(texts) if f"{n:03}" not in claimed]
    rest = client.compare_pairs(itertools.combinations(unclaimed, 2), index=name)
    assert max(each.scores["blend"] for each in rest) < threshold + 1e-3


def test_five_hundred_copies_are_one_group_and_export_as_text(live, name, tmp_path):
    copies = [{"id": f"={n}", "text": "=SUM(A1) my card is lost"} for n in range(500)]
    live.indexed(name, [*copies, {"id": "other", "text": "what is the exchange rate"}])
    with pytest.raises(nearsay.NotFoundError, match="no result of duplicates is stored"):
        groups(live.client, name)
    (group,) = live.json("duplicates", name)["groups"]
    assert {member["id"] for member in group["members"]} == {copy["id"] for copy in copies}
    live.client.corpora.remove(name, "=7").wait()
    assert live.run("duplicates", name, "--stored", "--output", tmp_path / "out.csv").returncode == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == len(live.sql("SELECT FROM nearsay.duplicates WHERE index = %s", name)) == 499
    assert rows[0] == {"representative": "'=0", "id": "'=0", "score": "1.0", "text": "'=SUM(A1) my card is lost"}


def ids(client, index):
    return sorted(sorted(member.id for member in group) for group in groups(client, index).values())


def ticket(id, tenant, text="my card is lost", **metadata):
    return {"id": id, "text": text, "metadata": {**metadata, **({} if tenant is None else {"tenant": tenant})}}


def test_groups_keep_within_a_key_and_to_a_filter(live, name):
    rows = [ticket(f"{tenant}{n}", tenant, rate="5%" if n else "{0}") for tenant in ("a", "b", None) for n in range(3)]
    live.indexed(name, [*rows, ticket("c0", "c"), ticket("a3", "a", "I lost my card")])
    live.json("duplicates", name, "--within", "tenant", "--threshold", "0.85")
    assert ids(live.client, name) == [["None0", "None1", "None2"], ["a0", "a1", "a2", "a3"], ["b0", "b1", "b2"]]
    live.json("duplicates", name, "--within", "tenant", "--where", '{"rate": "5%"}', "--score-only")
    assert ids(live.client, name) == [["None1", "None2"], ["a1", "a2"], ["b1", "b2"]]
    live.client.corpora.add(name, [ticket("a1", "b", rate="5%"), ticket("b1", "b", rate="6%")]).wait()
    assert ids(live.client, name) == [["None1", "None2"]]

    arguments = json.dumps({"index": name, "where": {"tenant": "nobody"}, "within": "rate"})
    (job,) = live.sql("SELECT nearsay.enqueue('duplicates', %s) AS id", arguments)
    assert live.client.jobs.get(job["id"]).wait()["groups"] == 0
    with pytest.raises(nearsay.NearsayError, match="tenant"):
        live.client.duplicates.find(name, within="tennant")
    with pytest.raises(nearsay.InputError, match="filter"):
        live.client.duplicates.find(name, where={"rate": {"$near": 1}})
    assert "--stored" in live.refusal("duplicates", name, "--stored", "--within", "tenant")


def test_groups_outlive_rebuilds_but_not_their_texts(live, name):
    client = live.client
    live.indexed(name, [ticket(f"{name}-{n}", "a") for n in range(5)])
    client.duplicates.find(name).wait()
    before = list(client.duplicates.list(name))
    client.corpora.add(name, [{"id": str(n), "text": "filler"} for n in range(1001)]).wait()
    eventually(lambda: client.indexes.show(name).version == 2)
    client.indexes.prune(name, keep=1)
    assert list(client.duplicates.list(name)) == before
    assert len(live.sql("SELECT FROM nearsay.duplicates WHERE index = %s AND version = 2", name)) == 5

    client.corpora.remove(name, f"{name}-0").wait()
    client.corpora.add(name, [ticket(f"{name}-1", "a", "lost is my card"), ticket(f"{name}-2", "b")]).wait()
    kept = [f"{name}-{n}" for n in (2, 3, 4)]
    assert ids(client, name) == [kept]

    def stored():
        return [row["id"] for row in live.sql("SELECT id FROM nearsay.result_row WHERE id ^@ %s ORDER BY 1", name)]

    eventually(lambda: stored() == kept)
    client.indexes.drop(name)
    assert stored() == []


def test_a_partition_of_the_large_sets_finds_what_every_pair_does(fresh, monkeypatch):
    """The steps run in this process, where a set counts as large from 100 items."""
    live = fresh()
    rng = random.Random(0)
    things = "printer kettle invoice bicycle passport mattress router guitar sofa camera helmet lamp river".split()  # noqa: SIM905
    texts = [" ".join(rng.sample(things, 5)) for _ in range(600)]
    rows = [ticket(str(n), min(n % 20, 17) if n % 2 else "large", text) for n, text in enumerate(texts)]

    def finish(job):
        while steps := live.sql("SELECT id FROM nearsay.job_step WHERE state = 'queued' ORDER BY id"):
            run_step(live.client._service, steps[0]["id"], "test")
        return job.wait(0)

    finish(live.client.corpora.add("sets", rows))
    finish(live.client.indexes.build("sets", corpus="sets"))
    finish(live.client.duplicates.find("sets", within="tenant"))
    expected = ids(live.client, "sets")
    monkeypatch.setattr("nearsay.duplicates.pairs.PAIRED_TEXTS", 100)
    monkeypatch.setattr("nearsay.duplicates.pairs._ITEMS_PER_CELL", 60)
    monkeypatch.setattr("nearsay.duplicates.survey._PART_BYTES", 10_000)
    finish(live.client.duplicates.find("sets", within="tenant"))
    assert live.sql("SELECT FROM nearsay.job_step WHERE name = 'duplicates.partition'")
    assert len(expected) > 20
    assert ids(live.client, "sets") == expected


def test_cells_find_each_planted_pair_once():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3000, 32)).astype(np.float32)
    vectors[1500:] = vectors[:1500] + 0.15 * vectors[1500:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cells, _ = nearest_centres(vectors, k_means(vectors[::3], vectors[::100], 8)[0], 4)
    found = []
    for cell in range(30):
        members = np.flatnonzero((cells == cell).any(axis=1))
        a, b = (members[side] for side in near_pairs(vectors[members], 0.9, 64)[:2])
        here = first_shared_cell(cells[a], cells[b]) == cell
        found += zip(a[here].tolist(), b[here].tolist(), strict=True)
    assert sorted(found) == [(n, n + 1500) for n in range(1500)]
