package dashboards

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/principal"
)

var listSnapshots = tool.Read(tool.Spec{
	Name:        "list_dashboard_snapshots",
	Summary:     "A dashboard's snapshots",
	Scope:       principal.TelemetryRead,
	InInstance:  true,
	Description: "Lists a dashboard's snapshots, newest first, without their data.",
	Example:     listSnapshotsIn{ID: overview.ID},
}, runListSnapshots)

var getSnapshot = tool.Read(tool.Spec{
	Name:        "get_dashboard_snapshot",
	Summary:     "One snapshot with its data",
	Scope:       principal.TelemetryRead,
	InInstance:  true,
	Description: "Gets a snapshot: the definition, window, variables and panel data as they were when it was taken.",
	Example:     getSnapshotIn{ID: exampleID},
}, runGetSnapshot)

type listSnapshotsIn struct {
	tool.Page
	ID string `json:"dashboard_id" alias:"id" jsonschema:"Id or name of the dashboard"`
}

type listSnapshotsOut struct {
	Snapshots []snapshot `json:"snapshots"`
}

type snapshot struct {
	ID               string    `json:"id,omitempty" jsonschema:"Absent until it is created"`
	Name             string    `json:"name"`
	DashboardID      string    `json:"dashboard_id"`
	DashboardVersion int       `json:"dashboard_version,omitzero"`
	Window           window    `json:"window"`
	CreatedBy        string    `json:"created_by,omitempty"`
	CreatedAt        time.Time `json:"created_at,omitzero"`
	ExpiresAt        time.Time `json:"expires_at"`
}

type window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

func snapshotOf(stored dashboard.Snapshot) snapshot {
	return snapshot{
		ID: stored.ID, Name: stored.Name, DashboardID: stored.DashboardID, DashboardVersion: stored.DashboardVersion,
		Window: window{stored.Start, stored.End}, ExpiresAt: stored.ExpiresAt,
		CreatedBy: stored.CreatedBy, CreatedAt: stored.CreatedAt.Truncate(time.Second),
	}
}

func runListSnapshots(ctx context.Context, call *tool.Call, in listSnapshotsIn) (listSnapshotsOut, error) {
	id := overview.ID
	var missing error
	if !overview.Is(in.ID) {
		var found dashboard.Dashboard
		found, missing = findStored(ctx, call, in.ID, 0)
		id = found.ID
		if fault.Is(missing, fault.NotFound) {
			id = in.ID // snapshots outlive their dashboard
		} else if missing != nil {
			return listSnapshotsOut{}, missing
		}
	}
	stored, err := call.Access().Dashboards().Snapshots(ctx, id)
	if err != nil {
		return listSnapshotsOut{}, err
	}
	if len(stored) == 0 {
		call.Hint("This dashboard has no snapshots, or they have expired.")
		return listSnapshotsOut{}, missing
	}
	all := make([]snapshot, len(stored))
	for i, one := range stored {
		all[i] = snapshotOf(one)
	}
	return tool.Paged(call, all, 0, len(all), func(page []snapshot) listSnapshotsOut { return listSnapshotsOut{page} })
}

type getSnapshotIn struct {
	tool.Page
	ID string `json:"id" alias:"snapshot_id" jsonschema:"Id of the snapshot"`
}

type getSnapshotOut struct {
	Snapshot  snapshot        `json:"snapshot"`
	Variables tool.Object     `json:"variables" jsonschema:"By name, a text, or a list of several"`
	Dashboard tool.Object     `json:"dashboard" jsonschema:"The definition, with the panels of this page"`
	Panels    []panelData     `json:"panels" jsonschema:"The data of those panels, in the same order"`
	Changes   *panels.Changes `json:"changes,omitempty" jsonschema:"The change events that the charts mark, on the first page"`
}

type panelData struct {
	Name    string         `json:"name"`
	Status  panels.Status  `json:"status"`
	Queries jsontext.Value `json:"queries" jsonschema:"A list of name, status, and data with series, lines, traces or rows"`

	isCut bool
}

func runGetSnapshot(ctx context.Context, call *tool.Call, in getSnapshotIn) (getSnapshotOut, error) {
	first := 0
	if err := call.Resume(&first); err != nil {
		return getSnapshotOut{}, err
	}
	stored, err := call.Access().Dashboards().Snapshot(ctx, in.ID)
	if err != nil {
		return getSnapshotOut{}, err
	}
	frozen, err := panels.Thaw(ctx, stored, call.Access().Masker())
	if err != nil {
		return getSnapshotOut{}, err
	}
	link(call, "/snapshots/"+stored.ID)
	first = min(first, len(frozen.Panels))
	rest := make([]panelData, len(frozen.Panels)-first)
	for i := range rest {
		// Half is left for the definition and the notes.
		if rest[i], err = dataWithin(call.Budget()/2, frozen.Panels[first+i]); err != nil {
			return getSnapshotOut{}, err
		}
		rest[i].Name = frozen.Definition.Panels[first+i].Name
	}
	variables, err := json.Marshal(frozen.Values, json.Deterministic(true))
	if err != nil {
		return getSnapshotOut{}, err
	}
	if first > 0 {
		frozen.Changes = nil
	} else if frozen.Changes != nil {
		changesWithin(call, call.Budget()/4, frozen.Changes)
	}
	return tool.Fit(call, len(rest), func(n int, sheet *tool.Sheet) getSnapshotOut {
		if n < len(rest) {
			sheet.Next(first + n)
			sheet.Hint("These are panels %d to %d of %d. For the rest, set cursor to next.", first+1, first+n, len(frozen.Panels))
		}
		for _, panel := range rest[:n] {
			if panel.isCut {
				sheet.Truncate("Where a query is marked truncated, it has only its first items. link may show more.")
			}
		}
		return getSnapshotOut{
			snapshotOf(stored), tool.Object(variables), somePanels(frozen.Definition, first, n), rest[:n], frozen.Changes,
		}
	})
}

// changesWithin drops the older events until the rest take at most so many bytes.
func changesWithin(call *tool.Call, most int, changes *panels.Changes) {
	for len(changes.Events) > 1 {
		if encoded, err := json.Marshal(changes); err != nil || len(encoded) <= most {
			return
		}
		changes.Events = changes.Events[:len(changes.Events)/2]
		call.Truncate("changes has only the newest events. link shows them all.")
	}
}

// dataWithin drops items of a panel's queries until it takes at most so many bytes, or each has only one.
func dataWithin(most int, panel panels.Panel) (data panelData, err error) {
	data.Status = panel.Status()
	for shrunk := true; shrunk; {
		if data.Queries, err = json.Marshal(panel, json.Deterministic(true)); err != nil || len(data.Queries) <= most {
			break
		}
		shrunk = false
		for i := range panel {
			shrunk = panel[i].Halve() || shrunk
		}
		data.isCut = data.isCut || shrunk
	}
	return data, err
}
