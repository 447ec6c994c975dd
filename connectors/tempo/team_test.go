package tempo

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/internal/tracedata"
)

func TestATraceSaysBelowWhichCallItCameBackIntoTheTeam(t *testing.T) {
	edge := border{outside: map[string]string{}, callers: map[string]bool{}}
	for id, parent := range map[string]string{
		"root": "", "x": "call", "y": "x", "z": "other call", "ring": "round", "round": "ring", "lost": "missing",
	} {
		edge.leaveOut(id, parent)
	}
	trace := Trace{Spans: []tracedata.Span{
		{ID: "call", ParentID: "root"}, {ID: "other call", ParentID: "root"}, {ID: "a", ParentID: "y"},
		{ID: "b", ParentID: "x"}, {ID: "c", ParentID: "ring"}, {ID: "d", ParentID: "lost"},
	}}
	edge.mark(&trace)
	if diff := cmp.Diff(map[string][]int{"call": {2, 3}}, trace.Returns); diff != "" {
		t.Error(diff)
	}
}
