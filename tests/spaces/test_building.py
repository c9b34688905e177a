"""Spaces that real workers build, against plain loops."""

import gzip
import math
import os
import random
import re
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest

import nearsay
import toy
from deployment import eventually, shared
from nearsay.algorithms.random_indexing import context_places, context_vectors
from nearsay.analysis.stop_words import ENGLISH
from reference import MEASURES, Reference, tokens, told_apart

SMALL = {"dimensions": 16, "non_zeros": 4, "seed": 5}
TEXTS = sorted(set(toy.texts(300, seed=7)))
SENTENCES = [
    [("The", 2), ("cat", 3), ("eats", 0), ("fresh", 5), ("fish", 3), (".", 3)],
    [("Cat", 2), ("eats", 0), ("e-mail", 2)],
    [("Alone", 0)],
]


@pytest.fixture(scope="module")
def corpus(client):
    client.corpora.add("learnt-from", TEXTS).wait(60)
    return "learnt-from"


def context(word):
    return context_vectors(context_places([word], 5, 16, 4), 16).toarray()[0].astype(float)


def unit(vectors):
    return {word: vector / np.linalg.norm(vector) for word, vector in vectors.items() if vector.any()}


def with_codes(vectors):
    return {word: told_apart(word, vector) for word, vector in vectors.items()}


def plain_ri(texts, size=50_000, window=4, forced=(), stop_words=ENGLISH, ppmi=False):
    texts = [[word for word in tokens(text) if word not in stop_words] for text in texts]
    counts = Counter(word for text in texts for word in text)
    kept = {*sorted(counts, key=lambda word: (-counts[word], word))[:size], *forced} & counts.keys()
    texts = [[word for word in text if word in kept] for text in texts]
    pairs = Counter(
        (word, other)
        for text in texts
        for i, word in enumerate(text)
        for other in text[max(i - window, 0) : i] + text[i + 1 : i + 1 + window]
    )
    totals, everything = Counter(word for word, _ in pairs.elements()), pairs.total()
    contexts = dict(zip(kept, context_vectors(context_places([*kept], 5, 16, 4), 16).toarray(), strict=True))
    vectors = {word: np.zeros(16) for word in kept}
    for (word, other), count in pairs.items():
        weight = max(0, math.log(count * everything / totals[word] / totals[other])) if ppmi else float(count)
        vectors[word] += weight * contexts[other]
    return unit(vectors)


def assert_same(found, expected, tolerance=1e-6):
    assert found.keys() == expected.keys()
    assert np.allclose([found[word] for word in expected], [*expected.values()], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("options", "plain"),
    [
        ({}, {}),
        ({"weighting": "ppmi", "stop_words": "none", "window": 2}, {"ppmi": True, "stop_words": (), "window": 2}),
        (
            {"vocabulary": 30, "include_words": ["FEE1 fee2", "absent"], "stop_words": ["Never"]},
            {"size": 30, "forced": ["fee1", "fee2"], "stop_words": ["never"]},
        ),
    ],
)
def test_ri_is_the_sum_of_the_context_vectors_in_each_window(live, corpus, name, stored, options, plain):
    result = live.client.spaces.build(name, corpus=corpus, **SMALL, **options).wait(60)
    assert_same(stored(live, name), with_codes(plain_ri(TEXTS, **plain)))
    assert result.get("warnings") == (
        ["1 of the 3 words to include are not in the corpus"] if "size" in plain else None
    )


@pytest.mark.parametrize("power", [0, 1])
def test_lsa_ri_is_the_svd_of_ri_without_its_null_direction(live, corpus, name, stored, power):
    live.client.spaces.build(name, corpus=corpus, method="lsa-ri", power=power, **SMALL).wait(60)
    ri = plain_ri(TEXTS)
    u, sigma, vt = np.linalg.svd([*ri.values()], full_matrices=False)
    signs = np.sign(vt[np.arange(16), abs(vt).argmax(axis=1)])
    assert_same(
        stored(live, name), with_codes(unit(dict(zip(ri, (u * signs * sigma**power)[:, :15], strict=True)))), 1e-4
    )


