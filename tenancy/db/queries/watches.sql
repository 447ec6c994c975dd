-- name: ListWatches :many
SELECT sqlc.embed(w), i.name AS instance, coalesce(t.name, '')::text AS team, ARRAY(
    SELECT d.name FROM destinations d WHERE d.org_id = w.org_id AND d.id = ANY (w.destination_ids) ORDER BY lower(d.name)
)::text[] AS destinations, coalesce((SELECT t.name FROM tunnels t WHERE t.org_id = w.org_id AND t.id = w.tunnel_id), '')::text AS tunnel,
coalesce((
    SELECT e.delivery <> 'delivered' FROM watch_events e
    WHERE e.org_id = w.org_id AND e.watch_id = w.id AND (e.delivery = 'delivered' OR e.delivery_error <> '')
    ORDER BY e.at DESC LIMIT 1
), false)::boolean AS undelivered
FROM watches w
JOIN instances i ON i.org_id = w.org_id AND i.id = w.instance_id
LEFT JOIN teams t ON t.org_id = w.org_id AND t.id = w.team_id
WHERE w.org_id = $1 ORDER BY lower(w.name), w.id;

-- name: GetWatch :one
SELECT sqlc.embed(w), i.name AS instance, coalesce(t.name, '')::text AS team, ARRAY(
    SELECT d.name FROM destinations d WHERE d.org_id = w.org_id AND d.id = ANY (w.destination_ids) ORDER BY lower(d.name)
)::text[] AS destinations, coalesce((SELECT t.name FROM tunnels t WHERE t.org_id = w.org_id AND t.id = w.tunnel_id), '')::text AS tunnel,
coalesce((
    SELECT e.delivery <> 'delivered' FROM watch_events e
    WHERE e.org_id = w.org_id AND e.watch_id = w.id AND (e.delivery = 'delivered' OR e.delivery_error <> '')
    ORDER BY e.at DESC LIMIT 1
), false)::boolean AS undelivered
FROM watches w
JOIN instances i ON i.org_id = w.org_id AND i.id = w.instance_id
LEFT JOIN teams t ON t.org_id = w.org_id AND t.id = w.team_id
WHERE w.org_id = $1 AND w.id = $2;

-- name: LockWatch :exec
SELECT FROM watches WHERE org_id = $1 AND id = $2 FOR UPDATE;

-- name: CountWatches :one
SELECT count(*) FROM watches WHERE org_id = $1;

-- name: CreateWatch :exec
INSERT INTO watches (org_id, id, instance_id, name, rule, sealed_webhook, destination_ids, team_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: UpdateWatch :exec
UPDATE watches SET name = $3, rule = $4, sealed_webhook = $5, destination_ids = $6, revision = revision + 1
WHERE org_id = $1 AND id = $2;

-- name: DeleteWatch :exec
DELETE FROM watches WHERE org_id = $1 AND id = $2;

-- name: SetWatchState :exec
UPDATE watches SET phase = $3, phase_since = $4, failure = $5, value = $6, notes = $7, evaluated_at = $8
WHERE org_id = $1 AND id = $2;

-- name: CreateWatchEvent :exec
INSERT INTO watch_events (org_id, watch_id, id, at, state, phase, summary, value, delivery, payload, next_attempt_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, now());

-- name: ExpireWatchEvents :exec
-- The newest of the old changes stays, since it says what the state was from then on.
DELETE FROM watch_events e WHERE e.org_id = @org_id AND e.watch_id = @watch_id AND e.delivery <> 'waiting' AND e.at < (
    SELECT max(o.at) FROM watch_events o
    WHERE o.org_id = @org_id AND o.watch_id = @watch_id AND o.state <> 'test' AND o.at < @before
);

-- name: ListWatchEvents :many
SELECT * FROM watch_events WHERE org_id = $1 AND watch_id = $2 ORDER BY at DESC LIMIT $3;

-- name: ListWatchChanges :many
-- Those of a window, and the one that was in force at its start.
SELECT e.* FROM watch_events e
WHERE e.org_id = @org_id AND e.watch_id = @watch_id AND e.state <> 'test' AND e.at <= @until AND e.at >= coalesce((
    SELECT max(o.at) FROM watch_events o
    WHERE o.org_id = @org_id AND o.watch_id = @watch_id AND o.state <> 'test' AND o.at <= @since
), @since)
ORDER BY e.at;

-- name: FirstWaitingWatchEvent :one
SELECT * FROM watch_events WHERE org_id = $1 AND watch_id = $2 AND delivery = 'waiting' ORDER BY at LIMIT 1;

-- name: SetWatchDelivery :exec
UPDATE watch_events SET delivery = $3, payload = $4, attempts = $5, next_attempt_at = $6, delivery_error = $7
WHERE org_id = $1 AND id = $2 AND delivery = 'waiting';

-- name: HastenWatchDeliveries :exec
UPDATE watch_events SET next_attempt_at = now() WHERE org_id = $1 AND watch_id = $2 AND delivery = 'waiting';

-- name: AbandonWatchDeliveries :exec
UPDATE watch_events SET delivery = 'failed', payload = NULL, delivery_error = $3
WHERE org_id = $1 AND watch_id = $2 AND delivery = 'waiting';

-- name: ScheduleWatchNow :exec
INSERT INTO watch_schedule (org_id, watch_id, evaluate_at) VALUES ($1, $2, now())
ON CONFLICT (org_id, watch_id) DO UPDATE SET evaluate_at = excluded.evaluate_at;

-- name: ScheduleWatchDelivery :exec
UPDATE watch_schedule s SET deliver_at = (
    SELECT e.next_attempt_at FROM watch_events e
    WHERE e.org_id = s.org_id AND e.watch_id = s.watch_id AND e.delivery = 'waiting' ORDER BY e.at LIMIT 1
) WHERE s.org_id = $1 AND s.watch_id = $2;

-- name: ClaimWatchEvaluations :many
-- A watch keeps its place within the period, and periods that were missed are not made up for.
UPDATE watch_schedule s SET evaluate_at = s.evaluate_at + make_interval(
    secs => sqlc.arg(seconds)::float8 * (1 + floor(extract(epoch FROM now() - s.evaluate_at)::float8 / sqlc.arg(seconds)::float8))
) WHERE (s.org_id, s.watch_id) IN (
    SELECT d.org_id, d.watch_id FROM watch_schedule d WHERE d.evaluate_at <= now()
    ORDER BY d.evaluate_at LIMIT sqlc.arg(most) FOR UPDATE SKIP LOCKED
) RETURNING s.org_id, s.watch_id;

-- name: ClaimWatchDeliveries :many
UPDATE watch_schedule s SET deliver_at = now() + make_interval(secs => sqlc.arg(seconds)::float8)
WHERE (s.org_id, s.watch_id) IN (
    SELECT d.org_id, d.watch_id FROM watch_schedule d WHERE d.deliver_at <= now()
    ORDER BY d.deliver_at LIMIT sqlc.arg(most) FOR UPDATE SKIP LOCKED
) RETURNING s.org_id, s.watch_id;
