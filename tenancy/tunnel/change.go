package tunnel

import (
	"context"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/token"
)

// MostTunnels is how many an organisation may have.
const MostTunnels = 50

var nameForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// Issued is a tunnel with a token that was just made, and cannot be had again.
type Issued struct {
	Tunnel
	Token string
}

// Create makes a tunnel.
func (s *Store) Create(ctx context.Context, who principal.Principal, name string) (made Issued, err error) {
	err = s.change(ctx, who, func(q *queries.Queries, all []Tunnel) error {
		name = strings.TrimSpace(name)
		if !nameForm.MatchString(name) || uuid.Validate(name) == nil || strings.HasPrefix(name, tunnelwire.TokenPrefix) {
			return fault.Invalid("a tunnel's name is up to 63 letters, digits and _ . -, such as office or eu-west")
		}
		if twin, err := find(all, name); err == nil {
			return fault.New(fault.Conflict, "tunnel %q already exists", twin.Name).
				WithHint("Choose another name, or rotate that tunnel's token to get a new one.")
		}
		if len(all) >= MostTunnels {
			return fault.New(fault.Conflict, "the organisation has %d tunnels, which is the most", len(all)).
				WithHint("One tunnel can reach many backends. Remove one first.")
		}
		made.Token = token.Mint(tunnelwire.TokenPrefix)
		err := q.CreateTunnel(ctx, queries.CreateTunnelParams{
			OrgID: who.Org, ID: db.NewID(), Name: name, Hash: token.Hash(made.Token),
		})
		if err == nil {
			made.Tunnel, err = record(ctx, q, who, "tunnel.create", name)
		}
		return err
	})
	return made, err
}

// Rotate replaces the token of the tunnel of a name or an id. Its clients are cut off.
func (s *Store) Rotate(ctx context.Context, who principal.Principal, name string) (made Issued, err error) {
	err = s.revoking(ctx, who, name, func(q *queries.Queries, found Tunnel) (err error) {
		made.Token = token.Mint(tunnelwire.TokenPrefix)
		if err := q.SetTunnelHash(ctx, who.Org, found.ID, token.Hash(made.Token)); err != nil {
			return err
		}
		if err := q.EndLeasesOfTunnel(ctx, who.Org, found.ID); err != nil {
			return err
		}
		made.Tunnel, err = record(ctx, q, who, "tunnel.rotate", found.Name)
		return err
	})
	return made, err
}

// Remove deletes a tunnel, and returns it as it was. Its clients are cut off. What used it fails until
// it is given another way: it is never dialled directly instead.
func (s *Store) Remove(ctx context.Context, who principal.Principal, name string) (removed Tunnel, err error) {
	err = s.revoking(ctx, who, name, func(q *queries.Queries, found Tunnel) (err error) {
		if removed, err = record(ctx, q, who, "tunnel.remove", found.Name); err != nil {
			return err
		}
		return q.DeleteTunnel(ctx, who.Org, found.ID)
	})
	return removed, err
}

func (s *Store) change(ctx context.Context, who principal.Principal, work func(*queries.Queries, []Tunnel) error) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		all, err := read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		return work(q, all)
	})
}

// revoking is for a change that ends a tunnel's token. This replica refuses that as soon as it returns.
func (s *Store) revoking(
	ctx context.Context, who principal.Principal, name string, work func(*queries.Queries, Tunnel) error,
) error {
	var before queries.Tunnel
	defer func() { s.db.Announce(db.TunnelChanged, string(token.KeyOfHash(before.Hash))) }()
	return s.change(ctx, who, func(q *queries.Queries, all []Tunnel) error {
		found, err := find(all, name)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, "the tunnel's token", found.Version()); err != nil {
			return err
		}
		if before, err = q.GetTunnel(ctx, who.Org, found.ID); err != nil {
			return err
		}
		return work(q, found)
	})
}

// record writes the audit entry of a change, and returns the tunnel as it is now.
func record(ctx context.Context, q *queries.Queries, who principal.Principal, action, name string) (Tunnel, error) {
	all, err := read(ctx, q, who.Org)
	if err != nil {
		return Tunnel{}, err
	}
	found, err := find(all, name)
	if err != nil {
		return Tunnel{}, err
	}
	return found, audit.Change(ctx, q, who, action, audit.Details{"tunnel": found.Name})
}
