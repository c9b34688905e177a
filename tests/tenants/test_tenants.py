"""Row-level security on a followed table, and grants on single indexes."""

import psycopg
import pytest

ROWS = 60
SECRET = "zanzibar"


@pytest.fixture(scope="module")
def shop(fresh_for_module):
    """Tenant `acme` has the even rows. Every odd row, and nothing else, holds the secret word."""
    live = fresh_for_module()
    live.start_worker()
    live.sql(f"""
        CREATE TABLE public.ticket (id text PRIMARY KEY, tenant text, text text, kind text);
        INSERT INTO public.ticket
        SELECT CASE n % 2 WHEN 0 THEN 'a' ELSE '{SECRET}' END || n, CASE n % 2 WHEN 0 THEN 'acme' ELSE 'other' END,
               CASE n % 2 WHEN 0 THEN 'my parcel is late' ELSE 'lost card {SECRET}' END || repeat(' again', n / 6),
               n % 2
        FROM generate_series(1, {ROWS}) n;
        ALTER TABLE public.ticket ENABLE ROW LEVEL SECURITY;
        CREATE POLICY by_role ON public.ticket
        USING (tenant = current_user OR tenant = current_setting('app.tenant', true));
        CREATE ROLE acme; CREATE ROLE app; CREATE ROLE stranger;
        GRANT SELECT ON public.ticket TO acme, app""")
    client = live.client
    client.corpora.follow("tickets", "public.ticket", metadata_column="kind")
    client.indexes.build("tickets", corpus="tickets")
    client.spaces.build("tickets", corpus="tickets", dimensions=16).wait(120)
    live.indexed("faq", ["how to order a card"])
    for command in (("duplicates", "tickets"), ("topics", "tickets", "--topics", 2), ("match", "faq", "tickets")):
        live.json(*command)
    client.evaluate(indexes=["tickets"], label="kind").wait(120)
    live.sql("SELECT nearsay.grant_read(role) FROM unnest('{acme, app, stranger}'::regrole[]) role")
    return live


def as_role(live, role, statement, *parameters, tenant=""):
    with live.connect() as connection:
        connection.execute(f"SET ROLE {role}; SET app.tenant = '{tenant}'")
        return connection.execute(statement, parameters or None).fetchall()


