package traces

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/analysis/cohort"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var attributeDeviations = tool.Read(tool.Spec{
	Name:     "get_trace_attribute_deviations",
	Summary:  "What sets failed or slow requests apart",
	Needs:    tool.Needs(datasource.Tempo),
	Lookback: 15 * time.Minute,
	Description: "Finds what sets a service's failed, slow or recent requests apart from the rest: the pod, version, route " +
		"or other attribute value that is more common among them than chance allows. It shows association, not cause.",
	Example: deviationsIn{Mode: "errors", Service: "payments", MinCohort: 20},
}, runDeviations)

const (
	smallestCohort = 20
	exampleTraces  = 3
)

type deviationsIn struct {
	tool.Window
	tool.Baseline
	Mode        string        `json:"comparison_mode" enum:"latency,errors,time" jsonschema:"Slow against fast, failed against the rest, or the window against the baseline"`
	Service     string        `json:"service_name" jsonschema:"The service whose requests are compared"`
	Env         string        `json:"env,omitempty" jsonschema:"Name or regex (default all)"`
	Operation   string        `json:"operation,omitempty" alias:"span_name" jsonschema:"Compares the spans of this name, of any kind"`
	Filters     []tool.Object `json:"filters,omitempty" jsonschema:"Conditions on both cohorts, like {\"attr\":\"http.route\",\"eq\":\"/cart\"}"`
	Candidates  []string      `json:"candidate_attributes,omitempty" jsonschema:"Up to 8 attributes to compare (default those that the spans have)"`
	ThresholdMS float64       `json:"latency_threshold_ms,omitempty" min:"0" max:"86400000" jsonschema:"Slow is above this; required for latency, and only there"`
	MinCohort   int           `json:"minimum_cohort_size,omitempty" default:"100" min:"20" jsonschema:"Spans that each cohort needs"`
	MinSupport  int           `json:"minimum_value_support,omitempty" default:"20" min:"10" jsonschema:"Selected spans that must have a value"`
	Limit       int           `json:"limit,omitempty" default:"10" max:"50" jsonschema:"Rows"`
}

type deviationsOut struct {
	Source     string         `json:"source"`
	Verdict    string         `json:"verdict" jsonschema:"found, nothing_unusual or insufficient_data"`
	Selected   cohortSize     `json:"selected" jsonschema:"The failed or slow spans, or those of the window"`
	Other      cohortSize     `json:"other" jsonschema:"The rest, or those of the baseline"`
	Deviations []deviationRow `json:"deviations" jsonschema:"The widest gap between the shares first"`
	Compared   []string       `json:"attributes_compared"`
}

type cohortSize struct {
	Spans      int              `json:"spans"`
	Counts     sample.Precision `json:"counts" jsonschema:"exact, estimated or at_least"`
	SampleSize int              `json:"sample_size" jsonschema:"Spans that were read"`
	Start      *time.Time       `json:"start,omitempty" jsonschema:"Only of a baseline"`
	End        *time.Time       `json:"end,omitempty"`
}

func sizeOf(spans sample.Spans) cohortSize {
	return cohortSize{Spans: int(math.Round(spans.Total())), Counts: spans.Precision, SampleSize: len(spans.Spans)}
}

type trait struct {
	Attribute string `json:"attribute" jsonschema:"As TraceQL writes it"`
	Value     string `json:"value"`
}

type deviationRow struct {
	trait
	SelectedShare float64  `json:"selected_share" jsonschema:"From 0 to 1"`
	OtherShare    float64  `json:"other_share"`
	Support       int      `json:"support" jsonschema:"Selected spans that were read and have the value"`
	SameSpans     []trait  `json:"same_spans_as,omitempty" jsonschema:"Values that exactly the same spans have, so any of them may be the cause"`
	Examples      []string `json:"example_trace_ids"`
}

func (in deviationsIn) check() error {
	window, baseline := in.Range(), in.BaselineRange()
	switch {
	case in.Mode == "latency" && in.ThresholdMS <= 0:
		return fault.Invalid("comparison_mode latency needs latency_threshold_ms").WithHint("The service's p95 is a good start.")
	case in.Mode != "latency" && in.ThresholdMS > 0:
		return fault.Invalid("latency_threshold_ms is only for comparison_mode latency")
	case in.Mode != "time" && in.HasBaseline():
		return fault.Invalid("baseline_start and baseline_end are only for comparison_mode time")
	case (window.Length() - baseline.Length()).Abs() > time.Second:
		return fault.Invalid("the baseline (%s) must be as long as the window (%s)", baseline.Length(), window.Length())
	case baseline.Start.Before(window.End) && window.Start.Before(baseline.End):
		return fault.Invalid("the baseline overlaps the window")
	}
	return nil
}

// population is the spans from which both cohorts come.
func (in deviationsIn) population(ctx context.Context, call *tool.Call, tags []traceql.Tag) (insight.SpanQuery, error) {
	_, env, err := call.Insight().TraceEnvAmong(ctx, insight.SpansOf(in.Service), in.Env, in.Range())
	if err != nil {
		return insight.SpanQuery{}, err
	}
	spans := conventions.IsRequest
	if in.Operation != "" {
		spans = "name = " + traceql.Quote(in.Operation)
	}
	query := insight.SpanQuery{Conditions: []string{insight.SpansOf(in.Service), spans, env}, Window: in.Range()}
	if len(in.Filters) == 0 {
		return query, nil
	}
	filters, err := filter.ParseWhere("filters", in.Filters)
	if err != nil {
		return insight.SpanQuery{}, err
	}
	condition, err := filters.TraceQL(filter.TraceSchema{Tags: tags})
	return query.And(condition), err
}

