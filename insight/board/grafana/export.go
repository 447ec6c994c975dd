// Package grafana writes a dashboard in Grafana's classic JSON model, which its import page and its API take.
package grafana

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
)

// schemaVersion is that of Grafana 10.3 to 11.2. Later releases migrate it on loading.
const schemaVersion = 39

// settings are the options of one of Grafana's plugins, which are open to each.
type settings = map[string]any

type model struct {
	UID           string   `json:"uid"`
	Title         string   `json:"title"`
	Description   string   `json:"description,omitempty"`
	Tags          []string `json:"tags"`
	Editable      bool     `json:"editable"`
	GraphTooltip  int      `json:"graphTooltip"`
	SchemaVersion int      `json:"schemaVersion"`
	Time          struct {
		From string `json:"from"`
		To   string `json:"to"`
	} `json:"time"`
	Templating struct {
		List []variable `json:"list"`
	} `json:"templating"`
	Annotations struct {
		List []settings `json:"list"`
	} `json:"annotations"`
	Panels []panel `json:"panels"`
}

type panel struct {
	ID          int    `json:"id"`
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	GridPos     struct {
		X int `json:"x"`
		Y int `json:"y"`
		W int `json:"w"`
		H int `json:"h"`
	} `json:"gridPos"`
	// Collapsed and Panels are a row's.
	Collapsed       *bool       `json:"collapsed,omitzero"`
	Panels          []panel     `json:"panels,omitzero"`
	Datasource      source      `json:"datasource,omitzero"`
	Targets         []target    `json:"targets,omitempty"`
	FieldConfig     fieldConfig `json:"fieldConfig,omitzero"`
	Options         settings    `json:"options,omitempty"`
	Transformations []settings  `json:"transformations,omitempty"`
}

type fieldConfig struct {
	Defaults  settings   `json:"defaults"`
	Overrides []settings `json:"overrides"`
}

// Schemas are what pipelines are written with, since Grafana knows only LogQL and TraceQL.
type Schemas struct {
	Logs   filter.LogSchema
	Traces filter.TraceSchema
}

// Export writes a definition that has its ID. Datasources are variables, so the file suits any Grafana.
func Export(d board.Definition, schemas Schemas) ([]byte, error) {
	out := model{
		UID: "spanglass-" + d.ID, Title: d.Name, Description: d.Description, Tags: []string{"spanglass"},
		Editable: true, GraphTooltip: 1, SchemaVersion: schemaVersion,
	}
	out.Time.From, out.Time.To = timeOf(d)
	out.Annotations.List = annotationsOf(d)
	out.Templating.List = variablesOf(d)
	for _, place := range d.Places() {
		made := writer{d, schemas}.panel(d.Panels[place.Panel])
		// Grafana's grid is twice as wide, and its rows are about two thirds as high.
		made.ID, made.GridPos.X, made.GridPos.W = place.Panel+1, 2*place.X, 2*place.W
		made.GridPos.Y, made.GridPos.H = place.Y*3/2, (place.Y+place.H)*3/2-place.Y*3/2
		if made.Type == "row" {
			made.GridPos.X, made.GridPos.W, made.GridPos.H = 0, 2*board.Columns, 1
		}
		out.Panels = append(out.Panels, made)
	}
	return json.Marshal(out, json.Deterministic(true), jsontext.WithIndent("  "))
}

// timeOf writes a length in one unit, which is all that Grafana's picker shows by name.
func timeOf(d board.Definition) (from, to string) {
	period, _ := d.Period()
	if period.Last == 0 {
		return period.Fixed.Start.Format(time.RFC3339), period.Fixed.End.Format(time.RFC3339)
	}
	count, unit := period.Last/time.Second, "s"
	for _, next := range []struct {
		times time.Duration
		unit  string
	}{{60, "m"}, {60, "h"}, {24, "d"}} {
		if count%next.times != 0 {
			break
		}
		count, unit = count/next.times, next.unit
	}
	return fmt.Sprintf("now-%d%s", int64(count), unit), "now"
}

