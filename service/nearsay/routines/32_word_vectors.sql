-- A space's words to vectors, as in nearsay.algorithms.subwords.

CREATE OR REPLACE FUNCTION _pieces(space bigint, word text) RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    parts text[] := U&'\2581'::text || string_to_array(word, NULL);
    place integer;
BEGIN
    LOOP
        SELECT i INTO place
        FROM generate_series(1, cardinality(parts) - 1) i,
             LATERAL (SELECT rank FROM space_merge
                      WHERE space_id = space AND pair = parts[i] || ' ' || parts[i + 1] OFFSET 0) m
        ORDER BY m.rank, i LIMIT 1;
        EXIT WHEN place IS NULL;
        parts := parts[:place - 1] || (parts[place] || parts[place + 1]) || parts[place + 2:];
    END LOOP;
    RETURN parts;
END $$;

CREATE OR REPLACE FUNCTION _hashed(word text, dimensions integer, length float8) RETURNS vector
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT array_agg((2 * get_bit(digest, place) - 1) * length / sqrt(dimensions) ORDER BY block, place)::vector
    FROM generate_series(0, (dimensions - 1) / 256) block,
         sha256(convert_to(word, 'UTF8') || int4send(block)) digest,
         generate_series(0, least(255, dimensions - 1 - 256 * block)) place
$$;

CREATE OR REPLACE FUNCTION _scaled(v vector, factor float8) RETURNS vector LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT v * array_fill(factor, ARRAY[vector_dims(v)])::vector
$$;

CREATE OR REPLACE FUNCTION _mixed(v vector, other vector, share float8) RETURNS vector
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN l2_normalize(_scaled(l2_normalize(v), sqrt(1 - share)) + _scaled(other, sqrt(share)));
END $$;

CREATE OR REPLACE FUNCTION _spelling(code text, dimensions integer) RETURNS vector
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    whole text := '<' || code || '>';
BEGIN
    RETURN _mixed((SELECT sum(_hashed(substr(whole, start, 3), dimensions, 1)) FROM generate_series(1, length(code)) start),
                  _hashed(whole, dimensions, 1), @whole_share@);
END $$;

-- A word's vector, or NULL if the space lacks the word and skips unknown words.
CREATE OR REPLACE FUNCTION _word_vector(space space_version, wanted text) RETURNS vector
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    found_vector vector := (SELECT w.vector FROM space_word w WHERE w.space_id = space.id AND w.term = wanted);
    is_code boolean := space.analysis >= 2 AND length(wanted) > 1 AND wanted COLLATE "C" ~ '[0-9]';
BEGIN
    IF found_vector IS NULL AND space.has_pieces THEN
        -- A character with no piece of its own is spelled in bytes.
        SELECT sum((SELECT p.vector FROM space_piece p WHERE p.space_id = space.id AND p.piece = spelled))
        INTO found_vector
        FROM unnest(_pieces(space.id, wanted)) part,
             unnest(CASE
                 WHEN EXISTS (SELECT FROM space_piece p WHERE p.space_id = space.id AND p.piece = part OFFSET 0)
                 THEN ARRAY[part]
                 ELSE ARRAY(SELECT '<0x' || upper(pair[1]) || '>'
                            FROM regexp_matches(encode(convert_to(part, 'UTF8'), 'hex'), '..', 'g') pair)
             END) spelled;
        IF is_code THEN
            found_vector := _scaled(
                _mixed(found_vector, _spelling(wanted, space.dimensions), @spelling_share@), vector_norm(found_vector));
        END IF;
    ELSIF found_vector IS NULL AND space.unknown = 'hash' THEN
        found_vector := CASE WHEN is_code THEN _scaled(_spelling(wanted, space.dimensions), space.median_length)
                        ELSE _hashed(wanted, space.dimensions, space.median_length) END;
    END IF;
    RETURN found_vector;
END $$;
