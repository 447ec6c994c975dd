package restriction

import (
	"strconv"
	"strings"
)

// Summary tells an agent or a person in a few sentences what they are limited to.
func (r *Restriction) Summary() string {
	var open, closed []string
	for _, signal := range []struct {
		name  string
		terms Terms
	}{
		{"metrics", r.Metrics}, {"logs", r.Logs}, {"spans", r.Traces}, {"profiles", r.Profiles},
		{"Kubernetes objects", r.Cluster()},
	} {
		if signal.terms.IsOpen() {
			open = append(open, signal.name+" whose "+signal.terms.Prose())
		} else {
			closed = append(closed, signal.name)
		}
	}
	lead := "You act as the team " + strconv.Quote(r.Team)
	if open == nil {
		return lead + ", which sees no telemetry. An admin can change that."
	}
	summary := lead + ", which sees only " + strings.Join(open, "; ") + "."
	if closed != nil {
		summary += " It sees no " + strings.Join(closed, ", no ") + "."
	}
	return summary
}

// Sees starts a sentence that says what is missing. Words such as "Loki has" would be false for a
// team, which is not told what else there is.
func (r *Restriction) Sees(withoutTeam string) string {
	if r == nil {
		return withoutTeam
	}
	return "Your team sees"
}
