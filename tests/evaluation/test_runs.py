import csv
import io
from dataclasses import replace

import numpy as np
import psycopg
import pytest
from scipy import stats

from deployment import eventually, shared
from evaluation import graded
from nearsay import InputError, JobError, NotFoundError


@pytest.fixture(scope="module")
def toy(live):
    """A dataset in two subsets, and a space whose second version is spoiled."""
    live.client.datasets.add("graded", [(*pair, "xy"[n % 2]) for n, pair in enumerate(graded.pairs())])
    graded.import_space(live, "graded")
    graded.import_space(live, "graded", spoiled=1)
    return graded.evaluated(live.client, "graded", spaces=["graded@1", "graded"], measures=["blend", "STS"], k1=2)


def test_a_run_for_each_space_and_measure_holds_the_scores_that_compare_gives(client, toy):
    assert [(run.space, run.measure) for run in toy] == [(f"graded@{v}", m) for v in (1, 2) for m in ("blend", "sts")]
    pairs = graded.pairs()
    gold = [pair[2] for pair in pairs]
    for run in toy:
        compared = client.compare_pairs(
            [p[:2] for p in pairs], space=run.space, measures=[run.measure], **run.parameters
        )
        scores = [each.scores[run.measure] for each in compared]
        assert [row.score for row in client.runs.scores(run.run)] == scores
        assert run.pearson == pytest.approx(stats.pearsonr(scores, gold)[0], abs=1e-6)
        assert run.subsets["y"]["spearman"] == pytest.approx(stats.spearmanr(scores[1::2], gold[1::2])[0], abs=1e-6)
        assert run.mean == pytest.approx((run.subsets["x"]["pearson"] + run.subsets["y"]["pearson"]) / 2, abs=1e-6)
        assert all(low < getattr(run, figure) < high for figure, (low, high) in run.intervals.items())


def test_overlap_gives_the_published_baseline_and_blend_its_targets_on_semeval_2012(client, name):
    client.datasets.add_files(name, shared("sts2012/test-gold"))
    overlap, blend = graded.evaluated(client, name, measures=["overlap", "blend"])
    assert (overlap.pearson, overlap.all_nrm, overlap.mean) == pytest.approx((0.3110, 0.6732, 0.4356), abs=0.001)
    subsets = [own["pearson"] for _, own in sorted(overlap.subsets.items())]
    assert subsets == pytest.approx([0.4334, 0.2996, 0.4542, 0.5864, 0.3908], abs=0.001)
    assert blend.pearson >= 0.73
    assert blend.mean >= 0.675


@pytest.mark.parametrize(
    ("path", "least"), [("stsbenchmark/sts-test.csv", 0.78), ("sick/SICK_test_annotated.txt", 0.76)]
)
def test_the_default_space_meets_its_targets(client, name, path, least):
    client.datasets.add_files(name, shared(path))
    assert graded.evaluated(client, name)[0].pearson >= least


def test_the_command_prints_a_list_of_runs_for_lee_with_no_earlier_step(live):
    (run,) = live.json("evaluate", "lee")
    assert run.keys() >= {"run", "space", "dataset", "measure", "pearson", "spearman", "all_nrm", "mean", "subsets"}
    assert (run["space"], run["dataset"], run["measure"]) == ("default@3", "lee@1", "blend")
    assert run["pearson"] >= 0.67


def test_pooled_and_averaged_correlations_are_labelled(live, toy):
    header, row, *_ = live.run("runs", "show", toy[0].run).stdout.splitlines()
    for label, figure in (("pooled Pearson (ALL)", toy[0].pearson), ("weighted Mean", toy[0].mean)):
        assert row[header.index(label) :].startswith(f"{figure:.4f}")


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([("a cat", "a dog", 3), ("rain", "rain", 3)], "the human scores are constant"),
        ([("", "!!!", 1), ("the", "", 4)], "the measure's scores are constant"),
        ([("a cat", "a dog", 3)], "there is only one scored pair"),
    ],
)
def test_an_undefined_correlation_is_said_to_be_so(client, name, pairs, cause):
    client.datasets.add(name, pairs)
    (run,) = graded.evaluated(client, name)
    assert (run.pearson, run.spearman, run.all_nrm, run.mean, run.intervals["pearson"]) == (None,) * 5
    assert run.warnings == [f"the correlation is undefined: {cause}"]
    report = client.reports.create([run.run])
    assert "Pearson undefined" in report.verdict
    assert "is undefined" in client.reports.render(report.id)


