import pytest

import nearsay
from nearsay import limits


@pytest.fixture(scope="module")
def index(live):
    longest = " ".join(f"w{n % 2000}" for n in range(20_000))[: limits.TEXT_CHARACTERS]
    return live.indexed("limits", [{"id": "界" * limits.ID_CHARACTERS, "text": longest}, "lost card"])


def test_input_at_the_limits_is_served(live, index):
    query = " ".join(f"w{n}" for n in range(limits.QUERY_DISTINCT_WORDS)).ljust(limits.QUERY_CHARACTERS)
    hits = live.client.search(index, query, limits.K).hits
    assert [len(hit.text) for hit in hits] == [limits.TEXT_CHARACTERS, 9]
    assert live.client.compare(hits[0].text, hits[0].text, index=index).scores["blend"] == pytest.approx(1, abs=1e-4)
    (row,) = live.sql("SELECT score FROM nearsay.search(%s, %s, 1)", index, query)
    assert row["score"] == pytest.approx(hits[0].score, abs=0.002)


@pytest.mark.parametrize(
    "request_past_it",
    [
        lambda client: client.search("limits", "x", limits.K + 1),
        lambda client: client.search("limits", "x", candidates=limits.K + 1),
        lambda client: client.search("limits", "x" * (limits.QUERY_CHARACTERS + 1)),
        lambda client: client.search("limits", " ".join(map(str, range(limits.QUERY_DISTINCT_WORDS + 1)))),
        lambda client: client.search("limits", "x", where={"a": "x" * 70_000}),
        lambda client: client.compare("x" * (limits.TEXT_CHARACTERS + 1), "x"),
        lambda client: client.corpora.add("past", ["x" * (limits.STORED_CHARACTERS + 1)]),
        lambda client: client.corpora.add("past", [{"text": "x", "a": "x" * limits.METADATA_BYTES}]),
        lambda client: client.corpora.add("x" * (limits.NAME_CHARACTERS + 1), ["x"]),
    ],
)
def test_input_past_a_limit_is_refused_with_the_limit(client, index, request_past_it):
    with pytest.raises(nearsay.InputError, match=r"limit|from 1 to|1 to 63"):
        request_past_it(client)


def test_hits_too_large_to_hold_are_refused(client, index, monkeypatch):
    monkeypatch.setattr(limits, "HITS_BYTES", 50_000)
    assert len(client.search(index, "lost card", 1).hits) == 1
    with pytest.raises(nearsay.InputError, match="ask for fewer"):
        client.search(index, "lost card", 2)


@pytest.mark.parametrize("text", ["lost\0card", "lost \ud800 card"])
def test_a_query_with_unstorable_characters_is_read_without_them(client, index, text):
    assert client.search(index, text, 1).hits[0].text == "lost card"
    with pytest.raises(nearsay.InputError):
        client.search(text, "x")
