package incident

import (
	"testing"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/tracedata"
)

func TestTroubleThatComesBackIntoTheTeamIsNotOutsideIt(t *testing.T) {
	type spans = []tracedata.Span
	const failing, slow = rootcause.DependencyErrors, rootcause.DependencyTime
	for name, one := range map[string]struct {
		kind    rootcause.Kind
		returns spans
		outside bool
	}{
		"never comes back":       {failing, nil, true},
		"fails inside":           {failing, spans{{Start: 10, End: 20, Status: tracedata.Error}}, false},
		"succeeds inside":        {failing, spans{{Start: 10, End: 90}}, true},
		"times out inside":       {failing, spans{{Start: 10, End: 300}}, false},
		"slow inside":            {slow, spans{{Start: 10, End: 90}}, false},
		"slow inside, in turns":  {slow, spans{{Start: 50, End: 90}, {Start: 0, End: 40}}, false},
		"quick inside, at once":  {slow, spans{{Start: 10, End: 40}, {Start: 10, End: 40}}, true},
		"quick inside, and fail": {slow, spans{{Start: 10, End: 20, Status: tracedata.Error}}, true},
		"long, but afterwards":   {slow, spans{{Start: 200, End: 900}}, true},
	} {
		trace := tempo.Trace{Returns: map[string][]int{}, Spans: spans{
			{ID: "call", End: 100, Crossing: tracedata.Crossing{Out: true}},
			{ID: "beside it", End: 100, Status: tracedata.Error, Crossing: tracedata.Crossing{In: true}},
		}}
		for _, span := range one.returns {
			trace.Returns["call"] = append(trace.Returns["call"], len(trace.Spans))
			trace.Spans = append(trace.Spans, span)
		}
		if got := liesOutside(rootcause.Finding{Kind: one.kind, Span: &rootcause.Span{ID: "call"}}, trace); got != one.outside {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
