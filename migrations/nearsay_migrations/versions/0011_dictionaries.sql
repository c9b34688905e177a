-- The words of each language that an index has needed, in buckets by their hashes.
CREATE TABLE dictionary (language text COLLATE "C", bucket integer, hashes bytea NOT NULL, PRIMARY KEY (language, bucket));

-- The languages of its texts. NULL until they have been worked out.
ALTER TABLE index_version ADD languages text[];