@pytest.mark.parametrize("format", ["conllu", "wacky"])
def test_dep_ri_follows_the_papers_formula_on_parsed_files(live, name, stored, tmp_path, format):
    line = {"conllu": "{0}\t{1}\t_\tX\t_\t_\t{2}\tdep\t_\t_\n", "wacky": "{1}\t{1}\tX\t{0}\t{2}\tDEP\n"}[format]
    blocks = ("".join(line.format(at, *token) for at, token in enumerate(sentence, 1)) for sentence in SENTENCES)
    path = tmp_path / {"conllu": "parsed.conllu", "wacky": "parsed.vert"}[format]
    path.write_text("".join(f"{block}\n" if format == "conllu" else f"<s>\n{block}</s>\n" for block in blocks))
    live.client.corpora.add_files(name, path)
    live.client.spaces.build(name, corpus=name, method="dep-ri", **SMALL).wait(60)
    expected = {word: context(word) for word in ("cat", "eats", "fresh", "fish", "e", "mail", "alone")}
    for head, dependent in [("eats", "cat"), ("eats", "cat"), ("eats", "fish"), ("fish", "fresh"), ("eats", "mail")]:
        x, y = context(dependent), context(head)
        expected[head] += np.array([*x[1:], x[0]]) + x
        expected[dependent] += np.array([y[-1], *y[:-1]]) + y
    assert_same(stored(live, name), unit(expected))


def test_dep_ri_without_parses_or_a_parser_says_what_to_do(live, corpus, name):
    if find_spec("en_core_web_sm"):
        pytest.skip("needs a Python without spaCy's model as a package")
    with pytest.raises(nearsay.JobError, match=r"no parse.*CoNLL-U or WaCky.*nearsay\[spacy\].*NEARSAY_SPACY_MODEL"):
        live.client.spaces.build(name, corpus=corpus, method="dep-ri").wait(60)
    eventually(lambda: f"draft space {name}" not in live.leftovers())


@pytest.mark.skipif(not os.environ.get("NEARSAY_TEST_SPACY_MODEL"), reason="needs a spaCy model: see .ci/run")
def test_plain_text_is_parsed_once_and_the_corpus_keeps_the_parse(equipped, name, stored):
    client, texts = equipped.client, ["Cats eat fish. Dogs eat meat."]
    client.corpora.add(name, texts)
    first = client.spaces.build(name, corpus=name, method="dep-ri", **SMALL)
    first.wait(120)
    eat = context("eat") + sum(np.roll(context(w), -1) + context(w) for w in ("cats", "fish", "dogs", "meat"))
    assert stored(equipped, name)["eat"] == pytest.approx(eat / np.linalg.norm(eat), abs=1e-6)
    client.corpora.add(name, texts)
    again = client.spaces.build(name)
    again.wait(60)
    parsing = "SELECT job_id FROM nearsay.job_step WHERE name ~ 'parse_texts' AND job_id IN (%s, %s)"
    assert equipped.sql(parsing, first.id, again.id) == [{"job_id": first.id}]
    assert client.corpora.show(name).revision == 1


def test_the_space_is_the_same_for_any_order_any_workers_and_a_restart(fresh, stored):
    rng = random.Random(1)
    # Enough words for two shards, and with the padding enough bytes for two chunks.
    texts = [" ".join(f"w{rng.randrange(9000)}" for _ in range(150)).ljust(90_000) for _ in range(130)]
    deployment = fresh(LEASE_SECONDS=2)
    client, worker = deployment.client, deployment.start_worker(concurrency=1)
    client.corpora.add("ordered", texts)
    client.spaces.build("one", corpus="ordered", **SMALL).wait(120)
    client.corpora.add("shuffled", rng.sample(texts, len(texts))).wait(120)

    def steps(state):
        statement = "SELECT id, name, attempts FROM nearsay.job_step WHERE job_id = %s AND state = %s ORDER BY id"
        return deployment.sql(statement, job.id, state)

    with deployment.connect() as blocker, blocker.transaction():
        blocker.execute("LOCK nearsay.space_word IN SHARE MODE")
        job = client.spaces.build("four", corpus="shuffled", **SMALL)
        (held,) = eventually(lambda: [step for step in steps("running") if "sum_contexts" in str(step)])
        finished = steps("done")
        deployment.kill(worker)
    deployment.start_worker(concurrency=4)
    job.wait(120)

    done = steps("done")
    assert done[: len(finished)] == finished
    assert {**held, "attempts": 2} in done
    names = Counter((step["name"] or "").partition(".")[2] for step in done)
    assert (names["count_words"], names["sum_contexts"]) == (2, 2)
    assert_same(stored(deployment, "four"), stored(deployment, "one"), tolerance=0)
    assert_same(stored(deployment, "four"), with_codes(plain_ri(text.strip() for text in texts)))
    assert deployment.leftovers() == []


