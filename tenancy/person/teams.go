package person

import (
	"context"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

// Standing is what decides how much a member sees.
type Standing struct {
	Role Role
	// TeamIDs is as it is stored: nil for full access, and empty for none.
	TeamIDs []uuid.UUID
}

// Limits returns the teams as one of which the member must act, or nil if they see everything.
// An admin's teams are kept for when they are a member again.
func (s Standing) Limits() []uuid.UUID {
	if s.Role.AtLeast(RoleAdmin) {
		return nil
	}
	return s.TeamIDs
}

// MayActAs reports whether the member may act as a team, or for nil as none.
func (s Standing) MayActAs(id *uuid.UUID) bool {
	limits := s.Limits()
	return limits == nil || (id != nil && slices.Contains(limits, *id))
}

// JoinTeam puts a member in a team, which ends their full access.
func (s *Store) JoinTeam(ctx context.Context, who principal.Principal, email, name string) error {
	change := func(member Member, all team.Teams) ([]uuid.UUID, error) {
		joined, err := all.FindSeen(ctx, name)
		if err != nil || slices.Contains(member.teamIDs, joined.ID) {
			return member.teamIDs, err
		}
		return append(slices.Clone(member.teamIDs), joined.ID), nil
	}
	return s.changeTeams(ctx, who, email, "team.add", change)
}

// LeaveTeam takes a member out of a team. One who leaves their last sees nothing.
func (s *Store) LeaveTeam(ctx context.Context, who principal.Principal, email, name string) error {
	change := func(member Member, all team.Teams) ([]uuid.UUID, error) {
		left, err := all.FindSeen(ctx, name)
		if err != nil {
			return nil, err
		}
		at := slices.Index(member.teamIDs, left.ID)
		if at < 0 {
			return nil, fault.New(fault.NotFound, "%s is not in team %s", member.Email, left.Name)
		}
		return slices.Delete(slices.Clone(member.teamIDs), at, at+1), nil
	}
	return s.changeTeams(ctx, who, email, "team.drop", change)
}

// GiveFullAccess takes a member out of their teams, and lets them see everything.
func (s *Store) GiveFullAccess(ctx context.Context, who principal.Principal, email string) error {
	change := func(member Member, _ team.Teams) ([]uuid.UUID, error) { return nil, member.checkSeen(ctx) }
	return s.changeTeams(ctx, who, email, "member.full_access", change)
}

func (s *Store) changeTeams(
	ctx context.Context, who principal.Principal, email, action string,
	change func(Member, team.Teams) ([]uuid.UUID, error),
) error {
	return s.changeMember(ctx, who, email, func(q *queries.Queries, member Member) error {
		if err := mayManage(ctx, q, who); err != nil {
			return err
		}
		all, err := team.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		ids, err := change(member, all)
		switch {
		case err != nil:
			return err
		case ids != nil && member.Role != RoleMember:
			return seesEverything(member.Email, member.Role)
		case (ids == nil) == (member.teamIDs == nil) && slices.Equal(ids, member.teamIDs):
			return nil
		}
		if err := q.SetMemberTeams(ctx, who.Org, member.ID, ids); err != nil {
			return err
		}
		details := audit.Details{
			"email": member.Email, "teams": team.Describe(all.Among(ids).Names()),
			"was": team.Describe(all.Among(member.teamIDs).Names()),
		}
		if err := disconnectOutsideTeams(ctx, q, who.Org, member, details); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, action, details)
	})
}

func seesEverything(email string, role Role) error {
	return fault.New(fault.Conflict, "as an %s, %s sees everything, and cannot be in a team", role, email).
		WithHint("Only the role member can be limited to teams.")
}

// disconnectOutsideTeams ends the apps that would see more than their member now may, and counts
// them in the details of the change.
func disconnectOutsideTeams(
	ctx context.Context, q *queries.Queries, org uuid.UUID, member Member, details audit.Details,
) error {
	ended, err := q.DeleteGrantsOutsideTeams(ctx, org, member.ID)
	if ended > 0 {
		details["apps_disconnected"] = strconv.FormatInt(ended, 10)
	}
	return err
}

// standingIn is that of somebody who is to have a role and the named teams, or with none full access.
func standingIn(all team.Teams, email string, role Role, names []string) (Standing, error) {
	ids, err := all.IDs(names)
	if err == nil && ids != nil && role != RoleMember {
		err = seesEverything(email, role)
	}
	return Standing{role, ids}, err
}

// ChooseTeam sets which of their teams a member acts as in the console.
func (s *Store) ChooseTeam(ctx context.Context, member Membership, name string) (team.Team, error) {
	chosen, err := member.Teams.Find(name)
	if err != nil {
		return chosen, fault.New(fault.NotFound, "you are not in a team named %.80q", name)
	}
	return chosen, s.db.InOrg(ctx, member.Org.ID, func(q *queries.Queries) error {
		return q.ChooseMemberTeam(ctx, chosen.ID, member.Org.ID, member.Person.ID)
	})
}

// readTeams gives a membership the teams that limit it, if any do.
func (m *Membership) readTeams(ctx context.Context, q *queries.Queries, row queries.ListMembershipsRow) error {
	limits := Standing{m.Role, row.TeamIDS}.Limits()
	if limits == nil {
		return nil
	}
	if err := q.EnterOrg(ctx, m.Org.ID); err != nil {
		return err
	}
	all, err := team.Read(ctx, q, m.Org.ID)
	m.Teams, m.chosen = all.Among(limits), row.ChosenTeamID
	return err
}

// Acting is the team as which the member uses the console: the one that they chose, or else their
// first. It is nil if they see everything.
func (m Membership) Acting() *principal.Team {
	switch {
	case m.Teams == nil:
		return nil
	case len(m.Teams) == 0:
		return principal.NoTeam()
	}
	isChosen := func(one team.Team) bool { return m.chosen != nil && one.ID == *m.chosen }
	return m.Teams[max(slices.IndexFunc(m.Teams, isChosen), 0)].Actor()
}
