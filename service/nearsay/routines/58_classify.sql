-- Classifying a text, as nearsay.algorithms.voting and .confidence do. Python calls _labelled and _check_question too.

-- The condition that one of an index's texts `t` has a label under the key.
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

CREATE OR REPLACE FUNCTION _logistic(odds float8) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN 1 / (1 + exp(-least(50, greatest(-50, odds))));

CREATE OR REPLACE FUNCTION _alternative(label text, confidence float8) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('label', label, 'confidence', trim_scale(round(confidence::numeric, @confidence_decimals@)));

-- What is asked of an index. `ix` is the version that votes, and `predicate` chooses the voters. `known` is the key's
-- calibration, with the usual values where it has none, and without `tags` if its regression may not be used.
CREATE TYPE _question AS (
    ix index_version, space space_version, key text, scope text, predicate text, correct boolean, known calibration,
    least_for_a_tag float8);

-- This mirrors nearsay.classification.deciding.Decision. `backers` are objects with a label, a bag and a score.
CREATE TYPE _decision AS (
    ranked jsonb, confidence float8, nearness float8, backers jsonb, corrections jsonb, unmatched jsonb, applying integer);

-- One label's voters, best first, with their total weight, and each query word's best cosine in them.
CREATE TYPE _tally AS (label text, strength float8, weight float8, bags bigint[], scores float8[], matches float8[]);

-- A list of SQL expressions, in which %1$s stands for the number of each of a query's words in turn.
CREATE OR REPLACE FUNCTION _for_each_word(expression text, words integer) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (SELECT string_agg(format(expression, n), ', ') FROM generate_series(1, words) n);
END $$;

