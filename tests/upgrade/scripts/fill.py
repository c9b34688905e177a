"""Under a release, fill NEARSAY_HOME with every kind of thing, and print the jobs that were left unfinished.

Steps run in this process, one at a time, so that a job can be left before any one of them.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import psycopg
from samples import (
    ASKED,
    COPIES,
    FILED,
    MESSY,
    ORDERS,
    PAIRS,
    PLAIN,
    SIGNED,
    STOCK,
    TICKETS,
    write_parses,
    write_vectors,
)

import nearsay
import toy
import toy_teacher
from nearsay.embedded.servers import Servers
from nearsay.jobs.run import run_step

folder, release = Path(sys.argv[1]), int(sys.argv[2])
servers = Servers(Path(os.environ["NEARSAY_HOME"]))
servers.start_database()
client = nearsay.Client(servers.database_url)
corpora, spaces, indexes = client.corpora, client.spaces, client.indexes
sql = psycopg.connect(servers.database_url, autocommit=True).execute
internal_sql = psycopg.connect(servers.database_url, autocommit=True, options="-c search_path=nearsay").execute
# No test cuts the machine's power.
sql("ALTER SYSTEM SET fsync = off")
sql("SELECT pg_reload_conf()")
vectors, teacher = write_vectors(folder), toy_teacher.write_model(folder / "teacher")

METHODS = {
    "ri": {"method": "ri", "dimensions": 32, "weighting": "ppmi"},
    "lemmas": {"method": "ri", "dimensions": 32, "lemmas": "en"},
    "lsa-ri": {"method": "lsa-ri", "dimensions": 16},
    "dep-ri": {"method": "dep-ri", "dimensions": 32},
    "word2vec": {"method": "word2vec", "dimensions": 16},
}
NEXT_STEP = f"""
    SELECT s.id, s.{"function" if release == 1 else "name"} FROM nearsay._ready_step JOIN nearsay.job_step s USING (id)
    WHERE s.job_id >= %s ORDER BY s.id LIMIT 1"""
left_before, unfinished = set(), []


def advance(job, stop_before=lambda function: False):
    """Run the job and those that it starts. Returns the step before which it stopped, if any."""
    while step := internal_sql(NEXT_STEP, [job.id]).fetchone():
        if stop_before(function := step[1] or "start"):
            return function
        # A step ends by sending the next to the broker, and there is none.
        with suppress(nearsay.UnavailableError):
            run_step(client._service, step[0], "fill")
    assert job.status().finished_at, job.status()
    return None


def finish(job):
    advance(job)
    return job.wait(0)


def leave_before_each_step(label, start, again=()):
    """Start a job again and again. One is left unstarted, and one before each step that no other job was left before.

    The last runs to its end, and so shows how the others should. The steps in `again` count as new.
    """
    left_before.difference_update(["start", *again])
    left = []
    for n in count():
        job = start(f"{label}-{n}")
        if (function := advance(job, lambda function: function not in left_before)) is None:
            unfinished.extend(each | {"model": job.id} for each in left)
            return
        left_before.add(function)
        left.append({"job": job.id, "label": label, "function": function})


def indexed(name, records, space="imported"):
    finish(corpora.add(name, records))
    finish(indexes.build(name, corpus=name, space=space))
    return name


def store_everything():
    finish(corpora.add_files("parsed", write_parses(folder / "messy.conllu", MESSY)))
    finish(corpora.add_files("plain", write_parses(folder / "plain.conllu", PLAIN)))
    finish(spaces.import_file("imported", vectors))
    finish(spaces.build("senses", space="imported"))
    for name, options in METHODS.items():
        finish(spaces.build(name, corpus="parsed", **options))
    finish(spaces.build("ri", seed=1))

    indexed("notes", MESSY[5:], space="default")
    finish(corpora.add("notes", MESSY))
    finish(indexes.build("notes"))
    finish(corpora.remove("notes", ["p7"]))
    finish(corpora.add("notes", ["a refund for the X-200 came late"]))
    for name in ("imported", "senses", *METHODS):
        finish(indexes.build(name, corpus="notes", space=name))
    indexed("growing", MESSY, space="default")
    finish(client.duplicates.find("notes", threshold=0.8))

    finish(client.datasets.add("pairs", PAIRS))
    finish(client.datasets.add("held-out", PAIRS[::2]))
    finish(client.datasets.add_queries("queries", {"lost card": ["p1", "m4"], "late fee": ["p2"]}))
    runs = finish(client.evaluate("pairs", spaces=["default", "ri"], measures=["blend", "sts"]))["runs"]
    finish(client.evaluate("queries", indexes=["notes"]))
    finish(client.evaluate(indexes=["notes"], label="topic"))
    finish(client.tune("pairs", test="held-out", space="ri", k1=[1, 2], b=[0.5]))
    client.reports.create(runs, title="Before the upgrade")
    client.schedules.add("yearly", "0 3 1 1 *", dataset="pairs", space="ri")
    finish(client.schedules.run("yearly"))

    sql("CREATE TABLE tickets (id int PRIMARY KEY, text text, team text)")
    sql("INSERT INTO tickets VALUES (1, 'lost card', 'cards'), (2, 'late fee', 'loans')")
    finish(corpora.follow("tickets", "tickets", text_column=["text"], metadata_column=["team"]))
    finish(indexes.build("tickets", corpus="tickets"))
    sql("INSERT INTO tickets VALUES (3, 'written before the upgrade', 'cards')")

    sql("CREATE VIEW lost_cards AS SELECT * FROM nearsay.search('notes', 'lost card', 100, exact => true)")
    sql("CREATE VIEW job_log AS SELECT * FROM nearsay.jobs")
    sql("CREATE ROLE support; SELECT nearsay.grant_read('support'); GRANT SELECT ON lost_cards, job_log TO support")


def with_cells():
    return patch("nearsay.algorithms.cells.SCANNED_BAGS", 1_000)


def store_new_indexes():
    finish(spaces.import_file("wide", toy.write_vectors(folder / "wide.txt", toy.vectors())))
    with with_cells():
        indexed("filed", FILED[50:], space="wide")
    # The cells then have parts that a refresh added, and entries of removed texts.
    finish(corpora.add("filed", FILED[:50]))
    finish(corpora.remove("filed", [record["id"] for record in FILED[100:150]]))

    finish(corpora.add("teams", TICKETS))
    finish(indexes.build("teams", corpus="teams", fit=True, teacher=teacher, label="team"))
    # A fit has learned most of the labels, which leaves too few texts to calibrate its own index on them.
    finish(indexes.build("calibrated", corpus="teams"))
    finish(client.evaluate(indexes=["teams"], label="team", classify=True, min_confidence=0.5, sample=30))


def store_results():
    """Of each kind, several jobs are kept, and some of their texts have since been removed."""
    finish(corpora.add("orders", [*ORDERS, {"id": "gone", "text": "flower vase"}]))
    finish(corpora.add("stock", STOCK))
    for options in ({"one_to_one": True, "min_score": 0.3}, {"within": "shop"}, {"k": 3, "explain": True}):
        finish(client.matches.find("orders", "stock", **options))
    finish(client.matches.find("stock", "orders", min_score=0.6, explain=True))
    finish(corpora.remove("orders", ["gone"]))

    indexed("sorted", [*TICKETS, {"id": "wordless", "text": "!!!"}], space="teams")
    finish(client.topics.find("sorted", topics=2))
    finish(client.classifications.start("sorted", ASKED[:3], label="day"))
    finish(indexes.build("sorted"))
    finish(client.topics.find("sorted", topics=2, where={"team": {"$ne": "red"}}))
    finish(client.topics.find("sorted", topics=3, date_key="day", since="2025-02-01"))
    finish(client.classifications.start("sorted", ASKED, label="team", min_confidence=0.9, where={"day": "2025-01-10"}))
    finish(client.classifications.start("sorted", ASKED, label="team"))
    finish(corpora.remove("sorted", [next(client.classifications.list("sorted")).evidence[0].id]))

    indexed("copies", COPIES, space="default")
    finish(client.duplicates.find("copies", score_only=True))
    finish(indexes.build("copies"))
    finish(client.duplicates.find("copies", within="shop", where={"open": True}))
    finish(indexes.build("outlived", corpus="copies"))
    finish(client.duplicates.find("outlived", threshold=0.95, within="shop"))
    finish(indexes.build("outlived"))
    assert indexes.prune("outlived", keep=1) == ["outlived@1"]
    finish(corpora.remove("copies", ["c1"]))
    finish(corpora.add("copies", [COPIES[2] | {"shop": "moved"}]))

    for view in ("matches", "topics", "topic_texts", "classifications", "duplicates"):
        sql(f"CREATE VIEW own_{view} AS TABLE nearsay.{view}; GRANT SELECT ON own_{view} TO support")
    sql("CREATE VIEW routed AS SELECT * FROM nearsay.classify('teams', 'apple please', 'team')")
    sql("GRANT SELECT ON routed TO support")


def store_tenants():
    """No group or match joins two shops, so what a shop sees does not depend on the other's rows."""
    sql("CREATE ROLE one_index; SELECT nearsay.grant_read('one_index', 'sorted')")
    sql("CREATE ROLE shop_a; SELECT nearsay.grant_read('shop_a')")
    for name in ("private", "sealed"):
        sql(f"CREATE TABLE {name} (id text PRIMARY KEY, text text, shop text)")
        for record in COPIES:
            # The ids differ from those of `copies`, since the tests know its edited text by its id alone.
            sql(f"INSERT INTO {name} VALUES ('row-' || %(id)s, %(text)s, %(shop)s)", record)
        sql(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY; GRANT SELECT ON {name} TO shop_a")
        sql(f"CREATE POLICY own ON {name} USING ('shop_' || shop = current_user)")
        finish(corpora.follow(name, name, text_column=["text"], metadata_column=["shop"]))
        finish(indexes.build(name, corpus=name))
        finish(client.duplicates.find(name, within="shop"))
        finish(client.matches.find(name, "stock", within="shop"))
        finish(client.topics.find(name, topics=2))
        finish(client.classifications.start(name, ["oak garden bench"], label="shop"))
    corpora.unfollow("sealed")


def remove_texts(name):
    return corpora.remove(indexed(name, PLAIN), ["p1", "p2"])


def follow_table(name):
    sql(f'CREATE TABLE "{name}" (LIKE tickets INCLUDING ALL); INSERT INTO "{name}" TABLE tickets')
    return corpora.follow(name, f'"{name}"', text_column=["text"])


def refresh_index(name):
    adding = corpora.add(indexed(name, PLAIN), MESSY)
    advance(adding, lambda _: adding.status().finished_at)
    return client.jobs.get(client.jobs.list(limit=1)[0].id)


def own_pairs(name):
    finish(client.datasets.add(name, PAIRS))
    return name


def fire_with_rebuild(name):
    indexed(name, PLAIN)
    finish(corpora.add(name, MESSY))
    client.schedules.add(name, "0 3 1 1 *", index=name, label="topic", rebuild=True)
    return client.schedules.run(name)


def fire_in_vain(name):
    client.schedules.add(name, "0 3 1 1 *", dataset=own_pairs(name), space="imported")
    sql("DELETE FROM nearsay.dataset_version WHERE name = %s", [name])
    return client.schedules.run(name)


def parse_and_build(name):
    finish(corpora.add(name, PLAIN))
    return spaces.build(name, corpus=name, **METHODS["dep-ri"])


def leave_jobs():
    leave = leave_before_each_step
    leave("add", lambda name: corpora.add(name, MESSY))
    leave("remove", remove_texts)
    leave("follow", follow_table)
    leave("import", lambda name: spaces.import_file(name, vectors))
    leave("senses", lambda name: spaces.build(name, space="imported"))
    for label, options in METHODS.items():
        leave(label, lambda name, options=options: spaces.build(name, corpus="plain", **options))
    if os.environ.get("NEARSAY_SPACY_MODEL"):
        leave("parse", parse_and_build)
    leave("index", lambda name: indexes.build(name, corpus="notes", space="default@1"))
    # Only large inputs reach some steps, so the sizes from which they count as large are lowered.
    with patch("nearsay.indexes.refresh._BATCH", 2):
        leave("refresh", refresh_index)
    if release == 1:
        with patch.multiple("nearsay.duplicates.job", EXACT_BAGS=10, _BAGS_PER_CELL=60):
            leave("duplicates", lambda name: client.duplicates.find(indexed(name, toy.records(350, seed=1))))
    leave("dataset", lambda name: client.datasets.add(name, PAIRS))
    leave("evaluate", lambda name: client.evaluate(own_pairs(name), spaces=["imported"], measures=["blend", "sts"]))
    leave("tune", lambda name: client.tune(own_pairs(name), test="held-out", space="imported", k1=[1, 2], b=[0.5]))
    leave("firing", fire_with_rebuild)
    leave("vain-firing", fire_in_vain)


def match_orders(name, **options):
    finish(corpora.add(name, ORDERS))
    return client.matches.find(name, "stock", explain=True, **options)


def fit_and_index(name):
    finish(corpora.add(name, TICKETS))
    return indexes.build(name, corpus=name, fit=True, teacher=teacher, label="team")


def calibrate(name):
    arguments = json.dumps({"index": indexed(name, TICKETS[:60]), "label": "team"})
    return client.jobs.get(sql("SELECT nearsay.enqueue('calibrate', %s)", [arguments]).fetchone()[0])


def leave_new_jobs():
    leave, find_duplicates = leave_before_each_step, client.duplicates.find
    leave("graph", lambda name: indexes.build(name, corpus="plain", space="imported"))
    with with_cells():
        leave("cells", lambda name: indexes.build(name, corpus="filed", space="wide"))
    leave("fit", fit_and_index)
    leave("calibrate", calibrate)
    leave("match", lambda name: match_orders(name, k=2))
    leave("pairing", lambda name: match_orders(name, one_to_one=True, min_score=0.3), again=["match.publish"])
    trend = {"topics": 3, "date_key": "day", "since": "2025-02-01"}
    leave("topics", lambda name: client.topics.find(indexed(name, TICKETS[:60], space="teams"), **trend))
    leave("classify", lambda name: client.classifications.start(indexed(name, TICKETS[:60]), ASKED, label="team"))
    leave("letters", lambda name: find_duplicates(indexed(name, SIGNED, space="wide"), threshold=0.99))
    leave(
        "within",
        lambda name: find_duplicates(indexed(name, COPIES), within="shop", where={"open": True}),
        again=["duplicates.form_groups"],
    )
    with patch.multiple("nearsay.duplicates.pairs", EXACT_ITEMS=10, _ITEMS_PER_CELL=60):
        leave("duplicates", lambda name: find_duplicates(indexed(name, toy.records(350, seed=1)), score_only=True))


store_everything()
if release >= 2:
    store_new_indexes()
    store_results()
    store_tenants()
leave_jobs()
if release >= 2:
    leave_new_jobs()
# As if the user had not run `nearsay down`. They are frozen while they start, so the jobs stay as they are.
servers.start_workers()
workers = [pid for name, pid in servers.processes().items() if name != "postgres"]
for pid in workers:
    os.kill(pid, signal.SIGSTOP)
print(json.dumps({"unfinished": unfinished, "workers": workers}))
