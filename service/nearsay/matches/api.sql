-- name: matches
SELECT part, id, text, other_id AS match_id, other_text AS match_text, score, margin, rank,
       metadata, other_metadata AS match_metadata, detail -> 'words' AS explanation, probability,
       (SELECT options -> 'calibrated' FROM result WHERE job = {job}) AS calibrated, detail -> 'fields' AS fields
FROM _result_rows t WHERE job = {job} AND place = 0 AND {condition}

-- name: members
-- A group is listed whole if any of its members passes the filter.
WITH member AS (
    SELECT *, count(*) OVER whole AS size, min(probability) OVER whole AS weakest, bool_or({condition}) OVER whole AS passes
    FROM _result_rows t WHERE job = {job} WINDOW whole AS (PARTITION BY part))
SELECT m.part AS "group", m.place, m.size, m.weakest, m.id, m.text, m.probability, m.metadata,
       (SELECT options -> 'calibrated' FROM result WHERE job = {job}) AS calibrated,
       (SELECT id FROM _result_rows WHERE (job, part, rank, place) = ({job}, m.part, 1, (m.detail ->> 'place')::integer)) AS match_id,
       m.detail -> 'fields' AS fields
FROM member m WHERE m.passes AND m.size > 1
