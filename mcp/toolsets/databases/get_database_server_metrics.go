package databases

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"time"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/insight"
	"example.com/spanglass/internal/analysis/statement"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var serverMetrics = tool.Read(tool.Spec{
	Name:    "get_database_server_metrics",
	Summary: "Health of database servers",
	Needs:   tool.Needs(datasource.Prometheus),
	Description: "Shows the health of database servers from their usual Prometheus exporter: connections, throughput, " +
		"cache, memory and replication. For what callers see call get_databases.",
	Example: serverIn{System: "postgresql"},
}, runServerMetrics)

const (
	stepsInWindow = 30
	// shortestStep holds a sample at any usual scrape interval.
	shortestStep = 2 * time.Minute
)

type serverIn struct {
	tool.Window
	System string `json:"db_system" alias:"system" jsonschema:"postgresql, mysql, mongodb, redis or aerospike"`
	Host   string `json:"host,omitempty" jsonschema:"The exporter's instance label, with or without its port (default all)"`
}

type serverOut struct {
	Source      string   `json:"source" jsonschema:"The exporter"`
	StepSeconds int      `json:"step_seconds" jsonschema:"The time that one reading covers; rates cover at least 5 minutes"`
	Missing     []string `json:"missing,omitempty" jsonschema:"Figures that no server has in this window"`
	Servers     []server `json:"servers" jsonschema:"Those that were down or went silent first"`
}

type server struct {
	Host     string             `json:"host"`
	Job      string             `json:"job,omitempty"`
	LastSeen *time.Time         `json:"last_seen,omitempty" jsonschema:"Only if its metrics stop before the window ends"`
	Figures  map[string]reading `json:"figures"`
}

type reading struct {
	Last *float64 `json:"last,omitempty" jsonschema:"Absent if it has no value at the window's end"`
	Min  *float64 `json:"min,omitempty" jsonschema:"min, avg and max are absent if it always equalled last"`
	Avg  *float64 `json:"avg,omitempty"`
	Max  *float64 `json:"max,omitempty"`
}

func runServerMetrics(ctx context.Context, call *tool.Call, in serverIn) (serverOut, error) {
	window := call.Insight().Elapsed(in.Range())
	writer := promQL{step: max(window.Length()/stepsInWindow, shortestStep).Truncate(time.Second)}
	if in.Host != "" {
		writer.servers = promql.Matcher("instance", "=~", `(\w+://)?\[?`+regexp.QuoteMeta(withoutPort(in.Host))+`\]?(:\d+)?`)
	}
	exporter, known := writer.exporterOf(statement.System(in.System))
	if !known {
		return serverOut{}, fault.Invalid("db_system %.80q is not one of postgresql, mysql, mongodb, redis and aerospike",
			in.System).
			WithHint("prometheus_search_metrics finds the metrics of other exporters.")
	}
	// Each reading covers the step before it, and the last is at the window's very end.
	covered := max(window.Length().Truncate(writer.step), writer.step)
	grid := timespec.Range{Start: window.End.Add(writer.step - covered), End: window.End}
	results := make([]*prometheus.Result, len(exporter.figures))
	parts := make([]insight.Part, len(exporter.figures))
	for i, figure := range exporter.figures {
		parts[i] = insight.Part{Name: figure.name, Run: func(ctx context.Context) error {
			result, err := call.Access().Prometheus().QueryRange(ctx, figure.query, grid, writer.step)
			if err == nil {
				results[i] = &result
			}
			return err
		}}
	}
	if err := call.Insight().SideBySide(ctx, parts...); err != nil {
		return serverOut{}, err
	}

	out := serverOut{Source: exporter.name, StepSeconds: int(writer.step.Seconds())}
	found := servers{end: grid.End.Add(-writer.step / 2), byTarget: map[target]*server{}}
	for i, result := range results {
		if result == nil {
			continue
		}
		// Exporters' counters often lack _total, which Prometheus remarks on for every rate.
		call.PassOn(result.WarningsAboutData())
		for n, series := range result.Series {
			found.add(exporter.figures[i].name, series, result.Hidden[n])
		}
		if len(result.Series) == 0 {
			out.Missing = append(out.Missing, exporter.figures[i].name)
		}
	}
	if out.Servers = found.ranked(in.Host); len(out.Servers) == 0 {
		out.Missing = nil
		in.explainNoServer(ctx, call)
	}
	if slices.ContainsFunc(out.Servers, func(s server) bool { return s.LastSeen != nil }) {
		call.Warn("The metrics of a server with last_seen stop before the window ends, so its figures are stale.")
	}
	return out, nil
}

