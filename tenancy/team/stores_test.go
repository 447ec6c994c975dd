package team_test

import (
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/change"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
)

// as returns an access with all the scopes that the named team can have, or for no name all.
func (c company) as(t *testing.T, name string) access.Access {
	t.Helper()
	if name == "" {
		return c.open(t, c.org.Operator)
	}
	found, err := c.Teams.Get(t.Context(), c.org.Operator, name)
	must(t, err)
	return c.open(t, c.org.Operator.As(found.Actor()))
}

// alert sends the same group, whoever the sender is.
func (c company) alert(t *testing.T, from access.Access) string {
	t.Helper()
	group := investigation.Group{Key: "same", Members: []investigation.Member{{Alert: notice.Alert{Name: "Errors"}}}}
	receipt, err := from.Investigations().Receive(t.Context(), group, nil, time.Now())
	if err != nil || len(receipt.Started) != 1 {
		t.Fatalf("the receipt is %+v, %v", receipt, err)
	}
	return receipt.Started[0].String()
}

// A kept is a sort of thing that is stored for its maker's team.
type kept struct {
	make func(access.Access) (id string)
	list func(access.Access) (ids []string, err error)
	// uses are the ways to reach one by its id.
	uses []func(a access.Access, id string) error
}

func idsOf[T any](all []T, id func(T) string) (ids []string) {
	for _, one := range all {
		ids = append(ids, id(one))
	}
	return ids
}

func (c company) keptThings(t *testing.T) map[string]kept {
	ctx, now := t.Context(), time.Now()
	window := timespec.Range{Start: now.Add(-time.Hour), End: now.Add(time.Hour)}
	plans := func(a access.Access) access.Plans {
		return a.Plans("create_dashboard", principal.DashboardsWrite, []byte{0})
	}
	type uses = []func(access.Access, string) error
	events := func(key string) kept {
		return kept{
			make: func(a access.Access) string {
				report := change.Report{Details: change.Details{Service: "cart" + key}, Key: key}
				event, _, err := a.ChangeEvents().Record(ctx, report, now)
				must(t, err)
				return event.ID.String()
			},
			list: func(a access.Access) ([]string, error) {
				page, err := a.ChangeEvents().List(ctx, change.Filter{Window: window, Service: "cart" + key, Limit: 10})
				return idsOf(page.Events, func(e change.Event) string { return e.ID.String() }), err
			},
		}
	}
	return map[string]kept{
		"change events":              events(""),
		"change events with one key": events("run-1"),
		"names of change events": {
			make: func(a access.Access) string {
				details := change.Details{Service: "named", Name: "of_" + a.Principal().TeamName()}
				event, _, err := a.ChangeEvents().Record(ctx, change.Report{Details: details}, now)
				must(t, err)
				return event.Name
			},
			list: func(a access.Access) ([]string, error) { return a.ChangeEvents().Names(ctx, "named", window) },
		},
		"snapshots": {
			make: func(a access.Access) string {
				taken := dashboard.Snapshot{ID: uuid.NewString(), Content: jsontext.Value("{}"), ExpiresAt: window.End}
				must(t, a.Dashboards().SaveSnapshot(ctx, taken))
				return taken.ID
			},
			list: func(a access.Access) ([]string, error) {
				all, err := a.Dashboards().Snapshots(ctx, "")
				return idsOf(all, func(s dashboard.Snapshot) string { return s.ID }), err
			},
			uses: uses{
				func(a access.Access, id string) error { _, err := a.Dashboards().Snapshot(ctx, id); return err },
				func(a access.Access, id string) error {
					_, _, err := a.Dashboards().DescribeSnapshot(ctx, id)
					return err
				},
				func(a access.Access, id string) error { return a.Dashboards().DeleteSnapshot(ctx, id) },
			},
		},
		"plans": {
			make: func(a access.Access) string {
				made, err := plans(a).Create(ctx, plan.Whole{Shown: jsontext.Value("{}"), Change: jsontext.Value("{}")})
				must(t, err)
				_, err = plans(a).ApplyLocal(ctx, made.ID, func(access.Tx, plan.Whole) (jsontext.Value, error) {
					return jsontext.Value("{}"), nil
				})
				must(t, err)
				return made.ID.String()
			},
			list: func(a access.Access) ([]string, error) {
				all, _, err := a.AppliedPlans(ctx, window)
				return idsOf(all, func(p plan.Plan) string { return p.ID.String() }), err
			},
			uses: uses{func(a access.Access, id string) error { _, err := plans(a).Read(ctx, uuid.MustParse(id)); return err }},
		},
		"investigations": {
			make: func(a access.Access) string { return c.alert(t, a) },
			list: func(a access.Access) ([]string, error) {
				all, err := a.Everywhere().Investigations().List(ctx, investigation.Filter{Window: window, Limit: 10})
				return idsOf(all, func(i investigation.Investigation) string { return i.ID.String() }), err
			},
			uses: uses{func(a access.Access, id string) error { _, err := a.Investigations().Get(ctx, id); return err }},
		},
		"watches": {
			make: func(a access.Access) string {
				name := a.Principal().TeamName()
				return c.watchAs(t, "errors "+name, name).ID.String()
			},
			list: func(a access.Access) ([]string, error) {
				all, err := a.Everywhere().Watches().List(ctx)
				return idsOf(all, func(w watch.Watch) string { return w.ID.String() }), err
			},
			uses: uses{
				func(a access.Access, id string) error { _, err := a.Watches().Get(ctx, id); return err },
				func(a access.Access, id string) error { _, err := a.Watches().Events(ctx, id); return err },
			},
		},
	}
}

func (c company) stores(t *testing.T) {
	c.addLoki(t)
	admin, pay, ship := c.as(t, ""), c.as(t, "pay"), c.as(t, "ship")
	teamless := c.open(t, c.org.Operator.As(principal.NoTeam()))
	for name, thing := range c.keptThings(t) {
		admins, ships, own := thing.make(admin), thing.make(ship), thing.make(pay)
		wantListed := func(a access.Access, want ...string) {
			got, err := thing.list(a)
			if err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s: team %q lists %q, want %q: %v", name, a.Principal().TeamName(), got, want, err)
			}
		}
		wantListed(admin, admins, ships, own)
		wantListed(pay, own)
		wantListed(teamless)
		for i, use := range thing.uses {
			for _, foreign := range []string{admins, ships} {
				if err := use(pay, foreign); !fault.Is(err, fault.NotFound) {
					t.Errorf("%s: use %d of another's gives %v", name, i, err)
				}
			}
			if err := use(pay, own); err != nil {
				t.Errorf("%s: use %d of its own gives %v", name, i, err)
			}
		}
	}

	_, err := pay.DropRules().List(t.Context())
	wantFault(t, err, fault.Forbidden, "not open to a team")
	_, err = pay.DropRules().Fetches(t.Context())
	wantFault(t, err, fault.Forbidden, "not open to a team")
	wantFault(t, teamless.Dashboards().SaveSnapshot(t.Context(), dashboard.Snapshot{}), fault.Forbidden, "lacks the scope")
	for from, to := range map[string]string{"": "pay", "pay": "", "ship": "pay"} {
		id := c.watchAs(t, "moved from "+from, from).ID.String()
		_, err = c.Watches.Update(t.Context(), c.org.Operator, id, watch.Settings{Team: &to})
		wantFault(t, err, fault.InvalidArgument, "cannot be changed")
	}
}
