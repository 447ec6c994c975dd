package access

import (
	"context"

	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/principal"
)

// Dashboards is the caller's view of the instance's dashboards and snapshots. All teams share the
// dashboards, which run as their viewer. A team sees the snapshots that were taken as it.
type Dashboards struct{ access Access }

// Dashboards returns that view.
func (a Access) Dashboards() Dashboards { return Dashboards{a} }

func (a Access) place() dashboard.Place {
	return dashboard.Place{Org: a.who.Org, Instance: a.instance, Team: a.Team()}
}

// mayRead lets in whoever may change dashboards too. A definition holds no telemetry.
func (d Dashboards) mayRead() error {
	return d.access.permitTeams(principal.TelemetryRead, principal.DashboardsWrite, principal.Admin)
}

func (d Dashboards) mayWrite() error {
	return d.access.permitTeams(principal.DashboardsWrite, principal.Admin)
}

// List returns the dashboards by name, and apart from them the deleted ones that can be restored.
func (d Dashboards) List(ctx context.Context) (present, deleted []dashboard.Dashboard, err error) {
	if err := d.mayRead(); err != nil {
		return nil, nil, err
	}
	return d.access.stores.Dashboards.List(ctx, d.access.place())
}

// Definitions returns the dashboards with only their ID and Written, to see what they query.
func (d Dashboards) Definitions(ctx context.Context) ([]dashboard.Dashboard, error) {
	if err := d.mayRead(); err != nil {
		return nil, err
	}
	return d.access.stores.Dashboards.Definitions(ctx, d.access.place())
}

// Get returns the dashboard of an id or a name. Version 0 is the latest, which a deleted one lacks.
func (d Dashboards) Get(ctx context.Context, id string, version int) (dashboard.Dashboard, error) {
	if err := d.mayRead(); err != nil {
		return dashboard.Dashboard{}, err
	}
	return d.access.stores.Dashboards.Get(ctx, d.access.place(), id, version)
}

// Versions lists up to most versions of a dashboard, deleted or not, newest first. Unless before
// is 0, they are older than that one.
func (d Dashboards) Versions(
	ctx context.Context, id string, before, most int,
) ([]dashboard.Dashboard, error) {
	if err := d.mayRead(); err != nil {
		return nil, err
	}
	return d.access.stores.Dashboards.Versions(ctx, d.access.place(), id, before, most)
}

// Snapshots lists those of a dashboard without their data, newest first; for no id, those of all.
func (d Dashboards) Snapshots(ctx context.Context, id string) ([]dashboard.Snapshot, error) {
	if err := d.mayRead(); err != nil {
		return nil, err
	}
	return d.access.stores.Dashboards.Snapshots(ctx, d.access.place(), id)
}

// Snapshot returns one with its data, which is telemetry.
func (d Dashboards) Snapshot(ctx context.Context, id string) (dashboard.Snapshot, error) {
	if err := d.access.permitTeams(principal.TelemetryRead); err != nil {
		return dashboard.Snapshot{}, err
	}
	return d.access.stores.Dashboards.Snapshot(ctx, d.access.place(), id)
}

// DescribeSnapshot returns one with the size of its data in place of the data, for a caller who
// may delete it and yet not read it.
func (d Dashboards) DescribeSnapshot(
	ctx context.Context, id string,
) (found dashboard.Snapshot, bytes int, err error) {
	if err := d.mayRead(); err != nil {
		return dashboard.Snapshot{}, 0, err
	}
	found, err = d.access.stores.Dashboards.Snapshot(ctx, d.access.place(), id)
	bytes, found.Content = len(found.Content), nil
	return found, bytes, err
}

// Save makes a change with no plan, unless a person would have to approve it.
func (d Dashboards) Save(ctx context.Context, change dashboard.Change) (dashboard.Dashboard, error) {
	if err := d.mayWrite(); err != nil {
		return dashboard.Dashboard{}, err
	}
	return d.access.stores.Dashboards.Save(ctx, d.access.who, d.access.place(), change)
}

// SaveSnapshot stores a snapshot with no plan, unless a person would have to approve it.
func (d Dashboards) SaveSnapshot(ctx context.Context, taken dashboard.Snapshot) error {
	if err := d.mayWrite(); err != nil {
		return err
	}
	return d.access.stores.Dashboards.SaveSnapshot(ctx, d.access.who, d.access.place(), taken)
}

// DeleteSnapshot deletes a snapshot with no plan, unless a person would have to approve it.
func (d Dashboards) DeleteSnapshot(ctx context.Context, id string) error {
	if err := d.mayWrite(); err != nil {
		return err
	}
	return d.access.stores.Dashboards.DeleteSnapshot(ctx, d.access.who, d.access.place(), id)
}
