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

-- A label's `odds` are against the leader's, and `nearness` is its best neighbour's score. `matches` has each query
-- word's best cosine in the label's voters.
CREATE OR REPLACE FUNCTION _votes(ix index_version, space space_version, query _word[], key text, predicate text)
RETURNS TABLE (label text, odds float8, nearness float8, bags bigint[], scores float8[], matches float8[])
LANGUAGE plpgsql STABLE AS $$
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
                   sum(part * exp(score / @temperature@)) AS weight, ARRAY[%s] AS matches
            FROM voters GROUP BY label
        )
        SELECT label, exp(strength - max(strength) OVER ()), nearness, bags, scores, matches
        FROM strengths, _rounded(@vote_weight@ * ln(weight) - @cover_weight@ * (matches::vector <#> $3::vector) / $4) strength
        ORDER BY strength DESC, label COLLATE "C"$q$, ix.id, predicate,
        (SELECT string_agg(format('max(best[%s])', n), ', ') FROM generate_subscripts(units, 1) n))
    USING _nearest(ix, main, probe, CASE ix.cells WHEN 0 THEN @scanned_voter_candidates@ ELSE @voter_candidates@ END, predicate),
          probe, weights, (SELECT sum(w) FROM unnest(weights) w), units, key;
END $$;

CREATE OR REPLACE FUNCTION _logistic(odds float8) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN 1 / (1 + exp(-least(50, greatest(-50, odds))));

CREATE OR REPLACE FUNCTION _alternative(label text, confidence float8) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('label', label, 'confidence', trim_scale(round(confidence::numeric, @confidence_decimals@)));

-- What is asked of an index. `ix` is the version that votes, `predicate` chooses the voters, and `curve` has the fields
-- of nearsay.algorithms.confidence.Calibration.
CREATE TYPE _question AS (
    ix index_version, space space_version, key text, scope text, predicate text, correct boolean, curve float8[]);

-- As nearsay.classification.deciding.Decision. `backers` are objects with a label, a bag and a score.
CREATE TYPE _decision AS (ranked jsonb, confidence float8, nearness float8, backers jsonb, corrections jsonb, unmatched jsonb);

-- The telling words of a query that are not matched, given each word's best cosine.
CREATE OR REPLACE FUNCTION _unmatched(space space_version, query _word[], matches float8[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce(jsonb_agg(word ORDER BY word COLLATE "C"), '[]')
            FROM (SELECT q.word, matches[row_number() OVER ()] AS best,
                         _importance(q, space.weights) / avg(_importance(q, space.weights)) OVER () AS share
                  FROM unnest(query) q WHERE strpos(q.word, ' ') = 0) words
            WHERE best < @least_match@ AND share >= @telling_share@ AND word <> ALL (space.query_stop_words)
              AND btrim(word, @number@) <> '');
END $$;

-- The vote on a text as it stands.
CREATE OR REPLACE FUNCTION _decide(q _question, raw text) RETURNS _decision LANGUAGE plpgsql STABLE AS $$
DECLARE
    typed text[] := _analyse(q.space, raw, @query_characters@);
    typos jsonb := (
        SELECT coalesce(jsonb_object_agg(word, correction), '{}') FROM _corrections(q.ix, q.space, typed, q.scope) WHERE q.correct);
    query _word[] := _described(q.ix, q.space, ARRAY(SELECT coalesce(typos ->> word, word) FROM unnest(typed) word));
    words integer := cardinality(_without_pairs(query));
    decided _decision := ('[]', 0, 0, '[]', typos, '[]');
    tally record;
    is_right float8;
    familiar float8;
BEGIN
    IF words > @query_words@ THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the query has %s distinct words, over the limit of %s; shorten it', _grouped(words), _grouped(@query_words@));
    ELSIF words = 0 THEN
        RETURN decided;
    END IF;
    SELECT array_agg(label) AS labels, array_agg(odds) AS odds, sum(odds) - 1 + @unseen_odds@ AS rest,
           max(nearness) AS nearness, max(bags) FILTER (WHERE n = 1) AS bags, max(scores) FILTER (WHERE n = 1) AS scores,
           max(matches) FILTER (WHERE n = 1) AS matches
    INTO tally FROM _votes(q.ix, q.space, query, q.key, q.predicate) WITH ORDINALITY v (label, odds, nearness, bags, scores, matches, n);
    IF tally.labels IS NULL THEN
        RETURN decided;
    END IF;
    is_right := _logistic(q.curve[1] - q.curve[2] * ln(tally.rest) + q.curve[3] * tally.nearness) * _logistic(q.curve[4]);
    familiar := _logistic((tally.nearness - q.curve[5]) / q.curve[6]);
    SELECT jsonb_agg(_alternative(
        label, CASE n WHEN 1 THEN is_right ELSE least(is_right, (1 - is_right) * odds / tally.rest) END * familiar))
    INTO decided.ranked FROM unnest(tally.labels, tally.odds) WITH ORDINALITY l (label, odds, n) WHERE n <= @shown@ + 1;
    SELECT jsonb_agg(jsonb_build_object('label', tally.labels[1], 'bag', bag, 'score', score))
    INTO decided.backers FROM unnest(tally.bags, tally.scores) b (bag, score);
    decided.confidence := decided.ranked -> 0 -> 'confidence';
    decided.nearness := tally.nearness;
    decided.unmatched := _unmatched(q.space, query, tally.matches);
    RETURN decided;
END $$;

-- The sentences of a message that are to the point, and the vote on them. Both are NULL if the whole does as well.
CREATE OR REPLACE FUNCTION _better_part(q _question, sentences text[], whole _decision, OUT part text, OUT decided _decision)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tried text[] := ARRAY(SELECT one FROM unnest(sentences) one WHERE NOT _is_vague(one) LIMIT @most_sentences@);
    alone _decision[] := ARRAY(SELECT _decide(q, one) FROM unnest(tried) one);
    kept bigint[] := ARRAY(
        SELECT n FROM (SELECT n, merit, max(merit) OVER () AS best FROM generate_subscripts(tried, 1) n, float8(
            alone[n].nearness + @sureness_weight@ * alone[n].confidence - @statement_cost@ * _is_statement(tried[n])::integer) merit
        ) merits WHERE merit >= best - @sentence_margin@ ORDER BY n);
    chosen text := (SELECT string_agg(tried[n], E'\n') FROM unnest(kept) n);
    voted _decision;
    trust float8;
BEGIN
    IF cardinality(kept) IN (0, cardinality(sentences)) THEN
        RETURN;
    END IF;
    voted := CASE cardinality(kept) WHEN 1 THEN alone[kept[1]] ELSE _decide(q, chosen) END;
    IF voted.confidence > whole.confidence THEN
        trust := least(1, _logistic(2 * (voted.nearness - q.curve[5] - @part_margin@) / q.curve[6])
                          / _logistic((voted.nearness - q.curve[5]) / q.curve[6]));
        SELECT jsonb_agg(_alternative(label, trust * confidence)) INTO voted.ranked
        FROM jsonb_to_recordset(voted.ranked) r (label text, confidence float8);
        voted.confidence := voted.ranked -> 0 -> 'confidence';
        part := chosen;
        decided := voted;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION _classify(pass text, index text, raw text, key text, min_confidence float8, filter jsonb, correct boolean)
RETURNS classification LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    named index_version := _index(index);
    scope text := _scope(pass, named.id);
    ix index_version := coalesce((SELECT c FROM index_version c WHERE c.companion_of = named.id), named);
    stored calibration := (SELECT c FROM calibration c WHERE c.index_id = named.id AND c.key = _classify.key);
    q _question := (ix, _space(ix), key, scope, _both(_labelled(key), _both(scope, _predicate(filter, ix.layout))), correct,
                    coalesce(stored.curve, @usual_curve@::float8[]));
    answer classification;
    decided _decision;
    sentences text[];
    better record;
BEGIN
    PERFORM _check_question(named, key, min_confidence, scope);
    answer.message := _message(ix, raw, scope);
    decided := _decide(q, coalesce(answer.message, raw));
    IF ix.messages IS NOT FALSE AND decided.ranked <> '[]'
       AND decided.nearness < (CASE WHEN answer.message IS NULL THEN @clear_text@ ELSE @clear_mail@ END) THEN
        sentences := coalesce(string_to_array(answer.message, E'\n'), _sentences(_tidy(raw)));
    END IF;
    IF cardinality(sentences) > (CASE WHEN answer.message IS NULL THEN 2 ELSE 1 END) THEN
        better := _better_part(q, sentences, decided);
        answer.message := coalesce(better.part, answer.message);
        decided := CASE WHEN better.part IS NULL THEN decided ELSE better.decided END;
    END IF;
    answer.confidence := decided.confidence;
    answer.calibrated := coalesce(stored.held_out >= @least_held_out@, false);
    answer.corrections := decided.corrections;
    answer.unmatched := decided.unmatched;
    IF decided.confidence >= coalesce(min_confidence, 0) THEN
        answer.label := decided.ranked -> 0 ->> 'label';
        decided.ranked := decided.ranked - 0;
    END IF;
    answer.alternatives := decided.ranked - @shown@;
    EXECUTE format($q$
        SELECT coalesce(jsonb_agg(jsonb_build_object('id', t.id, 'text', t.text, 'score', w.score, 'message', %s)), '[]')
        FROM jsonb_to_recordset($1) w (label text, bag bigint, score float8), LATERAL (
            SELECT id, text FROM i%s_text t WHERE t.bag = w.bag AND _label(t.metadata, $2) = w.label AND %s
            ORDER BY id || '' LIMIT 1) t$q$,
        CASE WHEN ix.messages THEN '_message($3, t.text, NULL)' ELSE 'NULL' END, ix.id, q.predicate)
    INTO answer.evidence USING decided.backers, key, ix;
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
