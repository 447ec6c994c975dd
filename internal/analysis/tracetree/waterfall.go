package tracetree

import (
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/tracedata"
)

// fewestToFold leaves a pair alone: an attempt and its retry are worth a row each.
const fewestToFold = 3

// Row is a span, or like siblings folded into one. The children of all its spans lie below it, folded in turn.
type Row struct {
	// Node is the longest of the spans.
	Node  *Node
	Count int
	// Start is that of the first span. Total and Self are sums.
	Start       int64
	Total, Self time.Duration
	// Omitted counts the spans below this row that a cut left out, apart from those that a deeper row counts.
	Omitted int
	// Detached says that a cut left out the row above this one.
	Detached bool

	parent int // a position in the waterfall, or -1
	need   need
}

// Waterfall lists a trace depth first. Each span is in exactly one row.
type Waterfall struct {
	rows []Row
	// ranks gives each row's place in the order in which a cut keeps them.
	ranks []int
}

// Waterfall folds the tree. The error origin and the selected span, which may be nil, stay unfolded along with
// their ancestors. The steps are those of the critical path that a cut should spare first.
func (t *Tree) Waterfall(selected *Node, steps []Step) *Waterfall {
	origin := t.ErrorOrigin()
	pinned := make([]bool, len(t.Nodes))
	for _, node := range []*Node{t.Root, origin, selected} {
		for ; node != nil; node = node.Parent {
			pinned[node.index] = true
		}
	}
	needs := t.needs(selected, origin, steps)

	type group struct {
		members []*Node
		parent  int
	}
	var pending []group
	push := func(siblings []*Node, parent int, insideFold bool) {
		for _, members := range slices.Backward(fold(siblings, pinned, insideFold)) {
			pending = append(pending, group{members, parent})
		}
	}
	push(slices.DeleteFunc(slices.Clone(t.Nodes), func(node *Node) bool { return node.Parent != nil }), -1, false)

	var rows []Row
	for len(pending) > 0 {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		row := Row{Node: next.members[0], Count: len(next.members), Start: next.members[0].Start, parent: next.parent, need: needLeast}
		var children []*Node
		for _, node := range next.members {
			if node.Duration() > row.Node.Duration() {
				row.Node = node
			}
			row.Start, row.Total, row.Self = min(row.Start, node.Start), row.Total+node.Duration(), row.Self+node.Self
			row.need = min(row.need, needs[node.index])
			children = append(children, node.Children...)
		}
		push(children, len(rows), row.Count > 1)
		rows = append(rows, row)
	}
	return &Waterfall{rows: rows, ranks: rank(rows)}
}

// likeness is what siblings must share to fold. A failure never hides among successes, or among other failures.
type likeness struct {
	crossing               tracedata.Crossing
	service, name, failure string
	kind                   tracedata.Kind
	failed, orphan         bool
}

func likenessOf(node *Node) likeness {
	like := likeness{service: node.Service, name: node.Name, kind: node.Kind, failed: node.Failed, orphan: node.Orphan()}
	like.crossing = node.Crossing
	if node.Failed {
		like.failure = node.Failure.Kind + " " + strings.Join(slices.DeleteFunc(strings.Fields(node.Failure.Message), isVariable), " ")
	}
	return like
}

// isVariable tells an id or a measurement in a message from its fixed words, which include status codes.
func isVariable(word string) bool {
	isStatus := len(word) == 3 && (word[0] == '4' || word[0] == '5')
	return !isStatus && strings.ContainsAny(word, "0123456789")
}

// fold groups siblings, each group in the place of its first member.
func fold(siblings []*Node, pinned []bool, insideFold bool) [][]*Node {
	fewest := fewestToFold
	if insideFold {
		fewest = 2
	}
	alike := map[likeness][]*Node{}
	var likenesses []likeness
	if len(siblings) >= fewest {
		likenesses = make([]likeness, len(siblings))
		for i, node := range siblings {
			if !pinned[node.index] {
				likenesses[i] = likenessOf(node)
				alike[likenesses[i]] = append(alike[likenesses[i]], node)
			}
		}
	}
	var groups [][]*Node
	for i, node := range siblings {
		switch {
		case likenesses == nil || pinned[node.index] || len(alike[likenesses[i]]) < fewest:
			groups = append(groups, siblings[i:i+1])
		case alike[likenesses[i]][0] == node:
			groups = append(groups, alike[likenesses[i]])
		}
	}
	return groups
}
