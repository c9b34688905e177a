"""What the third analysis finds in the default space, from Python and from SQL."""

import numpy as np
import pytest

from nearsay.search.highlights import marked_texts

TEXTS = [
    "Flash drive 64 GB", "Flash drive 32GB", "KLP Holdings", "K. Lee Plumbing", "LPK Holdings",
    "Die Schule", "Die Laufschuhe", "Eine Kante", "Eine Kreditkarte", "Nieuwe hardloopschoenen", "Nieuwe schoonheid",
    "สวัสดีครับ", "พัสดุของฉันยังไม่มาถึง", "荷物がまだ届いていません", "パスワードを忘れました",
    "我想申请退款", "我想退出这个款式",
]  # fmt: skip


@pytest.fixture(scope="module")
def index(live):
    return live.indexed("third-analysis", TEXTS)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("flash drive 32 gb", "Flash drive 32GB"),
        ("flash drive 64gb", "Flash drive 64 GB"),
        ("K.L.P.", "KLP Holdings"),
        ("Schuhe", "Die Laufschuhe"),
        ("Karte", "Eine Kreditkarte"),
        ("schoenen", "Nieuwe hardloopschoenen"),
        ("พัสดุ", "พัสดุของฉันยังไม่มาถึง"),
        ("パスワード", "パスワードを忘れました"),
        ("退款", "我想申请退款"),
    ],
)
def test_the_top_hit(live, index, query, expected):
    found = live.client.search(index, query, k=1)
    (row,) = live.sql("SELECT text, score FROM nearsay.search(%s, %s, k => 1)", index, query)
    assert (found.hits[0].text, row["text"], found.corrections) == (expected, expected, {})
    assert row["score"] == pytest.approx(found.hits[0].score, abs=1e-3)


def test_only_words_that_are_not_english_differ_from_those_of_the_version_before(live, index, name):
    earlier = live.indexed(name, ["a text"], space="default@2")
    for word, is_same in (("refundable", True), ("card", True), ("lxm4720", True), ("laufschuhe", False)):
        assert np.allclose(live.client.embed(index, word), live.client.embed(earlier, word), atol=1e-5) == is_same


def test_a_word_is_composed_alike_among_few_and_among_many(live, index, name):
    words = ["laufschuhe", "refundable", "พัสดุ"]
    among_many = live.indexed(
        name, [" ".join(f"w{n:o}x".translate(dict(enumerate("abcdefgh", 48))) for n in range(999, 2200)), *words]
    )
    for word in words:
        np.testing.assert_allclose(live.client.embed(among_many, word), live.client.embed(index, word), atol=1e-5)


def test_a_word_without_spaces_is_highlighted_alone(live, index):
    (hit,) = live.client.search(index, "พัสดุ", k=1, explain=True).hits
    (pieces,) = marked_texts(live.client._service.db, "default", [(hit.text, "b", hit.explanation)])
    assert [piece.text for piece in pieces if piece.strength == "same"] == ["พัสดุ"]