def test_yes_and_no_labels_give_an_auc_and_unknown_words_lower_the_coverage(client, name, toy):
    pairs = [("card1", "card1", "Yes"), ("card2", "card2 zz", True), ("card3", "loan3", "no"), ("fee1", "zz", False)]
    client.datasets.add(name, pairs)
    (run,) = graded.evaluated(client, name, spaces=["graded@1"])
    assert (run.auc, run.coverage) == (1, 0.75)


def test_a_diff_finds_the_drop_and_the_pairs_that_moved_most(live, client, toy):
    good, _, spoiled, _ = toy
    diff = client.runs.diff(good.run, spoiled.run, moved=3)
    assert diff.significant
    assert diff.interval[0] < diff.difference == pytest.approx(spoiled.pearson - good.pearson, abs=1e-5)
    assert diff.difference < diff.interval[1] < 0
    before, after = (stats.zscore([row.score for row in client.runs.scores(run.run)]) for run in (good, spoiled))
    expected = np.argsort(-abs(after - before))[:3]
    assert [(m.text_a, m.text_b, m.gold) for m in diff.moved] == [graded.pairs()[row] for row in expected]
    assert not client.runs.diff(good.run, good.run).significant
    assert "a significant drop" in live.run("runs", "diff", good.run, spoiled.run).stdout


@pytest.mark.parametrize(
    "statement",
    ["UPDATE {}.run SET scores = '{{}}'", "DELETE FROM {}.run", "TRUNCATE {}.run CASCADE", "DELETE FROM {}.tuning"],
)
def test_the_database_refuses_to_change_a_run(live, toy, statement):
    with pytest.raises(psycopg.Error, match="cannot be changed"):
        live.sql(statement.format("nearsay"))
    assert live.client.runs.show(toy[0].run) == toy[0]


def test_runs_outlive_their_space_and_dataset_and_know_them_from_their_namesakes(live, client, name):
    pairs = graded.pairs(30, seed=7)
    client.datasets.add(name, pairs)
    graded.import_space(live, name)
    (old,) = graded.evaluated(client, name, spaces=[name])
    scores = client.runs.scores(old.run)
    client.spaces.drop(name)
    client.datasets.drop(name)
    client.datasets.add(name, pairs[:9:-1])
    graded.import_space(live, name, spoiled=1)
    (new,) = graded.evaluated(client, name, spaces=[name])
    assert client.runs.show(old.run) == old
    assert client.runs.scores(old.run) == [replace(row, subset=None, text_a=None, text_b=None) for row in scores]
    assert (old.space, old.dataset) == (new.space, new.dataset)
    assert old.provenance["space"]["token"] != new.provenance["space"]["token"]
    diff = client.runs.diff(old.run, new.run)
    assert diff.shared == 20
    assert diff.before == pytest.approx(stats.pearsonr(*zip(*((r.score, r.gold) for r in scores[10:]), strict=True))[0])


