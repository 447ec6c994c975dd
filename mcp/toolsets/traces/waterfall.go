package traces

import (
	"cmp"
	"time"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/analysis/tracetree"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/tracedata"
	"example.com/spanglass/mcp/tool"
)

const (
	maxSteps = 12
	// budgetPerStep keeps the critical path to about a tenth of a small budget.
	budgetPerStep = 1 << 10
)

type errorOrigin struct {
	Service      string `json:"service"`
	SpanID       string `json:"span_id"`
	Name         string `json:"name"`
	Type         string `json:"type,omitempty"`
	Message      string `json:"message,omitempty"`
	Peer         string `json:"peer,omitempty" jsonschema:"What it called, if it is an outgoing call"`
	Pod          string `json:"pod,omitempty"`
	Host         string `json:"host,omitempty"`
	Version      string `json:"version,omitempty"`
	LeavesTeam   bool   `json:"leaves_team,omitzero" jsonschema:"It called what your team cannot see, where the failure may have begun"`
	RootFailed   bool   `json:"root_failed" jsonschema:"False if the request as a whole did not fail"`
	OtherOrigins *int   `json:"other_origins,omitempty" jsonschema:"Further failed spans that no child explains"`
}

type step struct {
	SpanID  string  `json:"span_id" jsonschema:"The span that adds most"`
	Service string  `json:"service"`
	Name    string  `json:"name"`
	Count   *int    `json:"count,omitempty"`
	SelfMS  float64 `json:"self_ms" jsonschema:"What they add to the root's duration"`
}

type row struct {
	Depth      int      `json:"depth"`
	SpanID     string   `json:"span_id" jsonschema:"With count, the longest of the spans"`
	ParentID   string   `json:"parent_span_id,omitempty" jsonschema:"Only if the parent is not above"`
	Service    string   `json:"service"`
	Name       string   `json:"name"`
	Kind       string   `json:"kind,omitempty" jsonschema:"Absent for internal spans"`
	Peer       string   `json:"peer,omitempty" jsonschema:"What it called, if that left no span"`
	EntersTeam bool     `json:"enters_team,omitzero" jsonschema:"Its parent is a span that your team cannot see"`
	LeavesTeam bool     `json:"leaves_team,omitzero" jsonschema:"It has children that your team cannot see; self_ms includes them"`
	Count      *int     `json:"count,omitempty" jsonschema:"Like spans folded into this row"`
	StartMS    float64  `json:"start_ms" jsonschema:"From the trace's start; with count, the earliest"`
	DurationMS float64  `json:"duration_ms" jsonschema:"With count, the longest"`
	TotalMS    *float64 `json:"total_ms,omitempty" jsonschema:"With count, the sum of the durations"`
	SelfMS     float64  `json:"self_ms" jsonschema:"Time not spent in children; with count, the sum"`
	Error      string   `json:"error,omitempty" jsonschema:"Present if it failed"`
	Omitted    *int     `json:"omitted_spans,omitempty" jsonschema:"Spans below it that were cut"`
}

// summarise makes the part of the result that no cut touches.
func summarise(call *tool.Call, tree *tracetree.Tree) (getTraceOut, []tracetree.Step) {
	out := getTraceOut{Start: time.Unix(0, tree.Start), DurationMS: milliseconds(tree.Duration()), SpanCount: len(tree.Nodes)}
	origins := 0
	for _, node := range tree.Nodes {
		if node.Failed {
			out.ErrorCount++
		}
		if node.Origin {
			origins++
		}
	}
	if origin := tree.ErrorOrigin(); origin != nil {
		kind, message := origin.Failure.Kind, origin.Failure.Message
		out.ErrorOrigin = &errorOrigin{
			Service: name(origin.Service), SpanID: origin.ID, Name: name(origin.Name), Peer: name(peerOf(origin)),
			Type: name(kind), Message: brief.Clip(message, call.Budget()/32),
			Pod: name(conventions.Pod.OfSpan(&origin.Span)), Host: name(conventions.HostOf(&origin.Span)), Version: name(conventions.Version.OfSpan(&origin.Span)),
			LeavesTeam: origin.Crossing.Out, RootFailed: tree.Root.Failed, OtherOrigins: positive(origins - 1),
		}
	}
	steps, rest := tree.CriticalPath(min(maxSteps, call.Budget()/budgetPerStep))
	for _, next := range steps {
		out.CriticalPath = append(out.CriticalPath, step{
			SpanID: next.Node.ID, Service: name(next.Node.Service), Name: name(next.Node.Name),
			Count: several(next.Count), SelfMS: milliseconds(next.Time),
		})
	}
	if rest > 0 {
		out.OtherMS = new(milliseconds(rest))
	}
	return out, steps
}

func fitWaterfall(
	call *tool.Call, out getTraceOut, tree *tracetree.Tree, waterfall *tracetree.Waterfall, most int,
) (getTraceOut, error) {
	return tool.Fit(call, min(most, waterfall.Len()), func(n int, sheet *tool.Sheet) getTraceOut {
		fitted := out
		fitted.Spans = make([]row, 0, n)
		spans, failures := 0, 0
		for _, kept := range waterfall.Keep(n) {
			fitted.Spans = append(fitted.Spans, rowOf(tree, kept))
			spans += kept.Count
			if kept.Node.Failed {
				failures += kept.Count
			}
		}
		if n < waterfall.Len() {
			sheet.Truncate("The rows hold %d of %d spans and %d of %d errors. Set selected_span_id to see below a span.",
				spans, out.SpanCount, failures, out.ErrorCount)
		}
		return fitted
	})
}

func rowOf(tree *tracetree.Tree, folded tracetree.Row) row {
	node := folded.Node
	shown := row{
		Depth: node.Depth, SpanID: node.ID, Service: name(node.Service), Name: name(node.Name),
		StartMS: milliseconds(time.Duration(folded.Start - tree.Start)), DurationMS: milliseconds(node.Duration()),
		SelfMS: milliseconds(folded.Self), Count: several(folded.Count), Omitted: positive(folded.Omitted),
		EntersTeam: node.Crossing.In, LeavesTeam: node.Crossing.Out,
	}
	if folded.Count > 1 {
		shown.TotalMS = new(milliseconds(folded.Total))
	}
	if folded.Detached || node.Orphan() {
		shown.ParentID = node.ParentID
	}
	if node.Kind != tracedata.Internal {
		shown.Kind = string(node.Kind)
	}
	if len(node.Children) == 0 {
		shown.Peer = name(peerOf(node))
	}
	if node.Failed {
		kind, message := node.Failure.Kind, node.Failure.Message
		shown.Error = brief.Clip(cmp.Or(message, kind, "failed"), maxMessageBytes)
	}
	return shown
}

func several(count int) *int {
	if count < 2 {
		return nil
	}
	return &count
}

// peerOf names what an outgoing call went to, or is empty.
func peerOf(node *tracetree.Node) string {
	// A resource describes the caller, and would be read again for each span that shares it.
	own := tracedata.Span{Kind: node.Kind, Attributes: node.Attributes}
	return cmp.Or(node.Callee(), conventions.CalleeOf(&own))
}
