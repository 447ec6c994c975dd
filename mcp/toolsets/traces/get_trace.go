package traces

import (
	"context"
	"iter"
	"regexp"
	"slices"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/tracetree"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var getTrace = tool.Read(tool.Spec{
	Name:    "get_trace",
	Summary: "Explains one trace",
	Aliases: []string{"tempo_get_trace", "get_trace_waterfall"},
	Listed:  true,
	Needs:   tool.Needs(datasource.Tempo),
	Description: "Explains one trace: where its error began, its critical path, and a waterfall with self times. " +
		"A row with count folds like spans.",
	Example:        getTraceIn{TraceID: "4bf92f3577b34da6a3ce929d0e0e4736"},
	Guide:          "get_trace shows where one request failed or spent its time.",
	WindowOptional: true,
}, runGetTrace)

type getTraceIn struct {
	tool.Window
	TraceID  string `json:"trace_id" alias:"traceID,traceId,id" jsonschema:"Hex id or traceparent"`
	Selected string `json:"selected_span_id,omitempty" alias:"span_id" jsonschema:"Span whose attributes, events and links to show"`
	MaxSpans int    `json:"max_spans,omitempty" alias:"limit" default:"500" min:"1" max:"1000" jsonschema:"Rows"`
	Env      string `json:"env,omitempty" jsonschema:"Environment that it must be in"`
}

type getTraceOut struct {
	TraceID      string       `json:"trace_id"`
	Start        time.Time    `json:"start"`
	DurationMS   float64      `json:"duration_ms"`
	SpanCount    int          `json:"span_count"`
	ErrorCount   int          `json:"error_count" jsonschema:"Spans whose status is error"`
	ErrorOrigin  *errorOrigin `json:"error_origin,omitempty" jsonschema:"Where the topmost failure began"`
	CriticalPath []step       `json:"critical_path" jsonschema:"The operations that the root waited for"`
	OtherMS      *float64     `json:"critical_path_other_ms,omitempty" jsonschema:"The time of shorter ones, not listed"`
	Selected     *spanDetail  `json:"selected_span,omitempty"`
	Spans        []row        `json:"spans" jsonschema:"Depth first: a row's parent is the nearest above it with less depth"`
}

func runGetTrace(ctx context.Context, call *tool.Call, in getTraceIn) (getTraceOut, error) {
	traceID, err := tracedata.ParseTraceID(in.TraceID)
	if err != nil {
		return getTraceOut{}, fault.Invalid("trace_id: %v", err)
	}
	spanID, err := tracedata.ParseSpanID(in.Selected)
	if err != nil && in.Selected != "" {
		return getTraceOut{}, fault.Invalid("selected_span_id: %v", err)
	}
	tree, err := fetch(ctx, call, traceID, in.Range())
	if err != nil {
		return getTraceOut{}, err
	}
	if err := checkEnvironment(call, tree, in.Env); err != nil {
		return getTraceOut{}, err
	}
	warnOfDefects(call, tree)
	warnOfCrossings(call, tree)

	out, steps := summarise(call, tree)
	out.TraceID = traceID
	var selected *tracetree.Node
	if spanID != "" {
		if selected = tree.Find(spanID); selected == nil {
			return getTraceOut{}, fault.New(fault.NotFound, "trace %s has no span %s", traceID, spanID).
				WithHint("Leave selected_span_id out to list its spans.")
		}
		out.Selected = detailOf(call, tree, selected)
	}
	return fitWaterfall(call, out, tree, tree.Waterfall(selected, steps), in.MaxSpans)
}

// fetch takes the window only as a short cut: the id alone says which trace is meant.
func fetch(ctx context.Context, call *tool.Call, id string, window timespec.Range) (*tracetree.Tree, error) {
	trace, err := call.Insight().Trace(ctx, id, window)
	if err != nil {
		return nil, err
	}
	tree := tracetree.Build(trace.Spans)
	// Tempo skips the blocks outside the window, so of a trace that crosses its edge a part may be missing.
	inside := tree.Root != nil && window.Start.UnixNano() <= tree.Start && tree.End <= window.End.UnixNano()
	if !window.IsZero() && !inside {
		call.Warn("The trace does not lie within the window, so it was looked up without one.")
		return fetch(ctx, call, id, timespec.Range{})
	}
	switch {
	case tree.Root == nil && trace.Partial:
		return nil, fault.New(fault.TooExpensive, "Tempo returned none of the spans of trace %s: %s", id, trace.Message)
	case tree.Root == nil:
		return nil, fault.New(fault.NotFound, "Tempo has no trace %s", id).
			WithHint("It may not have been sampled, not have arrived yet, have expired, or be in another instance.")
	case trace.Partial:
		call.Warn("The trace is incomplete, so its counts, times and error origin may be wrong. %s", trace.Message)
		call.Truncate("tempo_search with {trace:id=%q && status=error} | select(name) can find spans that are missing here.", id)
	}
	return tree, nil
}

