-- name: create
-- Vectors stay in their rows: fetching them from TOAST makes a scan five times slower.
CREATE TABLE {i}_word (
    id integer NOT NULL, df integer NOT NULL, idf float8 NOT NULL, length float8 NOT NULL,
    unit vector({dimensions}) NOT NULL, word text COLLATE "C" NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE TABLE {i}_neighbour (word integer PRIMARY KEY, words integer[] NOT NULL, cosines real[] NOT NULL);
CREATE TABLE {i}_bag (
    id bigint NOT NULL, fingerprint uuid NOT NULL,
    centroid halfvec({dimensions}), idf_centroid halfvec({dimensions}), words integer[] NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE TABLE {i}_text (
    bag bigint NOT NULL, seq bigint NOT NULL, id text COLLATE "C" NOT NULL, text text NOT NULL, metadata jsonb NOT NULL
);
CREATE TABLE {i}_posting (word integer NOT NULL, segment bigint NOT NULL, bags bigint[] NOT NULL);
ALTER TABLE {i}_posting ALTER bags SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
ALTER TABLE {i}_word REPLICA IDENTITY FULL;
ALTER TABLE {i}_bag REPLICA IDENTITY FULL;
ALTER TABLE {i}_text REPLICA IDENTITY FULL

-- name: create_spelling
-- The words that a typo can be corrected to, in rows narrow enough to scan.
CREATE TABLE {i}_spelling (mask bigint NOT NULL, id integer NOT NULL, length integer NOT NULL, word text COLLATE "C" NOT NULL);
CREATE INDEX ON {i}_spelling (length);
ALTER TABLE {i}_spelling REPLICA IDENTITY FULL

-- name: create_passage
-- A passage is the characters of its text from `start` up to `stop`. Places count from 1, and a title has place 0.
-- The text's own row names the bag of its first passage.
CREATE TABLE {i}_passage (
    bag bigint NOT NULL, place integer NOT NULL, start integer NOT NULL, stop integer NOT NULL, id text COLLATE "C" NOT NULL
);
ALTER TABLE {i}_passage REPLICA IDENTITY FULL

-- name: keys_of_passage
CREATE UNIQUE INDEX ON {i}_passage (id, place);
CREATE INDEX ON {i}_passage (bag);
ANALYZE {i}_passage

-- name: keys_of_word
-- These are unique indexes, since adding a primary key would wait for any dump begun since the table was made.
CREATE UNIQUE INDEX ON {i}_word (id);
CREATE UNIQUE INDEX ON {i}_word (word);
CREATE UNIQUE INDEX ON {i}_posting (word, segment);
ANALYZE {i}_word (id, word), {i}_posting (word), {i}_neighbour (word)

-- name: keys_of_bag
CREATE UNIQUE INDEX ON {i}_bag (id);
CREATE UNIQUE INDEX ON {i}_bag (fingerprint);
ANALYZE {i}_bag (id, fingerprint)

-- name: keys_of_text
CREATE UNIQUE INDEX ON {i}_text (id);
CREATE INDEX ON {i}_text (bag);
CREATE INDEX ON {i}_text USING gin (metadata jsonb_path_ops) WITH (gin_pending_list_limit = 256);
CREATE INDEX ON {i}_text USING gin (jsonb_path_query_array(metadata, {odd_numbers})) WITH (fastupdate = off);
ANALYZE {i}_text

-- name: graph
SELECT _before_building_graph();
CREATE INDEX {i}_graph ON {i}_bag USING hnsw ({column} halfvec_ip_ops)

-- name: write_texts
INSERT INTO {i}_text
SELECT given.bag, t.seq, t.id, t.text, t.metadata
FROM unnest(%(seqs)s::bigint[], %(bags)s::bigint[]) given (seq, bag),
     LATERAL (SELECT * FROM corpus_text WHERE corpus_id = %(corpus)s AND seq = given.seq OFFSET 0) t

-- name: write_passages
INSERT INTO {i}_passage
SELECT given.bag, given.place, given.start, given.stop, t.id
FROM unnest(%(seqs)s::bigint[], %(bags)s::bigint[], %(places)s::integer[], %(starts)s::integer[], %(stops)s::integer[])
     given (seq, bag, place, start, stop),
     LATERAL (SELECT id FROM corpus_text WHERE corpus_id = %(corpus)s AND seq = given.seq OFFSET 0) t

-- name: append_postings
-- A build's segments have negative numbers. A refresh's segments each cover 4,096 bags, so that small refreshes share
-- rows, and none rewrites a long one.
INSERT INTO {i}_posting AS p
SELECT word, b.id >> 32, array_agg({once} b.id)
FROM {i}_bag b, unnest(b.words) word WHERE b.id = ANY (%(bags)s::bigint[]) GROUP BY 1, 2
ON CONFLICT (word, segment) DO UPDATE SET bags = p.bags || excluded.bags

-- name: read_words
-- The words are packed into one value, since a Python object for each would cost more than finding it.
SELECT string_agg(float8send(w.length) || float8send(w.idf) || vector_send(w.unit), '')
FROM unnest(%(ids)s::integer[]) wanted, LATERAL (SELECT * FROM {i}_word WHERE id = wanted OFFSET 0) w
