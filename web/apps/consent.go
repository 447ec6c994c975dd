package apps

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/oauthclient"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

const authorizePath = "/oauth/authorize"

type authorizer struct {
	stores   tenancy.Stores
	public   *url.URL
	clients  *oauthclient.Directory
	signedIn chi.Middlewares
}

// MountConsent adds the authorization endpoint to the public routes. signedIn sends a stranger to sign in, and back.
func MountConsent(
	router chi.Router, stores tenancy.Stores, public *url.URL, clients *oauthclient.Directory, signedIn chi.Middlewares,
) {
	authorize := ui.Handle(authorizer{stores, public, clients, signedIn}.authorize)
	router.Get(authorizePath, authorize)
	router.Post(authorizePath, authorize)
}

// consent is the question that a signed-in person is asked.
type consent struct {
	request
	membership person.Membership
	// choices are the organisations that they could connect the app to.
	choices []person.Membership
	ticked  []principal.Scope
	// teams are those that the app could act as, and team is the chosen one, if any.
	teams   team.Teams
	team    string
	problem error
}

// authorize checks a request before it asks anyone to sign in for it.
func (a authorizer) authorize(w http.ResponseWriter, r *http.Request) error {
	asked, err := a.identify(r)
	if err != nil {
		return err
	}
	if wrong := asked.complete(a.public); wrong != nil {
		back := asked.answer(a.public, wrong.outcome())
		if asked.redirect.IsLoopback() {
			sendBack(w, back)
			return nil
		}
		// Anyone can register a URI, so going there unasked would make this server an open redirector.
		ui.Render(w, r, http.StatusBadRequest, deadEnd(asked, fault.Invalid("%s", wrong.description), back))
		return nil
	}
	ask := func(w http.ResponseWriter, r *http.Request) error { return a.ask(w, r, asked) }
	a.signedIn.Handler(ui.Handle(ask)).ServeHTTP(w, r)
	return nil
}

func (a authorizer) ask(w http.ResponseWriter, r *http.Request, asked request) error {
	who, _ := session.Person(r.Context())
	choices, err := a.stores.People.Memberships(r.Context(), who)
	if err != nil {
		return err
	}
	denied := asked.answer(a.public, flaw{"access_denied", "the person did not allow access"}.outcome())
	question := consent{request: asked, ticked: asked.suggested()}
	if err := question.place(choices); err != nil {
		ui.RenderOutcome(w, r, err, deadEnd(asked, err, denied))
		return nil
	}
	if question.membership.NeedsSSO {
		if r.Method == http.MethodPost {
			_ = question.readTicks(r.PostForm) // they are only carried along
		}
		question.askToSignIn(w, r)
		return nil
	}
	if question.teams, err = a.stores.Grants.Teams(r.Context(), question.membership); err != nil {
		return err
	}
	if len(question.membership.Teams) > 0 {
		question.team = question.membership.Acting().Name
	} else if question.membership.Teams != nil {
		question.problem = grant.ErrNoTeam()
	}
	if r.Method == http.MethodPost {
		decision := r.PostForm.Get("decision")
		if decision != "allow" && decision != "move" {
			sendBack(w, denied)
			return nil
		}
		question.problem = cmp.Or(ui.TakeAccount(r), question.readTicks(r.PostForm), question.problem)
		// A team of one organisation may be none of the next.
		if chosen := r.PostForm.Get("team"); decision == "allow" || slices.Contains(question.teams.Names(), chosen) {
			question.team = chosen
		}
		if question.problem == nil && decision == "allow" {
			var code string
			code, question.problem = a.allow(r.Context(), question)
			if question.problem == nil {
				sendBack(w, asked.answer(a.public, url.Values{"code": {code}}))
				return nil
			}
		}
	}
	ui.AllowFormRedirect(w)
	ui.RenderOutcome(w, r, question.problem, consentPage(question))
	return nil
}

// askToSignIn leads to the organisation's provider and back, unless the person may mean another organisation.
func (c consent) askToSignIn(w http.ResponseWriter, r *http.Request) {
	slug := c.membership.Org.Slug
	door := session.WithNext(sso.SignInPath(slug), c.in(slug))
	if len(c.choices) > 1 {
		ui.Render(w, r, http.StatusOK, signInFirst(c, door))
	} else {
		http.Redirect(w, r, door, http.StatusSeeOther)
	}
}

// place settles the organisation: the one that the resource pins, else the one that was chosen, else the first.
func (c *consent) place(memberships []person.Membership) error {
	wanted := cmp.Or(c.resource.Org, c.query.Get("org"))
	at := slices.IndexFunc(memberships, func(m person.Membership) bool {
		return wanted == "" || strings.EqualFold(m.Org.Slug, wanted)
	})
	switch {
	case at < 0 && wanted == "":
		return fault.New(fault.Forbidden, "you are not a member of any organisation").
			WithHint("Ask an admin for an invitation, and then connect the app again.")
	case at < 0:
		// The same answer whether or not it exists.
		return fault.New(fault.NotFound, "you are not a member of an organisation named %.70q", wanted).
			WithHint("Check the URL that the app was given, or ask an admin for an invitation.")
	}
	c.membership = memberships[at]
	if c.resource.Org == "" {
		c.choices = memberships
	}
	return nil
}

// readTicks replaces the suggested scopes with the person's own choice, which may be none.
func (c *consent) readTicks(form url.Values) (err error) {
	c.ticked = nil
	if form.Has("scope") {
		c.ticked, err = principal.ParseScopes(form["scope"])
	}
	return err
}

func (a authorizer) allow(ctx context.Context, question consent) (code string, err error) {
	return a.stores.Grants.Create(ctx, question.membership.Principal(), grant.Consent{
		Client: question.client, Redirect: question.redirect, Challenge: question.query.Get("code_challenge"),
		Pinned: question.resource.Org != "", Scopes: question.ticked, Team: question.team,
	})
}

// sendBack is a 303, so that the form is not posted on to the client. http.Redirect would tidy an app's own URI.
func sendBack(w http.ResponseWriter, address string) {
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}

// teamOptions offers full access only to a member who has it. It is empty if there is no team.
func (c consent) teamOptions() []ui.Option {
	options := ui.Options(c.teams.Names()...)
	if c.membership.Teams == nil && len(options) > 0 {
		return append([]ui.Option{{Label: "None: it sees all that you do"}}, options...)
	}
	return options
}

// offered returns the scopes that the person can give: those that read or were asked for, and then the rest.
func (c consent) offered() (first, rest []principal.Scope) {
	for _, scope := range grant.Grantable(c.membership.Role) {
		if slices.Contains(principal.DefaultScopes(), scope) || c.asksFor(scope) || slices.Contains(c.ticked, scope) {
			first = append(first, scope)
		} else {
			rest = append(rest, scope)
		}
	}
	return first, rest
}

// withheld names the scopes that were asked for, and that a higher role could give.
func (c consent) withheld() []string {
	return principal.ScopeNames(slices.DeleteFunc(grant.Grantable(person.RoleOwner), func(scope principal.Scope) bool {
		return !c.asksFor(scope) || slices.Contains(grant.Grantable(c.membership.Role), scope)
	}))
}
