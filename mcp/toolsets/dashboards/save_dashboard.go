package dashboards

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/principal"
)

var createDashboard = tool.WriteLocal(tool.Spec{
	Name:    "create_dashboard",
	Summary: "Saves a new dashboard",
	Scope:   principal.DashboardsWrite,
	Listed:  true,
	Description: "Saves a dashboard; the dry run runs each panel. Panel: name, unit, layout {x,y,w,h} 12 wide, " +
		"visualization {type: timeseries|bar|stat|table|logs|section|markdown, content}, " +
		"queries [{expr, query_type: promql|log_ql|trace_ql, legend {value}}]. " +
		"variables: [{name, default, multi, values or source (a label)}], used as $name. " +
		"time_range: 6h. change_events: true.",
	Example: createIn{Dashboard: tool.Object(`{"name":"Targets","panels":[{"name":"Up","queries":[{"expr":"sum(up)"}]}]}`)},
}, draftCreate, applyChange)

var updateDashboard = tool.WriteLocal(tool.Spec{
	Name:        "update_dashboard",
	Summary:     "Replaces a dashboard",
	Scope:       principal.DashboardsWrite,
	Listed:      true,
	Description: "Replaces a whole dashboard: send all that get_dashboard gave, changed.",
	Example:     updateIn{ID: exampleID, Dashboard: tool.Object(`{"name":"Targets","panels":[]}`)},
}, draftUpdate, applyChange)

var deleteDashboard = tool.WriteLocal(tool.Spec{
	Name:        "delete_dashboard",
	Summary:     "Deletes a dashboard",
	Scope:       principal.DashboardsWrite,
	Listed:      true,
	Description: "Deletes a dashboard.",
	Example:     deleteIn{ID: exampleID},
}, draftDelete, applyChange)

type createIn struct {
	Dashboard tool.Object `json:"dashboard" jsonschema:"Definition"`
	Metadata  tool.Object `json:"metadata,omitempty" jsonschema:"Kept as given"`
	tool.Plan
}

type updateIn struct {
	ID        string      `json:"id" alias:"dashboard_id" jsonschema:"Id or name"`
	Dashboard tool.Object `json:"dashboard" jsonschema:"Definition"`
	Metadata  tool.Object `json:"metadata,omitempty" jsonschema:"Default unchanged"`
	tool.Plan
}

type deleteIn struct {
	ID string `json:"id" alias:"dashboard_id" jsonschema:"Id or name"`
	tool.Plan
}

type changeOut struct {
	tool.Planned
	Dashboard subject `json:"dashboard"`
	checked
}

type subject struct {
	ID      string `json:"id,omitempty" jsonschema:"Absent until it is created"`
	Name    string `json:"name"`
	Version int    `json:"version" jsonschema:"The one that is written, or deleted"`
}

type changeDraft = tool.Draft[dashboard.Change, changeOut]

func draftCreate(ctx context.Context, call *tool.Call, in createIn) (changeDraft, error) {
	definition, err := board.ParseEdit(call.Access().Masker().Begin(ctx), in.Dashboard, dashboard.Dashboard{})
	if err != nil {
		return changeDraft{}, err
	}
	draft, err := draftVersion(ctx, call, dashboard.Dashboard{}, definition, in.Metadata)
	draft.Change.ID = dashboard.NewID()
	draft.Summary = fmt.Sprintf("Create dashboard %q", draft.Shown.Dashboard.Name) + draft.Shown.faults()
	return draft, err
}

func draftUpdate(ctx context.Context, call *tool.Call, in updateIn) (changeDraft, error) {
	if err := overview.RefuseChange(in.ID); err != nil {
		return changeDraft{}, err
	}
	pass := call.Access().Masker().Begin(ctx)
	current, missing := findStored(ctx, call, in.ID, 0)
	definition, err := board.ParseEdit(pass, in.Dashboard, current)
	if err := cmp.Or(missing, err); err != nil {
		return changeDraft{}, err
	}
	if seen := definition.Seen(current); seen != current.Version {
		return changeDraft{}, current.SavedSince(seen)
	}
	if len(in.Metadata) == 0 {
		in.Metadata = tool.Object(current.Metadata)
	}
	metadata := conceal.Restore(pass, []byte(in.Metadata), current.Written.Metadata)
	draft, err := draftVersion(ctx, call, current, definition, metadata)
	if err != nil {
		return draft, err
	}
	draft.Summary = fmt.Sprintf("Update dashboard %q to version %d", current.Name, current.Version+1) + draft.Shown.faults()
	if draft.Before, err = board.Outline(current.Body); err != nil {
		return draft, err
	}
	link(call, "/"+current.ID)
	if draft.Before != draft.After {
		return draft, nil
	}
	before, beforeErr := board.Outline(current.Written)
	after, afterErr := board.Outline(*draft.Change.Body)
	if before == after {
		call.Warn("This is the same as version %d.", current.Version)
	} else {
		call.Warn("This differs from version %d only in what is masked.", current.Version)
	}
	return draft, cmp.Or(beforeErr, afterErr)
}

