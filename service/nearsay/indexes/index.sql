-- name: look_up
SELECT array_send(array_agg(coalesce(w.id, -1))) AS ids, array_send(array_agg(coalesce(w.df, 0))) AS df,
       array_send(array_agg(EXISTS (SELECT FROM space_word WHERE space_id = %(space)s AND term = wanted OFFSET 0)::integer)) AS held
FROM unnest(%(words)b::text[]) wanted LEFT JOIN LATERAL (SELECT id, df FROM {i}_word WHERE word = wanted OFFSET 0) w ON true

-- name: boilerplate
SELECT passage FROM boilerplate WHERE index_id = %(index)s

-- name: bags_of
SELECT t.bag FROM unnest(%(ids)b::text[]) wanted, LATERAL (SELECT bag FROM {i}_text WHERE id = wanted OFFSET 0) t
