-- A space's words to vectors, as in nearsay.spaces.composing and nearsay.algorithms.subwords.

CREATE OR REPLACE FUNCTION _merged_pieces(space bigint, parts text[]) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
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

-- The space's pieces that stand in the text, each with its first position and its last.
CREATE OR REPLACE FUNCTION _pieces_within(space bigint, t text) RETURNS TABLE (first integer, last integer, score integer)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT i, j, p.score
    FROM generate_series(1, length(t)) i, generate_series(i, least(i + @longest_piece@ - 1, length(t))) j,
         LATERAL (SELECT score FROM space_piece WHERE space_id = space AND piece = substr(t, i, j - i + 1) OFFSET 0) p
$$;

CREATE OR REPLACE FUNCTION _likeliest_pieces(space bigint, t text) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET jit = off AS $$
DECLARE
    -- For each position, the score of the best splitting that ends there, and where its last piece begins.
    totals bigint[] := '[0:0]={0}';
    firsts integer[];
    piece record;
    place integer := length(t);
    parts text[];
BEGIN
    FOR piece IN SELECT * FROM _pieces_within(space, t)
                 UNION ALL SELECT i, i, @missing_score@ FROM generate_series(1, length(t)) i ORDER BY last, first LOOP
        IF (totals[piece.first - 1] + piece.score > totals[piece.last]) IS NOT FALSE THEN
            totals[piece.last] := totals[piece.first - 1] + piece.score;
            firsts[piece.last] := piece.first;
        END IF;
    END LOOP;
    WHILE place > 0 LOOP
        parts := substr(t, firsts[place], place - firsts[place] + 1) || parts;
        place := firsts[place] - 1;
    END LOOP;
    RETURN parts;
END $$;

CREATE OR REPLACE FUNCTION _longest_pieces(space bigint, t text) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET jit = off AS $$
DECLARE
    piece record;
    place integer := 1;
    parts text[];
BEGIN
    FOR piece IN SELECT * FROM _pieces_within(space, t) ORDER BY first, last DESC LOOP
        IF piece.first = place THEN
            parts := parts || substr(t, place, piece.last - place + 1);
            place := piece.last + 1;
        END IF;
    END LOOP;
    RETURN CASE WHEN place > length(t) THEN parts END;
END $$;

CREATE OR REPLACE FUNCTION _is_unspaced(word text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN ascii(word) > 127 AND left(word, 1) COLLATE "C" ~ @unspaced@;
END $$;

CREATE OR REPLACE FUNCTION _pieces(space space_version, word text) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    start text := CASE WHEN space.analysis < 3 OR space.splitting = 'wordpiece' OR NOT _is_unspaced(word)
                  THEN U&'\2581' ELSE '' END;
BEGIN
    IF space.splitting = 'unigram' THEN
        RETURN _likeliest_pieces(space.id, start || word);
    ELSIF space.splitting = 'wordpiece' THEN
        RETURN _longest_pieces(space.id, start || word);
    ELSIF space.splitting = 'byte-level' THEN
        word := (SELECT string_agg(chr(@first_byte@ + get_byte(bytes, place)), '' ORDER BY place)
                 FROM convert_to(word, 'UTF8') bytes, generate_series(0, length(bytes) - 1) place);
    END IF;
    RETURN _merged_pieces(space.id, string_to_array(start || word, NULL));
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

-- The unit sum of the hashed vectors of a word's runs of letters.
CREATE OR REPLACE FUNCTION _grams(word text, dimensions integer) RETURNS vector
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET jit = off AS $$
DECLARE
    sizes integer[] := CASE WHEN ascii(word) BETWEEN x'0e00'::integer AND x'0e7f'::integer THEN '{3}'
                            WHEN ascii(word) BETWEEN x'3000'::integer AND x'9fff'::integer THEN '{1, 2}' ELSE '{4, 5}' END;
BEGIN
    RETURN l2_normalize(coalesce(
        (SELECT sum(_hashed(substr(word, start, size), dimensions, 1))
         FROM unnest(sizes) size, generate_series(1, length(word) - size + 1) start),
        _hashed(word, dimensions, 1)));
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
        FROM unnest(_pieces(space, wanted)) part,
             unnest(CASE
                 WHEN EXISTS (SELECT FROM space_piece p WHERE p.space_id = space.id AND p.piece = part OFFSET 0)
                 THEN ARRAY[part]
                 ELSE ARRAY(SELECT '<0x' || upper(pair[1]) || '>'
                            FROM regexp_matches(encode(convert_to(part, 'UTF8'), 'hex'), '..', 'g') pair)
             END) spelled;
        IF coalesce(vector_norm(found_vector), 0) = 0 THEN
            found_vector := NULL;
        ELSIF is_code THEN
            found_vector := _scaled(
                _mixed(found_vector, _spelling(wanted, space.dimensions), @spelling_share@), vector_norm(found_vector));
        ELSIF space.spelling > 0 AND (length(wanted) >= @shortest_spelled@ OR _is_unspaced(wanted))
              AND EXISTS (SELECT FROM _not_in_dictionaries(ARRAY[wanted], ARRAY[@english@])) THEN
            found_vector := _scaled(
                _mixed(found_vector, _grams(wanted, space.dimensions), space.spelling), vector_norm(found_vector));
        END IF;
    END IF;
    IF found_vector IS NULL AND (space.unknown = 'hash' OR space.has_pieces) THEN
        found_vector := CASE WHEN is_code THEN _scaled(_spelling(wanted, space.dimensions), space.median_length)
                        ELSE _hashed(wanted, space.dimensions, space.median_length) END;
    END IF;
    RETURN found_vector;
END $$;
