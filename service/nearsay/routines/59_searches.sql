-- The stored hits of `search`. They were chosen from all the index's texts, so only roles that see all those see them.
CREATE OR REPLACE VIEW searches WITH (security_barrier) AS
SELECT s.job, s.index, s.version, q.detail ->> 'id' AS id, q.detail ->> 'text' AS text, h.rank,
       h.id COLLATE "default" AS match_id, h.text AS match_text, h.score, q.detail -> 'metadata' AS metadata,
       h.metadata AS match_metadata
FROM result s JOIN result_row q USING (job) LEFT JOIN _result_rows h ON (h.job, h.part) = (q.job, q.part) AND h.rank > 0
WHERE s.task = 'search' AND s.draft_of IS NULL AND q.rank = 0 AND s.corpus_id NOT IN (TABLE _hidden);
