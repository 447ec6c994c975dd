package investigation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/outbox"
)

// mostGroupsTold bounds a notice.
const mostGroupsTold = 20

// thread is the investigations that share messages, oldest first.
type thread struct {
	org  uuid.UUID
	rows []queries.ListThreadRow
}

func readThread(ctx context.Context, q *queries.Queries, org, id uuid.UUID) (thread, error) {
	rows, err := q.ListThread(ctx, org, id)
	return thread{org, rows}, err
}

// eachDestination gives the rows of each destination that one of the chosen rows has.
func (t thread) eachDestination(chosen func(uuid.UUID) bool, work func(outbox.Ref, []queries.ListThreadRow) error) error {
	done := map[uuid.UUID]bool{}
	for _, row := range t.rows {
		for _, id := range row.DestinationIDS {
			if done[id] || !chosen(row.ID) {
				continue
			}
			done[id] = true
			own := slices.DeleteFunc(slices.Clone(t.rows), func(r queries.ListThreadRow) bool { return !slices.Contains(r.DestinationIDS, id) })
			if err := work(outbox.Ref{Org: t.org, ID: id}, own); err != nil {
				return err
			}
		}
	}
	return nil
}

// announce tells of the rows that have just joined, whose results are given. A destination that
// knows of the cause already, and has not heard of its end, is spared.
func (t thread) announce(ctx context.Context, q *queries.Queries, now time.Time, results map[uuid.UUID]jsontext.Value) error {
	isNew := func(id uuid.UUID) bool { _, has := results[id]; return has }
	return t.eachDestination(isNew, func(to outbox.Ref, rows []queries.ListThreadRow) error {
		if slices.ContainsFunc(rows, func(r queries.ListThreadRow) bool { return !isNew(r.ID) && r.State == notice.Firing }) {
			return nil
		}
		told, err := noticeOf(notice.Firing, now, slices.DeleteFunc(rows, func(r queries.ListThreadRow) bool { return !isNew(r.ID) }))
		if err != nil {
			return err
		}
		told.Investigation.Result = results[told.Investigation.ID]
		return destination.Queue(ctx, q, to, told)
	})
}

// settle tells of the resolution, where the changed rows have left none firing.
func (t thread) settle(ctx context.Context, q *queries.Queries, now time.Time, changed func(uuid.UUID) bool) error {
	return t.eachDestination(changed, func(to outbox.Ref, rows []queries.ListThreadRow) error {
		if slices.ContainsFunc(rows, func(r queries.ListThreadRow) bool { return r.State == notice.Firing }) {
			return nil
		}
		if rows = slices.DeleteFunc(rows, func(r queries.ListThreadRow) bool { return r.State == Lapsed }); len(rows) == 0 {
			return nil
		}
		told, err := noticeOf(notice.Resolved, now, rows)
		if err != nil {
			return err
		}
		return destination.Queue(ctx, q, to, told)
	})
}

func noticeOf(state string, now time.Time, rows []queries.ListThreadRow) (notice.Notice, error) {
	told := notice.Notice{
		State: state, Timestamp: now, Instance: rows[0].Instance, More: max(len(rows)-mostGroupsTold, 0),
		Investigation: &notice.Investigation{ID: rows[0].ID},
	}
	err := json.Unmarshal(rows[0].Finding, &told.Investigation.Finding)
	for _, row := range rows[:len(rows)-told.More] {
		group := notice.Group{InvestigationID: row.ID}
		if row.EndedAt != nil {
			group.ResolvedAt = new(row.EndedAt.UTC().Truncate(time.Second))
		}
		err = cmp.Or(err, json.Unmarshal(row.Alert, &group.Alert))
		told.Alerts = append(told.Alerts, group)
	}
	return told, err
}
