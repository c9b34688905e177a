import json

import pytest

from evaluation import graded
from nearsay import ConflictError, InputError, NotFoundError
from nearsay.evaluation import upload
from nearsay.package_files import LEE


def stored(live, name):
    rows = live.sql("SELECT * FROM nearsay.dataset_pairs WHERE dataset = %s AND is_current ORDER BY position", name)
    return [(row["text_a"], row["text_b"], row["score"]) for row in rows]


def test_the_same_content_is_the_same_version_however_it_is_saved(live, client, name, tmp_path):
    pairs = [("a cat", "a dog", 2.5), ("tab\there", "back\\slash", 0.0), ("é", "b", None)]
    (tmp_path / "one.csv").write_text('Text1;Text2;Score\na cat;a dog;2,50\n\n"tab\there";back\\slash;-0\né;b;\n')
    lines = (json.dumps({"sentence1": a, "sentence2": b, "score": score}) for a, b, score in pairs)
    (tmp_path / "two.jsonl").write_text("\n".join(lines))
    jobs = [client.datasets.add(name, pairs), *(client.datasets.add_files(name, path) for path in tmp_path.iterdir())]
    results = [job.wait(60) for job in jobs]
    assert [(result["dataset"], result["new"]) for result in results] == [(f"{name}@1", n == 0) for n in range(3)]
    assert stored(live, name) == pairs


def test_one_edited_score_makes_a_new_version_and_a_new_run(client, name):
    pairs = graded.pairs(20)
    client.datasets.add(name, pairs)
    (first,) = graded.evaluated(client, name)
    client.datasets.add(name, [(*pairs[0][:2], 40), *pairs[1:]])
    (second,) = graded.evaluated(client, name)
    assert (first.dataset, second.dataset) == (f"{name}@1", f"{name}@2")
    assert first.pearson != second.pearson
    assert client.runs.show(first.run) == first
    diff = client.runs.diff(first.run, second.run)
    assert (diff.difference, diff.moved) == (0, [])
    assert "human scores differ" in diff.warnings[0]

    assert client.datasets.add(name, pairs).wait(60)["dataset"] == f"{name}@1"
    with pytest.raises(ConflictError, match="is current"):
        client.datasets.drop(f"{name}@1")
    client.datasets.drop(f"{name}@2")
    assert [each.version for each in client.datasets.list() if each.name == name] == [1]


def test_a_repeated_pair_is_warned_of_and_a_blank_score_is_a_counted_skip(client, name, tmp_path):
    (tmp_path / "STS.input.x.txt").write_text("a cat\ta dog\nred\tblue\na dog\ta cat\nrain\tsnow\nsun\tsun\n")
    (tmp_path / "STS.gs.x.txt").write_text("1\n\n3\n2\n5\n")
    added = client.datasets.add_files(name, tmp_path).wait(60)
    assert added["warnings"] == ["pairs 1 and 3 repeat two texts with different scores, 1 and 3"]
    (run,) = graded.evaluated(client, name)
    assert (added["unscored"], run.scored, run.skipped, run.warnings) == (1, 4, 1, added["warnings"])
    assert len(client.runs.export(run.run, "semeval").splitlines()) == 5


def test_lee_is_built_in_and_is_what_its_files_give(client, name):
    added = client.datasets.add_files(name, *reversed(LEE.files())).wait(60)
    assert added["size"] == 1225
    assert client.datasets.show(name).digest == client.datasets.show("lee").digest
    with pytest.raises(ConflictError, match="built in"):
        client.datasets.drop("lee")


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([], "no scored pair"),
        ([("a", "b", None)], "no scored pair"),
        ([("a", "b", 1), ("a", "b")], "item 2 is not a scored pair"),
        (["abc"], "item 1 is not a scored pair"),
        ([("a", "b", "high")], "item 1: the score 'high'"),
        ([("a", "b", 1), ("a\0", "b", 1)], "item 2: the row holds a NUL"),
        ([("a", "b", 1, n) for n in range(201)], "more than 200 subsets"),
    ],
)
def test_bad_pairs_are_named_and_nothing_is_added(client, name, pairs, cause):
    with pytest.raises(InputError, match=cause):
        client.datasets.add(name, pairs)
    with pytest.raises(NotFoundError, match=r"choose from .*"):
        client.datasets.show(name)


def test_endless_input_is_refused_at_the_limit(client, name, monkeypatch):
    monkeypatch.setattr(upload, "DATASET_ROWS", 50)
    with pytest.raises(InputError, match="more than 50 rows"):
        client.datasets.add(name, iter(lambda: ("a", "b", 1), None))
