package watch

import (
	"context"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

// TeamName is empty for a watch of no team.
func (w Watch) TeamName() string { return w.Principal().TeamName() }

// teamOf returns the team that a watch is to have. That of a stored one stays, or the next team
// would read the history of the last.
func teamOf(ctx context.Context, q *queries.Queries, before Watch, typed *string) (*principal.Team, error) {
	if typed != nil && strings.TrimSpace(*typed) == "" && before.revision == 0 {
		return nil, fault.Invalid("the team's name is empty").WithHint("Leave it out for a watch that no team limits.")
	}
	if typed == nil || strings.EqualFold(strings.TrimSpace(*typed), before.TeamName()) {
		return before.Team, nil
	}
	if before.revision != 0 {
		return nil, fault.Invalid("a watch's team cannot be changed").WithHint("Make another watch.")
	}
	teams, err := team.Read(ctx, q, before.Org)
	if err != nil {
		return nil, err
	}
	found, err := teams.Find(*typed)
	return found.Actor(), err
}

// checkOpenToTeam refuses a watch that could never be evaluated.
func (w Watch) checkOpenToTeam(ctx context.Context, q *queries.Queries) error {
	if w.Team == nil {
		return nil
	}
	teams, err := team.Read(ctx, q, w.Org)
	if err != nil {
		return err
	}
	own, err := teams.Find(w.Team.Name)
	terms := own.Restriction.Logs
	if w.Signal == Traces {
		terms = own.Restriction.Traces
	}
	if err != nil || terms.IsOpen() {
		return err
	}
	return fault.Invalid("%s are closed to the team %q, so its watch cannot read them", w.Signal, own.Name).
		WithHint("Open them to the team, or choose another signal.")
}
