// Package plan keeps what dry runs showed, and sees that each is applied at most once, by whoever asked for it.
package plan

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/mailqueue"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
)

const (
	// Life is how long a plan can be applied, from its dry run or from its approval.
	Life = 15 * time.Minute
	// MostOpen is how many undecided plans one credential keeps. A further one replaces its oldest.
	MostOpen = 100
	// keepOpen is how long a plan that nobody decided or applied stays in the history.
	keepOpen = 24 * time.Hour
)

// Status says where a plan stands.
type Status string

// The statuses. All but the first three are final, except that Applying becomes one of the last three.
const (
	Ready         Status = "ready"
	NeedsApproval Status = "needs_approval"
	Approved      Status = "approved"
	Rejected      Status = "rejected"
	Expired       Status = "expired"
	Applying      Status = "applying"
	Applied       Status = "applied"
	Failed        Status = "failed"
	// Unknown is a remote write that was sent, and whose outcome nobody saw.
	Unknown Status = "unknown"
	// Stale was never run, and cannot be: its target has changed, or its asker may no longer apply it.
	Stale Status = "stale"
)

// open is the stored state of a plan that is Ready or NeedsApproval, by the policy of the moment.
const open = "open"

// Pending reports whether the plan may still be applied.
func (s Status) Pending() bool { return s == Ready || s == NeedsApproval || s == Approved }

// Plan is the heading of a plan.
type Plan struct {
	ID        uuid.UUID       `json:"id"`
	Instance  string          `json:"instance"`
	Tool      string          `json:"tool"`
	Scope     principal.Scope `json:"scope"`
	Summary   string          `json:"summary"`
	Status    Status          `json:"status"`
	ActorKind principal.Kind  `json:"actor_kind"`
	ActorName string          `json:"actor_name"`
	CreatedAt time.Time       `json:"created_at"`
	// Risks are the reasons, as sentences, for which a person should look before it is applied.
	Risks []string `json:"risks,omitempty"`
	// ExpiresAt is set while the plan is pending, and once it has expired.
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	DecidedBy string     `json:"decided_by,omitempty"`
	DecidedAt *time.Time `json:"decided_at,omitempty"`
	// Reason is why it was rejected, or is stale.
	Reason    string     `json:"reason,omitempty"`
	AppliedAt *time.Time `json:"applied_at,omitempty"`
}

// Whole is a plan with its contents.
type Whole struct {
	Plan
	// Difference is a unified diff without its heading.
	Difference string
	// Shown is the result of the dry run, and Outcome that of applying it, if there is one.
	Shown, Outcome jsontext.Value
	// Change is all that applying needs.
	Change jsontext.Value
}

// Request is a call of a write tool. A plan can be applied only by a request equal to its dry run's.
type Request struct {
	Who      principal.Principal
	Instance uuid.UUID
	Tool     string
	Scope    principal.Scope
	// Arguments is a digest of them.
	Arguments []byte
}

// Store keeps plans and the approval policy.
type Store struct {
	db      *db.DB
	maskers *org.Maskers
	// mail is nil if the server sends none.
	mail *mailqueue.Queue
}

// MailThrough has the admins told of each plan that awaits approval.
func (s *Store) MailThrough(queue *mailqueue.Queue) { s.mail = queue }

// NewStore returns a store.
func NewStore(database *db.DB, maskers *org.Maskers) *Store {
	return &Store{db: database, maskers: maskers}
}

// Create stores a dry run's summary, risks, difference, result and change, and returns the plan's
// id, status and expiry.
func (s *Store) Create(ctx context.Context, request Request, draft Whole) (Plan, error) {
	who, made := request.Who, Plan{ID: db.NewID()}
	err := s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		policy, err := readPolicy(ctx, q, who.Org)
		if err != nil {
			return err
		}
		expires, err := q.CreatePlan(ctx, queries.CreatePlanParams{
			OrgID: who.Org, ID: made.ID, InstanceID: request.Instance, Tool: request.Tool, Scope: string(request.Scope),
			ActorKind: string(who.Kind), ActorID: who.ID, ActorName: who.Name, ArgumentsHash: request.Arguments, TeamID: who.TeamID(),
			Summary: mask.Clean(draft.Summary), Difference: mask.Clean(draft.Difference), Shown: draft.Shown, Change: draft.Change,
			Risks: append([]string{}, draft.Risks...), LifeSeconds: Life.Seconds(), // never NULL: see risksOf
		})
		if err != nil {
			return err
		}
		made.Status = statusOf(open, false, policy.Requires(request.Scope, draft.Risks))
		made.ExpiresAt = inUTC(&expires)
		if made.Status == NeedsApproval {
			if err := s.mail.AddPlan(ctx, q, who.Org, made.ID); err != nil {
				return err
			}
		}
		return q.TrimOpenPlans(ctx, who.Org, who.ID, MostOpen)
	})
	return made, err
}

