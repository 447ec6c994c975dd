package databases

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var slowQueries = tool.Read(tool.Spec{
	Name:    "get_database_slow_queries",
	Summary: "Slowest single executions",
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Lists the slowest single executions of database statements, with literals removed and their traces. " +
		"For what costs most in total call get_database_queries.",
	Example: slowIn{callsIn: callsIn{System: "postgresql"}, MinDurationMS: 10},
}, runSlowQueries)

const (
	slowRounds = 10
	// slowTraces is well above the largest limit, so that each round raises the bar by much.
	slowTraces = 300
)

type slowIn struct {
	callsIn
	MinDurationMS float64 `json:"min_duration_ms,omitempty" min:"0" max:"86400000" jsonschema:"Leaves out faster ones"`
	Limit         int     `json:"limit,omitempty" default:"20" max:"100" jsonschema:"Executions"`
}

type slowOut struct {
	Source  string      `json:"source"`
	Queries []execution `json:"queries" jsonschema:"Slowest first"`
}

type execution struct {
	DurationMS float64 `json:"duration_ms"`
	shape
	Database string    `json:"database,omitempty"`
	Service  string    `json:"service"`
	Start    time.Time `json:"start"`
	Failed   *bool     `json:"failed,omitempty" jsonschema:"Only if true"`
	TraceID  string    `json:"trace_id"`
	SpanID   string    `json:"span_id"`
}

func runSlowQueries(ctx context.Context, call *tool.Call, in slowIn) (slowOut, error) {
	query, err := in.query(ctx, call, slices.Concat(textAttribute.Fields(), nameAttribute.Fields(), []string{"name"})...)
	if err != nil {
		return slowOut{}, err
	}
	least := time.Duration(in.MinDurationMS * float64(time.Millisecond))
	search := slowSearch{call: call, query: query, limit: in.Limit}
	if err := search.run(ctx, least); err != nil {
		return slowOut{}, err
	}
	if len(search.slowest) == 0 {
		in.explainNoneSlow(ctx, call, query)
	}
	out := slowOut{Source: source}
	for _, span := range search.slowest {
		row := execution{
			DurationMS: milliseconds(span.Duration()),
			shape:      shape{brief.Clip(statementOf(span), maxStatementBytes), databaseOf(span.Attributes)},
			Database:   brief.Clip(span.Attributes.Get(nameAttribute.Keys()...), maxNameBytes),
			Service:    brief.Clip(span.Service, maxNameBytes), Start: time.Unix(0, span.Start).Truncate(time.Millisecond),
			TraceID: span.TraceID, SpanID: span.ID,
		}
		if span.Failed {
			row.Failed = new(true)
		}
		out.Queries = append(out.Queries, row)
	}
	return out, nil
}

func (in slowIn) explainNoneSlow(ctx context.Context, call *tool.Call, query insight.SpanQuery) {
	if in.MinDurationMS > 0 {
		if found, _, err := sample.FindSpans(ctx, call.Insight(), query, 1); err == nil && len(found.Spans) > 0 {
			call.Hint("There are such calls, but none took min_duration_ms.")
			return
		}
	}
	in.explainEmpty(ctx, call)
}

// slowSearch finds the slowest spans, which Tempo cannot sort by. It raises a bar on the duration until one search
// returns all that pass it.
type slowSearch struct {
	call  *tool.Call
	query insight.SpanQuery
	limit int
	// slowest are the slowest found so far.
	slowest []sample.Span
}

func (s *slowSearch) run(ctx context.Context, least time.Duration) error {
	// All that take the ceiling or longer have been read. Zero means that no such duration is known yet.
	var ceiling time.Duration
	bar, floor := least, least
	for round := range slowRounds {
		complete, err := s.readFrom(ctx, bar)
		if err != nil && round == 0 {
			return err
		}
		if err != nil {
			s.call.Warn("Could not finish the search: %s", fault.From(err).Message)
			break
		}
		if complete {
			ceiling = bar
		}
		// Only what is slower than the last row can still change the answer.
		if len(s.slowest) == s.limit {
			floor = s.slowest[s.limit-1].Duration() + 1
		}
		if (complete && bar <= floor) || (ceiling > 0 && ceiling <= floor) {
			return nil
		}
		// Where durations grow with the order of finding, the floor rises only slowly: then leap ahead of it.
		switch {
		case complete || round < 2:
			bar = floor
		case ceiling == 0:
			bar = 4 * max(floor, bar, time.Millisecond)
		default:
			bar = time.Duration(math.Sqrt(float64(floor) * float64(ceiling)))
		}
	}
	s.call.Warn("Slower executions than some of these may exist: too many calls are about as slow. Raise min_duration_ms.")
	return nil
}

func (s *slowSearch) readFrom(ctx context.Context, bar time.Duration) (complete bool, err error) {
	query := s.query
	if bar > 0 {
		query = query.And(fmt.Sprintf("duration >= %dns", bar.Nanoseconds()))
	}
	found, _, err := sample.FindSpans(ctx, s.call.Insight(), query, slowTraces)
	if err != nil {
		return false, err
	}
	s.call.Ran(query.String())
	spans := slices.Concat(s.slowest, found.Spans)
	slices.SortFunc(spans, slowestFirst)
	spans = slices.CompactFunc(spans, func(a, b sample.Span) bool { return slowestFirst(a, b) == 0 })
	s.slowest = spans[:min(len(spans), s.limit)]
	return found.Precision == sample.Exact, nil
}
