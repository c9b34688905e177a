-- name: add
SELECT _add_verdict(%(left)s, id, %(right)s, match_id, same, given_by, given_at)
FROM unnest(%(ids)s::text[], %(match_ids)s::text[], %(same)s::boolean[], %(by)s::text[], %(at)s::timestamptz[])
     line (id, match_id, same, given_by, given_at)

-- name: withdraw
DELETE FROM verdict WHERE pair IN (
    SELECT _pair(%(left)s, id, %(right)s, match_id) FROM unnest(%(ids)s::text[], %(match_ids)s::text[]) line (id, match_id))
