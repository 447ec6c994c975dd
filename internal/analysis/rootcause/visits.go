package rootcause

import (
	"cmp"
	"slices"

	"example.com/spanglass/internal/analysis/tracetree"
	"example.com/spanglass/internal/tracedata"
)

// request is a trace, seen as the services that it passed through.
type request struct {
	*Trace
	start, end int64
	// visits starts with that of the root, and has each caller before its callees.
	visits []*visit
	// bySpan has the visit that each span is part of, by the span's id.
	bySpan map[string]*visit
	// current is true in the window, and false in the baseline.
	current bool
	// slice is the one of its period that it began in.
	slice int
	// logged says that all its lines were read, and that it has some.
	logged bool
}

// visit is one service's handling of one request: the span that it starts with, and those of the
// service under it.
type visit struct {
	*Span
	node      *tracetree.Node
	request   *request
	operation string
	// from is the call that it answers, or nil at the top of the trace.
	from  *call
	calls []*call
	lines []*line
	// failure is the span that says that the visit failed, or nil.
	failure *Span
}

// call is a visit's use of something else.
type call struct {
	// Span and node are the client span, or that of the callee if there is none.
	*Span
	node   *tracetree.Node
	caller *visit
	// callee is nil if no span answers.
	callee *visit
	// target is a service if toService, and otherwise the name of a dependency that sends no spans.
	target    string
	toService bool
}

// newRequest groups the nodes of a trace's tree into visits and calls.
func newRequest(trace *Trace, current bool) *request {
	tree, spans := treeOf(trace.Spans)
	r := &request{
		Trace: trace, start: tree.Start, end: tree.End, current: current,
		bySpan: make(map[string]*visit, len(spans)),
	}
	// These are indexed like spans.
	visits, wraps := make([]*visit, len(spans)), wrapsCall(tree, spans)
	for _, node := range tree.Nodes {
		span := spans[node.Source]
		if node.Entry == node {
			v := &visit{Span: span, node: node, request: r, operation: operationOf(span.Name)}
			if parent := node.Parent; parent != nil {
				v.from = newCall(visits[parent.Entry.Source], v, spans[parent.Source])
				v.from.caller.calls = append(v.from.caller.calls, v.from)
			}
			v.failure = failureOf(v, spans)
			visits[node.Source] = v
			r.visits = append(r.visits, v)
		}
		v := visits[node.Entry.Source]
		r.bySpan[span.ID] = v
		if span.outgoing() && !wraps[node.Source] {
			target := cmp.Or(span.Peer, span.System, operationOf(span.Name))
			v.calls = append(v.calls, &call{Span: span, node: node, caller: v, target: target})
		}
	}
	return r
}

// treeOf returns the tree of some spans, and the spans by their nodes' Source, with the times that
// the tree gave them.
func treeOf(given []Span) (*tracetree.Tree, []*Span) {
	plain := make([]tracedata.Span, len(given))
	for i, s := range given {
		plain[i] = tracedata.Span{
			ID: s.ID, ParentID: s.Parent, Service: s.Service, Name: s.Name, Kind: s.Kind,
			Start: s.Start, End: s.End, Failed: s.Failed,
		}
	}
	tree, spans := tracetree.Build(plain), make([]*Span, len(given))
	for _, node := range tree.Nodes {
		span := &given[node.Source]
		if span.Start != node.Start || span.End != node.End {
			span = new(*span)
			span.Start, span.End = node.Start, node.End
		}
		spans[node.Source] = span
	}
	return tree, spans
}

// wrapsCall marks the spans that have a call below them. Of nested client spans, as of an ORM and
// its driver, only the innermost is the call.
func wrapsCall(tree *tracetree.Tree, spans []*Span) []bool {
	wraps := make([]bool, len(spans))
	for _, node := range slices.Backward(tree.Nodes) {
		isCall := node.Entry == node || spans[node.Source].outgoing()
		if node.Parent != nil && (isCall || wraps[node.Source]) {
			wraps[node.Parent.Source] = true
		}
	}
	return wraps
}

// newCall makes the call that a visit answers. above is the parent of the visit's first span.
func newCall(caller, callee *visit, above *Span) *call {
	c := &call{
		Span: callee.Span, node: callee.node, caller: caller, callee: callee,
		target: callee.Service, toService: true,
	}
	if above.outgoing() {
		c.Span, c.node = above, callee.node.Parent
	}
	return c
}

// failureOf returns the span that says that a visit failed, or nil. It needs its caller's failure.
func failureOf(v *visit, spans []*Span) *Span {
	switch {
	case v.Failed:
		return v.Span
	case v.from == nil || v.node.Queued:
		return nil
	case v.from.Failed:
		// A caller that gave up or was refused says so too.
		return v.from.Span
	case v.node.Cause != nil && v.from.caller.failure != nil:
		// Its first span has neither a kind nor a status, and a failure went up through it.
		return spans[v.node.Cause.Source]
	}
	return nil
}

func (s *Span) duration() int64 { return s.End - s.Start }

// outgoing also takes a span for a call if it names a database or broker, as many lack a kind.
func (s *Span) outgoing() bool {
	return s.Kind == tracedata.Client || s.Kind == tracedata.Producer ||
		(s.System != "" && s.Kind != tracedata.Server && s.Kind != tracedata.Consumer)
}

// failed reports whether the call failed in a way that its caller can have noticed.
func (c *call) failed() bool {
	if c.node.Late || (c.node.Queued && c.node != c.caller.node) {
		return false
	}
	return c.Failed || (c.callee != nil && !c.callee.node.Queued && c.callee.failure != nil)
}

// caller returns the visit that called this one, or nil.
func (v *visit) caller() *visit {
	if v.from == nil {
		return nil
	}
	return v.from.caller
}

// passesOn reports whether the visit failed after one of its calls did.
func (v *visit) passesOn() bool {
	return v.failure != nil && slices.ContainsFunc(v.calls, (*call).failed)
}

// selfTime is the visit's duration without the time in which it waited on any call.
func (v *visit) selfTime() int64 {
	calls := make([]*tracetree.Node, len(v.calls))
	for i, c := range v.calls {
		calls[i] = c.node
	}
	return int64(v.node.TimeWithout(calls))
}
