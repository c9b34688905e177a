"""The shared deployment publishes nearsay's schema, so every test on it also shows that its writes are allowed."""

import os
import subprocess
from contextlib import closing

import psycopg
import pytest

import toy_cells
from deployment import Deployment, eventually
from nearsay.embedded.layout import Layout
from nearsay.embedded.servers import Servers

WITHOUT_IDENTITY = """
    SELECT relname FROM pg_class c
    WHERE relnamespace = 'nearsay'::regnamespace AND relkind = 'r' AND relreplident <> 'f' AND NOT EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = c.oid AND CASE relreplident WHEN 'd' THEN indisprimary ELSE indisreplident END)"""


def test_every_table_has_a_replica_identity(live, name):
    live.indexed(name, ["lost card", "late fee"])
    assert live.sql("SELECT FROM pg_publication_tables WHERE tablename = 'follow_log'")
    assert live.sql(WITHOUT_IDENTITY) == []


@pytest.fixture
def primary(new_home, tmp_path):
    """A server of its own, since an embedded one writes too little log for a replica until it is told otherwise."""
    servers = Servers(new_home())
    servers.start_database()
    with psycopg.connect(servers.database_url, autocommit=True) as connection:
        for setting in ("wal_level = logical", "max_wal_senders = 4", "fsync = off"):
            connection.execute(f"ALTER SYSTEM SET {setting}")
    servers.stop()
    servers.start_database()
    servers.start_broker()
    with closing(Deployment(servers.database_url, servers.broker_url, tmp_path)) as made:
        made.cleanups.callback(servers.stop)
        made.client.spaces.list()
        made.start_worker(1)
        yield made


@pytest.fixture
def replica(primary, new_home, tmp_path):
    home = new_home()
    servers, data = Servers(home), Layout(home).data
    copy = [servers.program("pg_basebackup"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
    subprocess.run([*copy, "-d", primary.database_url, "-D", data], check=True)
    if account := Layout(home).database_account():
        for path in (data, *data.rglob("*")):
            os.chown(path, account.pw_uid, account.pw_gid)
    servers.start_database()
    with closing(Deployment(servers.database_url, primary.broker_url, tmp_path)) as made:
        made.cleanups.callback(servers.stop)
        yield made


def test_published_cells_can_be_refreshed_and_a_streaming_replica_searches_through_them(primary, replica):
    def found_on_both(record):
        (written,) = primary.sql("SELECT pg_current_wal_lsn() AS place")
        eventually(lambda: replica.sql("SELECT 1 WHERE pg_last_wal_replay_lsn() >= %s::pg_lsn", written["place"]))
        ids = toy_cells.nearest(replica, "filed", record)
        assert ids == toy_cells.nearest(primary, "filed", record)
        return ids

    primary.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    toy_cells.build(primary, "filed")
    assert primary.sql("SELECT FROM pg_publication_tables WHERE tablename ~ '^i[0-9]+_cell$'")
    assert primary.sql(WITHOUT_IDENTITY) == []
    assert found_on_both(toy_cells.RECORDS[0])[0] == "f0"
    # The second refresh updates rows of the cells that the first one inserted.
    for records in (toy_cells.LATER[:100], toy_cells.LATER[100:]):
        primary.client.corpora.add("filed", records).wait(120)
        assert found_on_both(records[0])[0] == records[0]["id"]
    primary.client.corpora.remove("filed", ["f0"]).wait(120)
    assert "f0" not in found_on_both(toy_cells.RECORDS[0])
    assert replica.sql("SELECT pg_is_in_recovery()") == [{"pg_is_in_recovery": True}]
