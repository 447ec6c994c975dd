package services

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/hosting"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var profile = tool.Read(tool.Spec{
	Name:    "get_service_profile",
	Summary: "A service's signals and runtime",
	Needs:   tool.Needs(datasource.Prometheus, datasource.Loki, datasource.Tempo),
	Description: "Describes one service before you query it: its signals, runtime, environments, log format, " +
		"callers and dependencies, and what its telemetry lacks.",
	Example: profileIn{ServiceName: "payments"},
}, runProfile)

type profileIn struct {
	tool.Window
	ServiceName string `json:"service_name" alias:"service" jsonschema:"Exact name"`
}

type profileOut struct {
	Brief        string            `json:"brief"`
	Signals      map[string]string `json:"signals" jsonschema:"present, absent, or unknown if it could not be read"`
	Source       map[string]string `json:"source" jsonschema:"Where its requests, edges and logs were found"`
	Runtime      []string          `json:"runtime,omitempty" jsonschema:"From its newest spans"`
	Versions     []string          `json:"versions,omitempty" jsonschema:"From its newest spans"`
	Environments []string          `json:"environments"`
	LogFormat    []string          `json:"log_format,omitempty" jsonschema:"json, logfmt or text, from its newest lines"`
	LevelField   []string          `json:"level_field,omitempty" jsonschema:"The labels, metadata or fields that hold a line's level"`
	Callers      []string          `json:"callers,omitempty"`
	Dependencies []string          `json:"dependencies,omitempty" jsonschema:"The services, databases and queues that it calls"`
	RunsOn       []hosting.Host    `json:"runs_on,omitempty" jsonschema:"The guests and nodes that its telemetry names as hosts"`
	IngestFixes  []string          `json:"ingest_fixes,omitempty"`
}

const (
	present = "present"
	absent  = "absent"
	unknown = "unknown"

	profileTraces = 20
)

// profiler gathers a profile. Each of its parts writes only its own fields.
type profiler struct {
	// reader is silent: a missing signal is an answer here, and latencies are not shown.
	reader  *insight.Reader
	service string
	window  timespec.Range

	out                   profileOut
	metrics, logs, traces string
	requests              requests.Table
	graph                 requests.Graph
	selector              string
	shape                 insight.LogShape
	knowsEnvs             bool
}

func runProfile(ctx context.Context, call *tool.Call, in profileIn) (profileOut, error) {
	reader := call.Insight()
	p := &profiler{reader: reader.Silent(), service: in.ServiceName, window: in.Range()}
	var parts []insight.Part
	readers := map[insight.Signal]func(context.Context) error{insight.Metrics: p.readMetrics, insight.Logs: p.readLogs, insight.Traces: p.readTraces}
	for _, signal := range reader.Available() {
		parts = append(parts, insight.Part{Name: "the " + string(signal), Run: readers[signal]})
	}
	if err := reader.SideBySide(ctx, parts...); err != nil {
		return profileOut{}, err
	}
	if !slices.Contains([]string{p.metrics, p.logs, p.traces}, present) {
		reader.ExplainService(ctx, in.ServiceName, insight.AnySignal, in.Range())
		return p.describe(), nil
	}
	parts = []insight.Part{{Name: "the environments", Run: p.readEnvironments}}
	if p.metrics == present || p.traces == present {
		parts = append(parts, insight.Part{Name: "the requests", Run: p.readRequests}, insight.Part{Name: "the dependencies", Run: p.readEdges})
	}
	if err := reader.SideBySide(ctx, parts...); err != nil {
		call.Missed(insight.Gap{What: "more than the signals", Err: err})
	}
	p.out.RunsOn = hosting.New(reader).HostsOf(ctx, p.service, p.window)
	if p.graph.SampledTraces != nil {
		call.Warn("Callers and dependencies come from a sample of %d traces.", *p.graph.SampledTraces)
	}
	return p.describe(), nil
}

func presence(found bool) string {
	if found {
		return present
	}
	return absent
}

func (p *profiler) readMetrics(ctx context.Context) error {
	found, err := p.reader.HasMetrics(ctx, p.service, p.window)
	if err == nil {
		p.metrics = presence(found)
	}
	return err
}

func (p *profiler) readLogs(ctx context.Context) error {
	streams, err := p.reader.LogStreams(ctx, p.service, "", p.window)
	if err != nil {
		return err
	}
	p.logs, p.selector = presence(streams.Selector != ""), streams.Selector
	if p.logs == present {
		p.shape, err = p.reader.LogShape(ctx, streams.Selector, p.window)
	}
	return err
}

