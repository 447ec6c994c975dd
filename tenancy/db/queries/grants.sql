-- name: CreateGrant :exec
INSERT INTO grants (
    org_id, id, person_id, client_id, client_name, client_secret_hash, redirect_uri, pinned, scopes, code_hash, code_challenge,
    restrictions
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: FindPresentedGrant :one
SELECT org_id, id FROM grants WHERE code_hash = @hash OR family_hash = @hash;

-- name: LockGrant :exec
SELECT FROM grants WHERE org_id = $1 AND id = $2 FOR UPDATE;

-- The time is the database's, so that replicas whose clocks differ agree on a window.
-- name: GetGrant :one
SELECT sqlc.embed(grants), role, team_ids, email, slug, coalesce(teams.name, '')::text AS team, now()::timestamptz AS now,
    sso_at, coalesce((SELECT fresh_seconds FROM sso_providers p WHERE p.org_id = grants.org_id AND required), 0)::integer AS fresh_seconds
FROM grants JOIN memberships USING (org_id, person_id) JOIN people ON people.id = grants.person_id JOIN orgs ON orgs.id = grants.org_id
LEFT JOIN teams ON teams.org_id = grants.org_id AND teams.id::text = grants.restrictions ->> 'team'
WHERE grants.org_id = $1 AND grants.id = $2;

-- name: ListGrants :many
SELECT sqlc.embed(grants), role, team_ids, email, slug, coalesce(teams.name, '')::text AS team, now()::timestamptz AS now,
    sso_at, coalesce((SELECT fresh_seconds FROM sso_providers p WHERE p.org_id = grants.org_id AND required), 0)::integer AS fresh_seconds
FROM grants JOIN memberships USING (org_id, person_id) JOIN people ON people.id = grants.person_id JOIN orgs ON orgs.id = grants.org_id
LEFT JOIN teams ON teams.org_id = grants.org_id AND teams.id::text = grants.restrictions ->> 'team'
WHERE grants.org_id = @org_id AND (grants.person_id = @person_id OR @everyones::boolean) AND renewed_at IS NOT NULL
ORDER BY renewed_at DESC, grants.id;

-- name: ListSurplusGrants :many
SELECT id FROM grants WHERE org_id = $1 AND person_id = $2 ORDER BY coalesce(renewed_at, created_at) DESC OFFSET $3;

-- name: RenewGrant :exec
UPDATE grants SET family_hash = $3, refresh_hash = $4, salt = $5, rotations = $6, renewed_at = now() WHERE org_id = $1 AND id = $2;

-- name: DeleteGrant :exec
DELETE FROM grants WHERE org_id = $1 AND id = $2;

-- name: DeleteStaleGrants :exec
DELETE FROM grants
WHERE org_id = @org_id AND ((renewed_at IS NULL AND created_at < @made_before) OR renewed_at < @renewed_before::timestamptz);

-- name: SetGrantDefault :one
UPDATE grants SET default_instance_id = @instance_id::uuid WHERE org_id = @org_id AND id = @id RETURNING id;
