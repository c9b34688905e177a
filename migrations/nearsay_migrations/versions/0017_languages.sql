-- How a word is split into the space's pieces.
ALTER TABLE space_version ADD splitting text NOT NULL DEFAULT 'byte-pair'
    CHECK (splitting IN ('byte-pair', 'byte-level', 'unigram', 'wordpiece'));
-- For unigram splitting, the piece's log probability in whole units, so that Python and SQL add up alike.
ALTER TABLE space_piece ADD score integer NOT NULL DEFAULT 0;

-- The share of a composed word's squared length that is its spelling, unless the word is English.
ALTER TABLE space_version ADD spelling float8 NOT NULL DEFAULT 0;

-- The space's articles, pronouns and the like. NULL stands for the built-in English list.
ALTER TABLE space_version ADD function_words text[];

-- The default space is about to gain a version. An unfinished match starts again, so it is told to keep the present one.
UPDATE job SET arguments = arguments || jsonb_build_object('space', s.name || '@' || s.version)
FROM space_version s
WHERE job.kind = 'match' AND job.finished_at IS NULL AND s.name = 'default' AND s.is_current;
