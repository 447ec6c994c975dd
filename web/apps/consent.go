package apps

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"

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
	sessions *session.Manager
	signedIn chi.Middlewares
}

// MountConsent adds the authorization endpoint to the public routes. signedIn sends a stranger to sign in, and back.
func MountConsent(
	router chi.Router, stores tenancy.Stores, public *url.URL, clients *oauthclient.Directory,
	sessions *session.Manager, signedIn chi.Middlewares,
) {
	authorize := ui.Handle(authorizer{stores, public, clients, sessions, signedIn}.authorize)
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
	if r.Method == http.MethodPost {
		a.keepDraft(w, r, asked)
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
	chosen := a.choices(r, asked)
	if chosen != nil {
		question.problem, question.team = question.readTicks(chosen), chosen.Get("team")
	}
	if question.membership.NeedsSSO {
		question.askToSignIn(w, r)
		return nil
	}
	if question.teams, err = a.stores.Grants.Teams(r.Context(), question.membership); err != nil {
		return err
	}
	decision := chosen.Get("decision")
	question.settleTeam(decision == "allow")
	if r.Method == http.MethodPost {
		next := denied
		if decision == "allow" || decision == "move" {
			next = a.decide(r, &question)
		}
		if next != "" {
			sendBack(w, next)
			return nil
		}
	}
	ui.AllowFormRedirect(w)
	ui.RenderOutcome(w, r, question.problem, consentPage(question))
	return nil
}

// settleTeam drops a chosen team that is not on offer, unless the choice is final: a team of one
// organisation may be none of the next.
func (c *consent) settleTeam(final bool) {
	if !final && !slices.Contains(c.teams.Names(), c.team) {
		c.team = ""
		if len(c.membership.Teams) > 0 {
			c.team = c.membership.Acting().Name
		}
	}
	if c.membership.Teams != nil && len(c.membership.Teams) == 0 {
		c.problem = cmp.Or(c.problem, grant.ErrNoTeam())
	}
}

// decide returns where a form that allows or moves leads, or nothing if the question has a problem.
func (a authorizer) decide(r *http.Request, question *consent) string {
	if err := ui.TakeAccount(r); err != nil {
		question.problem = err
		return ""
	}
	if r.PostForm.Get("decision") == "move" {
		return question.in(question.membership.Org.Slug)
	}
	var code string
	if question.problem == nil {
		code, question.problem = a.allow(r.Context(), *question)
	}
	if question.problem != nil {
		return ""
	}
	return question.answer(a.public, url.Values{"code": {code}})
}

// askToSignIn leads to the organisation's provider and back, unless the person may mean another organisation.
func (c consent) askToSignIn(w http.ResponseWriter, r *http.Request) {
	slug := c.membership.Org.Slug
	door := session.WithNext(sso.SignInPath(slug), c.in(slug))
	switch {
	case len(c.choices) <= 1:
		sendBack(w, door)
	case r.Method == http.MethodPost:
		sendBack(w, c.in(slug))
	default:
		ui.Render(w, r, http.StatusOK, signInFirst(c, door))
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
	if c.team != "" && !slices.Contains(c.teams.Names(), c.team) {
		// Or the list would fall back to its first, and a second click give more than was meant.
		options = append(options, ui.Option{Value: c.team, Label: c.team + " (no longer available)"})
	}
	if c.membership.Teams == nil && len(options) > 0 {
		return append([]ui.Option{{Label: "None: it sees all that you do"}}, options...)
	}
	return options
}

func (c consent) teamIDs() (ids []uuid.UUID) {
	for _, one := range c.teams {
		ids = append(ids, one.ID)
	}
	return ids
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
