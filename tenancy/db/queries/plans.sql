-- Replicas' clocks may differ, so the database's decides when a plan has lapsed.

-- name: CreatePlan :one
INSERT INTO plans (org_id, id, instance_id, tool, scope, actor_kind, actor_id, actor_name, arguments_hash,
                   summary, difference, shown, change, risks, team_id, state, expires_at)
VALUES (@org_id, @id, @instance_id, @tool, @scope, @actor_kind, @actor_id, @actor_name, @arguments_hash,
        @summary, @difference, @shown, @change, @risks, @team_id, 'open', now() + make_interval(secs => @life_seconds::float8))
RETURNING expires_at;

-- name: TrimOpenPlans :exec
DELETE FROM plans AS surplus WHERE surplus.org_id = @org_id AND surplus.id IN (
    SELECT own.id FROM plans AS own WHERE own.org_id = @org_id AND own.actor_id = @actor_id AND own.state IN ('open', 'failed')
        AND own.decided_at IS NULL AND own.applied_at IS NULL
    ORDER BY own.id DESC OFFSET @most
);

-- name: LockPlan :one
SELECT sqlc.embed(plans), instances.name AS instance, (plans.expires_at <= clock_timestamp())::boolean AS lapsed
FROM plans JOIN instances ON instances.org_id = plans.org_id AND instances.id = plans.instance_id
WHERE plans.org_id = $1 AND plans.id = $2 FOR UPDATE OF plans;

-- name: ListPlans :many
SELECT plans.id, plans.instance_id, instances.name AS instance, tool, scope, actor_kind, actor_id, actor_name, summary,
       state, plans.created_at, plans.expires_at, decided_by, decided_at, reason, applied_at, risks,
       (plans.expires_at <= clock_timestamp())::boolean AS lapsed
FROM plans JOIN instances ON instances.org_id = plans.org_id AND instances.id = plans.instance_id
WHERE plans.org_id = @org_id AND plans.id < @before
  AND (@part::text = '' OR (@part = 'pending') = (
    state IN ('open', 'approved') AND plans.expires_at > clock_timestamp() AND plans.id <> ALL(coalesce(@obstructed::uuid[], '{}'))))
ORDER BY plans.id DESC LIMIT @most;

-- What the pending plans rest on, besides their targets.
-- name: ListPlanGrounds :many
SELECT plans.id, plans.scope, plans.actor_kind,
       EXISTS (SELECT FROM tokens t WHERE t.org_id = plans.org_id AND t.id = plans.actor_id
           AND t.revoked_at IS NULL AND coalesce(t.expires_at > now(), true))::boolean AS token_live,
       coalesce((SELECT m.role FROM grants g JOIN memberships m ON m.org_id = g.org_id AND m.person_id = g.person_id
           WHERE g.org_id = plans.org_id AND g.id = plans.actor_id), '')::text AS grant_role,
       (CASE WHEN plans.tool = 'add_drop_rule' THEN plans.change ELSE 'null' END)::json AS drop_rule
FROM plans
WHERE plans.org_id = @org_id AND plans.state IN ('open', 'approved') AND plans.expires_at > clock_timestamp()
  AND (sqlc.narg(id)::uuid IS NULL OR plans.id = sqlc.narg(id));

-- name: ListAppliedPlans :many
SELECT id, tool, scope, actor_name, summary, state, applied_at::timestamptz AS applied_at FROM plans
WHERE org_id = @org_id AND instance_id = @instance_id AND state <> 'failed'
  AND applied_at >= @since::timestamptz AND applied_at <= @until::timestamptz
  AND (sqlc.narg(team_id)::uuid IS NULL OR team_id = sqlc.narg(team_id))
ORDER BY applied_at DESC LIMIT @most;

-- name: DecidePlan :exec
UPDATE plans SET state = @state, decided_by = @decided_by, decided_at = now(), reason = @reason,
                 expires_at = now() + make_interval(secs => @life_seconds::float8)
WHERE org_id = @org_id AND id = @id;

-- name: LeasePlan :exec
UPDATE plans SET state = 'applying', applied_at = coalesce(applied_at, now()),
                 expires_at = clock_timestamp() + make_interval(secs => @lease_seconds::float8)
WHERE org_id = @org_id AND id = @id AND state IN ('open', 'approved', 'applying');

-- name: FinishPlan :exec
UPDATE plans SET state = @state, outcome = @outcome, applied_at = coalesce(applied_at, now()), change = 'null', reason = ''
WHERE org_id = @org_id AND id = @id;

-- name: ListPendingChanges :many
SELECT id, change FROM plans
WHERE org_id = @org_id AND instance_id = @instance_id AND tool = ANY(@tools::text[])
  AND state IN ('open', 'approved') AND expires_at > clock_timestamp();

-- A plan that has failed without being run is stale.
-- name: OvertakePlan :exec
UPDATE plans SET state = 'failed', reason = $3, change = 'null'
WHERE org_id = $1 AND id = $2 AND state IN ('open', 'approved');

-- name: ExpirePlans :exec
DELETE FROM plans WHERE org_id = @org_id AND created_at < CASE WHEN decided_at IS NULL AND applied_at IS NULL THEN @open_before::timestamptz ELSE @before::timestamptz END;

-- name: EmptyLapsedPlans :exec
UPDATE plans SET change = 'null' WHERE org_id = $1 AND expires_at < now() AND json_typeof(change) <> 'null';

-- name: ListApprovalPolicies :many
SELECT scope, required FROM approval_policies WHERE org_id = $1;

-- name: SetApprovalPolicy :exec
INSERT INTO approval_policies (org_id, scope, required) VALUES ($1, $2, $3)
ON CONFLICT (org_id, scope) DO UPDATE SET required = excluded.required;
