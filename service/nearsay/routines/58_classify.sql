-- Classifying a text, as nearsay.algorithms.voting and .confidence do. The Python client calls the first three too.

-- A condition on an index's texts `t`.
CREATE OR REPLACE FUNCTION _labelled(key text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('_label(t.metadata, %L) IS NOT NULL', key);

-- Refuse a key under which no text has a label. Within a `scope` that is only a warning, since a tenant may have no
-- labelled text yet, and must not learn whether the others have.
CREATE OR REPLACE FUNCTION _check_question(ix index_version, key text, min_confidence float8, scope text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    has_key boolean;
    keys text;
    complaint text;
BEGIN
    IF min_confidence NOT BETWEEN 0 AND 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the least confidence is %s; give a number from 0 to 1, such as 0.9', min_confidence);
    ELSIF ix.has_passages THEN
        RAISE invalid_parameter_value USING MESSAGE = _needs_whole_texts(ix, 'classify');
    ELSIF ix.texts = 0 AND scope IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'index %L is empty; add labelled texts with `nearsay corpus add`', ix.name);
    END IF;
    EXECUTE format('SELECT EXISTS (SELECT FROM i%s_text t WHERE %s)', ix.id, _both(scope, _labelled(key))) INTO has_key;
    IF has_key THEN
        RETURN;
    END IF;
    EXECUTE format($q$
        SELECT string_agg(quote_literal(left(key, 40)), ', ') FROM (
            SELECT DISTINCT m.key FROM (SELECT metadata FROM i%s_text t WHERE %s LIMIT 10000) t, _labels(metadata) m
            ORDER BY 1 LIMIT 30) keys$q$, ix.id, coalesce(scope, 'true')) INTO keys;
    complaint := format('no text of index %L has a value for the metadata key %L; %s', ix.name, left(key, 100),
                        coalesce('its keys are ' || keys, 'add the texts with a column of labels'));
    IF scope IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = complaint;
    END IF;
    RAISE WARNING USING MESSAGE = complaint;
END $$;

-- A label's `odds` are against the leader's, and `nearness` is its best neighbour's score.
CREATE OR REPLACE FUNCTION _votes(ix index_version, space space_version, query _word[], key text, predicate text)
RETURNS TABLE (label text, odds float8, nearness float8, bags bigint[], scores float8[]) LANGUAGE plpgsql STABLE AS $$
DECLARE
    main text := _main_centroid(space);
    probe halfvec := l2_normalize(_sum(query, main));
    weights float8[];
    units vector[];
BEGIN
    SELECT array_agg(_importance(q, space.weights)), array_agg(q.unit) INTO weights, units FROM unnest(_without_pairs(query)) q;
    RETURN QUERY EXECUTE _aligning(ix, space, cardinality(units), main, format(
        '_bag_length(b.id) > 0 AND b.id = ANY ($1) ORDER BY _rounded(coalesce(1 - (b.%I <=> $2), 0)) DESC, b.id LIMIT @voters@', main)
    ) || format($q$, voters AS (
            SELECT s.id AS bag, _rounded(@blend_align@ * align + @blend_cosine@ * cosine) AS score, best, l.*
            FROM aligned s, LATERAL (
                SELECT _label(t.metadata, $6) AS label, count(*) / sum(count(*)::float8) OVER () AS part FROM i%s_text t
                WHERE t.bag = s.id AND %s GROUP BY 1) l
        ), strengths AS (
            SELECT label, max(score) AS nearness, (array_agg(bag ORDER BY score DESC, bag))[:@shown@] AS bags,
                   (array_agg(score ORDER BY score DESC))[:@shown@] AS scores,
                   _rounded(@vote_weight@ * ln(sum(part * exp(score / @temperature@)))
                            - @cover_weight@ * (ARRAY[%s]::vector <#> $3::vector) / $4) AS strength
            FROM voters GROUP BY label
        )
        SELECT label, exp(strength - max(strength) OVER ()), nearness, bags, scores FROM strengths
        ORDER BY strength DESC, label COLLATE "C"$q$, ix.id, predicate,
        (SELECT string_agg(format('max(best[%s])', n), ', ') FROM generate_subscripts(units, 1) n))
    USING _nearest(ix, main, probe, CASE ix.cells WHEN 0 THEN @scanned_voter_candidates@ ELSE @voter_candidates@ END, predicate),
          probe, weights, (SELECT sum(w) FROM unnest(weights) w), units, key;
END $$;

CREATE OR REPLACE FUNCTION _logistic(odds float8) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN 1 / (1 + exp(-least(50, greatest(-50, odds))));

CREATE OR REPLACE FUNCTION _classify(pass text, index text, raw text, key text, min_confidence float8, filter jsonb, correct boolean)
RETURNS classification LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _index(index);
    scope text := _scope(pass, ix.id);
    space space_version := _space(ix);
    predicate text := _both(_labelled(key), _both(scope, _predicate(filter, ix.layout)));
    typed text[] := _analyse(space, raw, @query_characters@);
    typos jsonb := (SELECT coalesce(jsonb_object_agg(word, correction), '{}') FROM _corrections(ix, space, typed, scope) WHERE correct);
    query _word[] := _described(ix, space, ARRAY(SELECT coalesce(typos ->> word, word) FROM unnest(typed) word));
    words integer := cardinality(_without_pairs(query));
    stored calibration := (SELECT c FROM calibration c WHERE c.index_id = ix.id AND c.key = _classify.key);
    -- The fields of nearsay.algorithms.confidence.Calibration.
    curve float8[] := coalesce(stored.curve, @usual_curve@::float8[]);
    answer classification := (NULL, 0, '[]', '[]', coalesce(stored.held_out >= @least_held_out@, false), typos);
    tally record;
    is_right float8;
    ranked jsonb;
BEGIN
    PERFORM _check_question(ix, key, min_confidence, scope);
    IF words > @query_words@ THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the query has %s distinct words, over the limit of %s; shorten it', _grouped(words), _grouped(@query_words@));
    ELSIF words = 0 THEN
        RETURN answer;
    END IF;
    SELECT array_agg(label) AS labels, array_agg(odds) AS odds, sum(odds) - 1 + @unseen_odds@ AS rest,
           max(nearness) AS nearness, max(bags) FILTER (WHERE n = 1) AS bags, max(scores) FILTER (WHERE n = 1) AS scores
    INTO tally FROM _votes(ix, space, query, key, predicate) WITH ORDINALITY v (label, odds, nearness, bags, scores, n);
    IF tally.labels IS NULL THEN
        RETURN answer;
    END IF;
    is_right := _logistic(curve[1] - curve[2] * ln(tally.rest) + curve[3] * tally.nearness) * _logistic(curve[4]);
    SELECT jsonb_agg(jsonb_build_object('label', label, 'confidence', trim_scale(round((
        CASE n WHEN 1 THEN is_right ELSE least(is_right, (1 - is_right) * odds / tally.rest) END
        * _logistic((tally.nearness - curve[5]) / curve[6]))::numeric, @confidence_decimals@))))
    INTO ranked FROM unnest(tally.labels, tally.odds) WITH ORDINALITY l (label, odds, n) WHERE n <= @shown@ + 1;
    answer.confidence := ranked -> 0 -> 'confidence';
    IF answer.confidence >= coalesce(min_confidence, 0) THEN
        answer.label := tally.labels[1];
        ranked := ranked - 0;
    END IF;
    answer.alternatives := ranked - @shown@;
    EXECUTE format($q$
        SELECT jsonb_agg(jsonb_build_object('id', t.id, 'text', t.text, 'score', w.score))
        FROM unnest($1, $2) w (bag, score), LATERAL (
            SELECT id, text FROM i%s_text t WHERE t.bag = w.bag AND _label(t.metadata, $3) = $4 AND %s
            ORDER BY id || '' LIMIT 1) t$q$, ix.id, predicate)
    INTO answer.evidence USING tally.bags, tally.scores, key, tally.labels[1];
    RETURN answer;
END $$;

-- `label` names the metadata key. Like the other public queries, it runs as its caller, to take a pass.
CREATE OR REPLACE FUNCTION classify(
    index text, query text, label text, min_confidence float8 DEFAULT NULL, filter jsonb DEFAULT NULL,
    correct boolean DEFAULT true
) RETURNS classification LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN nearsay._classify(nearsay._pass(index), index, query, label, min_confidence, filter, correct);
END $$;
