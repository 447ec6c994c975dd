package playground

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/ui"
)

// teamParam names, in an address or a form, the team as which a member runs the page.
const teamParam = "as_team"

// player is who a page's calls run as.
type player struct {
	access.Access
	// teams are those that the page offers, and trying is the one that its address names, if any.
	teams  team.Teams
	trying string
}

func (p pages) playerOf(r *http.Request) (player, error) {
	who, _ := principal.FromContext(r.Context())
	own, err := p.tenants.Open(r.Context(), who)
	found := player{Access: own, teams: own.Teams()}
	name := strings.TrimSpace(r.Form.Get(teamParam))
	if err != nil || name == "" || strings.EqualFold(name, who.TeamName()) {
		return found, err
	}
	tried, err := own.Choices(ui.ViewerOf(r.Context()).Teams).Find(name)
	if err != nil && who.Team != nil {
		// It is the same whether or not there is such a team.
		return found, fault.New(fault.Forbidden, "you can use the playground only as a team that you are in")
	}
	if err != nil {
		return found, err
	}
	found.trying = tried.Name
	found.Access, err = p.tenants.Open(r.Context(), who.As(tried.Actor()))
	return found, err
}

// address is that of a page below /playground, as the same team.
func (p player) address(ctx context.Context, path string, query url.Values) string {
	all := url.Values{}
	maps.Copy(all, query)
	if p.trying != "" {
		all.Set(teamParam, p.trying)
	}
	return strings.TrimSuffix(ui.Path(ctx, "/playground"+path+"?"+all.Encode()), "?")
}

// link is a result's link, as the same team.
func (p player) link(plain string) string {
	parsed, err := url.Parse(plain)
	if p.trying == "" || plain == "" || err != nil {
		return plain
	}
	query := parsed.Query()
	query.Set(teamParam, p.trying)
	parsed.RawQuery = query.Encode()
	return parsed.String()
}

func (p player) teamField() (ui.Field, []ui.Option) {
	options := append([]ui.Option{{Label: "Myself, with full access"}}, ui.Options(p.teams.Names()...)...)
	return ui.Field{Name: teamParam, Label: "Run as", Value: p.trying}, options
}
