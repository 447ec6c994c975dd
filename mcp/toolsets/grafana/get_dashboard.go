package grafana

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

const (
	descriptionBytes = 300
	mostChoices      = 10
)

var getDashboard = tool.Read(tool.Spec{
	Name:    "grafana_get_dashboard",
	Summary: "A dashboard's panels and queries",
	Needs:   tool.Needs(datasource.Grafana),
	Description: "Reads a Grafana dashboard: its variables, and every panel with its queries, also those in collapsed rows " +
		"and tabs. datasources names the tool and instance that run a query once its $variables are replaced.",
	Example: getDashboardIn{UID: "checkout"},
}, runGetDashboard)

type getDashboardIn struct {
	UID      string `json:"uid" alias:"dashboard_uid,url" jsonschema:"The dashboard's uid, or its URL"`
	FullJSON bool   `json:"full_json,omitempty" jsonschema:"Give Grafana's own JSON instead, which is many times larger"`
	tool.Page
}

type dashboardOut struct {
	UID         string        `json:"uid"`
	Title       string        `json:"title"`
	Description string        `json:"description,omitempty"`
	Folder      string        `json:"folder,omitempty"`
	FolderUID   string        `json:"folder_uid,omitempty"`
	Tags        []string      `json:"tags,omitempty"`
	Version     int           `json:"version,omitzero"`
	Schema      string        `json:"schema" jsonschema:"That of its JSON: v1, or such as v2beta1"`
	PanelCount  int           `json:"panel_count"`
	Variables   []variableOut `json:"variables,omitzero"`
	Datasources []sourceOut   `json:"datasources,omitzero" jsonschema:"Those that the queries name"`
	Panels      []panelOut    `json:"panels,omitzero"`
	Unsupported []string      `json:"unsupportedPanelTypes" jsonschema:"Plugins' panels, which may hold queries that were not read"`
	JSON        tool.Object   `json:"json,omitzero" jsonschema:"With full_json; its panels are paged"`
}

type variableOut struct {
	Name     string   `json:"name"`
	Type     string   `json:"type,omitempty"`
	Query    string   `json:"query,omitempty" jsonschema:"Where its options come from"`
	Current  []string `json:"current,omitempty" jsonschema:"The saved choice; $__all is every option"`
	AllValue string   `json:"all_value,omitempty"`
}

type panelOut struct {
	ID          string     `json:"id,omitempty"`
	Title       string     `json:"title"`
	Type        string     `json:"type,omitempty"`
	Row         string     `json:"row,omitempty" jsonschema:"The row or tab that holds it"`
	Description string     `json:"description,omitempty"`
	Unit        string     `json:"unit,omitempty"`
	Queries     []queryOut `json:"queries,omitempty"`
}

type queryOut struct {
	RefID      string            `json:"ref_id,omitempty"`
	Query      string            `json:"query,omitempty" jsonschema:"Absent if the datasource's queries are not text"`
	Fields     map[string]string `json:"fields,omitempty" jsonschema:"What else it asks, by path in the plugin's own JSON"`
	Datasource string            `json:"datasource,omitempty" jsonschema:"Its name in datasources"`
	Hidden     bool              `json:"hidden,omitzero"`
}

var (
	dashboardURL = regexp.MustCompile(`^(?:https?://\S*?)?/d(?:-solo)?/([^/?#]+)`)
	// Grafana's own time variables are left out: the query tools fill those in.
	variableUse = regexp.MustCompile(`\$\{?[A-Za-z]|\[\[\w`)
)

func runGetDashboard(ctx context.Context, call *tool.Call, in getDashboardIn) (dashboardOut, error) {
	uid := strings.TrimSpace(in.UID)
	if found := dashboardURL.FindStringSubmatch(uid); found != nil {
		uid = found[1]
	}
	board, err := call.Access().Grafana().Dashboard(ctx, uid)
	if fault.Is(err, fault.NotFound) || fault.Is(err, fault.InvalidArgument) {
		err = fault.From(err).WithHint("grafana_search_dashboards finds a uid by the title.")
	}
	if err != nil {
		return dashboardOut{}, err
	}
	call.PassOn(board.Warnings)
	out := dashboardOut{
		UID: board.UID, Title: board.Title, Description: brief.Clip(board.Description, descriptionBytes), Tags: board.Tags,
		Version: board.Version, Schema: board.Schema, PanelCount: len(board.Panels), Unsupported: unsupportedTypes(board.Panels),
	}
	if board.FolderUID != "" {
		out.Folder, out.FolderUID = board.FolderTitle, board.FolderUID
	}
	if in.FullJSON {
		return pageJSON(ctx, call, board, out)
	}
	known, err := call.Access().Grafana().Datasources(ctx)
	if err != nil {
		call.Warn("Datasources are given as the dashboard refers to them, since Grafana's could not be read: %s", fault.From(err).Message)
	}
	sources := newResolver(call, known, board.Variables)
	panels := make([]panelOut, len(board.Panels))
	for i, panel := range board.Panels {
		panels[i] = describePanel(call, panel, sources)
	}
	out.Datasources, out.Variables = sources.used, describeVariables(call, board.Variables)
	return tool.Paged(call, panels, 0, len(panels), func(page []panelOut) dashboardOut {
		out.Panels = append([]panelOut{}, page...)
		return out
	})
}

func describePanel(call *tool.Call, panel grafana.Panel, sources *resolver) panelOut {
	described := panelOut{
		ID: panel.ID, Title: panel.Title, Type: panel.Type, Row: panel.Row, Unit: panel.Unit,
		Description: brief.Clip(panel.Description, descriptionBytes),
	}
	for _, query := range panel.Queries {
		if variableUse.MatchString(query.Text) {
			call.Hint("Replace a query's $variables before running it. $__interval, $__rate_interval and $__range may stay.")
		}
		// A panel that shows no data, such as a text, often keeps an empty target.
		if query.Text != "" || !slices.Contains(staticPanels, panel.Type) {
			described.Queries = append(described.Queries, queryOut{
				RefID: query.RefID, Query: query.Text, Fields: query.Fields,
				Datasource: sources.name(query.Datasource), Hidden: query.Hidden,
			})
		}
	}
	return described
}

func describeVariables(call *tool.Call, variables []grafana.Variable) []variableOut {
	described := make([]variableOut, len(variables))
	for i, variable := range variables {
		described[i] = variableOut{
			Name: variable.Name, Type: variable.Type, Query: brief.Clip(variable.Query, descriptionBytes),
			Current: variable.Current[:min(len(variable.Current), mostChoices)], AllValue: variable.AllValue,
		}
		if len(variable.Current) > mostChoices {
			call.Warn("A variable shows only the first %d values of its saved choice.", mostChoices)
		}
	}
	return described
}

// The panels that come with Grafana, old ones included. Their queries are all among their targets.
var (
	staticPanels = []string{"text", "news", "dashlist", "alertlist", "annolist", "welcome", "gettingstarted"}
	dataPanels   = []string{
		"timeseries", "graph", "stat", "singlestat", "gauge", "bargauge", "barchart", "table", "table-old", "piechart", "heatmap",
		"histogram", "state-timeline", "status-history", "logs", "traces", "flamegraph", "nodeGraph", "geomap", "canvas",
		"candlestick", "trend", "xychart", "datagrid",
	}
)

func unsupportedTypes(panels []grafana.Panel) (types []string) {
	for _, panel := range panels {
		if !slices.Contains(staticPanels, panel.Type) && !slices.Contains(dataPanels, panel.Type) {
			types = append(types, cmp.Or(panel.Type, "unknown"))
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}
