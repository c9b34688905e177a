-- Stored matches. In `result_row`, `part` is a left text, with a row for each match, or one without `other_id` if it
-- has none. Those rows have place 0. Rows of place 1 are spares: further candidates, kept for a role from which the
-- better ones are hidden. A row of place 2 is the runner-up of a close call, which only the Matches page shows.

CREATE OR REPLACE VIEW _latest_match AS
SELECT DISTINCT ON (corpus_id, other_id) job, corpus_id, other_id, options
FROM result WHERE task = 'match' AND draft_of IS NULL ORDER BY corpus_id, other_id, job DESC;

CREATE OR REPLACE VIEW matches WITH (security_barrier) AS
WITH shown AS (SELECT corpus_id, unnest(ids) FROM _seen)
SELECT a.corpus, b.corpus AS match_corpus, m.*
FROM _latest_match s JOIN _seen a USING (corpus_id) JOIN _seen b ON b.corpus_id = s.other_id, LATERAL (
    SELECT id, text, other_id AS match_id, other_text AS match_text, score, margin, rank,
           metadata, other_metadata AS match_metadata, detail -> 'words' AS explanation, probability,
           (s.options ->> 'calibrated')::boolean AS calibrated, detail -> 'fields' AS fields
    FROM _result_rows WHERE job = s.job AND place = 0 AND NOT b.restricted
    UNION ALL
    -- The candidates that the caller sees are ranked again among themselves.
    SELECT r.id, r.text, found.other_id, found.other_text, found.score, found.margin, r.seen_rank::integer,
           r.metadata, found.other_metadata, found.detail -> 'words', found.probability,
           (s.options ->> 'calibrated')::boolean, found.detail -> 'fields'
    FROM (
        SELECT *, row_number() OVER ranked AS seen_rank, lead(CASE WHEN is_seen THEN score END) OVER ranked AS next_score
        FROM (SELECT *, other_id IS NOT NULL AND (b.corpus_id, other_id) IN (TABLE shown) AS is_seen
              FROM _result_rows WHERE job = s.job AND place < 2 AND b.restricted
                AND (NOT a.restricted OR (a.corpus_id, id) IN (TABLE shown))) r
        WINDOW ranked AS (PARTITION BY id ORDER BY is_seen DESC, rank)) r
    LEFT JOIN LATERAL (
        SELECT r.other_id, r.other_text, r.other_metadata, r.detail, r.probability, r.score, coalesce(
            round((r.score - coalesce(r.next_score, CASE WHEN s.options -> 'spares' > '0' THEN 0 END))::numeric, 6)::float8,
            r.margin) AS margin
        WHERE r.is_seen AND (r.probability = 1 OR r.score >= coalesce((s.options ->> 'min_score')::float8, 0))
          AND coalesce(r.probability, 0) >= coalesce((s.options ->> 'min_probability')::float8, 0)) found ON true
    WHERE r.seen_rank = 1 OR found.probability = 1
       OR (found.other_id IS NOT NULL AND r.seen_rank <= (s.options ->> 'k')::integer)) m
WHERE NOT a.restricted OR (a.corpus_id, m.id) IN (TABLE shown);

-- The result for one list has no other corpus. A part is then a group, and a row's place tells its members apart.
CREATE OR REPLACE VIEW match_groups WITH (security_barrier) AS
WITH shown AS (SELECT corpus_id, unnest(ids) FROM _seen)
SELECT a.corpus, m.part AS "group", m.id, m.text, m.probability, m.metadata, (s.options ->> 'calibrated')::boolean AS calibrated
FROM _latest_match s JOIN _seen a USING (corpus_id), LATERAL (
    SELECT *, count(*) OVER (PARTITION BY part) AS size FROM _result_rows
    WHERE job = s.job AND (NOT a.restricted OR (a.corpus_id, id) IN (TABLE shown))) m
WHERE s.other_id IS NULL AND m.size > 1;
