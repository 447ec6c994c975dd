package grant

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/oauthclient"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// stored is a grant's row, with its member as they are now.
type stored queries.GetGrantRow

// lock reads a grant after any other change to it has ended, and keeps the next one waiting.
func lock(ctx context.Context, q *queries.Queries, org, id uuid.UUID) (stored, error) {
	if err := q.LockGrant(ctx, org, id); err != nil {
		return stored{}, err
	}
	row, err := q.GetGrant(ctx, org, id)
	return stored(row), err
}

func (s stored) principal() principal.Principal {
	ungranted := func(scope principal.Scope) bool { return !slices.Contains(s.Grant.Scopes, string(scope)) }
	return principal.Principal{
		Org: s.Grant.OrgID, Kind: principal.Grant, ID: s.Grant.ID, Name: s.Email + " via " + s.Grant.ClientName,
		Scopes: slices.DeleteFunc(Grantable(person.Role(s.Role)), ungranted), Chosen: s.Grant.DefaultInstanceID,
	}.As(s.team())
}

func (s stored) team() *principal.Team {
	id, _ := team.Named(s.Grant.Restrictions)
	if id == nil {
		return nil
	}
	return &principal.Team{ID: *id, Name: cmp.Or(s.Team, team.Removed)}
}

func (s stored) describe() Grant {
	described := Grant{
		ID: s.Grant.ID, Email: s.Email, ClientID: s.Grant.ClientID, ClientName: s.Grant.ClientName,
		Scopes: s.principal().Scopes, Team: s.principal().TeamName(), CreatedAt: s.Grant.CreatedAt.UTC(),
	}
	if redirect, err := oauthclient.ParseRedirect(s.Grant.RedirectUri); err == nil {
		described.RedirectHost = redirect.Host()
	}
	if s.Grant.RenewedAt != nil {
		described.RenewedAt = s.Grant.RenewedAt.UTC()
	}
	return described
}

func (s stored) hasLapsed() bool {
	return s.Grant.RenewedAt != nil && s.Now.Sub(*s.Grant.RenewedAt) > idleLife
}

// unusable says why a grant that exists cannot be used, or is nil.
func (s stored) unusable() error {
	var reason string
	id, understood := team.Named(s.Grant.Restrictions)
	switch {
	case s.hasLapsed():
		reason = "the grant has lapsed from disuse; connect the app again"
	case !understood:
		reason = "the grant has a restriction that this release cannot enforce"
	case !(person.Standing{Role: person.Role(s.Role), TeamIDs: s.TeamIDS}).MayActAs(id):
		// A change of teams deletes such grants, but not one that is being made at that moment.
		reason = "the member's teams have changed; connect the app again"
	case s.freshness().isStaleAt(s.Now):
		return s.freshness().rejection(s.principal())
	default:
		return nil
	}
	return &token.Rejection{Reason: reason, Holder: new(s.principal())}
}

func (s stored) end(ctx context.Context, q *queries.Queries, who principal.Principal, reason string) error {
	if err := q.DeleteGrant(ctx, s.Grant.OrgID, s.Grant.ID); err != nil {
		return err
	}
	return audit.Change(ctx, q, who, "grant.revoke", audit.Details{
		"id": s.Grant.ID.String(), "client": s.Grant.ClientName, "email": s.Email, "reason": reason,
	})
}
