-- name: GetProvider :one
SELECT * FROM sso_providers WHERE org_id = $1;

-- name: PutProvider :exec
INSERT INTO sso_providers (org_id, id, version, issuer, client_id, sealed_secret, groups_claim, rules, required, fresh_seconds)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT (org_id) DO UPDATE SET
    version = excluded.version, issuer = excluded.issuer, client_id = excluded.client_id,
    sealed_secret = excluded.sealed_secret, groups_claim = excluded.groups_claim, rules = excluded.rules,
    required = excluded.required, fresh_seconds = excluded.fresh_seconds;

-- name: ResealProvider :exec
UPDATE sso_providers SET sealed_secret = $2 WHERE org_id = $1;

-- name: DeleteProvider :exec
DELETE FROM sso_providers WHERE org_id = $1;

-- name: GetMemberBySubject :one
SELECT sqlc.embed(people), role, team_ids, memberships.created_at FROM memberships JOIN people ON people.id = person_id
WHERE org_id = @org_id AND sso_subject = @subject::text;

-- name: ListProviderUsers :many
SELECT person_id, role, sso_at, (home_org_id IS NOT NULL)::boolean AS has_no_other_way
FROM memberships JOIN people ON people.id = person_id WHERE org_id = $1 AND sso_subject IS NOT NULL;

-- name: ListOwnersPastRequiredProvider :many
-- The owners for whom the provider has worked, or none if it is not required.
SELECT m.person_id FROM memberships m JOIN sso_providers p ON p.org_id = m.org_id
WHERE m.org_id = $1 AND p.required AND m.role = 'owner' AND m.sso_at IS NOT NULL;

-- name: CreateOrgPerson :one
INSERT INTO people (id, email, verified, password_hash, home_org_id) VALUES (@id, @email, false, '', @org_id::uuid)
ON CONFLICT (email, coalesce(home_org_id, '00000000-0000-0000-0000-000000000000')) DO UPDATE SET email = excluded.email
RETURNING *;

-- name: DeleteOrgPerson :exec
DELETE FROM people WHERE id = $1 AND home_org_id IS NOT NULL;

-- name: NoteSubject :exec
UPDATE memberships SET sso_subject = @subject::text, sso_at = now() WHERE org_id = @org_id AND person_id = @person_id;

-- name: NoteSignIn :exec
INSERT INTO sso_sign_ins (org_id, person_id, session_hash) VALUES ($1, $2, $3)
ON CONFLICT (session_hash, org_id) DO UPDATE SET at = now();

-- name: ForgetSignIns :exec
WITH browsers AS (
    DELETE FROM sso_sign_ins s WHERE s.org_id = @id
)
UPDATE memberships m SET sso_at = NULL WHERE m.org_id = @id AND m.sso_at IS NOT NULL;

-- name: ForgetSubjects :exec
WITH ended AS (
    DELETE FROM sessions s WHERE s.org_id = @id::uuid
        AND s.person_id IN (SELECT own.person_id FROM memberships own WHERE own.org_id = @id::uuid)
)
UPDATE memberships m SET sso_subject = NULL WHERE m.org_id = @id::uuid AND m.sso_subject IS NOT NULL;

-- name: ListOrgsWantingSignIn :many
-- Those of a person's organisations that require their provider, and that a session has not come through lately.
SELECT p.org_id FROM memberships m JOIN sso_providers p ON p.org_id = m.org_id
WHERE m.person_id = @person_id AND p.required AND NOT EXISTS (
    SELECT FROM sso_sign_ins s WHERE s.session_hash = @session_hash AND s.org_id = p.org_id
        AND s.at > now() - make_interval(secs => p.fresh_seconds)
);
