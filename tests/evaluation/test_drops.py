"""A drop that the texts cause is shared by every version, so only a figure from before them shows it."""

import json

import numpy as np
import pytest

from evaluation import graded
from nearsay.evaluation.significance import of_overlapping_means

NEVER_SOON = "0 0 29 2 *"
METHOD = {"label": "topic", "sample": 60}


def indexed(live, name):
    live.indexed(name, graded.records(), space=graded.import_space(live, name))


def test_overlapping_samples_are_flagged_by_chance_no_more_often_than_the_level_says():
    rng = np.random.default_rng(0)

    def p_value(drop):
        both = rng.random((30, 1)) + rng.normal(scale=0.05, size=(30, 2))
        return of_overlapping_means(both, rng.random(15), rng.random(25) - drop).p_value

    assert sum(p_value(0) < 0.05 for _ in range(12)) <= 2
    assert p_value(0.5) < 0.01
    apart = of_overlapping_means(np.zeros((0, 2)), np.ones(20), np.zeros(10))
    assert (apart.before, apart.after, apart.interval, apart.p_value) == (1, 0, (-1, -1), 1 / 2000)


def test_a_rebuild_on_wrongly_labelled_texts_is_flagged_and_blamed_on_them_until_accepted(live, client, name):
    indexed(live, name)
    client.schedules.add(name, NEVER_SOON, index=name, rebuild=True, **METHOD)
    (accepted,) = map(client.runs.show, client.schedules.run(name).wait(90)["runs"])
    client.corpora.add(name, graded.mislabelled(40)).wait(60)
    for _ in range(2):
        result = client.schedules.run(name).wait(90)
        assert (result["flagged"], result["promoted"]) == (True, [])
        assert f"went from {accepted.ndcg:.4f} to " in result["verdict"]
        assert "The texts caused the drop" in result["verdict"]
    (trend,) = json.loads(client.reports.render(result["report"], "json"))["trends"]
    assert [point["value"] for point in trend["points"] if point["accepted"]] == [accepted.ndcg]
    assert "when accepted" in client.reports.render(result["report"])
    client.indexes.promote(name)
    assert not client.schedules.run(name).wait(90)["flagged"]
    client.schedules.remove(name)


@pytest.mark.parametrize("change", ["texts", "space"])
def test_going_back_from_a_current_version_is_advised_only_where_it_can_help(live, client, name, change):
    indexed(live, name)
    client.schedules.add(name, NEVER_SOON, index=name, rebuild=True, **METHOD)
    client.schedules.run(name).wait(90)
    if change == "texts":
        client.corpora.add(name, graded.mislabelled(80)).wait(60)
        client.indexes.build(name).wait(60)
    else:
        client.indexes.build(name, space=graded.import_space(live, name, spoiled=1)).wait(60)
    report = client.reports.render(client.schedules.run(name).wait(90)["report"], "markdown")
    client.schedules.remove(name)
    assert "is current, and so in use" in report
    assert ("at the new texts" in report, "To go back" in report) == (change == "texts", change == "space")


def test_drops_that_are_each_within_the_tolerance_cannot_add_up_unseen(live, client, name):
    indexed(live, name)
    client.schedules.add(name, NEVER_SOON, index=name, rebuild=True, tolerance=0.2, **METHOD)
    results = [client.schedules.run(name).wait(90)]
    while not results[-1]["flagged"] and len(results) < 7:
        client.corpora.add(name, graded.mislabelled(12, seed=len(results))).wait(60)
        results.append(client.schedules.run(name).wait(90))
    first, *_, before, last = (client.runs.show(result["runs"][-1]).ndcg for result in results)
    assert before - last < 0.2 < first - last
    assert results[-1]["flagged"]
    client.schedules.remove(name)


@pytest.mark.parametrize(
    ("change", "blamed"),
    [
        ("texts", "The texts caused the drop: the version is the same."),
        ("labels", "The texts caused the drop: the version is the same."),
        ("texts, then a rebuild", "The texts caused the drop: on the present texts"),
        ("space", "The version caused the drop: both searched the same texts."),
    ],
)
def test_a_report_after_two_plain_evaluations_flags_a_drop_and_names_its_cause(live, client, name, change, blamed):
    indexed(live, name)
    graded.evaluated(client, indexes=[name], **METHOD)
    if change == "labels":
        client.corpora.add(name, [{**r, "topic": f"t{n // 3 % 3}"} for n, r in enumerate(graded.records())]).wait(60)
    elif change == "space":
        client.indexes.build(name, space=graded.import_space(live, name, spoiled=1)).wait(60)
    else:
        client.corpora.add(name, graded.mislabelled(21)).wait(60)
    if "rebuild" in change:
        graded.evaluated(client, indexes=[name], **METHOD)
        client.indexes.build(name).wait(60)
    report = client.reports.create([run.run for run in graded.evaluated(client, indexes=[name], **METHOD)])
    assert report.flagged
    assert blamed in report.verdict
