-- Metadata filters. Both the SQL functions and the Python client compile theirs here.
-- A CSV file's cells are strings, so a comparison converts the stored value to the operand's type.

CREATE OR REPLACE FUNCTION _number(value text) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN length(value) < 400
                 AND value COLLATE "C" ~ '^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,3})?$'
           THEN value::numeric END
$$;

-- A value's date. It is built by addition, because a cast would raise an error on a stored 30 February.
CREATE OR REPLACE FUNCTION _day(value text) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN value COLLATE "C" ~ '^[1-9][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])($|[T ])'
           THEN make_date(substr(value, 1, 4)::integer, substr(value, 6, 2)::integer, 1)
                + (substr(value, 9, 2)::integer - 1) END
$$;

-- A value's date and time in UTC. A time with no offset is taken to be in UTC.
CREATE OR REPLACE FUNCTION _moment(value text) RETURNS timestamp LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT _day(value) + make_interval(
        hours => coalesce(m[1]::integer, 0) - coalesce((m[4] || m[5])::integer, 0),
        mins => coalesce(m[2]::integer, 0) - coalesce((m[4] || m[6])::integer, 0),
        secs => coalesce(m[3]::float8, 0))
    FROM regexp_match(
        substr(value, 12) COLLATE "C",
        '^([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:[.][0-9]{1,9})?))? ?(?:([-+])([0-9]{2}):?([0-9]{2})?)?') m
$$;

