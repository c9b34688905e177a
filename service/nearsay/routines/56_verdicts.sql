-- People's verdicts on pairs of records. The verdicts on one pair of corpora never contradict each other. For verdicts
-- within one list, both corpora are the same.

-- Hash a record's text, under the empty key, and each value of its metadata. A verdict stores these, to notice edits.
CREATE OR REPLACE FUNCTION _marks(text text, metadata jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN (SELECT coalesce(jsonb_object_agg(key, _mark(value, NULL)), '{}') FROM jsonb_each_text(metadata) WHERE value IS NOT NULL)
       || jsonb_build_object('', _mark(text, NULL));

CREATE OR REPLACE FUNCTION _pair(corpus bigint, id text, other bigint, match_id text) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(jsonb_agg(record ORDER BY record COLLATE "C")::text, 'UTF8'))
    FROM unnest(ARRAY[corpus || ':' || id, other || ':' || match_id]) record
$$;

-- Each verdict twice, once from each of its records.
CREATE OR REPLACE VIEW _verdict_link AS
SELECT corpus_id, id, other_id, match_id, same, marks, match_marks, given_by, given_at, false AS is_reversed FROM verdict
UNION ALL
SELECT other_id, match_id, corpus_id, id, same, match_marks, marks, given_by, given_at, true FROM verdict;

-- A record, and those that are called the same as it, directly or through others.
CREATE OR REPLACE FUNCTION _called_same(corpus bigint, own text, other bigint)
RETURNS TABLE (corpus_id bigint, id text, other_id bigint) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE known (corpus_id, id, other_id) AS (
        SELECT corpus, own COLLATE "C", other
        UNION
        SELECT l.* FROM known k, LATERAL (
            SELECT other_id, match_id, corpus_id FROM _verdict_link
            WHERE (corpus_id, id, other_id) = (k.corpus_id, k.id, k.other_id) AND same OFFSET 0) l)
    TABLE known
$$;

-- What the verdicts say of a pair, and the reason in words. Both are NULL if they say nothing.
CREATE OR REPLACE FUNCTION _ruling(corpus bigint, own text, other bigint, match text, OUT same boolean, OUT reason text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    SELECT true, format('%s are called the same', string_agg(quote_literal(left(id, 40)), ', ' ORDER BY id)) INTO same, reason
    FROM _called_same(corpus, own, other) HAVING bool_or((corpus_id, id) = (other, match));
    IF NOT FOUND THEN
        SELECT false, format('%L and %L are called different', l.id, l.match_id) INTO same, reason
        FROM _called_same(corpus, own, other) k, LATERAL (
            SELECT * FROM _verdict_link v
            WHERE (v.corpus_id, v.id, v.other_id) = (k.corpus_id, k.id, k.other_id) AND NOT v.same OFFSET 0) l
        WHERE (l.other_id, l.match_id) IN (SELECT corpus_id, id FROM _called_same(other, match, corpus)) LIMIT 1;
    END IF;
END $$;

-- Store a verdict. Return 'added', 'unchanged', or why it cannot be stored. Giving a verdict again after one of its
-- records has changed confirms it.
CREATE OR REPLACE FUNCTION _add_verdict(
    corpus bigint, own text, other bigint, match text, is_same boolean, giver text, moment timestamptz) RETURNS text
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    key bytea := _pair(corpus, own, other, match);
    ours jsonb;
    theirs jsonb;
    held record;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('nearsay verdicts ' || least(corpus, other), greatest(corpus, other)));
    -- Lock both records. Otherwise one could be erased before this verdict commits, and the verdict would outlive it.
    SELECT _marks(text, metadata) INTO ours FROM corpus_text WHERE corpus_id = corpus AND id = own AND removed IS NULL FOR KEY SHARE;
    SELECT _marks(text, metadata) INTO theirs FROM corpus_text WHERE corpus_id = other AND id = match AND removed IS NULL FOR KEY SHARE;
    IF ours IS NULL OR theirs IS NULL THEN
        RETURN (SELECT format('corpus %L has no id %L', name, left(CASE WHEN ours IS NULL THEN own ELSE match END, 80))
                FROM corpus c WHERE c.id = CASE WHEN ours IS NULL THEN $1 ELSE other END);
    ELSIF (corpus, own) = (other, match) THEN
        RETURN format('both ids are %L', own);
    END IF;
    SELECT * INTO held FROM _ruling(corpus, own, other, match);
    IF held.same <> is_same THEN
        RETURN format('calling %L and %L %s contradicts earlier verdicts, by which %s; withdraw one of those first',
                      own, match, CASE WHEN is_same THEN 'the same' ELSE 'different' END, left(held.reason, 300));
    END IF;
    DELETE FROM verdict WHERE pair = key AND (marks, match_marks) NOT IN ((ours, theirs), (theirs, ours));
    INSERT INTO verdict VALUES (key, corpus, own, other, match, is_same, ours, theirs, giver, coalesce(moment, now()))
    ON CONFLICT DO NOTHING;
    RETURN CASE WHEN FOUND THEN 'added' ELSE 'unchanged' END;
