-- name: count_bags
SELECT count(*) FROM (SELECT DISTINCT bag FROM {table} t WHERE {condition} LIMIT {most}) bags

-- name: bags
SELECT array_send(array_agg(bag)) AS ids, array_send(array_agg(texts)) AS texts,
       array_send(array_agg(earlier)) AS earlier, array_send(array_agg(recent)) AS recent
FROM (
    SELECT bag, count(*) AS texts, count(*) FILTER (WHERE {earlier}) AS earlier, count(*) FILTER (WHERE {recent}) AS recent
    FROM {i}_text t WHERE {passes} GROUP BY bag ORDER BY bag
) bags

-- name: topics
SELECT number, 0, detail FROM jsonb_array_elements(%(topics)s::jsonb) WITH ORDINALITY topic (detail, number)

-- name: members
SELECT m.topic, m.rank, t.place, t.id, _mark(t.text, NULL), CASE WHEN m.topic > 0 THEN m.score END
FROM unnest(%(bags)s::bigint[], %(topics)s::integer[], %(ranks)s::integer[], %(scores)s::float8[]) m (bag, topic, rank, score),
     LATERAL (SELECT id, text, row_number() OVER (ORDER BY id || '') AS place FROM {i}_text t WHERE bag = m.bag AND {passes}) t
