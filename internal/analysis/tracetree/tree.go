// Package tracetree turns the spans of one trace into a tree, and says where its time went and its
// failure began. It is the one home of a trace's shape, for a single trace and for the ranking of
// root causes alike.
//
// Real traces hold repeats, orphans, cycles and wrong clocks, so any list of spans makes a valid
// tree, and Defects counts what was mended. A span keeps the times of its own clock; self times and
// the critical path allow for its Skew. Nothing recurses, and apart from sorting the work is linear
// in the number of spans.
package tracetree

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/spanglass/internal/tracedata"
)

// Tree is a trace. It is the same whatever the order of the spans.
type Tree struct {
	// Nodes holds each span once, depth first, with siblings in the order in which they started.
	Nodes []*Node
	// Root is the longest span without a parent id, or failing that the longest orphan. It is nil for no spans.
	Root *Node
	// Start and End bound all spans, in Unix nanoseconds.
	Start, End int64
	Defects    Defects
}

// Node is a span in its place.
type Node struct {
	// Span is a copy, with any impossible times mended. The server half of a Zipkin call names the other as its parent.
	tracedata.Span
	// Source is its position among the spans that Build was given.
	Source   int
	Parent   *Node
	Children []*Node
	Depth    int

	// Entry is the span with which its service began to handle the request, which may be itself.
	Entry *Node
	// Queued says that its parent handed it over through a queue, and so neither waited for it nor
	// failed with it.
	Queued bool
	// Late says that it began after its Entry had ended, and so cannot be why that failed.
	Late bool
	// Skew is what to add to its times, in nanoseconds, to put them on the clock of the topmost
	// span above it.
	Skew int64

	// Self is the time in which the span waited for no child.
	Self time.Duration
	// Critical is the part of Self that the root waited for. Over all nodes it sums to the root's
	// duration.
	Critical time.Duration
	// OnCriticalPath holds also for a span that only waited for others on the path.
	OnCriticalPath bool

	// Cause is where the failure began that this span has or lets through. It is nil for none.
	Cause *Node
	// Origin marks a failed span whose failure no child explains.
	Origin bool

	index int
}

// Defects counts the spans that did not fit a well-formed trace.
type Defects struct {
	// Repeats were sent more than once, and are kept once.
	Repeats int
	// SharedIDs differ from another span with the same id. All are kept; the earliest gets the children. The two
	// halves of a Zipkin call share an id by design, and do not count.
	SharedIDs int
	// Orphans name a parent that is absent, and stand at the top. One that is another team's is not absent.
	Orphans int
	// Cycles of parents are each cut above their earliest span.
	Cycles int
	// BadTimes lack a start or end before they start, and count as taking no time.
	BadTimes int
	// Overhangs start before their parent or end after it, by more than clocks usually differ.
	Overhangs int
}

// skewTolerance is how far the clocks of two healthy hosts may disagree.
const skewTolerance = int64(time.Millisecond)

// Build makes the tree of the given spans, which it does not change.
func Build(spans []tracedata.Span) *Tree {
	tree := &Tree{}
	if len(spans) == 0 {
		return tree
	}
	nodes := tree.distinct(spans)
	tree.mendTimes(nodes)
	slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Start, b.Start) })
	tree.findParents(nodes)
	tree.cutCycles(nodes)
	tree.arrange(nodes)
	tree.markRequests()
	tree.measureSelfTime()
	tree.traceCriticalPath()
	tree.markOrigins()
	return tree
}

// Duration is the time from the first start to the last end.
func (t *Tree) Duration() time.Duration { return time.Duration(t.End - t.Start) }

// Find returns the span with the given id, or nil.
func (t *Tree) Find(id string) *Node {
	for _, node := range t.Nodes {
		if node.ID == id {
			return node
		}
	}
	return nil
}

// Orphan reports whether the span names a parent but stands at the top.
func (n *Node) Orphan() bool { return n.Parent == nil && n.ParentID != "" }

func (t *Tree) distinct(spans []tracedata.Span) []*Node {
	storage := make([]Node, len(spans))
	nodes := make([]*Node, len(spans))
	for i := range spans {
		storage[i].Span, storage[i].Source = spans[i], i
		nodes[i] = &storage[i]
	}
	slices.SortFunc(nodes, compareSpans)
	nodes = slices.CompactFunc(nodes, func(a, b *Node) bool { return compareSpans(a, b) == 0 })
	t.Defects.Repeats = len(spans) - len(nodes)
	return nodes
}

func compareSpans(a, b *Node) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Or(cmp.Compare(b.End, a.End), cmp.Compare(a.ID, b.ID), cmp.Compare(a.ParentID, b.ParentID),
		cmp.Compare(a.Service, b.Service), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind),
		trueFirst(a.Failed, b.Failed))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// mendTimes keeps a span without a start from stretching the trace back to 1970.
func (t *Tree) mendTimes(nodes []*Node) {
	t.Start = math.MaxInt64
	for _, node := range nodes {
		if node.Start <= 0 || node.End < node.Start {
			t.Defects.BadTimes++
			if node.Start <= 0 {
				node.Start = max(node.End, 0)
			}
			node.End = node.Start
		}
		if node.Start > 0 {
			t.Start, t.End = min(t.Start, node.Start), max(t.End, node.End)
		}
	}
	t.Start = min(t.Start, t.End)
	for _, node := range nodes {
		if node.Start == 0 {
			node.Start, node.End = t.Start, t.Start
		}
	}
}

// cutCycles climbs from each span until it meets an earlier climb. Meeting its own means a cycle.
func (t *Tree) cutCycles(nodes []*Node) {
	climbedBy := make([]*Node, len(nodes))
	for _, from := range nodes {
		at := from
		for at != nil && climbedBy[at.index] == nil {
			climbedBy[at.index] = from
			at = at.Parent
		}
		if at == nil || climbedBy[at.index] != from {
			continue
		}
		earliest := at
		for member := at.Parent; member != at; member = member.Parent {
			if member.index < earliest.index {
				earliest = member
			}
		}
		earliest.Parent = nil
		t.Defects.Cycles++
	}
}

// arrange links children and lists the nodes depth first, starting with the root.
func (t *Tree) arrange(nodes []*Node) {
	var tops []*Node
	for _, node := range nodes {
		parent := node.Parent
		if parent == nil {
			tops = append(tops, node)
			continue
		}
		parent.Children = append(parent.Children, node)
		if parent.Start-node.Start > skewTolerance || node.End-parent.End > skewTolerance {
			t.Defects.Overhangs++
		}
	}
	t.Root = slices.MinFunc(tops, func(a, b *Node) int {
		return cmp.Or(trueFirst(!a.Orphan(), !b.Orphan()), cmp.Compare(b.Duration(), a.Duration()))
	})
	pending := slices.DeleteFunc(tops, func(node *Node) bool { return node == t.Root })
	slices.Reverse(pending)
	pending = append(pending, t.Root)

	t.Nodes = make([]*Node, 0, len(nodes))
	for len(pending) > 0 {
		node := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		node.index = len(t.Nodes)
		t.Nodes = append(t.Nodes, node)
		for _, child := range slices.Backward(node.Children) {
			child.Depth = node.Depth + 1
			pending = append(pending, child)
		}
	}
}
