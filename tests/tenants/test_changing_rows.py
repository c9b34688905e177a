"""What a tenant is shown, with worked values, as rows change hands and as other tenants' rows get in the way."""

import psycopg
import pytest

import nearsay

PARCEL = "my parcel has still not arrived at the depot"


@pytest.fixture(scope="module")
def shop(fresh_for_module):
    """There is no beat, so a table is synced only when a test asks."""
    live = fresh_for_module()
    live.start_worker()
    live.sql("CREATE ROLE own_app; SELECT nearsay.grant_read('own_app')")
    return live


def guarded(live, name, rows, columns=""):
    """Follow and index a new table of tenants and texts, whose ids count from 1."""
    live.sql(f"""
        CREATE TABLE public.{name} (id serial PRIMARY KEY, tenant text, text text, touched integer);
        ALTER TABLE public.{name} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON public.{name} USING (tenant = 'acme');
        GRANT SELECT {columns} ON public.{name} TO own_app""")
    for row in rows:
        live.sql(f"INSERT INTO public.{name} (tenant, text) VALUES (%s, %s)", *row)
    live.client.corpora.follow(name, f"public.{name}", metadata_column="tenant")
    live.client.indexes.build(name, corpus=name).wait(120)


def sync(live, name):
    (row,) = live.sql("SELECT nearsay.enqueue('corpus.sync', jsonb_build_object('name', %s::text)) AS job", name)
    live.client.jobs.get(row["job"]).wait(120)


def seen(live, statement):
    with live.connect() as connection:
        connection.execute("SET ROLE own_app")
        return [tuple(row.values()) for row in connection.execute(statement)]


def found(live, index):
    return sorted(text for (text,) in seen(live, f"SELECT text FROM nearsay.search('{index}', 'card')"))


@pytest.mark.parametrize(("name", "columns"), [("whole", ""), ("narrow", "(id)")])
def test_an_id_that_changes_hands_never_shows_its_old_text(shop, name, columns):
    guarded(shop, name, [("other", "their card"), ("acme", "our card")], columns)
    shop.client.indexes.build(name).wait(120)
    shop.sql(f"UPDATE public.{name} SET touched = 1")
    assert found(shop, name) == ([] if columns else ["our card"])
    shop.sql(f"""
        TRUNCATE public.{name} RESTART IDENTITY;
        INSERT INTO public.{name} (tenant, text) VALUES ('acme', 'new card'), ('acme', 'our card')""")
    assert found(shop, name) == ([] if columns else ["our card"])
    sync(shop, name)
    assert (found(shop, name), found(shop, f"{name}@1")) == (["new card", "our card"], ["our card"])


def test_following_an_open_table_instead_opens_none_of_the_old_texts(shop):
    guarded(shop, "moved", [("other", "their card")])
    shop.client.corpora.follow("moved", "public.moved").wait(120)
    assert shop.sql("SELECT FROM nearsay.seal") == []
    shop.client.indexes.build("moved").wait(120)
    shop.sql("""
        CREATE TABLE public.faq AS SELECT 1 AS id, 'any card' AS text;
        ALTER TABLE public.faq ADD PRIMARY KEY (id); GRANT SELECT ON public.faq TO own_app""")
    shop.client.corpora.follow("moved", "public.faq", replace=True).wait(120)
    assert (found(shop, "moved"), found(shop, "moved@1")) == (["any card"], [])


def test_own_duplicates_are_grouped_again_when_their_representative_is_hidden(shop):
    texts = [f"{PARCEL} yet", f"sadly {PARCEL}", f"{PARCEL} yet"]
    guarded(shop, "twins", [("other", PARCEL), *(("acme", text) for text in texts)])
    shop.client.duplicates.find("twins", threshold=0.88, score_only=True).wait(120)
    assert {member.representative for member in shop.client.duplicates.list("twins")} == {"1"}
    score = shop.client.compare(*texts[:2], index="twins").scores["blend"]
    members = "SELECT representative, id, score FROM nearsay.duplicates WHERE index = 'twins' ORDER BY id"
    assert seen(shop, members) == [("2", "2", 1), ("2", "3", pytest.approx(score, abs=1e-4)), ("2", "4", 1)]
    shop.client.duplicates.find("twins", threshold=score + 0.002, score_only=True).wait(120)
    assert shop.client.duplicates.count("twins", where={"$id": "3"}) == 1
    assert seen(shop, members) == [("2", "2", 1), ("2", "4", 1)]


