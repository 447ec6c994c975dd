-- name: LockChangeEvents :exec
-- Makes a retry wait for the attempt that it repeats, and the daily limit exact.
SELECT pg_advisory_xact_lock(hashtextextended('change_events ' || (@org_id::uuid)::text, 0));

-- name: GetChangeEventByKey :one
SELECT * FROM change_events WHERE org_id = $1 AND instance_id = $2 AND retry_key = $3;

-- name: GetLatestChangeEvent :one
SELECT * FROM change_events
WHERE org_id = @org_id AND instance_id = @instance_id AND service = @service AND env = @env
  AND team_id IS NOT DISTINCT FROM sqlc.narg(team_id)::uuid
  AND received_at > now() - make_interval(secs => @within_seconds::float8)
ORDER BY received_at DESC LIMIT 1;

-- name: CountChangeEventsOfLastDay :one
SELECT count(*) FROM change_events WHERE org_id = $1 AND instance_id = $2 AND received_at > now() - interval '24 hours';

-- name: AddChangeEvent :one
INSERT INTO change_events (
    org_id, instance_id, id, at, name, service, env, version, description, url, attributes, actor_name, digest, retry_key, team_id
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
RETURNING *;

-- name: ListChangeEvents :many
-- An event that names no service may concern any.
SELECT * FROM change_events
WHERE org_id = @org_id AND instance_id = ANY (@instance_ids::uuid[])
  AND at >= @since AND (at, id) < (@before_at::timestamptz, @before_id::uuid)
  AND (@service::text = '' OR service = '' OR lower(service) = lower(@service)) AND (@name::text = '' OR name = @name)
  AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id))
ORDER BY at DESC, id DESC LIMIT @most;

-- name: ListChangeEventNames :many
SELECT DISTINCT name FROM change_events
WHERE org_id = @org_id AND instance_id = @instance_id AND at >= @since AND at < @until
  AND (@service::text = '' OR service = '' OR lower(service) = lower(@service))
  AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id))
ORDER BY name LIMIT 50;

-- name: ExpireChangeEvents :exec
DELETE FROM change_events WHERE org_id = @org_id AND received_at < @before;
