-- name: find
SELECT id, name, revision, texts, forgotten_until FROM corpus WHERE name = %(name)s

-- name: names
SELECT left(string_agg(name, ', ' ORDER BY name), 300) FROM corpus

-- name: is_following
SELECT EXISTS (SELECT FROM follow f JOIN corpus c ON c.id = f.corpus_id WHERE c.name = %(name)s)

-- name: pin
INSERT INTO corpus_pin VALUES (%(job)s, %(corpus)s, %(revision)s)

-- name: chunks
-- Each text counts as 50 bytes more than its size, which limits the number of very short ones in a chunk.
SELECT %(corpus)s::bigint AS corpus, %(revision)s::integer AS revision, min(seq) AS first, max(seq) AS last
FROM (
    SELECT seq, sum(octet_length(text) + 50) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) / %(size)s AS chunk
    FROM corpus_text
    WHERE corpus_id = %(corpus)s AND added <= %(revision)s AND (removed IS NULL OR removed > %(revision)s)
) sized
GROUP BY chunk ORDER BY chunk

-- name: read
SELECT seq, {column} FROM corpus_text t
WHERE corpus_id = %(corpus)s AND seq BETWEEN %(first)s AND %(last)s
  AND added <= %(revision)s AND (removed IS NULL OR removed > %(revision)s)
ORDER BY seq
