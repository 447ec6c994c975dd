-- name: ListTeams :many
SELECT * FROM teams WHERE org_id = $1 ORDER BY name;

-- name: CreateTeam :exec
INSERT INTO teams (org_id, id, name, restriction) VALUES ($1, $2, $3, $4);

-- name: UpdateTeam :exec
UPDATE teams SET restriction = $3 WHERE org_id = $1 AND id = $2;

-- name: DeleteTeam :exec
WITH members AS (
    UPDATE memberships m SET team_ids = array_remove(m.team_ids, @id::uuid)
    WHERE m.org_id = @org_id AND @id::uuid = ANY (m.team_ids)
), invited AS (
    UPDATE invitations i SET team_ids = array_remove(i.team_ids, @id::uuid)
    WHERE i.org_id = @org_id AND @id::uuid = ANY (i.team_ids)
), apps AS (
    DELETE FROM grants g WHERE g.org_id = @org_id AND g.restrictions ->> 'team' = (@id::uuid)::text
)
DELETE FROM teams t WHERE t.org_id = @org_id AND t.id = @id::uuid;

-- name: ListTeamUses :many
-- The members, live tokens, watches and group rules of each team.
SELECT 'member'::text AS kind, unnest(m.team_ids)::uuid AS team_id, p.email::text AS name
FROM memberships m JOIN people p ON p.id = m.person_id WHERE m.org_id = @org_id AND m.role = 'member'
UNION ALL
SELECT 'token', (t.restrictions ->> 'team')::uuid, t.name FROM tokens t
WHERE t.org_id = @org_id AND t.restrictions ->> 'team' IS NOT NULL
    AND t.revoked_at IS NULL AND coalesce(t.expires_at > now(), true)
UNION ALL
SELECT 'watch', w.team_id, w.name FROM watches w WHERE w.org_id = @org_id AND w.team_id IS NOT NULL
UNION ALL
SELECT 'group', (r.value ->> 'team')::uuid, r.value ->> 'group'
FROM sso_providers s CROSS JOIN LATERAL jsonb_array_elements(s.rules) AS r(value)
WHERE s.org_id = @org_id AND r.value ->> 'team' IS NOT NULL
ORDER BY name;

-- name: SetMemberTeams :exec
UPDATE memberships SET team_ids = $3 WHERE org_id = $1 AND person_id = $2;

-- name: ChooseMemberTeam :exec
UPDATE memberships SET chosen_team_id = @team_id::uuid WHERE org_id = @org_id AND person_id = @person_id;

-- name: DeleteGrantsOutsideTeams :execrows
-- Those of a member's apps that act with full access, or as a team, which the member no longer has.
DELETE FROM grants g USING memberships m
WHERE m.org_id = @org_id AND m.person_id = @person_id AND m.role = 'member' AND m.team_ids IS NOT NULL
    AND g.org_id = m.org_id AND g.person_id = m.person_id
    AND NOT coalesce(g.restrictions ->> 'team' = ANY (m.team_ids::text[]), false);
