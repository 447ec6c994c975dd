// Package via names the tunnel that a datasource or a webhook goes through.
package via

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/seen"
)

// Tunnel refers to one. The zero Tunnel is none, and one without
// a Name has been removed.
type Tunnel struct {
	ID   uuid.UUID
	Name string
}

// Of takes a tunnel_id column, and the name that a query found for it.
func Of(id *uuid.UUID, name string) Tunnel {
	if id == nil {
		return Tunnel{}
	}
	return Tunnel{*id, name}
}

// IsZero reports whether it is no tunnel.
func (t Tunnel) IsZero() bool { return t.ID == uuid.Nil }

// IsRemoved reports whether it was a tunnel, and nothing gets through any more.
func (t Tunnel) IsRemoved() bool { return !t.IsZero() && t.Name == "" }

// Label is the name to show, which is empty for none.
func (t Tunnel) Label() string {
	if t.IsRemoved() {
		return "(removed)"
	}
	return t.Name
}

// Stored is the value of a tunnel_id column.
func (t Tunnel) Stored() *uuid.UUID {
	if t.IsZero() {
		return nil
	}
	return &t.ID
}

// Tunnels are an organisation's tunnels, by name.
type Tunnels []Tunnel

// Read returns an organisation's tunnels within a transaction.
func Read(ctx context.Context, q *queries.Queries, org uuid.UUID) (Tunnels, error) {
	rows, err := q.ListTunnels(ctx, org)
	refs := make(Tunnels, len(rows))
	for i, row := range rows {
		refs[i] = Tunnel{row.ID, row.Name}
	}
	return refs, err
}

// Find returns the tunnel of a name, in any case, or of an id.
func (all Tunnels) Find(name string) (Tunnel, error) {
	name = strings.TrimSpace(name)
	var names []string
	for _, one := range all {
		if strings.EqualFold(one.Name, name) || strings.EqualFold(one.ID.String(), name) {
			return one, nil
		}
		names = append(names, one.Name)
	}
	if strings.HasPrefix(name, tunnelwire.TokenPrefix) {
		return Tunnel{}, fault.New(fault.NotFound, "a tunnel is named by its name, and that is a token")
	}
	return Tunnel{}, fault.New(fault.NotFound, "there is no tunnel %.80q", name).WithHint("%s", cmp.Or(
		suggest.DidYouMean(name, names), "Make one on the console's Tunnels page, or with spanglass tunnel create."))
}

// IDs returns those of the tunnels.
func (all Tunnels) IDs() []uuid.UUID {
	ids := make([]uuid.UUID, len(all))
	for i, one := range all {
		ids[i] = one.ID
	}
	return ids
}

// CheckChosen fails if a form asks for a namesake of the tunnel that it offered, which may lead to another network.
func (all Tunnels) CheckChosen(ctx context.Context, asked *string) error {
	if asked == nil {
		return nil
	}
	if found, err := all.Find(*asked); err == nil {
		return seen.CheckChosen(ctx, "the tunnel of that name", found.ID)
	}
	return nil // Choose tells of a name that is unknown
}

// Choose returns the tunnel that a setting asks for: the stored one if it is nil, and none if it is empty.
func (all Tunnels) Choose(asked *string, stored Tunnel) (Tunnel, error) {
	if asked == nil {
		return stored, nil
	}
	switch name := strings.TrimSpace(*asked); name {
	case "":
		return Tunnel{}, nil
	case stored.Label():
		return stored, nil // even if it has been removed, so that other settings can still be changed
	default:
		found, err := all.Find(name)
		if err != nil {
			missing := fault.From(err)
			return Tunnel{}, fault.Invalid("%s", missing.Message).WithHint("%s", missing.Hint)
		}
		return found, nil
	}
}

// ChooseForWebhook is Choose within a transaction. A webhook's URL is a secret, so it is never sent
// another way unless it is given again.
func ChooseForWebhook(
	ctx context.Context, q *queries.Queries, org uuid.UUID, asked *string, stored Tunnel, keepsURL bool,
) (Tunnel, error) {
	all, err := Read(ctx, q, org)
	if err == nil {
		err = all.CheckChosen(ctx, asked)
	}
	if err != nil {
		return Tunnel{}, err
	}
	chosen, err := all.Choose(asked, stored)
	if err == nil && keepsURL && chosen != stored {
		err = fault.Invalid("a stored URL is never sent another way when the tunnel changes: enter the URL again")
	}
	return chosen, err
}
