-- The public query functions. Each runs as its caller, in order to take a pass, and under the caller's search path.

CREATE OR REPLACE FUNCTION search(
    index text, query text, k integer DEFAULT 10, measure text DEFAULT NULL, filter jsonb DEFAULT NULL,
    min_score float8 DEFAULT NULL, candidates integer DEFAULT NULL, exact boolean DEFAULT false,
    k1 float8 DEFAULT @k1@, b float8 DEFAULT @b@, correct boolean DEFAULT true,
    syntax boolean DEFAULT false, prefix boolean DEFAULT false, "offset" integer DEFAULT 0
) RETURNS SETOF hit LANGUAGE sql STABLE ROWS 10 AS $$
    SELECT * FROM nearsay._search(nearsay._pass($1), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
$$;

-- As `search`, in an index with passages: a row for each of the best passages of each hit.
CREATE OR REPLACE FUNCTION passages(
    index text, query text, k integer DEFAULT 10, per_text integer DEFAULT 1, measure text DEFAULT NULL,
    filter jsonb DEFAULT NULL, min_score float8 DEFAULT NULL, correct boolean DEFAULT true,
    syntax boolean DEFAULT false, prefix boolean DEFAULT false, "offset" integer DEFAULT 0
) RETURNS TABLE (id text, passage text, start integer, score float8, metadata jsonb) LANGUAGE sql STABLE ROWS 10 AS $$
    SELECT * FROM nearsay._passages(nearsay._pass($1), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
$$;

CREATE OR REPLACE FUNCTION "similar"(
    index text, id text, k integer DEFAULT 10, measure text DEFAULT NULL, filter jsonb DEFAULT NULL,
    min_score float8 DEFAULT NULL, candidates integer DEFAULT NULL, exact boolean DEFAULT false,
    k1 float8 DEFAULT @k1@, b float8 DEFAULT @b@
) RETURNS SETOF hit LANGUAGE sql STABLE ROWS 10 AS $$
    SELECT * FROM nearsay._similar(nearsay._pass($1), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
$$;

-- What `search` corrects in a query.
CREATE OR REPLACE FUNCTION corrections(index text, query text) RETURNS TABLE (word text, correction text)
LANGUAGE sql STABLE STRICT AS $$
    SELECT * FROM nearsay._query_corrections(nearsay._pass($1), $1, $2)
$$;

CREATE OR REPLACE FUNCTION compare(
    index text, text_a text, text_b text, measure text DEFAULT 'blend', k1 float8 DEFAULT @k1@, b float8 DEFAULT @b@
) RETURNS float8 LANGUAGE sql STABLE STRICT AS $$
    SELECT nearsay._compare(nearsay._pass($1), $1, $2, $3, $4, $5, $6)
$$;

CREATE OR REPLACE FUNCTION explain(
    index text, text_a text, text_b text, measure text DEFAULT 'blend', k1 float8 DEFAULT @k1@, b float8 DEFAULT @b@
) RETURNS SETOF term LANGUAGE sql STABLE STRICT AS $$
    SELECT * FROM nearsay._explain(nearsay._pass($1), $1, $2, $3, $4, $5, $6)
$$;

CREATE OR REPLACE FUNCTION embed(index text, text text, measure text DEFAULT NULL) RETURNS vector
LANGUAGE sql STABLE AS $$
    SELECT nearsay._embed(nearsay._pass($1), $1, $2, $3)
$$;
