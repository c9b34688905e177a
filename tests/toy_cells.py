"""An index with cells, for tests whose subject is something else."""

import toy

# An index of up to 12,000 distinct texts gets no cells.
RECORDS = [{"id": f"f{n}", "text": f"{text} fee{n % 50} loan{n % 47}"} for n, text in enumerate(toy.texts(12_500, 2))]
LATER = [
    {"id": f"later{n}", "text": f"{text} card{n % 50} card{n % 7} zq9"} for n, text in enumerate(toy.texts(200, 3))
]
# Gives a row if this session has read an index's cells since it last reported its statistics.
CELLS_READ = "SELECT 1 FROM pg_class WHERE relname ~ '^i[0-9]+_cell_pkey$' AND pg_stat_get_xact_numscans(oid) > 0"


def build(live, name):
    """A space, a corpus and an index of one name."""
    live.client.spaces.import_file(name, toy.write_vectors(live.folder / f"{name}.vec", toy.vectors()))
    return live.indexed(name, RECORDS, space=name)


def nearest(live, index, record, k=3):
    """The ids of the texts nearest to a record's. Only the cells supply them, and Python and SQL must agree."""
    ids = [hit.id for hit in live.client.search(index, record["text"], k, measure="idf-centroid").hits]
    with live.connect() as connection, connection.transaction():
        rows = connection.execute(
            "SELECT id FROM nearsay.search(%s, %s, %s, 'idf-centroid')", [index, record["text"], k]
        )
        assert [row["id"] for row in rows] == ids
        assert connection.execute(CELLS_READ).fetchall()
    return ids
