-- name: CreatePerson :one
INSERT INTO people (id, email, verified, password_hash) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING *;

-- name: GetPersonByEmail :one
SELECT * FROM people WHERE email = $1 AND home_org_id IS NULL;

-- name: GetPerson :one
SELECT * FROM people WHERE id = $1;

-- name: VerifyPerson :exec
UPDATE people SET verified = true WHERE id = $1;

-- name: DeletePerson :exec
DELETE FROM people WHERE id = $1;

-- name: LockPerson :one
SELECT * FROM people WHERE id = $1 FOR NO KEY UPDATE;

-- name: UpdatePerson :exec
UPDATE people SET verified = $2, password_hash = $3 WHERE id = $1;

-- name: GetPersonByIdentity :one
SELECT people.* FROM people JOIN identities ON person_id = people.id WHERE issuer = $1 AND subject = $2;

-- name: AddIdentity :exec
INSERT INTO identities (issuer, subject, person_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: ListIssuers :many
SELECT issuer FROM identities WHERE person_id = $1;

-- name: DeleteIdentities :exec
DELETE FROM identities WHERE person_id = $1;
