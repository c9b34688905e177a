-- Raw text to a space's words, step for step as in nearsay.analysis.

CREATE OR REPLACE FUNCTION _rewritten(t text, rules text[]) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    rule text[];
BEGIN
    FOREACH rule SLICE 1 IN ARRAY rules LOOP
        t := regexp_replace(t COLLATE "C", rule[1], rule[2], 'g');
    END LOOP;
    RETURN t;
END $$;

CREATE OR REPLACE FUNCTION _entity(name text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    point integer := CASE WHEN name ~ '^#[xX]' THEN ('x' || lpad(substr(name, 3), 8, '0'))::bit(32)::integer
                          WHEN name ~ '^#' THEN substr(name, 2)::integer END;
BEGIN
    RETURN coalesce(@entities@::jsonb ->> coalesce('#' || point, name), CASE
        WHEN point IS NULL THEN ' ' || name || ' '
        WHEN point BETWEEN 1 AND 1114111 AND point NOT BETWEEN 55296 AND 57343 THEN chr(point)
        ELSE ' ' END);
END $$;

CREATE OR REPLACE FUNCTION _without_markup(raw text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    t text COLLATE "C" := raw;
BEGIN
    IF strpos(t, '<') > 0 THEN
        t := regexp_replace(regexp_replace(t, @inline_tag@, '', 'g'), @tag@, ' ', 'g');
    END IF;
    RETURN (SELECT string_agg(concat(between_entities, _entity(entity[1])), '' ORDER BY place)
            FROM ROWS FROM (regexp_split_to_table(t, @entity@), regexp_matches(t, @entity@, 'g'))
                 WITH ORDINALITY parts (between_entities, entity, place));
END $$;

-- The text normalised and in lower case, with a space for whatever `separator` matches, and around each `single`.
CREATE OR REPLACE FUNCTION _spaced(raw text, separator text, single text) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- Under the C collation, lower() touches ASCII only.
    t text COLLATE "C" := lower(normalize(regexp_replace(raw COLLATE "C", @unassigned@, ' ', 'g'), NFKC));
    -- translate() scans its whole map for each character, so it is first cut to those present.
    present text := (SELECT string_agg(DISTINCT c, '') FROM string_to_table(t, NULL) c);
BEGIN
    t := translate(t, present, translate(present, @fold_from@ || @dashes@, @fold_to@ || @plain_dashes@));
    t := regexp_replace(regexp_replace(t, @ignored@, '', 'g'), separator, ' ', 'g');
    RETURN regexp_replace(t, single, ' \& ', 'g');
END $$;

-- A run of Thai, Japanese or Chinese, with spaces between its words.
CREATE OR REPLACE FUNCTION _cut_run(run text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    weights jsonb;
BEGIN
    IF length(run) <= @longest_uncut@ THEN
        RETURN run;
    ELSIF ascii(run) < ascii(U&'\3000') THEN
        weights := @weights_th@;
    ELSIF run COLLATE "C" ~ @japanese_letter@ THEN
        weights := @weights_ja@;
    ELSE
        weights := @weights_zh@;
    END IF;
    -- A window that reaches past either end of the run is too short to be a key.
    RETURN regexp_replace((
        SELECT string_agg(CASE WHEN place > 1 AND 2 * score > (weights -> 'total')::bigint THEN ' ' ELSE '' END
                          || substr(run, place, 1), '' ORDER BY place)
        FROM (SELECT place, coalesce(sum((weights -> (w.name || substr(run, place + w.start, w.size)))::bigint), 0) AS score
              FROM generate_series(1, length(run)) place,
                   jsonb_to_recordset(@windows@) w (name text, start integer, size integer)
              GROUP BY place) gaps) COLLATE "C", @false_cut@, '', 'g');
END $$;

CREATE OR REPLACE FUNCTION _with_spaces(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF t COLLATE "C" !~ @unspaced@ THEN
        RETURN t;
    END IF;
    t := replace(t, (@thai_am@::text[])[1], (@thai_am@::text[])[2]);
    RETURN (SELECT string_agg(concat(between_runs, ' ' || _cut_run(run[1]) || ' '), '' ORDER BY place)
            FROM ROWS FROM (regexp_split_to_table(t COLLATE "C", @unspaced_run@),
                            regexp_matches(t COLLATE "C", @unspaced_run@, 'g'))
                 WITH ORDINALITY parts (between_runs, run, place));
END $$;

-- Analyses 2 and 3, except for the final cutting into tokens.
CREATE OR REPLACE FUNCTION _real_text(raw text, analysis integer) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    t text COLLATE "C" := raw;
BEGIN
    IF t ~ @needs_cleaning@ THEN
        t := _rewritten(_without_markup(t), @raw_rules@);
    END IF;
    IF octet_length(t) = length(t) THEN
        t := regexp_replace(lower(t), '[^a-z0-9.,'':/+#-]', ' ', 'g');
    ELSE
        t := _spaced(regexp_replace(t, @trade_marks@, ' ', 'g'), @real_separator@,
                     CASE analysis WHEN 2 THEN @single@ ELSE @emoji@ END);
        t := normalize(_rewritten(translate(normalize(t, NFD), @plain_from@, @plain_to@), @fold_rules@), NFC);
        IF analysis >= 3 THEN
            t := _with_spaces(t);
        END IF;
    END IF;
    IF analysis >= 3 AND strpos(t, '.') > 0 THEN
        t := regexp_replace(t, @initials_stop@, '', 'g');
    END IF;
    IF t !~ @needs_mark_rules@ THEN
        t := regexp_replace(t, @stray_mark@, ' ', 'g');
    ELSE
        t := (SELECT string_agg(CASE WHEN run ~ '[0-9]' THEN regexp_replace(run, @loose_joint@, '', 'g')
                                ELSE translate(run, '/-', '  ') END, ' ')
              FROM string_to_table(_rewritten(t, @mark_rules@), ' ') run);
    END IF;
    IF analysis >= 3 AND t ~ '[0-9][^ 0-9]' THEN
        t := regexp_replace(t, @quantity@, '\1 \2', 'g');
    END IF;
    RETURN t;
END $$;

CREATE OR REPLACE FUNCTION _tokens(raw text, analysis integer) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    t text COLLATE "C" := raw;
BEGIN
    IF analysis >= 2 THEN
        t := _real_text(t, analysis);
    ELSIF octet_length(t) = length(t) THEN
        t := regexp_replace(regexp_replace(lower(t), '[^a-z0-9.,'']', ' ', 'g'), @stray_mark@, ' ', 'g');
    ELSE
        t := regexp_replace(_spaced(t, @separator@, @single@), @stray_mark@, ' ', 'g');
    END IF;
    RETURN ARRAY(SELECT substr(run, start, @longest_word@)
                 FROM string_to_table(t, ' ') run, generate_series(1, length(run), @longest_word@) start);
END $$;

-- A text's words in order, after lemmas and stop words.
CREATE OR REPLACE FUNCTION _analyse(space space_version, raw text, longest integer) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF space.senses IS NOT NULL THEN
        RAISE feature_not_supported USING MESSAGE = format(
            'space %s@%s needs its disambiguator to read raw text, which SQL cannot run; '
            'use nearsay.similar() with an id, or the Python client', space.name, space.version);
    ELSIF length(raw) > longest THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the text has %s characters, over the limit of %s; shorten it', length(raw), longest);
    END IF;
    RETURN ARRAY(
        SELECT a.term COLLATE "default"
        FROM unnest(_tokens(raw, space.analysis)) WITH ORDINALITY t (form, place),
             LATERAL (SELECT coalesce((SELECT l.lemma FROM space_lemma l
                                       WHERE space.has_lemmas AND l.space_id = space.id AND l.form = t.form),
                                      t.form) AS term OFFSET 0) a
        WHERE t.form <> ALL (space.stop_words) AND a.term <> ALL (space.stop_words)
        ORDER BY t.place);
END $$;
