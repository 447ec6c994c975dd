package kubernetes

import (
	"context"
	"slices"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/restriction"
)

// Within returns a client that sees only some namespaces, which are the values of the one term. It
// sees nothing that belongs to the whole cluster, such as nodes.
func (c *Client) Within(terms restriction.Terms) *Client {
	return &Client{backend: c.backend.Shut(terms)}
}

// admit refuses a team any namespace but its own, in the same words whether or not that exists.
func (c *Client) admit(of resource, namespace string) error {
	terms := c.backend.Terms()
	switch {
	case !c.backend.IsShut(), terms.Allow(map[string]string{"namespace": namespace}):
		return nil
	case namespace == "":
		return fault.New(fault.Forbidden, "a team cannot see the cluster's %s", of.plural)
	}
	return fault.New(fault.Forbidden, "the team cannot see the namespace %.80q", namespace).
		WithHint("It sees only where %s.", terms.Prose())
}

// listOwn reads each of a team's namespaces. It fails if the datasource may read none of them.
func listOwn[Wire, Item any](
	ctx context.Context, v View, of resource, scope Scope, convert func(texts, Wire) Item,
) (items []Item, err error) {
	if !v.backend.Terms().IsOpen() {
		return nil, v.backend.Refusal()
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(v.backend.Terms()[0].Values)))
	read := func(ctx context.Context, namespace string) ([]Item, error) {
		return listIn(ctx, v.Client, of, namespace, scope.filter(), convert)
	}
	var refused []string
	for i, answer := range fanout.Map(ctx, namespacesAtOnce, namespaces, read) {
		switch {
		case fault.Is(answer.Err, fault.Forbidden) && len(refused) < len(namespaces)-1:
			refused = append(refused, namespaces[i])
		case answer.Err != nil:
			return nil, answer.Err
		}
		items = append(items, answer.Value...)
	}
	if refused != nil {
		v.warn("The Kubernetes credential may not see the team's namespaces %q.", refused)
	}
	return items, nil
}
