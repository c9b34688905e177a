-- The stored results of every task: which one is meant, which of its rows still hold, and publishing and erasing them.

-- A hash of a text and of its value of the job's key `within`. A row of a result holds only while its text has the same
-- mark. Marks are stored, so only a migration may change this.
CREATE OR REPLACE FUNCTION _mark(text text, within text) RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN ('x' || encode(substr(sha256(convert_to(jsonb_build_array(text, within)::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint;

CREATE OR REPLACE FUNCTION _is_unchanged(corpus bigint, id text, mark bigint, within text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM corpus_text t
        WHERE t.corpus_id = corpus AND t.id = $2 COLLATE "C" AND t.removed IS NULL AND _mark(t.text, t.metadata ->> within) = mark)
$$;

-- The rows whose texts are unchanged, with those texts. Each is fetched by its key, whatever the statistics say.
CREATE OR REPLACE VIEW _result_rows AS
SELECT r.job, r.part, r.rank, r.place, r.score, r.margin, r.detail, r.id, t.text, t.metadata,
       r.other_id, other.text AS other_text, other.metadata AS other_metadata, r.probability
FROM result s JOIN result_row r USING (job)
LEFT JOIN LATERAL (
    SELECT text, metadata FROM corpus_text WHERE corpus_id = s.corpus_id AND id = r.id AND removed IS NULL OFFSET 0) t ON true
LEFT JOIN LATERAL (
    SELECT text, metadata FROM corpus_text WHERE corpus_id = s.other_id AND id = r.other_id AND removed IS NULL OFFSET 0) other ON true
WHERE (r.id IS NULL OR (r.mark = _mark(t.text, t.metadata ->> (s.options ->> 'within'))) IS TRUE)
  AND (r.other_id IS NULL OR (r.other_mark = _mark(other.text, other.metadata ->> (s.options ->> 'within'))) IS TRUE);

-- Return a query for the members of a result's groups or topics: the texts `t` that still pass the job's filter.
-- `scope` is a further condition, which keeps to the texts that the caller may see.
CREATE OR REPLACE FUNCTION _members_query(job bigint, scope text DEFAULT NULL) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('SELECT * FROM _result_rows t WHERE job = %s AND rank > 0 AND %s',
                  job, coalesce(_both(scope, _predicate(options -> 'where')), 'true'))
    FROM result s WHERE s.job = $1
$$;

-- The result that an index version shows for each task. Topics are described in the words of the version that found
-- them, so they belong to it alone. A version with no duplicates of its own shows those of another.
CREATE OR REPLACE VIEW _latest_result AS
SELECT DISTINCT ON (i.id, s.task) i.id AS index_id, s.task, s.job, i.name AS index, i.version, i.is_current
FROM index_version i JOIN result s ON (s.index, s.corpus_id) = (i.name, i.corpus_id)
WHERE s.draft_of IS NULL AND (s.task <> 'topics' OR s.version = i.version)
ORDER BY i.id, s.task, (s.task = 'duplicates' AND s.version = i.version) IS TRUE DESC, s.job DESC;

-- Whether a text has all these words under the latest analysis. A substring search first rules most texts out quickly.
-- How Thai, Japanese or Chinese is cut depends on its surroundings, so a word of theirs may stand anywhere.
CREATE OR REPLACE FUNCTION _has_words(text text, words text[]) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN octet_length(text) = length(text) AND strpos(text, '<') + strpos(text, '&') = 0
                 AND words[1] COLLATE "C" ~ '^[a-z]+$'
                 AND strpos(replace(lower(text COLLATE "C"), '.', ''), words[1]) = 0 THEN false
           ELSE (SELECT bool_and(CASE WHEN _is_unspaced(word) THEN strpos(array_to_string(tokens, ''), word) > 0
                                 ELSE word = ANY (tokens) END)
                 FROM _tokens(text, @latest_analysis@) tokens, unnest(words) word) END
$$;

-- Delete a result's rows whose texts have changed or gone, among the texts `ids` or, if that is NULL, among all. A
-- locked row is skipped, since it belongs to a result that is being deleted.
CREATE OR REPLACE FUNCTION _erase_rows(s result, ids text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    side record;
BEGIN
    FOR side IN SELECT * FROM (VALUES ('', s.corpus_id), ('other_', s.other_id)) v (prefix, corpus) WHERE corpus IS NOT NULL LOOP
        EXECUTE format($q$
            DELETE FROM result_row WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM result_row
                WHERE job = $1 AND %1$sid IS NOT NULL AND ($2 IS NULL OR %1$sid = ANY ($2)) AND NOT _is_unchanged($3, %1$sid, %1$smark, $4)
                FOR UPDATE SKIP LOCKED))$q$, side.prefix)
        USING s.job, ids, side.corpus, s.options ->> 'within';
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION _erase_results() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM _erase_rows(s, gone.ids)
    FROM (SELECT corpus_id, array_agg(id) AS ids FROM erased GROUP BY corpus_id) gone
    JOIN corpus c ON c.id = gone.corpus_id JOIN result s ON c.id IN (s.corpus_id, s.other_id);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER erase_results AFTER DELETE ON corpus_text REFERENCING OLD TABLE AS erased
FOR EACH STATEMENT EXECUTE FUNCTION _erase_results();

-- Make a job's result visible, and delete older results of its task for that index or pair of corpora. The newest few
-- are kept, so that whoever started a job can still read it, and so is any that an index version still shows.
CREATE OR REPLACE FUNCTION _publish_result(finished bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    own result;
    newest_first bigint[];
BEGIN
    UPDATE result SET draft_of = NULL WHERE job = finished RETURNING * INTO own;
    -- Jobs that end together take turns, so that each counts the other's result.
    PERFORM pg_advisory_xact_lock(hashtextextended(format('nearsay result %s %s', own.task, own.corpus_id), 0));
    -- A text that the job read may have been erased since, unless the job pinned its revision.
    PERFORM _erase_rows(own, NULL) FROM corpus c LEFT JOIN corpus_pin p ON (p.job_id, p.corpus_id) = (finished, c.id)
    WHERE c.id = own.corpus_id AND c.forgotten_until > coalesce(p.revision, 0);
    newest_first := ARRAY(
        SELECT job FROM result
        WHERE (task, corpus_id, other_id, index) IS NOT DISTINCT FROM (own.task, own.corpus_id, own.other_id, own.index)
          AND draft_of IS NULL
        ORDER BY job DESC);
    DELETE FROM result WHERE job = ANY (newest_first[@kept_results@ + 1:]) AND job <> finished AND job NOT IN (SELECT job FROM _latest_result);
    -- Arrays are large, so only the latest result keeps them.
    DELETE FROM result_array WHERE job = ANY (newest_first[2:]);
END $$;

CREATE OR REPLACE FUNCTION _drop_result_rows() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM result_row WHERE job = OLD.job;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER drop_rows AFTER DELETE ON result FOR EACH ROW EXECUTE FUNCTION _drop_result_rows();

-- Topics are deleted with their index version, and duplicates with the index's last version. Classifications hold the
-- texts that they were given, so they stay as long as the corpus does.
CREATE OR REPLACE FUNCTION _drop_index_results() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM result s WHERE s.index = OLD.name AND s.task <> 'classify' AND NOT EXISTS (
        SELECT FROM index_version i
        WHERE (i.name, i.corpus_id) = (s.index, s.corpus_id) AND (s.task <> 'topics' OR i.version = s.version));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER drop_results AFTER DELETE ON index_version FOR EACH ROW EXECUTE FUNCTION _drop_index_results();
