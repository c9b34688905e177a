import pytest

import nearsay
from deployment import eventually


@pytest.fixture
def table(live, name):
    """A followed table, whose corpus and index share its name."""
    live.sql(f"""
        CREATE TABLE "{name}" (key serial PRIMARY KEY, subject text, "Body %s" text, lang text, secret text);
        INSERT INTO "{name}" VALUES (DEFAULT, 'card', 'lost', 'en', 'x'), (DEFAULT, 'loan', NULL, NULL, 'x')""")
    live.client.corpora.follow(name, f'"{name}"', text_column=["subject", "body %S"], metadata_column="lang")
    live.client.indexes.build(name, corpus=name).wait(60)
    yield name
    live.client.indexes.drop(name)
    live.client.corpora.drop(name)


def arrives(live, name, expected):
    def look():
        rows = live.sql("SELECT id, text, metadata FROM nearsay.text_vectors WHERE index = %s", name)
        return {row["id"]: (row["text"], row["metadata"]) for row in rows} == expected

    eventually(look, 30)


def test_inserts_updates_deletes_and_truncation_reach_the_index(live, table):
    arrives(live, table, {"1": ("card lost", {"lang": "en"}), "2": ("loan", {})})
    live.sql(f"""
        INSERT INTO "{table}" (subject) VALUES ('fee'), (repeat('far too long ', 10000));
        UPDATE "{table}" SET key = 10, lang = 'de' WHERE key = 1;
        DELETE FROM "{table}" WHERE key = 2""")
    arrives(live, table, {"10": ("card lost", {"lang": "de"}), "3": ("fee", {})})
    live.sql(f"""TRUNCATE "{table}"; INSERT INTO "{table}" (key, subject) VALUES (3, 'refund')""")
    arrives(live, table, {"3": ("refund", {})})
    live.sql(f'TRUNCATE "{table}"')
    arrives(live, table, {})
    assert live.client.search(table, "refund").hits == []


def test_a_change_that_commits_late_is_not_missed(live, table):
    with live.connect() as slow, slow.transaction():
        slow.execute(f"""UPDATE "{table}" SET subject = 'slow' WHERE key = 2""")
        live.sql(f'DELETE FROM "{table}" WHERE key = 1')
        arrives(live, table, {"2": ("loan", {})})
    arrives(live, table, {"2": ("slow", {})})


def test_writers_need_no_rights_and_survive_a_renamed_id(live, table):
    live.sql(f"""
        CREATE ROLE "{table}"; GRANT INSERT ON "{table}" TO "{table}"; SET ROLE "{table}";
        INSERT INTO "{table}" (key, subject) VALUES (5, 'as another');
        RESET ROLE; ALTER TABLE "{table}" RENAME key TO id; INSERT INTO "{table}" (subject) VALUES ('renamed')""")

    def failure():
        return [f for f in live.json("status")["following"] if f["corpus"] == table and f["error"]]

    (follow,) = eventually(failure)
    assert "'key' is gone" in follow["error"] and follow["pending"] >= 2 and follow["lag_seconds"] > 0


def test_unfollow_removes_the_triggers_and_keeps_the_texts(live, table):
    with pytest.raises(nearsay.ConflictError, match="follows table"):
        live.client.corpora.add(table, ["by hand"])
    live.client.corpora.unfollow(table)
    assert live.sql("SELECT FROM pg_trigger WHERE tgrelid = %s::regclass", f'"{table}"') == []
    assert live.client.corpora.add(table, ["by hand"]).wait()["texts"] == 3
    with pytest.raises(nearsay.ConflictError, match="--replace"):
        live.client.corpora.follow(table, f'"{table}"', text_column="subject")


def test_a_busy_table_is_refused_rather_than_blocked(live, name):
    live.sql(f'CREATE TABLE "{name}" (id int PRIMARY KEY, text text)')
    with live.connect() as writer, writer.transaction():
        writer.execute(f'INSERT INTO "{name}" VALUES (1)')
        with pytest.raises(nearsay.ConflictError, match="held a lock"):
            live.client.corpora.follow(name, f'"{name}"')
    assert name not in [corpus.name for corpus in live.client.corpora.list()]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("nowhere", {}, "no table"),
        ("public.Cases", {}, """give --table 'public."Cases"'"""),
        ("Cases", {}, """give --table 'public."Cases"'"""),
        ("a.b.c.d", {}, "not a table's name"),
        ("nearsay.jobs", {}, "is not a table,"),
        ("loose", {}, "primary key"),
        ("keyed", {"text_column": "bdy"}, "choose from id, body"),
        ("keyed", {"id_column": "body"}, "unique and not null"),
    ],
)
def test_a_table_that_cannot_be_followed_says_why(live, name, table, options, cause):
    live.sql('CREATE TABLE IF NOT EXISTS "Cases" (id int PRIMARY KEY, text text)')
    live.sql("CREATE TABLE IF NOT EXISTS loose (id int, text text)")
    live.sql("CREATE TABLE IF NOT EXISTS keyed (id int PRIMARY KEY, body text)")
    with pytest.raises(nearsay.NearsayError, match=cause):
        live.client.corpora.follow(name, table, **options)
