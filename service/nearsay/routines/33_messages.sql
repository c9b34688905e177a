-- Finding a text's message, step for step as in nearsay.analysis.mail, .pleasantries and .boilerplate.

CREATE OR REPLACE FUNCTION _tidy(raw text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF strpos(raw, '<') > 0 AND raw COLLATE "C" ~ @html@ THEN
        raw := _without_markup(_rewritten(raw, @html_rules@));
    END IF;
    RETURN btrim(_rewritten(raw, @space_rules@), E' \n');
END $$;

CREATE OR REPLACE FUNCTION _sentences(tidy text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN ARRAY(
        SELECT btrim(part) COLLATE "default"
        FROM regexp_split_to_table(regexp_replace(tidy COLLATE "C", @soft_break@, ' ', 'g'), @sentence_end@) part
        WHERE btrim(part) <> '');
END $$;

CREATE OR REPLACE FUNCTION _plain_words(sentence text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT array_remove(regexp_split_to_array(lower(sentence COLLATE "C"), @pleasantry_separator@), '')
$$;

CREATE OR REPLACE FUNCTION _is_vague(sentence text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN _plain_words(sentence) <@ @vague_words@::text[];
END $$;

CREATE OR REPLACE FUNCTION _is_statement(sentence text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (_plain_words(sentence))[:1] && @subjects@::text[];
END $$;

CREATE OR REPLACE FUNCTION _is_pleasantry(sentence text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    words text[] := _plain_words(sentence);
BEGIN
    RETURN words <@ @pleasantry_words@::text[] AND (words = '{}' OR words && @polite_words@::text[]);
END $$;

-- The sentences of the newest mail in a thread that says something, or NULL if the text is to be read whole.
CREATE OR REPLACE FUNCTION _mail_sentences(raw text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    tidy text;
    thread text COLLATE "C";
    mail text;
    said text[];
BEGIN
    IF (lower(raw COLLATE "C") ~ @may_be_wrapped@) IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    tidy := _tidy(raw);
    thread := _rewritten(tidy, @thread_rules@);
    FOREACH mail IN ARRAY (string_to_array(regexp_replace(thread, @quoted_line@, '', 'g'), @earlier_mail@))[:@most_mails@]
                       || (string_to_array(regexp_replace(thread, @quote_marks@, '', 'g'), @earlier_mail@))[:@most_mails@]
    LOOP
        mail := _rewritten(mail, @mail_rules@);
        EXIT WHEN mail = tidy;
        said := ARRAY(SELECT sentence FROM unnest(_sentences(mail)) sentence WHERE NOT _is_pleasantry(sentence));
        IF said <> '{}' THEN
            RETURN said;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- The sentences without an index's boilerplate, or NULL if they have none or nothing else. Within a `scope`, a passage
-- counts only if some text in that scope has its words, so that no query can spell out a hidden row's footer.
CREATE OR REPLACE FUNCTION _without_boilerplate(ix index_version, sentences text[], scope text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- For each word: how it was written, how it stands in a passage, and the number of its sentence.
    written text[];
    keys text[];
    owners bigint[];
    -- For each passage that was found: its words, and the places of the first and the last of them.
    passages text[];
    firsts integer[];
    lasts integer[];
BEGIN
    SELECT array_agg(word), array_agg(number), array_agg(
        CASE WHEN word COLLATE "C" ~ @variable_word@ THEN '0' ELSE btrim(lower(word COLLATE "C"), @punctuation@) END)
    INTO written, owners, keys FROM unnest(sentences) WITH ORDINALITY s (sentence, number), string_to_table(sentence, ' ') word;
    SELECT array_agg(words), array_agg(first), array_agg(last) INTO passages, firsts, lasts
    FROM (SELECT first, first + @shingle@ - 1, '' FROM generate_series(1, cardinality(keys) - @shingle@ + 1) first
          UNION ALL
          SELECT min(place)::integer, max(place)::integer, ' .' FROM unnest(owners) WITH ORDINALITY o (owner, place) GROUP BY owner
         ) spans (first, last, ending), array_to_string(keys[first:last], ' ') words
    WHERE EXISTS (SELECT FROM boilerplate b WHERE b.index_id = ix.id AND b.passage = (words || ending) COLLATE "C" OFFSET 0);
    IF scope IS NOT NULL AND passages IS NOT NULL THEN
        EXECUTE format($q$
            WITH seen AS MATERIALIZED (SELECT lower(t.text COLLATE "C") AS text FROM i%s_text t WHERE %s)
            SELECT array_agg(first), array_agg(last) FROM unnest($1, $2, $3) p (words, first, last), LATERAL (
                SELECT concat('%%', string_agg(replace(replace(word, '%%', '@%%'), '_', '@_'), '%%'), '%%')
                FROM string_to_table(words, ' ') word WHERE word <> '0') l (pattern)
            WHERE EXISTS (SELECT FROM seen WHERE text LIKE pattern ESCAPE '@' OFFSET 0)$q$, ix.id, scope)
        INTO firsts, lasts USING passages, firsts, lasts;
    END IF;
    RETURN (
        SELECT array_agg(sentence ORDER BY owner) FROM (
            SELECT owner, string_agg(word, ' ' ORDER BY place) AS sentence, max(key) <> '' AS has_word
            FROM unnest(written, keys, owners) WITH ORDINALITY w (word, key, owner, place)
            WHERE place NOT IN (SELECT generate_series(first, last) FROM unnest(firsts, lasts) p (first, last))
            GROUP BY owner) kept
        WHERE sentence <> '' HAVING firsts IS NOT NULL AND bool_or(has_word));
END $$;

-- A text's message, with a sentence on each line, or NULL if that is the whole text.
CREATE OR REPLACE FUNCTION _message(ix index_version, raw text, scope text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    sentences text[];
BEGIN
    IF NOT ix.messages OR length(raw) > @text_characters@ THEN
        RETURN NULL;
    END IF;
    sentences := _mail_sentences(raw);
    IF ix.messages AND EXISTS (SELECT FROM boilerplate WHERE index_id = ix.id) THEN
        sentences := coalesce(_without_boilerplate(ix, coalesce(sentences, _sentences(_tidy(raw))), scope), sentences);
    END IF;
    RETURN array_to_string(sentences, E'\n');
END $$;

-- The part of a query that is searched for: its message if the index version holds messages, or else all of it.
CREATE OR REPLACE FUNCTION _as_held(ix index_version, raw text, scope text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN ix.messages AND length(raw) <= @query_characters@ THEN coalesce(_message(ix, raw, scope), raw) ELSE raw END
$$;
