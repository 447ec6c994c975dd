// Package tunnel stores an organisation's tunnels, their tokens, and the leases of their clients'
// connections. It holds no connection: package hub does.
package tunnel

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel/via"
)

// Tunnel describes one to an admin.
type Tunnel struct {
	via.Tunnel
	CreatedAt time.Time
	// Clients are those that are connected, and then those that were lately.
	Clients []Client
	// UsedBy names the datasources and webhooks that go through it.
	UsedBy []string

	hash []byte
}

// Version differs between tunnels, and after each new token.
func (t Tunnel) Version() string { return seen.Of(t.ID, t.hash) }

// HasToken reports whether a token that was made for it is still the one in force.
func (t Tunnel) HasToken(text string) bool { return slices.Equal(t.hash, token.Hash(text)) }

// Client is one running spanglass-tunnel. Host, Version and Allow are its own word.
type Client struct {
	Host    string   `json:"host" doc:"The name of its machine, as it gives it"`
	Address string   `json:"address" doc:"Where it connected from"`
	Version string   `json:"version"`
	Allow   []string `json:"allow" nullable:"false"`
	// Connections is 0 for one that has left.
	Connections int       `json:"connections" doc:"2 when all is well, and 0 once it has left"`
	LastContact time.Time `json:"last_contact"`

	id string
}

// Connected returns the clients that are.
func (t Tunnel) Connected() []Client {
	return slices.DeleteFunc(slices.Clone(t.Clients), func(c Client) bool { return c.Connections == 0 })
}

// LastContact is when any client was last heard, or nil if none ever was.
func (t Tunnel) LastContact() *time.Time {
	if len(t.Clients) == 0 {
		return nil
	}
	return &t.Clients[0].LastContact
}

// Store reads and changes tunnels.
type Store struct{ db *db.DB }

// NewStore returns a store.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// List returns an organisation's tunnels, by name.
func (s *Store) List(ctx context.Context, who principal.Principal) (all []Tunnel, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		all, err = read(ctx, q, who.Org)
		return err
	})
	return all, err
}

// Get returns the tunnel of a name or an id.
func (s *Store) Get(ctx context.Context, who principal.Principal, name string) (Tunnel, error) {
	all, err := s.List(ctx, who)
	if err != nil {
		return Tunnel{}, err
	}
	return find(all, name)
}

func find(all []Tunnel, name string) (Tunnel, error) {
	refs := make(via.Tunnels, len(all))
	for i, one := range all {
		refs[i] = one.Tunnel
	}
	found, err := refs.Find(name)
	if err != nil {
		return Tunnel{}, err
	}
	return all[slices.Index(refs, found)], nil
}

func read(ctx context.Context, q *queries.Queries, org uuid.UUID) ([]Tunnel, error) {
	rows, err := q.ListTunnels(ctx, org)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	leases, err := q.ListTunnelLeases(ctx, org, nil)
	if err != nil {
		return nil, err
	}
	users, err := q.ListTunnelUsers(ctx, org)
	all := make([]Tunnel, len(rows))
	for i, row := range rows {
		all[i] = Tunnel{Tunnel: via.Of(&row.ID, row.Name), CreatedAt: row.CreatedAt.UTC(), Clients: clientsOf(row.ID, leases)}
		all[i].hash = row.Hash
		for _, user := range users {
			if *user.TunnelID == row.ID {
				all[i].UsedBy = append(all[i].UsedBy, user.Title)
			}
		}
	}
	return all, err
}

func clientsOf(tunnel uuid.UUID, leases []queries.ListTunnelLeasesRow) (clients []Client) {
	for _, row := range leases {
		lease := row.TunnelLease
		if lease.TunnelID != tunnel {
			continue
		}
		at := slices.IndexFunc(clients, func(c Client) bool { return c.id == lease.ClientID })
		if at < 0 {
			at = len(clients)
			clients = append(clients, Client{
				id: lease.ClientID, Host: lease.ClientHost, Address: lease.ClientAddress,
				Version: lease.ClientVersion, Allow: lease.ClientAllow,
			})
		}
		if row.Live {
			clients[at].Connections++
		}
		if row.HeardAt.After(clients[at].LastContact) {
			clients[at].LastContact = row.HeardAt.UTC()
		}
	}
	slices.SortStableFunc(clients, func(a, b Client) int {
		if order := min(b.Connections, 1) - min(a.Connections, 1); order != 0 {
			return order
		}
		return b.LastContact.Compare(a.LastContact)
	})
	return withoutRestarted(clients)
}

// withoutRestarted drops a client that has left if a later one has its host and address.
func withoutRestarted(clients []Client) (kept []Client) {
	for _, client := range clients {
		isSuccessor := func(other Client) bool { return other.Host == client.Host && other.Address == client.Address }
		if client.Connections > 0 || !slices.ContainsFunc(kept, isSuccessor) {
			kept = append(kept, client)
		}
	}
	return kept
}
