package web_test

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/person"
)

// An awayRow is a form that leads to another site: an identity provider, or the app that asked for consent.
type awayRow struct {
	formRow
	// arrives is where the provider's answer leads in the end, and retries is the form on the page
	// for an answer that does not. Both are empty for an app, which does not send the browser back.
	arrives, retries string
}

const appCallback = "http://127.0.0.1/callback"

var awayRows = []awayRow{
	{formRow: formRow{outside: true, route: "/oauth/authorize", page: "{consent}",
		typed: "decision=allow&team=pay&scope=telemetry:read", wrong: "scope=infra:exec",
		meanwhile: teamRemade, otherwise: steps("/teams/pay/remove?")}},
	{formRow: formRow{route: "/signin", page: "/signin?next=%2Forgs", meanwhile: steps("/organisation/sso/remove?")},
		arrives: "/orgs", retries: "/o/{org}/signin?next=%2Forgs"},
	{formRow: formRow{outside: true, route: "/account/connect", page: "/account", timeless: ownAccount},
		arrives: "/account", retries: "/account/connect"},
}

// traveller is an office whose owner can send one of the awayRows.
type traveller struct {
	office
	awayRow
	provider testenv.IdentityProvider
}

func newTraveller(t *testing.T, site *testenv.Server, provider testenv.IdentityProvider, row awayRow) traveller {
	o := newOffice(t, site, "", row.formRow)
	o.post(t, "/teams?name=pay&logs=app%3Dpay")
	_, err := site.SSO.Set(t.Context(), o.Operator, provider.Settings())
	must(t, err)
	client, _, err := site.Clients.Register(t.Context(), "An editor", []string{appCallback}, false)
	must(t, err)
	o.things["consent"] = "/oauth/authorize?" + url.Values{
		"client_id": {client.ID}, "response_type": {"code"}, "redirect_uri": {appCallback},
		"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"},
	}.Encode()
	return traveller{o, row, provider}
}

// loseNothingAway runs its rows in turn, as the provider signs in whichever user was queued first.
func loseNothingAway(t *testing.T, site *testenv.Server, provider testenv.IdentityProvider) {
	t.Parallel()
	for _, row := range awayRows {
		checks := map[string]func(traveller, *testing.T){
			"refused there, and reloaded": traveller.refusedThere,
			"twice, and Back":             traveller.leftTwice,
		}
		if row.arrives == "" {
			checks = map[string]func(traveller, *testing.T){
				"refused, and reloaded": traveller.refusedHere,
				"twice, and Back":       traveller.allowedTwice,
				"after its session":     traveller.signedOut,
				"moved, and reloaded":   traveller.moved,
			}
		}
		for name, check := range checks {
			t.Run(row.route[1:]+"/"+name, func(t *testing.T) { check(newTraveller(t, site, provider, row), t) })
		}
		for _, posts := range [][]string{row.meanwhile, row.otherwise} {
			if posts != nil {
				t.Run(row.route[1:]+"/stale", func(t *testing.T) { newTraveller(t, site, provider, row).outdated(t, posts) })
			}
		}
	}
}

// outdated checks that a page from before a colleague's change is refused however often it is sent,
// and keeps what was chosen.
func (v traveller) outdated(t *testing.T, posts []string) {
	action, fields := v.open(t, v.formRow)
	colleague := v.office
	colleague.owner = v.Member(t, person.RoleOwner)
	for _, post := range posts {
		colleague.post(t, post)
	}
	before, chosen := v.changes(t), fields
	for range 2 {
		page := v.owner.Post(t, action, fields)
		if page.Status < http.StatusBadRequest || page.Status >= http.StatusInternalServerError || v.changes(t) != before {
			t.Fatalf("a stale form gives HTTP %d, or changed something", page.Status)
		}
		v.wantChoices(t, page, chosen)
		if again, back := v.read(t, v.formRow, page); again != action {
			t.Errorf("the form led to %s, and now to %s", action, again)
		} else {
			fields = back
			fields.Set("decision", "allow")
		}
	}
	v.wantChoices(t, v.owner.Get(t, action), chosen)
}

// there takes a browser that has left through the provider, and returns the path of its way back.
func (v traveller) there(t *testing.T, leaving testenv.Page) string {
	t.Helper()
	user := testenv.Employee(v.owner.Person.Email)
	user["email_verified"] = true
	return v.provider.Follow(t, v.owner, leaving, user)
}

func (v traveller) wantArrival(t *testing.T, page testenv.Page) {
	t.Helper()
	if want(t, page, http.StatusSeeOther); page.Location != v.arrives {
		t.Errorf("it leads to %s, and not to %s", page.Location, v.arrives)
	}
}

