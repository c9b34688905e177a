CREATE OR REPLACE FUNCTION _refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE object_in_use USING MESSAGE = format('a finished %s cannot be changed; make a new one', TG_ARGV[0]);
END $$;
CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON run EXECUTE FUNCTION _refuse_change('run');
CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON tuning EXECUTE FUNCTION _refuse_change('tuning');
CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE ON dataset_row EXECUTE FUNCTION _refuse_change('dataset version');

CREATE OR REPLACE VIEW dataset_pairs AS
SELECT d.name AS dataset, d.version, d.is_current, r.subset, r.position, r.text_a, r.text_b, r.score
FROM dataset_version d JOIN dataset_row r ON r.dataset_id = d.id
WHERE d.kind = 'pairs';

-- Warnings and confusions name ids and labels, so only roles that see all the corpus's texts see them.
CREATE OR REPLACE VIEW runs AS
SELECT r.id AS run, r.space, r.dataset, r.measure, m.pearson, m.spearman, m.all_nrm, m.mean, m.subsets,
       r.kind, r.index, m.auc, m.precision, m.mrr, m.ndcg, m.top_hit, m.recall, m.intervals, m.scored, m.skipped,
       m.coverage, CASE WHEN is_hidden THEN '{}' ELSE m.warnings END AS warnings,
       r.parameters, r.provenance, r.code_version, r.job, r.created_at, m.accuracy,
       CASE WHEN r.kind <> 'classification' THEN NULL
            WHEN is_hidden THEN m.classification || '{"confusions": []}' ELSE m.classification END AS classification,
       m.f1, m.matching
FROM run r, LATERAL (SELECT EXISTS (SELECT FROM _hidden WHERE corpus_id = r.corpus_id)) h (is_hidden),
     jsonb_to_record(r.metrics) m (
    pearson float8, spearman float8, all_nrm float8, mean float8, auc float8, subsets jsonb,
    "precision" float8, mrr float8, ndcg float8, top_hit float8, recall float8,
    intervals jsonb, scored integer, skipped integer, coverage float8, warnings text[],
    accuracy float8, classification jsonb, f1 float8, matching jsonb);

-- A pair's score is the measure's, and a query's is its nDCG, or 1 if it was classified as it should be.
-- Texts are NULL once their dataset is dropped.
CREATE OR REPLACE VIEW run_scores AS
SELECT r.id AS run, s.position::integer, d.subset,
       CASE WHEN NOT EXISTS (SELECT FROM _hidden WHERE corpus_id = r.corpus_id) THEN s.text_id END AS text_id,
       d.text_a, d.text_b, s.gold, s.score
FROM run r
CROSS JOIN unnest(r.scores, r.gold, r.text_ids) WITH ORDINALITY s (score, gold, text_id, position)
LEFT JOIN dataset_row d ON d.position = s.position
                       AND d.dataset_id = (SELECT min(id) FROM dataset_version v WHERE v.digest = r.digest);
