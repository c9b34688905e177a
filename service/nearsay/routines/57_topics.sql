-- Stored topics. A part is a topic, whose texts are ranked from the most typical; copies share a rank. Part 0 holds the
-- texts that have no words.

-- A result's topics. Their examples are read from the corpus, so none outlives its text.
CREATE OR REPLACE FUNCTION _topics(job bigint)
RETURNS TABLE (topic integer, size bigint, words text[], examples text[], recent bigint, growth float8, trend text)
LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT p.part::integer, d.size, d.words,
               ARRAY(SELECT DISTINCT ON (rank) text FROM (%s) m WHERE m.part = p.part ORDER BY rank, place LIMIT 3),
               d.recent, d.growth, d.trend
        FROM generate_series(1, (SELECT max(part) FROM result_row WHERE job = $1)) number,
             LATERAL (SELECT * FROM result_row WHERE (job, part, rank) = ($1, number, 0) OFFSET 0) p,
             jsonb_to_record(p.detail) d (size bigint, words text[], recent bigint, growth float8, trend text)$q$,
        _members_query(job)) USING job;
END $$;

-- A topic's size and words come from all its texts, so only roles that see all those texts see it.
CREATE OR REPLACE FUNCTION _seen_topics(pass text, job bigint)
RETURNS TABLE (topic integer, size bigint, words text[], examples text[], recent bigint, growth float8, trend text)
LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT * FROM _topics($2)
    WHERE coalesce(_scope(pass, (SELECT index_id FROM _latest_result l WHERE l.job = $2 AND l.task = 'topics')), 'true') = 'true'
$$;

CREATE OR REPLACE FUNCTION _topic_texts(pass text, job bigint)
RETURNS TABLE (id text, text text, topic integer, score float8, metadata jsonb)
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT id, text, nullif(part, 0)::integer, score, metadata FROM (%s) m',
        _members_query(job, _scope(pass, (SELECT index_id FROM _latest_result l WHERE l.job = $2 AND l.task = 'topics'))));
END $$;

CREATE OR REPLACE VIEW topics AS
SELECT l.index, l.version, t.* FROM _latest_result l, LATERAL _seen_topics(_pass(l.index), l.job) t
WHERE l.task = 'topics' AND l.is_current;

CREATE OR REPLACE VIEW topic_texts AS
SELECT l.index, l.version, t.* FROM _latest_result l, LATERAL _topic_texts(_pass(l.index), l.job) t
WHERE l.task = 'topics' AND l.is_current;
