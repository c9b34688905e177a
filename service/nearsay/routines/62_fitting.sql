-- The hash by which a fitted space identifies a text.
CREATE OR REPLACE FUNCTION _text_digest(text text) RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT ('x' || left(encode(sha256(convert_to(text, 'UTF8')), 'hex'), 16))::bit(64)::bigint
$$;

-- A teacher's stored vectors are deleted with the last space that was fitted to them.
CREATE OR REPLACE FUNCTION _forget_teacher() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM space_teacher WHERE corpus_id = OLD.corpus_id AND teacher = OLD.teacher) THEN
        DELETE FROM teacher_vector WHERE corpus_id = OLD.corpus_id AND teacher = OLD.teacher;
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER forget_teacher AFTER DELETE ON space_teacher
FOR EACH ROW EXECUTE FUNCTION _forget_teacher();
