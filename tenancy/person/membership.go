package person

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

// Limits are by organisation, so one account must not be able to make them without end.
const mostOwned = 10

// Membership is a person's place in one organisation.
type Membership struct {
	Person Person
	Org    org.Org
	Role   Role
	// Teams, unless nil, are those as one of which they must act.
	Teams  team.Teams
	chosen *uuid.UUID
	// NeedsSSO says that the organisation requires its provider, and that the person's session has
	// not come through it lately. Until it has, nothing may be done as this member.
	NeedsSSO bool
}

// Principal is the member as an actor, with the scopes of their role, and the team that they act as.
func (m Membership) Principal() principal.Principal {
	return actor(m.Org.ID, m.Person, m.Role).As(m.Acting())
}

func actor(org uuid.UUID, who Person, role Role) principal.Principal {
	return principal.Principal{Org: org, Kind: principal.Member, ID: who.ID, Name: who.Email, Scopes: role.Scopes()}
}

// Memberships returns the organisations that a person's session reaches, by slug.
func (s *Store) Memberships(ctx context.Context, who Person) (all []Membership, err error) {
	err = s.db.AsPerson(ctx, who.ID, func(q *queries.Queries) error {
		wanting, err := q.ListOrgsWantingSignIn(ctx, who.ID, []byte(who.session))
		if err != nil {
			return err
		}
		rows, err := q.ListMemberships(ctx, who.ID)
		for _, row := range rows {
			if who.IsConfined() && row.Org.ID != who.Only {
				continue
			}
			one := Membership{Person: who, Org: org.FromRow(row.Org), Role: Role(row.Role)}
			one.NeedsSSO = slices.Contains(wanting, row.Org.ID)
			if err := one.readTeams(ctx, q, row); err != nil {
				return err
			}
			all = append(all, one)
		}
		return err
	})
	return all, err
}

// Membership returns a person's place in one organisation. It never looks at others, so neither its error nor its
// speed tells whether they exist.
func (s *Store) Membership(ctx context.Context, who Person, slug string) (Membership, error) {
	all, err := s.Memberships(ctx, who)
	if err != nil {
		return Membership{}, err
	}
	at := slices.IndexFunc(all, func(m Membership) bool { return strings.EqualFold(m.Org.Slug, slug) })
	if at < 0 {
		return Membership{}, fault.New(fault.NotFound, "you are not a member of an organisation with this name")
	}
	return all[at], nil
}

// CreateOrg makes an organisation that a person owns, if sign-up is not closed.
func (s *Store) CreateOrg(ctx context.Context, who Person, slug string) (Membership, error) {
	if err := who.requireAccount(); err != nil {
		return Membership{}, err
	}
	if !s.signUp.Allowed() {
		return Membership{}, fault.New(fault.Forbidden, "on this server only the operator makes organisations")
	}
	made, founder := Membership{Person: who, Role: RoleOwner}, actor(db.NewID(), who, RoleOwner)
	err := s.db.AsPerson(ctx, who.ID, func(q *queries.Queries) (err error) {
		if err := checkOwned(ctx, q, who); err != nil {
			return err
		}
		if err := q.EnterOrg(ctx, founder.Org); err != nil {
			return err
		}
		if made.Org, err = org.Insert(ctx, q, founder, slug); err != nil {
			return err
		}
		return join(ctx, q, founder, who, Standing{Role: RoleOwner})
	})
	return made, err
}

func checkOwned(ctx context.Context, q *queries.Queries, who Person) error {
	if _, err := q.LockPerson(ctx, who.ID); err != nil {
		return err
	}
	rows, err := q.ListMemberships(ctx, who.ID)
	owned := slices.DeleteFunc(rows, func(row queries.ListMembershipsRow) bool { return Role(row.Role) != RoleOwner })
	if len(owned) >= mostOwned {
		return fault.New(fault.Forbidden, "you already own %d organisations", len(owned)).WithHint("Ask the operator for another.")
	}
	return err
}
