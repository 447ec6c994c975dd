-- name: ListMailedAdmins :many
-- An address that somebody merely typed, or that its provider claimed, gets no news of an organisation.
SELECT people.id, email FROM memberships JOIN people ON people.id = person_id
WHERE org_id = $1 AND role <> 'member' AND verified ORDER BY email;

-- name: ListExpiringTokens :many
-- Those in their last week, or for a short life its last quarter. One made for under a day is meant to end.
SELECT t.id, t.name, t.expires_at::timestamptz AS expires_at FROM tokens t
WHERE t.org_id = @org_id AND t.revoked_at IS NULL AND t.expires_at > @now::timestamptz
    AND t.expires_at - t.created_at >= interval '1 day'
    AND t.expires_at - @now::timestamptz <= least(interval '7 days', (t.expires_at - t.created_at) / 4)
ORDER BY t.expires_at, t.name;

-- name: NoteTokenWarnings :execrows
INSERT INTO token_warnings (org_id, token_id) SELECT @org_id, unnest(@token_ids::uuid[]) ON CONFLICT DO NOTHING;

-- name: SetMailedInvitation :exec
UPDATE invitations SET mailed_hash = $3 WHERE org_id = $1 AND id = $2;
