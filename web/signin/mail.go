package signin

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

const forgotPath = session.SignInPath + "/forgot"

func (p pages) showForgot(w http.ResponseWriter, r *http.Request) {
	ui.Render(w, r, http.StatusOK, forgotPage(p.entrance(r)))
}

// forgot answers alike whether or not the address has an account.
func (p pages) forgot(w http.ResponseWriter, r *http.Request) {
	form := p.entrance(r)
	if form.problem = p.people.Forgot(r.Context(), p.sessions.Client(r), form.email); form.problem != nil {
		ui.RenderOutcome(w, r, form.problem, forgotPage(form))
		return
	}
	email, _ := person.ParseEmail(form.email)
	ui.Done(w, r, forgotPath, "If %s has an account, a mail is on its way. Its link lasts an hour.", email)
}

func (p pages) askToVerify(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	if who.Verified {
		ui.Done(w, r, "/account", "Your address is already verified.")
		return nil
	}
	if err := p.people.AskToVerify(r.Context(), who); err != nil {
		return p.drawAccount(w, r, err)
	}
	ui.Done(w, r, "/account", "A mail to %s is on its way. Its link lasts 24 hours.", who.Email)
	return nil
}

func (p pages) showVerification(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	if err := p.people.CheckVerification(who, chi.URLParam(r, "code")); err != nil {
		return err
	}
	ui.Render(w, r, http.StatusOK, verificationPage(r.URL.Path, who))
	return nil
}

func (p pages) verify(w http.ResponseWriter, r *http.Request) error {
	who, _ := session.Person(r.Context())
	if err := p.people.VerifyAddress(r.Context(), who, chi.URLParam(r, "code")); err != nil {
		return err
	}
	ui.Done(w, r, "/", "Your address is verified.")
	return nil
}
