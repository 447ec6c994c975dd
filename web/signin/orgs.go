package signin

import (
	"net/http"
	"strings"

	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type chooser struct {
	memberships []person.Membership
	mayCreate   bool
	// confined is a session of one organisation, and unverified an account that has been mailed a link.
	confined, unverified bool
	slug, next           string
	problem              error
}

// front skips the choice for whoever has just one organisation.
func (p pages) front(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	memberships, err := p.people.Memberships(r.Context(), who)
	if err != nil {
		return err
	}
	if len(memberships) == 1 {
		goTo(w, r, "/o/"+memberships[0].Org.Slug)
	} else {
		goTo(w, r, "/orgs")
	}
	return nil
}

// arrive is enter for somebody who may be new. Unless they are invited, they first make an organisation.
func (p pages) arrive(w http.ResponseWriter, r *http.Request, started person.Session, next string) error {
	memberships, err := p.people.Memberships(r.Context(), started.Person)
	if err != nil {
		return err
	}
	if len(memberships) == 0 && !strings.HasPrefix(next, person.InvitationPath) {
		next = session.WithNext("/orgs", next)
	}
	return p.enter(w, r, started, next)
}

func (p pages) showOrgs(w http.ResponseWriter, r *http.Request) error { return p.drawOrgs(w, r, nil) }

func (p pages) drawOrgs(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := session.Person(r.Context())
	memberships, err := p.people.Memberships(r.Context(), who)
	if err != nil {
		return err
	}
	ui.RenderOutcome(w, r, problem, orgsPage(chooser{
		memberships: memberships, mayCreate: p.people.SignUpSetting().Allowed() && !who.IsConfined(),
		confined: who.IsConfined(), unverified: p.people.SendsMail() && !who.Verified && !who.IsConfined(),
		slug: r.PostForm.Get("slug"), next: r.URL.Query().Get("next"), problem: problem,
	}))
	return nil
}

func (p pages) createOrg(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	made, err := p.people.CreateOrg(r.Context(), who, strings.Join(strings.Fields(r.PostForm.Get("slug")), "-"))
	if err != nil {
		return p.drawOrgs(w, r, err)
	}
	next := session.SafeNext(r.URL.Query().Get("next"))
	if next == "/" {
		next = "/o/" + made.Org.Slug
	}
	ui.Done(w, r, next, "You now own %s.", made.Org.Slug)
	return nil
}
