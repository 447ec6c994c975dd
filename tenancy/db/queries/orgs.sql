-- name: CreateOrg :one
INSERT INTO orgs (id, slug, calls_per_minute, burst, concurrency) VALUES ($1, $2, $3, $4, $5) RETURNING *;

-- name: GetOrg :one
SELECT * FROM orgs WHERE id = $1 AND removed_at IS NULL;

-- name: LockOrg :one
SELECT * FROM orgs WHERE id = $1 AND removed_at IS NULL FOR NO KEY UPDATE;

-- name: GetOrgBySlug :one
SELECT * FROM orgs WHERE slug = $1 AND removed_at IS NULL;

-- name: ListOrgs :many
SELECT * FROM orgs WHERE removed_at IS NULL ORDER BY slug;

-- name: SetOrgLimits :exec
UPDATE orgs SET calls_per_minute = $2, burst = $3, concurrency = $4 WHERE id = $1;

-- name: LowerOrgLimits :exec
UPDATE orgs
SET lowered_calls_per_minute = nullif(@calls_per_minute::integer, calls_per_minute),
    lowered_burst = nullif(@burst::integer, burst), lowered_concurrency = nullif(@concurrency::integer, concurrency)
WHERE id = @id;

-- name: SetOrgEgress :exec
UPDATE orgs SET egress_allow = $2 WHERE id = $1;

-- name: ListMaskPatterns :many
SELECT pattern FROM mask_patterns WHERE org_id = $1 ORDER BY created_at, pattern;

-- name: AddMaskPattern :exec
INSERT INTO mask_patterns (org_id, pattern) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: RemoveMaskPattern :execrows
DELETE FROM mask_patterns WHERE org_id = $1 AND pattern = $2;

-- name: CutOrgOff :exec
-- Grants go with their memberships. Tokens have no limit on their number, and any beyond these are refused because
-- their organisation cannot be read.
WITH members AS (
    DELETE FROM memberships m WHERE m.org_id = @id
), invited AS (
    DELETE FROM invitations i WHERE i.org_id = @id
), scheduled AS (
    DELETE FROM watch_schedule s WHERE s.org_id = @id
), posting AS (
    DELETE FROM destination_schedule s WHERE s.org_id = @id
), investigating AS (
    DELETE FROM investigation_schedule s WHERE s.org_id = @id
), tunnelling AS (
    DELETE FROM tunnels u WHERE u.org_id = @id
), credentials AS (
    DELETE FROM tokens t WHERE t.org_id = @id AND t.id IN (
        SELECT first.id FROM tokens first WHERE first.org_id = @id ORDER BY first.revoked_at NULLS FIRST LIMIT @most
    )
)
UPDATE orgs SET removed_at = now() WHERE orgs.id = @id;

-- name: ListRemovedOrgs :many
SELECT * FROM orgs WHERE removed_at IS NOT NULL ORDER BY removed_at;

-- name: LockRemovedOrg :one
-- The checks of foreign keys do not wait for this lock.
SELECT id FROM orgs WHERE id = $1 AND removed_at IS NOT NULL FOR NO KEY UPDATE;

-- name: PurgeOrg :one
SELECT purge_org(@most::integer)::bigint;

-- name: AvoidTableScans :exec
SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true);

-- name: DeleteOrg :exec
DELETE FROM orgs WHERE id = $1;
