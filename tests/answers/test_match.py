import csv
import json

import pandas
import polars
import psycopg
import pytest

import nearsay
import toy
from deployment import eventually
from nearsay import limits
from nearsay.matches import doubts
from nearsay.results.reading import Choice

OURS = [
    {"id": "001", "text": "Sony Bravia KDL-40V5100 40in LCD TV", "brand": "sony", "score": "mine"},
    {"id": "002", "text": "Café Zürich GmbH", "brand": "none"},
    {"id": "003", "text": "=Sony KDL46V5100 television", "brand": "sony"},
    {"id": "004", "text": "!!!"},
]
THEIRS = [
    {"id": "a", "text": "Sony 46in LCD TV KDL46V5100", "brand": "sony", "price": 900},
    {"id": "b", "text": "SONY KDL40V5100 television", "brand": "sony", "price": 700},
    {"id": "c", "text": "Cafe Zurich", "brand": "cafe"},
    {"id": "d", "text": "garden hose", "brand": "none"},
]


@pytest.fixture
def pair(client, name):
    client.corpora.add(name, OURS)
    client.corpora.add(f"{name}-r", THEIRS)
    return name, f"{name}-r"


def found(client, left, right, **options):
    job = client.matches.find(left, right, **options)
    job.wait(120)
    return list(client.matches.list(left, right, job=job.id))


def ids(matches):
    return [match.match_id for match in matches]


def test_each_text_gets_its_counterpart_with_no_index(live, pair):
    printed = live.json("match", *pair)
    assert [(row["id"], row["match_id"]) for row in printed] == [
        ("001", "b"),
        ("002", "c"),
        ("003", "a"),
        ("004", None),
    ]
    assert (printed[1]["text"], printed[1]["match_text"]) == ("Café Zürich GmbH", "Cafe Zurich")
    assert (printed[3]["match_text"], printed[3]["score"]) == (None, None)
    columns = ", ".join(printed[0])
    assert live.sql(f"SELECT {columns} FROM nearsay.matches WHERE corpus = %s ORDER BY id", pair[0]) == printed
    eventually(lambda: live.leftovers() == [])


def test_the_margin_is_the_lead_over_the_next_match(client, pair):
    first, second = found(client, *pair, k=2)[:2]
    assert [(match.id, match.match_id, match.rank) for match in (first, second)] == [("001", "b", 1), ("001", "a", 2)]
    assert first.margin == pytest.approx(first.score - second.score)
    assert found(client, *pair, min_score=first.score)[0].margin == first.margin
    assert found(client, *pair, min_score=first.score + 0.001)[0].match_id is None


def test_an_explanation_adds_up_and_pairs_the_words(client, pair):
    matches = found(client, *pair, explain=True)
    for match in matches[:3]:
        assert sum(word.share for word in match.explanation) == pytest.approx(match.score, abs=2e-4)
    assert [(word.word, word.match) for word in matches[0].explanation[:2]] == [("sony", "sony"), ("bravia", None)]
    assert matches[3].explanation is None


def test_within_matches_only_texts_that_agree(client, pair):
    client.corpora.add(pair[0], [{"id": "005", "text": "garden hose"}, {"id": "006", "text": "hose", "brand": "x"}])
    assert "3 texts" in client.matches.find(*pair, within="brand").wait(120)["warnings"][0]
    matches = ids(sorted(client.matches.list(*pair), key=lambda match: match.id))
    assert matches[1] in ("d", None)
    assert matches[:1] + matches[2:] == ["b", "a", None, None, None]


def test_one_to_one_gives_a_contested_text_to_the_better_claim(client, name):
    client.corpora.add(name, ["Acme Holdings", "Acme Holdings Ltd", "Acme"])
    client.corpora.add(f"{name}-r", [{"id": "1", "text": "acme holdings ltd"}, {"id": "2", "text": "Acme Holding Co"}])
    assert ids(found(client, name, f"{name}-r"))[:2] == ["1", "1"]
    matches = found(client, name, f"{name}-r", one_to_one=True, explain=True)
    assert ids(matches) == ["2", "1", None]
    assert matches[0].margin < 0 < matches[1].margin
    assert sum(word.share for word in matches[0].explanation) == pytest.approx(matches[0].score, abs=2e-4)


def test_a_long_list_is_shared_among_steps(live, client, name):
    texts = list(dict.fromkeys(toy.texts(1500, seed=3)))
    client.corpora.add(name, texts)
    client.corpora.add(f"{name}-r", [f"{text} !" for text in reversed(texts)])
    for one_to_one in (False, True):
        job = client.matches.find(name, f"{name}-r", one_to_one=one_to_one)
        job.wait(120)
        steps = live.sql("SELECT FROM nearsay.job_step WHERE job_id = %s AND name = 'match.compare'", job.id)
        # The second job uses the first one's comparison.
        assert len(steps) == (0 if one_to_one else 2)
        matches = list(client.matches.list(name, f"{name}-r"))
        assert [match.text for match in matches] == texts
        assert {match.score for match in matches if match.text.strip("! ")} == {1}


