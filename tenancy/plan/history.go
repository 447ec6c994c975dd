package plan

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// MaxPage is the most plans that one page holds.
const MaxPage = 200

// Part narrows a list of plans.
type Part string

// The parts.
const (
	All     Part = ""
	Pending Part = "pending"
	Past    Part = "past"
)

// List returns to an admin up to most plans, newest first, and the cursor of the older ones if there are any.
func (s *Store) List(ctx context.Context, who principal.Principal, part Part, cursor string, most int) (plans []Plan, next string, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, "", err
	}
	if most < 1 || most > MaxPage {
		return nil, "", fault.Invalid("limit is %d; it must be from 1 to %d", most, MaxPage)
	}
	before := uuid.Max
	if cursor != "" {
		if before, err = uuid.Parse(cursor); err != nil {
			return nil, "", fault.Invalid("cursor is not the next of an earlier page")
		}
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		policy, err := readPolicy(ctx, q, who.Org)
		if err != nil {
			return err
		}
		pass, err := s.maskers.Begin(ctx, q, who.Org)
		if err != nil {
			return err
		}
		reasons, err := obstacles(ctx, q, who.Org, nil)
		if err != nil {
			return err
		}
		rows, err := q.ListPlans(ctx, queries.ListPlansParams{
			OrgID: who.Org, Before: before, Part: string(part), Obstructed: slices.Collect(maps.Keys(reasons)),
			Most: int32(most) + 1, //nolint:gosec // checked above
		})
		if len(rows) > most {
			rows, next = rows[:most], rows[most-1].ID.String()
		}
		for _, row := range rows {
			plans = append(plans, headingOf(row, policy, reasons[row.ID]).masked(pass))
		}
		return err
	})
	return plans, next, err
}

// Awaiting counts, for an admin, the plans that need a person's approval.
func (s *Store) Awaiting(ctx context.Context, who principal.Principal) (count int, err error) {
	for cursor := ""; ; {
		var plans []Plan
		if plans, cursor, err = s.List(ctx, who, Pending, cursor, MaxPage); err != nil {
			return 0, err
		}
		for _, one := range plans {
			if one.Status == NeedsApproval {
				count++
			}
		}
		if cursor == "" {
			return count, nil
		}
	}
}

// Get returns a plan to an admin.
func (s *Store) Get(ctx context.Context, who principal.Principal, id uuid.UUID) (found Whole, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Whole{}, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		found, _, err = s.lock(ctx, q, who.Org, id)
		return err
	})
	return found, err
}

// AppliedBetween returns up to MaxPage of an instance's plans that took effect in a span of time, or may have,
// newest first. Only their ID, Tool, Scope, Summary, Status, ActorName and AppliedAt are set.
// A team gets only those that were made as it.
func (s *Store) AppliedBetween(
	ctx context.Context, who principal.Principal, instance uuid.UUID, since, until time.Time,
) (plans []Plan, err error) {
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		rows, err := q.ListAppliedPlans(ctx, queries.ListAppliedPlansParams{
			OrgID: who.Org, TeamID: who.TeamID(), InstanceID: instance, Since: since, Until: until, Most: MaxPage,
		})
		for _, row := range rows {
			plans = append(plans, Plan{
				ID: row.ID, Tool: row.Tool, Scope: principal.Scope(row.Scope), Summary: row.Summary,
				Status: statusOf(row.State, true, false), ActorName: row.ActorName, AppliedAt: inUTC(&row.AppliedAt),
			})
		}
		return err
	})
	return plans, err
}
