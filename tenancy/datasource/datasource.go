// Package datasource stores an organisation's instances and their datasources, and connects to them.
package datasource

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/memo"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/tunnel/via"
)

const checkTimeout = 20 * time.Second

// Datasource describes one backend to an admin. It holds no secret in the clear.
type Datasource struct {
	ID            uuid.UUID
	Instance      string
	Kind          Kind
	URL           string
	Tunnel        via.Tunnel
	AuthMode      egress.Mode
	HeaderNames   []string
	HasCA         bool
	HasClientCert bool
	UpdatedAt     time.Time

	org, instanceID uuid.UUID
	sealed          []byte
}

func fromRow(row queries.Datasource, instance string, through via.Tunnel) Datasource {
	source := Datasource{
		ID: row.ID, Instance: instance, Kind: memo.Shared(Kind(row.Kind)), URL: row.URL, AuthMode: memo.Shared(egress.Mode(row.AuthMode)),
		Tunnel:      through,
		HeaderNames: row.HeaderNames, HasCA: row.HasCA, HasClientCert: row.HasClientCert, UpdatedAt: row.UpdatedAt.UTC(),
		org: row.OrgID, instanceID: row.InstanceID, sealed: row.SealedAuth,
	}
	if source.AuthMode == egress.Connector {
		source.AuthMode = source.Kind.driver().ownMode
	}
	return source
}

func (d Datasource) site() site { return site{d.URL, d.Tunnel} }

// AuthSummary names the mode and each addition to it.
func (d Datasource) AuthSummary() []string {
	summary := []string{string(d.AuthMode)}
	for _, name := range d.HeaderNames {
		summary = append(summary, "header "+name)
	}
	if d.HasCA {
		summary = append(summary, "private CA")
	}
	if d.HasClientCert {
		summary = append(summary, "client certificate")
	}
	return summary
}

// Network is how this process reaches backends.
type Network struct {
	// Guard holds the ranges that every organisation may use.
	Guard egress.Guard
	Pool  *egress.Pool
	// Tunnel returns the dialer of one of an organisation's tunnels.
	Tunnel func(org, id uuid.UUID) egress.Dialer
	// Memory is what the replies of all backends may take.
	Memory *memory.Budget
	// Timeout, if set, replaces egress.DefaultTimeout.
	Timeout time.Duration
}

// Via says how an organisation's requests travel: through a tunnel of its own, or directly to what the guard allows.
func (n Network) Via(org uuid.UUID, allow []netip.Prefix, through *uuid.UUID) egress.Config {
	if through != nil {
		return egress.Config{Dial: n.Tunnel(org, *through), Tunnelled: true}
	}
	return egress.Config{Dial: n.Guard.With(allow).DialContext}
}

// Policy is what an organisation adds to each of its connections.
type Policy struct {
	EgressAllow []netip.Prefix
	Masker      *mask.Masker
}

// Store reads and changes instances and datasources.
type Store struct {
	db      *db.DB
	keys    *secret.Keyring
	network Network
}

// NewStore returns a store on the database.
func NewStore(database *db.DB, keys *secret.Keyring, network Network) *Store {
	network.Memory = cmp.Or(network.Memory, memory.NewBudget(memory.DefaultBytes))
	return &Store{db: database, keys: keys, network: network}
}

// Connect returns a new client for a datasource. It shares nothing with any other, and dials on first use.
func (s *Store) Connect(source Datasource, policy Policy) (Backend, error) {
	stored, err := s.unseal(source)
	if err != nil {
		return nil, err
	}
	client, err := s.client(source.org, source.Kind, stored, policy)
	if err != nil {
		return nil, err
	}
	return source.Kind.driver().connect(client), nil
}

// Check runs a real query against a stored datasource, and says what answered or what is wrong.
func (s *Store) Check(ctx context.Context, org uuid.UUID, instance string, kind Kind) (string, error) {
	source, err := s.Get(ctx, org, instance, kind)
	if err != nil {
		return "", err
	}
	stored, err := s.unseal(source)
	if err != nil {
		return "", err
	}
	return s.check(ctx, org, kind, stored)
}

func (s *Store) check(ctx context.Context, org uuid.UUID, kind Kind, settings target) (summary string, err error) {
	err = s.trying(ctx, org, kind, settings, func(ctx context.Context, backend Backend) (err error) {
		summary, err = backend.Check(ctx)
		return err
	})
	return summary, err
}

// trying lends use a client for settings that may not be stored yet.
func (s *Store) trying(
	ctx context.Context, org uuid.UUID, kind Kind, settings target, use func(context.Context, Backend) error,
) error {
	var policy Policy
	err := s.db.Global(ctx, func(q *queries.Queries) error {
		row, err := q.GetOrg(ctx, org)
		policy.EgressAllow = row.EgressAllow
		return err
	})
	if err != nil {
		return err
	}
	limited := *s
	if limited.network.Timeout == 0 {
		limited.network.Timeout = checkTimeout
	}
	client, err := limited.client(org, kind, settings, policy)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, end := s.network.Memory.Open(ctx, org.String())
	defer end()
	return forAdmin(use(ctx, kind.driver().connect(client)))
}

// forAdmin replaces advice that is meant for whoever wrote a query. Nobody wrote that of a check.
func forAdmin(err error) error {
	if err == nil || !strings.HasPrefix(fault.From(err).Hint, "Narrow the window") {
		return err
	}
	return fault.From(err).WithHint(
		"Check that the URL leads to this backend, and that it is up and not overloaded.")
}

func (s *Store) client(org uuid.UUID, kind Kind, settings target, policy Policy) (*egress.Client, error) {
	config := s.network.Via(org, policy.EgressAllow, settings.tunnel.Stored())
	config.Name, config.URL, config.Auth, config.Masker = kind.Title(), settings.url, settings.auth, policy.Masker
	config.Pool, config.Timeout = s.network.Pool, s.network.Timeout
	return egress.NewClient(config)
}

func (s *Store) unseal(source Datasource) (target, error) {
	plain, err := s.keys.Open(source.org, source.ID, source.sealed)
	if err != nil {
		return target{}, err
	}
	stored := target{site: source.site()}
	err = json.Unmarshal(plain, &stored.auth)
	return stored, err
}
