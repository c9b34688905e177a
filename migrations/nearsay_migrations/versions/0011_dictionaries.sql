-- The words of each language that some index has needed. A row is a page: a run of words in sorted order, with a
-- space before and after each. A word can only be on the last page that does not start after it.
CREATE TABLE dictionary (
    language text COLLATE "C",
    first_word text COLLATE "C",
    words text NOT NULL,
    PRIMARY KEY (language, first_word)
);

-- The languages of the index's texts. It is NULL until they have been worked out.
ALTER TABLE index_version ADD languages text[];
