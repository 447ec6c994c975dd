// Package sso stores an organisation's own identity provider, and signs its people in through it.
//
// Whoever owns an organisation chooses its provider, which can then claim any address. So a person is
// known by the issuer's subject, and a session that the provider starts reaches only that organisation.
package sso

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/team"
)

// The defaults.
const (
	DefaultGroupsClaim = "groups"
	DefaultFresh       = 7 * 24 * time.Hour
)

// SignInPath is the page where an organisation's people start.
func SignInPath(slug string) string { return "/o/" + slug + "/signin" }

// CallbackPath follows the public URL in the redirect URI. Each organisation has its own, so that one's
// provider cannot have a code of another's sent to it.
func CallbackPath(slug string) string { return SignInPath(slug) + "/callback" }

// Provider is an organisation's, without its secret.
type Provider struct {
	// Version changes with each save, and is never that of an earlier provider. Having none is a version too.
	Version                       string
	Issuer, ClientID, GroupsClaim string
	// Groups are the rules, as Settings takes them.
	Groups   []string
	Required bool
	// Fresh is how long a sign-in counts for while it is required.
	Fresh time.Duration
	// Linked counts the members who have signed in through it, and Provided those with no other way in.
	Linked, Provided int
	// Proven says that it has lately worked for whoever asks, or for the operator for some owner.
	Proven bool
}

// Exists reports whether the organisation has a provider.
func (p Provider) Exists() bool { return p.Issuer != "" }

// Store reads and changes providers.
type Store struct {
	db    *db.DB
	keys  *secret.Keyring
	guard egress.Guard
}

// NewStore returns a store on the database. keys may be nil if no secret will be read or written.
func NewStore(database *db.DB, keys *secret.Keyring, guard egress.Guard) *Store {
	return &Store{db: database, keys: keys, guard: guard}
}

// stored is a provider's row. The zero value means none.
type stored struct {
	queries.SsoProvider
	rules rules
}

func read(ctx context.Context, q *queries.Queries, org uuid.UUID) (found stored, err error) {
	found.SsoProvider, err = q.GetProvider(ctx, org)
	if db.IsMissing(err) {
		return stored{}, nil
	} else if err != nil {
		return stored{}, err
	}
	return found, json.Unmarshal(found.Rules, &found.rules)
}

func (s stored) exists() bool { return s.Issuer != "" }

func (s stored) fresh() time.Duration { return time.Duration(s.FreshSeconds) * time.Second }

func (s stored) version() string { return seen.Of(s.ID, s.Version) }

func (s stored) checkSeen(ctx context.Context) error {
	return seen.Check(ctx, "single sign-on", s.version())
}

// readAsOwner is read for whoever may change the provider.
func readAsOwner(ctx context.Context, q *queries.Queries, who principal.Principal) (stored, error) {
	if err := person.RequireOwner(ctx, q, who, "manage single sign-on"); err != nil {
		return stored{}, err
	}
	return read(ctx, q, who.Org)
}

// Get returns the provider to an owner.
func (s *Store) Get(ctx context.Context, who principal.Principal) (shown Provider, err error) {
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		found, err := readAsOwner(ctx, q, who)
		if err == nil {
			shown, err = found.describe(ctx, q, who)
		}
		return err
	})
	return shown, err
}

// HasRules reports whether groups decide the roles and teams of an organisation's members.
func (s *Store) HasRules(ctx context.Context, org uuid.UUID) (has bool, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		found, err := read(ctx, q, org)
		has = len(found.rules) > 0
		return err
	})
	return has, err
}

func (s stored) describe(ctx context.Context, q *queries.Queries, who principal.Principal) (Provider, error) {
	if !s.exists() {
		return Provider{Version: s.version()}, nil
	}
	teams, err := team.Read(ctx, q, who.Org)
	if err != nil {
		return Provider{}, err
	}
	users, err := q.ListProviderUsers(ctx, who.Org)
	shown := Provider{
		Version: s.version(), Issuer: s.Issuer, ClientID: s.ClientID, GroupsClaim: s.GroupsClaim,
		Groups: s.rules.lines(teams), Required: s.Required, Fresh: s.fresh(), Linked: len(users),
	}
	for _, user := range users {
		if user.HasNoOtherWay {
			shown.Provided++
		}
		counts := user.PersonID == who.ID || (who.Kind == principal.Operator && person.Role(user.Role) == person.RoleOwner)
		if counts && user.SsoAt != nil && time.Since(*user.SsoAt) < s.fresh() {
			shown.Proven = true
		}
	}
	return shown, err
}

// Reseal brings an organisation's client secret under the first master key, and returns 1 if it was not.
func (s *Store) Reseal(ctx context.Context, q *queries.Queries, org uuid.UUID) (count int, err error) {
	found, err := read(ctx, q, org)
	if err != nil || !found.exists() || s.keys.IsCurrent(found.SealedSecret) {
		return 0, err
	}
	sealed, err := s.keys.Reseal(org, found.ID, found.SealedSecret)
	if err != nil {
		return 0, fmt.Errorf("single sign-on: %w", err)
	}
	return 1, q.ResealProvider(ctx, org, sealed)
}
