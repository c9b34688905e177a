-- name: new_words
WITH common AS (SELECT ARRAY(SELECT term FROM space_word WHERE space_id = %(base)s AND term IS NOT NULL ORDER BY rank LIMIT %(most)s) AS words)
SELECT unnest(words) COLLATE "C" FROM common
EXCEPT SELECT unknown FROM common, _not_in_dictionaries(words COLLATE "default", ARRAY[%(language)s::text]) unknown ORDER BY 1