def test_matches_are_ranked_among_the_right_texts_that_the_role_sees(shop):
    ours = ["Harwick Tools Ltd", "Harwick Toys"]
    guarded(shop, "firms", [*[("other", "Harwick Tools")] * 8, ("other", "Quetzal"), *(("acme", x) for x in ours)])
    shop.client.corpora.add("wanted", [{"id": "a", "text": "Harwick Tools"}, {"id": "b", "text": "Quetzal"}])
    assert "--within" not in str(shop.client.matches.find("wanted", "firms", k=2, min_score=0.2).wait(120))
    assert [(m.id, m.match_id) for m in shop.client.matches.list("wanted", "firms")] == [
        ("a", "1"),
        ("a", "2"),
        ("b", "9"),
    ]
    rows = seen(shop, "SELECT id, match_text, rank, score, margin FROM nearsay.matches ORDER BY id, rank")
    assert [row[:3] for row in rows] == [("a", ours[0], 1), ("a", ours[1], 2), ("b", None, 1)]
    assert [row[4] for row in rows] == [pytest.approx(rows[0][3] - rows[1][3]), rows[1][3], None]


def test_without_its_pairs_an_explanation_still_adds_up(shop):
    texts = [f"{a} {b}" for a in ("lost", "stolen", "new") for b in ("card", "phone", "card today", "phone today")]
    guarded(shop, "paired", [("acme" if "card" in text else "other", text) for text in texts])
    shop.client.indexes.build("paired", fit=True, teacher="none", label="tenant").wait(120)
    explain = "SELECT word, share FROM nearsay.explain('paired', 'stolen phone today', 'lost card')"
    whole, shown = shop.sql(explain), seen(shop, explain)
    assert any(" " in row["word"] for row in whole)
    assert sorted(word for word, _ in shown) == ["card", "lost", "phone", "stolen", "today"]
    assert sum(share for _, share in shown) == pytest.approx(sum(row["share"] for row in whole), abs=1e-4)


def test_a_role_made_again_under_its_old_name_has_none_of_its_old_indexes(shop):
    for name in ("first", "second"):
        shop.indexed(name, ["lost card"])
    shop.sql("CREATE ROLE reborn; SELECT nearsay.grant_read('reborn', 'first')")
    shop.sql(
        "DROP OWNED BY reborn; DROP ROLE reborn; CREATE ROLE reborn; SELECT nearsay.grant_read('reborn', 'second')"
    )
    with shop.connect() as connection:
        connection.execute("SET ROLE reborn")
        assert connection.execute("SELECT index FROM nearsay.text_vectors").fetchall() == [{"index": "second"}]


def test_a_report_does_not_quote_the_error_of_a_firing(shop):
    guarded(shop, "watched", [("acme", "our card"), ("other", "their card")])
    shop.client.schedules.add("watched", "0 0 1 1 *", index="watched", label="tenant")
    with pytest.raises(nearsay.JobError, match="no two texts"):
        shop.client.schedules.run("watched").wait(120)
    failed = "The scheduled run could not do all its work"
    verdict = shop.client.reports.list()[0].verdict
    assert verdict.startswith(failed) and "no two texts" in verdict
    # Earlier releases stored such a verdict in other words.
    shop.sql(
        "INSERT INTO nearsay.report (title, verdict, flagged, content) VALUES ('Old', %s, true, '{}')",
        "The firing could not do all its work: no two texts.",
    )
    assert seen(shop, "SELECT verdict FROM nearsay.reports") == [(f"{failed}.",)] * 2
    assert "no two texts" not in str(seen(shop, "TABLE nearsay.jobs"))


def test_a_role_sees_only_the_verdicts_and_groups_of_its_own_unchanged_rows(shop):
    guarded(shop, "judged", [("acme", "Harwick KX420")] * 2 + [("other", "Harwick KX420"), ("other", "Quetzal")] * 2)
    shop.client.verdicts.add("judged", verdicts=[(1, 2, True), (2, 3, True), (4, 6, True)])
    shop.client.matches.find("judged").wait(120)
    verdicts = "SELECT id, match_id FROM nearsay.verdicts WHERE corpus = 'judged'"
    groups = "SELECT id FROM nearsay.match_groups WHERE corpus = 'judged' ORDER BY id"
    assert (len(shop.sql(verdicts)), len(shop.sql(groups))) == (3, 6)
    assert (seen(shop, verdicts), seen(shop, groups)) == ([("1", "2")], [("1",), ("2",)])
    shop.sql("UPDATE public.judged SET tenant = 'acme', text = 'our own' WHERE id IN (4, 6)")
    sync(shop, "judged")
    assert (len(shop.sql(verdicts)), seen(shop, verdicts)) == (3, [("1", "2")])
    for call in ("add_verdict('judged', '1', 'judged', '4', true)", "withdraw_verdict('judged', '1', 'judged', '2')"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            seen(shop, f"SELECT nearsay.{call}")