func checkEnvironment(call *tool.Call, tree *tracetree.Tree, wanted string) error {
	const mostNamed = 10
	// Compiled alone first, since a stray bracket would otherwise break out of the anchors.
	pattern, err := regexp.Compile(wanted)
	if err == nil {
		pattern, err = regexp.Compile("^(?:" + wanted + ")$")
	}
	var seen []string
	matches := wanted == ""
	for env := range environmentsOf(tree) {
		if !slices.Contains(seen, env) {
			matches = matches || env == wanted || (err == nil && pattern.MatchString(env))
			if len(seen) < mostNamed {
				seen = append(seen, env)
			}
		}
	}
	switch {
	case !matches && seen == nil:
		return fault.New(fault.Unsupported, "the trace exists, but its spans name no environment to compare env with").
			WithHint("Leave env out.")
	case !matches:
		return fault.New(fault.NotFound, "the trace exists, but not in environment %s", quote(wanted)).
			WithHint("It is in %s.", suggest.Quote(seen, " and "))
	case len(seen) > 1:
		call.Warn("The trace crosses environments: %s.", suggest.Quote(seen, ", "))
	}
	return nil
}

func warnOfDefects(call *tool.Call, tree *tracetree.Tree) {
	for _, defect := range []struct {
		count int
		text  string
	}{
		{tree.Defects.Orphans, "Spans whose parent is missing: %d. They stand at depth 0, and their time may show as self time elsewhere."},
		{tree.Defects.Cycles, "Cycles of parents: %d. Each is cut above its earliest span."},
		{tree.Defects.Overhangs, "Spans that start before or outlast their parent " +
			"(background work, a timeout or clock skew): %d. The critical path counts only time within the parent."},
		{tree.Defects.BadTimes, "Spans with impossible times, shown as taking none: %d."},
		{tree.Defects.SharedIDs, "Spans that share another's id: %d. The earliest gets the children."},
		{tree.Defects.Repeats, "Spans that were sent twice, and count once: %d."},
	} {
		if defect.count > 0 {
			call.Warn(defect.text, defect.count)
		}
	}
	if call.Now().Sub(time.Unix(0, tree.End)) < tempo.Cutoff {
		call.Warn("The trace ended under %s ago, so more spans may arrive.", tempo.Cutoff)
	}
}

// warnOfCrossings says where the request left and entered the caller's team.
func warnOfCrossings(call *tool.Call, tree *tracetree.Tree) {
	const mostNamed = 5
	var exits, entries []string
	note := func(places *[]string, node *tracetree.Node) {
		if place := name(node.Service) + " " + name(node.Name); len(*places) < mostNamed && !slices.Contains(*places, place) {
			*places = append(*places, place)
		}
	}
	for _, node := range tree.Nodes {
		if node.Crossing.Out {
			note(&exits, node)
		}
		if node.Crossing.In {
			note(&entries, node)
		}
	}
	if exits != nil {
		call.Warn("The request left your team at %s (see leaves_team). The spans beyond are removed, "+
			"so their time and failures show as those of the span that called them.", suggest.Quote(exits, ", "))
	}
	if entries != nil {
		call.Warn("The request came from outside your team at %s (see enters_team). The spans before are removed.",
			suggest.Quote(entries, ", "))
	}
}

// environmentsOf yields what the spans name, and reads each shared resource once.
func environmentsOf(tree *tracetree.Tree) iter.Seq[string] {
	return func(yield func(string) bool) {
		namesOne := map[tracedata.Shared]bool{}
		for _, node := range tree.Nodes {
			shared, env := node.Resource.Shared(), ""
			if _, read := namesOne[shared]; !read {
				env = conventions.Environment.OfSpan(&tracedata.Span{Resource: node.Resource})
				namesOne[shared] = env != ""
			}
			if !namesOne[shared] {
				env = conventions.Environment.OfSpan(&tracedata.Span{Attributes: node.Attributes})
			}
			if env != "" && !yield(env) {
				return
			}
		}
	}
}
