package investigation

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

const (
	// mostInTurn bounds what a turn reads and writes at once.
	mostInTurn = 500
	// threadLife is how long after its first alert a message still stands for others. It is short, since
	// a sender never resolves an alert that was silenced, and that would hide all later ones.
	threadLife = 15 * time.Minute
)

// Turn is one replica's lease on the investigations of an instance, which Ref names.
type Turn struct {
	outbox.Ref
	lease uuid.UUID
}

// ClaimDue leases the instances whose oldest alert has waited for gather, in which a storm's others arrive.
func (s *Store) ClaimDue(ctx context.Context, gather, lease time.Duration) (turns []Turn, err error) {
	id := db.NewID()
	err = s.db.Background(ctx, func(q *queries.Queries) error {
		rows, err := q.ClaimInvestigations(ctx, queries.ClaimInvestigationsParams{
			Lease: id, LeaseSeconds: lease.Seconds(), GatherSeconds: gather.Seconds(), Most: outbox.MostClaimed,
		})
		for _, row := range rows {
			turns = append(turns, Turn{outbox.Ref{Org: row.OrgID, ID: row.InstanceID}, id})
		}
		return err
	})
	return turns, err
}

// Renew extends a turn's lease, and reports whether another replica has taken over.
func (s *Store) Renew(ctx context.Context, turn Turn, lease time.Duration) (lost bool, err error) {
	err = s.db.Background(ctx, func(q *queries.Queries) error {
		held, err := q.RenewInvestigationLease(ctx, queries.RenewInvestigationLeaseParams{
			OrgID: turn.Org, InstanceID: turn.ID, Lease: turn.lease, Seconds: lease.Seconds(),
		})
		lost = err == nil && held == 0
		return err
	})
	return lost, err
}

// Waiting is an alert that has no verdict yet.
type Waiting struct {
	ID         uuid.UUID
	ReceivedAt time.Time
	Alert      notice.Alert
	// Wanted is false if only the message is.
	Wanted bool
	// Team, unless nil, is the one as which it must be investigated.
	Team *principal.Team
}

// Waiting returns the oldest of a turn's instance.
func (s *Store) Waiting(ctx context.Context, turn Turn) (waiting []Waiting, err error) {
	err = s.db.InOrg(ctx, turn.Org, func(q *queries.Queries) error {
		teams, err := team.Read(ctx, q, turn.Org)
		if err != nil {
			return err
		}
		rows, err := q.ListWaitingInvestigations(ctx, turn.Org, turn.ID, mostInTurn)
		for _, row := range rows {
			one := Waiting{ID: row.ID, ReceivedAt: row.ReceivedAt, Wanted: row.Wanted, Team: teams.Actor(row.TeamID)}
			if err := json.Unmarshal(row.Alert, &one.Alert); err != nil {
				return err
			}
			waiting = append(waiting, one)
		}
		return err
	})
	return waiting, err
}

// Conclusion is what was found for an alert. It has been masked.
type Conclusion struct {
	ID uuid.UUID
	notice.Finding
	Result jsontext.Value
	// Env is the environment to which the investigation was narrowed, if any.
	Env      string
	HasInfra bool
	// Team is that of the alert.
	Team *principal.Team
}

// within keeps the threads of each team apart.
func (c Conclusion) within() string {
	if c.Team == nil {
		return ""
	}
	return c.Team.ID.String() + " "
}

// cause is empty unless later alerts can share the conclusion's message.
func (c Conclusion) cause() string {
	if c.Suspect == nil || c.Unlinked {
		return ""
	}
	return c.within() + fmt.Sprintf("%q %q", c.Suspect.Service, c.Env)
}

// likeness is the same for the conclusions of a turn that one message can stand for.
func (c Conclusion) likeness() string {
	switch {
	case c.Verdict == notice.NotAsked:
		return c.ID.String()
	case c.Suspect != nil:
		return c.within() + fmt.Sprintf("%q %q %v", c.Suspect.Service, c.Env, c.Unlinked)
	}
	return c.within() + c.Verdict
}

// Conclude stores a turn's conclusions with their messages, and gives up its lease. What still waits
// is due after the pause. An alert that another replica has concluded meanwhile is left alone.
func (s *Store) Conclude(ctx context.Context, turn Turn, now time.Time, conclusions []Conclusion, pause time.Duration) error {
	return s.db.InOrg(ctx, turn.Org, func(q *queries.Queries) error {
		if err := q.LockInvestigations(ctx, turn.Org); err != nil {
			return err
		}
		var order []uuid.UUID
		threads, joined := map[string]uuid.UUID{}, map[uuid.UUID]map[uuid.UUID]jsontext.Value{}
		for _, one := range conclusions {
			id, isKnown := threads[one.likeness()]
			var err error
			if !isKnown {
				if id, err = threadFor(ctx, q, turn, now, one); err != nil {
					return err
				}
			}
			if isFirst, err := conclude(ctx, q, turn, one, id); err != nil {
				return err
			} else if !isFirst {
				continue
			}
			if !isKnown {
				order, threads[one.likeness()], joined[id] = append(order, id), id, map[uuid.UUID]jsontext.Value{}
			}
			joined[id][one.ID] = one.Result
		}
		for _, id := range order {
			if err := tell(ctx, q, turn.Org, id, now, joined[id]); err != nil {
				return err
			}
		}
		return q.ReleaseInvestigationLease(ctx, queries.ReleaseInvestigationLeaseParams{
			OrgID: turn.Org, InstanceID: turn.ID, Lease: turn.lease, PauseSeconds: pause.Seconds(),
		})
	})
}

// threadFor returns the open thread of a conclusion's cause, or else its own id.
func threadFor(ctx context.Context, q *queries.Queries, turn Turn, now time.Time, c Conclusion) (uuid.UUID, error) {
	if c.cause() == "" || c.ByTime {
		return c.ID, nil
	}
	id, err := q.FindOpenThread(ctx, queries.FindOpenThreadParams{
		OrgID: turn.Org, InstanceID: turn.ID, Since: now.Add(-threadLife), Cause: c.cause(),
	})
	if db.IsMissing(err) {
		return c.ID, nil
	}
	return id, err
}

func conclude(ctx context.Context, q *queries.Queries, turn Turn, c Conclusion, thread uuid.UUID) (isFirst bool, err error) {
	row := queries.ConcludeInvestigationParams{
		OrgID: turn.Org, ID: c.ID, Verdict: c.Verdict, Result: c.Result, HasInfra: c.HasInfra, Thread: &thread, Cause: c.cause(),
	}
	if c.Suspect != nil {
		row.Suspect = c.Suspect.Service
	}
	if row.Finding, err = json.Marshal(c.Finding, jsontext.AllowInvalidUTF8(true)); err != nil {
		return false, err
	}
	count, err := q.ConcludeInvestigation(ctx, row)
	return count > 0, err
}

// tell also settles, as an alert may have resolved while it waited.
func tell(ctx context.Context, q *queries.Queries, org, id uuid.UUID, now time.Time, results map[uuid.UUID]jsontext.Value) error {
	shared, err := readThread(ctx, q, org, id)
	if err != nil {
		return err
	}
	if err := shared.announce(ctx, q, now, results); err != nil {
		return err
	}
	return shared.settle(ctx, q, now, func(id uuid.UUID) bool { _, isNew := results[id]; return isNew })
}
