// Package destination stores the Slack channels and webhooks that hear of alerts, and the messages
// that wait for them. It posts nothing: package jobs does.
package destination

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/tunnel/via"
)

// Kind says in which form a destination takes its messages.
type Kind string

// The kinds.
const (
	Slack   Kind = "slack"
	Webhook Kind = "webhook"
)

// Destination is a stored one. It holds no secret in the clear.
type Destination struct {
	outbox.Ref
	Name string
	Kind Kind
	// Default says that it hears of the alerts that name no destination.
	Default   bool
	Tunnel    via.Tunnel
	CreatedAt time.Time

	sealed []byte
}

// Store reads and changes destinations.
type Store struct {
	db   *db.DB
	keys *secret.Keyring
}

// NewStore returns a store.
func NewStore(database *db.DB, keys *secret.Keyring) *Store { return &Store{db: database, keys: keys} }

// List returns an organisation's destinations, by name.
func (s *Store) List(ctx context.Context, who principal.Principal) (all All, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		all, err = Read(ctx, q, who.Org)
		return err
	})
	return all, err
}

// All are the destinations of an organisation.
type All []Destination

// Read is List within a transaction.
func Read(ctx context.Context, q *queries.Queries, org uuid.UUID) (All, error) {
	rows, err := q.ListDestinations(ctx, org)
	all := make(All, len(rows))
	for i, row := range rows {
		all[i] = fromRow(row.Destination, row.Tunnel)
	}
	return all, err
}

// Find returns the destination of a name or an id.
func (all All) Find(name string) (Destination, error) {
	name = strings.TrimSpace(name)
	var names []string
	for _, one := range all {
		if strings.EqualFold(one.Name, name) || strings.EqualFold(one.ID.String(), name) {
			return one, nil
		}
		names = append(names, one.Name)
	}
	return Destination{}, fault.New(fault.NotFound, "there is no destination %.100q", name).
		WithHint("%s", suggest.DidYouMean(name, names))
}

// IDs returns those of the named destinations. Blank names are passed over.
func (all All) IDs(names []string) ([]uuid.UUID, error) {
	ids := []uuid.UUID{}
	for _, name := range names {
		if strings.TrimSpace(name) == "" {
			continue
		}
		found, err := all.Find(name)
		if err != nil {
			missing := fault.From(err)
			return nil, fault.Invalid("%s", missing.Message).WithHint("%s", missing.Hint)
		}
		if !slices.Contains(ids, found.ID) {
			ids = append(ids, found.ID)
		}
	}
	return ids, nil
}

// Defaults returns the ids of those that hear of an alert which names none.
func (all All) Defaults() []uuid.UUID {
	ids := []uuid.UUID{}
	for _, one := range all {
		if one.Default {
			ids = append(ids, one.ID)
		}
	}
	return ids
}

// hold returns a destination as it is now, in turn with all else that changes it or its messages.
func hold(ctx context.Context, q *queries.Queries, ref outbox.Ref) (Destination, error) {
	row, err := q.HoldDestination(ctx, ref.Org, ref.ID)
	if db.IsMissing(err) {
		err = fault.New(fault.NotFound, "the destination has been removed")
	}
	return fromRow(row.Destination, row.Tunnel), err
}

// managing runs an admin's work on the destination of a name or an id.
func (s *Store) managing(
	ctx context.Context, who principal.Principal, name string, work func(*queries.Queries, Destination) error,
) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		all, err := Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		found, err := all.Find(name)
		if err != nil {
			return err
		}
		if found, err = hold(ctx, q, found.Ref); err != nil {
			return err
		}
		return work(q, found)
	})
}

func fromRow(row queries.Destination, tunnelName string) Destination {
	return Destination{
		Ref: outbox.Ref{Org: row.OrgID, ID: row.ID}, Name: row.Name, Kind: Kind(row.Kind), Default: row.IsDefault,
		Tunnel: via.Of(row.TunnelID, tunnelName), CreatedAt: row.CreatedAt.UTC(), sealed: row.SealedEndpoint,
	}
}
