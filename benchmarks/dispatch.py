"""What a job costs in a small burst and in a large one, and how often idle servers ask Postgres."""

import statistics
import time

import psycopg

from harness import deployment, parser, row, sized
from nearsay.status import status

# Enqueues jobs that each change one text. The parameters are the number of corpora and the number of jobs.
# The jobs of one corpus run one after another.
BURST = """
    SELECT min(nearsay.enqueue('corpus.add', jsonb_build_object(
        'name', 'burst-' || n %% %s,
        'texts', jsonb_build_array(jsonb_build_object('id', '1', 'text', random()::text)))))
    FROM generate_series(1, %s) n"""
FINISHED = "SELECT count(*) FROM nearsay.job WHERE finished_at IS NOT NULL AND id >= %s"
SPAN = """
    SELECT extract(epoch FROM min(finished_at) - min(created_at))::float8,
           extract(epoch FROM max(finished_at) - min(started_at))::float8 / count(*), bool_and(state = 'succeeded')
    FROM nearsay.job WHERE id >= %s AND finished_at IS NOT NULL"""
CANCEL = "SELECT count(_stop_job(id, 'cancelled', NULL)) FROM job WHERE finished_at IS NULL"
ANALYSE_IDLE = "DELETE FROM nearsay.job; ANALYZE nearsay.job, nearsay.job_step, nearsay.workspace, nearsay.ended_step"
TRANSACTIONS = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = 'nearsay'"


def one(sql: psycopg.Connection, statement: str, *parameters: object) -> tuple:
    return sql.execute(statement, parameters or None).fetchone()


def burst(sql: psycopg.Connection, client, jobs: int, corpora: int, timed: int) -> tuple[float, float, int]:
    """Return the seconds until the first job ends, the milliseconds a job, and the fewest workers seen alive.

    Only the first `timed` jobs are run, since they have the longest backlog behind them. The rest are cancelled.
    """
    (first,), fewest = one(sql, BURST, corpora, jobs), 2
    while one(sql, FINISHED, first)[0] < min(jobs, timed):
        time.sleep(sized(1, 0.1))
        fewest = min(fewest, len(status(client._service).workers))
    until_first, each, succeeded = one(sql, SPAN, first)
    assert succeeded
    with client._service.db.transaction() as tx:
        tx.run(CANCEL)
        tx.run("DELETE FROM workspace")
    while one(sql, "SELECT count(*) FROM nearsay.ended_step")[0]:
        time.sleep(0.2)
    return until_first, 1000 * each, fewest


def idle(sql: psycopg.Connection, client, url: str, seconds: float) -> None:
    sql.execute("CREATE TABLE IF NOT EXISTS watched (id serial PRIMARY KEY, text text)")
    client.corpora.follow("watched", "watched").wait()
    # Vacuum now, so that autovacuum's first round of the new database is not counted as idling.
    sql.execute("VACUUM ANALYZE")
    # Sessions report their transactions up to ten seconds late, so wait for the earlier ones to be counted.
    # The count is read from another database, so that reading it does not raise it.
    time.sleep(sized(12, 1))
    with psycopg.connect(url, dbname="postgres", autocommit=True) as outside:
        (before,) = one(outside, TRANSACTIONS)
        time.sleep(seconds)
        row("idle, transactions a second", (one(outside, TRANSACTIONS)[0] - before) / seconds)
    waits = []
    for turn in range(sized(10, 1)):
        time.sleep(1 + turn / 10)
        (job,) = one(sql, BURST, 1, 1)
        client.jobs.get(job).wait()
        waits += one(
            sql, "SELECT extract(epoch FROM started_at - created_at)::float8 FROM nearsay.job WHERE id = %s", job
        )
    row("seconds until a job from SQL starts, on average", statistics.mean(waits))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--jobs", type=int, default=sized(10_000, 80), help="the size of the large burst")
    options.add_argument("--timed", type=int, default=sized(300, 10), help="how many of its jobs are run")
    options.add_argument("--idle-seconds", type=float, default=sized(60, 1))
    given = options.parse_args()
    with deployment(given.home) as (client, servers), psycopg.connect(servers.database_url, autocommit=True) as sql:
        # A first, untimed burst makes every worker process load the code that a job needs.
        burst(sql, client, 30, 30, 30)
        idle(sql, client, servers.database_url, given.idle_seconds)
        row(
            "Jobs",
            "Statistics",
            "ms each of 10",
            f"ms each of {given.jobs:,}",
            "Ratio",
            "First done, s",
            "Fewest workers",
        )
        for corpora, order in ((100, "side by side"), (1, "in turn")):
            for prepare, state in (("SELECT", "as they come"), (ANALYSE_IDLE, "of the idle tables")):
                costs = []
                for jobs in [10] * sized(3, 1) + [given.jobs]:
                    sql.execute(prepare)
                    until_first, each, fewest = burst(sql, client, jobs, corpora, given.timed)
                    costs.append(each)
                small = statistics.median(costs[:-1])
                row(order, state, small, each, each / small, until_first, fewest)


if __name__ == "__main__":
    main()
