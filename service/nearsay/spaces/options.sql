-- name: recorded
SELECT parameters || jsonb_strip_nulls(jsonb_build_object('seed', seed)) FROM space_version WHERE id = %(space)s

-- name: current_version
SELECT id, corpus, method FROM space_version WHERE name = %(name)s AND is_current

-- name: has_dataset
SELECT EXISTS (SELECT FROM dataset_pairs WHERE dataset = %(dataset)s AND is_current)

-- name: recorded_as_current
SELECT parameters FROM space_version WHERE name = %(name)s AND is_current

-- name: record_options
UPDATE space_version SET parameters = parameters || %(options)s WHERE id = %(space)s

-- name: can_be_fitted
SELECT has_pieces AND corpus IS NULL AND senses IS NULL FROM space_version WHERE id = %(space)s
