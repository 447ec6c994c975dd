package person

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/team"
)

const roleLowered = "its inviter's role was lowered"

// Member is a person as their organisation sees them.
type Member struct {
	Person
	Role     Role
	JoinedAt time.Time
	// Teams, unless nil, names those that limit them. Only admins and the member are told.
	Teams   []string
	teamIDs []uuid.UUID
	// Withdrawn are the addresses whose invitations ended with a change of role that was just made.
	Withdrawn []string
}

func memberOf(row queries.GetMemberRow) Member {
	return Member{Person: fromRow(row.Person), Role: Role(row.Role), JoinedAt: row.CreatedAt.UTC(), teamIDs: row.TeamIDS}
}

// Version differs between the members of one address, and after each change to one's role or teams.
func (m Member) Version() string {
	return seen.Of(m.ID, m.JoinedAt.UnixMicro(), m.Role, m.teamIDs == nil, m.teamIDs)
}

func (m Member) checkSeen(ctx context.Context) error {
	return seen.Check(ctx, "that member's access", m.Version())
}

func (m Member) withTeams(all team.Teams) Member {
	m.Teams = all.Among(Standing{m.Role, m.teamIDs}.Limits()).Names()
	return m
}

// Members lists the actor's organisation, by address.
func (s *Store) Members(ctx context.Context, who principal.Principal) (members []Member, err error) {
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		own, err := roleOf(ctx, q, who)
		if err != nil {
			return err
		}
		teams, err := team.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		rows, err := q.ListMembers(ctx, who.Org)
		for _, row := range rows {
			member := memberOf(queries.GetMemberRow(row))
			if own.AtLeast(RoleAdmin) || member.ID == who.ID {
				member = member.withTeams(teams)
			}
			members = append(members, member)
		}
		return err
	})
	return members, err
}

// SetRole changes a member's role. Lowering it withdraws those of their invitations that the new role
// could not make.
func (s *Store) SetRole(ctx context.Context, who principal.Principal, email string, role Role) (changed Member, err error) {
	if role, err = ParseRole(string(role)); err != nil {
		return Member{}, err
	}
	err = s.changeMember(ctx, who, email, func(q *queries.Queries, member Member) error {
		teams, err := team.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		changed = member
		changed.Role = role
		changed = changed.withTeams(teams)
		if err := mayManage(ctx, q, who, member.Role, role); err != nil {
			return err
		}
		if err := member.checkSeen(ctx); err != nil || role == member.Role {
			return err
		}
		if err := mayGive(who, role); err != nil {
			return err
		}
		if err := keepAnOwner(ctx, q, who.Org, member); err != nil {
			return err
		}
		if changed.Withdrawn, err = withdrawBeyond(ctx, q, who, member.Person, role, roleLowered); err != nil {
			return err
		}
		if err := q.SetRole(ctx, who.Org, member.ID, string(role)); err != nil {
			return err
		}
		details := audit.Details{"email": member.Email, "role": string(role), "was": string(member.Role)}
		if err := disconnectOutsideTeams(ctx, q, who.Org, member, details); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "member.role", details)
	})
	return changed, err
}

// Remove takes a member out, and ends their grants and the invitations that they have made. They stay signed in to
// their account, which is not the organisation's. Anybody may remove themselves.
func (s *Store) Remove(ctx context.Context, who principal.Principal, email string) error {
	return s.changeMember(ctx, who, email, func(q *queries.Queries, member Member) error {
		if leaving := who.Kind == principal.Member && who.ID == member.ID; !leaving {
			if err := mayManage(ctx, q, who, member.Role); err != nil {
				return err
			}
		}
		if err := member.checkSeen(ctx); err != nil {
			return err
		}
		if err := keepAnOwner(ctx, q, who.Org, member); err != nil {
			return err
		}
		return expel(ctx, q, who, member)
	})
}

// expel deletes a membership, and with it all that acts for the member in that organisation.
func expel(ctx context.Context, q *queries.Queries, who principal.Principal, member Member) error {
	if _, err := withdrawBeyond(ctx, q, who, member.Person, RoleMember, "its inviter is no longer a member"); err != nil {
		return err
	}
	if _, err := q.DeleteMembership(ctx, who.Org, member.ID); err != nil {
		return err
	}
	if err := q.DeleteOrgPerson(ctx, member.ID); err != nil {
		return err
	}
	return audit.Change(ctx, q, who, "member.remove", audit.Details{"email": member.Email, "was": string(member.Role)})
}

// changeMember holds the organisation's lock, so that two owners cannot each step down in the belief that the other stays.
func (s *Store) changeMember(ctx context.Context, who principal.Principal, email string, change func(*queries.Queries, Member) error) error {
	email, err := ParseEmail(email)
	if err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		if _, err := roleOf(ctx, q, who); err != nil {
			return err
		}
		row, err := q.GetMember(ctx, who.Org, email)
		if db.IsMissing(err) {
			return fault.New(fault.NotFound, "%s is not a member", email)
		} else if err != nil {
			return err
		}
		return change(q, memberOf(row))
	})
}

// keepAnOwner refuses to let the only owner, or the only one who can get in, lose that role.
func keepAnOwner(ctx context.Context, q *queries.Queries, org uuid.UUID, member Member) error {
	if member.Role != RoleOwner {
		return nil
	}
	owners, err := q.CountOwners(ctx, org)
	if err != nil {
		return err
	}
	if owners == 1 {
		return fault.New(fault.Conflict, "%s is the only owner", member.Email).WithHint("Make somebody else an owner first.")
	}
	proven, err := q.ListOwnersPastRequiredProvider(ctx, org)
	if err != nil || !slices.Equal(proven, []uuid.UUID{member.ID}) {
		return err
	}
	return lastProvenOwner(member.Email + " is the only owner")
}

var errLastProvenOwner = errors.New("the other owners may be locked out")

func lastProvenOwner(who string) error {
	return fault.New(fault.Conflict, "%s for whom the required single sign-on has worked", who).
		WithHint("First have another owner sign in through it, or stop requiring it. The operator of this server can do that too.").
		WithCause(errLastProvenOwner)
}

// join adds a member, and withdraws any invitation to them, which could bring them back after a removal.
func join(ctx context.Context, q *queries.Queries, who principal.Principal, joiner Person, as Standing) error {
	// An account that the organisation's provider made may have the same address as another.
	if _, err := q.GetMember(ctx, who.Org, joiner.Email); err == nil {
		return alreadyMember(joiner.Email)
	} else if !db.IsMissing(err) {
		return err
	}
	err := q.AddMembership(ctx, queries.AddMembershipParams{
		OrgID: who.Org, PersonID: joiner.ID, Role: string(as.Role), CreatedAt: time.Now(), TeamIDS: as.TeamIDs,
	})
	if err != nil {
		return err
	}
	if err := q.DeleteInvitation(ctx, who.Org, joiner.Email); err != nil {
		return err
	}
	details := audit.Details{"email": joiner.Email, "role": string(as.Role)}
	if as.TeamIDs != nil {
		teams, err := team.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		details["teams"] = team.Describe(teams.Among(as.TeamIDs).Names())
	}
	return audit.Change(ctx, q, who, "member.add", details)
}

func alreadyMember(email string) error {
	return fault.New(fault.Conflict, "%s is already a member", email)
}