@pytest.mark.parametrize("measure", ["blend", "sts", "centroid"])
@pytest.mark.parametrize(("role", "tenant"), [("acme", ""), ("app", "acme")])
def test_a_role_gets_k_hits_from_the_rows_that_it_sees(shop, role, tenant, measure):
    search = "SELECT id FROM nearsay.search('tickets', 'lost card', %s, %s)"
    for k, expected in ((5, 5), (100, ROWS // 2)):
        ids = [row["id"] for row in as_role(shop, role, search, k, measure, tenant=tenant)]
        assert len(ids) == expected and all(id.startswith("a") for id in ids)


def test_no_view_shows_a_hidden_row(shop):
    views = [row["viewname"] for row in shop.sql("SELECT viewname FROM pg_views WHERE schemaname = 'nearsay'")]
    showing = "SELECT count(*) AS n FROM nearsay.{} t WHERE t::text ~ %s"
    telling = {view for view in views if not view.startswith("_") and shop.sql(showing.format(view), SECRET)[0]["n"]}
    assert telling >= {
        "texts",
        "text_vectors",
        "duplicates",
        "topics",
        "topic_texts",
        "matches",
        "word_vectors",
        "run_scores",
    }
    for view in telling:
        assert as_role(shop, "acme", showing.format(view), SECRET) == [{"n": 0}], view
    for view in ("texts", "text_vectors", "duplicates", "topic_texts"):
        assert as_role(shop, "acme", showing.format(view), "parcel") == [{"n": ROWS // 2}], view


def test_no_function_shows_a_hidden_row(shop):
    assert shop.sql("SELECT * FROM nearsay.corrections('tickets', 'zanzibra')")[0]["correction"] == SECRET
    assert as_role(shop, "acme", "SELECT * FROM nearsay.corrections('tickets', 'zanzibra')") == []
    assert len(as_role(shop, "acme", "SELECT FROM nearsay.similar('tickets', 'a2', 100)")) == ROWS // 2 - 1
    assert as_role(shop, "acme", "SELECT FROM nearsay.search('tickets@1', 'lost card', 9, 'sts-query')") == []
    with pytest.raises(psycopg.errors.NoDataFound):
        as_role(shop, "acme", f"SELECT FROM nearsay.similar('tickets', '{SECRET}1')")


def test_every_function_that_runs_as_its_owner_checks_a_pass(shop):
    owners = shop.sql("""
        SELECT oid::regproc::text AS name, proargnames[1] AS first, prosrc FROM pg_proc
        WHERE pronamespace = 'nearsay'::regnamespace AND prosecdef AND prorettype <> 'trigger'::regtype""")
    assert len(owners) > 8
    for function in owners:
        assert function["first"] == "pass", function["name"]
        assert "_scope(pass" in function["prosrc"] or "_permitted_index(pass" in function["prosrc"], function["name"]


@pytest.mark.parametrize("given", ["left(nearsay._pass('tickets'), 64)", "nearsay._pass('faq')", "''"])
def test_a_pass_that_was_cut_or_is_for_another_index_is_refused(shop, given):
    (index,) = shop.sql("SELECT id FROM nearsay.index_version WHERE name = 'tickets'")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="may not read index 'tickets'"):
        as_role(shop, "acme", f"SELECT FROM nearsay._text_vectors({given}, {index['id']})")


def test_a_role_that_may_not_read_the_table_reads_only_other_indexes(shop):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="SELECT on any table"):
        as_role(shop, "stranger", "SELECT FROM nearsay.search('tickets', 'card')")
    assert as_role(shop, "stranger", "SELECT index FROM nearsay.text_vectors") == [{"index": "faq"}]


def test_one_index_can_be_granted_and_revoked_and_outlives_a_migration(shop):
    shop.sql("CREATE ROLE guest; GRANT SELECT ON public.ticket TO guest; SELECT nearsay.grant_read('guest', 'faq')")
    shop.client.indexes.build("faq").wait(60)
    shop.json("migrate")
    assert len(as_role(shop, "guest", "SELECT FROM nearsay.search('faq', 'card')")) == 1
    assert as_role(shop, "guest", "SELECT index FROM nearsay.text_vectors", tenant="acme") == [{"index": "faq"}]
    for statement in (
        "search('tickets', 'card')",
        "compare('tickets', 'a', 'b')",
        "texts",
        "jobs",
        "grant_read('guest', 'tickets')",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            as_role(shop, "guest", f"SELECT FROM nearsay.{statement}")
    shop.sql("SELECT nearsay.grant_read('guest', 'tickets'); SELECT nearsay.revoke_read('guest', 'faq')")
    assert len(as_role(shop, "guest", "SELECT FROM nearsay.text_vectors", tenant="acme")) == ROWS // 2
    shop.sql("SELECT nearsay.revoke_read('guest'); REVOKE SELECT ON public.ticket FROM guest; DROP ROLE guest")


def test_unfollowing_opens_nothing(shop):
    shop.client.corpora.follow("copy", "public.ticket").wait(60)
    shop.client.corpora.unfollow("copy")
    count = "SELECT count(*) AS n FROM nearsay.texts WHERE corpus = 'copy'"
    assert (shop.sql(count), as_role(shop, "acme", count)) == ([{"n": ROWS}], [{"n": 0}])
    shop.client.corpora.drop("copy")


def test_only_the_rows_that_a_role_sees_vote(shop):
    classify = "SELECT label, evidence::text FROM nearsay.classify('tickets', 'lost card', 'kind')"
    assert shop.sql(classify)[0]["label"] == "1"
    (answer,) = as_role(shop, "acme", classify)
    assert answer["label"] == "0"
    assert SECRET not in answer["evidence"]
    shop.client.classifications.start("tickets", ["lost card"], label="kind").wait(120)
    assert len(shop.sql("SELECT FROM nearsay.classifications")) == 1
    assert as_role(shop, "acme", "SELECT FROM nearsay.classifications") == []
