-- The stored answers of `classify`. A part is a text that was classified. Its row of rank 0 holds that text and the
-- answer, and the others name the evidence.

-- A job's answers come from all the index's texts, so only roles that see all those texts see them.
CREATE OR REPLACE VIEW classifications WITH (security_barrier) AS
SELECT s.job, s.index, s.version, s.options ->> 'label' AS key, r.detail ->> 'id' AS id, r.detail ->> 'text' AS text,
       r.detail ->> 'label' AS label, r.score AS confidence, r.detail -> 'alternatives' AS alternatives,
       ARRAY(SELECT e.id COLLATE "default" FROM _result_rows e WHERE (e.job, e.part) = (r.job, r.part) AND e.rank > 0
             ORDER BY e.rank) AS evidence_ids,
       r.detail -> 'metadata' AS metadata, r.detail ->> 'message' AS message, r.detail -> 'unmatched' AS unmatched,
       nullif(r.detail -> 'tags', 'null') AS tags
FROM result s JOIN result_row r USING (job)
WHERE s.task = 'classify' AND s.draft_of IS NULL AND r.rank = 0 AND s.corpus_id NOT IN (TABLE _hidden);

-- When the last text with some label is erased, the label leaves the stored answers and suggestions too.
-- Giving a text another label changes no stored answer.
CREATE OR REPLACE FUNCTION _erase_labels() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    asked record;
    gone text[];
    sample bigint;
BEGIN
    FOR asked IN
        SELECT corpus_id, options ->> 'label' AS key, array_agg(job) AS jobs FROM result s
        WHERE task IN ('classify', 'labels.suspects') AND corpus_id IN (SELECT corpus_id FROM erased) GROUP BY 1, 2
    LOOP
        -- The labels in question are each erased text's last one, and any for which it was the evidence.
        gone := ARRAY(
            SELECT DISTINCT label FROM erased t, LATERAL (
                SELECT unnest(_tags(_label(t.metadata, asked.key)))
                UNION ALL
                SELECT coalesce(e.detail ->> 'label', (SELECT detail ->> 'label' FROM result_row WHERE (job, part, rank) = (e.job, e.part, 0)))
                FROM result_row e WHERE e.job = ANY (asked.jobs) AND e.id = t.id) its (label)
            WHERE t.corpus_id = asked.corpus_id AND NOT _is_unchanged(t.corpus_id, t.id, _mark(t.text, NULL), NULL)
              AND label IS NOT NULL);
        -- A few texts usually show that every one of the labels is still in use, so that the rest need not be read.
        FOREACH sample IN ARRAY '{1000, NULL}'::bigint[] LOOP
            EXIT WHEN gone = '{}';
            gone := ARRAY(SELECT unnest(gone) EXCEPT (
                SELECT unnest(_tags(label)) FROM (SELECT DISTINCT _label(metadata, asked.key) AS label FROM (
                    SELECT metadata FROM corpus_text WHERE corpus_id = asked.corpus_id AND removed IS NULL LIMIT sample) t) labels));
        END LOOP;
        CONTINUE WHEN gone = '{}';
        DELETE FROM result_row WHERE job = ANY (asked.jobs) AND rank > 0 AND (detail -> 'suggested' ?| gone OR detail ->> 'label' = ANY (gone));
        -- The surest tag that is left becomes the label.
        UPDATE result_row SET (score, detail) = (
            SELECT coalesce((kept -> 0 -> 'confidence')::float8, 0), detail || jsonb_build_object('tags', kept, 'label', kept -> 0 -> 'label')
            FROM to_jsonb(ARRAY(SELECT tag FROM jsonb_array_elements(detail -> 'tags') tag WHERE tag ->> 'label' <> ALL (gone))) kept)
        WHERE job = ANY (asked.jobs) AND rank = 0 AND jsonb_path_query_array(detail, '$.tags[*].label') ?| gone;
        UPDATE result_row
        SET score = CASE WHEN detail ->> 'label' = ANY (gone) THEN 0 ELSE score END, detail = detail || jsonb_build_object(
            'label', CASE WHEN detail ->> 'label' <> ALL (gone) THEN detail -> 'label' END,
            'alternatives', ARRAY(SELECT other FROM jsonb_array_elements(detail -> 'alternatives') other WHERE other ->> 'label' <> ALL (gone)))
        WHERE job = ANY (asked.jobs) AND rank = 0
          AND (detail ->> 'label' = ANY (gone) OR jsonb_path_query_array(detail, '$.alternatives[*].label') ?| gone);
    END LOOP;
    RETURN NULL;
END $$;

-- Triggers fire in order of name, so this one still finds the evidence that `erase_results` deletes.
CREATE OR REPLACE TRIGGER erase_labels AFTER DELETE ON corpus_text REFERENCING OLD TABLE AS erased
FOR EACH STATEMENT EXECUTE FUNCTION _erase_labels();
