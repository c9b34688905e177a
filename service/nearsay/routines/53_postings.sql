-- The exact best texts by `sts-query`, reading as few postings as possible, by Turtle and Flood's MaxScore. Scoring
-- some likely bags gives a score to beat. Posting lists that cannot reach it by themselves are left unread. The others
-- give each bag an upper bound, and only the bags whose bound reaches that score are scored from their words.

-- The index's word `id` matches, with similarity `sem`, the query's word at `place`, whose weight is `weight`. If some
-- of that query word's posting lists are left unread, `floor` is the greatest sem among them.
CREATE TYPE _match AS (place integer, weight float8, id integer, sem float8, df integer, floor float8);

-- The bags in the matches' posting lists whose upper bound reaches `least_score`: the `most` best, with their bounds.
-- Grouping by a sort is quicker than by a hash table, which would start small and keep growing.
CREATE OR REPLACE FUNCTION _bounded(
    ix index_version, matches _match[], least_score float8, most integer, k1 float8, b float8,
    OUT bags bigint[], OUT bounds float8[]
) LANGUAGE plpgsql STABLE SET enable_hashagg = off AS $$
DECLARE
    -- The most that the unread posting lists can add to a bag of each length. A longer bag gets less.
    unread float8[] := ARRAY(
        SELECT coalesce(sum(weight * _sat(floor, length, ix.avgtl, k1, b)), 0)
        FROM generate_series(1, 64) length
        LEFT JOIN (SELECT DISTINCT place, weight, floor FROM unnest(matches) WHERE floor > 0) words ON true
        GROUP BY length ORDER BY length);
BEGIN
    EXECUTE format($q$
        SELECT array_agg(bag), array_agg(bound) FROM (
            SELECT * FROM (
                SELECT bag, ($2)[least(_bag_length(bag), 64)] + sum(gain) AS bound
                FROM (SELECT bag, weight * (_sat(sem, _bag_length(bag), $6, $4, $5)
                                            - _sat(floor, _bag_length(bag), $6, $4, $5)) AS gain
                      FROM (SELECT m.weight, m.sem, m.floor, unnest(p.bags) AS bag
                            FROM unnest($1) m, LATERAL (SELECT bags FROM i%s_posting WHERE word = m.id OFFSET 0) p
                            WHERE m.sem > m.floor) postings OFFSET 0) gains
                GROUP BY bag) every
            WHERE bound >= $3 ORDER BY bound DESC LIMIT $7) best$q$, ix.id)
    INTO bags, bounds USING matches, unread, least_score, k1, b, ix.avgtl, most;
END $$;

CREATE TYPE _scored AS (bag bigint, score float8);

-- Score those of the bags that have not been removed and that pass the filter.
CREATE OR REPLACE FUNCTION _sts_query_scores(
    ix index_version, matches _match[], bags bigint[], predicate text, k1 float8, b float8
) RETURNS _scored[] LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    scored _scored[];
BEGIN
    bags := _first_passing(ix, bags, predicate, cardinality(bags));
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT (bag, _rounded(sum(weight * _sat(sem, _bag_length(bag), $3, $4, $5))))::_scored
            FROM (SELECT held.bag, m.weight, max(m.sem) AS sem
                  FROM (SELECT id AS bag, unnest(words) AS word FROM i%s_bag WHERE id = ANY ($2)) held
                  JOIN unnest($1) m ON m.id = held.word GROUP BY held.bag, m.place, m.weight) best
            GROUP BY bag)$q$, ix.id)
    INTO scored USING matches, bags, ix.avgtl, k1, b;
    RETURN scored;
END $$;

-- The k-th best score, less a margin for rounding, or zero if there are fewer than k scores.
CREATE OR REPLACE FUNCTION _to_beat(scored _scored[], k integer) RETURNS float8 LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN coalesce((SELECT score - 2.0 / @score_scale@ FROM unnest(scored) ORDER BY score DESC OFFSET k - 1 LIMIT 1), 0);
END $$;

CREATE OR REPLACE FUNCTION _sts_query_hits(
    ix index_version, space space_version, query _word[], raw text, k integer, predicate text, k1 float8, b float8
) RETURNS SETOF _bag_hit LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    first_postings CONSTANT integer := 6000;
    -- Unread lists may add up to this share of the score to beat. A larger share would leave too many bags to score.
    unread_share CONSTANT float8 := 0.9;
    size integer := 6 * k;
    done integer := 0;
    matches _match[];
    likely _match[];
    scored _scored[];
    to_beat float8 := 0;
    found_bags record;
    upto integer;
BEGIN
    -- The matches are sorted by their weight divided by their postings. The lowest are the best to leave unread.
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT (place, ($2)[place].repeats * ($2)[place].idf, n.id, n.sem, w.df, 0)::_match
            FROM generate_subscripts($2, 1) place, _neighbours($1, ($2)[place]) n,
                 LATERAL (SELECT df FROM i%s_word WHERE id = n.id OFFSET 0) w
            WHERE ($2)[place].word <> ALL ($3)
            ORDER BY ($2)[place].repeats * ($2)[place].idf * n.sem / (w.df + 1000), n.id)$q$, ix.id)
    INTO matches USING ix, query, space.query_stop_words;

    IF (SELECT sum(df) FROM unnest(matches)) > 2 * first_postings THEN
        -- The likely bags come from the lists of the query's own words, the rarest first.
        likely := ARRAY(
            SELECT matches[n] FROM (
                SELECT n, sum(matches[n].df) OVER (ORDER BY matches[n].sem = 1 DESC, n DESC) - matches[n].df AS spent
                FROM generate_subscripts(matches, 1) n) m
            WHERE spent < first_postings);
        to_beat := _to_beat(_sts_query_scores(ix, matches, (_bounded(ix, likely, 0, size, k1, b)).bags, predicate, k1, b), k);
        -- A match's upper bound is what it adds to a bag of one word, since a shorter bag gains more.
        matches := ARRAY(
            SELECT (place, weight, id, sem, df,
                    coalesce(max(sem) FILTER (WHERE unread < unread_share * to_beat) OVER (PARTITION BY place), 0))::_match
            FROM (SELECT *, sum(greatest(most - coalesce(before, 0), 0)) OVER (ORDER BY n) AS unread
                  FROM (SELECT *, max(most) OVER (PARTITION BY place ORDER BY n ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS before
                        FROM (SELECT m.*, m.ordinality AS n, weight * _sat(sem, 1, ix.avgtl, k1, b) AS most
                              FROM unnest(matches) WITH ORDINALITY m) each) rising) summed);
    END IF;

    found_bags := _bounded(ix, matches, to_beat, NULL, k1, b);
    LOOP
        SELECT count(*) INTO upto FROM unnest(found_bags.bounds[done + 1:done + size]) bound WHERE bound >= to_beat;
        EXIT WHEN upto = 0;
        scored := scored || _sts_query_scores(ix, matches, found_bags.bags[done + 1:done + upto], predicate, k1, b);
        to_beat := greatest(to_beat, _to_beat(scored, k));
        done := done + upto;
        size := least(8 * size, 1000000);
    END LOOP;
    RETURN QUERY SELECT h.* FROM (SELECT array_agg(bag) AS bags, array_agg(score) AS scores FROM unnest(scored) WHERE score >= to_beat) s,
                                 _ranked(ix, s.bags, s.scores, k, predicate, raw) h;
END $$;
