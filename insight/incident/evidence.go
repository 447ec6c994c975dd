package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/pattern"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// shownItems keeps the rerun of a search short.
const shownItems = 5

// Evidence is a claim, and the call that shows it.
type Evidence struct {
	Claim     string    `json:"claim"`
	Tool      string    `json:"tool"`
	Arguments Arguments `json:"arguments" jsonschema:"Pass these as they are"`
}

// Arguments are those of any tool that evidence names.
type Arguments struct {
	Instance    string    `json:"instance,omitempty"`
	Query       string    `json:"query,omitempty"`
	TraceID     string    `json:"trace_id,omitempty"`
	SpanID      string    `json:"selected_span_id,omitempty"`
	Service     string    `json:"service_name,omitempty"`
	Env         string    `json:"env,omitempty"`
	BodyFilters []string  `json:"body_filters,omitempty"`
	Node        string    `json:"node,omitempty"`
	VMID        string    `json:"vmid,omitempty"`
	Platform    string    `json:"platform,omitempty"`
	Name        string    `json:"name,omitempty"`
	Namespace   string    `json:"namespace,omitempty"`
	Start       time.Time `json:"start,omitzero"`
	End         time.Time `json:"end,omitzero"`
	Limit       int       `json:"limit,omitzero"`
}

func during(period timespec.Range) Arguments {
	return Arguments{Start: period.Start.Truncate(time.Second), End: period.End.Add(time.Second - 1).Truncate(time.Second)}
}

// Evidence returns a call for each of a suspect's findings, and then one for an example trace if it has any.
func (a Answer) Evidence(suspect rootcause.Suspect) (evidence []Evidence) {
	var example *Evidence
	for _, finding := range suspect.Findings {
		tool, arguments := a.inquiry.reproduce(finding)
		evidence = append(evidence, Evidence{Claim: rootcause.Sentence(finding.Claim), Tool: tool, Arguments: arguments})
		if example == nil && finding.Span != nil && tool != "get_trace" {
			example = &Evidence{Claim: "One such request.", Tool: "get_trace", Arguments: a.inquiry.trace(finding)}
		}
	}
	if example != nil {
		evidence = append(evidence, *example)
	}
	return evidence
}

func (q *inquiry) reproduce(f rootcause.Finding) (tool string, arguments Arguments) {
	switch {
	case f.Change != nil:
		arguments = during(q.changes)
		arguments.Service, arguments.Env = f.Service, q.Env
		return "get_change_events", arguments
	case f.Kind == rootcause.Moved:
		arguments = during(q.sinceBaseline())
		arguments.Query = q.ownGaugesQuery(f)
		return "prometheus_query_range", arguments
	case f.Gauge != nil && f.Gauge.Resource == rootcause.PodDown:
		return "get_workload", Arguments{Name: f.Gauge.Pod, Namespace: f.Gauge.Source}
	case f.Gauge != nil && f.Gauge.VM+f.Gauge.Node != "":
		return q.machineEvidence(f.Gauge)
	case f.Gauge != nil:
		arguments = during(q.around())
		arguments.Query = f.Gauge.Source
		return "prometheus_query_range", arguments
	case f.Kind == rootcause.Stopped && q.logNames[f.Service] != "":
		arguments = during(timespec.Range{Start: q.Baseline.Start, End: q.Window.End})
		arguments.Service, arguments.Env, arguments.Limit = q.logNames[f.Service], q.Env, shownItems
		return "get_service_logs", arguments
	case f.Kind == rootcause.MissingStep:
		return "get_trace", q.trace(f)
	case f.Line != nil:
		arguments = during(q.Window)
		arguments.Service, arguments.Env = cmp.Or(q.logNames[f.Line.Service], f.Line.Service), q.Env
		arguments.BodyFilters, arguments.Limit = literalOf(f.Template, f.Line.Text), shownItems
		return "get_service_logs", arguments
	case f.Span != nil && f.Kind != rootcause.ErrorRate:
		arguments = during(q.Window)
		arguments.Query, arguments.Limit = q.spansLike(f), shownItems
		return "tempo_search", arguments
	}
	return q.seriesEvidence(f)
}

func (q *inquiry) trace(f rootcause.Finding) Arguments {
	return Arguments{TraceID: f.TraceID, SpanID: f.Span.ID}
}

