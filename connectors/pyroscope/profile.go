package pyroscope

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/spanglass/internal/analysis/calltree"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

const (
	// Pruned is the name under which Pyroscope adds up the calls that it left out of a tree.
	Pruned = "other"

	// mostNodes is four times Pyroscope's default, since what it prunes is missing from every function's figures.
	mostNodes   = 32_768
	mostLevels  = 4096
	longestName = 400
)

// Type is the id of a profile type, such as process_cpu:cpu:nanoseconds:cpu:nanoseconds.
type Type string

func (t Type) part(i int) string {
	if parts := strings.SplitN(string(t), ":", i+2); i < len(parts) {
		return parts[i]
	}
	return ""
}

// Name is the family of profile, such as memory.
func (t Type) Name() string { return t.part(0) }

// Sample is what the values measure, such as alloc_space.
func (t Type) Sample() string { return t.part(1) }

// Unit is that of the values, such as bytes.
func (t Type) Unit() string { return t.part(2) }

// integer is an int64, which the API sends as text.
type integer int64

func (i *integer) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
	*i = integer(value)
	return err
}

type wireGraph struct {
	Names  []string `json:"names"`
	Levels []struct {
		Values []integer `json:"values"`
	} `json:"levels"`
}

// Profile adds up the profiles of a window. Its root is called total, and has a Value of 0 if there are none.
func (c *Client) Profile(ctx context.Context, kind Type, window timespec.Range, matchers ...Matcher) (*calltree.Node, error) {
	chosen, err := c.selecting(matchers)
	if err != nil {
		return nil, err
	}
	request := struct {
		bounds
		Type     Type   `json:"profileTypeID"`
		Selector string `json:"labelSelector"`
		MaxNodes int    `json:"maxNodes,omitzero"`
	}{bounds: boundsOf(window), Type: kind, Selector: chosen, MaxNodes: mostNodes}
	var reply struct {
		Graph wireGraph `json:"flamegraph"`
	}
	err = c.call(ctx, "SelectMergeStacktraces", request, &reply)
	if err != nil && strings.Contains(fault.From(err).Message, "flamegraph nodes") {
		request.MaxNodes = 0 // the server allows fewer, and its default is within that
		err = c.call(ctx, "SelectMergeStacktraces", request, &reply)
	}
	if err != nil {
		return nil, err
	}
	pass := c.backend.Masker().Begin(ctx)
	for i, name := range reply.Graph.Names {
		name = pass.Name(name) // two functions that look alike would be added up
		if len(name) > longestName {
			name = strings.ToValidUTF8(name[:longestName], "") + "…"
		}
		reply.Graph.Names[i] = name
	}
	if pass.Err() != nil {
		return nil, pass.Err()
	}
	root, err := reply.Graph.tree()
	if err != nil {
		return nil, c.backend.Unexpected(err)
	}
	return root, nil
}

// bar is a node and where it starts in the drawing of a flame graph, which is the form that the API sends.
type bar struct {
	*calltree.Node
	start int64
}

// tree gives each bar to the one that it stands on. A level is groups of four: the gap since the previous bar, the
// value, the self value, and the place of the name.
func (g wireGraph) tree() (*calltree.Node, error) {
	if len(g.Levels) == 0 {
		return &calltree.Node{Name: "total"}, nil
	}
	if len(g.Levels) > mostLevels || len(g.Levels[0].Values) != 4 {
		return nil, fmt.Errorf("the flame graph has no single root, or more than %d levels", mostLevels)
	}
	var root *calltree.Node
	var parents []bar
	for depth, level := range g.Levels {
		var bars []bar
		var end int64
		for values := level.Values; len(values) > 0; values = values[4:] {
			if len(values) < 4 || min(values[0], values[2], values[3]) < 0 || values[2] > values[1] || int(values[3]) >= len(g.Names) {
				return nil, errors.New("a level of the flame graph is malformed")
			}
			next := bar{&calltree.Node{Name: g.Names[values[3]], Value: int64(values[1]), Self: int64(values[2])}, end + int64(values[0])}
			end = next.start + next.Value
			if depth == 0 {
				root = next.Node
			} else if next.Value > 0 {
				for len(parents) > 0 && parents[0].start+parents[0].Value <= next.start {
					parents = parents[1:]
				}
				if len(parents) == 0 || next.start < parents[0].start || end > parents[0].start+parents[0].Value {
					return nil, errors.New("a bar of the flame graph stands on no other")
				}
				parents[0].Children = append(parents[0].Children, next.Node)
			}
			bars = append(bars, next)
		}
		parents = bars
	}
	root.Sort()
	return root, nil
}
