// Package teams is the console's pages on which admins say what each team sees and who is in it,
// and on which a member chooses the team that they act as.
package teams

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type pages struct {
	tenancy.Stores
	runner  *tool.Runner
	tenants *access.Directory
}

// Mount adds the choice of a team for members, and all else for admins.
func Mount(members, admins chi.Router, stores tenancy.Stores, runner *tool.Runner, tenants *access.Directory) {
	p := pages{stores, runner, tenants}
	members.Post("/team", ui.Handle(p.choose))
	admins.Get("/teams", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.list(w, r, nil) }))
	admins.Post("/teams", ui.Handle(p.create))
	admins.Get("/teams/{team}", ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		return p.show(w, r, nil)
	}))
	admins.Post("/teams/{team}", ui.Handle(p.update))
	admins.Post("/teams/{team}/add", ui.Handle(p.add))
	admins.Post("/teams/{team}/drop", ui.Handle(p.drop))
	admins.Post("/teams/{team}/remove", ui.Handle(p.remove))
}

func pageOf(name string) string { return "/teams/" + url.PathEscape(name) }

func (p pages) choose(w http.ResponseWriter, r *http.Request) error {
	member, _ := session.Membership(r.Context())
	chosen, err := p.People.ChooseTeam(r.Context(), member, r.PostForm.Get("team"))
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), ""), "You now see what team %s sees.", chosen.Name)
	}
	return err
}

// list shows again what was typed, if problem refused it.
func (p pages) list(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := principal.FromContext(r.Context())
	all, err := p.Teams.List(r.Context(), who)
	if err == nil {
		ui.RenderOutcome(w, r, problem, listPage(all, r.PostForm, problem))
	}
	return err
}

func (p pages) create(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	made, err := p.Teams.Create(r.Context(), who, r.PostForm.Get("name"), settingsOf(r.PostForm))
	if err != nil {
		return p.list(w, r, err)
	}
	ui.Done(w, r, ui.Path(r.Context(), pageOf(made.Name)), "Team %s is made. Check what it sees.", made.Name)
	return nil
}

// view is one team's page.
type view struct {
	team.Listed
	// values are the team's settings, or those typed if problem refused them.
	values  url.Values
	problem error
	// candidates are the members who could join.
	candidates []string
	instance   string
	tabs       []ui.Tab
	previews   []preview
}

func (p pages) show(w http.ResponseWriter, r *http.Request, problem error) (err error) {
	ctx, shown := r.Context(), view{problem: problem, values: r.PostForm}
	who, _ := principal.FromContext(ctx)
	if shown.Listed, err = p.Teams.Get(ctx, who, chi.URLParam(r, "team")); err != nil {
		return err
	}
	if problem == nil {
		shown.values = formOf(shown.Settings())
	}
	members, err := p.People.Members(ctx, who)
	if err != nil {
		return err
	}
	for _, member := range members {
		if member.Role == person.RoleMember && !slices.Contains(shown.Members, member.Email) {
			shown.candidates = append(shown.candidates, member.Email)
		}
	}
	admin, err := p.tenants.OpenIn(ctx, who, r.Form.Get("instance"))
	if err != nil {
		return err
	}
	shown.instance = admin.Instance().Name
	for _, other := range admin.Instances() {
		address := ui.Path(ctx, pageOf(shown.Name)) + "?" + url.Values{"instance": {other.Name}}.Encode()
		shown.tabs = append(shown.tabs, ui.Tab{Label: other.Name, URL: address, Current: other.Name == shown.instance})
	}
	if shown.previews, err = p.preview(ctx, admin, shown.Team); err != nil {
		return err
	}
	ui.RenderOutcome(w, r, problem, teamPage(shown))
	return nil
}

func (p pages) update(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	changed, err := p.Teams.Update(r.Context(), who, chi.URLParam(r, "team"), settingsOf(r.PostForm))
	if err != nil {
		return p.show(w, r, err)
	}
	back := ui.Path(r.Context(), pageOf(changed.Name)) + "?" + url.Values{"instance": {r.Form.Get("instance")}}.Encode()
	ui.Done(w, r, back, "Team %s is saved. It applies within 2 seconds.", changed.Name)
	return nil
}

func (p pages) add(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	name, email := chi.URLParam(r, "team"), r.PostForm.Get("email")
	err := p.People.JoinTeam(r.Context(), who, email, name)
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), pageOf(name)), "%s is in team %s.", email, name)
	}
	return err
}

func (p pages) drop(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	name, email := chi.URLParam(r, "team"), r.PostForm.Get("email")
	err := p.People.LeaveTeam(r.Context(), who, email, name)
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), pageOf(name)), "%s has left team %s.", email, name)
	}
	return err
}

func (p pages) remove(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	name := chi.URLParam(r, "team")
	err := p.Teams.Remove(r.Context(), who, name)
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), "/teams"), "Team %s is removed.", name)
	}
	return err
}

// settingsOf reads a term from each line. A blank field closes its signal.
func settingsOf(form url.Values) team.Settings {
	lines := func(name string) []string { return strings.Split(form.Get(name), "\n") }
	return team.Settings{
		Metrics: lines("metrics"), Logs: lines("logs"), Traces: lines("traces"),
		Profiles: lines("profiles"), Namespaces: lines("namespaces"),
	}
}

func formOf(sees team.Settings) url.Values {
	lines := func(terms []string) []string { return []string{strings.Join(terms, "\n")} }
	return url.Values{
		"metrics": lines(sees.Metrics), "logs": lines(sees.Logs), "traces": lines(sees.Traces),
		"profiles": lines(sees.Profiles), "namespaces": {strings.Join(sees.Namespaces, ", ")},
	}
}