func (p *profiler) readTraces(ctx context.Context) error {
	query := fmt.Sprintf("{%s = %s} | select(resource.telemetry.sdk.language, resource.process.runtime.name, "+
		"resource.process.runtime.version, resource.service.version)", traceql.ServiceTag, traceql.Quote(p.service))
	found, err := p.reader.Tempo().Search(ctx, tempo.SearchRequest{
		Query: traceql.NewQuery(query), Range: p.window, Now: p.reader.Now, Limit: profileTraces,
	})
	if err != nil {
		return err
	}
	p.traces = presence(len(found.Traces) > 0)
	for _, trace := range found.Traces {
		for _, set := range trace.Sets {
			for _, span := range set.Spans {
				runtime := span.Attributes.Get("process.runtime.name", "telemetry.sdk.language")
				p.out.Runtime = addName(p.out.Runtime, strings.TrimSpace(runtime+" "+span.Attributes.Get("process.runtime.version")))
				p.out.Versions = addName(p.out.Versions, conventions.Version.OfSpan(&span))
			}
		}
	}
	return nil
}

func (p *profiler) readEnvironments(ctx context.Context) error {
	found, err := p.reader.Environments(ctx, p.service, p.window)
	p.out.Environments, p.knowsEnvs = slices.Sorted(maps.Keys(found.Signals)), err == nil
	return err
}

func (p *profiler) readRequests(ctx context.Context) (err error) {
	p.requests, err = requests.Read(ctx, p.reader, requests.Query{Services: []string{p.service}, Window: p.window})
	return err
}

func (p *profiler) readEdges(ctx context.Context) (err error) {
	p.graph, err = requests.Edges(ctx, p.reader, requests.EdgeQuery{Service: p.service, Window: p.window})
	for _, edge := range p.graph.Edges {
		if edge.To == p.service {
			p.out.Callers = addName(p.out.Callers, edge.From)
		} else {
			p.out.Dependencies = addName(p.out.Dependencies, edge.To)
		}
	}
	return err
}

func addName(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (p *profiler) describe() profileOut {
	out := p.out
	out.Signals = map[string]string{
		"metrics": cmp.Or(p.metrics, unknown), "logs": cmp.Or(p.logs, unknown), "traces": cmp.Or(p.traces, unknown),
	}
	out.Source = map[string]string{"requests": cmp.Or(p.requests.Conventions["requests"], p.requests.Name), "edges": p.graph.Name, "logs": p.selector}
	maps.DeleteFunc(out.Source, func(_, name string) bool { return name == "" })
	out.LogFormat, out.LevelField = p.shape.Formats, p.shape.StoredLevels
	if len(out.LevelField) == 0 {
		out.LevelField = p.shape.BodyLevels
	}
	out.Brief, out.IngestFixes = p.brief(out.Signals), p.fixes(out.Signals)
	return out
}

func (p *profiler) brief(signals map[string]string) string {
	var has []string
	for _, signal := range insight.Signals() {
		if signals[string(signal)] == present {
			has = append(has, string(signal))
		}
	}
	if has == nil {
		return "No telemetry was found under this name."
	}
	brief := "It has " + strings.Replace(strings.Join(has, " and "), " and ", ", ", max(len(has)-2, 0)) + "."
	if len(p.requests.Rows) == 0 {
		return brief
	}
	row, about := p.requests.Rows[0], ""
	if p.requests.SampledTraces != nil {
		about = fmt.Sprintf(", by a sample of %d traces,", *p.requests.SampledTraces)
	}
	brief += fmt.Sprintf(" It served%s %.0f requests in this window", about, row.Requests)
	if rate, known := row.ErrorRate(); known {
		brief += fmt.Sprintf(", of which %v%% failed", rounded(100*rate))
	}
	if !row.StaleSince.IsZero() {
		brief += ", but its metrics are stale"
	}
	return brief + "."
}

// fixes says how to send what is missing. An unknown signal gets none: it may be sent already.
func (p *profiler) fixes(signals map[string]string) []string {
	if !slices.Contains(slices.Collect(maps.Values(signals)), present) {
		return nil
	}
	var fixes []string
	add := func(applies bool, fix string) {
		if applies {
			fixes = append(fixes, fix)
		}
	}
	add(p.traces == absent, "No spans have this service.name. Set OTEL_SERVICE_NAME to it, and export traces to Tempo.")
	add(p.logs == absent, "No logs have this name. Send them by OTLP with the same service.name, or label their streams service_name.")
	add(p.metrics == absent && p.traces == present,
		"No metrics have this name. Span metrics, from Tempo's generator or the Collector, would count its requests exactly and cheaply.")
	add(p.shape.Sampled > 0 && len(p.shape.Levels) == 0,
		"Its logs state no level, so severity filters miss them. Log a level field, or set the severity in the Collector.")
	add(p.knowsEnvs && len(p.out.Environments) == 0 && !slices.Contains([]string{p.metrics, p.logs, p.traces}, ""),
		"Nothing names its environment. Set the resource attribute deployment.environment.name.")
	return fixes
}
