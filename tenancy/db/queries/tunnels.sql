-- name: ListTunnels :many
SELECT * FROM tunnels WHERE org_id = $1 ORDER BY lower(name);

-- name: GetTunnel :one
SELECT * FROM tunnels WHERE org_id = $1 AND id = $2;

-- name: GetPresentedTunnel :one
SELECT t.org_id, t.id, t.name, o.slug FROM tunnels t JOIN orgs o ON o.id = t.org_id
WHERE t.hash = $1 AND o.removed_at IS NULL;

-- name: CreateTunnel :exec
INSERT INTO tunnels (org_id, id, name, hash) VALUES ($1, $2, $3, $4);

-- name: SetTunnelHash :exec
UPDATE tunnels SET hash = $3 WHERE org_id = $1 AND id = $2;

-- name: DeleteTunnel :exec
DELETE FROM tunnels WHERE org_id = $1 AND id = $2;

-- name: ListTunnelUsers :many
SELECT d.tunnel_id, ('datasource ' || i.name || '/' || d.kind)::text AS title FROM datasources d
JOIN instances i ON i.org_id = d.org_id AND i.id = d.instance_id WHERE d.org_id = $1 AND d.tunnel_id IS NOT NULL
UNION ALL SELECT e.tunnel_id, 'destination ' || e.name FROM destinations e WHERE e.org_id = $1 AND e.tunnel_id IS NOT NULL
UNION ALL SELECT w.tunnel_id, 'watch ' || w.name FROM watches w WHERE w.org_id = $1 AND w.tunnel_id IS NOT NULL
ORDER BY 2;

-- name: SetWatchTunnel :exec
UPDATE watches SET tunnel_id = $3 WHERE org_id = $1 AND id = $2;

-- name: ListTunnelLeases :many
-- Newest first. A NULL tunnel_id means every tunnel's.
SELECT sqlc.embed(l), (l.ended_at IS NULL AND coalesce(r.expires_at > now(), false))::boolean AS live,
    coalesce(l.ended_at, greatest(r.seen_at, l.connected_at))::timestamptz AS heard_at
FROM tunnel_leases l LEFT JOIN tunnel_replicas r ON r.id = l.replica_id
WHERE l.org_id = @org_id AND l.tunnel_id = coalesce(sqlc.narg(tunnel_id)::uuid, l.tunnel_id)
ORDER BY l.connected_at DESC;

-- name: CountLiveTunnelLeases :one
SELECT count(*) FROM tunnel_leases l JOIN tunnel_replicas r ON r.id = l.replica_id
WHERE l.org_id = $1 AND l.ended_at IS NULL AND r.expires_at > now();

-- name: CreateTunnelLease :execrows
-- The token may have been replaced since it was checked.
INSERT INTO tunnel_leases (
    org_id, id, tunnel_id, replica_id, replica_address, client_id, client_host, client_version, client_allow, client_address
)
SELECT t.org_id, @id, t.id, @replica_id, @replica_address, @client_id, @client_host, @client_version, @client_allow::text[], @client_address
FROM tunnels t WHERE t.org_id = @org_id AND t.hash = @hash;

-- name: EndTunnelLease :exec
UPDATE tunnel_leases SET ended_at = @at::timestamptz WHERE org_id = @org_id AND id = @id;

-- name: EndLeasesOfTunnel :exec
UPDATE tunnel_leases l SET ended_at = coalesce((SELECT r.seen_at FROM tunnel_replicas r WHERE r.id = l.replica_id AND r.expires_at <= now()), now())
WHERE l.org_id = $1 AND l.tunnel_id = $2 AND l.ended_at IS NULL;

-- name: EndAbandonedTunnelLeases :many
-- Those of a replica that has been gone for an hour. One that only lost Postgres for a while has not.
UPDATE tunnel_leases l SET ended_at = greatest(r.seen_at, l.connected_at) FROM tunnel_replicas r, tunnels t
WHERE l.org_id = $1 AND l.ended_at IS NULL AND r.id = l.replica_id AND r.expires_at < now() - interval '1 hour'
    AND t.org_id = l.org_id AND t.id = l.tunnel_id
RETURNING l.tunnel_id, t.name, l.client_host, l.client_address, l.client_version, l.ended_at, r.expires_at > r.seen_at AS died;

-- name: TrimTunnelLeases :exec
DELETE FROM tunnel_leases l WHERE l.org_id = @org_id AND l.id IN (
    SELECT e.id FROM tunnel_leases e WHERE e.org_id = @org_id AND e.tunnel_id = @tunnel_id AND e.ended_at IS NOT NULL
    ORDER BY e.ended_at DESC OFFSET sqlc.arg(kept)
);

-- name: RenewTunnelReplica :exec
INSERT INTO tunnel_replicas (id, seen_at, expires_at) VALUES (@id, now(), now() + make_interval(secs => sqlc.arg(seconds)::float8))
ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, expires_at = excluded.expires_at;

-- name: SweepTunnelReplicas :exec
DELETE FROM tunnel_replicas WHERE expires_at < now() - interval '30 days';
