-- name: create
CREATE TABLE {i}_centre (id integer PRIMARY KEY, vector halfvec({dimensions}) NOT NULL) WITH (toast_tuple_target = 8160);
CREATE TABLE {i}_axis (id integer PRIMARY KEY, vector halfvec({dimensions}) NOT NULL) WITH (toast_tuple_target = 8160);
-- A row is a part of a cell, keyed by its first bag. `signs` joins its bags' sign bits. A refresh's parts are `fresh`.
CREATE TABLE {i}_cell (
    first bigint NOT NULL, cell integer NOT NULL, size integer NOT NULL, affinity real NOT NULL,
    fresh boolean NOT NULL DEFAULT false, bags bigint[] NOT NULL, signs varbit NOT NULL,
    PRIMARY KEY (cell, first)
);
ALTER TABLE {i}_cell ALTER bags SET STORAGE EXTERNAL, ALTER signs SET STORAGE EXTERNAL;
CREATE UNIQUE INDEX ON {i}_cell (cell) WHERE fresh AND size < 64

-- name: append
-- Small refreshes append to the same part until it is full, so that none rewrites a long one.
INSERT INTO {i}_cell AS c
SELECT (%(bags)s::bigint[])[start + 1], cell, size, affinity, true, (%(bags)s::bigint[])[start + 1:start + size],
       substring(%(signs)s::varbit FROM start * %(width)s + 1 FOR size * %(width)s)
FROM unnest(%(cells)s::integer[], %(starts)s::integer[], %(sizes)s::integer[], %(affinities)s::real[])
     part (cell, start, size, affinity)
ON CONFLICT (cell) WHERE fresh AND size < 64 DO UPDATE
SET size = c.size + excluded.size, bags = c.bags || excluded.bags, signs = c.signs || excluded.signs,
    affinity = (c.size * c.affinity + excluded.size * excluded.affinity) / (c.size + excluded.size)

-- name: vectors
SELECT string_agg(halfvec_send(vector), '' ORDER BY id) FROM {i}_{table}

-- name: parts
SELECT array_send(array_agg(cell)) AS cells, array_send(array_agg(first)) AS firsts,
       array_send(array_agg(size)) AS sizes, array_send(array_agg(affinity)) AS affinities
FROM (SELECT cell, first, size, affinity FROM {i}_cell ORDER BY cell, first) c

-- name: entries
SELECT array_send(c.bags) AS bags, varbit_send(c.signs) AS signs
FROM unnest(%(cells)s::integer[], %(firsts)s::bigint[]) WITH ORDINALITY wanted (cell, first, place),
     LATERAL (SELECT * FROM {i}_cell WHERE cell = wanted.cell AND first = wanted.first OFFSET 0) c
ORDER BY place
