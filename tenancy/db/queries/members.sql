-- name: EnterOrg :exec
SELECT set_config('spanglass.org', sqlc.arg(org_id)::uuid::text, true);

-- name: AddMembership :exec
INSERT INTO memberships (org_id, person_id, role, created_at, team_ids) VALUES ($1, $2, $3, $4, $5);

-- name: GetMember :one
SELECT sqlc.embed(people), role, team_ids, memberships.created_at FROM memberships JOIN people ON people.id = person_id
WHERE org_id = $1 AND email = $2;

-- name: GetStanding :one
SELECT role, team_ids FROM memberships WHERE org_id = $1 AND person_id = $2;

-- name: ListMembers :many
SELECT sqlc.embed(people), role, team_ids, memberships.created_at FROM memberships JOIN people ON people.id = person_id
WHERE org_id = $1 ORDER BY email;

-- name: ListMemberships :many
SELECT sqlc.embed(orgs), role, team_ids, chosen_team_id FROM memberships JOIN orgs ON orgs.id = org_id
WHERE person_id = $1 ORDER BY slug;

-- name: CountOwners :one
SELECT count(*) FROM memberships WHERE org_id = $1 AND role = 'owner';

-- name: SetRole :exec
UPDATE memberships SET role = $3 WHERE org_id = $1 AND person_id = $2;

-- name: DeleteMembership :one
DELETE FROM memberships WHERE org_id = $1 AND person_id = $2 RETURNING role, created_at, team_ids;

-- name: CreateInvitation :exec
INSERT INTO invitations (org_id, email, role, hash, inviter_id, inviter_name, expires_at, team_ids, id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: GetPresentedInvitation :one
SELECT org_id, slug FROM invitations JOIN orgs ON orgs.id = org_id WHERE hash = @hash OR mailed_hash = @hash;

-- An invitation made with a token ends with that token.
-- name: ListInvitations :many
SELECT * FROM invitations WHERE invitations.org_id = $1 AND invitations.expires_at > now() AND NOT EXISTS (
    SELECT 1 FROM tokens WHERE tokens.org_id = invitations.org_id AND tokens.id = inviter_id
        AND (revoked_at IS NOT NULL OR tokens.expires_at <= now())
) ORDER BY email;

-- name: DeleteInvitation :exec
DELETE FROM invitations WHERE org_id = $1 AND (email = $2 OR expires_at <= now());

-- name: EnterPerson :exec
SELECT set_config('spanglass.person', sqlc.arg(person_id)::uuid::text, true);

-- name: DeletePersonWithoutOrgs :execrows
DELETE FROM people WHERE people.id = $1 AND NOT EXISTS (SELECT FROM memberships WHERE person_id = people.id);
