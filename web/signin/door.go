package signin

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

// findOrgPath asks which organisation's provider to use.
const findOrgPath = session.SignInPath + "/sso"

func (p pages) findOrg(w http.ResponseWriter, r *http.Request) {
	next, typed := nextOf(r), strings.Join(strings.Fields(r.Form.Get("org")), "-")
	if slug := cmp.Or(orgIn(typed), typed, orgMeantBy(next)); slug != "" {
		goTo(w, r, session.WithNext(sso.SignInPath(url.PathEscape(strings.ToLower(slug))), next))
		return
	}
	ui.Render(w, r, http.StatusOK, findOrgPage(next))
}

// orgMeantBy returns the organisation of a console page, or of an app's request for consent, if it names one.
func orgMeantBy(next string) string {
	page, err := url.Parse(next)
	if err != nil {
		return ""
	}
	return cmp.Or(orgIn(page.Path), orgIn(page.Query().Get("resource")), page.Query().Get("org"))
}

func orgIn(address string) string {
	_, rest, _ := strings.Cut(address, "/o/")
	slug, _, _ := strings.Cut(rest, "/")
	return slug
}

func slugOf(r *http.Request) string { return strings.ToLower(chi.URLParam(r, "org")) }

// showDoor is the same for any name. Leaving takes a post, so that no other site can sign a browser in.
func (p pages) showDoor(w http.ResponseWriter, r *http.Request) { drawDoor(w, r, nextOf(r), nil) }

func drawDoor(w http.ResponseWriter, r *http.Request, next string, problem error) {
	ui.AllowFormRedirect(w)
	if linkable, ok := errors.AsType[person.LinkableError](problem); ok {
		ui.RenderOutcome(w, r, problem, linkingPage(slugOf(r), next, linkable.Email))
		return
	}
	ui.RenderOutcome(w, r, problem, doorPage(slugOf(r), next, problem))
}

func (p pages) leaveByDoor(w http.ResponseWriter, r *http.Request) {
	door, err := p.openDoor(r)
	if err == nil {
		err = p.depart(w, r, doorTrip(r), door.Address)
	}
	if err != nil {
		drawDoor(w, r, nextOf(r), err)
	}
}

// doorTrip carries a signed-in person's agreement to a link, if the form holds one.
func doorTrip(r *http.Request) trip {
	begun := trip{Org: slugOf(r), Next: nextOf(r)}
	who, signedIn := session.Person(r.Context())
	if agreed, err := person.ParseEmail(r.PostForm.Get("link")); err == nil && signedIn {
		begun.Connects, begun.Agreed = who.ID, agreed
	}
	return begun
}

func (p pages) openDoor(r *http.Request) (sso.Door, error) {
	if err := p.people.CountTrip(r.Context(), p.sessions.Client(r)); err != nil {
		return sso.Door{}, err
	}
	return p.doors.Open(r.Context(), p.public, slugOf(r))
}

func (p pages) returnByDoor(w http.ResponseWriter, r *http.Request) {
	resumed, err := p.resume(w, r, slugOf(r))
	if err == nil {
		err = p.enterByDoor(w, r, resumed)
	}
	if err != nil {
		drawDoor(w, r, resumed.Next, err)
	}
}

func (p pages) enterByDoor(w http.ResponseWriter, r *http.Request, resumed trip) error {
	if err := refusalIn(r); err != nil {
		return err
	}
	door, err := p.openDoor(r)
	if err != nil {
		return err
	}
	back, next := sso.Return{Challenge: resumed.Challenge, Code: r.Form.Get("code")}, resumed.Next
	back.Present, _ = session.Person(r.Context())
	if resumed.Connects != uuid.Nil && resumed.Connects != back.Present.ID {
		return otherAccount()
	}
	back.Agreed = resumed.Agreed
	code, invited := strings.CutPrefix(next, person.InvitationPath)
	if invited {
		if back.Offer, err = p.people.Offer(r.Context(), code); err != nil {
			return err
		}
	}
	if invited || next == "/" {
		next = "/o/" + resumed.Org
	}
	started, err := door.Enter(r.Context(), back)
	if err != nil {
		return err
	}
	if started.Secret == "" {
		goTo(w, r, next)
		return nil
	}
	return p.enter(w, r, started, next)
}