def test_scores_export_as_safe_csv_and_as_semevals_output(client, name, toy):
    pairs = [("=card1", "-card1", 5, "a"), ("card1", "@loan1", -1, "a"), *((*p, "b") for p in graded.pairs(40))]
    client.datasets.add(name, pairs)
    centroid, sts = graded.evaluated(client, name, spaces=["graded@1"], measures=["centroid", "sts"])
    rows = list(csv.DictReader(io.StringIO(client.runs.export(centroid.run))))
    assert [(row["text_a"], row["text_b"], row["gold"]) for row in rows[:2]] == [
        ("'=card1", "'-card1", "5.0"),
        ("card1", "'@loan1", "-1.0"),
    ]
    cosines = np.array([float(row["score"]) for row in rows[2:]])
    assert cosines.min() < 0
    lines = client.runs.export(centroid.run, "semeval", subset="b").splitlines()
    assert [*map(float, lines)] == pytest.approx(np.clip(5 * cosines, 0, 5), abs=1e-6)
    with pytest.raises(InputError, match="export as csv"):
        client.runs.export(sts.run, "semeval")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dataset": "nowhere"}, "no dataset named 'nowhere'"),
        ({"dataset": "lee", "spaces": ["nowhere"]}, "no space named 'nowhere'"),
        ({"dataset": "lee", "measures": ["cosine"]}, "not a measure"),
        ({"dataset": "lee", "stats": "space"}, "no word counts"),
        ({"dataset": "lee", "b": 2}, "b is 2"),
        ({"dataset": "lee", "label": "topic"}, "leave out --label"),
        ({"label": "topic"}, "name one with --index"),
        ({}, "nothing to evaluate on"),
    ],
)
def test_a_wrong_request_names_its_cause_and_records_nothing(client, options, cause):
    runs = client.runs.list(limit=1)
    with pytest.raises((InputError, NotFoundError, JobError), match=cause):
        client.evaluate(**options).wait(60)
    assert client.runs.list(limit=1) == runs


def test_a_step_that_is_cut_off_and_redone_gives_the_same_single_run(live, client, toy):
    with live.connect() as blocker, blocker.transaction():
        blocker.execute("LOCK TABLE nearsay.scratch IN EXCLUSIVE MODE")
        job = client.evaluate("graded", spaces=["graded@1"], k1=2)
        waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'nearsay.scratch'::regclass"
        (held,) = eventually(lambda: live.sql(waiting))
        live.sql("SELECT pg_terminate_backend(%s, 5000)", held["pid"])
    (run,) = map(client.runs.show, job.wait(60)["runs"])
    assert job.status().attempts == 2
    assert replace(run, run=toy[0].run, job=toy[0].job, created_at=toy[0].created_at) == toy[0]
    assert live.sql("SELECT run FROM nearsay.runs WHERE job = %s", job.id) == [{"run": run.run}]


def test_tuning_chooses_on_one_dataset_and_reports_on_another(live, client, name, toy):
    client.datasets.add(name, [*graded.pairs(60, seed=5), graded.pairs()[0]])
    result = live.json(
        "tune", "graded", "--test", name, "--space", "graded@1", "--k1", 0.2, "--k1", 9, "--b", 0, "--b", 1
    )
    texts, gold = [pair[:2] for pair in graded.pairs()], [pair[2] for pair in graded.pairs()]

    def pearson(k1, b):
        compared = client.compare_pairs(texts, space="graded@1", measures=["sts"], k1=k1, b=b)
        return stats.pearsonr([each.scores["sts"] for each in compared], gold)[0]

    grid = {(k1, b): pearson(k1, b) for k1 in (0.2, 9) for b in (0, 1)}
    assert {(point["k1"], point["b"]): point["value"] for point in result["grid"]} == pytest.approx(grid, abs=1e-6)
    assert (result["k1"], result["b"]) == max(grid, key=grid.get)
    (again,) = graded.evaluated(client, name, spaces=["graded@1"], measures=["sts"], k1=result["k1"], b=result["b"])
    assert again.pearson == result["test"]["after"] != result["test"]["before"]
    assert "also in the one that was tuned on" in result["warnings"][0]
    assert f"--k1 {result['k1']:g} --b {result['b']:g}" in client.reports.render(client.reports.create([again.run]).id)
    with pytest.raises(InputError, match="another dataset"):
        client.tune("graded", test="graded@1")
    with pytest.raises(InputError, match="has no k1 or b"):
        client.tune("graded", test="lee", measure="blend")