-- The function that converts both the operand and the stored value for a comparison, or '' to compare them as text.
CREATE OR REPLACE FUNCTION _reader(operand jsonb, ordered boolean) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    -- A string of digits is read as a number only for ordering, so that "007" does not equal "7".
    SELECT CASE WHEN jsonb_typeof(operand) = 'number' OR (ordered AND _number(given) IS NOT NULL) THEN '_number'
                WHEN _day(given) IS NOT NULL THEN CASE length(given) WHEN 10 THEN '_day' ELSE '_moment' END
                WHEN NOT ordered AND lower(given) IN ('true', 'false') THEN 'lower'
                WHEN jsonb_typeof(operand) = 'string' THEN '' END
    FROM (SELECT operand #>> '{}') t (given)
$$;

-- SQL for the jsonb at a path, in which a dot may separate two keys or belong to one. The empty path is the text's id.
CREATE OR REPLACE FUNCTION _stored(path text[]) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN path = '{}' THEN 'to_jsonb(t.id)'
                WHEN path = parted THEN format('(t.metadata #> %L)', path)
                ELSE format('coalesce(t.metadata #> %L, t.metadata #> %L)', path, parted) END
    FROM (SELECT string_to_array(array_to_string(path, '.'), '.')) t (parted)
$$;

-- An SQL condition that the stored value, or one of its elements, passes `test`.
CREATE OR REPLACE FUNCTION _any_value(path text[], reader text, test text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN path = '{}' THEN format('%s(t.id) %s', reader, test) ELSE format(
        'CASE jsonb_typeof(%1$s) WHEN ''array'' '
        'THEN EXISTS (SELECT FROM jsonb_array_elements_text(%1$s) element WHERE %2$s(element COLLATE "C") %3$s) '
        'ELSE %2$s((%1$s #>> ''{}'') COLLATE "C") %3$s END', _stored(path), reader, test) END
$$;

-- A looser condition that the GIN indexes can answer, if there is one. It looks for the value in each usual form. From
-- layout 2, an index also finds the texts in which a key has a number spelled another way, such as "007".
CREATE OR REPLACE FUNCTION _indexable(path text[], reader text, operands text[], layout integer) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT '(' || string_agg(format('t.metadata @> %L', jsonb_build_object(path[1], shape)), ' OR ')
           || CASE reader WHEN '' THEN ''
              ELSE format(' OR jsonb_path_query_array(t.metadata, %L) @> %L', @odd_numbers@, to_jsonb(path)) END || ')'
    FROM unnest(operands) given,
         unnest(ARRAY[to_jsonb(CASE reader WHEN '' THEN given ELSE trim_scale(_number(given))::text END),
                      to_jsonb(_number(given))]) form,
         unnest(ARRAY[form, jsonb_build_array(form)]) shape
    WHERE form IS NOT NULL AND cardinality(path) = 1 AND strpos(path[1], '.') = 0 AND cardinality(operands) <= 10
      AND (reader = '' OR (reader = '_number' AND layout >= 2))
$$;

-- Operands of one kind are tested together, by a hash, however many they are.
CREATE OR REPLACE FUNCTION _equal_to_any(path text[], operands jsonb, layout integer) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT '(' || coalesce(string_agg('(' || CASE
        WHEN reader IS NULL THEN format('coalesce(%s, ''null'') = ANY (%L::jsonb[])', _stored(path), as_json)
        WHEN reader IN ('', '_number')
        THEN _both(_indexable(path, reader, given, layout), _any_value(path, reader, format('= ANY (%L)', given)))
        ELSE _any_value(path, reader, format(
            'IN (%s)', (SELECT string_agg(format('%s(%L)', reader, each), ', ') FROM unnest(given) each)))
        END || ')', ' OR '), 'false') || ')'
    FROM (SELECT CASE WHEN path = '{}' THEN '' ELSE _reader(operand, false) END,
                 array_agg(operand #>> '{}'), array_agg(operand)
          FROM jsonb_array_elements(operands) operand GROUP BY 1) kinds (reader, given, as_json)
$$;

CREATE OR REPLACE FUNCTION _condition(path text[], operator text, operand jsonb, layout integer) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    ordering CONSTANT text := '{"$lt": "<", "$lte": "<=", "$gt": ">", "$gte": ">="}'::jsonb ->> operator;
    key CONSTANT text := coalesce(nullif(array_to_string(path, '.'), ''), '$id');
    kind CONSTANT text := jsonb_typeof(operand);
    reader CONSTANT text := _reader(operand, true);
BEGIN
    IF operator IN ('$in', '$nin') AND kind = 'array' THEN
        RETURN _equal_to_any(path, operand, layout) || CASE operator WHEN '$nin' THEN ' IS NOT TRUE' ELSE '' END;
    ELSIF operator IN ('$eq', '$ne') THEN
        RETURN _condition(path, CASE operator WHEN '$eq' THEN '$in' ELSE '$nin' END, jsonb_build_array(operand), layout);
    ELSIF operator = '$exists' AND kind = 'boolean' THEN
        RETURN _condition(path, CASE WHEN operand::boolean THEN '$ne' ELSE '$eq' END, 'null', layout);
    ELSIF ordering IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the filter on %L cannot use %L so; use $in or $nin with a list, $exists with true or false, '
            '$ne, $lt, $lte, $gt or $gte', key, operator);
    ELSIF reader IS NULL OR (reader = '' AND operand #>> '{}' ~ '^[0-9]{1,4}[-./][0-9]{1,2}[-./][0-9]{1,4}') THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the filter on %L orders by %s; give a number, a word, or a date such as "2025-01-31"', key, operand);
    END IF;
    RETURN _any_value(path, reader, format('%s %s(%L)', ordering, reader, operand #>> '{}'));
END $$;

-- The SQL condition for one object of a filter, which stands under the keys `path`. That is NULL at the top, and empty
-- under the id operator. `keys` lists the paths that the condition tests, with dots between their keys.
CREATE OR REPLACE FUNCTION _conditions(filter jsonb, layout integer, path text[], depth integer, OUT sql text, OUT keys text[])
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    key text;
    value jsonb;
    part record;
BEGIN
    IF depth > @filter_depth@ THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the filter is nested over @filter_depth@ deep; flatten it';
    ELSIF path IS NOT NULL AND (jsonb_typeof(filter) <> 'object' OR filter = '{}') THEN
        filter := jsonb_build_object('$eq', filter);
    ELSIF jsonb_typeof(filter) <> 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a filter must be a JSON object, such as {"lang": "en"}';
    END IF;
    FOR key, value IN SELECT * FROM jsonb_each(filter) LOOP
        IF path = '{}' OR (path IS NOT NULL AND starts_with(key, '$')) THEN
            SELECT _condition(path, key, value, layout) AS sql, array_remove(ARRAY[array_to_string(path, '.')], '') AS keys
            INTO part;
        ELSIF key = '$id' OR NOT starts_with(key, '$') THEN
            part := _conditions(value, layout, CASE key WHEN '$id' THEN '{}' ELSE path || key END, depth + 1);
        ELSIF key IN ('$or', '$and') AND jsonb_typeof(value) = 'array' AND value <> '[]' THEN
            WITH each AS (SELECT c.* FROM jsonb_array_elements(value) choice, _conditions(choice, layout, NULL, depth + 1) c)
            SELECT '(' || string_agg(coalesce(each.sql, 'true'), ' ' || substr(key, 2) || ' ') || ')' AS sql,
                   ARRAY(SELECT unnest(e.keys) FROM each e) AS keys
            INTO part FROM each;
        ELSE
            RAISE invalid_parameter_value USING MESSAGE = format(
                'a filter''s keys name metadata, and %L is no operator there; use $id, or $or or $and with a list of '
                'filters, or write {"key": {"$in": [1, 2]}}', key);
        END IF;
        sql := _both(sql, part.sql);
        keys := keys || part.keys;
    END LOOP;
END $$;

-- A condition on the texts table `t`, or NULL for no filter. `layout` is that of the index whose table it is.
CREATE OR REPLACE FUNCTION _predicate(filter jsonb, layout integer DEFAULT 1) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF octet_length(filter::text) > 65536 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the filter is over the limit of 65,536 bytes; shorten it';
    END IF;
    RETURN CASE WHEN filter <> 'null' THEN (_conditions(filter, layout, NULL, 0)).sql END;
END $$;

-- A warning about a key of the filter that no text has, or NULL. The metadata of `hits` usually makes a scan needless.
CREATE OR REPLACE FUNCTION _about_keys(ix index_version, filter jsonb, hits jsonb[], scope text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    texts CONSTANT text := format('(SELECT metadata FROM i%s_text t WHERE %s)', ix.id, coalesce(scope, 'true'));
    key text;
    is_had boolean;
    known text;
BEGIN
    FOR key IN SELECT DISTINCT unnest((_conditions(filter, 1, NULL, 0)).keys) WHERE filter <> 'null' LIMIT 20 LOOP
        CONTINUE WHEN EXISTS (SELECT FROM unnest(hits) h WHERE coalesce(h -> key, h #> string_to_array(key, '.')) IS NOT NULL);
        EXECUTE format('SELECT EXISTS (SELECT FROM %s t WHERE %s IS NOT NULL)', texts, _stored(ARRAY[key])) INTO is_had;
        CONTINUE WHEN is_had;
        EXECUTE format(
            'SELECT left(string_agg(DISTINCT quote_literal(key), '', ''), 300)
             FROM (%s LIMIT 10000) t, jsonb_object_keys(metadata) key', texts)
        INTO known;
        RETURN format('no text of index %L has the key %L; %s', ix.name, key,
                      coalesce('its keys are ' || known, 'its texts have no metadata'));
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION _warn_of_keys(ix index_version, filter jsonb, hits hit[], scope text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    warning text := CASE WHEN filter IS NOT NULL
                    THEN _about_keys(ix, filter, ARRAY(SELECT metadata FROM unnest(hits) LIMIT 10), scope) END;
BEGIN
    IF warning IS NOT NULL THEN
        RAISE WARNING USING MESSAGE = warning;
    END IF;
END $$;
