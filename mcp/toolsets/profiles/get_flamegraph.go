package profiles

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/internal/analysis/calltree"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
)

const (
	// deepest keeps a result within the nesting that common JSON parsers take.
	deepest = 40
	// A frame only passes on the work if one callee has this share of it. Frameworks stack up dozens of such.
	passedOn     = 0.99
	leastSkipped = 3
)

var getFlamegraph = tool.Read(tool.Spec{
	Name:    "get_flamegraph",
	Summary: "A profile as a tree of calls",
	Needs:   needsPyroscope,
	Description: "Returns a service's profile as a tree of calls, the heaviest first: who calls the code that costs. " +
		"For which functions cost, get_top_functions is smaller.",
	Example: flamegraphIn{selection: selection{ServiceName: "checkout"}},
}, runGetFlamegraph)

type flamegraphIn struct {
	selection
	Function string `json:"function,omitempty" jsonschema:"Root the tree at this function, with all its calls merged"`
	Limit    int    `json:"limit,omitempty" alias:"max_nodes" default:"80" max:"1000" jsonschema:"Most frames"`
}

type flamegraphOut struct {
	measured
	frame
}

type frame struct {
	Name     string   `json:"name"`
	Value    int64    `json:"value" jsonschema:"Spent in it and in all that it calls"`
	Self     int64    `json:"self" jsonschema:"Spent in its own code"`
	Cut      int64    `json:"cut_value,omitzero" jsonschema:"The part of value that is in frames left out"`
	Skipped  int      `json:"skipped_frames,omitzero" jsonschema:"Frames left out between it and its parent, which only passed the work on"`
	Children []*frame `json:"children"`
}

func runGetFlamegraph(ctx context.Context, call *tool.Call, in flamegraphIn) (flamegraphOut, error) {
	found, err := in.read(ctx, call)
	if err != nil {
		return flamegraphOut{}, err
	}
	root := found.tree
	if in.Function != "" && root.Value > 0 {
		root = focus(call, root, in.Function)
	}
	size := root.Size()
	call.Matched(size)
	ranked := heaviestFirst(root, false)
	if len(ranked) < size || size > in.Limit {
		ranked = heaviestFirst(root, true)
	}
	return tool.Fit(call, min(len(ranked), in.Limit), func(n int, sheet *tool.Sheet) flamegraphOut {
		if n < size {
			sheet.Truncate("The tree is cut to %d of %d frames; cut_value is what each left out. Set function to see below one.", n, size)
		}
		return flamegraphOut{found.measured(), *assemble(root, ranked[:n])}
	})
}

func focus(call *tool.Call, root *calltree.Node, function string) *calltree.Node {
	if focused := root.Focus(function); focused != nil {
		call.Hint("This is %g%% of the whole profile.", percent(focused.Value, root.Value))
		return focused
	}
	var names []string
	for _, known := range root.Functions() {
		names = append(names, known.Name)
	}
	call.Hint("No function of this profile is called %s. %s", someOf(function),
		cmp.Or(suggest.DidYouMean(function, names), "get_top_functions lists them."))
	return &calltree.Node{Name: function}
}

// place is a node, and the one that it is shown under.
type place struct {
	node, parent   *calltree.Node
	depth, skipped int
}

// heaviestFirst orders the nodes below a root so that every start of the list is a tree.
func heaviestFirst(root *calltree.Node, skip bool) []place {
	places := []place{{node: root}}
	for i := 0; i < len(places); i++ {
		above := places[i]
		if above.depth == deepest {
			continue
		}
		for _, child := range above.node.Children {
			next := place{node: child, parent: above.node, depth: above.depth + 1}
			if end, passed := endOfChain(child); skip && passesOn(above.node) && child == above.node.Children[0] && passed >= leastSkipped {
				next.node, next.skipped = end, passed
			}
			places = append(places, next)
		}
	}
	// Parents were listed before their children, and are never lighter.
	slices.SortStableFunc(places[1:], func(a, b place) int { return cmp.Compare(b.node.Value, a.node.Value) })
	return places[1:]
}

func passesOn(node *calltree.Node) bool {
	return len(node.Children) > 0 && float64(node.Children[0].Value) >= passedOn*float64(node.Value)
}

func endOfChain(node *calltree.Node) (end *calltree.Node, passed int) {
	for ; passesOn(node); passed++ {
		node = node.Children[0]
	}
	return node, passed
}

func assemble(root *calltree.Node, places []place) *frame {
	frameOf := func(node *calltree.Node) *frame {
		return &frame{Name: node.Name, Value: node.Value, Self: node.Self, Cut: node.Value - node.Self}
	}
	frames := map[*calltree.Node]*frame{root: frameOf(root)}
	for _, shown := range places {
		parent, child := frames[shown.parent], frameOf(shown.node)
		child.Skipped, frames[shown.node] = shown.skipped, child
		parent.Children, parent.Cut = append(parent.Children, child), parent.Cut-child.Value
	}
	return frames[root]
}
