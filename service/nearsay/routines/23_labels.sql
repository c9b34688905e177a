-- Reading a label from a text's metadata. Classifying, fitting and evaluating all read labels through these.

-- The value as a label, or NULL if it says nothing: white space, an empty object, or a list of nothing but blanks.
CREATE OR REPLACE FUNCTION _as_label(value jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN (value #>> '{}') COLLATE "C" !~ @blank_label@ THEN value #>> '{}' END
$$;

-- As in a filter, a dot in the key may belong to the key or lead to a nested one.
CREATE OR REPLACE FUNCTION _label(metadata jsonb, key text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT _as_label(coalesce(metadata -> key, metadata #> string_to_array(key, '.')))
$$;

-- Every key that has a label, nested ones included.
CREATE OR REPLACE FUNCTION _labels(metadata jsonb) RETURNS TABLE (key text, label text)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 5 AS $$
    WITH RECURSIVE entry AS (
        SELECT key, value FROM jsonb_each(metadata)
        UNION ALL
        SELECT entry.key || '.' || below.key, below.value
        FROM entry, jsonb_each(CASE jsonb_typeof(entry.value) WHEN 'object' THEN entry.value END) below)
    SELECT key, value #>> '{}' FROM entry WHERE _as_label(value) IS NOT NULL
$$;