END $$;

CREATE OR REPLACE FUNCTION _corpus_id(wanted text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    known bigint := (SELECT id FROM corpus WHERE name = wanted);
BEGIN
    IF known IS NULL THEN
        RAISE no_data_found USING MESSAGE = format('there is no corpus named %L', wanted);
    END IF;
    RETURN known;
END $$;

-- Returns false if the verdict was there already.
CREATE OR REPLACE FUNCTION add_verdict(
    corpus text, id text, match_corpus text, match_id text, same boolean, given_by text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    outcome text := CASE WHEN same IS NULL THEN 'same is NULL; give true or false' ELSE _add_verdict(
        _corpus_id(corpus), id, _corpus_id(match_corpus), match_id, same, coalesce(given_by, current_user), NULL) END;
BEGIN
    IF outcome NOT IN ('added', 'unchanged') THEN
        RAISE invalid_parameter_value USING MESSAGE = outcome;
    END IF;
    RETURN outcome = 'added';
END $$;

-- Returns false if there was no such verdict.
CREATE OR REPLACE FUNCTION withdraw_verdict(corpus text, id text, match_corpus text, match_id text) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM verdict WHERE pair = _pair(_corpus_id($1), $2, _corpus_id($3), $4);
    RETURN FOUND;
END $$;

-- A record's verdicts are deleted with its last row.
CREATE OR REPLACE FUNCTION _erase_verdicts() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    WITH gone AS (
        SELECT corpus_id, id FROM erased e WHERE EXISTS (TABLE verdict) AND NOT EXISTS (
            SELECT FROM corpus_text t WHERE (t.corpus_id, t.id) = (e.corpus_id, e.id) AND t.removed IS NULL OFFSET 0))
    DELETE FROM verdict WHERE pair IN (
        SELECT pair FROM verdict JOIN gone USING (corpus_id, id)
        UNION ALL
        SELECT pair FROM verdict v JOIN gone g ON (g.corpus_id, g.id) = (v.other_id, v.match_id));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER erase_verdicts AFTER DELETE ON corpus_text REFERENCING OLD TABLE AS erased
FOR EACH STATEMENT EXECUTE FUNCTION _erase_verdicts();

-- An id can pass to another tenant, so a role from which rows are hidden sees no verdict whose records have changed.
CREATE OR REPLACE VIEW verdicts WITH (security_barrier) AS
WITH shown AS (SELECT corpus_id, unnest(ids) FROM _seen), named AS MATERIALIZED (SELECT corpus_id, corpus, restricted FROM _seen)
SELECT a.corpus, b.corpus AS match_corpus, v.id, v.match_id, v.same, t.text, other.text AS match_text, c.changed, v.given_by, v.given_at
FROM verdict v JOIN named a USING (corpus_id) JOIN named b ON b.corpus_id = v.other_id,
     LATERAL (SELECT text, metadata FROM corpus_text WHERE corpus_id = v.corpus_id AND id = v.id AND removed IS NULL OFFSET 0) t,
     LATERAL (SELECT text, metadata FROM corpus_text WHERE corpus_id = v.other_id AND id = v.match_id AND removed IS NULL OFFSET 0) other,
     LATERAL (SELECT (v.marks, v.match_marks) <> (_marks(t.text, t.metadata), _marks(other.text, other.metadata))) c (changed)
WHERE (NOT a.restricted OR (NOT c.changed AND (v.corpus_id, v.id) IN (TABLE shown)))
  AND (NOT b.restricted OR (NOT c.changed AND (v.other_id, v.match_id) IN (TABLE shown)));
