-- Finding near centroids through an index's cells, as nearsay.algorithms.probing does.

-- The bags of the cell entries whose sign bits agree best with the probe, best first. Some may have been removed.
-- `reach` is 1 on the first try, and then multiplies the number of entries that are kept.
CREATE OR REPLACE FUNCTION _shortlist(ix index_version, probe halfvec, wanted integer, reach float8)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    spread float8 := sqrt(greatest(wanted / @candidates@::float8, 1) * greatest(ix.built_passages / @usual_texts@::float8, 1));
    to_read bigint := floor(least(@entries_read@, ix.built_passages) * spread * sqrt(reach));
    kept bigint := greatest(floor(@entries_kept@ * spread), @kept_per_candidate@ * wanted) * reach;
    cells integer := greatest(to_read * ix.cells / (2 * ix.built_passages), @least_cells@);
    planes record;
    found_bags bigint[];
BEGIN
    EXECUTE format($q$
        SELECT string_agg((level >> 2)::text, '')::varbit AS high, string_agg((level >> 1 & 1)::text, '')::varbit AS middle,
               string_agg((level & 1)::text, '')::varbit AS low
        FROM (SELECT least(7, greatest(0, floor(along / coalesce(nullif(
                         @level_step@ * sqrt(avg(along * along) OVER ()), 0), 1) + 4)))::integer AS level
              FROM (SELECT -(vector <#> $1) AS along FROM i%s_axis ORDER BY id) axes) levels$q$, ix.id)
    INTO planes USING probe;
    -- Appending an empty string to a part's signs fetches them from TOAST once, rather than for each entry.
    EXECUTE format($q$
        WITH parts AS (
            SELECT p.*, sum(p.size) OVER (ORDER BY near.distance * p.promise, p.cell, p.first ROWS UNBOUNDED PRECEDING) AS spent
            FROM (SELECT id, vector <#> $1 AS distance FROM i%1$s_centre ORDER BY 2 LIMIT %2$s) near,
                 LATERAL (SELECT ctid AS place, cell, first, size,
                                 sqrt(affinity::float8) / greatest(sum(size) OVER () / @part_entries@::float8, 1) ^ @crowding@ AS promise
                          FROM i%1$s_cell WHERE cell = near.id) p
        ), entries AS (
            SELECT bag, substring(signs FROM start FOR %5$s) AS signs
            FROM (SELECT signs, unnest(bags) AS bag, generate_series(1, length(signs), %5$s) AS start
                  FROM (SELECT bags, signs || B'' AS signs FROM i%1$s_cell
                        WHERE ctid = ANY (ARRAY(SELECT place FROM parts WHERE spent - size < %3$s)) OFFSET 0) probed) e
            OFFSET 0
        )
        SELECT ARRAY(
            SELECT key & (1::bigint << @id_bits@) - 1 FROM (
                SELECT DISTINCT key FROM (
                    SELECT (4 * (signs <~> $2) + 2 * (signs <~> $3) + (signs <~> $4))::bigint << @id_bits@ | bag AS key
                    FROM entries ORDER BY 1 LIMIT %4$s) best
                ORDER BY key) bags)$q$, ix.id, cells, to_read, kept, length(planes.low))
    INTO found_bags USING probe, planes.high, planes.middle, planes.low;
    RETURN found_bags;
END $$;

-- Rank a shortlist from the cells together with `sharing`, the filtered bags from the postings. Return the `wanted`
-- nearest, and the next `extra` of `sharing`. For each removed bag in `sharing`, one more of the nearest is returned.
-- Return NULL if so few bags pass that scanning them would cost less.
CREATE OR REPLACE FUNCTION _nearest_in_cells(
    ix index_version, main text, probe halfvec, wanted integer, predicate text, sharing bigint[], extra integer
) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    enough CONSTANT integer := @enough_per_candidate@ * greatest(wanted, @candidates@);
    reach float8 := CASE WHEN predicate IS NULL THEN 1 ELSE 2 END;
    near bigint[];
    found_bags bigint[];
    had integer;
BEGIN
    LOOP
        near := _first_passing(ix, _shortlist(ix, probe, wanted, reach), predicate, 3 * enough);
        EXECUTE format('SELECT ARRAY(SELECT id FROM i%s_bag WHERE id = ANY ($2) ORDER BY %I <#> $1, id)', ix.id, main)
        INTO found_bags USING probe, near || sharing;
        had := cardinality(found_bags) - (SELECT count(*) FROM (SELECT unnest(sharing) EXCEPT SELECT unnest(near)) s);
        IF had >= enough THEN
            wanted := wanted + (SELECT count(*) FROM (SELECT unnest(sharing) EXCEPT SELECT unnest(found_bags)) removed);
            RETURN found_bags[:wanted] || ARRAY(
                SELECT bag FROM unnest(found_bags[wanted + 1:]) bag WHERE bag IN (SELECT unnest(sharing) OFFSET 0) IS TRUE LIMIT extra);
        END IF;
        reach := reach * 3 * enough / greatest(had, 1);
        -- About one bag in `reach` passes the filter. Once so few pass, a scan costs less than reading more cells.
        IF reach * enough > ix.passages / reach THEN
            RETURN NULL;
        END IF;
    END LOOP;
END $$;
