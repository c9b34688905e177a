import pytest

import nearsay
from toy_people import FIELDS, are_same, people

LEFT = [row for row in people(240) if row["id"].endswith("b")]
RIGHT = [row for row in people(240) if not row["id"].endswith("b")]
# Each left record is judged with its own person and with the next. The last is wrongly called the same as the first.
JUDGED = [(row["id"], f"p{int(row['id'][1:-1]) + step}", not step) for row in LEFT for step in (0, 1)]
JUDGED.append((LEFT[-1]["id"], "p0", True))


@pytest.fixture
def lists(client, name, tmp_path):
    client.corpora.add(name, LEFT)
    client.corpora.add(f"{name}-r", RIGHT)
    client.matches.find(name, f"{name}-r", fields=FIELDS, k=5).wait(120)
    lines = [f"{a},{b},{'yes' if same else 'no'}" for a, b, same in [*JUDGED, ("unknown", "p0", True)]]
    (tmp_path / "judged.csv").write_text("\n".join(["id,match_id,same", *lines]))
    client.datasets.add_files(name, tmp_path / "judged.csv").wait(120)
    return [name, f"{name}-r"]


def evaluated(client, *dataset, **options):
    (run,) = client.evaluate(*dataset, **options).wait(120)["runs"]
    return client.runs.show(run)


def test_the_figures_are_those_of_the_stored_matches(live, client, lists):
    stated = {(m.id, m.match_id): m.probability for m in client.matches.list(*lists)}

    def figures(least):
        found = [same for a, b, same in JUDGED if stated.get((a, b), 0) >= least]
        return sum(found) / len(found), sum(found) / sum(same for _, _, same in JUDGED)

    run, (precision, recall) = evaluated(client, lists[0], match=lists), figures(0.5)
    assert (run.kind, run.scored, run.skipped, run.warnings) == ("match", len(JUDGED), 1, [])
    assert recall < 1 and (run.precision, run.recall) == pytest.approx((precision, recall), abs=1e-6)
    assert run.f1 == pytest.approx(2 * precision * recall / (precision + recall), abs=1e-6)
    assert run.intervals["f1"][0] < run.f1 <= run.intervals["f1"][1]
    point = run.matching["thresholds"]["0.99"]
    assert figures(point["min_probability"]) == pytest.approx((point["precision"], point["recall"]), abs=1e-5)
    printed = live.run("evaluate", lists[0], "--match", lists[0], "--match", lists[1]).stdout
    assert "--min-probability" in printed and f"{run.f1:.4f}" in printed
    report = client.reports.create([run.run])
    assert f"has F1 {run.f1:.4f}" in report.verdict
    assert all("for this precision" in client.reports.render(report.id, format) for format in ("html", "markdown"))


def test_a_verdict_is_scored_by_a_model_that_has_not_learned_it_unless_the_run_says_so(client, lists):
    with pytest.raises(nearsay.JobError, match="no verdicts"):
        evaluated(client, match=lists)
    # These answers follow no rule, so only a model that has seen them can lean their way.
    asked = client.matches.ask(*lists, limit=30)
    client.verdicts.add(*lists, verdicts=[(q.id, q.match_id, n % 2) for n, q in enumerate(asked)])
    runs = [evaluated(client, match=lists, include_learned=learned) for learned in (False, True)]
    held_out, learned = (sum(abs(s.score - s.gold) for s in client.runs.scores(run.run)) for run in runs)
    assert learned < held_out - 0.3
    assert "had not learned it" in runs[0].warnings[0] and "may score higher" in runs[1].warnings[0]


def test_verdicts_that_all_say_the_same_give_no_threshold_and_what_is_missing_is_said(live, client, lists):
    client.verdicts.add(*lists, verdicts=JUDGED[:40:2])
    run = evaluated(client, match=lists)
    assert "no pair is judged different" in run.warnings[0] and not run.matching["thresholds"]
    said = live.run("match", *lists, "--field", "born").stderr
    assert "of each answer, which takes 3 more “different”;" in said
    assert "leaves out 'street', which job" in said and "--field street --field born -k 5`" in said


def test_a_schedule_matches_again_and_flags_a_drop(client, lists):
    name = lists[0]
    client.schedules.add(name, "0 0 1 1 *", dataset=name, match=lists, rebuild=True)
    first = client.schedules.run(name).wait(120)
    spoiled = [row | {"text": "Anon", "street": None, "born": None} for row in LEFT[::2]]
    client.corpora.add(name, spoiled).wait(120)
    second = client.schedules.run(name).wait(120)
    client.schedules.remove(name)
    assert (first["flagged"], second["flagged"]) == (False, True)
    assert "significantly worse" in second["verdict"] and "F1" in second["verdict"]
    diff = client.runs.diff(*first["runs"], *second["runs"])
    assert diff.after == client.runs.show(*second["runs"]).f1 and are_same(diff.moved[0].text_a, diff.moved[0].text_b)
    assert "F1" in client.reports.render(second["report"], "html")


def test_mistakes_are_refused(client, lists):
    for options, cause in (
        ({"match": lists[::-1]}, "run `nearsay match`"),
        ({"match": lists, "label": "x"}, "own model"),
    ):
        with pytest.raises(nearsay.NearsayError, match=cause):
            client.evaluate(**options)
    with pytest.raises(nearsay.JobError, match="not all yes or no"):
        evaluated(client, "lee", match=lists)
