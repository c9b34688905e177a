"""Under any version, print what a user sees of the things that fill.py stored under the given release.

Lists that the unfinished jobs will add to are keyed by id.
"""

import json
import sys
from dataclasses import asdict, is_dataclass

import psycopg
from psycopg.rows import dict_row
from samples import ASKED, FILED_QUERIES, UNTIDY

import nearsay
from toy_cells import CELLS_READ

MEASURES = ["blend", "align", "centroid", "idf-centroid", "sts", "sts-s", "sts-s2", "sts-query"]
SPACES = ["imported", "senses", "ri@1", "ri", "lemmas", "lsa-ri", "dep-ri", "word2vec"]
INDEXES = ["notes@1", "notes", "imported", "senses", "ri", "lemmas", "lsa-ri", "dep-ri", "word2vec"]
# The indexes hold every word of these, so none can be taken for a typo.
QUERIES = ["lost the bank card", UNTIDY]
# Hashed words tie as a word's best match there. Release 1's SQL chose any, where Python takes the text's first.
TIED = ("imported", "sts-s2")
# What a role may see of the jobs on these is a matter for the tests of tenants.
GUARDED = ("private", "sealed")
# The views of stored results, with the column that names their subject, and an order.
VIEWS = {
    "matches": ("corpus", "id, rank"),
    "topics": ("index", "topic"),
    "topic_texts": ("index", "id"),
    "classifications": ("index", "job, id"),
    "duplicates": ("index", "id"),
}

client = nearsay.Client()
client.corpora.list()
connection = psycopg.connect(sys.argv[1], autocommit=True, row_factory=dict_row)


def sql(statement, *parameters):
    return connection.execute(statement, parameters or None).fetchall()


def ranking(hits, measure):
    """Equal scores may come in any order, and sts-query need not list texts that score nothing."""
    hits = [hit for hit in hits if hit["score"] or measure != "sts-query"]
    return {"scores": [hit["score"] for hit in hits], "hits": sorted(hits, key=lambda hit: hit["id"])}


def searches():
    for index in INDEXES:
        for measure in MEASURES:
            for query in QUERIES:
                hits = client.search(index, query, 100, measure=measure, exact=True).hits
                yield f"Python {index} {measure} {query}", ranking(map(asdict, hits), measure)
                if index != "senses" and (index, measure) != TIED:
                    hits = sql("SELECT * FROM nearsay.search(%s, %s, 100, %s, exact => true)", index, query, measure)
                    yield f"SQL {index} {measure} {query}", ranking(hits, measure)
            if (index, measure) != TIED:
                hits = sql("SELECT * FROM nearsay.similar(%s, 'm0', 100, %s, exact => true)", index, measure)
                yield f"similar {index} {measure}", ranking(hits, measure)


def corpus(name):
    """Less the indexes that the unfinished jobs are adding."""
    info = client.corpora.show(name)
    return asdict(info) | {"indexes": [index for index in info.indexes if index in INDEXES]}


def stored():
    runs = client.runs.list(limit=1000)
    return {
        "corpora": [corpus(name) for name in ("notes", "parsed")],
        "spaces": [client.spaces.show(name) for name in SPACES],
        "neighbours": [client.spaces.neighbours(name, "bank", 3) for name in [*SPACES, "default@1"]],
        "indexes": [asdict(client.indexes.show(name)) | {"bytes": None} for name in INDEXES],
        "filtered": ranking(map(asdict, client.search("notes", "card", where={"topic": "d"}).hits), "blend"),
        "comparison": client.compare(*QUERIES, index="notes", measures=MEASURES),
        "embedding": client.embed("notes", UNTIDY).tolist(),
        "duplicates": list(client.duplicates.list("notes")),
        "datasets": [client.datasets.show(name) for name in ("pairs", "queries", "lee")],
        "runs": {run.run: run for run in runs},
        "scores": [client.runs.scores(run.run) for run in runs[-8:]],
        "diff": client.runs.diff(runs[-1].run, runs[-2].run),
        "schedule": [schedule for schedule in client.schedules.list() if schedule.name == "yearly"],
        "reports": {report.id: report for report in client.reports.list(limit=1000)},
        "jobs": {job.id: job for job in client.jobs.list(limit=1000) if job.finished_at},
    }


def as_reader():
    connection.execute("SET ROLE support")
    return {
        "search": ranking(sql("SELECT * FROM nearsay.search('notes', 'late fee', 100, exact => true)"), "blend"),
        "similar": ranking(sql("SELECT * FROM nearsay.similar('notes', 'p1', 100, exact => true)"), "blend"),
        "compare": sql("SELECT nearsay.compare('notes', %s, %s), nearsay.embed('notes', 'fee')::real[]", *QUERIES),
        "explain": sql("SELECT * FROM nearsay.explain('notes', %s, %s) ORDER BY side, word", *QUERIES),
        "words": sql("SELECT word, vector::real[] FROM nearsay.word_vectors WHERE space = 'imported' ORDER BY 1"),
        "texts": sql("SELECT * FROM nearsay.text_vectors WHERE index = 'imported' ORDER BY id"),
        "duplicates": sql("SELECT * FROM nearsay.duplicates WHERE index = 'notes' ORDER BY id"),
        "runs": {row["run"]: row for row in sql("TABLE nearsay.runs")},
        "own view of search": ranking(sql("TABLE lost_cards"), "blend"),
        "own view of jobs": {row["id"]: row for row in sql("TABLE job_log") if is_plain(row)},
    }


