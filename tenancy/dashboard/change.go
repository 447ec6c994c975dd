package dashboard

import (
	"context"
	"strconv"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
)

const maxDashboards = 500

// Change is one write to a dashboard. With a Body and no Seen it creates, and with neither Body nor Restore it deletes.
type Change struct {
	ID string `json:"id"`
	// Seen is the latest version that its author knew of. If there is a newer one, the change is refused.
	// A page leaves it out, and names its version as every form does.
	Seen int   `json:"seen,omitzero"`
	Body *Body `json:"body,omitzero"`
	// Restore is a version to copy as the newest. It also brings a deleted dashboard back.
	Restore int `json:"restore,omitzero"`
}

func (c Change) action() string {
	switch {
	case c.Restore != 0:
		return "dashboard.restore"
	case c.Body == nil:
		return "dashboard.delete"
	case c.Seen == 0:
		return "dashboard.create"
	}
	return "dashboard.update"
}

// Save makes a change that has no plan, and records it in the audit log.
func (s *Store) Save(ctx context.Context, who principal.Principal, at Place, change Change) (saved Dashboard, err error) {
	err = s.unplanned(ctx, who, at, func(q *queries.Queries, pass *mask.Pass) error {
		if saved, err = change.Apply(ctx, q, pass, who, at); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, change.action(), audit.Details{
			"instance": at.Instance.Name, "id": saved.ID, "name": saved.Name, "version": strconv.Itoa(saved.Version),
		})
	})
	return saved, err
}

// unplanned runs a write in a transaction of its own, unless a person would have to approve its plan.
func (s *Store) unplanned(
	ctx context.Context, who principal.Principal, at Place,
	write func(*queries.Queries, *mask.Pass) error,
) error {
	if err := mayWrite(who, at); err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		if err := plan.AdmitUnplanned(ctx, q, who, principal.DashboardsWrite, nil); err != nil {
			return err
		}
		pass, err := s.maskers.Begin(ctx, q, who.Org)
		if err != nil {
			return err
		}
		return write(q, pass)
	})
}

func mayWrite(who principal.Principal, at Place) error {
	if who.Org != at.Org || !who.MayUse(at.Instance.ID) {
		return fault.New(fault.Forbidden, "this %s may not use instance %q", who.Kind, at.Instance.Name)
	}
	if who.Has(principal.Admin) {
		return nil // it could make itself a token that writes dashboards
	}
	return who.Require(principal.DashboardsWrite)
}

// Apply makes the change within the transaction of a plan, which records it. It returns the version written or deleted.
func (c Change) Apply(
	ctx context.Context, q *queries.Queries, pass *mask.Pass, who principal.Principal, at Place,
) (Dashboard, error) {
	if err := mayWrite(who, at); err != nil {
		return Dashboard{}, err
	}
	saved, err := c.write(ctx, q, pass, who, at)
	if err != nil {
		return Dashboard{}, err
	}
	return saved, c.overtakePlans(ctx, q, at, saved)
}

func (c Change) write(
	ctx context.Context, q *queries.Queries, pass *mask.Pass, who principal.Principal, at Place,
) (Dashboard, error) {
	if c.Seen == 0 && c.Body != nil {
		return c.create(ctx, q, pass, who, at)
	}
	head, err := q.LockDashboard(ctx, at.Org, at.Instance.ID, typedID(c.ID))
	if db.IsMissing(err) {
		return Dashboard{}, notFound(at, c.ID)
	}
	if err != nil {
		return Dashboard{}, err
	}
	latest, err := readVersion(ctx, q, pass, head, int(head.Version))
	if err == nil && c.Seen == 0 {
		c.Seen, err = latest.Version, seen.Check(ctx, "the dashboard", strconv.Itoa(latest.Version))
	}
	switch {
	case err != nil:
		return Dashboard{}, err
	case latest.Version != c.Seen:
		return Dashboard{}, latest.SavedSince(c.Seen)
	case c.Restore != 0:
		earlier, err := readVersion(ctx, q, pass, head, c.Restore)
		if err != nil {
			return Dashboard{}, err
		}
		c.Body = &earlier.Written
	case head.DeletedAt != nil:
		return Dashboard{}, latest.deletedMeanwhile()
	case c.Body == nil:
		return latest, q.DeleteDashboard(ctx, at.Org, head.ID)
	}
	c.ID = head.ID
	if err := q.AdvanceDashboard(ctx, at.Org, c.ID, c.Body.Name); err != nil {
		return Dashboard{}, c.explain(err)
	}
	return c.addVersion(ctx, q, pass, who)
}

func (d Dashboard) deletedMeanwhile() error {
	return fault.New(fault.Conflict, "dashboard %q has been deleted meanwhile", d.Name)
}

// SavedSince is the refusal of a change whose author saw another version than this, the latest.
func (d Dashboard) SavedSince(known int) error {
	return fault.New(fault.Conflict, "dashboard %q is at version %d, saved by %q, and this change is to version %d",
		d.Name, d.Version, d.SavedBy, known).WithHint("Nothing was changed. Read it again, and make the change to that.")
}

func (c Change) create(
	ctx context.Context, q *queries.Queries, pass *mask.Pass, who principal.Principal, at Place,
) (Dashboard, error) {
	count, err := q.CountDashboards(ctx, at.Org, at.Instance.ID)
	if err != nil {
		return Dashboard{}, err
	}
	if count >= maxDashboards {
		return Dashboard{}, fault.Invalid("an instance can have %d dashboards", maxDashboards).WithHint("Delete one first.")
	}
	err = q.CreateDashboard(ctx, queries.CreateDashboardParams{OrgID: at.Org, InstanceID: at.Instance.ID, ID: c.ID, Name: c.Body.Name})
	if err != nil {
		return Dashboard{}, c.explain(err)
	}
	return c.addVersion(ctx, q, pass, who)
}

func (c Change) explain(err error) error {
	if db.IsDuplicate(err) {
		return NameTaken(c.Body.Name)
	}
	return err
}

// NameTaken is the refusal of a second dashboard with one name.
func NameTaken(name string) *fault.Error {
	return fault.New(fault.Conflict, "this instance already has a dashboard named %q", name).
		WithHint("Change that one, or choose another name.")
}

func (c Change) addVersion(
	ctx context.Context, q *queries.Queries, pass *mask.Pass, who principal.Principal,
) (Dashboard, error) {
	row, err := q.AddDashboardVersion(ctx, queries.AddDashboardVersionParams{
		OrgID: who.Org, DashboardID: c.ID, Version: narrow(c.Seen + 1), RestoredFrom: narrow(c.Restore),
		Name: c.Body.Name, Description: mask.Clean(c.Body.Description), Panels: narrow(c.Body.Panels),
		Definition: c.Body.Definition, Metadata: c.Body.Metadata, SavedBy: mask.Clean(who.Name),
	})
	return fromRow(pass, row), err
}
