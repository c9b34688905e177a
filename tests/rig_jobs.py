"""Every kind of job, for tests/rig.py: how to start one, and what it left. Each outcome also resets its job."""

import toy
import toy_cells
import toy_teacher
from nearsay.jobs.submit import submit

NAME, OTHER, FITTED, FILED = "subject", "other", "fitted", "filed"
RECORDS = [record | {"kind": record["text"][:3]} for record in toy.records(1500, seed=11)]
PAIRS = [(a, b, n % 6) for n, (a, b) in enumerate(zip(toy.texts(600, 12), toy.texts(600, 13), strict=True))]


def prepare(rig, folder):
    client = rig.client
    client.corpora.add(NAME, RECORDS)
    client.corpora.add(OTHER, toy.records(1000, seed=14))
    client.corpora.add(FITTED, toy_teacher.tickets(1200))
    client.corpora.add("shrinking", RECORDS)
    client.corpora.add("changing", RECORDS[:200])
    client.indexes.build(NAME, corpus=NAME)
    client.indexes.build("changing", corpus="changing")
    # Nothing refreshes this second version unasked.
    client.indexes.build("changing", promote=False).wait(180)
    client.datasets.add(NAME, PAIRS)
    client.datasets.add(OTHER, PAIRS[::-3])
    client.datasets.add("nightly", PAIRS[::2]).wait(120)
    client.schedules.add("nightly", "0 0 29 2 *", dataset="nightly")
    rig.report = client.schedules.run("nightly").wait(120)["report"]
    rig.teacher = toy_teacher.write_model(folder / "teacher")
    rig.vectors = toy.write_vectors(folder / "toy.vec", toy.vectors(300))
    rig.live.sql("CREATE TABLE public.ticket AS SELECT n AS id, 'card ' || n AS text FROM generate_series(1, 1500) n")
    rig.live.sql("ALTER TABLE public.ticket ADD PRIMARY KEY (id)")
    make_stale(rig)
    toy_cells.build(rig.live, FILED)
    client.corpora.add(FILED, toy_cells.LATER).wait(120)
    # This becomes the current version, and nothing then refreshes the first unasked.
    client.indexes.build(FILED).wait(120)
    make_cells_stale(rig)


def start_import(rig):
    rig.imports += 1
    return rig.client.corpora.add(f"import{rig.imports}", RECORDS)


def imported(rig, result):
    texts = rig.digest(
        "SELECT t.id, text, metadata FROM nearsay.corpus_text t JOIN nearsay.corpus c ON c.id = corpus_id "
        "WHERE name = %s ORDER BY 1",
        result["name"],
    )
    rig.client.corpora.drop(result["name"])
    return texts, result["added"], result["revision"]


def built_space(rig, _):
    return rig.digest(
        "SELECT word, vector::text FROM nearsay.word_vectors WHERE space = %s AND is_current ORDER BY 1", NAME
    )


def built_index(rig, _):
    vectors = rig.digest("SELECT id, centroid::text FROM nearsay.text_vectors WHERE index = %s ORDER BY 1", NAME)
    return vectors, [rig.client.search(NAME, "card1 fee2", measure=m).hits for m in ("blend", "sts-query")]


def evaluated(rig, result):
    runs = map(rig.client.runs.show, result["runs"])
    return [(run.measure, run.pearson, run.spearman, run.subsets) for run in runs]


def matched(rig, _):
    return rig.digest("SELECT id, match_id, score, margin FROM nearsay.matches ORDER BY 1")


def sorted_into_topics(rig, _):
    return rig.client.topics.list(NAME), rig.digest("SELECT id, topic, score FROM nearsay.topic_texts ORDER BY 1")


def start_classifying(rig):
    """Two parts, so that one can be stored while the other is not."""
    return rig.client.classifications.start(NAME, toy.texts(4200, 15), label="kind")


def classified(rig, result):
    latest = "nearsay.classifications WHERE job = (SELECT max(job) FROM nearsay.classifications)"
    orphans = "SELECT FROM nearsay.result_row WHERE job NOT IN (SELECT job FROM nearsay.result)"
    assert rig.live.sql(orphans) == []
    return result["texts"], rig.digest(f"SELECT text, label, confidence FROM {latest} ORDER BY 1")


def searched(rig, result):
    latest = "nearsay.searches WHERE job = (SELECT max(job) FROM nearsay.searches)"
    return result["hits"], rig.digest(f"SELECT text, rank, match_id, score FROM {latest} ORDER BY 1, 2")


def start_upkeep(task):
    return lambda rig: getattr(rig.client.labels, task).find(NAME, label="kind" if task == "suspects" else "none")


def start_fit(rig):
    return rig.client.spaces.build(FITTED, corpus=FITTED, method="fit", teacher=rig.teacher, label="team")


def fitted(rig, result):
    """Dropping the space erases its teacher's vectors, so that the next fit encodes them again."""
    vectors = rig.digest(
        "SELECT word, md5(vector::text) FROM nearsay.word_vectors WHERE space = %s AND is_current ORDER BY 1", FITTED
    )
    rig.client.spaces.drop(FITTED)
    assert rig.live.sql("SELECT FROM nearsay.teacher_vector") == []
    return vectors, [rig.client.runs.show(run).ndcg for run in result["runs"]]


def start_sync(rig):
    rig.imports += 1
    return rig.client.corpora.follow(f"import{rig.imports}", "public.ticket")


