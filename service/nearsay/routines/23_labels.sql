-- Reading a label from a text's metadata. Classifying, fitting and evaluating all read labels through these.

CREATE OR REPLACE FUNCTION _items(list jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT item COLLATE "C" FROM jsonb_array_elements_text(list) item
                 WHERE item COLLATE "C" !~ @blank_label@ ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION _list_label(list jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN to_jsonb(nullif(_items(list), '{}'));
END $$;

-- The value as a label, or NULL if it says nothing: white space, an empty object, or a list of nothing but blanks.
-- A list is spelled as JSON, with its items in order and each only once.
CREATE OR REPLACE FUNCTION _as_label(value jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN jsonb_typeof(value) = 'array' THEN _list_label(value)
                WHEN (value #>> '{}') COLLATE "C" !~ @blank_label@ THEN value #>> '{}' END
$$;

-- A dot in the key may belong to the key or lead to a nested one, which may be in each object of a list.
CREATE OR REPLACE FUNCTION _label(metadata jsonb, key text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT _as_label(CASE strpos(key, '.') WHEN 0 THEN metadata -> key ELSE coalesce(
        metadata -> key, metadata #> string_to_array(key, '.'), jsonb_path_query_array(metadata, (
            '$."' || replace(replace(replace(key, '\', '\\'), '"', '\"'), '.', '"."') || '"[*]')::jsonpath)) END)
$$;

-- Whether a label is a list of tags. A string that spells one is too, since that is how a sheet holds a list.
CREATE OR REPLACE FUNCTION _is_list(label text) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN starts_with(label, '[') AND label COLLATE "C" ~ @list_label@;

-- A label that is not a list is a single tag.
CREATE OR REPLACE FUNCTION _tags(label text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF _is_list(label) THEN
        RETURN _items(label::jsonb);
    END IF;
    RETURN ARRAY[label];
END $$;

-- Every key that has a label, nested ones included.
CREATE OR REPLACE FUNCTION _labels(metadata jsonb) RETURNS TABLE (key text, label text)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 5 AS $$
    WITH RECURSIVE entry AS (
        SELECT key, value FROM jsonb_each(metadata)
        UNION ALL
        SELECT entry.key || '.' || below.key, below.value FROM entry, LATERAL (
            SELECT * FROM jsonb_each(CASE jsonb_typeof(entry.value) WHEN 'object' THEN entry.value END)
            UNION ALL
            SELECT field.key, jsonb_agg(field.value)
            FROM jsonb_array_elements(CASE jsonb_typeof(entry.value) WHEN 'array' THEN entry.value END) item,
                 jsonb_each(CASE jsonb_typeof(item) WHEN 'object' THEN item END) field GROUP BY 1) below
        WHERE jsonb_typeof(entry.value) IN ('object', 'array'))
    SELECT key, _as_label(value) FROM entry WHERE _as_label(value) IS NOT NULL
$$;
