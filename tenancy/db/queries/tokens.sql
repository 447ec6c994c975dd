-- name: CreateToken :one
INSERT INTO tokens (org_id, id, name, hash, scopes, instance_ids, expires_at, restrictions)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *;

-- name: GetPresentedToken :one
SELECT * FROM tokens WHERE hash = $1;

-- name: ListTokens :many
SELECT * FROM tokens WHERE org_id = $1 ORDER BY created_at, id;

-- name: RevokeToken :one
UPDATE tokens SET revoked_at = now() WHERE org_id = $1 AND name = $2 AND revoked_at IS NULL RETURNING *;

-- name: NoteTokenUses :exec
-- Each row enters its own organisation, as in AppendAudit.
INSERT INTO token_uses (org_id, token_id, last_at)
SELECT set_config('spanglass.org', unnest(@org_ids::uuid[])::text, true)::uuid, unnest(@token_ids::uuid[]), unnest(@ats::timestamptz[])
ON CONFLICT (org_id, token_id) DO UPDATE SET last_at = greatest(token_uses.last_at, excluded.last_at);

-- name: ListTokenUses :many
SELECT token_id, last_at FROM token_uses WHERE org_id = $1;

-- name: RevokeTokenByID :execrows
UPDATE tokens SET revoked_at = now() WHERE org_id = $1 AND id = $2 AND revoked_at IS NULL;

-- name: SetTokenDefault :one
UPDATE tokens SET default_instance_id = @instance_id::uuid WHERE org_id = @org_id AND id = @id RETURNING hash;
