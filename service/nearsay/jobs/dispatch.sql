-- name: dispatch
SELECT * FROM _dispatch(%(queues)s::text[])

-- name: forget_lost
SELECT _forget_lost_messages(%(queue)s, %(held)s)

-- name: expired
SELECT id, job_id, attempts FROM job_step WHERE state = 'running' AND lease_until < now()

-- name: disconnect
SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity
WHERE datname = current_database() AND usename = session_user AND application_name LIKE %(holder)s
  AND pid <> pg_backend_pid()

-- name: fail_expired
SELECT _fail_step(%(step)s, %(attempt)s, 'its worker died or stopped answering; see the worker''s log and memory', false)

-- name: stopped_with_workspace
SELECT job_id FROM workspace WHERE is_abandoned

-- name: clear_workspace
-- The job's row is locked so that it cannot be retried while its workspace is being deleted.
SELECT set_config('lock_timeout', '200ms', true);
DELETE FROM workspace WHERE job_id = (SELECT id FROM job WHERE id = {job} AND finished_at IS NOT NULL FOR SHARE)

-- name: expire_records
-- A followed table's jobs can come every second, so those that succeeded are kept only for an hour.
DELETE FROM job_upload u USING job j WHERE j.id = u.job_id AND j.finished_at < now() - interval '7 days';
DELETE FROM job WHERE finished_at < now() - interval '90 days';
DELETE FROM job
WHERE finished_at < now() - interval '1 hour' AND state = 'succeeded' AND kind IN ('corpus.sync', 'index.refresh');
DELETE FROM worker WHERE alive_until < now() - interval '1 hour'
