import json

import numpy as np
import pytest

import toy_teacher
from gensim_peer import load_vectors
from nearsay import ConflictError, InputError, JobError
from toy_teacher import tickets

TEXTS = tickets(600)
POOLING = "1_Pooling/config.json"
NEVER_SOON = "0 0 29 2 *"


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    return toy_teacher.write_model(tmp_path_factory.mktemp("teacher"), {POOLING: {"pooling_mode": "mean"}})


@pytest.fixture(scope="module")
def corpus(client):
    client.corpora.add("fit-tickets", TEXTS).wait(60)
    return "fit-tickets"


@pytest.fixture(scope="module")
def built(live, corpus, teacher):
    """An index and a space named fit-both, with what the command printed."""
    done = live.run("index", "build", "fit-both", "--corpus", corpus, "--fit", "--teacher", teacher, "--label", "TEAM")
    assert done.returncode == 0, done.stderr
    return done


def separation(client, space):
    """The share of the teams' words whose most similar other one is of the same team."""
    words = [word for team in toy_teacher.TEAMS.values() for word in team]
    compared = client.compare_pairs([(a, b) for a in words for b in words], space=space)
    scores = np.array([each.scores["blend"] for each in compared]).reshape(18, 18) - 2 * np.eye(18)
    return np.mean(scores.argmax(axis=1) // 6 == np.arange(18) // 6)


def kept_vectors(live, corpus):
    query = "SELECT FROM nearsay.teacher_vector JOIN nearsay.corpus c ON c.id = corpus_id WHERE name = %s"
    return len(live.sql(query, corpus))


def vectors_file(folder, texts):
    rows = (json.dumps({"id": text["id"], "vector": toy_teacher.embedding(text["text"])}) for text in texts)
    (folder / "vectors.jsonl").write_text("\n".join(rows))
    return folder / "vectors.jsonl"


def test_one_command_fits_and_indexes_and_says_how_much_it_helped(client, built):
    after, before = (run for run in client.runs.list(limit=500) if run.data == "held-out texts of fit-tickets by team")
    assert (before.space, after.space, client.indexes.show("fit-both").space) == ("default@3", *["fit-both@1"] * 2)
    assert before.ndcg < 0.95 < after.ndcg
    assert f"right label for {after.top_hit:.1%}, against {before.top_hit:.1%} in default@3" in built.stdout
    assert separation(client, "default") < 0.2 < 0.9 < separation(client, "fit-both")


def test_sql_scores_as_python_does_and_the_shares_of_words_and_pairs_add_up(live, client, built):
    query = TEXTS[0]["text"] + " please help"
    hits = client.search("fit-both", query, 5, explain=True).hits
    rows = live.sql("SELECT score FROM nearsay.search('fit-both', %s, 5)", query)
    assert [row["score"] for row in rows] == pytest.approx([hit.score for hit in hits], abs=1e-3)
    assert "please help" in [match.word for match in hits[0].explanation]
    assert sum(match.share for match in hits[0].explanation) == pytest.approx(hits[0].score, abs=1e-3)


def test_an_export_holds_the_pairs_and_can_be_imported_with_them(client, built, tmp_path, name):
    client.spaces.export("fit-both", tmp_path / "space.bin")
    assert "please\u00a0help" in load_vectors(tmp_path / "space.bin", binary=True)
    client.spaces.import_file(name, tmp_path / "space.bin", pairs=True, weights="length", stop_words="none").wait(60)
    texts = "please help apple", "help please river"
    assert client.compare(*texts, space=name).scores == client.compare(*texts, space="fit-both").scores


def test_an_evaluation_avoids_learned_texts_for_every_index_or_says_that_it_did_not(live, client, corpus, built, name):
    def evaluated(*dataset, **options):
        job = client.evaluate(*dataset, label="team", k=2, sample=100, **options)
        return [client.runs.show(run) for run in job.wait(90)["runs"]]

    def asked(run):
        return {score.text_id for score in client.runs.scores(run.run)}

    client.indexes.build(name, corpus=corpus)
    held_out = next(run for run in client.runs.list(limit=500) if run.space == "fit-both@1" and not run.index)
    plain, fitted = evaluated(indexes=[name, "fit-both"])
    assert (asked(plain), asked(fitted), fitted.warnings) == (asked(held_out), asked(held_out), [])
    (leaky,) = evaluated(indexes=["fit-both"], include_learned=True)
    assert f"learned the labels of {len(asked(leaky) - asked(held_out))} of the 100 queries" in leaky.warnings[0]

    learned = {text["text"]: text["team"] for text in TEXTS[:9] if text["id"] not in asked(held_out)}
    client.datasets.add_queries(name, learned)
    assert f"learned the labels of {len(learned)} of" in evaluated(name, indexes=["fit-both"])[0].warnings[0]
    client.datasets.add_queries(name, {**learned, "apple": "red"})
    (mixed,) = evaluated(name, indexes=["fit-both"])
    assert (mixed.scored, mixed.warnings) == (1, [f"left out {len(learned)} queries whose labels a space learned"])
    client.datasets.add(f"{name}-pairs", [(text, "apple", n) for n, text in enumerate(learned)])
    (run,) = client.evaluate(f"{name}-pairs", spaces=["fit-both"]).wait(60)["runs"]
    assert "learned the labels of" in client.runs.show(run).warnings[0]


def test_a_refit_encodes_only_new_texts_and_erases_the_vectors_of_removed_ones(live, client, teacher, name):
    client.corpora.add(name, [*TEXTS[:200], {"id": "copy", "text": TEXTS[0]["text"]}, {"id": "bare", "text": "!!!"}])
    first = client.spaces.build(name, corpus=name, method="fit", teacher=teacher).wait(90)
    assert (first["encoded"], "too few to gain" in first["warnings"][0]) == (201, True)
    assert separation(client, name) > 0.9
    client.corpora.remove(name, [text["id"] for text in TEXTS[100:200]])
    client.corpora.add(name, TEXTS[200:207]).wait(60)
    # From SQL, which could not have named this teacher.
    (job,) = live.sql("SELECT nearsay.enqueue('space.build', %s) AS id", json.dumps({"name": name}))
    assert (client.jobs.get(job["id"]).wait(90)["encoded"], kept_vectors(live, name)) == (7, 108)
    client.corpora.drop(name)
    assert live.sql("SELECT FROM nearsay.teacher_vector WHERE corpus_id NOT IN (SELECT id FROM nearsay.corpus)") == []


def test_a_teachers_settings_are_printed_and_recorded_and_a_refit_keeps_them(live, client, tmp_path, name):
    client.corpora.add(name, TEXTS[:40])
    folder = toy_teacher.write_model(tmp_path, {"sentence_bert_config.json": {"max_seq_length": 9}})
    done = live.run("index", "build", name, "--corpus", name, "--fit", "--teacher", folder, "--teacher-prompt", "help ")
    assert f"the teacher is {folder}, in onnx, with mean pooling, up to 9 tokens, the prompt 'help '" in done.stdout
    assert "is taken to be mean-pooled" in done.stderr
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 2}')
    assert client.spaces.build(name).wait(60)["encoded"] == 0
    assert client.spaces.build(name, teacher_pooling="max").wait(60)["encoded"] == 40
    recorded = client.spaces.show(name).parameters
    assert [recorded[f"teacher_{each}"] for each in ("pooling", "length", "prompt")] == ["max", 9, "help "]
    (job,) = live.sql("SELECT nearsay.enqueue('space.build', %s)", json.dumps({"name": name, "teacher_revision": "a"}))
    with pytest.raises(JobError, match="teacher_revision is not allowed in jobs from SQL"):
        client.jobs.get(job["enqueue"]).wait(60)


