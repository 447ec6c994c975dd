package signin

import (
	"net/http"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type account struct {
	person.Person
	provider *Provider
	// linked is to any identity provider, and connected to the present one.
	linked, connected bool
	sendsMail         bool
	// confirmation is what a refused deletion's form held.
	confirmation string
	problem      error
}

func (p pages) showAccount(w http.ResponseWriter, r *http.Request) error {
	return p.drawAccount(w, r, nil)
}

func (p pages) drawAccount(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := session.Person(r.Context())
	issuers, err := p.people.Issuers(r.Context(), who)
	if err != nil {
		return err
	}
	shown := account{Person: who, provider: p.provider, linked: len(issuers) > 0, problem: problem, sendsMail: p.people.SendsMail()}
	shown.confirmation = r.PostForm.Get("confirm")
	if p.provider != nil {
		shown.connected = slices.Contains(issuers, p.provider.client.Issuer)
		if !shown.connected {
			ui.AllowFormRedirect(w)
		}
	}
	ui.RenderOutcome(w, r, problem, accountPage(shown))
	return nil
}

func (p pages) changePassword(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	if err := typedAlike(r); err != nil {
		return p.drawAccount(w, r, err)
	}
	started, err := p.people.ChangePassword(r.Context(), p.sessions.Client(r), who, r.PostForm.Get("current"), r.PostForm.Get("password"))
	if err != nil {
		return p.drawAccount(w, r, err)
	}
	if err := p.sessions.Start(w, r, started); err != nil {
		return err
	}
	ui.Done(w, r, "/account", "Your password is set, and your other browsers are signed out.")
	return nil
}

func (p pages) signOutEverywhere(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	if err := p.people.EndSessions(r.Context(), who); err != nil {
		return err
	}
	return p.signOut(w, r)
}

func (p pages) deleteAccount(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	if !strings.EqualFold(strings.TrimSpace(r.PostForm.Get("confirm")), who.Email) {
		return p.drawAccount(w, r, fault.Invalid("type %s to confirm", who.Email).WithHint("Nothing was deleted."))
	}
	if err := p.people.DeleteAccount(r.Context(), p.sessions.Client(r), who, r.PostForm.Get("current")); err != nil {
		return p.drawAccount(w, r, err)
	}
	if err := p.sessions.End(w, r); err != nil {
		return err
	}
	ui.Done(w, r, session.SignInPath, "Your account is deleted.")
	return nil
}
