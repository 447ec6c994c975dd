package tracetree

import "example.com/spanglass/internal/tracedata"

// findParents takes the nodes in the order in which they started.
func (t *Tree) findParents(nodes []*Node) {
	byID := make(map[string]*Node, len(nodes))
	// In Zipkin's model the server span of a call has the id of its client span. halves are those that are second
	// to start, which by a wrong clock may be either.
	halves := map[string]*Node{}
	for i, node := range nodes {
		node.index = i
		switch first := byID[node.ID]; {
		case node.ID == "":
		case first == nil:
			byID[node.ID] = node
		case halves[node.ID] == nil && (first.calls(node) || node.calls(first)):
			halves[node.ID] = node
		default:
			t.Defects.SharedIDs++
		}
	}
	for _, node := range nodes {
		node.Parent = byID[node.ParentID]
		if half := halves[node.ParentID]; half != nil {
			node.Parent = node.parentAmong(clientFirst(node.Parent, half))
		}
		if half := halves[node.ID]; half != nil {
			if client, server := clientFirst(byID[node.ID], half); node == server {
				node.Parent, node.ParentID = client, client.ID
			}
		}
		if node.Orphan() && !node.Crossing.In {
			t.Defects.Orphans++
		}
	}
}

func (n *Node) calls(other *Node) bool {
	return n.Kind == tracedata.Client && other.Kind == tracedata.Server
}

func clientFirst(a, b *Node) (client, server *Node) {
	if a.calls(b) {
		return a, b
	}
	return b, a
}

// parentAmong picks the half of a call that a span hangs from. That is the server's, unless the span is the caller's
// own work, such as opening a connection.
func (n *Node) parentAmong(client, server *Node) *Node {
	if client.Service != server.Service && n.Service == client.Service && n.Kind != tracedata.Server {
		return client
	}
	return server
}
