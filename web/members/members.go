// Package members serves the page that lists an organisation's people, where admins invite them and set their roles.
package members

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type pages struct {
	people *person.Store
	teams  *team.Store
	public *url.URL
}

// Mount adds the page to an organisation's router. Every member may post to it: the store decides who may do what.
func Mount(router chi.Router, stores tenancy.Stores, public *url.URL) {
	p := pages{people: stores.People, teams: stores.Teams, public: public}
	router.Get("/members", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.draw(w, r, view{}) }))
	router.Post("/members/invite", ui.Handle(p.invite))
	router.Post("/members/withdraw", ui.Handle(p.withdraw))
	router.Post("/members/role", ui.Handle(p.setRole))
	router.Post("/members/full-access", ui.Handle(p.giveFullAccess))
	router.Post("/members/remove", ui.Handle(p.remove))
}

type view struct {
	viewer      person.Membership
	members     []person.Member
	invitations []person.Invitation
	teams       []team.Listed
	problem     error
	// email, role and team are what a refused invitation's form held.
	email, role, team string
	// link is that of made, an invitation that is new.
	link string
	made person.Invitation
}

// roles are those that the viewer can give.
func (v view) roles() []ui.Option {
	var options []ui.Option
	for _, role := range person.Roles() {
		if v.viewer.Role.Manages(role) {
			options = append(options, ui.Option{Value: string(role), Label: label(role)})
		}
	}
	return options
}

func (v view) teamOptions() []ui.Option {
	options := []ui.Option{{Label: "None: full access"}}
	for _, one := range v.teams {
		options = append(options, ui.Option{Value: one.Name})
	}
	return options
}

// columns has one for teams if the viewer is told of any.
func (v view) columns(first []string, rest ...string) []string {
	if v.showsTeams() {
		first = append(first, "Sees")
	}
	return append(first, rest...)
}

func (v view) showsTeams() bool {
	isLimited := func(member person.Member) bool { return member.Teams != nil }
	isInvitedSo := func(one person.Invitation) bool { return one.Teams != nil }
	return v.viewer.Role.AtLeast(person.RoleAdmin) &&
		(len(v.teams) > 0 || slices.ContainsFunc(v.members, isLimited) || slices.ContainsFunc(v.invitations, isInvitedSo))
}

func (v view) isOnlyOwner(member person.Member) bool {
	for _, other := range v.members {
		if other.Role == person.RoleOwner && other.ID != member.ID {
			return false
		}
	}
	return member.Role == person.RoleOwner
}

func (p pages) draw(w http.ResponseWriter, r *http.Request, shown view) (err error) {
	shown.viewer, _ = session.Membership(r.Context())
	if shown.members, err = p.people.Members(r.Context(), shown.viewer.Principal()); err != nil {
		return err
	}
	if shown.viewer.Role.AtLeast(person.RoleAdmin) {
		if shown.invitations, err = p.people.Invitations(r.Context(), shown.viewer.Principal()); err != nil {
			return err
		}
		if shown.teams, err = p.teams.List(r.Context(), shown.viewer.Principal()); err != nil {
			return err
		}
	}
	ui.RenderOutcome(w, r, shown.problem, page(shown))
	return nil
}

// invite answers with the page itself, since the link is a secret that no redirect should carry.
func (p pages) invite(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	email, role := r.PostForm.Get("email"), r.PostForm.Get("role")
	chosen := r.PostForm.Get("team")
	path, made, err := p.people.Invite(r.Context(), viewer.Principal(), email, person.Role(role), strings.Fields(chosen)...)
	if err != nil {
		return p.draw(w, r, view{problem: err, email: email, role: role, team: chosen})
	}
	return p.draw(w, r, view{link: p.public.String() + path, made: made})
}

func (p pages) withdraw(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	email := r.PostForm.Get("email")
	if err := p.people.Withdraw(r.Context(), viewer.Principal(), email); err != nil {
		return p.draw(w, r, view{problem: err})
	}
	ui.Done(w, r, ui.Path(r.Context(), "/members"), "The invitation to %s is withdrawn.", email)
	return nil
}

func (p pages) setRole(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	changed, err := p.people.SetRole(r.Context(), viewer.Principal(), r.PostForm.Get("email"), person.Role(r.PostForm.Get("role")))
	if err != nil {
		return p.draw(w, r, view{problem: err})
	}
	ui.Done(w, r, ui.Path(r.Context(), "/members"), "The role of %s is now %s.", changed.Email, changed.Role)
	return nil
}

func (p pages) giveFullAccess(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	email := r.PostForm.Get("email")
	if err := p.people.GiveFullAccess(r.Context(), viewer.Principal(), email); err != nil {
		return p.draw(w, r, view{problem: err})
	}
	ui.Done(w, r, ui.Path(r.Context(), "/members"), "%s now sees everything.", email)
	return nil
}

func (p pages) remove(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	email := r.PostForm.Get("email")
	if err := p.people.Remove(r.Context(), viewer.Principal(), email); err != nil {
		return p.draw(w, r, view{problem: err})
	}
	if email == viewer.Person.Email {
		ui.Done(w, r, session.SignInPath, "You have left %s, and are signed out.", viewer.Org.Slug)
	} else {
		ui.Done(w, r, ui.Path(r.Context(), "/members"), "%s is no longer a member.", email)
	}
	return nil
}
