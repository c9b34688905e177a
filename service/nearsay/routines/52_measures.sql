-- The measures of nearsay.algorithms.measures, for one pair of texts under an index's statistics.

-- A distinct word of a text. `id` is NULL where the index has not met it.
-- In a fitted space it may be an adjacent pair of words, which has a space in it, no id, and an idf of 0.
CREATE TYPE _word AS (id integer, word text, repeats integer, idf float8, length float8, unit vector);

CREATE OR REPLACE FUNCTION _index(reference text) RETURNS index_version LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- The usual case is a static query, because its plan is cached.
    found_id bigint := coalesce(
        (SELECT id FROM index_version WHERE name = reference AND is_current), _version_id('index', reference));
BEGIN
    RETURN (SELECT i FROM index_version i WHERE i.id = found_id);
END $$;

CREATE OR REPLACE FUNCTION _space(ix index_version) RETURNS space_version LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT s FROM space_version s WHERE s.id = ix.space_id);
END $$;

-- The distinct words of a text with their vectors and idf, given its words in order.
CREATE OR REPLACE FUNCTION _described(ix index_version, space space_version, in_order text[]) RETURNS _word[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    words _word[];
BEGIN
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT (w.id, a.word, a.repeats, coalesce(w.idf, $3), coalesce(w.length, vector_norm(new.vector)),
                    coalesce(w.unit, l2_normalize(new.vector)))::_word
            FROM (SELECT word, count(*) AS repeats FROM unnest($2) WITH ORDINALITY t (word, place)
                  GROUP BY word ORDER BY min(place)) a
            LEFT JOIN LATERAL (SELECT * FROM i%s_word WHERE word = a.word OFFSET 0) w ON true,
            LATERAL (SELECT CASE WHEN w.id IS NULL THEN _word_vector($1, a.word) END AS vector OFFSET 0) new
            WHERE w.id IS NOT NULL OR new.vector IS NOT NULL)$q$, ix.id)
    INTO words USING space, in_order, ln(1 + (ix.built_passages + 0.5::float8) / 0.5);
    IF space.pairs > 0 AND in_order <> '{}' THEN
        words := words || ARRAY(
            SELECT (NULL, p.pair, p.repeats, 0, vector_norm(w.vector), l2_normalize(w.vector))::_word
            FROM (SELECT one || ' ' || next AS pair, count(*) AS repeats
                  FROM unnest(@text_start@::text || in_order, in_order || @text_end@::text) t (one, next) GROUP BY 1) p,
                 LATERAL (SELECT vector FROM space_word WHERE space_id = space.id AND term = p.pair OFFSET 0) w);
    END IF;
    RETURN words;
END $$;

CREATE OR REPLACE FUNCTION _text_words(ix index_version, space space_version, raw text) RETURNS _word[]
LANGUAGE sql STABLE AS $$
    SELECT _described(ix, space, _analyse(space, raw, @text_characters@))
$$;

CREATE OR REPLACE FUNCTION _bag_words(ix index_version, space space_version, bag bigint) RETURNS _word[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    in_order text[];
BEGIN
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT w.word FROM i%1$s_bag b, unnest(b.words) WITH ORDINALITY t (word, place),
                 LATERAL (SELECT word FROM i%1$s_word WHERE id = t.word OFFSET 0) w
            WHERE b.id = $1 ORDER BY place)$q$, ix.id)
    INTO in_order USING bag;
    RETURN _described(ix, space, in_order);
END $$;

CREATE OR REPLACE FUNCTION _without_pairs(words _word[]) RETURNS _word[] LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT w FROM unnest(words) w WHERE strpos(w.word, ' ') = 0);
END $$;

-- A measure as Python declares it. The last three columns are those of the retrievals `Nearest` and `Relevant`.
CREATE TYPE _measure AS (name text, minimum float8, retrieval text, align float8, cosine float8, centroid text);

CREATE OR REPLACE FUNCTION _find_measure(given text, k1 float8 DEFAULT @k1@, b float8 DEFAULT @b@) RETURNS _measure
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    proper text := replace(lower(trim(given) COLLATE "C"), '_', '-');
    declared jsonb := @measures@::jsonb -> proper;
