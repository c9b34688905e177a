"""Searches of a followed table with 1,000 tenants: unfiltered, filtered on the tenant, and under row-level security."""

import random
import time
from collections.abc import Callable

import numpy as np
import psycopg
from psycopg.types.json import Jsonb

from harness import deployment, parser, row, sized
from wikipedia import sentences

TENANTS, QUERIES = sized((1_000, 200), (20, 3))
SETUP = """
    CREATE TABLE ticket (id bigint PRIMARY KEY, tenant integer, account text, text text);
    CREATE INDEX ON ticket (tenant);
    ALTER TABLE ticket ENABLE ROW LEVEL SECURITY;
    CREATE POLICY by_tenant ON ticket
    USING (tenant BETWEEN current_setting('app.first')::int AND current_setting('app.last')::int);
    CREATE ROLE app;
    GRANT SELECT ON ticket TO app;
    SELECT nearsay.grant_read('app')"""


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--texts", type=int, default=sized(100_000, 400))
    arguments = options.parse_args()
    lines = sentences(arguments.data, arguments.texts + QUERIES)
    with deployment(arguments.home) as (client, servers):
        owner, app = (psycopg.connect(servers.database_url, autocommit=True) for _ in range(2))
        owner.execute(SETUP)
        with owner.cursor().copy("COPY ticket FROM STDIN") as rows:
            for number, text in enumerate(lines[QUERIES:]):
                rows.write_row((number, number % TENANTS, f"shop-{number % TENANTS}", text))
        owner.execute("ANALYZE ticket")
        client.corpora.follow("tickets", "ticket", metadata_column=["tenant", "account"])
        client.indexes.build("tickets", corpus="tickets").wait()
        app.execute("SET ROLE app")

        def in_sql(connection: psycopg.Connection, query: str, where: object = None) -> list[object]:
            statement = "SELECT * FROM nearsay.search('tickets', %s, filter => %s)"
            return connection.execute(statement, (query, where and Jsonb(where))).fetchall()

        def as_tenants(query: str, first: int, last: int) -> list[object]:
            app.execute(f"SET app.first = {first}; SET app.last = {last}")
            return in_sql(app, query)

        searches: dict[str, Callable[[str, int], list]] = {
            "Python, unfiltered": lambda query, _: client.search("tickets", query).hits,
            "Python, a number": lambda query, n: client.search("tickets", query, where={"tenant": n}).hits,
            "Python, a word": lambda query, n: client.search("tickets", query, where={"account": f"shop-{n}"}).hits,
            "SQL, unfiltered": lambda query, _: in_sql(owner, query),
            "SQL, a number": lambda query, n: in_sql(owner, query, {"tenant": n}),
            "SQL, a word": lambda query, n: in_sql(owner, query, {"account": f"shop-{n}"}),
            "SQL, `$in` with 1,000 numbers": lambda query, n: in_sql(
                owner, query, {"tenant": {"$in": [*range(-999, 0), n]}}
            ),
            "SQL, a policy that shows one tenant": lambda query, n: as_tenants(query, n, n),
            "SQL, a policy that shows a tenth": lambda query, _: as_tenants(query, 0, TENANTS // 10 - 1),
        }
        times: dict[str, list[float]] = {name: [] for name in searches}
        rng = random.Random(0)
        for query in lines[:QUERIES]:
            for name, search in searches.items():
                started = time.perf_counter()
                assert len(search(query, rng.randrange(TENANTS))) == 10
                times[name].append(1000 * (time.perf_counter() - started))
        row("", "Median ms", "÷ unfiltered")
        for name, each in times.items():
            plain = times[f"{name.partition(',')[0]}, unfiltered"]
            row(name, f"{np.median(each):.1f}", f"{np.median(each) / np.median(plain):.2f}")


if __name__ == "__main__":
    main()
