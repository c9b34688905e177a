ALTER TABLE index_version
    -- Whether the texts are cut into passages. If not, each text counts as its own single passage.
    ADD has_passages boolean NOT NULL DEFAULT false,
    -- The metadata key that holds each text's title.
    ADD title text,
    ADD passages integer NOT NULL DEFAULT 0,
    -- The N of idf.
    ADD built_passages integer NOT NULL DEFAULT 0;
UPDATE index_version SET passages = texts, built_passages = built_texts;
