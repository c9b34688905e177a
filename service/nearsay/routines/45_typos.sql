-- Correcting a query's typos from an index's own words. The Python client calls these functions too.

-- The same mask as nearsay.analysis.typos.letter_mask gives.
CREATE OR REPLACE FUNCTION _letter_mask(word text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT bit_or(CASE times WHEN 1 THEN 1 ELSE 3 END::bigint << 2 * letter)
    FROM (SELECT ascii(c) % @letter_classes@, count(*) FROM string_to_table(word, NULL) c GROUP BY 1) counts (letter, times)
$$;

-- Whether at most `edits` insertions, deletions, replacements and swaps turn one word into the other.
CREATE OR REPLACE FUNCTION _within_edits(a text, b text, edits integer) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$
DECLARE
    n integer := 1;
BEGIN
    IF a = b OR edits = 0 OR abs(length(a) - length(b)) > edits THEN
        RETURN a = b;
    END IF;
    WHILE substr(a, n, 1) = substr(b, n, 1) LOOP
        n := n + 1;
    END LOOP;
    RETURN _within_edits(substr(a, n + 1), substr(b, n + 1), edits - 1)
        OR _within_edits(substr(a, n + 1), substr(b, n), edits - 1)
        OR _within_edits(substr(a, n), substr(b, n + 1), edits - 1)
        OR (substr(a, n, 2) = reverse(substr(b, n, 2)) AND _within_edits(substr(a, n + 2), substr(b, n + 2), edits - 1));
END $$;

CREATE OR REPLACE FUNCTION _not_in_dictionaries(words text[], languages text[]) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT word FROM unnest(words) word
    WHERE NOT EXISTS (
        SELECT FROM unnest(languages) wanted, LATERAL (
            SELECT d.words FROM dictionary d WHERE d.language = wanted AND d.first_word <= word
            ORDER BY d.first_word DESC LIMIT 1) page
        WHERE strpos(page.words, ' ' || word || ' ') > 0 OFFSET 0)
$$;

-- The first half of the test for a typo, which reads none of the index's words. It gives, in order and once each, the
-- words that are long enough, have only letters, and are neither in the space nor in the index's dictionaries.
-- Thai, Japanese and Chinese have no dictionary, so their words are left alone.
CREATE OR REPLACE FUNCTION _unknown_words(ix index_version, space space_version, words text[], scope text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    consulted bigint := space.id;
BEGIN
    IF space.analysis < 2 OR space.senses IS NOT NULL THEN
        RETURN '{}';
    END IF;
    -- A learned space may have its words from hidden rows, so within a scope the built-in space stands in for it.
    IF scope IS NOT NULL AND space.method NOT IN ('default', @multilingual@, 'import') THEN
        consulted := (SELECT min(id) FROM space_version WHERE method = 'default' AND analysis = space.analysis);
    END IF;
    words := ARRAY(
        SELECT given FROM unnest(words) WITH ORDINALITY w (given, place)
        WHERE length(given) >= @shortest_typo@ AND given COLLATE "C" !~ @not_spelled@
          AND (space.analysis < 3 OR NOT _is_unspaced(given))
          AND NOT EXISTS (SELECT FROM space_word WHERE space_id = consulted AND term = given OFFSET 0)
        GROUP BY given ORDER BY min(place));
    RETURN ARRAY(SELECT * FROM _not_in_dictionaries(words, coalesce(ix.languages, ARRAY[@english@])));
END $$;

-- The second half of the test. It gives, in order, the unknown words that no word of the index begins or ends with.
-- Unless `seen` is NULL, only the index's words with those ids count. U+10FFFF sorts after every letter.
CREATE OR REPLACE FUNCTION _typos(ix index_version, unknown text[], seen integer[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    typos text[];
BEGIN
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT given FROM unnest($1) given
            WHERE (SELECT min(word) FROM i%1$s_word
                   WHERE word BETWEEN given AND given || chr(1114111) AND id = ANY ($2) IS NOT FALSE) IS NULL
              AND (SELECT min(reverse(word)) FROM i%1$s_word
                   WHERE reverse(word) BETWEEN reverse(given) AND reverse(given) || chr(1114111)
                     AND id = ANY ($2) IS NOT FALSE) IS NULL)$q$, ix.id)
    INTO typos USING unknown, seen;
    RETURN typos;
END $$;

-- The query's first few typos, each with the commonest of the index's words that are fewest edits away. Within a
-- `scope`, only the texts in that scope count as the index, so nothing here depends on a hidden row.
CREATE OR REPLACE FUNCTION _corrections(ix index_version, space space_version, words text[], scope text DEFAULT NULL)
RETURNS TABLE (word text, correction text) LANGUAGE plpgsql STABLE AS $$
DECLARE
    unknown text[] := _unknown_words(ix, space, words, scope);
    -- The ids of the words of the texts in the scope, and how many of those texts have each.
    seen integer[];
    counts bigint[];
BEGIN
    IF unknown = '{}' THEN
        RETURN;
    END IF;
    IF scope IS NOT NULL THEN
        EXECUTE format($q$
            SELECT coalesce(array_agg(word), '{}'), array_agg(texts) FROM (
                SELECT w.word, count(*) AS texts
                FROM %3$s t JOIN i%1$s_bag b ON b.id = t.bag, LATERAL (SELECT DISTINCT unnest(b.words)) w (word)
                WHERE %2$s GROUP BY 1) counted$q$, ix.id, scope, _bagged(ix)) INTO seen, counts;
    END IF;
    -- A build numbers the words from the commonest down, so without a scope the lowest id wins.
    RETURN QUERY EXECUTE format($q$
        SELECT typo, best.word COLLATE "default"
        FROM (SELECT typo, _letter_mask(typo) AS mask, 1 + (length(typo) >= @two_edits_from@)::integer AS edits
              FROM unnest($1) typo LIMIT @most_typos@) t,
             LATERAL (
                 SELECT s.word FROM i%1$s_spelling s
                 WHERE s.length BETWEEN length(typo) - edits AND length(typo) + edits
                   AND bit_count((s.mask & ~t.mask)::bit(64)) <= edits
                   AND bit_count((t.mask & ~s.mask)::bit(64)) <= edits
                   AND s.id = ANY ($2) IS NOT FALSE AND _within_edits(typo, s.word, edits)
                 ORDER BY _within_edits(typo, s.word, 1) DESC, coalesce(-$3[array_position($2, s.id)], s.id), s.word
                 LIMIT 1) best$q$, ix.id)
    USING _typos(ix, unknown, seen), seen, counts;
END $$;

-- The words with their typos replaced.
CREATE OR REPLACE FUNCTION _corrected(ix index_version, space space_version, words text[], scope text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    typo record;
BEGIN
    FOR typo IN SELECT * FROM _corrections(ix, space, words, scope) LOOP
        words := array_replace(words, typo.word, typo.correction);
    END LOOP;
    RETURN words;
END $$;

CREATE OR REPLACE FUNCTION _query_corrections(pass text, index text, query text) RETURNS TABLE (word text, correction text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _index(index);
    scope text := _scope(pass, ix.id);
    space space_version := _space(ix);
BEGIN
    RETURN QUERY SELECT * FROM _corrections(ix, space, _analyse(space, _as_held(ix, query, scope), @query_characters@), scope);
END $$;
