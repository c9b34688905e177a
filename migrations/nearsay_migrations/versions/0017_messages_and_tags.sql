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