func (in deviationsIn) cohorts(all insight.SpanQuery, naming conventions.Spans) (selected, other insight.SpanQuery) {
	switch in.Mode {
	case "errors":
		return all.And(naming.Failed()), all.And(conventions.MayHaveSucceeded)
	case "latency":
		threshold := fmt.Sprintf("%dns", int64(in.ThresholdMS*float64(time.Millisecond)))
		return all.And("duration > " + threshold), all.And("duration <= " + threshold)
	}
	other = all
	other.Window = in.BaselineRange()
	return all, other
}

func runDeviations(ctx context.Context, call *tool.Call, in deviationsIn) (deviationsOut, error) {
	if err := in.check(); err != nil {
		return deviationsOut{}, err
	}
	reader := call.Insight()
	naming, err := reader.TraceConventions(ctx, in.Range())
	if err != nil {
		return deviationsOut{}, err
	}
	candidates, err := askedCandidates(call, in.Candidates, naming.Tags)
	if err != nil {
		return deviationsOut{}, err
	}
	all, err := in.population(ctx, call, naming.Tags)
	if err != nil {
		return deviationsOut{}, err
	}
	var selected, other sample.Spans
	selected.Query, other.Query = in.cohorts(all, naming)
	if len(in.Candidates) == 0 {
		candidates = findCandidates(ctx, call, naming, selected.Query, in.Mode)
	}
	call.Ran(selected.Query.String())

	out := deviationsOut{Source: string(insight.Traces), Verdict: "insufficient_data"}
	for _, candidate := range candidates {
		out.Compared = append(out.Compared, candidate.field)
	}
	read := func(spans *sample.Spans) insight.Part {
		return insight.Part{Required: true, Run: func(ctx context.Context) (err error) {
			spans.Query.Fields = out.Compared
			if in.Mode == "errors" {
				spans.Query.Fields = slices.Concat(out.Compared, naming.FailureFields())
			}
			*spans, err = sample.ReadSpans(ctx, reader, spans.Query)
			return err
		}}
	}
	if err := reader.SideBySide(ctx, read(&selected), read(&other)); err != nil {
		return deviationsOut{}, err
	}
	if in.Mode == "errors" {
		other.Spans = slices.DeleteFunc(other.Spans, func(span sample.Span) bool { return span.Failed })
	}
	out.Selected, out.Other = sizeOf(selected), sizeOf(other)
	if in.Mode == "time" {
		out.Other.Start, out.Other.End = &other.Query.Window.Start, &other.Query.Window.End
	}
	if precision := selected.Precision.With(other.Precision); precision != sample.Exact {
		call.Warn("Shares come from a sample of %d selected and %d other spans, spread over the window. Counts are %s.",
			len(selected.Spans), len(other.Spans), precision.Meaning())
	}
	if min(len(selected.Spans), len(other.Spans)) < in.MinCohort || len(candidates) == 0 {
		in.explainTooFew(ctx, call, len(selected.Spans), len(other.Spans))
		return out, nil
	}

	out.Verdict = "nothing_unusual"
	found := cohort.Compare(membersOf(selected, candidates), membersOf(other, candidates), in.MinSupport)
	if len(found) > in.Limit {
		call.Truncate("These are the %d widest of %d deviations.", in.Limit, len(found))
	}
	for _, deviation := range found[:min(len(found), in.Limit)] {
		out.Verdict, out.Deviations = "found", append(out.Deviations, deviationRowOf(deviation, candidates, selected))
	}
	return out, nil
}

func membersOf(spans sample.Spans, candidates []candidate) []cohort.Member {
	members := make([]cohort.Member, len(spans.Spans))
	for i, span := range spans.Spans {
		members[i] = cohort.Member{Unit: span.TraceID, Weight: span.Weight}
		for _, candidate := range candidates {
			members[i].Values = append(members[i].Values, candidate.valueOn(span))
		}
	}
	return members
}

func deviationRowOf(deviation cohort.Deviation, candidates []candidate, selected sample.Spans) deviationRow {
	named := func(found cohort.Trait) trait {
		return trait{Attribute: candidates[found.Attribute].field, Value: brief.Clip(found.Value, longestTraitBytes)}
	}
	row := deviationRow{
		trait: named(deviation.Trait), SelectedShare: deviation.SelectedShare, OtherShare: deviation.OtherShare,
		Support: len(deviation.Selected),
	}
	for _, twin := range deviation.Twins {
		row.SameSpans = append(row.SameSpans, named(twin))
	}
	for _, i := range deviation.Selected {
		if id := selected.Spans[i].TraceID; len(row.Examples) < exampleTraces && !slices.Contains(row.Examples, id) {
			row.Examples = append(row.Examples, id)
		}
	}
	return row
}

func (in deviationsIn) explainTooFew(ctx context.Context, call *tool.Call, selected, other int) {
	reader := call.Insight()
	switch fewest := min(selected, other); {
	case selected+other == 0:
		if reader.ExplainService(ctx, in.Service, insight.Traces, in.Range()) {
			call.Hint("No span of the service meets all the arguments. Without operation, only server and consumer spans count.")
			reader.ExplainSpanName(ctx, in.Operation, in.Range())
		}
	case fewest < smallestCohort:
		call.Hint("There are %d selected and %d other spans, and a comparison needs at least %d of each. "+
			"Widen the window, or divide the spans another way.", selected, other, smallestCohort)
	case fewest < in.MinCohort:
		call.Hint("A cohort has only %d spans. Set minimum_cohort_size to %d to compare them anyway, or widen the window.",
			fewest, smallestCohort)
	}
}