// spansLike writes a search that the finding's example meets.
func (q *inquiry) spansLike(f rootcause.Finding) string {
	source := q.spans.value
	conditions := []string{insight.SpansOf(f.Span.Service)}
	if named := f.Kind != rootcause.OwnErrors && f.Kind != rootcause.SelfTime; named && !strings.Contains(f.Span.Name, mask.Mark) {
		conditions = append(conditions, "name = "+traceql.Quote(f.Span.Name))
	} else if f.Kind == rootcause.SelfTime && f.Span.Kind != "" {
		conditions = append(conditions, "kind = "+string(f.Span.Kind))
	}
	if f.Span.Peer != "" && f.Kind != rootcause.SelfTime && !strings.Contains(f.Span.Peer, mask.Mark) {
		conditions = append(conditions, slices.Concat(source.PeerService, source.Peer).Any("= "+traceql.Quote(f.Span.Peer)))
	}
	shown := cmp.Or(cmp.Or(source.Pod.Fields()...), cmp.Or(source.Host.Fields()...), "name")
	switch {
	case f.Slower > 0:
		conditions = append(conditions, fmt.Sprintf("duration > %dms", f.Slower.Milliseconds()))
	case f.Span.Failed:
		conditions, shown = append(conditions, source.Failed()), shown+", statusMessage"
	}
	return source.where(conditions...) + " | select(" + shown + ")"
}

// since is the part of the window that a claim is about, or as much more as it takes to hold two samples.
func (q *inquiry) since(onset time.Time) timespec.Range {
	period := q.Window
	if onset.After(period.Start) {
		period.Start = period.End.Add(-min(max(period.End.Sub(onset), rateRange(0)), period.Length()))
	}
	return period
}

// sinceBaseline is the window, together with the baseline if that lies shortly before.
func (q *inquiry) sinceBaseline() timespec.Range {
	if before := q.Window.Start.Sub(q.Baseline.Start); before > 0 && before < 2*LookBack {
		return timespec.Range{Start: q.Baseline.Start, End: q.Window.End}
	}
	return timespec.Range{Start: q.Window.Start.Add(-rootcause.LeadIn), End: q.Window.End}
}

// seriesEvidence shows a finding of request counts.
func (q *inquiry) seriesEvidence(f rootcause.Finding) (tool string, arguments Arguments) {
	period := q.sinceBaseline()
	if !period.Start.Equal(q.Baseline.Start) && (f.Kind == rootcause.Silence || f.Kind == rootcause.Stopped) {
		period = q.Baseline
	}
	arguments = during(period)
	series, inMetrics := q.counters[f.Service]
	switch {
	case f.Kind == rootcause.ErrorRate:
		// It counts failures by the same rule, which takes a long query to write out.
		arguments = during(q.since(f.Onset()))
		arguments.Service, arguments.Env = f.Service, q.Env
		return "get_service_performance_details", arguments
	case !inMetrics:
		function := "count_over_time() by (status)"
		if f.Kind == rootcause.Latency {
			function = "avg_over_time(duration)"
		}
		arguments.Query = q.spans.value.where(insight.SpansOf(f.Service), conventions.IsRequest) + " | " + function
		return "tempo_search", arguments
	}
	if timer, has := q.timers[f.Service]; has && f.Kind == rootcause.Latency {
		series = timer
	}
	by, over, own := placeLabels(series), promql.Seconds(rateRange(0)), series.Where(series.ServiceMatcher(f.Service))
	if by = by[:min(len(by), 1)]; f.Operation() != "" {
		by = series.OperationLabels()
	}
	arguments.Query = own.Rate(over, by...)
	if f.Kind == rootcause.Latency {
		arguments.Query = own.Mean(over, by...)
	}
	return "prometheus_query_range", arguments
}

// literalOf returns the longest piece of a template that its raw line holds as it is: a structured line escapes some
// characters, and has its message in several fields.
func literalOf(template, line string) []string {
	const longest = 60
	best := ""
	for _, fixed := range strings.Split(strings.ReplaceAll(template, mask.Mark, pattern.Blank), pattern.Blank) {
		words := strings.Fields(fixed)
		for from := range words {
			for to := from + 1; to <= len(words); to++ {
				piece := strings.Join(words[from:to], " ")
				if len(piece) > len(best) && len(piece) <= longest && strings.Contains(line, piece) {
					best = piece
				}
			}
		}
	}
	if best == "" {
		return nil
	}
	return []string{best}
}
