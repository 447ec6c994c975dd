package dashboards

import (
	"cmp"
	"context"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

var getDashboard = tool.Read(tool.Spec{
	Name:        "get_dashboard",
	Summary:     "A dashboard's definition",
	Scope:       principal.TelemetryRead,
	ListedWith:  principal.DashboardsWrite,
	InInstance:  true,
	Description: "Gets a dashboard's definition, ready to change and save.",
	Example:     getIn{ID: overview.ID},
}, runGet)

type getIn struct {
	tool.Page
	ID      string `json:"id" alias:"dashboard_id,name" jsonschema:"Id or name"`
	Version int    `json:"version,omitempty" min:"1" jsonschema:"An earlier one"`
	// Start and End are where the built-in dashboard looks for conventions if the recent past is empty.
	Start string `json:"start,omitempty" hidden:"true"`
	End   string `json:"end,omitempty" hidden:"true"`
}

type getOut struct {
	Dashboard     tool.Object `json:"dashboard" jsonschema:"The definition, with its id and version"`
	Metadata      tool.Object `json:"metadata,omitzero"`
	BuiltIn       bool        `json:"built_in,omitzero" jsonschema:"It is read-only"`
	LatestVersion int         `json:"latest_version,omitzero" jsonschema:"Set if this is an earlier one"`
	SavedBy       string      `json:"saved_by,omitempty"`
	SavedAt       time.Time   `json:"saved_at,omitzero"`

	// whole is the definition with all of its panels, for Caller.Overview.
	whole board.Definition
}

// page is where a cursor goes on. It holds the version, so that the pages are all of one.
type page struct {
	Version int `json:"v"`
	Panel   int `json:"p"`
}

func (in getIn) window(call *tool.Call) (timespec.Range, error) {
	end, endErr := timespec.ParsePast(cmp.Or(in.End, "now"), call.Now())
	start, startErr := timespec.ParsePast(cmp.Or(in.Start, "-1h"), end)
	if cmp.Or(startErr, endErr) != nil || !start.Before(end) {
		return timespec.Range{}, fault.Invalid("start and end must be times, in that order")
	}
	return timespec.Range{Start: start, End: end}, nil
}

func runGet(ctx context.Context, call *tool.Call, in getIn) (getOut, error) {
	from := page{Version: in.Version}
	window, err := in.window(call)
	if err := cmp.Or(err, call.Resume(&from)); err != nil {
		return getOut{}, err
	}
	found, definition, err := find(ctx, call, in.ID, from.Version, window)
	if err != nil {
		return getOut{}, err
	}
	link(call, "/"+found.ID)
	out := getOut{
		BuiltIn: found.ID == overview.ID, SavedBy: found.SavedBy, SavedAt: found.SavedAt.Truncate(time.Second),
		whole: definition,
	}
	if string(found.Metadata) != "{}" {
		out.Metadata = tool.Object(found.Metadata)
	}
	if found.DeletedAt != nil {
		call.Warn("This dashboard has been deleted.")
	} else if found.Version != found.Latest {
		out.LatestVersion = found.Latest
		call.Hint("To go back to this version, save it with version set to %d.", found.Latest)
	}
	first := min(from.Panel, len(definition.Panels))
	return tool.Fit(call, len(definition.Panels)-first, func(n int, sheet *tool.Sheet) getOut {
		if first+n < len(definition.Panels) {
			sheet.Next(page{Version: found.Version, Panel: first + n})
			sheet.Hint("These are panels %d to %d of %d. Before saving it, read the rest with cursor set to next.",
				first+1, first+n, len(definition.Panels))
		}
		out.Dashboard = somePanels(definition, first, n)
		return out
	})
}

// somePanels writes a definition with n of its panels. It was read from JSON, so it can be written as that.
func somePanels(definition board.Definition, first, n int) tool.Object {
	definition.Incomplete, definition.Panels = n < len(definition.Panels), definition.Panels[first:first+n]
	encoded, _ := definition.JSON()
	return tool.Object(encoded)
}
