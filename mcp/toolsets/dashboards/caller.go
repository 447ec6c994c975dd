package dashboards

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

// Caller answers what a dashboard asks, each time by a call of the tool that reads that language. So a
// panel shows what an agent would get, and is limited and audited alike.
type Caller struct {
	// Run runs a read tool as the caller. It is used from several goroutines.
	Run      func(ctx context.Context, request tool.Request) tool.Result
	Instance string
}

// Source is the caller as a panels.Reading takes it.
func (c Caller) Source() panels.Source {
	return panels.Source{Query: c.query, Values: c.values, Changes: c.changes}
}

// Overview writes the built-in dashboard in the conventions of a window.
func (c Caller) Overview(
	ctx context.Context, window timespec.Range,
) (definition board.Definition, warnings []string, err error) {
	result, err := c.call(ctx, getDashboard.Name, within(window, arguments{"id": overview.ID}), nil, tool.MaxBytes)
	if err != nil {
		return definition, nil, err
	}
	out, err := tool.Output[getOut](result)
	return out.whole, result.Warnings, err
}

func (c Caller) query(ctx context.Context, asked panels.Request) (panels.Found, error) {
	name, given := toolFor(asked)
	var shown arguments
	if asked.Shown != "" {
		shown = within(asked.Window, arguments{"query": asked.Shown})
	}
	result, err := c.call(ctx, name, given, shown, asked.MaxBytes)
	if err != nil {
		return panels.Found{}, err
	}
	// A snapshot keeps data in the published form of these tools, rounded and cut to the budget.
	var published struct {
		Data panels.Data `json:"data"`
	}
	err = json.Unmarshal(result.JSON, &published, jsontext.AllowInvalidUTF8(true))
	return panels.Found{
		Data: published.Data, Query: result.Query, Truncated: result.Truncated,
		Warnings: result.Warnings, Hints: result.Hints,
	}, err
}

func toolFor(asked panels.Request) (name string, given arguments) {
	window := asked.Window
	switch asked.Language {
	case board.LogJSON:
		return "get_logs", within(window, arguments{"logjson_query": jsontext.Value(asked.Text)})
	case board.TraceJSON:
		return "get_traces", within(window, arguments{"tracejson_query": jsontext.Value(asked.Text)})
	case board.LogQL:
		name = "loki_query_range"
	case board.TraceQL:
		name = "tempo_search"
	default:
		name = "prometheus_query_range"
		if asked.IsInstant {
			// That tool knows no window, so the intervals are filled in here.
			text := promql.Split(asked.Text).FillIntervals(0, window.Length())
			return "prometheus_query", arguments{"query": text, "time": window.End}
		}
	}
	given = within(window, arguments{"query": asked.Text})
	if asked.IsInstant {
		given["step"] = int((window.Length() + time.Second - 1) / time.Second)
	} else if asked.Step > 0 {
		given["step"] = timespec.FormatDuration(asked.Step)
	}
	return name, given
}

func (c Caller) values(ctx context.Context, asked panels.ValuesRequest) ([]string, bool, error) {
	name, given := "prometheus_label_values", arguments{"label": asked.Name}
	switch asked.Signal {
	case insight.Logs:
		name = "loki_label_values"
	case insight.Traces:
		name, given = "get_trace_attribute_values", arguments{"tag_name": asked.Name}
	}
	if asked.Match != "" {
		given["match"] = asked.Match
	}
	var shown arguments
	if asked.Shown != "" {
		shown = within(asked.Window, arguments{"label": asked.Name, "match": asked.Shown})
	}
	result, err := c.call(ctx, name, within(asked.Window, given), shown, tool.DefaultBytes)
	if err != nil {
		return nil, false, err
	}
	out, err := tool.Output[tool.Values](result)
	return out.Values, !result.Truncated, err
}

func (c Caller) changes(ctx context.Context, asked panels.ChangesRequest) (panels.Changes, bool, error) {
	given := arguments{}
	if asked.Service != "" {
		given["service_name"] = asked.Service
	}
	if asked.Name != "" {
		given["event_name"] = asked.Name
	}
	result, err := c.call(ctx, "get_change_events", within(asked.Window, given), nil, tool.MaxBytes)
	if err != nil {
		return panels.Changes{}, false, err
	}
	// A snapshot keeps these in their published form too.
	var published struct {
		Data panels.Changes `json:"data"`
	}
	err = json.Unmarshal(result.JSON, &published, jsontext.AllowInvalidUTF8(true))
	return panels.Changes{Events: published.Data.Events, Warnings: result.Warnings}, result.Truncated, err
}

type arguments map[string]any

func within(window timespec.Range, given arguments) arguments {
	given["start"], given["end"] = window.Start, window.End
	return given
}

func (a arguments) json() (jsontext.Value, error) {
	return json.Marshal(a, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// call runs a tool. shown, unless it is nil, is what the audit log gets of the arguments.
func (c Caller) call(ctx context.Context, name string, given, shown arguments, maxBytes int) (result tool.Result, err error) {
	given["instance"] = c.Instance
	request := tool.Request{Name: name, MaxBytes: maxBytes}
	request.Arguments, err = given.json()
	if err == nil && shown != nil {
		request.Shown, err = shown.json()
	}
	if err != nil {
		return result, err
	}
	result = c.Run(ctx, request)
	if result.Err != nil {
		return result, result.Err
	}
	return result, nil
}