def test_a_file_of_vectors_teaches_and_serves_a_refit_on_newer_texts(live, client, tmp_path, name):
    client.corpora.add(name, TEXTS[:300])
    file = vectors_file(tmp_path, TEXTS[:302])
    result = live.json("space", "build", name, "--corpus", name, "--method", "fit", "--teacher-vectors", file)
    assert result["warnings"][0].startswith("2 ids of the file vectors.jsonl are not in the corpus")
    client.corpora.add(name, TEXTS[300:310]).wait(60)
    assert "reuses the 300 vectors kept from the file" in client.spaces.build(name).wait(90)["warnings"][0]
    assert separation(client, name) > 0.9
    client.spaces.drop(name)
    assert kept_vectors(live, name) == 0


def test_a_query_on_a_pgvector_column_teaches_here_or_from_another_database(live, client, corpus, name):
    live.sql("CREATE TABLE public.fit_embeddings (id text, embedding vector(8))")
    with live.connect() as connection:
        rows = [(text["id"], str(toy_teacher.embedding(text["text"]))) for text in TEXTS]
        connection.cursor().executemany("INSERT INTO public.fit_embeddings VALUES (%s, %s)", rows)
    query = "select id, embedding FROM fit_embeddings WHERE id LIKE 's0-%';"
    scores = []
    for source in ({}, {"from_url": live.database_url}):
        client.spaces.build(name, corpus=corpus, method="fit", teacher_vectors=query, **source).wait(90)
        scores.append(client.compare("apple help", "river paper", space=name).scores)
    assert scores[0] == scores[1]
    assert separation(client, name) > 0.9
    with pytest.raises(JobError, match=r"the query of --teacher-vectors failed \(relation \"nowhere\" does not exist"):
        client.spaces.build(name, teacher_vectors="SELECT id, embedding FROM nowhere").wait(60)


