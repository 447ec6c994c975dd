-- name: GetAuditExtent :one
-- There is no row for an empty log.
SELECT oldest.at AS oldest, newest.at AS newest
FROM (SELECT a.at FROM audit_log a WHERE a.org_id = @org_id ORDER BY a.at LIMIT 1) AS oldest,
     (SELECT a.at FROM audit_log a WHERE a.org_id = @org_id ORDER BY a.at DESC LIMIT 1) AS newest;

-- name: ListUsage :many
-- Folding moves a call between rows of the same period, so one statement finds it exactly once.
SELECT start, action, actor_kind, actor_id, actor_name, outcome, calls, durations, entries FROM usage_rollups
WHERE org_id = @org_id AND grain IN (0, @grain::integer) AND start >= @since AND start < @until
  AND (@actor::text = '' OR lower(actor_name) = lower(@actor) OR actor_id::text = lower(@actor)
       OR (actor_kind = 'grant' AND starts_with(lower(actor_name), lower(@actor) || ' via '))
       OR (actor_kind = 'grant' AND right(lower(actor_name), length(lower(@actor)) + 5) = ' via ' || lower(@actor)))
  AND (@tool::text = '' OR action = @tool);

-- name: SumAuditSlice :many
-- Gives rows like those of ListUsage, by the minute, from the log itself.
SELECT date_bin('1 minute', at, 'epoch')::timestamptz AS start, action, actor_kind, actor_id, actor_name, outcome,
       sum(count)::bigint AS calls, array_agg(duration_ms)::integer[] AS durations, array_agg(1)::integer[] AS entries
FROM audit_log
WHERE org_id = @org_id AND at BETWEEN @from_at::timestamptz AND @before_at::timestamptz
  AND (at, id) >= (@from_at, @from_id::uuid) AND (at, id) < (@before_at, @before_id::uuid)
  AND NOT handed_over AND strpos(action, '.') = 0
  AND (@actor::text = '' OR lower(actor_name) = lower(@actor) OR actor_id::text = lower(@actor)
       OR (actor_kind = 'grant' AND starts_with(lower(actor_name), lower(@actor) || ' via '))
       OR (actor_kind = 'grant' AND right(lower(actor_name), length(lower(@actor)) + 5) = ' via ' || lower(@actor)))
  AND (@tool::text = '' OR action = @tool)
GROUP BY 1, 2, 3, 4, 5, 6;

-- name: FirstLooseUsage :one
SELECT start FROM usage_rollups WHERE org_id = @org_id AND grain = 0 AND start >= @since ORDER BY start LIMIT 1;

-- name: FoldUsage :exec
-- Replaces the loose rows of half a day, and the rows that they add to, with their sums.
WITH taken AS (
    DELETE FROM usage_rollups u
    WHERE u.org_id = @org_id AND u.grain IN (0, 1800, 43200) AND u.start >= @since AND u.start < @until
      AND (u.grain <> 1800 OR u.start IN (
          SELECT loose.start FROM usage_rollups loose
          WHERE loose.org_id = @org_id AND loose.grain = 0 AND loose.start >= @since AND loose.start < @until
      ))
    RETURNING u.*
), spread AS (
    SELECT grains.seconds, date_bin(grains.seconds * interval '1 second', taken.start, 'epoch') AS start,
           action, actor_kind, actor_id, actor_name, outcome, unnest(durations) AS duration, unnest(entries) AS entries,
           -- Beside longer lists it is filled up with nulls, so a row's calls count once.
           unnest(ARRAY[calls]) AS calls
    FROM taken JOIN (SELECT unnest(ARRAY[1800, 43200]) AS seconds) AS grains ON taken.grain IN (0, grains.seconds)
), by_duration AS (
    SELECT seconds, start, action, actor_kind, actor_id, actor_name, outcome, duration,
           sum(calls) AS calls, sum(entries) AS entries
    FROM spread GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
)
INSERT INTO usage_rollups (org_id, grain, start, action, actor_kind, actor_id, actor_name, outcome, calls, durations, entries)
SELECT @org_id, seconds, start, action, actor_kind, actor_id, actor_name, outcome,
       sum(calls), array_agg(duration), array_agg(entries)
FROM by_duration GROUP BY seconds, start, action, actor_kind, actor_id, actor_name, outcome;

-- name: ExpireUsage :exec
DELETE FROM usage_rollups WHERE org_id = @org_id AND grain IN (0, 1800, 43200) AND start < @before;
