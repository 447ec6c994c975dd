// Package members serves the page that lists an organisation's people, where admins invite them and set their roles.
package members

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type pages struct {
	people *person.Store
	teams  *team.Store
	sso    *sso.Store
	public *url.URL
}

// Mount adds the page to an organisation's router. Every member may post to it: the store decides who may do what.
func Mount(router chi.Router, stores tenancy.Stores, public *url.URL) {
	p := pages{people: stores.People, teams: stores.Teams, sso: stores.SSO, public: public}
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
	sendsMail   bool
	// grouped says that the groups of the organisation's provider decide roles and teams.
	grouped bool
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

// offered are the teams that an invitation can name, and the invitations that it can replace.
func (v view) offered() (ids []uuid.UUID) {
	for _, one := range v.teams {
		ids = append(ids, one.ID)
	}
	for _, one := range v.invitations {
		ids = append(ids, one.ID())
	}
	return ids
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

// isUnmailed tells admins which of them misses their notices.
func (v view) isUnmailed(member person.Member) bool {
	return v.sendsMail && !member.Verified && member.Role.AtLeast(person.RoleAdmin) && v.viewer.Role.AtLeast(person.RoleAdmin)
}

// atStake warns of the invitations that a lower role would cost a member, if any.
func (v view) atStake(member person.Member) string {
	all, ofOwners := 0, 0
	for _, one := range v.invitations {
		if one.InvitedBy == member.Email {
			all++
			if one.Role == person.RoleOwner {
				ofOwners++
			}
		}
	}
	who := "they"
	if member.ID == v.viewer.Person.ID {
		who = "you"
	}
	switch {
	case all == 0:
		return ""
	case ofOwners == 0:
		return fmt.Sprintf("As a member %s lose %s.", who, ui.Count(all, "waiting invitation"))
	}
	return fmt.Sprintf("As an admin %s lose %s, and as a member %d.", who, ui.Count(ofOwners, "waiting invitation"), all)
}

func (v view) listLead() string {
	if v.grouped {
		return "At each single sign-on, a person's groups replace what you set here, and can bring them back. Owners are exempt."
	}
	return ""
}

func (v view) invitationLead() string {
	if v.sendsMail {
		return "They get a mail, and you get a link in case it does not arrive."
	}
	return "You get a link to send to them."
}

// linkHeading is what stands above a new invitation's link.
func (v view) linkHeading() (title, lead string) {
	const life = "works once, and lasts 7 days. " + ui.ShownBriefly
	switch {
	case v.made.Queued:
		return "A mail to " + v.made.Email + " is on its way", "If it does not arrive, send them this link. It " + life
	case v.sendsMail:
		return "Send this link to " + v.made.Email, "Too many invitations were mailed lately, so this one is not. The link " + life
	}
	return "Send this link to " + v.made.Email, "This server sends no mail. The link " + life
}

func (p pages) draw(w http.ResponseWriter, r *http.Request, shown view) (err error) {
	shown.viewer, _ = session.Membership(r.Context())
	shown.sendsMail = p.people.SendsMail()
	if shown.members, err = p.people.Members(r.Context(), shown.viewer.Principal()); err != nil {
		return err
	}
	if shown.viewer.Role.AtLeast(person.RoleAdmin) {
		if shown.invitations, err = p.people.Invitations(r.Context(), shown.viewer.Principal()); err != nil {
			return err
		}
		if shown.grouped, err = p.sso.HasRules(r.Context(), shown.viewer.Org.ID); err != nil {
			return err
		}
		if shown.teams, err = p.teams.List(r.Context(), shown.viewer.Principal()); err != nil {
			return err
		}
	}
	made := slices.IndexFunc(shown.invitations, func(one person.Invitation) bool {
		return one.Version() == r.Form.Get("invited")
	})
	if path := ui.Once(r, func(string) bool { return made >= 0 }); path != "" {
		shown.link, shown.made = p.public.String()+path, shown.invitations[made]
		shown.made.Queued = r.Form.Has("mailed")
	}
	ui.RenderOutcome(w, r, shown.problem, page(shown))
	return nil
}

func (p pages) invite(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	email, role := r.PostForm.Get("email"), r.PostForm.Get("role")
	chosen := r.PostForm.Get("team")
	path, made, err := p.people.Invite(r.Context(), viewer.Principal(), email, person.Role(role), strings.Fields(chosen)...)
	if err != nil {
		return p.draw(w, r, view{problem: err, email: email, role: role, team: chosen})
	}
	page := ui.Path(r.Context(), "/members?invited="+made.Version())
	if made.Queued {
		page += "&mailed=1"
	}
	return ui.ShowOnce(w, r, page, made.Email, path)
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
	said, next := fmt.Sprintf("The role of %s is now %s.", changed.Email, changed.Role), ui.Path(r.Context(), "/members")
	if len(changed.Withdrawn) > 0 {
		said += " Their invitations to " + strings.Join(changed.Withdrawn, ", ") + " are withdrawn."
	}
	ui.Done(w, r, next, "%s", said)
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
		ui.Done(w, r, session.Home(viewer.Person), "You have left %s.", viewer.Org.Slug)
	} else {
		ui.Done(w, r, ui.Path(r.Context(), "/members"), "%s is no longer a member.", email)
	}
	return nil
}