type target struct {
	instance, job string
	// hidden tells apart the servers whose addresses are masked.
	hidden uint64
}

// servers gathers readings by job and instance.
type servers struct {
	// end is the time after which a reading is the window's last.
	end      time.Time
	byTarget map[target]*server
}

func (s servers) add(figure string, series timeseries.Series, hidden mask.Hidden) {
	points := slices.DeleteFunc(series.Points, func(p timeseries.Point) bool {
		return math.IsNaN(p.Value) || math.IsInf(p.Value, 0)
	})
	if len(points) == 0 {
		return
	}
	low, high, sum := math.Inf(1), math.Inf(-1), 0.0
	for _, point := range points {
		low, high, sum = min(low, point.Value), max(high, point.Value), sum+point.Value
	}
	last := points[len(points)-1]
	at := time.UnixMilli(last.UnixMilli)
	var value reading
	if at.After(s.end) {
		value.Last = &last.Value
	}
	if value.Last == nil || high-low > 1e-9*math.Abs(high) {
		value.Min, value.Avg, value.Max = &low, new(sum/float64(len(points))), &high
	}

	key := target{series.Labels["instance"], series.Labels["job"], hidden.Of("instance") + hidden.Of("job")}
	if s.byTarget[key] == nil {
		s.byTarget[key] = &server{Host: key.instance, Job: key.job, Figures: map[string]reading{}}
	}
	s.byTarget[key].Figures[figure] = value
	if figure == "up" && value.Last == nil {
		s.byTarget[key].LastSeen = &at
	}
}

// ranked keeps only the server with exactly the asked address, if there is one among those on its host.
func (s servers) ranked(host string) []server {
	var all, exact []server
	for _, next := range s.byTarget {
		all = append(all, *next)
		if host != "" && next.Host == host {
			exact = append(exact, *next)
		}
	}
	if exact != nil {
		all = exact
	}
	slices.SortFunc(all, func(a, b server) int {
		return cmp.Or(a.health()-b.health(), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Job, b.Job))
	})
	return all
}

func (s server) health() int {
	const down, wasDown, well = 0, 1, 2
	switch up := s.Figures["up"]; {
	case s.LastSeen != nil || (up.Last != nil && *up.Last == 0):
		return down
	case up.Min != nil:
		return wasDown
	}
	return well
}

func (in serverIn) explainNoServer(ctx context.Context, call *tool.Call) {
	exporter, _ := promQL{step: max(in.Range().Length(), shortestStep)}.exporterOf(statement.System(in.System))
	var hosts []string
	if in.Host != "" {
		result, err := call.Access().Prometheus().Query(ctx, exporter.figures[0].query, in.Range().End)
		if err != nil {
			call.Hint("Could not list the servers, to check host.")
			return
		}
		for _, series := range result.Series {
			hosts = append(hosts, series.Labels["instance"])
		}
	}
	if len(hosts) == 0 {
		call.Hint("%s no metrics of %s in this window. prometheus_search_metrics finds those of other exporters.",
			call.Access().Restriction().Sees("Prometheus has"), exporter.name)
		return
	}
	hintAtNames(call, "host is the exporter's address, which may differ from the one that spans name. None is", in.Host, hosts)
}
