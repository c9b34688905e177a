"""The guards against pgvector's known faults."""

import pytest

from deployment import eventually


def test_before_0_8_4_a_refresh_and_a_vacuum_take_turns(live, name):
    if not live.sql("SELECT WHERE nearsay._pgvector_before('{0,8,4}')"):
        pytest.skip("this pgvector has the fix")
    live.with_graph(live.indexed(name, ["lost card"]))
    (index,) = live.sql("SELECT id FROM nearsay.index_version WHERE name = %s", name)
    with live.connect() as vacuum, vacuum.transaction():
        vacuum.execute(f"LOCK nearsay.i{index['id']}_bag IN SHARE UPDATE EXCLUSIVE MODE")
        job = live.client.corpora.add(name, ["late fee"])
        waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
        eventually(lambda: live.sql(waiting, f"nearsay.i{index['id']}_bag"))
        assert len(live.client.search(name, "fee").hits) == 1
    job.wait(60)
    assert len(live.client.search(name, "fee").hits) == 2


@pytest.mark.parametrize(("version", "workers"), [("0.8.1", ["0", "0"]), ("0.8.2", ["2", "0"]), ("0.10.0", ["2", "0"])])
def test_from_0_8_2_one_graph_at_a_time_is_built_in_parallel(fresh, version, workers):
    database, found = fresh(), []
    database.sql("UPDATE pg_extension SET extversion = %s WHERE extname = 'vector'", version)
    db = database.client._service.db
    with db.transaction() as first, db.transaction() as second:
        for tx in (first, second):
            tx.run("SELECT _before_building_graph()")
            found.append(tx.value(str, "SHOW max_parallel_maintenance_workers"))
    assert found == workers
