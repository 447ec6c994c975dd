// Package signin serves the pages by which people get in: sign-in, sign-up, single sign-on, invitations and one-time
// links, and then their account and their list of organisations.
package signin

import (
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

type pages struct {
	people   *person.Store
	keys     *secret.Keyring
	sessions *session.Manager
	// provider is nil without single sign-on.
	provider *Provider
	// doors are the organisations' own providers.
	doors  *sso.Store
	public *url.URL
}

// Mount adds the pages to a router that loads the session. provider is nil without single sign-on.
func Mount(router chi.Router, stores tenancy.Stores, sessions *session.Manager, provider *Provider, public *url.URL) {
	p := pages{people: stores.People, keys: stores.Keys, sessions: sessions, provider: provider, doors: stores.SSO, public: public}
	router.Get(session.SignInPath, p.showSignIn)
	router.Post(session.SignInPath, ui.Handle(p.signIn))
	router.Get("/signup", p.showSignUp)
	router.Post("/signup", ui.Handle(p.signUp))
	router.Post("/signout", ui.Handle(p.signOut))
	router.Get(forgotPath, p.showForgot)
	router.Post(forgotPath, p.forgot)
	router.Get(findOrgPath, p.findOrg)
	router.Get(sso.SignInPath("{org}"), p.showDoor)
	router.Post(sso.SignInPath("{org}"), p.leaveByDoor)
	router.Get(sso.CallbackPath("{org}"), p.returnByDoor)
	// A GET only shows these, since chat programs and mail scanners open the links that pass through them.
	router.Get(person.LinkPath+"{code}", ui.Handle(p.showLink))
	router.Post(person.LinkPath+"{code}", ui.Handle(p.useLink))
	router.Get(person.InvitationPath+"{code}", ui.Handle(p.showInvitation))
	router.Post(person.InvitationPath+"{code}", ui.Handle(p.acceptInvitation))

	private := router.With(ui.TooLate, sessions.RequirePerson)
	private.Get("/", ui.Handle(p.front))
	private.Get("/orgs", ui.Handle(p.showOrgs))
	private.Post("/orgs", ui.Handle(p.createOrg))
	private.Get("/account", ui.Handle(p.showAccount))
	private.Post("/account/password", ui.Handle(p.changePassword))
	private.Post("/account/signout", ui.Handle(p.signOutEverywhere))
	private.Post("/account/verify", ui.Handle(p.askToVerify))
	private.Post("/account/delete", ui.Handle(p.deleteAccount))
	private.Get(person.VerifyPath+"{code}", ui.Handle(p.showVerification))
	private.Post(person.VerifyPath+"{code}", ui.Handle(p.verify))
	if provider != nil {
		router.Get(providerPath, ui.Handle(p.leaveToSignIn))
		router.Get(CallbackPath, ui.Handle(p.comeBack))
		private.Post("/account/connect", ui.Handle(p.leaveToConnect))
	}
}

// entrance is the state of the sign-in or the sign-up form.
type entrance struct {
	email, next string
	signUp      person.SignUp
	provider    *Provider
	sendsMail   bool
	problem     error
}

func (p pages) entrance(r *http.Request) entrance {
	return entrance{
		email: r.PostForm.Get("email"), next: session.SafeNext(r.URL.Query().Get("next")),
		signUp: p.people.SignUpSetting(), provider: p.provider, sendsMail: p.people.SendsMail(),
	}
}

func (p pages) showSignIn(w http.ResponseWriter, r *http.Request) {
	form := p.entrance(r)
	if who, signedIn := session.Person(r.Context()); signedIn && !who.IsConfined() {
		goTo(w, r, form.next)
		return
	}
	ui.Render(w, r, http.StatusOK, signInPage(form))
}

func (p pages) signIn(w http.ResponseWriter, r *http.Request) error {
	form := p.entrance(r)
	started, err := p.people.SignIn(r.Context(), p.sessions.Client(r), form.email, r.PostForm.Get("password"))
	form.problem = err
	if err != nil {
		ui.RenderOutcome(w, r, err, signInPage(form))
		return nil
	}
	return p.enter(w, r, started, form.next)
}

func (p pages) showSignUp(w http.ResponseWriter, r *http.Request) {
	form := p.entrance(r)
	if !form.signUp.Allowed() {
		ui.Fail(w, r, fault.New(fault.Forbidden, "sign-up is closed on this server").
			WithHint("Ask an admin of your organisation for an invitation."))
		return
	}
	ui.Render(w, r, http.StatusOK, signUpPage(form))
}

func (p pages) signUp(w http.ResponseWriter, r *http.Request) error {
	form := p.entrance(r)
	var started person.Session
	err := typedAlike(r)
	if err == nil {
		started, err = p.people.SignUp(r.Context(), p.sessions.Client(r), form.email, r.PostForm.Get("password"))
	}
	form.problem = err
	if err != nil {
		ui.RenderOutcome(w, r, err, signUpPage(form))
		return nil
	}
	return p.arrive(w, r, started, form.next)
}

// typedAlike catches a slip in a new password, which nobody sees as they type it.
func typedAlike(r *http.Request) error {
	if r.PostForm.Has("again") && r.PostForm.Get("again") != r.PostForm.Get("password") {
		return fault.Invalid("the two passwords differ").WithHint("Type the same one in both fields.")
	}
	return nil
}

func (p pages) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := p.sessions.End(w, r); err != nil {
		return err
	}
	if next := session.SafeNext(r.PostForm.Get("next")); next != "/" {
		goTo(w, r, next)
		return nil
	}
	ui.Done(w, r, session.SignInPath, "You are signed out.")
	return nil
}

// enter gives the browser its session, and sends it on.
func (p pages) enter(w http.ResponseWriter, r *http.Request, started person.Session, next string) error {
	if err := p.sessions.Start(w, r, started); err != nil {
		return err
	}
	goTo(w, r, next)
	return nil
}

func goTo(w http.ResponseWriter, r *http.Request, next string) {
	http.Redirect(w, r, session.SafeNext(next), http.StatusSeeOther) //nolint:gosec // SafeNext keeps it on this site
}