-- Find a query's voters, and tally them by `counting`, which is the rest of a statement that can read `voters`.
CREATE OR REPLACE FUNCTION _tallies(q _question, query _word[], counting text) RETURNS _tally[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    main text := _main_centroid(q.space);
    probe halfvec := l2_normalize(_sum(query, main));
    weights float8[];
    units vector[];
    tallies _tally[];
BEGIN
    SELECT array_agg(_importance(w, (q.space).weights)), array_agg(w.unit) INTO weights, units FROM unnest(_without_pairs(query)) w;
    EXECUTE _aligning(q.ix, q.space, cardinality(units), main, format(
        '_bag_length(b.id) > 0 AND b.id = ANY ($1) ORDER BY _rounded(coalesce(1 - (b.%I <=> $2), 0)) DESC, b.id LIMIT @voters@', main)
    ) || format($q$, voters AS (
            SELECT s.id AS bag, _rounded(@blend_align@ * align + @blend_cosine@ * cosine) AS score, best, l.*
            FROM aligned s, LATERAL (
                SELECT _label(t.metadata, $6) AS label, count(*) / sum(count(*)::float8) OVER () AS part FROM i%s_text t
                WHERE t.bag = s.id AND %s GROUP BY 1) l
        ) %s$q$, (q.ix).id, q.predicate, counting)
    INTO tallies USING
        _nearest(q.ix, main, probe, CASE (q.ix).cells WHEN 0 THEN @scanned_voter_candidates@ ELSE @voter_candidates@ END, q.predicate),
        probe, weights, (SELECT sum(w) FROM unnest(weights) w), units, q.key;
    RETURN tallies;
END $$;

-- The labels, strongest first.
CREATE OR REPLACE FUNCTION _votes(q _question, query _word[], words integer) RETURNS _tally[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN _tallies(q, query, format($q$
        SELECT array_agg((label, strength, weight, bags, scores, matches)::_tally ORDER BY strength DESC, label COLLATE "C")
        FROM (SELECT label, array_agg(bag ORDER BY score DESC, bag) AS bags, array_agg(score ORDER BY score DESC, bag) AS scores,
                     sum(part * exp(score / @temperature@)) AS weight, ARRAY[%s] AS matches
              FROM voters GROUP BY label) labels,
             _rounded(@vote_weight@ * ln(weight) - @cover_weight@ * (matches::vector <#> $3::vector) / $4) strength$q$,
        _for_each_word('max(best[%1$s])', words)));
END $$;

-- The finalists, ranked again as in nearsay.algorithms.second_look.
CREATE OR REPLACE FUNCTION _second_look(q _question, query _word[], tallies _tally[]) RETURNS _tally[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    main text := _main_centroid(q.space);
    finalists _tally[] := tallies[:@finalists@];
    weights float8[] := (q.known).second_look;
    words _word[] := _without_pairs(query);
    -- Each word of each finalist's name, and the number of that finalist.
    named text[];
    owners bigint[];
    means float8[];
BEGIN
    SELECT array_agg(word), array_agg(t.ordinality) INTO named, owners FROM unnest(finalists) WITH ORDINALITY t, unnest(_analyse(
        q.space, regexp_replace(left(t.label, @longest_name@) COLLATE "C", @name_joint@, ' ', 'g') COLLATE "default", @query_characters@)) word;
    EXECUTE format($q$
        SELECT ARRAY(SELECT (SELECT coalesce(nullif(1 - (sum(%I::vector) <=> $2), 'NaN'), 0) FROM i%s_bag WHERE id = ANY (t.bags))
                     FROM unnest($1) t)$q$, main, (q.ix).id)
    INTO means USING finalists, l2_normalize(_sum(query, main))::halfvec::vector;
    RETURN ARRAY(
        WITH asked AS MATERIALIZED (
            SELECT row_number() OVER () AS place, w.unit,
                   _importance(w, (q.space).weights) / sum(_importance(w, (q.space).weights)) OVER () AS share FROM unnest(words) w
        ), cosines AS MATERIALIZED (
            SELECT n.owner, n.at, _importance(w, (q.space).weights) / w.repeats AS g, a.place, greatest(0, -(w.unit <#> a.unit)) AS cosine
            FROM unnest(_described(q.ix, q.space, named)) w JOIN unnest(named, owners) WITH ORDINALITY n (word, owner, at) USING (word), asked a
        )
        SELECT (t.label, s.strength, t.weight, t.bags, t.scores, t.matches)::_tally
        FROM unnest(finalists) WITH ORDINALITY t
        LEFT JOIN (SELECT owner, sum(g * best) / sum(g) AS recall
                   FROM (SELECT owner, g, max(cosine) AS best FROM cosines GROUP BY owner, at, g) w GROUP BY owner) r ON r.owner = t.ordinality
        LEFT JOIN (SELECT owner, array_agg(best ORDER BY place) AS in_name
                   FROM (SELECT owner, place, max(cosine) AS best FROM cosines GROUP BY 1, 2) w GROUP BY owner) c ON c.owner = t.ordinality,
        LATERAL (SELECT _rounded(weights[1] * ln(t.weight) + weights[3] * means[t.ordinality] + weights[4] * coalesce(recall, 0) + sum(
                     share * (weights[2] * t.matches[place] + weights[5] * greatest(0, in_name[place] - t.matches[place])))) AS strength
                 FROM asked) s
        ORDER BY s.strength DESC, t.label COLLATE "C");
END $$;

-- The log odds of each of the regression's tags, for a query whose words are also given in order.
CREATE OR REPLACE FUNCTION _tag_odds(q _question, query _word[], in_order text[]) RETURNS real[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    units vector[] := ARRAY(SELECT w.unit FROM unnest(_without_pairs(query)) w);
    odds real[];
BEGIN
    EXECUTE format($q$
        SELECT sum(_scaled(weights::vector, value))::real[] FROM (
            SELECT weights, best * best FROM (
                SELECT t.weights, -least(%s) AS best FROM tag_weight t JOIN i%s_word w ON w.word = t.term
                WHERE (t.index_id, t.key) = ($1, $2) AND strpos(t.term, ' ') = 0 OFFSET 0) words WHERE best >= @least_tag_cosine@
            UNION ALL
            SELECT weights, CASE term WHEN '' THEN 1 ELSE @pair_value@ END FROM tag_weight
            WHERE (index_id, key) = ($1, $2) AND term = ANY ($4)) terms (weights, value)$q$,
        _for_each_word('w.unit <#> $3[%1$s]', cardinality(units)), (q.ix).id)
    INTO odds USING (q.known).index_id, q.key, units, ''::text || ARRAY(
        SELECT one || ' ' || next FROM unnest(@text_start@::text || in_order, in_order || @text_end@::text) t (one, next));
    RETURN odds;
END $$;

-- The tags, surest first, as in nearsay.algorithms.tagging. The strength of each is its confidence, and its matches are
-- those of all the voters.
CREATE OR REPLACE FUNCTION _tagged(q _question, query _word[], words integer, in_order text[]) RETURNS _tally[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    known calibration := q.known;
    odds real[] := CASE WHEN known.tags IS NOT NULL THEN _tag_odds(q, query, in_order) END;
    -- These hold the two numbers of tagging.signs: `weight` is the share of the vote, and `strength` the word's sign.
    signs _tally[] := _tallies(q, query, format($q$, totals AS MATERIALIZED (
            SELECT sum(part * exp(score / @tag_temperature@)) AS weight, ARRAY[%s] AS sums, ARRAY[%s] AS matches FROM voters
        ), for_tags AS (
            SELECT tag, bag, score, best, sum(part) AS part FROM voters, unnest(_tags(label)) tag GROUP BY 1, 2, 3, 4
        )
        SELECT array_agg((tag, greatest(%s), tags.weight / totals.weight, bags, scores, matches)::_tally)
        FROM (SELECT tag, sum(part * exp(score / @tag_temperature@)) AS weight, ARRAY[%1$s] AS sums,
                     array_agg(bag ORDER BY score DESC, bag) AS bags, array_agg(score ORDER BY score DESC, bag) AS scores
              FROM for_tags GROUP BY tag) tags, totals$q$,
        _for_each_word('sum(part * best[%1$s] ^ 3)', words), _for_each_word('max(best[%1$s])', words),
        _for_each_word('tags.sums[%1$s] / (totals.sums[%1$s] + 1)', words)));
    familiar float8 := _logistic(
        ((SELECT max(t.scores[1]) FROM unnest(signs) t) + @tag_lenience@ - known.curve[5]) / known.curve[6]);
    curves float8[] := known.tag_curves;
BEGIN
    RETURN ARRAY(
        SELECT (t.label, confidence, t.weight, t.bags, t.scores, t.matches)::_tally
        FROM unnest(signs) t, LATERAL (SELECT odds[array_position(known.tags, t.label)]) l (learned),
             LATERAL (SELECT CASE WHEN learned IS NULL THEN 1 ELSE 2 END) c (n),
             round((familiar * _logistic(curves[n][1] + curves[n][2] * t.weight + curves[n][3] * t.strength
                                         + curves[n][4] * coalesce(learned, 0)))::numeric, @confidence_decimals@) confidence
        ORDER BY confidence DESC, t.label COLLATE "C");
END $$;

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

-- The vote on the whole of a text. The caller has already cut it down to its message, if it has one.
CREATE OR REPLACE FUNCTION _decide(q _question, raw text) RETURNS _decision LANGUAGE plpgsql STABLE AS $$
DECLARE
    typed text[] := _analyse(q.space, raw, @query_characters@);
    typos jsonb := (
        SELECT coalesce(jsonb_object_agg(word, correction), '{}') FROM _corrections(q.ix, q.space, typed, q.scope) WHERE q.correct);
    in_order text[] := ARRAY(SELECT coalesce(typos ->> word, word) FROM unnest(typed) word);
    query _word[] := _described(q.ix, q.space, in_order);
    words integer := cardinality(_without_pairs(query));
    decided _decision := ('[]', 0, 0, '[]', typos, '[]', NULL);
    curve float8[] := (q.known).curve;
    has_tags boolean := (q.known).tags IS NOT NULL;
    tallies _tally[];
    rest float8;
    is_right float8;
    familiar float8;
BEGIN
    IF words > @query_words@ THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the query has %s distinct words, over the limit of %s; shorten it', _grouped(words), _grouped(@query_words@));
    ELSIF words = 0 THEN
        RETURN decided;
    ELSIF NOT has_tags THEN
        tallies := _votes(q, query, words);
        SELECT max(t.scores[1]), bool_or(_is_list(t.label)) INTO decided.nearness, has_tags FROM unnest(tallies) t;
    END IF;
    IF has_tags THEN
        in_order := ARRAY(SELECT word FROM unnest(in_order) word WHERE word IN (SELECT w.word FROM unnest(query) w));
        tallies := _tagged(q, query, words, in_order);
    END IF;
    IF tallies[1].label IS NULL THEN
        decided.nearness := 0;
        RETURN decided;
    ELSIF has_tags THEN
        decided.applying := (SELECT count(*) FROM unnest(tallies) t WHERE t.strength >= q.least_for_a_tag);
        SELECT jsonb_agg(_alternative(t.label, t.strength)) INTO decided.ranked FROM unnest(tallies[:decided.applying + @shown@]) t;
    ELSE
        IF (q.known).second_look IS NOT NULL THEN
            tallies := _second_look(q, query, tallies);
        END IF;
        rest := (SELECT sum(exp(greatest(-500, t.strength - tallies[1].strength))) FROM unnest(tallies) t) - 1 + @unseen_odds@;
        is_right := _logistic(curve[1] - curve[2] * ln(rest) + curve[3] * decided.nearness) * _logistic(curve[4]);
        familiar := _logistic((decided.nearness - curve[5]) / curve[6]);
        SELECT jsonb_agg(_alternative(t.label, familiar * CASE t.ordinality WHEN 1 THEN is_right ELSE least(
            is_right, (1 - is_right) * exp(greatest(-500, t.strength - tallies[1].strength)) / rest) END))
        INTO decided.ranked FROM unnest(tallies[:@shown@ + 1]) WITH ORDINALITY t;
    END IF;
    SELECT jsonb_agg(jsonb_build_object('label', t.label, 'bag', bag, 'score', score)) INTO decided.backers
    FROM unnest(tallies[:greatest(decided.applying, 1)]) t, unnest(t.bags[:@shown@], t.scores[:@shown@]) b (bag, score);
    decided.confidence := decided.ranked -> 0 -> 'confidence';
    decided.unmatched := _unmatched(q.space, query, tallies[1].matches);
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
    IF voted.confidence > whole.confidence AND voted.applying IS NULL THEN
        trust := least(1, _logistic(2 * (voted.nearness - (q.known).curve[5] - @part_margin@) / (q.known).curve[6])
                          / _logistic((voted.nearness - (q.known).curve[5]) / (q.known).curve[6]));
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
    q _question;
    answer classification;
    decided _decision;
    sentences text[];
    better record;
BEGIN
    PERFORM _check_question(named, key, min_confidence, scope);
    stored.curve := coalesce(stored.curve, @usual_curve@::float8[]);
    stored.tag_curves := coalesce(stored.tag_curves, @usual_tag_curves@::float8[]);
    -- A regression has learned from every text, so it is used only if every text may vote.
    IF coalesce(scope, 'true') <> 'true' OR filter NOT IN ('{}', 'null') THEN
        stored.tags := NULL;
    END IF;
    q := (ix, _space(ix), key, scope, _both(_labelled(key), _both(scope, _predicate(filter, ix.layout))), correct, stored,
          coalesce(min_confidence, @least_for_a_tag@));
    answer.message := _message(ix, raw, scope);
    decided := _decide(q, coalesce(answer.message, raw));
    IF ix.messages IS NOT FALSE AND decided.ranked <> '[]' AND decided.applying IS NULL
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
    IF decided.applying IS NOT NULL THEN
        SELECT coalesce(jsonb_agg(tag) FILTER (WHERE n <= decided.applying), '[]'), coalesce(jsonb_agg(tag) FILTER (WHERE n > decided.applying), '[]')
        INTO answer.tags, decided.ranked FROM jsonb_array_elements(decided.ranked) WITH ORDINALITY r (tag, n);
        answer.label := answer.tags -> 0 ->> 'label';
    ELSIF decided.confidence >= coalesce(min_confidence, 0) THEN
        answer.label := decided.ranked -> 0 ->> 'label';
        decided.ranked := decided.ranked - 0;
    END IF;
    answer.alternatives := decided.ranked - @shown@;
    EXECUTE format($q$
        SELECT coalesce(jsonb_agg(jsonb_build_object('id', t.id, 'text', t.text, 'score', w.score, 'message', %s, 'label', w.label)), '[]')
        FROM jsonb_to_recordset($1) w (label text, bag bigint, score float8), LATERAL (
            SELECT id, text FROM i%s_text t WHERE t.bag = w.bag AND w.label = ANY (_tags(_label(t.metadata, $2))) AND %s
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