// annotationsOf stands for the change events. Of their sources, Grafana can read only its own annotations.
func annotationsOf(d board.Definition) []settings {
	if len(d.ChangeEvents) == 0 {
		return nil
	}
	chosen, tags := d.Changes(), []string{"deploy", "deployment", "release", "rollout", "rollback"}
	if chosen.Name != "" {
		tags = []string{chosen.Name}
	}
	return []settings{{
		"name": "Changes", "enable": !chosen.Hidden, "iconColor": "purple",
		"datasource": source{Type: "grafana", UID: "-- Grafana --"},
		"target":     settings{"type": "tags", "tags": tags, "matchAny": true, "limit": 100},
	}}
}

type writer struct {
	definition board.Definition
	schemas    Schemas
}

func text(title, content string) panel {
	return panel{Type: "text", Title: title, Options: settings{"mode": "markdown", "content": content}}
}

func (w writer) panel(from board.Panel) panel {
	switch from.Visualization.Type {
	case board.Section:
		return panel{Type: "row", Title: from.Name, Collapsed: new(false), Panels: []panel{}}
	case board.Markdown:
		return text(from.Name, from.Visualization.Content)
	}
	made := panel{Type: string(from.Visualization.Type), Title: from.Name, Description: from.Description}
	made.FieldConfig.Defaults = settings{"unit": unitOf(cmp.Or(from.Queries[0].Unit, from.Unit))}
	names := settings{}
	for _, query := range from.Queries {
		targets, err := w.targets(from, query)
		if err != nil {
			return text(from.Name, fmt.Sprintf("Query %s could not be written for Grafana: %s.", query.Name, fault.From(err).Message))
		}
		for _, next := range targets {
			next.RefID = refID(len(made.Targets))
			made.Targets, names["Value #"+next.RefID] = append(made.Targets, next), query.Name
			if len(from.Queries) > 1 {
				made.setUnit(next.RefID, unitOf(cmp.Or(query.Unit, from.Unit)))
			}
		}
	}
	made.Datasource = made.Targets[0].Datasource
	if slices.ContainsFunc(made.Targets, func(other target) bool { return other.Datasource != made.Datasource }) {
		made.Datasource = source{Type: "datasource", UID: "-- Mixed --"}
	}
	made.draw(from, names)
	return made
}

func refID(index int) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if index < len(letters) {
		return letters[index : index+1]
	}
	return fmt.Sprint("Q", index+1)
}

// setUnit gives one query's values a unit. A table's merged columns have lost their query, and go by name.
func (p *panel) setUnit(refID, unit string) {
	matcher := settings{"id": "byFrameRefID", "options": refID}
	if p.Type == "table" {
		matcher = settings{"id": "byName", "options": "Value #" + refID}
	}
	p.FieldConfig.Overrides = append(p.FieldConfig.Overrides,
		settings{"matcher": matcher, "properties": []settings{{"id": "unit", "value": unit}}})
}

func (p *panel) draw(from board.Panel, columnNames settings) {
	last := settings{"calcs": []string{"lastNotNull"}, "fields": "", "values": false}
	plain := settings{"mode": "palette-classic"}
	switch drawing := from.Visualization.Type; {
	case drawing == board.Stat:
		p.Options = settings{"reduceOptions": last, "colorMode": "none", "graphMode": "none"}
	case drawing == board.Bar && !slices.ContainsFunc(from.Queries, func(q board.Query) bool { return !from.IsInstant(q) }):
		p.Type, p.FieldConfig.Defaults["color"] = "bargauge", plain
		p.Options = settings{"reduceOptions": last, "orientation": "horizontal", "displayMode": "basic"}
	case drawing == board.Bar:
		p.Type = "timeseries"
		p.FieldConfig.Defaults["custom"] = settings{"drawStyle": "bars", "fillOpacity": 80, "stacking": settings{"mode": "normal"}}
	case drawing == board.Logs:
		p.Options = settings{"showTime": true, "wrapLogMessage": true, "enableLogDetails": true, "sortOrder": "Descending"}
	case drawing == board.Table && p.Datasource.Type == "prometheus":
		p.Transformations = []settings{
			{"id": "merge", "options": settings{}},
			{"id": "organize", "options": settings{"excludeByName": settings{"Time": true}, "renameByName": columnNames}},
		}
	}
}

func unitOf(typed string) string {
	switch unit := board.UnitOf(typed); unit {
	case "":
		return "short"
	case board.Seconds, board.Milliseconds, board.Microseconds, board.Nanoseconds,
		board.Bytes, board.BytesPerSecond, board.Percent, board.Ratio:
		return string(unit)
	default:
		return "suffix: " + string(unit)
	}
}
