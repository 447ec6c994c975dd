package dashboards

import (
	"context"
	"fmt"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/principal"
)

var createSnapshot = tool.WriteLocal(tool.Spec{
	Name:       "create_dashboard_snapshot",
	Summary:    "Freezes a dashboard's data",
	Scope:      principal.DashboardsWrite,
	AlsoScopes: []principal.Scope{principal.TelemetryRead},
	Description: "Freezes a dashboard with its data over a window, by default its time_range, " +
		"for members to see after the backends have dropped it. The dry run reads the data, and applying stores just that.",
	Example: createSnapshotIn{ID: overview.ID, Name: "Payments outage", Window: tool.Window{Start: "-30m"}},
}, draftSnapshot, applySnapshot)

var deleteSnapshot = tool.WriteLocal(tool.Spec{
	Name:        "delete_dashboard_snapshot",
	Summary:     "Deletes a snapshot",
	Scope:       principal.DashboardsWrite,
	Description: "Deletes a snapshot and its data for good.",
	Example:     deleteSnapshotIn{ID: exampleID},
}, draftDeleteSnapshot, applyDeleteSnapshot)

type createSnapshotIn struct {
	ID      string `json:"dashboard_id" alias:"id" jsonschema:"Id or name of the dashboard"`
	Name    string `json:"name,omitempty" jsonschema:"Default: the dashboard's, with the window's end"`
	Expires string `json:"expires,omitempty" alias:"expires_at" jsonschema:"A length or a time, within 90d (default 7d)"`
	tool.Window
	choices
	tool.Plan
}

type deleteSnapshotIn struct {
	ID string `json:"id" alias:"snapshot_id" jsonschema:"Id of the snapshot"`
	tool.Plan
}

type snapshotOut struct {
	tool.Planned
	Snapshot  snapshot `json:"snapshot"`
	SizeBytes int      `json:"size_bytes"`
	checked
}

type snapshotDraft = tool.Draft[dashboard.Snapshot, snapshotOut]

func draftSnapshot(ctx context.Context, call *tool.Call, in createSnapshotIn) (snapshotDraft, error) {
	// The database judges expiry by the wall clock.
	expires, err := panels.ParseExpiry(in.Expires, time.Now())
	if err != nil {
		return snapshotDraft{}, err
	}
	_, definition, err := find(ctx, call, in.ID, 0, in.Range())
	if err != nil {
		return snapshotDraft{}, err
	}
	values, err := in.of(definition)
	if err != nil {
		return snapshotDraft{}, err
	}
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	look := reading(call, windowOf(call, in.Window, definition), values)
	look.ShowsChanges = !definition.Changes().Hidden
	taken, outcomes, err := look.Freeze(ctx, definition, in.Name, expires)
	if err != nil {
		return snapshotDraft{}, err
	}
	shown := snapshotOut{Snapshot: snapshotOf(taken), SizeBytes: len(taken.Content), checked: judge(definition, outcomes)}
	shown.Snapshot.ID = ""
	if shown.Counts[panels.Failed] > 0 {
		call.Warn("A panel whose status is error is frozen without its data.")
	}
	summary := fmt.Sprintf("Take snapshot %q of dashboard %q", taken.Name, definition.Name)
	return snapshotDraft{Change: taken, Shown: shown, Summary: summary}, nil
}

func applySnapshot(ctx context.Context, call *tool.Call, tx access.Tx, taken dashboard.Snapshot) (snapshotOut, error) {
	link(call, "/snapshots/"+taken.ID)
	err := tx.AddSnapshot(ctx, taken)
	return snapshotOut{Snapshot: snapshotOf(taken), SizeBytes: len(taken.Content)}, err
}

// deletion is what is known of a snapshot that is to go. Snapshots never change, so that is enough.
type deletion struct {
	Snapshot  snapshot `json:"snapshot"`
	SizeBytes int      `json:"size_bytes"`
}

func (d deletion) out() snapshotOut { return snapshotOut{Snapshot: d.Snapshot, SizeBytes: d.SizeBytes} }

func draftDeleteSnapshot(ctx context.Context, call *tool.Call, in deleteSnapshotIn) (tool.Draft[deletion, snapshotOut], error) {
	stored, size, err := call.Access().Dashboards().DescribeSnapshot(ctx, in.ID)
	change := deletion{Snapshot: snapshotOf(stored), SizeBytes: size}
	link(call, "/snapshots/"+stored.ID)
	return tool.Draft[deletion, snapshotOut]{Change: change, Shown: change.out(), Summary: fmt.Sprintf("Delete snapshot %q", stored.Name)}, err
}

func applyDeleteSnapshot(ctx context.Context, _ *tool.Call, tx access.Tx, change deletion) (snapshotOut, error) {
	return change.out(), tx.RemoveSnapshot(ctx, change.Snapshot.ID)
}