// draftVersion checks a definition that is to follow the current version, which is zero for a new dashboard.
func draftVersion(
	ctx context.Context, call *tool.Call, current dashboard.Dashboard, definition board.Definition, metadata []byte,
) (draft changeDraft, err error) {
	draft.Change = dashboard.Change{ID: current.ID, Seen: current.Version}
	if draft.Change.Body, err = definition.Body(metadata); err != nil {
		return draft, err
	}
	if err := checkName(ctx, call, current.ID, definition.Name); err != nil {
		return draft, err
	}
	pass := call.Access().Masker().Begin(ctx)
	if definition, err = definition.Masked(pass); err != nil {
		return draft, err
	}
	draft.Shown.Dashboard = subject{ID: current.ID, Name: definition.Name, Version: current.Version + 1}
	if call.Access().Principal().Has(principal.TelemetryRead) {
		values, _ := definition.Choose(nil) // only given values can be wrong
		look := reading(call, windowOf(call, tool.Window{}, definition), values)
		if draft.Shown.checked, err = validate(ctx, call, definition, look); err != nil {
			return draft, err
		}
	} else {
		call.PassOn(lint(pass, definition))
		call.Warn("No panel was run, since that takes the scope %s.", principal.TelemetryRead)
	}
	if draft.Shown.Counts[panels.Invalid] > 0 {
		call.Warn("An invalid panel is saved too, and is drawn as an error. Mend it, and make a new dry run.")
	}
	draft.After, err = board.Outline(draft.Change.Body.Masked(pass))
	return draft, err
}

// checkName refuses early what the store would refuse on applying.
func checkName(ctx context.Context, call *tool.Call, id, name string) error {
	if err := overview.RefuseName(name); err != nil {
		return err
	}
	switch twin, err := call.Access().Dashboards().Get(ctx, name, 0); {
	case fault.Is(err, fault.NotFound):
		return nil
	case err == nil && twin.ID != id && strings.EqualFold(twin.Written.Name, name):
		return dashboard.NameTaken(twin.Name).WithHint("Change that one, whose id is %s, or choose another name.", twin.ID)
	default:
		return err
	}
}

// faults ends a summary, so that whoever approves it cannot miss them.
func (c checked) faults() string {
	if c.Counts[panels.Invalid] == 0 {
		return ""
	}
	return fmt.Sprintf(", with %d of %d panels invalid", c.Counts[panels.Invalid], len(c.Panels))
}

func draftDelete(ctx context.Context, call *tool.Call, in deleteIn) (draft changeDraft, err error) {
	if err := overview.RefuseChange(in.ID); err != nil {
		return draft, err
	}
	current, err := findStored(ctx, call, in.ID, 0)
	if err != nil {
		return draft, err
	}
	link(call, "/"+current.ID)
	draft.Change = dashboard.Change{ID: current.ID, Seen: current.Version}
	draft.Shown.Dashboard = subject{ID: current.ID, Name: current.Name, Version: current.Version}
	draft.Summary = fmt.Sprintf("Delete dashboard %q", current.Name)
	draft.Before, err = board.Outline(current.Body)
	return draft, err
}

func applyChange(ctx context.Context, call *tool.Call, tx access.Tx, change dashboard.Change) (changeOut, error) {
	saved, err := tx.SaveDashboard(ctx, change)
	if err != nil {
		return changeOut{}, err
	}
	link(call, "/"+saved.ID)
	if change.Body == nil {
		link(call, "")
		call.Hint("A person can restore it at link for %.0f days.", dashboard.KeepDeleted.Hours()/24)
	}
	return changeOut{Dashboard: subject{ID: saved.ID, Name: saved.Name, Version: saved.Version}}, nil
}