BEGIN
    IF declared IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            '%L is not a search measure; choose from %s', given, @measure_names@);
    ELSIF (k1 BETWEEN 0 AND @largest_k1@ AND b BETWEEN 0 AND 1) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'k1 must be from 0 to %s, and b from 0 to 1', _grouped(@largest_k1@));
    END IF;
    RETURN jsonb_populate_record(NULL::_measure, declared || jsonb_build_object('name', proper));
END $$;

-- The measure of a search that names none.
CREATE OR REPLACE FUNCTION _usual_measure(ix index_version) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN ix.has_passages THEN 'relevance' ELSE 'blend' END
$$;

CREATE OR REPLACE FUNCTION _grouped(number bigint) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT to_char(number, 'FM999,999,999,999')
$$;

-- The centroid that `blend` uses, and by which candidates are found.
CREATE OR REPLACE FUNCTION _main_centroid(space space_version) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE space.weights WHEN 'idf' THEN 'idf_centroid' ELSE 'centroid' END
$$;

CREATE OR REPLACE FUNCTION _no_twin(measure text) RETURNS float8 LANGUAGE plpgsql AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = format('%L has no SQL form; use it from Python or over HTTP', measure);
END $$;

CREATE OR REPLACE FUNCTION _centroid_weight(word _word, centroid text) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$
    SELECT word.repeats * word.length * CASE centroid WHEN 'idf_centroid' THEN word.idf ELSE 1 END
$$;

-- A word's weight in `align`, g(w), times its repeats.
CREATE OR REPLACE FUNCTION _importance(word _word, weights text) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$
    SELECT word.repeats * CASE weights WHEN 'idf' THEN word.idf ELSE word.length END
$$;

-- A centroid before it is normalised (Babić eq. 1 and 2). It is NULL if there are no words, or if they cancel out.
CREATE OR REPLACE FUNCTION _sum(words _word[], centroid text) RETURNS vector LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    total vector := (
        SELECT sum(_scaled(w.unit, _centroid_weight(w, centroid)))
        FROM unnest(words) w);
BEGIN
    RETURN CASE WHEN vector_norm(total) > 0 THEN total END;
END $$;

