// Package grant stores what members have consented to: the OAuth grants, with their codes and refresh tokens.
package grant

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/oauthclient"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

const (
	codePrefix = "sgc_"
	codeLife   = 5 * time.Minute
	// idleLife is how long a grant lasts without a refresh.
	idleLife = 90 * 24 * time.Hour
	// A client that loses its tokens asks again, and leaves a grant behind. Past this many, a member's stalest ends.
	mostPerMember = 100
)

// Grant is one member's consent to one client.
type Grant struct {
	ID uuid.UUID
	// Email is the member's.
	Email                string
	ClientID, ClientName string
	// RedirectHost is where its code was sent.
	RedirectHost string
	// Scopes are those that were granted, less any that the member's role has since lost.
	Scopes []principal.Scope
	// Team is empty if none limits it.
	Team      string
	CreatedAt time.Time
	// RenewedAt is when it last got tokens, which an app in use does each hour.
	RenewedAt time.Time
}

// Grantable returns the scopes that a role may give to an app. The admin scope is never among them.
func Grantable(role person.Role) []principal.Scope {
	return slices.DeleteFunc(role.Scopes(), func(scope principal.Scope) bool { return scope == principal.Admin })
}

// Consent is what a member agrees to.
type Consent struct {
	Client   oauthclient.Client
	Redirect oauthclient.Redirect
	// Challenge is PKCE's, by S256.
	Challenge string
	// Pinned says that the resource is the organisation's own MCP URL.
	Pinned bool
	Scopes []principal.Scope
	// Team, unless empty, names the team as which the app acts.
	Team string
}

// Store reads and changes grants.
type Store struct {
	db *db.DB
}

// NewStore returns a store on the database.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// Create records a member's consent, and returns the code that the client redeems.
func (s *Store) Create(ctx context.Context, who principal.Principal, consent Consent) (code string, err error) {
	if len(consent.Scopes) == 0 {
		return "", fault.Invalid("choose at least one thing that the app may do")
	}
	id, code := db.NewID(), token.Mint(codePrefix)
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		own, err := mayGrant(ctx, q, who, consent)
		if err != nil {
			return err
		}
		if err := makeRoom(ctx, q, who); err != nil {
			return err
		}
		scopes := principal.ScopeNames(consent.Scopes)
		err = q.CreateGrant(ctx, queries.CreateGrantParams{
			OrgID: who.Org, ID: id, PersonID: who.ID, Scopes: scopes, Pinned: consent.Pinned,
			ClientID: consent.Client.ID, ClientName: consent.Client.Name, ClientSecretHash: consent.Client.SecretHash,
			RedirectUri: consent.Redirect.String(), CodeHash: token.Hash(code), CodeChallenge: consent.Challenge,
			Restrictions: team.Restrictions(own),
		})
		if err != nil {
			return err
		}
		// The entry has the app's team, and not the one that the member last chose in the console.
		err = audit.Change(ctx, q, who.As(own), "grant.create", audit.Details{
			"id": id.String(), "client": consent.Client.Name, "client_id": consent.Client.ID,
			"redirect_host": consent.Redirect.Host(), "scopes": strings.Join(scopes, ","),
		})
		if err != nil {
			return err
		}
		return oauthclient.Touch(ctx, q, consent.Client.ID)
	})
	if err != nil {
		return "", err
	}
	return code, nil
}

// mayGrant returns the team of a consent that the member may give, or nil for none.
func mayGrant(
	ctx context.Context, q *queries.Queries, who principal.Principal, consent Consent,
) (*principal.Team, error) {
	row, err := q.GetStanding(ctx, who.Org, who.ID)
	if db.IsMissing(err) || who.Kind != principal.Member {
		return nil, fault.New(fault.Forbidden, "only a member of the organisation can connect an app to it")
	} else if err != nil {
		return nil, err
	}
	role := person.Role(row.Role)
	for _, scope := range consent.Scopes {
		switch {
		case scope == principal.Admin:
			return nil, fault.New(fault.Forbidden, "no app can be given the scope admin").
				WithHint("An admin can make a token that has it.")
		case !slices.Contains(Grantable(role), scope):
			return nil, fault.New(fault.Forbidden, "a %s cannot grant the scope %s", role, scope).WithHint("Admins and owners can.")
		}
	}
	return teamOf(ctx, q, who, person.Standing{Role: role, TeamIDs: row.TeamIDS}, consent)
}

func makeRoom(ctx context.Context, q *queries.Queries, who principal.Principal) error {
	surplus, err := q.ListSurplusGrants(ctx, who.Org, who.ID, mostPerMember-1)
	if err != nil {
		return err
	}
	for _, id := range surplus {
		found, err := lock(ctx, q, who.Org, id)
		if err == nil {
			err = found.end(ctx, q, who, "it was the stalest of too many")
		}
		if err != nil && !db.IsMissing(err) {
			return err
		}
	}
	return nil
}

// List returns the live grants, the last renewed first: all of them to an admin, and to a member their own.
func (s *Store) List(ctx context.Context, who principal.Principal) (grants []Grant, err error) {
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		rows, err := q.ListGrants(ctx, who.Org, who.ID, who.Has(principal.Admin))
		for _, row := range rows {
			if found := stored(row); !found.hasLapsed() {
				grants = append(grants, found.describe())
			}
		}
		return err
	})
	return grants, err
}

// Revoke ends a grant that List would show to the actor, on every replica.
func (s *Store) Revoke(ctx context.Context, who principal.Principal, id string) (ended Grant, err error) {
	missing := fault.New(fault.NotFound, "there is no such connected app").WithHint("It may have been disconnected already.")
	parsed, err := uuid.Parse(id)
	if err != nil {
		return Grant{}, missing
	}
	defer s.db.Announce(db.GrantChanged, cacheKey(who.Org, parsed))
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		found, err := lock(ctx, q, who.Org, parsed)
		if db.IsMissing(err) || (err == nil && found.Grant.PersonID != who.ID && !who.Has(principal.Admin)) {
			return missing
		} else if err != nil {
			return err
		}
		ended = found.describe()
		return found.end(ctx, q, who, "disconnected")
	})
	return ended, err
}

// Sweep deletes an organisation's grants that have lapsed, or whose code was never redeemed.
func (s *Store) Sweep(ctx context.Context, org uuid.UUID, now time.Time) error {
	return s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		return q.DeleteStaleGrants(ctx, org, now.Add(-codeLife), now.Add(-idleLife))
	})
}
