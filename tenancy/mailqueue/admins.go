package mailqueue

import (
	"context"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
)

// An agent may repeat a dry run without end. The console lists the plans beyond these.
const plansPerWindow, planWindow = 5, 15 * time.Minute

// AddPlan tells an organisation's admins of a plan that awaits approval.
func (m *Queue) AddPlan(ctx context.Context, q *queries.Queries, org, plan uuid.UUID) error {
	if m == nil {
		return nil
	}
	allowed, err := Allowance{"plans of " + org.String(), plansPerWindow, planWindow}.Take(ctx, q)
	if !allowed {
		return err
	}
	return m.addForAdmins(ctx, q, Letter{Topic: Plan, Org: org, About: plan})
}

// WarnOfTokens tells an organisation's admins if a token has newly come close to its expiry.
func (m *Queue) WarnOfTokens(ctx context.Context, org uuid.UUID, now time.Time) error {
	if m == nil {
		return nil
	}
	return m.db.InOrg(ctx, org, func(q *queries.Queries) error {
		expiring, err := q.ListExpiringTokens(ctx, org, now)
		if err != nil || len(expiring) == 0 {
			return err
		}
		ids := make([]uuid.UUID, len(expiring))
		for i, one := range expiring {
			ids[i] = one.ID
		}
		if added, err := q.NoteTokenWarnings(ctx, org, ids); err != nil || added == 0 {
			return err
		}
		return m.addForAdmins(ctx, q, Letter{Topic: Tokens, Org: org})
	})
}

// addForAdmins gives each a letter of their own, so that one bad mailbox holds up no other.
func (m *Queue) addForAdmins(ctx context.Context, q *queries.Queries, letter Letter) error {
	admins, err := q.ListMailedAdmins(ctx, letter.Org)
	if err != nil {
		return err
	}
	for _, admin := range admins {
		letter.Person = admin.ID
		if err := m.Add(ctx, q, letter); err != nil {
			return err
		}
	}
	return nil
}

// AdminAddress returns where a letter to an admin goes, or nothing if they are one no longer.
func (m *Queue) AdminAddress(ctx context.Context, letter Letter) (address string, err error) {
	err = m.db.InOrg(ctx, letter.Org, func(q *queries.Queries) error {
		admins, err := q.ListMailedAdmins(ctx, letter.Org)
		for _, admin := range admins {
			if admin.ID == letter.Person {
				address = admin.Email
			}
		}
		return err
	})
	return address, err
}

// Expiring is a token that is about to expire.
type Expiring struct {
	Name string
	At   time.Time
}

// ExpiringTokens lists those of an organisation, soonest first.
func (m *Queue) ExpiringTokens(ctx context.Context, org uuid.UUID, now time.Time) (all []Expiring, err error) {
	err = m.db.InOrg(ctx, org, func(q *queries.Queries) error {
		rows, err := q.ListExpiringTokens(ctx, org, now)
		for _, row := range rows {
			all = append(all, Expiring{row.Name, row.ExpiresAt})
		}
		return err
	})
	return all, err
}
