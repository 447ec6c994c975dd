-- name: AppendAudit :exec
-- COPY is refused under row-level security. A batch that is sent twice, after a lost commit, is stored once.
-- Each row enters its own organisation as it is made, so that one statement serves many. Were Postgres to make the rows
-- in another order than it checks them, row-level security would refuse them.
INSERT INTO audit_log (org_id, at, id, parent_id, actor_kind, actor_id, actor_name, action, instance, arguments,
                       outcome, message, duration_ms, result_bytes, count, trace_id, handed_over, mixed, team)
SELECT set_config('spanglass.org', unnest(@org_ids::uuid[])::text, true)::uuid, unnest(@ats::timestamptz[]), unnest(@ids::uuid[]),
       nullif(unnest(@parent_ids::uuid[]), '00000000-0000-0000-0000-000000000000'),
       unnest(@actor_kinds::text[]), unnest(@actor_ids::uuid[]), unnest(@actor_names::text[]),
       unnest(@actions::text[]), unnest(@instances::text[]), unnest(@arguments::text[])::json,
       unnest(@outcomes::text[]), unnest(@messages::text[]), unnest(@durations::integer[]),
       unnest(@result_bytes::integer[]), unnest(@counts::integer[]), unnest(@trace_ids::text[]),
       unnest(@handed_over::boolean[]), unnest(@mixed::boolean[]), unnest(@teams::text[])
ON CONFLICT DO NOTHING;

-- name: ListAudit :many
SELECT * FROM audit_log WHERE org_id = @org_id AND at >= @since ORDER BY at DESC, id DESC LIMIT @most;

-- name: SearchAudit :many
-- An empty filter matches everything. Only a change of settings has a dot in its action.
SELECT * FROM audit_log
WHERE org_id = @org_id AND at BETWEEN @from_at::timestamptz AND @before_at::timestamptz
  AND (at, id) >= (@from_at, @from_id::uuid) AND (at, id) < (@before_at, @before_id::uuid)
  AND (@actor::text = '' OR lower(actor_name) = lower(@actor) OR actor_id::text = lower(@actor)
       OR (actor_kind = 'grant' AND starts_with(lower(actor_name), lower(@actor) || ' via '))
       OR (actor_kind = 'grant' AND right(lower(actor_name), length(lower(@actor)) + 5) = ' via ' || lower(@actor)))
  AND (@action::text = '' OR action = @action OR starts_with(action, @action || '.'))
  AND (@instance::text = '' OR lower(instance) = lower(@instance))
  AND (@team::text = '' OR team = @team)
  AND (cardinality(@outcomes::text[]) = 0 OR outcome = ANY (@outcomes))
  AND (@type::text = '' OR (@type = 'change') = (strpos(action, '.') > 0))
  AND (@words::text = '' OR strpos(lower(arguments::text), lower(@quoted_words::text)) > 0
       OR strpos(lower(action || E'\n' || actor_name || E'\n' || message), lower(@words)) > 0 OR trace_id = lower(@words))
ORDER BY at DESC, id DESC LIMIT @most;

-- name: FindAuditSlice :one
-- The position that lies so many entries before another, found in the index alone.
SELECT at, id FROM audit_log
WHERE org_id = @org_id AND at >= @since AND (at, id) < (@before_at::timestamptz, @before_id::uuid)
ORDER BY at DESC, id DESC OFFSET @entries::integer LIMIT 1;

-- name: DeleteAuditSlice :execrows
DELETE FROM audit_log
WHERE org_id = @org_id AND at BETWEEN @from_at::timestamptz AND @before_at::timestamptz
  AND (at, id) >= (@from_at, @from_id::uuid) AND (at, id) < (@before_at, @before_id::uuid);
