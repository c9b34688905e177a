"""What following a table costs its writers, and how soon a change is searchable."""

import statistics
import time

import psycopg

from harness import deployment, measured, parser, row, sized

TEXT = "my card has still not arrived, and it was ordered on day "
SINGLE_ROWS, BULK_ROWS = sized(500, 20), sized(50_000, 500)


def main() -> None:
    with (
        deployment(parser(__doc__).parse_args().home) as (client, servers),
        psycopg.connect(servers.database_url, autocommit=True) as sql,
    ):
        for table in ("plain", "followed"):
            sql.execute(f"CREATE TABLE {table} (id serial PRIMARY KEY, text text); INSERT INTO {table} VALUES (0, 'x')")
        client.corpora.follow("followed", "followed")
        client.indexes.build("followed", corpus="followed").wait()

        lags = []
        for number in range(sized(9, 2)):
            time.sleep(0.37)
            with measured() as lag:
                sql.execute("INSERT INTO followed (text) VALUES (%s)", (text := f"{TEXT}{number}",))
                while client.search("followed", text, 1).hits[0].text != text:
                    time.sleep(0.02)
            lags.append(lag.seconds)
        row("Commit to searchable, median", f"{statistics.median(lags):.1f} s")

        # Stop the workers, so that the times below are the trigger's cost alone.
        servers.stop_workers()

        def one_by_one(table: str) -> None:
            for _ in range(SINGLE_ROWS):
                sql.execute(f"INSERT INTO {table} (text) VALUES (%s)", (TEXT,))

        def in_bulk(table: str) -> None:
            sql.execute(f"INSERT INTO {table} (text) SELECT %s || n FROM generate_series(1, {BULK_ROWS}) n", (TEXT,))

        row("Microseconds a row", "Plain", "Followed", "Ratio")
        for label, write, rows in (
            ("One row a commit", one_by_one, SINGLE_ROWS),
            (f"{BULK_ROWS:,} rows at once", in_bulk, BULK_ROWS),
        ):
            times: dict[str, list[float]] = {"plain": [], "followed": []}
            for table in [*times] * 7:
                with measured() as cost:
                    write(table)
                times[table].append(1e6 * cost.seconds / rows)
            plain, followed = map(statistics.median, times.values())
            row(label, plain, followed, followed / plain)


if __name__ == "__main__":
    main()
