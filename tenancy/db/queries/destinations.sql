-- name: ListDestinations :many
SELECT sqlc.embed(d), coalesce((SELECT t.name FROM tunnels t WHERE t.org_id = d.org_id AND t.id = d.tunnel_id), '')::text AS tunnel
FROM destinations d WHERE d.org_id = $1 ORDER BY lower(d.name);

-- name: HoldDestination :one
SELECT sqlc.embed(d), coalesce((SELECT t.name FROM tunnels t WHERE t.org_id = d.org_id AND t.id = d.tunnel_id), '')::text AS tunnel
FROM destinations d WHERE d.org_id = $1 AND d.id = $2 FOR NO KEY UPDATE;

-- name: SaveDestination :one
INSERT INTO destinations (org_id, id, name, kind, is_default, sealed_endpoint, tunnel_id) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (org_id, id) DO UPDATE
SET name = excluded.name, is_default = excluded.is_default, sealed_endpoint = excluded.sealed_endpoint, tunnel_id = excluded.tunnel_id
RETURNING *;

-- name: DeleteDestination :exec
DELETE FROM destinations WHERE org_id = $1 AND id = $2;

-- name: CountWatchesOfDestination :one
SELECT count(*) FROM watches WHERE org_id = @org_id AND (@id::uuid) = ANY (destination_ids);

-- name: CreateDestinationMessage :exec
INSERT INTO destination_messages (org_id, destination_id, id, state, investigation, payload) VALUES ($1, $2, $3, $4, $5, $6);

-- name: ListDestinationMessages :many
SELECT id, at, state, investigation, delivery, attempts, delivery_error FROM destination_messages
WHERE org_id = $1 AND destination_id = $2 ORDER BY at DESC LIMIT $3;

-- name: ListFailingDestinations :many
-- Those to which the last try at posting failed. A message has no error while it is tried again.
SELECT d.id FROM destinations d WHERE d.org_id = $1 AND (
    SELECT m.delivery <> 'delivered' FROM destination_messages m
    WHERE m.org_id = d.org_id AND m.destination_id = d.id
        AND (m.delivery = 'delivered' OR m.delivery_error <> '' OR m.attempts > 1)
    ORDER BY m.at DESC LIMIT 1
);

-- name: FirstWaitingDestinationMessage :one
SELECT * FROM destination_messages WHERE org_id = $1 AND destination_id = $2 AND delivery = 'waiting' ORDER BY at LIMIT 1;

-- name: SetDestinationDelivery :exec
UPDATE destination_messages SET delivery = $3, payload = $4, attempts = $5, next_attempt_at = $6, delivery_error = $7
WHERE org_id = $1 AND id = $2 AND delivery = 'waiting';

-- name: HastenDestinationMessages :execrows
-- One that is being posted has no error yet, and keeps its lease.
UPDATE destination_messages SET next_attempt_at = CASE WHEN delivery_error = '' THEN next_attempt_at ELSE now() END
WHERE org_id = $1 AND destination_id = $2 AND delivery = 'waiting';

-- name: ExpireDestinationMessages :exec
DELETE FROM destination_messages WHERE org_id = @org_id AND at < @before AND delivery <> 'waiting';

-- name: ScheduleDestination :exec
INSERT INTO destination_schedule (org_id, destination_id, deliver_at) VALUES ($1, $2, (
    SELECT m.next_attempt_at FROM destination_messages m
    WHERE m.org_id = $1 AND m.destination_id = $2 AND m.delivery = 'waiting' ORDER BY m.at LIMIT 1
)) ON CONFLICT (org_id, destination_id) DO UPDATE SET deliver_at = excluded.deliver_at;

-- name: ClaimDestinations :many
UPDATE destination_schedule s SET deliver_at = now() + make_interval(secs => sqlc.arg(seconds)::float8)
WHERE (s.org_id, s.destination_id) IN (
    SELECT d.org_id, d.destination_id FROM destination_schedule d WHERE d.deliver_at <= now()
    ORDER BY d.deliver_at LIMIT sqlc.arg(most) FOR UPDATE SKIP LOCKED
) RETURNING s.org_id, s.destination_id;
