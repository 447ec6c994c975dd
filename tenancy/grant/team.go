package grant

import (
	"context"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/team"
)

// Teams returns those as which a member may connect an app: their own, or for one who sees
// everything, any.
func (s *Store) Teams(ctx context.Context, member person.Membership) (teams team.Teams, err error) {
	if member.Teams != nil {
		return member.Teams, nil
	}
	err = s.db.InOrg(ctx, member.Org.ID, func(q *queries.Queries) error {
		teams, err = team.Read(ctx, q, member.Org.ID)
		return err
	})
	return teams, err
}

// teamOf returns the team of a consent, or nil for none, if its member may give that.
func teamOf(
	ctx context.Context, q *queries.Queries, who principal.Principal, member person.Standing, consent Consent,
) (*principal.Team, error) {
	limits := member.Limits()
	switch {
	case limits != nil && len(limits) == 0:
		return nil, ErrNoTeam()
	case limits != nil && consent.Team == "":
		return nil, fault.New(fault.Forbidden, "choose which of your teams the app acts as")
	case consent.Team == "":
		return nil, nil
	}
	teams, err := team.Read(ctx, q, who.Org)
	if err != nil {
		return nil, err
	}
	if limits != nil {
		teams = teams.Among(limits)
	}
	chosen, err := teams.Find(consent.Team)
	if err != nil {
		// The same answer whether or not it exists.
		return nil, fault.New(fault.Forbidden, "you cannot connect an app as team %.80q", consent.Team)
	}
	if err := seen.CheckChosen(ctx, "the team of that name", chosen.ID); err != nil {
		return nil, err
	}
	return chosen.Actor(), team.CheckScopes(consent.Scopes)
}

// ErrNoTeam is the answer to a member who has left their last team.
func ErrNoTeam() error {
	return fault.New(fault.Forbidden, "you are in no team, so an app of yours could see nothing").
		WithHint("Ask an admin to add you to one.")
}
