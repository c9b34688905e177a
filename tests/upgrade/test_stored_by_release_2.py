"""Each release has a file of its own, so that two test workers can share them."""

from upgrade.stored_data import *  # noqa: F403

RELEASE = 2


def test_each_role_sees_only_its_own(upgraded):
    one_index, shop = (upgraded.seen["roles"][role] for role in ("one_index", "shop_a"))
    assert one_index["search sorted"]["hits"]
    assert one_index["search copies"] == one_index["search private"] == "refused"
    for rows in (shop["search private"]["hits"], shop["texts"], shop["matches"]):
        assert [row["metadata"]["shop"] for row in rows] == ["a"] * 15
    assert shop["search sealed"] == "refused"


def test_a_refit_has_the_teachers_vectors_that_were_kept(upgraded_home):
    result = upgraded_home.live.client.spaces.build("teams", promote=False).wait(180)
    assert result["taught"] > 0 == result["encoded"]


def test_old_cells_take_new_texts(upgraded_home):
    """It changes a corpus that unfinished jobs read, so it comes after their test."""
    client = upgraded_home.live.client
    client.corpora.add("filed", [{"id": "new", "text": "card7 card8 loan9 fee10"}]).wait(180)
    assert client.search("filed", "card7 card8 loan9 fee10", 1, measure="centroid").hits[0].id == "new"
