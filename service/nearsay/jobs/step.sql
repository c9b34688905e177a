-- name: tag
-- The application name lets another process find and end this connection when the job is cancelled or the lease is
-- lost, so no idle timeout is needed. A lock timeout postpones the step. It is longer than deadlock_timeout, after
-- which autovacuum gives way.
SELECT set_config('application_name', %(holder)s, true), set_config('idle_in_transaction_session_timeout', '0', true),
       set_config('lock_timeout', '3s', true)

-- name: add_steps
INSERT INTO job_step (job_id, stage, name, arguments, queue, awaited_job_id)
SELECT %(job)s, %(stage)s, name, arguments, %(queue)s, %(awaited)s::bigint
FROM jsonb_to_recordset(%(calls)s::jsonb) call (name text, arguments jsonb)

-- name: upload_parts
SELECT count(*) FROM job_upload WHERE job_id = %(job)s

-- name: upload
SELECT data FROM job_upload WHERE job_id = %(job)s AND part = %(part)s

-- name: save
INSERT INTO scratch VALUES (%(job)s, %(name)s, %(part)s, %(data)s)

-- name: load
SELECT data FROM scratch WHERE job_id = %(job)s AND name = %(name)s AND part = %(part)s

-- name: put_upload
INSERT INTO job_upload VALUES (%(job)s, %(part)s, %(data)s) ON CONFLICT DO NOTHING