def is_plain(job):
    return job["finished_at"] and not any(name in str(job["arguments"]) for name in GUARDED)


def through_cells():
    for query in FILED_QUERIES:
        yield f"Python {query}", ranking(map(asdict, client.search("filed", query, 3).hits), "blend")
        with connection.transaction():
            yield f"SQL {query}", ranking(sql("SELECT * FROM nearsay.search('filed', %s, 3)", query), "blend")
            yield f"cells read for {query}", sql(CELLS_READ) != []


def new_indexes():
    texts = [record["text"] for record in ASKED[:4]]
    return dict(through_cells()) | {
        "shown": [asdict(client.indexes.show(name)) | {"bytes": None} for name in ("filed", "teams")],
        "fitted space": client.spaces.show("teams"),
        "fitted hits": [ranking(map(asdict, client.search("teams", text, 300).hits), "blend") for text in texts],
        "fitted vectors": [client.embed("teams", text).tolist() for text in texts],
        "fitted vectors in SQL": [sql("SELECT nearsay.embed('teams', %s)::real[]", text) for text in texts],
        "fitted labels": client.classify_many("teams", texts, label="team"),
        "calibrated": [each for each in client.classify_many("calibrated", texts, label="team") if each.calibrated],
        "calibrated in SQL": [sql("SELECT * FROM nearsay.classify('calibrated', %s, 'day')", text) for text in texts],
    }


def view(name, *subjects, prefix="nearsay."):
    column, order = VIEWS[name]
    return sql(f"SELECT * FROM {prefix}{name} WHERE {column} = ANY (%s) ORDER BY {column}, {order}", [*subjects])


def results():
    for job in client.jobs.list(limit=1000, state="succeeded"):
        given = job.arguments
        if job.kind == "match" and given["left"] in ("orders", "stock", *GUARDED):
            yield f"matches of job {job.id}", [*client.matches.list(given["left"], given["right"], job=job.id)]
        if job.kind == "topics" and given["index"] in ("sorted", *GUARDED):
            yield f"topics of job {job.id}", client.topics.list(given["index"], job=job.id)
            yield f"topics' texts of job {job.id}", [*client.topics.texts(given["index"], job=job.id)]
        if job.kind == "classify" and given["index"] in ("sorted", *GUARDED):
            yield f"answers of job {job.id}", [*client.classifications.list(given["index"], job=job.id)]
    yield "a page of matches", [*client.matches.list("orders", "stock", limit=4, offset=2)]
    for index in ("sorted@1", "sorted"):
        yield f"topics of {index}", client.topics.list(index)
        yield f"a page of a topic of {index}", [*client.topics.texts(index, topic=2, limit=4, offset=2)]
    yield "a page of answers", [*client.classifications.list("sorted", limit=4, offset=2)]
    for index in ("copies@1", "copies", "outlived", *GUARDED):
        yield f"duplicates of {index}", [*client.duplicates.list(index)]
    for name in VIEWS:
        yield f"view {name}", view(name, "orders", "stock", "sorted", "copies", "outlived", *GUARDED)


def unless_refused(read, *arguments):
    try:
        return read(*arguments)
    except psycopg.errors.InsufficientPrivilege:
        return "refused"


def roles():
    def found(index, text):
        return ranking(sql("SELECT * FROM nearsay.search(%s, %s, 300)", index, text), "blend")

    connection.execute("SET ROLE support")
    seen = {name: view(name, "orders", "sorted", "copies", prefix="own_") for name in VIEWS}
    yield "support", seen | {"routed": sql("TABLE routed")}
    for role in ("one_index", "shop_a"):
        connection.execute(f"SET ROLE {role}")
        seen = {name: unless_refused(view, name, "sorted", "copies", *GUARDED) for name in VIEWS}
        seen["texts"] = unless_refused(
            sql, "SELECT * FROM nearsay.texts WHERE corpus = ANY (%s) ORDER BY id", [*GUARDED]
        )
        seen["search sorted"] = unless_refused(found, "sorted", "apple please")
        yield role, seen | {f"search {name}": unless_refused(found, name, "oak bench") for name in ("copies", *GUARDED)}


seen = {"searches": dict(searches()), "stored": stored(), "reader": as_reader()}
if int(sys.argv[2]) >= 2:
    connection.execute("RESET ROLE")
    seen |= {"new indexes": new_indexes(), "results": dict(results()), "roles": dict(roles())}
print(json.dumps(seen, default=lambda value: asdict(value) if is_dataclass(value) else str(value)))
