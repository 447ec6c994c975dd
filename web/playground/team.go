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

// teamParam names, in an address or a form, the team that an admin is trying.
const teamParam = "as_team"

// player is who a page's calls run as.
type player struct {
	access.Access
	// teams are those that the viewer could try, and trying is the one that they do, if any.
	teams  team.Teams
	trying string
}

func (p pages) playerOf(r *http.Request) (player, error) {
	who, _ := principal.FromContext(r.Context())
	own, err := p.tenants.Open(r.Context(), who)
	found := player{Access: own, teams: own.Teams()}
	name := strings.TrimSpace(r.Form.Get(teamParam))
	switch {
	case err != nil || name == "" || strings.EqualFold(name, who.TeamName()):
		return found, err
	case !who.Has(principal.Admin):
		return found, fault.New(fault.Forbidden, "only admins and owners can use the playground as another team")
	}
	tried, err := found.teams.Find(name)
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

func (p player) teamField() (ui.Field, []ui.Option) {
	options := append([]ui.Option{{Label: "Myself, with full access"}}, ui.Options(p.teams.Names()...)...)
	return ui.Field{Name: teamParam, Label: "Run as", Value: p.trying}, options
}