def test_with_few_examples_a_label_the_teacher_reads_variants_and_no_label_is_learned(live, client, teacher, name):
    client.corpora.add(name, TEXTS[:15])
    fit = client.spaces.build(name, corpus=name, method="fit", teacher=teacher, label="team").wait(120)
    assert (fit["taught"], fit["labelled"], kept_vectors(live, name)) == (15, 0, 15)
    assert "only the teacher is learned from" in fit["warnings"][0]
    # Fifteen texts of five words have only 90 pairs, so the others came from the variants.
    assert fit["pairs"] > 90


def test_unlabelled_rows_and_labels_that_occur_once_do_no_harm(client, name):
    teams = [text["team"] if n < 400 else f"only {n}" if n < 450 else "" for n, text in enumerate(TEXTS)]
    client.corpora.add(name, [{**text, "team": team} for text, team in zip(TEXTS, teams, strict=True)])
    result = client.spaces.build(name, corpus=name, method="fit", teacher="None", label="team").wait(90)
    assert (result["labels"], result["labelled"] + result["held_out"]["texts"]) == (3, 400)
    assert result["warnings"] == [
        "50 of the 53 labels have fewer than two texts in the sample, and those count as unlabelled"
    ]
    assert result["held_out"]["after"]["top_hit"] > 0.95


def test_a_schedule_refits_an_indexs_space_and_holds_back_a_fit_to_wrong_labels(client, name):
    client.corpora.add(name, TEXTS)
    client.indexes.build(name, corpus=name, fit=True, teacher="none", label="team").wait(90)
    client.schedules.add(name, NEVER_SOON, index=name, label="team", sample=30, rebuild=True)
    client.corpora.add(name, tickets(30, seed=2)).wait(60)
    assert client.schedules.run(name).wait(120)["promoted"] == [f"space {name}@2", f"index {name}@2"]
    client.corpora.add(name, [{**text, "team": "red"} for text in tickets(500, seed=3)]).wait(60)
    result = client.schedules.run(name).wait(120)
    assert (result["flagged"], result["promoted"], client.spaces.show(name).version) == (True, [], 2)
    # The index has grown enough to be rebuilt unasked, which keeps its space.
    assert client.indexes.show(name).space == f"{name}@2"
    assert {tuple(client.runs.show(run).warnings) for run in result["runs"]} == {()}
    client.schedules.remove(name)


def test_each_mistake_gets_one_line_and_leaves_nothing(live, client, corpus, teacher, tmp_path, name):
    client.corpora.add(name, [{**text, "own": text["id"]} for text in TEXTS[:40]]).wait(60)
    half = {text["id"]: toy_teacher.embedding(text["text"]) for text in TEXTS[:20]}
    mistakes = {
        "20 of the 40 texts have no teacher's vector, such as id 's0-20'": {"teacher_vectors": half},
        "has none of the ids of corpus .* its ids are like '1'": {"teacher_vectors": {1: [1, 2]}},
        "holds NaN": {"teacher_vectors": {**half, "s0-20": [np.nan] * 8}},
        "a label under the metadata key 'colour'; choose from own, team": {"label": "colour"},
        "no two different texts .* have the same 'own'": {"teacher": "none", "label": "own"},
        "is no ONNX sentence encoder": {"teacher": tmp_path},
        "neither a folder nor a hub name": {"teacher": str(tmp_path / "absent")},
        "choose from cls, max": {"teacher": teacher, "teacher_pooling": "average"},
        "is a folder, which has no revisions": {"teacher": teacher, "teacher_revision": "main"},
        "says how to run a model, and none runs": {"teacher": "none", "label": "team", "teacher_length": 9},
        "nothing to learn from": {"teacher": "none"},
        "give one of them": {"teacher": teacher, "teacher_vectors": half},
    }
    for cause, options in mistakes.items():
        with pytest.raises((InputError, JobError), match=cause) as refused:
            client.indexes.build(name, corpus=name, fit=True, **options).wait(60)
        assert "\n" not in str(refused.value)
    assert name not in [each.name for each in (*client.spaces.list(), *client.indexes.list())]
    assert (live.leftovers(), kept_vectors(live, name)) == ([], 0)
    uploads = "SELECT FROM nearsay.job_upload JOIN nearsay.job ON id = job_id WHERE arguments @> %s"
    assert live.sql(uploads, json.dumps({"name": name, "teacher_vectors": "a mapping"})) == []

    assert "add --fit" in live.refusal("index", "build", name, "--corpus", name, "--label", "team")
    client.spaces.build(name, corpus=name, dimensions=20).wait(60)
    with pytest.raises(ConflictError, match="is not fitted; name a new one with --space"):
        client.indexes.build(name, corpus=name, fit=True)
    result = client.spaces.build(name, method="fit", teacher_vectors=half, allow_missing=True).wait(60)
    assert (result["taught"], "20 of the 40 texts" in result["warnings"][0]) == (20, True)
