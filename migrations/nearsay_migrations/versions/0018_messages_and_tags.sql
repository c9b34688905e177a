-- `messages` is true if a version holds only each text's message, and false if it reads whole texts for every purpose.
-- If it is NULL, the version holds whole texts, and may have a companion that holds the messages. A companion names
-- that version in `companion_of`, and has no version number of its own.
-- `wrapped` counts the e-mails that refreshes have added. It is NULL in a version that an earlier release built.
ALTER TABLE index_version
    ADD messages boolean, ADD companion_of bigint UNIQUE REFERENCES index_version ON DELETE CASCADE, ADD wrapped bigint;

-- What a version that holds messages leaves out of them, besides what the built-in rules do.
CREATE TABLE boilerplate (
    index_id bigint REFERENCES index_version ON DELETE CASCADE,
    passage text COLLATE "C",
    PRIMARY KEY (index_id, passage)
);

ALTER TYPE classification ADD ATTRIBUTE message text, ADD ATTRIBUTE unmatched jsonb, ADD ATTRIBUTE tags jsonb;

-- `skill` is how well the key is predicted, from 0 for no better than by its commonest label to 1, and is
-- scaled down for a key with few labels. `second_look` has the weights of nearsay.algorithms.second_look, if that helps.
-- A key that holds lists has `tag_curves`, as in nearsay.algorithms.tagging, and perhaps a regression for some `tags`.
ALTER TABLE calibration ADD skill float8, ADD second_look float8[], ADD tag_curves float8[], ADD tags text[];
UPDATE calibration SET changes = labelled + 1;

-- A term is a word, two words with a space between, or empty for the intercept. It has a weight for each of the tags.
CREATE TABLE tag_weight (
    index_id bigint,
    key text,
    term text COLLATE "C",
    weights real[] NOT NULL,
    FOREIGN KEY (index_id, key) REFERENCES calibration ON DELETE CASCADE
);
CREATE INDEX ON tag_weight (index_id, key);
ALTER TABLE tag_weight REPLICA IDENTITY FULL;