def test_corpora_with_no_words_match_nothing(client, name):
    client.corpora.add(name, ["!!!"])
    assert ids(found(client, name, name, one_to_one=True, explain=True)) == [None]


def test_output_keeps_both_sides_own_columns(live, pair):
    assert live.run("match", *pair, "--output", "matched.csv").stdout == ""
    with (live.folder / "matched.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[6:] == ["probability", "brand", "input_score", "match_brand", "match_price"]
    assert (rows[0]["id"], rows[0]["input_score"], rows[0]["match_price"]) == ("001", "mine", "700")
    assert (rows[2]["text"][:2], rows[3]["match_id"]) == ("'=", "")
    lines = live.run("match", *pair, "--stored", "--output", "-", "--json").stdout.splitlines()
    assert [json.loads(line)["match_id"] for line in lines] == ["b", "c", "a", None]


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame])
def test_matches_make_a_dataframe(client, pair, frame):
    client.matches.find(*pair).wait(120)
    assert list(frame(client.matches.list(*pair))["id"]) == ["001", "002", "003", "004"]


def test_mistakes_are_refused_before_a_job_is_made(live, client, pair, monkeypatch):
    left, right = pair
    client.corpora.add(f"{left}-e", [{"id": "1", "text": "gone"}])
    client.corpora.remove(f"{left}-e", ["1"]).wait(120)
    for arguments, options, cause in (
        (pair, {"within": "Brand"}, "'Brand'; its keys are 'brand', 'score'"),
        (pair, {"within": "score"}, f"{right}.*'score'"),
        (pair, {"k": 2, "one_to_one": True}, "one match"),
        (pair, {"k": 0}, "k"),
        (pair, {"min_score": 80}, "min_score"),
        ((left, f"{left}-e"), {}, "is empty"),
        (("absent", right), {}, "no corpus named"),
    ):
        with pytest.raises(nearsay.NearsayError, match=cause):
            client.matches.find(*arguments, **options)
    monkeypatch.setattr(limits, "MATCHED_BYTES", 10)
    with pytest.raises(nearsay.InputError, match="split it"):
        client.matches.find(*pair)
    assert "cannot write" in live.refusal("match", *pair, "--output", "absent/out.csv")
    assert "run `nearsay match`" in live.refusal("match", *pair, "--stored")
    assert live.sql("SELECT FROM nearsay.job WHERE kind = 'match' AND arguments ->> 'left' = %s", left) == []


def test_a_removed_text_leaves_no_word_in_the_stored_matches(live, client, pair):
    job = client.matches.find(*pair, explain=True)
    job.wait(120)
    client.corpora.remove(pair[0], ["002"]).wait(120)
    client.corpora.remove(pair[1], ["a"]).wait(120)
    assert [match.id for match in client.matches.list(*pair)] == ["001", "004"]
    assert len(live.sql("SELECT FROM nearsay.matches WHERE corpus = %s", pair[0])) == 2
    stored = str(live.sql("SELECT * FROM nearsay.result_row WHERE job = %s", job.id))
    assert ("bravia" in stored, "gmbh" in stored, "46in" in stored) == (True, False, False)


def test_a_reading_role_sees_texts_and_matches_and_cannot_change_them(live, client, pair):
    client.matches.find(*pair).wait(120)
    live.sql("CREATE ROLE match_reader; SELECT nearsay.grant_read('match_reader')")
    with live.connect() as connection:
        connection.execute("SET ROLE match_reader")
        for view in ("texts", "matches"):
            assert connection.execute(f"SELECT * FROM nearsay.{view} WHERE corpus = %s", pair[:1]).rowcount == 4
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("SELECT FROM nearsay.result_row")


def test_doubts_leave_out_an_edited_text_both_before_and_after_its_old_row_is_deleted(live, client, name):
    client.corpora.add(name, [{"id": "a", "text": "oak table"}, {"id": "b", "text": "table, oak"}])
    client.corpora.add(f"{name}-r", ["oak table", "garden hose"])
    job = client.matches.find(name, f"{name}-r")
    job.wait(120)

    def shown():
        rows = doubts.doubted(client._service.db, name, f"{name}-r", Choice(), "all", None)
        counts = doubts.counts(client._service.db, job.id, Choice())
        return [(row.id, row.match_text, row.claims) for row in rows], counts["all"], counts["claimed"]

    assert shown() == ([("a", "oak table", 2), ("b", "oak table", 2)], 2, 2)
    ended = "FROM nearsay.corpus_text WHERE id = 'b' AND corpus_id = (SELECT id FROM nearsay.corpus WHERE name = %s)"
    live.sql(f"UPDATE nearsay.corpus_text SET removed = 99 WHERE seq IN (SELECT seq {ended})", name)
    assert shown() == ([("a", "oak table", 1)], 1, 0)
    live.sql(f"DELETE {ended}", name)
    assert shown() == ([("a", "oak table", 1)], 1, 0)