@pytest.mark.parametrize("architecture", ["cbow", "skip-gram"])
def test_word2vec_learns_topics_and_repeats_itself(live, name, stored, architecture):
    pytest.importorskip("gensim")
    rng = random.Random(2)
    topics = [[topic + letter for letter in "abcdefghij"] for topic in ("card", "loan", "fee")]
    live.client.corpora.add(name, [" ".join(rng.choices(rng.choice(topics), k=20)) for _ in range(500)])
    options = {"method": "word2vec", "architecture": architecture, "dimensions": 16, "epochs": 10}
    live.client.spaces.build(name, corpus=name, **options).wait(120)
    assert {near.word for near in live.client.spaces.neighbours(name, "feea", 9)} == set(topics[2][1:])
    first = stored(live, name)
    live.client.spaces.build(name).wait(120)
    assert_same(stored(live, name), unit(first))


def test_cancelling_word2vec_frees_its_worker(live, name):
    pytest.importorskip("gensim")
    live.client.corpora.add(name, toy.texts(300, seed=8, longest=2000))
    job = live.client.spaces.build(name, corpus=name, method="word2vec", architecture="skip-gram", epochs=1000)
    eventually(lambda: (status := job.status()).step == "train" and status.progress > 0)
    job.cancel()
    logs = list(live.folder.glob("worker-*.log"))
    ending = rf'word2vec\.train (was stopped|failed).*"job": {job.id},'
    eventually(lambda: any(re.search(ending, log.read_text()) for log in logs))
    assert name not in {space.name for space in live.client.spaces.list()}


@pytest.mark.parametrize("method", ["ri", "lsa-ri", "dep-ri", "word2vec"])
def test_sql_and_python_agree_in_a_built_space(live, name, tmp_path, method):
    if method == "word2vec":
        pytest.importorskip("gensim")
    texts = [f"{text} {word}" for text, word in zip(TEXTS, ["mouse", "ran", "Mice were"] * 30, strict=False)]
    chains = (enumerate(text.split()) for text in texts)
    lines = ("".join(f"{at + 1}\t{word}\t_\tX\t_\t_\t{at}\tdep\t_\t_\n" for at, word in chain) for chain in chains)
    (tmp_path / "chains.conllu").write_text("\n".join(lines))
    client = live.client
    client.corpora.add_files(name, tmp_path / "chains.conllu")
    client.spaces.build(name, corpus=name, method=method, dimensions=24, lemmas="en")
    client.indexes.build(name, corpus=name, space=name).wait(120)
    with live.connect() as sql:
        for query in ("MICE running card1", "the zebras fee2 loan3 zq77"):
            embedded = sql.execute("SELECT nearsay.embed(%s, %s)::real[] AS v", (name, query)).fetchone()["v"]
            assert embedded == pytest.approx(client.embed(name, query).tolist(), abs=1e-5)
            for measure in MEASURES:
                hits = client.search(name, query, 5, measure=measure, exact=True).hits
                arguments = (name, query, measure)
                rows = sql.execute("SELECT * FROM nearsay.search(%s, %s, 5, %s, exact => true)", arguments).fetchall()
                assert [row["id"] for row in rows] == [hit.id for hit in hits]
                arguments = (name, query, hits[0].text, measure)
                compared = sql.execute("SELECT nearsay.compare(%s, %s, %s, %s)", arguments).fetchone()["compare"]
                scores = [*(row["score"] for row in rows), compared]
                assert scores == pytest.approx([hit.score for hit in [*hits, hits[0]]], abs=2e-3, rel=2e-3)
    # The corpus has neither of these inflections.
    assert client.compare("running zebras", "ran zebra", space=name).scores == {"blend": pytest.approx(1, abs=1e-5)}
    assert client.compare("running", "mice", space=name).coverage == 1


def test_a_space_keeps_the_statistics_of_its_whole_corpus(live, corpus, name, stored):
    live.client.spaces.build(name, corpus=corpus, vocabulary=40, **SMALL).wait(60)
    reference = Reference({word: vector.tolist() for word, vector in stored(live, name).items()}, TEXTS)
    a, b = "card1 fee2 loan3 x17 unheard", "card4 zq9 never"
    scores = live.client.compare(a, b, measures=MEASURES, space=name, stats="space").scores
    assert scores == pytest.approx({measure: reference.score(measure, a, b) for measure in MEASURES}, abs=1e-4)


def test_a_rebuild_keeps_the_recipe_and_can_be_held_back(live, name, stored):
    spaces = live.client.spaces
    live.client.corpora.add(name, TEXTS[:50])
    spaces.build(name, corpus=name, window=2, stop_words=["never"], **SMALL)
    live.client.corpora.add(name, TEXTS[50:99]).wait(60)
    assert spaces.build(name, promote=False).wait(60)["space"] == f"{name}@2"
    current, held = spaces.show(name), spaces.promote(name)
    assert (current.version, held.parameters, held.seed, held.corpus_revision) == (1, current.parameters, 5, 2)
    assert_same(stored(live, name), with_codes(plain_ri(TEXTS[:99], window=2, stop_words=["never"])))


