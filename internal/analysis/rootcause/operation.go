package rootcause

import (
	"time"

	"example.com/spanglass/internal/analysis/tracetree"
)

const (
	// oneOperationShare is how many of a finding's bad requests must share an operation for it to be
	// named.
	oneOperationShare = 0.7
	// tailQuantile is the slow request that a claim gives beside the middling one, if it takes
	// tailFactor times as long.
	tailQuantile, tailFactor = 0.95, 1.5
)

// commonest returns the name that most of a rise's hits have, or "".
func commonest(r rise, nameOf func(trial) string) string {
	hits, sizes := r.hits(), map[string]float64{}
	for _, t := range hits {
		sizes[nameOf(t)] += t.size
	}
	if name := heaviest(sizes); sizes[name] >= oneOperationShare*total(hits).size {
		return name
	}
	return ""
}

// focusOnOperation names the operation in which a finding shows. If its bad requests share a span
// inside that, it names the span instead, and says so in the claim.
func (f *Finding) focusOnOperation(inner func(*visit) *tracetree.Node) {
	outer := commonest(f.rise, func(t trial) string { return t.visit.operation })
	f.focus.Operation = outer
	if inner == nil {
		return
	}
	name := commonest(f.rise, func(t trial) string {
		if node := inner(t.visit); node != nil && node != t.visit.node {
			return operationOf(node.Name)
		}
		return ""
	})
	if name == "" {
		return
	}
	f.focus.Operation = name
	f.Claim += ", in the span " + name
	if outer != "" {
		f.Claim += " of " + outer
	}
}

// slowestWork returns the span that has most of a visit's own time, or nil if none has half.
func (v *visit) slowestWork() *tracetree.Node {
	var slowest *tracetree.Node
	for pending := []*tracetree.Node{v.node}; len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		if node.Entry != v.node || v.callsWith(node) {
			continue
		}
		if slowest == nil || node.Self > slowest.Self {
			slowest = node
		}
		pending = append(pending, node.Children...)
	}
	if slowest == nil || 2*slowest.Self < time.Duration(v.selfTime()) {
		return nil
	}
	return slowest
}

func (v *visit) callsWith(node *tracetree.Node) bool {
	for _, c := range v.calls {
		if c.node == node {
			return true
		}
	}
	return false
}

// failedWork returns the span of the visit's own in which its failure began, or nil.
func (v *visit) failedWork() *tracetree.Node {
	if cause := v.node.Cause; cause != nil && cause.Entry == v.node {
		return cause
	}
	return nil
}
