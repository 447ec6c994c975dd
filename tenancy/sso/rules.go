package sso

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
)

const (
	// everybody stands for a group that all of the provider's users are in.
	everybody  = "*"
	teamPrefix = "team:"

	mostRules, longestText = 500, 500
)

// rule gives a group's people a role, or a place in a team.
type rule struct {
	Group string      `json:"group"`
	Role  person.Role `json:"role"`
	Team  *uuid.UUID  `json:"team,omitempty"`
}

func (r rule) equal(other rule) bool {
	sameTeam := r.Team == other.Team || (r.Team != nil && other.Team != nil && *r.Team == *other.Team)
	return r.Group == other.Group && r.Role == other.Role && sameTeam
}

type rules []rule

// parseRules reads lines such as sre=admin and payments=team:pay.
func parseRules(lines []string, teams team.Teams) (parsed rules, err error) {
	for _, line := range lines {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		one, err := parseRule(line, teams)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, one)
	}
	if len(parsed) > mostRules {
		return nil, fault.Invalid("there are %d group rules, and at most %d are allowed", len(parsed), mostRules)
	}
	return parsed, nil
}

func parseRule(line string, teams team.Teams) (rule, error) {
	malformed := fault.Invalid("%.80q is not a group rule", line).
		WithHint("Write GROUP=admin, GROUP=member or GROUP=team:NAME. The group * is everybody.")
	at := strings.LastIndex(line, "=") // a directory's name for a group has = in it
	if at < 1 || !isPlain(line) {
		return rule{}, malformed
	}
	group, gives := strings.TrimSpace(line[:at]), strings.ToLower(strings.TrimSpace(line[at+1:]))
	if name, isTeam := strings.CutPrefix(gives, teamPrefix); isTeam {
		found, err := teams.Find(name)
		if err != nil {
			return rule{}, fault.Invalid("%s", fault.From(err).Message).WithHint("%s", fault.From(err).Hint)
		}
		return rule{Group: group, Role: person.RoleMember, Team: &found.ID}, nil
	}
	switch role := person.Role(gives); role {
	case person.RoleMember, person.RoleAdmin:
		return rule{Group: group, Role: role}, nil
	case person.RoleOwner:
		return rule{}, fault.Invalid("a group cannot make owners").WithHint("Give it admin, and name owners under Members.")
	}
	return rule{}, malformed
}

// isPlain reports whether text is one short line that Postgres can store.
func isPlain(text string) bool {
	return len(text) <= longestText && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func (all rules) lines(teams team.Teams) []string {
	lines := make([]string, len(all))
	for i, one := range all {
		lines[i] = one.Group + "=" + string(one.Role)
		if one.Team != nil {
			lines[i] = one.Group + "=" + teamPrefix + teams.Actor(one.Team).Name
		}
	}
	return lines
}

func (all rules) needGroups() bool {
	return slices.ContainsFunc(all, func(one rule) bool { return one.Group != everybody })
}

// standing is what some groups give, or nil if no rule names one. Admin outranks the rest. A team
// ends full access, as it does when an admin adds somebody to one.
func (all rules) standing(groups []string, teams team.Teams) *person.Standing {
	var given *person.Standing
	var ids []uuid.UUID
	for _, one := range all {
		switch {
		case one.Group != everybody && !slices.Contains(groups, one.Group):
			continue
		case one.Role == person.RoleAdmin:
			return &person.Standing{Role: person.RoleAdmin}
		case one.Team != nil:
			ids = append(ids, *one.Team)
		}
		given = &person.Standing{Role: person.RoleMember}
	}
	if ids != nil {
		given.TeamIDs = []uuid.UUID{} // none, if all of their teams have been removed
		for _, one := range teams.Among(ids) {
			given.TeamIDs = append(given.TeamIDs, one.ID)
		}
	}
	return given
}