// refusedThere checks that the provider's refusal, and a reload of it, offer the same way again.
func (v traveller) refusedThere(t *testing.T) {
	action, fields := v.open(t, v.formRow)
	back := v.there(t, v.owner.Post(t, action, fields)) + "&error=access_denied"
	for _, status := range []int{http.StatusForbidden, http.StatusBadRequest} {
		page := v.owner.Get(t, back)
		want(t, page, status, `role="alert"`)
		if action, fields = v.read(t, v.formRow, page); action != v.fill(v.retries) {
			t.Errorf("after HTTP %d the form leads to %s", status, action)
		}
	}
	v.wantArrival(t, v.owner.Get(t, v.there(t, v.owner.Post(t, action, fields))))
}

// leftTwice checks that each of two clicks or tabs arrives, and that Back to the provider's answer does no harm.
func (v traveller) leftTwice(t *testing.T) {
	action, fields := v.open(t, v.formRow)
	first, second := v.there(t, v.owner.Post(t, action, fields)), v.there(t, v.owner.Post(t, action, fields))
	v.wantArrival(t, v.owner.Get(t, first))
	v.wantArrival(t, v.owner.Get(t, second))
	after := v.changes(t)
	page := v.owner.Get(t, first)
	want(t, page, http.StatusBadRequest, "has been used")
	if again, _ := v.find(t, v.formRow, page); cmp.Or(again, action) != action || v.changes(t) != after {
		t.Errorf("Back changed something, or its form leads to %s", again)
	}
	want(t, v.owner.Get(t, v.arrives), http.StatusOK)
	v.wentBack(t, v.formRow, fields)
}

// wantChoices checks that a page's form holds the scopes and the team that were sent.
func (v traveller) wantChoices(t *testing.T, page testenv.Page, sent url.Values) {
	t.Helper()
	_, now := v.read(t, v.formRow, page)
	for _, name := range []string{"scope", "team"} {
		if !slices.Equal(now[name], sent[name]) {
			t.Errorf("%s was %q, and is now %q", name, sent[name], now[name])
		}
	}
}

func (v traveller) refusedHere(t *testing.T) {
	action, fields := v.open(t, v.formRow)
	_, fresh := v.read(t, v.formRow, v.owner.Get(t, action))
	maps.Copy(fields, form(t, v.wrong))
	before := v.changes(t)
	page := v.owner.Post(t, action, fields)
	if want(t, page, http.StatusBadRequest, `role="alert"`); v.changes(t) != before {
		t.Error("a refused form changed something")
	}
	v.wantChoices(t, page, fields)
	v.wantChoices(t, v.owner.Get(t, v.fill(v.page)), fields)

	// The scope that writes is ticked for no other request, and for no other account in this browser.
	v.wantChoices(t, v.owner.Get(t, v.fill(v.page)+"&state=another"), fresh)
	v.signIn(t, v.Member(t, person.RoleOwner).Person.Email)
	v.wantChoices(t, v.owner.Get(t, v.fill(v.page)), fresh)
}

func (v traveller) signIn(t *testing.T, email string) {
	t.Helper()
	want(t, v.owner.Post(t, "/signin", url.Values{"email": {email}, "password": {testenv.Password}}), http.StatusSeeOther)
}

func (v traveller) allowedTwice(t *testing.T) {
	action, fields := v.open(t, v.formRow)
	for range 2 {
		if page := v.owner.Post(t, action, fields); !strings.HasPrefix(page.Location, appCallback+"?code=") {
			t.Fatalf("HTTP %d, and on to %q", page.Status, page.Location)
		}
	}
	page := v.owner.Get(t, v.fill(v.page))
	if page.Header.Get("Cache-Control") != "no-store" {
		t.Error("Back may show a stored page")
	}
	v.wantChoices(t, page, fields)
}

func (v traveller) signedOut(t *testing.T) {
	action, fields := v.open(t, v.formRow)
	must(t, v.server.People.EndSessions(t.Context(), v.owner.Person))
	want(t, v.owner.Get(t, v.owner.Post(t, action, fields).Location), http.StatusOK, "nothing was saved")
	v.signIn(t, v.owner.Person.Email)
	v.wantChoices(t, v.owner.Get(t, v.fill(v.page)), fields)
}

// moved checks the choice of another organisation, whose team of the same name is another one.
func (v traveller) moved(t *testing.T) {
	next := newTraveller(t, v.server, v.provider, v.awayRow)
	_, _, err := v.server.People.Admit(t.Context(), next.ID, v.owner.Person.Email, person.RoleOwner)
	must(t, err)
	v.things["consent"] += "&org=" + v.Slug
	action, fields := v.open(t, v.formRow)
	fields.Set("decision", "move")
	page := v.owner.Post(t, strings.Replace(action, v.Slug, next.Slug, 1), fields)
	want(t, page, http.StatusSeeOther)
	page = v.owner.Get(t, page.Location)
	want(t, page, http.StatusOK, "act as you in "+next.Slug)
	v.wantChoices(t, page, fields)
	action, fields = v.read(t, v.formRow, page)
	fields.Set("decision", "allow")
	want(t, v.owner.Post(t, action, fields), http.StatusSeeOther)
}
