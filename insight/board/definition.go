// Package board reads the definition of a dashboard: its panels, their queries, and the variables in those.
package board

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Columns is the width of the grid.
const Columns = 12

// Others are the members of an object that mean nothing here. They are kept as they came.
type Others = map[string]jsontext.Value

// Definition is what a dashboard shows.
type Definition struct {
	// ID and Version say what a reader was given, and Incomplete that it lacks panels. They are never stored, but come
	// back with a change, so that neither a stale copy nor a part can replace the dashboard.
	ID         string `json:"id,omitempty"`
	Version    int    `json:"version,omitzero"`
	Incomplete bool   `json:"incomplete,omitzero"`

	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// TimeRange and ChangeEvents are read by Period and Changes. They are raw, since a dashboard that was
	// stored before they had a meaning may hold anything there, and must still open.
	TimeRange    jsontext.Value `json:"time_range,omitzero"`
	ChangeEvents jsontext.Value `json:"change_events,omitzero"`

	Variables []Variable `json:"variables,omitempty"`
	Panels    []Panel    `json:"panels"`
	Others    Others     `json:",embed"`

	// written is set if this is a masked copy.
	written *Definition
}

// Panel is one tile.
type Panel struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Version is that of the panel's format, and is only kept.
	Version       int           `json:"version,omitzero"`
	Layout        Layout        `json:"layout,omitzero"`
	Visualization Visualization `json:"visualization,omitzero"`
	Unit          string        `json:"unit,omitempty"`
	Queries       []Query       `json:"queries,omitempty"`
	Others        Others        `json:",embed"`
}

// Layout is a panel's place on the grid.
type Layout struct {
	X      int    `json:"x"`
	Y      int    `json:"y"`
	W      int    `json:"w"`
	H      int    `json:"h"`
	Others Others `json:",embed"`
}

// Visualization says how a panel is drawn.
type Visualization struct {
	Type Drawing `json:"type"`
	// Content is the text of a markdown panel.
	Content string `json:"content,omitempty"`
	Others  Others `json:",embed"`
}

// Drawing is a type of visualization.
type Drawing string

// The drawings. Section and Markdown have no queries.
const (
	Timeseries Drawing = "timeseries"
	Bar        Drawing = "bar"
	Stat       Drawing = "stat"
	Table      Drawing = "table"
	Logs       Drawing = "logs"
	Section    Drawing = "section"
	Markdown   Drawing = "markdown"
)

// IsText reports whether the drawing shows no data.
func (d Drawing) IsText() bool { return d == Section || d == Markdown }

// Language is a query_type.
type Language string

// The languages. LogJSON and TraceJSON are pipelines.
const (
	PromQL    Language = "promql"
	LogQL     Language = "log_ql"
	LogJSON   Language = "log_json"
	TraceQL   Language = "trace_ql"
	TraceJSON Language = "trace_json"
)

// IsPipeline reports whether a query in the language is a list of stages.
func (l Language) IsPipeline() bool { return l == LogJSON || l == TraceJSON }

// Telemetry is metrics, logs or traces.
func (l Language) Telemetry() string {
	switch l {
	case LogQL, LogJSON:
		return "logs"
	case TraceQL, TraceJSON:
		return "traces"
	}
	return "metrics"
}

// Query is one source of a panel's data.
type Query struct {
	Name string `json:"name"`
	// Expr is a JSON string, or for a pipeline a JSON list.
	Expr      jsontext.Value `json:"expr"`
	Telemetry string         `json:"telemetry,omitempty"`
	Language  Language       `json:"query_type,omitempty"`
	// Type is range or instant. Panel.IsInstant has its default.
	Type   string `json:"type,omitempty"`
	Legend Legend `json:"legend,omitzero"`
	// Unit replaces the panel's.
	Unit   string `json:"unit,omitempty"`
	Others Others `json:",embed"`
}

// Legend names a query's series. Value may hold {{label}}, and counts unless Type is auto.
type Legend struct {
	Type   string `json:"type,omitempty"`
	Value  string `json:"value,omitempty"`
	Others Others `json:",embed"`
}

// Template is the legend's text, or "" to name series by their labels.
func (l Legend) Template() string {
	if l.Type == "auto" {
		return ""
	}
	return l.Value
}

// Text is the query as it was written, with its variables.
func (q Query) Text() string {
	var text string
	if json.Unmarshal(q.Expr, &text) != nil {
		return string(q.Expr)
	}
	return text
}

// IsInstant reports whether a query of the panel gives one value a series, rather than values over time.
func (p Panel) IsInstant(query Query) bool {
	return query.Type == "instant" || (query.Type == "" && (p.Visualization.Type == Stat || p.Visualization.Type == Table))
}

// QueryCount is the number of queries in all panels.
func (d Definition) QueryCount() (count int) {
	for _, panel := range d.Panels {
		count += len(panel.Queries)
	}
	return count
}

// JSON writes the definition, always in the same way.
func (d Definition) JSON() (jsontext.Value, error) { return json.Marshal(d, json.Deterministic(true)) }

// Place is where the panel of an index is drawn.
type Place struct{ Panel, X, Y, W, H int }

// Places lists the panels from the top left. One without a layout follows the panel before it.
func (d Definition) Places() []Place {
	places := make([]Place, len(d.Panels))
	var last Place
	bottom := 0
	for i, panel := range d.Panels {
		given := panel.Layout
		w, h := panel.Visualization.Type.usualSize()
		next := Place{Panel: i, X: given.X, Y: given.Y, W: cmp.Or(given.W, min(w, Columns-given.X)), H: cmp.Or(given.H, h)}
		if given.X == 0 && given.Y == 0 && (given.W == 0 || given.H == 0 || i > 0 && isTaken(places[:i], next)) {
			next.X, next.Y = last.X+last.W, last.Y
			if next.X+next.W > Columns {
				next.X, next.Y = 0, bottom
			}
		}
		places[i], last, bottom = next, next, max(bottom, next.Y+next.H)
	}
	slices.SortStableFunc(places, func(a, b Place) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
	return places
}

func isTaken(places []Place, wanted Place) bool {
	return slices.ContainsFunc(places, func(place Place) bool { return place.X == wanted.X && place.Y == wanted.Y })
}

func (d Drawing) usualSize() (w, h int) {
	switch d {
	case Section:
		return Columns, 1
	case Stat:
		return Columns / 4, 3
	case Markdown:
		return Columns, 3
	case Logs:
		return Columns, 8
	}
	return Columns / 2, 6
}
