CREATE OR REPLACE FUNCTION _empty_space() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM space_word WHERE space_id = OLD.id;
    DELETE FROM space_lemma WHERE space_id = OLD.id;
    DELETE FROM space_df WHERE space_id = OLD.id;
    DELETE FROM space_piece WHERE space_id = OLD.id;
    DELETE FROM space_merge WHERE space_id = OLD.id;
    DELETE FROM space_sense WHERE space_id = OLD.id;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER empty_space AFTER DELETE ON space_version FOR EACH ROW EXECUTE FUNCTION _empty_space();

-- The id of the version that `news` or `news@3` means. `noun` is space or index.
CREATE OR REPLACE FUNCTION _version_id(noun text, reference text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    named text := split_part(reference, '@', 1);
    found_id bigint;
    choices text;
BEGIN
    EXECUTE format(
        $q$SELECT id FROM %I
           WHERE name = $1 AND CASE WHEN $1 = $2 THEN is_current ELSE name || '@' || version = $2 END$q$,
        noun || '_version') INTO found_id USING named, reference;
    IF found_id IS NULL AND (noun, named) = ('space', @multilingual@)
       AND NOT EXISTS (SELECT FROM space_version WHERE name = named AND is_current) THEN
        -- Only a job that tried to make the built-in space is quoted, since another's error may name a user's rows.
        RAISE no_data_found USING MESSAGE = coalesce(
            'the space ''multilingual'' could not be made: ' || (
                SELECT error FROM job
                WHERE kind = 'space.build' AND arguments - 'promote' = jsonb_build_object('name', named)
                ORDER BY id DESC LIMIT 1),
            'the space ''multilingual'' has not been made yet; run `nearsay space build multilingual`');
    ELSIF found_id IS NULL THEN
        EXECUTE format(
            $q$SELECT coalesce(string_agg(name || '@' || version, ', ' ORDER BY version) FILTER (WHERE name = $1),
                               string_agg(name, ', ' ORDER BY name) FILTER (WHERE is_current))
               FROM %I$q$, noun || '_version') INTO choices USING named;
        RAISE no_data_found USING MESSAGE = format(
            'there is no %s named %L; %s', noun, reference,
            coalesce('choose from ' || left(choices, 300), format('make one with `nearsay %s build`', noun)));
    END IF;
    RETURN found_id;
END $$;

-- A space's words come from the texts that it was learned from, so only roles that see all those texts see it.
CREATE OR REPLACE VIEW word_vectors WITH (security_barrier) AS
SELECT s.name AS space, s.version, s.is_current, w.word, w.vector
FROM space_version s JOIN space_word w ON w.space_id = s.id
WHERE s.version IS NOT NULL AND NOT EXISTS (SELECT FROM _hidden WHERE corpus_id = s.corpus_id);
