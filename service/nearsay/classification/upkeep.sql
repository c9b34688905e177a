-- name: suspects
-- The filter's words are looked for in the text, its label and the suggestion.
SELECT part, place, id, text, label, suggested, score, round(score::numeric, 4) AS confidence, metadata
FROM (SELECT part, place, id, text, label, suggested, score, metadata, concat_ws(' ', label, suggested) AS other_text
      FROM _result_rows r JOIN result s USING (job), _label(metadata, s.options ->> 'label') label,
           LATERAL (SELECT CASE jsonb_typeof(detail -> 'suggested') WHEN 'array' THEN coalesce(_as_label(detail -> 'suggested'), '[]')
                           ELSE detail ->> 'suggested' END) spelled (suggested)
      WHERE job = {job} AND _mark(label, NULL) = (detail -> 'label_mark')::bigint) t
WHERE {condition}

-- name: next
SELECT part, id, text, (detail -> 'similar')::integer AS "similar", score AS nearness, metadata FROM _result_rows t
WHERE job = {job} AND _label(metadata, (SELECT options ->> 'label' FROM result WHERE job = {job})) IS NULL AND {condition}
