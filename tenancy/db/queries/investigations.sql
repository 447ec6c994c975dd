-- name: LockInvestigations :exec
-- Makes all that changes an organisation's investigations take turns, on whichever replica.
SELECT pg_advisory_xact_lock(hashtextextended('investigations ' || (@org_id::uuid)::text, 0));

-- name: ListFiringsOfGroup :many
-- Those that go on, and those that ended lately, newest first.
SELECT id, received_at, subjects, firing, latest_start, state, thread FROM investigations
WHERE org_id = @org_id AND instance_id = @instance_id AND group_key = @group_key
    AND (state = 'firing' OR ended_at >= @ended_since::timestamptz)
ORDER BY received_at DESC, id DESC;

-- name: CountInvestigationsSince :one
SELECT count(*) FROM investigations WHERE org_id = $1 AND instance_id = $2 AND received_at > $3;

-- name: CreateInvestigation :exec
INSERT INTO investigations (
    org_id, instance_id, id, received_at, group_key, subjects, latest_start, alert, service, destination_ids, wanted,
    firing, heard_at, team_id
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14);

-- name: ExtendFiring :exec
UPDATE investigations SET subjects = $3, latest_start = $4, firing = $5, heard_at = $6 WHERE org_id = $1 AND id = $2;

-- name: SetFiringDestinations :exec
UPDATE investigations SET destination_ids = $3 WHERE org_id = $1 AND id = $2;

-- name: EndFiring :exec
UPDATE investigations SET state = $3, ended_at = $4 WHERE org_id = $1 AND id = $2;

-- name: ListWaitingInvestigations :many
SELECT id, received_at, alert, wanted, team_id FROM investigations
WHERE org_id = $1 AND instance_id = $2 AND verdict = '' ORDER BY id LIMIT $3;

-- name: ConcludeInvestigation :execrows
UPDATE investigations SET verdict = $3, suspect = $4, finding = $5, result = $6, has_infra = $7, thread = $8, cause = $9
WHERE org_id = $1 AND id = $2 AND verdict = '';

-- name: FindOpenThread :one
SELECT i.id FROM investigations i
WHERE i.org_id = @org_id AND i.instance_id = @instance_id AND i.received_at >= @since AND i.cause = @cause AND i.thread = i.id
    AND EXISTS (SELECT FROM investigations o WHERE o.org_id = i.org_id AND o.thread = i.id AND o.state = 'firing')
ORDER BY i.received_at DESC LIMIT 1;

-- name: ListThread :many
SELECT i.id, i.alert, i.destination_ids, i.state, i.ended_at, i.finding, n.name AS instance FROM investigations i
JOIN instances n ON n.org_id = i.org_id AND n.id = i.instance_id
WHERE i.org_id = @org_id AND i.thread = @thread::uuid ORDER BY i.id;

-- name: GetInvestigation :one
SELECT * FROM investigations WHERE org_id = $1 AND id = $2;

-- name: ListInvestigations :many
SELECT id, instance_id, received_at, alert, state, heard_at, ended_at, finding, has_infra, thread, team_id FROM investigations
WHERE org_id = @org_id AND instance_id = ANY (@instance_ids::uuid[]) AND received_at >= @since AND received_at <= @until
    AND (@service::text = '' OR @service::text IN (service, suspect))
    AND (sqlc.narg(before)::uuid IS NULL OR id < sqlc.narg(before)::uuid)
    AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id))
ORDER BY id DESC LIMIT @most;

-- name: ExpireInvestigations :exec
DELETE FROM investigations WHERE org_id = @org_id AND received_at < @before;

-- name: ScheduleInvestigations :exec
INSERT INTO investigation_schedule (org_id, instance_id, due_at) VALUES ($1, $2, now())
ON CONFLICT (org_id, instance_id) DO UPDATE SET due_at = coalesce(investigation_schedule.due_at, excluded.due_at);

-- name: ClaimInvestigations :many
UPDATE investigation_schedule s
SET lease = sqlc.arg(lease)::uuid, leased_until = now() + make_interval(secs => sqlc.arg(lease_seconds)::float8)
WHERE (s.org_id, s.instance_id) IN (
    SELECT d.org_id, d.instance_id FROM investigation_schedule d
    WHERE d.due_at <= now() - make_interval(secs => sqlc.arg(gather_seconds)::float8) AND d.leased_until <= now()
    ORDER BY d.due_at LIMIT sqlc.arg(most) FOR UPDATE SKIP LOCKED
) RETURNING s.org_id, s.instance_id;

-- name: RenewInvestigationLease :execrows
UPDATE investigation_schedule SET leased_until = now() + make_interval(secs => sqlc.arg(seconds)::float8)
WHERE org_id = @org_id AND instance_id = @instance_id AND lease = sqlc.arg(lease)::uuid;

-- name: ReleaseInvestigationLease :exec
UPDATE investigation_schedule s
SET lease = NULL, leased_until = now() + make_interval(secs => sqlc.arg(pause_seconds)::float8), due_at = (
    SELECT s.due_at FROM investigations i WHERE i.org_id = s.org_id AND i.instance_id = s.instance_id AND i.verdict = '' LIMIT 1
) WHERE s.org_id = @org_id AND s.instance_id = @instance_id AND s.lease = sqlc.arg(lease)::uuid;
