-- name: CreateSession :exec
INSERT INTO sessions (hash, person_id, expires_at, org_id) VALUES ($1, $2, $3, $4);

-- name: GetSessionPerson :one
SELECT sqlc.embed(people), org_id FROM people JOIN sessions ON person_id = people.id WHERE hash = $1 AND expires_at > now();

-- name: GetSessionExpiry :one
SELECT expires_at FROM sessions WHERE hash = $1;

-- name: DeleteSession :exec
DELETE FROM sessions WHERE hash = $1;

-- name: DeleteSessions :exec
DELETE FROM sessions WHERE person_id = $1;

-- name: DeleteOrgSessions :exec
DELETE FROM sessions WHERE person_id = @person_id AND org_id = @org_id::uuid;

-- name: SweepSessions :exec
DELETE FROM sessions WHERE hash IN (SELECT hash FROM sessions WHERE expires_at <= now() LIMIT 100 FOR UPDATE SKIP LOCKED);

-- name: PutLink :exec
INSERT INTO sign_in_links (hash, person_id, resets, expires_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (person_id, resets) DO UPDATE SET hash = excluded.hash, expires_at = excluded.expires_at;

-- name: GetLink :one
SELECT resets, sqlc.embed(people) FROM sign_in_links JOIN people ON people.id = person_id WHERE hash = $1 AND expires_at > now();

-- name: SpendLink :execrows
DELETE FROM sign_in_links WHERE hash = $1 AND expires_at > now();

-- name: PutMailedReset :exec
INSERT INTO mailed_resets (hash, person_id, expires_at) VALUES ($1, $2, $3)
ON CONFLICT (person_id) DO UPDATE SET hash = excluded.hash, expires_at = excluded.expires_at;

-- name: GetMailedReset :one
SELECT people.* FROM mailed_resets JOIN people ON people.id = person_id WHERE hash = $1 AND expires_at > now();

-- name: SpendMailedReset :execrows
DELETE FROM mailed_resets WHERE hash = $1 AND expires_at > now();

-- name: DeleteLinks :exec
WITH mailed AS (
    DELETE FROM mailed_resets m WHERE m.person_id = @id
)
DELETE FROM sign_in_links l WHERE l.person_id = @id;

-- name: CountAttempt :one
INSERT INTO password_attempts AS old (bucket, count, expires_at) VALUES ($1, 1, $2)
ON CONFLICT (bucket) DO UPDATE SET
    count = CASE WHEN old.expires_at > now() THEN old.count + 1 ELSE 1 END,
    expires_at = CASE WHEN old.expires_at > now() THEN old.expires_at ELSE excluded.expires_at END
RETURNING count, expires_at;

-- name: RefundAttempt :exec
UPDATE password_attempts SET count = count - 1 WHERE bucket = $1 AND count > 0;

-- name: SweepAttempts :exec
DELETE FROM password_attempts
WHERE bucket IN (SELECT bucket FROM password_attempts WHERE expires_at <= now() LIMIT 100 FOR UPDATE SKIP LOCKED);
