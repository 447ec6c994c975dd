package dashboards

import (
	"context"
	"time"

	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/principal"
)

var listDashboards = tool.Read(tool.Spec{
	Name:        "list_dashboards",
	Summary:     "Dashboards stored in Spanglass",
	Scope:       principal.TelemetryRead,
	ListedWith:  principal.DashboardsWrite,
	InInstance:  true,
	Description: "Lists the dashboards stored in Spanglass, and the built-in one.",
	Example:     listIn{},
}, runList)

type listIn struct {
	tool.Page
}

type listOut struct {
	Dashboards []listing `json:"dashboards"`
}

type listing struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	BuiltIn     bool      `json:"built_in,omitzero" jsonschema:"It is read-only"`
	Version     int       `json:"version,omitzero"`
	PanelCount  int       `json:"panel_count,omitzero"`
	SavedBy     string    `json:"saved_by,omitempty"`
	SavedAt     time.Time `json:"saved_at,omitzero"`
}

func listingOf(one dashboard.Dashboard) listing {
	return listing{
		ID: one.ID, Name: one.Name, Description: brief.Clip(one.Description, 200), BuiltIn: one.ID == overview.ID,
		Version: one.Version, PanelCount: one.Panels, SavedBy: one.SavedBy, SavedAt: one.SavedAt.Truncate(time.Second),
	}
}

func runList(ctx context.Context, call *tool.Call, _ listIn) (listOut, error) {
	stored, _, err := call.Access().Dashboards().List(ctx)
	if err != nil {
		return listOut{}, err
	}
	all := []listing{listingOf(overview.Listing())}
	for _, one := range stored {
		all = append(all, listingOf(one))
	}
	link(call, "")
	return tool.Paged(call, all, 0, len(all), func(page []listing) listOut { return listOut{page} })
}