CREATE OR REPLACE FUNCTION _sat(sem float8, length float8, avgtl float8, k1 float8, b float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN sem > 0
           THEN sem * (k1 + 1) / (sem + k1 * (1 - b + b * length / CASE WHEN avgtl > 0 THEN avgtl ELSE 1 END))
           ELSE 0 END
$$;

CREATE OR REPLACE FUNCTION _rounded(score float8) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$
    SELECT round(score * @score_scale@) / @score_scale@ + 0
$$;

-- The word itself and its neighbours. The build has stored those of a common word, and any other's are found now.
CREATE OR REPLACE FUNCTION _neighbours(ix index_version, word _word) RETURNS TABLE (id integer, sem float8)
LANGUAGE plpgsql STABLE ROWS 10 AS $$
BEGIN
    RETURN QUERY SELECT word.id, 1::float8 WHERE word.id IS NOT NULL;
    IF word.id < ix.common_words THEN
        RETURN QUERY EXECUTE format(
            'SELECT unnest(words), unnest(cosines)::float8 FROM i%s_neighbour WHERE word = $1', ix.id) USING word.id;
    ELSE
        RETURN QUERY EXECUTE format($q$
            SELECT id, least(1, -(unit <#> $1)) FROM i%s_word
            WHERE id < %s AND (unit <#> $1) <= -@least_cosine@
            ORDER BY round(@tie_scale@ * (unit <#> $1)), id LIMIT @most_neighbours@$q$, ix.id, ix.common_words)
        USING word.unit;
    END IF;
END $$;

-- The best match among `others` for each of `words`, and their cosine (Babić eq. 5).
CREATE OR REPLACE FUNCTION _matches(words _word[], others _word[])
RETURNS TABLE (word _word, match text, match_idf float8, sem float8) LANGUAGE sql IMMUTABLE AS $$
    SELECT w, best.word, coalesce(best.idf, 0), coalesce(least(1, best.cosine), 0) * (best.word IS NOT NULL)::integer
    FROM unnest(words) w
    LEFT JOIN LATERAL (
        SELECT o.word, o.idf, -(o.unit <#> w.unit) AS cosine FROM unnest(others) o ORDER BY 3 DESC LIMIT 1
    ) best ON best.cosine > 0
$$;

CREATE OR REPLACE FUNCTION _sts_query_terms(
    ix index_version, space space_version, query _word[], other _word[], k1 float8, b float8
) RETURNS SETOF term LANGUAGE sql STABLE AS $$
    SELECT 'a', q.word, best.word, coalesce(best.sem, 0),
           q.repeats * q.idf * _sat(best.sem, (SELECT sum(repeats) FROM unnest(other)), ix.avgtl, k1, b)
    FROM unnest(query) q
    LEFT JOIN LATERAL (
        SELECT o.word, 1 AS sem FROM unnest(other) o WHERE o.word = q.word
        UNION ALL
        SELECT o.word, n.sem FROM _neighbours(ix, q) n JOIN unnest(other) o ON o.id = n.id
        ORDER BY sem DESC LIMIT 1
    ) best ON true
    WHERE q.word <> ALL (space.query_stop_words)
$$;

-- Under `relevance`, the query's word at `place` has the share `weight` of the query, and each occurrence of the index's
-- word `id` adds `gain` to its frequency. Every word of the query matches itself, with a NULL id if the index lacks it.
CREATE TYPE _soft_match AS (place integer, weight float8, id integer, df integer, sem float8, gain float8);

CREATE OR REPLACE FUNCTION _soft_matches(ix index_version, space space_version, query _word[]) RETURNS SETOF _soft_match
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        WITH matched AS MATERIALIZED (
            SELECT place, n.id, n.sem, w.df, w.idf
            FROM generate_subscripts($2, 1) place, _neighbours($1, ($2)[place]) n,
                 LATERAL (SELECT df, idf FROM i%s_word WHERE id = n.id OFFSET 0) w
            UNION ALL SELECT ordinality::integer, NULL, 1, 0, idf FROM unnest($2) WITH ORDINALITY WHERE id IS NULL
        ), weighed AS (
            SELECT place, ($2)[place].repeats * min(idf)
                          * (($2)[place].word <> ALL ($3) OR bool_and(($2)[place].word = ANY ($3)) OVER ())::integer AS weight
            FROM matched WHERE sem >= @same_word_cosine@ GROUP BY place)
        SELECT place, weight, id, df, sem, sem ^ @soft_power@
        FROM matched JOIN (SELECT place, weight / sum(weight) OVER () AS weight FROM weighed) shares USING (place)$q$, ix.id)
    USING ix, query, space.query_stop_words;
END $$;

-- The cosine of the centroids is linear in the query's words, so they account for all of it.
CREATE OR REPLACE FUNCTION _relevance_terms(
    ix index_version, space space_version, query _word[], other _word[], measure _measure, k1 float8, b float8
) RETURNS SETOF term LANGUAGE plpgsql STABLE AS $$
DECLARE
    centroid text := _main_centroid(space);
    sum_a vector := _sum(query, centroid);
    sum_b vector := _sum(other, centroid);
    words _word[] := _without_pairs(query);
    size float8 := (SELECT sum(repeats) FROM unnest(_without_pairs(other)));
BEGIN
    RETURN QUERY
    WITH counted AS (
        SELECT words[m.place].word AS word, (array_agg(o.word ORDER BY m.sem DESC, o.id))[1] AS match, max(m.sem) AS sem,
               m.weight * _sat(sum(o.repeats * m.gain), size, ix.avgtl, k1, b) / (k1 + 1) AS share
        FROM _soft_matches(ix, space, words) m
        JOIN unnest(other) o ON o.id = m.id OR (m.id IS NULL AND o.word = words[m.place].word)
        GROUP BY m.place, m.weight
        UNION ALL SELECT o.word, o.word, 1, 0 FROM unnest(other) o WHERE strpos(o.word, ' ') > 0)
    SELECT 'a', q.word, c.match, coalesce(c.sem, 0), measure.align * coalesce(c.share, 0)
           + measure.cosine * coalesce(_centroid_weight(q, centroid) * -(q.unit <#> sum_b) / (vector_norm(sum_a) * vector_norm(sum_b)), 0)
    FROM unnest(query) q LEFT JOIN counted c ON c.word = q.word;
END $$;

-- One term for each word that counts. Their shares add up to the score.
CREATE OR REPLACE FUNCTION _terms(
    ix index_version, space space_version, one _word[], other _word[], measure _measure, k1 float8, b float8
) RETURNS SETOF term LANGUAGE plpgsql STABLE AS $$
DECLARE
    centroid text := coalesce(measure.centroid, _main_centroid(space));
    sum_a vector;
    sum_b vector;
BEGIN
    IF cardinality(one) = 0 OR cardinality(other) = 0 THEN
        RETURN;
    ELSIF measure.retrieval = 'Postings' THEN
        RETURN QUERY SELECT * FROM _sts_query_terms(ix, space, _without_pairs(one), _without_pairs(other), k1, b);
        RETURN;
    ELSIF measure.retrieval = 'Relevant' THEN
        RETURN QUERY SELECT * FROM _relevance_terms(ix, space, one, other, measure, k1, b);
        RETURN;
    ELSIF measure.cosine > 0 THEN
        sum_a := _sum(one, centroid);
        sum_b := _sum(other, centroid);
    END IF;
    IF space.pairs > 0 THEN
        RETURN QUERY
        SELECT s.side, p.word, m.word, (m.word IS NOT NULL)::integer::float8,
               measure.cosine * coalesce(_centroid_weight(p, centroid) * -(p.unit <#> s.opposite)
                                         / (2 * vector_norm(sum_a) * vector_norm(sum_b)), 0)
        FROM (VALUES ('a', one, other, sum_b), ('b', other, one, sum_a)) s (side, words, others, opposite),
             unnest(s.words) p LEFT JOIN LATERAL (SELECT o.word FROM unnest(s.others) o WHERE o.word = p.word) m ON true
        WHERE measure.cosine > 0 AND centroid = 'centroid' AND strpos(p.word, ' ') > 0;
        one := _without_pairs(one);
        other := _without_pairs(other);
    END IF;
    RETURN QUERY
    WITH matched AS (
        SELECT 'a' AS side, m.*, sum_b AS opposite FROM _matches(one, other) m
        UNION ALL
        SELECT 'b', m.*, sum_a FROM _matches(other, one) m
    ), weighed AS (
        SELECT m.*, (m.word).repeats, (m.word).idf, _importance(m.word, space.weights) AS g,
               (m.word).repeats * ((m.word).idf + m.match_idf) * m.sem AS both_idfs,
               coalesce(_centroid_weight(m.word, centroid) * -((m.word).unit <#> m.opposite)
                        / (2 * vector_norm(sum_a) * vector_norm(sum_b)), 0) AS of_cosine
        FROM matched m
    ), sides AS (
        SELECT w.side, sum(w.repeats)::float8 AS length, sum(w.g) AS g, sum(w.g * w.sem) / sum(w.g) AS mean_sem,
               sum(w.both_idfs) AS both_idfs
        FROM weighed w GROUP BY w.side
    )
    SELECT w.side, (w.word).word, w.match, w.sem, CASE
        WHEN measure.retrieval = 'Nearest' THEN measure.align * f.of_align + measure.cosine * w.of_cosine
        WHEN measure.name = 'sts' THEN f.part * w.repeats * w.idf * _sat(w.sem, far.length, ix.avgtl, k1, b)
        WHEN measure.name = 'sts-s' THEN f.part * w.repeats * w.idf * w.sem / near.length
        WHEN measure.name = 'sts-s2' THEN f.part * ln(greatest(near.both_idfs / near.length, @log_floor@))
                                          * coalesce(w.both_idfs / nullif(near.both_idfs, 0), w.repeats / near.length)
        ELSE _no_twin(measure.name) END
    FROM weighed w JOIN sides near ON near.side = w.side JOIN sides far ON far.side <> w.side,
         LATERAL (SELECT
             coalesce(w.g * w.sem / near.g * far.mean_sem / nullif(near.mean_sem + far.mean_sem, 0), 0) AS of_align,
             -- The longer text counts; texts of one length count half each.
             (sign(near.length - far.length) + 1) / 2 AS part) f
    WHERE f.part > 0 OR measure.retrieval = 'Nearest';
END $$;

CREATE OR REPLACE FUNCTION _score(
    ix index_version, space space_version, one _word[], other _word[], measure _measure, k1 float8, b float8
) RETURNS float8 LANGUAGE sql STABLE AS $$
    SELECT _rounded(coalesce(sum(share), measure.minimum)) FROM _terms(ix, space, one, other, measure, k1, b)
$$;
