import math

import numpy as np
import pytest

from evaluation import graded
from nearsay import InputError, JobError
from nearsay.algorithms.measures import Saturation
from nearsay.evaluation.search_quality import SearchQuality
from nearsay.evaluation.task import Method, Trial
from nearsay.search import api, ranking

RECORDS = graded.records(30)


@pytest.fixture(scope="module")
def index(live):
    graded.import_space(live, "muddled", spoiled=1)
    odd = [{"id": "lone, 1", "text": "card1 fee1", "topic": "other"}, {"id": "bare", "text": "loan1 fee2"}]
    return live.indexed("muddled", [*RECORDS, *odd], space="muddled")


def plain_figures(hits, relevant, k):
    ranks = [rank for rank, hit in enumerate(hits, 1) if hit in relevant]
    best = sum(1 / math.log2(rank + 1) for rank in range(1, min(k, len(relevant)) + 1))
    return sum(1 / math.log2(rank + 1) for rank in ranks) / best, len(ranks) / k, 1 / ranks[0] if ranks else 0


def test_an_indexs_own_labelled_texts_are_queries_that_cannot_find_themselves(client, index):
    (run,) = graded.evaluated(client, indexes=[index], label="Topic", k=5)
    expected = {}
    for record in RECORDS:
        hits = [hit.id for hit in client.search(index, record["text"], 6).hits if hit.id != record["id"]]
        alike = {other["id"] for other in RECORDS if other["topic"] == record["topic"]} - {record["id"]}
        expected[record["text"]] = plain_figures(hits[:5], alike, 5)
    assert (run.ndcg, run.precision, run.mrr) == pytest.approx(np.mean([*expected.values()], axis=0), abs=1e-6)
    assert (run.scored, run.recall, run.index, run.pearson) == (30, 1, "muddled@1", None)
    scores = client.runs.scores(run.run)
    assert {row.text_a: row.score for row in scores} == pytest.approx({t: f[0] for t, f in expected.items()}, abs=1e-6)
    (fewer,) = graded.evaluated(client, indexes=[index], label="topic", k=5, sample=8)
    assert client.runs.diff(run.run, fewer.run).shared == 8


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("a.csv", 'Query,Relevant\ncard1 card2,t0; t3\nfee1 card1,"lone, 1"\nloan4,gone\n'),
        ("b.tsv", "query\tdoc_id\trelevance\ncard1 card2\tt0\t1\nfee1 card1\tlone, 1\t2\ncard1 card2\tt3\t1\n"
                  "card1 card2\tt1\t0\nloan4\tgone\t1\n"),
        ("c.jsonl", '{"query": "card1 card2", "relevant": ["t3", "t0"]}\n'
                    '{"query": "fee1 card1", "relevant": "lone, 1"}\n'
                    '{"query": "loan4", "relevant": ["gone"]}\n'),
    ],
)  # fmt: skip
def test_queries_with_relevant_ids_give_the_same_figures_however_they_are_listed(
    client, index, name, tmp_path, file, content
):
    (tmp_path / file).write_text(content)
    client.datasets.add_files(name, tmp_path / file, queries=True)
    (run,) = graded.evaluated(client, name, indexes=[index], k=30)
    expected = [
        plain_figures([hit.id for hit in client.search(index, query, 30).hits], relevant, 30)
        for query, relevant in (("card1 card2", {"t0", "t3"}), ("fee1 card1", {"lone, 1"}))
    ]
    assert (run.ndcg, run.precision, run.mrr) == pytest.approx(np.mean(expected, axis=0), abs=1e-6)
    assert (run.scored, run.skipped) == (2, 1)
    assert "lacks 1 of the relevant ids, such as 'gone'" in run.warnings[0]


def test_labelled_queries_need_their_key_and_can_tune_a_search(client, index, name):
    for seed, dataset in enumerate((name, f"{name}-test"), 1):
        client.datasets.add_queries(dataset, {r["text"]: r["topic"] for r in graded.records(6, seed)}).wait(60)
    with pytest.raises(JobError, match="name their metadata key with --label"):
        client.evaluate(name, indexes=[index]).wait(60)
    with pytest.raises(JobError, match=r"no text of index muddled@1 has a label under .* 'kind'; choose from topic"):
        client.evaluate(name, indexes=[index], label="kind").wait(60)
    with pytest.raises(InputError, match="compares pairs only"):
        client.evaluate(name, indexes=[index], measures=["overlap"])
    tuned = client.tune(name, test=f"{name}-test", index=index, label="topic", k1=[0, 5], b=[1]).wait(60)
    (run,) = graded.evaluated(client, name, indexes=[index], label="topic", measures=["sts-query"], k1=5, b=1)
    assert tuned["grid"][0]["value"] != tuned["grid"][1]["value"] == run.ndcg


def test_recall_falls_when_retrieval_loses_what_exact_search_finds(client, index, monkeypatch):
    search = ranking.search

    def losing_its_last_hit(opened, text, options):
        result = search(opened, text, options)
        if not options.exact:
            result.hits.pop()
        return result

    monkeypatch.setattr(ranking, "search", losing_its_last_hit)
    method = Method(label="topic", k=4, sample=5)

    def measured(opened):
        task = SearchQuality(Trial(opened.tx, opened.space, opened, None, method))
        return task.outcome("blend", Saturation(), lambda _: None)

    assert api.reading(client._service.db, index, measured).figures["recall"] == 0.75
