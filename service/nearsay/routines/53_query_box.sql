-- What a search box needs: quoted phrases, required and excluded words, and a last word that is still being typed.
-- Python calls `_understood` too, so there is one parser.

-- A condition on the texts `t`: that they hold these words side by side, in this order.
CREATE OR REPLACE FUNCTION _holding(ix index_version, space space_version, phrase text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids integer[];
    rarest integer;
    bags bigint[];
    condition text;
    holders text[];
BEGIN
    EXECUTE format($q$
        SELECT array_agg(w.id ORDER BY place), (array_agg(w.id ORDER BY w.df))[1]
        FROM unnest($1) WITH ORDINALITY p (word, place), LATERAL (SELECT id, df FROM i%s_word WHERE word = p.word OFFSET 0) w$q$, ix.id)
    INTO ids, rarest USING phrase;
    IF cardinality(ids) IS DISTINCT FROM cardinality(phrase) THEN
        RETURN 'false';
    ELSIF NOT ix.has_passages THEN
        -- Texts that share a bag may have its words in another order, so a phrase is looked for in the text itself.
        condition := format('EXISTS (SELECT FROM i%s_bag b WHERE b.id = t.bag AND b.words @> %L OFFSET 0)', ix.id, ids);
        IF cardinality(ids) > 1 THEN
            condition := format('CASE WHEN %s THEN _has_phrase(%s, t.text, %L) ELSE false END', condition, space.id, phrase);
        END IF;
    ELSIF cardinality(ids) = 1 THEN
        condition := format('EXISTS (SELECT FROM i%1$s_passage p, LATERAL (SELECT FROM i%1$s_bag b WHERE b.id = p.bag AND b.words @> %2$L OFFSET 0) b
                                     WHERE p.id = t.id OFFSET 0)', ix.id, ids);
    ELSE
        -- Each passage's words begin with those of the title, which is at place 0. A -1 separates the title
        -- from the text, so that no phrase spans the two.
        condition := format($q$(
            SELECT strpos(' ' || string_agg(array_to_string(words, ' '), ' ' ORDER BY place) || ' ', %2$L) > 0
            FROM (SELECT p.place, CASE p.place WHEN 0 THEN b.words || -1
                                  ELSE b.words[1 + coalesce(max(cardinality(b.words)) FILTER (WHERE p.place = 0) OVER (), 0):] END AS words
                  FROM i%1$s_passage p, LATERAL (SELECT words FROM i%1$s_bag WHERE id = p.bag OFFSET 0) b WHERE p.id = t.id) parts
            WHERE cardinality(words) > 0) IS TRUE$q$, ix.id, ' ' || array_to_string(ids, ' ') || ' ');
    END IF;
    -- If few texts have the rarest word, it is quicker to test those now than to test every text that a search meets.
    EXECUTE format('SELECT ARRAY(SELECT unnest(bags) FROM i%s_posting WHERE word = $1 LIMIT @few_passing@ + 1)', ix.id)
    INTO bags USING rarest;
    IF cardinality(bags) > @few_passing@ THEN
        RETURN '(' || condition || ')';
    END IF;
    EXECUTE format('SELECT ARRAY(SELECT id FROM (SELECT * FROM i%s_text WHERE id IN (SELECT id FROM %s t WHERE bag = ANY ($1)) OFFSET 0) t
                                 WHERE %s ORDER BY id)', ix.id, _bagged(ix), CASE WHEN cardinality(ids) > 1 THEN condition ELSE 'true' END)
    INTO holders USING bags;
    RETURN format('t.id = ANY (%L)', holders);
END $$;

CREATE OR REPLACE FUNCTION _has_phrase(space_id bigint, raw text, phrase text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    words text[] := _analyse((SELECT s FROM space_version s WHERE s.id = space_id), raw, @stored_characters@);
BEGIN
    RETURN strpos(' ' || array_to_string(words, ' ') || ' ', ' ' || array_to_string(phrase, ' ') || ' ') > 0;
END $$;

-- Completions of the last of `words`, from the texts that pass the filter. They are taken from the texts that share
-- most with the earlier words. If those texts have no completion, the commonest completions are taken.
CREATE OR REPLACE FUNCTION _completions(ix index_version, space space_version, words text[], predicate text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    begun text := words[cardinality(words)];
    context bigint[];
    chosen text[];
    starting CONSTANT text := format(
        'SELECT id, word FROM i%s_word WHERE word >= $1 AND word < $1 || chr(1114111)', ix.id);
BEGIN
    SELECT _first_passing(ix, _sharing_words(ix, array_agg(w.id), array_agg(w.idf), @postings_per_candidate@ * @candidates@,
                                             @sharing_per_candidate@ * @candidates@), coalesce(predicate, 'true'), @context_bags@)
    INTO context FROM unnest(_described(ix, space, words[:cardinality(words) - 1])) w WHERE w.word <> ALL (space.query_stop_words);
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT s.word FROM unnest($2) WITH ORDINALITY c (bag, place),
                 LATERAL (SELECT DISTINCT unnest(words) AS id FROM i%s_bag WHERE id = c.bag) held JOIN (%s) s USING (id)
            GROUP BY s.word ORDER BY s.word = $1 DESC, sum(1.0 / place) DESC, s.word LIMIT @completions@)$q$, ix.id, starting)
    INTO chosen USING begun, context;
    IF chosen = '{}' THEN
        -- A build numbers the words from the commonest down.
        EXECUTE format($q$
            SELECT ARRAY(
                SELECT s.word FROM (%s ORDER BY word = $1 DESC, id OFFSET 0) s
                WHERE EXISTS (SELECT FROM (SELECT unnest(bags) AS bag FROM i%s_posting WHERE word = s.id) held WHERE %s OFFSET 0)
                LIMIT @completions@)$q$, starting, ix.id, _passing(ix, 'held.bag', coalesce(predicate, 'true')))
        INTO chosen USING begun;
    END IF;
    RETURN chosen;
END $$;

-- A query as it was typed becomes the text to score, and a condition on the texts that includes `predicate`.
CREATE OR REPLACE FUNCTION _understood(
    ix index_version, query text, syntax boolean, prefix boolean, predicate text, OUT scored text, OUT condition text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    space space_version := _space(ix);
    words text[] := _analyse(space, query, @query_characters@);
    -- Whether the query ends in a plain word, which may be unfinished.
    is_open boolean := query COLLATE "C" !~ '[\s\u00a0\u3000]$';
    clause text;
    parts text[];
    phrase text[];
    completed text[];
BEGIN
    scored := CASE WHEN syntax THEN '' ELSE query END;
    condition := predicate;
    -- A clause is a phrase in quotes, or else whatever lies between spaces. Chinese has no space before a quote.
    FOR clause IN
        SELECT (regexp_matches(regexp_replace(query COLLATE "C", '([^\s+-])([“„«])', '\1 \2', 'g'),
                               '[+-]?(?:"[^"“”\s]|[“„«])[^"“”„«»]*["”“»][^\s\u00a0\u3000]*|[^\s\u00a0\u3000]+', 'g'))[1]
        WHERE syntax
    LOOP
        -- The parts are the sign, the words that it applies to, and what follows a closing quote.
        parts := coalesce(regexp_match(clause, '^([+-]?)["“„«]([^"“”„«»]*)["”“»](.*)$'), regexp_match(clause, '^([+-])([^+-].*)()$'));
        phrase := _analyse(space, coalesce(parts[2], ''), @query_characters@);
        IF phrase <> '{}' THEN
            condition := _both(condition, CASE parts[1] WHEN '-' THEN 'NOT ' ELSE '' END || _holding(ix, space, phrase));
            clause := CASE parts[1] WHEN '-' THEN '' ELSE parts[2] || ' ' END || parts[3];
        END IF;
        scored := btrim(scored || ' ' || clause);
    END LOOP;
    IF prefix AND is_open AND coalesce(phrase, '{}') = '{}' THEN
        words := _analyse(space, scored, @query_characters@);
        completed := CASE WHEN words <> '{}' THEN _completions(ix, space, words, condition) END;
        IF NOT completed <@ words[cardinality(words):] THEN
            scored := array_to_string(words[:cardinality(words) - 1] || completed, ' ');
        END IF;
    END IF;
END $$;