def removed(rig, result):
    ids = rig.digest("SELECT id FROM nearsay.texts WHERE corpus = 'shrinking' ORDER BY 1")
    rig.client.corpora.add("shrinking", RECORDS).wait(120)
    return ids, result["removed"]


def make_stale(rig):
    """Leave `changing@2` a change behind. Its drift is forgotten, so that no rebuild joins in."""
    rig.live.sql("UPDATE nearsay.index_version SET changes = 0 WHERE name = 'changing'")
    rig.client.corpora.add("changing", toy.records(200, seed=16)).wait(120)
    rig.client.indexes.refresh("changing@2").wait(120)
    rig.client.corpora.add("changing", RECORDS[:200]).wait(120)


def refreshed(rig, _):
    hits = rig.client.search("changing@2", "card1 fee2", 200, exact=True).hits
    make_stale(rig)
    return sorted((hit.id, hit.text, round(hit.score, 4)) for hit in hits)


def filed(rig, result):
    """Each text's entries in the cells, and what a search finds through them."""
    (version,) = rig.live.sql("SELECT id FROM nearsay.index_version WHERE name || '@' || version = %s", result["index"])
    entries = rig.digest(f"""
        SELECT t.id, c.cell, md5(substring(c.signs FROM (e.place::int - 1) * 256 + 1 FOR 256)::text)
        FROM nearsay.i{version["id"]}_cell c, unnest(c.bags) WITH ORDINALITY e (bag, place)
        JOIN nearsay.i{version["id"]}_text t USING (bag) ORDER BY 1, 2""")
    found = toy_cells.nearest(rig.live, result["index"], toy_cells.LATER[0])
    assert found[0] == "later0"
    return entries, found


def built_cells(rig, result):
    outcome = filed(rig, result)
    rig.client.indexes.drop("built")
    return outcome


def make_cells_stale(rig):
    """Leave `filed@1` without the later texts of its corpus. Its drift is forgotten, as in `make_stale`."""
    rig.live.sql("UPDATE nearsay.index_version SET changes = 0 WHERE name = %s", FILED)
    rig.client.corpora.remove(FILED, [record["id"] for record in toy_cells.LATER]).wait(120)
    rig.client.indexes.refresh(f"{FILED}@1").wait(120)
    rig.client.corpora.add(FILED, toy_cells.LATER).wait(120)


def refiled(rig, result):
    outcome = filed(rig, result), result["encoded"]
    make_cells_stale(rig)
    return outcome


def imported_space(rig, _):
    return rig.digest(
        "SELECT word, vector::text FROM nearsay.word_vectors WHERE space = 'toy' AND is_current ORDER BY 1"
    )


def grouped(rig, _):
    return rig.digest("SELECT representative, id, score FROM nearsay.duplicates ORDER BY 2")


def added_dataset(rig, result):
    pairs = rig.digest(
        "SELECT text_a, text_b, score FROM nearsay.dataset_pairs WHERE dataset = 'added' ORDER BY position"
    )
    rig.client.datasets.drop("added")
    return pairs, result["dataset"]


def calibrated(rig, result):
    return result["held_out"], rig.client.classify(NAME, "card1 fee2", label="kind").confidence


def start_notice(rig):
    rig.webhook.received.clear()
    return submit(rig.client._service, "report.notify", {"report": rig.report})


JOBS = {
    "removal": (lambda rig: rig.client.corpora.remove("shrinking", [r["id"] for r in RECORDS[::2]]), removed),
    "sync": (start_sync, imported),
    "vectors": (lambda rig: rig.client.spaces.import_file("toy", rig.vectors), imported_space),
    "refresh": (lambda rig: rig.client.indexes.refresh("changing@2"), refreshed),
    "duplicates": (lambda rig: rig.client.duplicates.find(NAME), grouped),
    "dataset": (lambda rig: rig.client.datasets.add("added", PAIRS), added_dataset),
    "tuning": (lambda rig: rig.client.tune(NAME, test=OTHER, k1=[1, 2], b=[0, 1]), lambda _, result: result["grid"]),
    "firing": (lambda rig: rig.client.schedules.run("nightly"), lambda _, result: result["verdict"]),
    "calibration": (lambda rig: submit(rig.client._service, "calibrate", {"index": NAME, "label": "kind"}), calibrated),
    "webhook": (start_notice, lambda rig, _: rig.webhook.received[-1]),
    "import": (start_import, imported),
    "space": (lambda rig: rig.client.spaces.build(NAME, corpus=NAME, method="ri"), built_space),
    "index": (lambda rig: rig.client.indexes.build(NAME, corpus=NAME), built_index),
    "evaluation": (lambda rig: rig.client.evaluate(NAME, measures=["blend", "sts"]), evaluated),
    "match": (lambda rig: rig.client.matches.find(NAME, OTHER, one_to_one=True), matched),
    "topics": (lambda rig: rig.client.topics.find(NAME), sorted_into_topics),
    "classify": (start_classifying, classified),
    "search": (lambda rig: rig.client.searches.find(NAME, toy.texts(20, 15), 3), searched),
    "fit": (start_fit, fitted),
    "cells": (lambda rig: rig.client.indexes.build("built", corpus=FILED, space=FILED), built_cells),
    "refresh of cells": (lambda rig: rig.client.indexes.refresh(f"{FILED}@1"), refiled),
    "suspects": (start_upkeep("suspects"), lambda rig, _: [*rig.client.labels.suspects.list(NAME)]),
    "next": (start_upkeep("next"), lambda rig, _: [*rig.client.labels.next.list(NAME)]),
}