def test_the_command_reads_word_files_and_includes_a_dataset(live, corpus, name, stored, tmp_path):
    (tmp_path / "stop.txt").write_text("Never\r\n\r\nthe\r\n")
    (tmp_path / "keep.txt").write_text("loan7\n")
    live.client.datasets.add(name, [("fee1", "FEE2", 1), ("the fee3", "fee1", 2)]).wait(60)
    options = ["--stop-words", tmp_path / "stop.txt", "--include-words", tmp_path / "keep.txt", "--vocabulary", 9]
    options += ["--include-dataset", name, "--dimensions", 16, "--non-zeros", 4, "--seed", 5]
    assert live.json("space", "build", name, "--corpus", corpus, "--method", "ri", *options)["space"] == f"{name}@1"
    forced = ["loan7", "fee1", "fee2", "fee3"]
    assert_same(stored(live, name), with_codes(plain_ri(TEXTS, size=9, forced=forced, stop_words=["never", "the"])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "glove"}, "not a method; choose from fit, ri, lsa-ri"),
        ({"power": 1}, "ri has no option 'power'"),
        ({"lemmas": "klingon"}, "no lemmas for 'klingon'; choose from .* en,"),
        ({"dimensions": 4}, "10 non-zeros do not fit in 4"),
        ({"dimensions": 10**6}, "dimensions: .* 2000"),
        ({"non_zeros": 3}, "non_zeros: .*multiple of 2"),
        ({"stop_words": "words.txt"}, "stop_words: .*'english' or 'none'"),
        ({"include_datasets": ["missing"]}, "no dataset named 'missing'"),
        ({"corpus": "missing"}, "no corpus named 'missing'"),
        ({"corpus": None}, "no space named .* give --corpus"),
        ({"method": "senses", "space": "default"}, "--space instead of --corpus"),
    ],
)
def test_a_wrong_option_is_refused_before_any_job(client, corpus, name, options, message):
    with pytest.raises((nearsay.InputError, nearsay.NotFoundError), match=message):
        client.spaces.build(name, **{"corpus": corpus, **options})


@pytest.mark.parametrize(("method", "texts"), [("ri", ["!!!", "of the"]), ("lsa-ri", ["alone", "apart"])])
def test_a_corpus_with_nothing_to_learn_fails_clearly_and_leaves_nothing(live, name, method, texts):
    live.client.corpora.add(name, texts)
    with pytest.raises(nearsay.JobError, match="no words; give it more text"):
        live.client.spaces.build(name, corpus=name, method=method).wait(60)
    eventually(lambda: f"draft space {name}" not in live.leftovers())


def test_a_corpus_of_two_texts_gives_finite_scores_and_a_warning_from_lsa(client, name):
    client.corpora.add(name, ["cats chase mice", "dogs chase balls"])
    (warning,) = client.spaces.build(name, corpus=name, method="lsa-ri").wait(60)["warnings"]
    assert "only 5 words in 500 dimensions" in warning
    pairs = [(text, "cats") for text in ("", "!!!", "of the", "zq9 x17", "dogs")]
    results = client.compare_pairs(pairs, measures=MEASURES, space=name, stats="space")
    assert np.isfinite([[*result.scores.values()] for result in results]).all()


def test_dropping_a_space_empties_its_tables(live, corpus, name):
    live.client.spaces.build(name, corpus=corpus, **SMALL).wait(60)
    (space,) = live.sql("SELECT id FROM nearsay.space_version WHERE name = %s", name)
    counts = [f"SELECT count(*) > 0 AS any FROM nearsay.space_{table} WHERE space_id = %s" for table in ("word", "df")]
    assert [live.sql(count, space["id"]) for count in counts] == [[{"any": True}]] * 2
    live.client.spaces.drop(name)
    assert [live.sql(count, space["id"]) for count in counts] == [[{"any": False}]] * 2


def test_dep_ri_on_a_treebank_puts_weekdays_together(client, name, tmp_path):
    sentences = gzip.decompress(shared("ud-ewt/en_ewt.conllu.gz").read_bytes()).split(b"\n\n")
    (tmp_path / "days.conllu").write_bytes(b"\n\n".join(sentence for sentence in sentences if b"day" in sentence))
    client.corpora.add_files(name, tmp_path / "days.conllu")
    client.spaces.build(name, corpus=name, method="dep-ri", vocabulary=2000).wait(120)
    assert {"monday", "tuesday", "wednesday", "friday"} & {n.word for n in client.spaces.neighbours(name, "thursday")}
