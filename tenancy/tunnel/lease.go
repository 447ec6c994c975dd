package tunnel

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/tunnel/via"
)

const (
	// MostConnections is how many an organisation's clients may hold, over all replicas. Each holds two.
	MostConnections = 200
	// endedKept is how many leases that have ended a tunnel remembers.
	endedKept = 20
	// longestWord bounds each text that a client gives of itself. A host name and a port fit.
	longestWord = 270
)

// Lease is one connection of a client, and where it is held.
type Lease struct {
	Org, Tunnel, ID uuid.UUID
	// Client is the same for the connections of one process.
	Client         string
	Replica        uuid.UUID
	ReplicaAddress string
}

// Tidy returns a client's account of itself as plain text of a bounded size.
func Tidy(hello tunnelwire.Hello) tunnelwire.Hello {
	word := func(text string) string {
		text = strings.ToValidUTF8(text[:min(len(text), longestWord)], "")
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }), "")
	}
	tidy := tunnelwire.Hello{ID: word(hello.ID), Host: word(hello.Host), Version: word(hello.Version), Allow: []string{}}
	for _, rule := range hello.Allow[:min(len(hello.Allow), tunnelwire.MostRules)] {
		tidy.Allow = append(tidy.Allow, word(rule))
	}
	return tidy
}

// RequireRoom refuses an organisation that has all the connections that it may.
func (s *Store) RequireRoom(ctx context.Context, org uuid.UUID) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error { return requireRoom(ctx, q, org) })
}

func requireRoom(ctx context.Context, q *queries.Queries, org uuid.UUID) error {
	live, err := q.CountLiveTunnelLeases(ctx, org)
	if err == nil && live >= MostConnections {
		err = fault.New(fault.RateLimited,
			"the organisation's tunnel clients hold %d connections, which is the most; stop one that is not needed", live)
	}
	return err
}

// Begin records a connection of a client, whose hello is Tidy, from an address.
func (s *Store) Begin(ctx context.Context, holder *Holder, lease Lease, hello tunnelwire.Hello, from string) error {
	return s.db.InOrg(ctx, lease.Org, func(q *queries.Queries) error {
		if _, err := q.LockOrg(ctx, lease.Org); err != nil {
			return err
		}
		if err := requireRoom(ctx, q, lease.Org); err != nil {
			return err
		}
		made, err := q.CreateTunnelLease(ctx, queries.CreateTunnelLeaseParams{
			OrgID: lease.Org, ID: lease.ID, Hash: holder.hash, ReplicaID: lease.Replica, ReplicaAddress: lease.ReplicaAddress,
			ClientID: hello.ID, ClientHost: hello.Host, ClientVersion: hello.Version, ClientAllow: hello.Allow, ClientAddress: from,
		})
		if err != nil {
			return err
		}
		if made == 0 {
			return unknownToken()
		}
		return q.TrimTunnelLeases(ctx, lease.Org, lease.Tunnel, endedKept)
	})
}

// End withdraws a lease as of a time.
func (s *Store) End(ctx context.Context, lease Lease, at time.Time) error {
	return s.db.InOrg(ctx, lease.Org, func(q *queries.Queries) error { return q.EndTunnelLease(ctx, at, lease.Org, lease.ID) })
}

// Renew keeps all of a replica's leases for so long from now. With no time, it ends them.
func (s *Store) Renew(ctx context.Context, replica uuid.UUID, life time.Duration) error {
	return s.db.Background(ctx, func(q *queries.Queries) error { return q.RenewTunnelReplica(ctx, replica, life.Seconds()) })
}

// Whereabouts say where a tunnel's clients are connected.
type Whereabouts struct {
	// Tunnel has no name if the organisation has no such tunnel.
	via.Tunnel
	// Live has the newest first.
	Live []Lease
	// LastContact is zero if no client has ever connected.
	LastContact time.Time
}

// Locate finds the connections of one of an organisation's tunnels.
func (s *Store) Locate(ctx context.Context, org, tunnel uuid.UUID) (found Whereabouts, err error) {
	found.ID = tunnel
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		row, err := q.GetTunnel(ctx, org, tunnel)
		if db.IsMissing(err) {
			return nil
		} else if err != nil {
			return err
		}
		found.Name = row.Name
		rows, err := q.ListTunnelLeases(ctx, org, &tunnel)
		for _, row := range rows {
			if row.HeardAt.After(found.LastContact) {
				found.LastContact = row.HeardAt.UTC()
			}
			if lease := row.TunnelLease; row.Live {
				found.Live = append(found.Live, Lease{
					Org: org, Tunnel: tunnel, ID: lease.ID, Client: lease.ClientID,
					Replica: lease.ReplicaID, ReplicaAddress: lease.ReplicaAddress,
				})
			}
		}
		return err
	})
	return found, err
}

// Sweep ends the leases that replicas have left in an organisation. For one that died, and so could
// not, it writes their audit entries.
func (s *Store) Sweep(ctx context.Context, org uuid.UUID) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		ended, err := q.EndAbandonedTunnelLeases(ctx, org)
		for _, lease := range ended {
			if err == nil && lease.Died {
				holder := Holder{Tunnel: via.Of(&lease.TunnelID, lease.Name), Org: org}
				err = audit.Change(ctx, q, holder.Actor(), "tunnel.disconnect", audit.Details{
					"tunnel": lease.Name, "host": lease.ClientHost, "address": lease.ClientAddress, "version": lease.ClientVersion,
					"reason": "the replica died, at about " + lease.EndedAt.UTC().Format(time.RFC3339),
				})
			}
		}
		return err
	})
}

// SweepReplicas forgets the replicas that are long gone.
func (s *Store) SweepReplicas(ctx context.Context) error {
	return s.db.Global(ctx, func(q *queries.Queries) error { return q.SweepTunnelReplicas(ctx) })
}
