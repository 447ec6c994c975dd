-- name: SaveDatasource :one
INSERT INTO datasources (org_id, id, instance_id, kind, url, sealed_auth, auth_mode, header_names, has_ca, has_client_cert, tunnel_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (org_id, id) DO UPDATE
SET url = excluded.url, sealed_auth = excluded.sealed_auth, auth_mode = excluded.auth_mode,
    header_names = excluded.header_names, has_ca = excluded.has_ca, has_client_cert = excluded.has_client_cert,
    tunnel_id = excluded.tunnel_id, updated_at = now()
RETURNING *;

-- name: ListDatasources :many
SELECT sqlc.embed(d), coalesce((SELECT t.name FROM tunnels t WHERE t.org_id = d.org_id AND t.id = d.tunnel_id), '')::text AS tunnel
FROM datasources d WHERE d.org_id = $1 ORDER BY d.kind, d.id;

-- name: RemoveDatasource :exec
DELETE FROM datasources WHERE org_id = $1 AND id = $2;

-- name: ResealDatasource :exec
UPDATE datasources SET sealed_auth = $3 WHERE org_id = $1 AND id = $2;

-- name: ListInstanceHoldings :many
-- What people made in an instance, and would lose with it.
SELECT 'dashboards'::text FROM dashboards d WHERE d.org_id = @org_id AND d.instance_id = @instance_id AND d.deleted_at IS NULL
UNION SELECT 'snapshots' FROM dashboard_snapshots s WHERE s.org_id = @org_id AND s.instance_id = @instance_id AND s.expires_at > now()
UNION SELECT 'drop rules' FROM drop_rules r WHERE r.org_id = @org_id AND r.instance_id = @instance_id
UNION SELECT 'watches' FROM watches w WHERE w.org_id = @org_id AND w.instance_id = @instance_id
ORDER BY 1;