// Expire deletes the plans made before a time, and sooner those that nobody decided or applied.
func (s *Store) Expire(ctx context.Context, org uuid.UUID, before time.Time) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		if err := q.ExpirePlans(ctx, org, time.Now().Add(-keepOpen), before); err != nil {
			return err
		}
		return q.EmptyLapsedPlans(ctx, org) // a change may hold a snapshot's telemetry
	})
}

// ParseID reads the id of a plan.
func ParseID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return id, fault.New(fault.NotFound, "there is no plan %.60q", text)
	}
	return id, nil
}

func statusOf(state string, lapsed, needsApproval bool) Status {
	switch status := Status(state); {
	case status == Applying && lapsed:
		return Unknown
	case (state == open || status == Approved) && lapsed:
		return Expired
	case state == open && needsApproval:
		return NeedsApproval
	case state == open:
		return Ready
	default:
		return status
	}
}

// risksOf does not take a rule for harmless because the replica that planned it was too old to ask.
func risksOf(row queries.ListPlansRow) []string {
	if row.Risks == nil && row.Tool == "add_drop_rule" && row.State == open {
		return []string{"An earlier release made this plan, and did not look for risks."}
	}
	return row.Risks
}

func headingOf(row queries.ListPlansRow, policy Policy, obstacle string) Plan {
	scope, risks := principal.Scope(row.Scope), risksOf(row)
	status := statusOf(row.State, row.Lapsed, policy.Requires(scope, risks))
	if status == Failed && row.AppliedAt == nil {
		status = Stale
	} else if status.Pending() && obstacle != "" {
		status, row.Reason = Stale, obstacle
	}
	heading := Plan{
		ID: row.ID, Instance: row.Instance, Tool: row.Tool, Scope: scope, Summary: row.Summary,
		Status: status, Risks: risks, ActorKind: principal.Kind(row.ActorKind), ActorName: row.ActorName,
		CreatedAt: *inUTC(&row.CreatedAt), DecidedBy: row.DecidedBy, DecidedAt: inUTC(row.DecidedAt), Reason: row.Reason,
		AppliedAt: inUTC(row.AppliedAt),
	}
	if heading.Status.Pending() || heading.Status == Expired {
		heading.ExpiresAt = inUTC(&row.ExpiresAt)
	}
	return heading
}

func inUTC(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.UTC().Truncate(time.Second))
}

func noPlan(id uuid.UUID) error { return fault.New(fault.NotFound, "there is no plan %s", id) }

// lock reads a plan, and holds it until the transaction ends.
func (s *Store) lock(
	ctx context.Context, q *queries.Queries, org, id uuid.UUID,
) (Whole, queries.Plan, error) {
	found, err := q.LockPlan(ctx, org, id)
	if db.IsMissing(err) {
		return Whole{}, queries.Plan{}, noPlan(id)
	} else if err != nil {
		return Whole{}, queries.Plan{}, err
	}
	pass, err := s.maskers.Begin(ctx, q, org)
	if err != nil {
		return Whole{}, queries.Plan{}, err
	}
	reasons, err := obstacles(ctx, q, org, &id)
	if err != nil {
		return Whole{}, queries.Plan{}, err
	}
	policy, err := readPolicy(ctx, q, org)
	row := found.Plan
	heading := headingOf(queries.ListPlansRow{
		ID: row.ID, Instance: found.Instance, Tool: row.Tool, Scope: row.Scope, ActorKind: row.ActorKind, ActorName: row.ActorName,
		Summary: row.Summary, State: row.State, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, DecidedBy: row.DecidedBy,
		DecidedAt: row.DecidedAt, Reason: row.Reason, AppliedAt: row.AppliedAt, Risks: row.Risks,
		Lapsed: found.Lapsed,
	}, policy, reasons[id])
	whole := Whole{Plan: heading, Difference: row.Difference, Shown: row.Shown,
		Outcome: row.Outcome, Change: row.Change}
	return whole.masked(pass), row, err
}
