-- name: ListDashboards :many
SELECT d.id, d.deleted_at, v.version, v.name, v.description, v.panels, v.restored_from, v.saved_by, v.saved_at
FROM dashboards d
JOIN dashboard_versions v ON v.org_id = d.org_id AND v.dashboard_id = d.id AND v.version = d.version
WHERE d.org_id = $1 AND d.instance_id = $2
ORDER BY lower(d.name), d.id;

-- name: ListDashboardDefinitions :many
SELECT v.* FROM dashboards d
JOIN dashboard_versions v ON v.org_id = d.org_id AND v.dashboard_id = d.id AND v.version = d.version
WHERE d.org_id = $1 AND d.instance_id = $2 AND d.deleted_at IS NULL
ORDER BY lower(d.name);

-- name: FindDashboard :one
SELECT * FROM dashboards
WHERE org_id = @org_id AND instance_id = @instance_id
    AND (id = @wanted OR (lower(name) = lower(@wanted) AND deleted_at IS NULL))
ORDER BY id = @wanted DESC LIMIT 1;

-- name: LockDashboard :one
SELECT * FROM dashboards WHERE org_id = $1 AND instance_id = $2 AND id = $3 FOR UPDATE;

-- name: CountDashboards :one
SELECT count(*) FROM dashboards WHERE org_id = $1 AND instance_id = $2 AND deleted_at IS NULL;

-- name: CreateDashboard :exec
INSERT INTO dashboards (org_id, instance_id, id, name, version) VALUES ($1, $2, $3, $4, 1);

-- name: AdvanceDashboard :exec
UPDATE dashboards SET name = $3, version = version + 1, deleted_at = NULL WHERE org_id = $1 AND id = $2;

-- name: DeleteDashboard :exec
UPDATE dashboards SET deleted_at = now() WHERE org_id = $1 AND id = $2;

-- name: PurgeDashboards :exec
DELETE FROM dashboards WHERE org_id = @org_id AND deleted_at < @before::timestamptz;

-- name: AddDashboardVersion :one
INSERT INTO dashboard_versions (
    org_id, dashboard_id, version, name, description, panels, definition, metadata, restored_from, saved_by
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
RETURNING *;

-- name: GetDashboardVersion :one
SELECT * FROM dashboard_versions WHERE org_id = $1 AND dashboard_id = $2 AND version = $3;

-- name: ListDashboardVersions :many
SELECT version, name, description, panels, restored_from, saved_by, saved_at FROM dashboard_versions
WHERE org_id = @org_id AND dashboard_id = @dashboard_id AND version < @before
ORDER BY version DESC LIMIT @most;

-- name: CreateSnapshot :exec
INSERT INTO dashboard_snapshots (
    org_id, instance_id, id, dashboard_id, dashboard_version, name, window_start, window_end, content, created_by, expires_at,
    team_id
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: ListSnapshots :many
SELECT id, dashboard_id, dashboard_version, name, window_start, window_end, created_by, created_at, expires_at
FROM dashboard_snapshots WHERE org_id = @org_id AND instance_id = @instance_id AND expires_at > now()
    AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id))
ORDER BY created_at DESC, id;

-- name: GetSnapshot :one
SELECT * FROM dashboard_snapshots WHERE org_id = @org_id AND instance_id = @instance_id AND id = @id AND expires_at > now()
    AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id));

-- name: DeleteSnapshot :execrows
DELETE FROM dashboard_snapshots WHERE org_id = @org_id AND instance_id = @instance_id AND id = @id AND expires_at > now()
    AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id));

-- name: ExpireSnapshots :exec
DELETE FROM dashboard_snapshots WHERE org_id = $1 AND expires_at <= $2;
