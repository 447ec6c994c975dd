package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/google/uuid"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/watch"
)

func script(tab *browser.Tab, statement string) int {
	return tab.Load(statement, chromedp.Evaluate[chromedp.Void](statement))
}

func wantValue(t *testing.T, tab *browser.Tab, label, value string) {
	t.Helper()
	if got := tab.Value(label); got != value {
		t.Errorf("%s holds %q, want %q", label, got, value)
	}
}

func (s scene) secretStays(t *testing.T) {
	org := s.server.NewOrg(t)
	tab := s.open(t, org, person.RoleAdmin, "/members")
	tab.Fill("Email address", "new@example.test")
	script(tab, `{ const button = document.querySelector(".primary"); button.click(); setTimeout(() => button.click(), 1) }`)
	link := secretForm.FindString(tab.Text())
	if link == "" {
		t.Fatalf("there is no link in %s", tab.Text())
	}
	script(tab, "location.reload()")
	tab.Want(link)
	tab.Review("invitation-reloaded")
	tab.Submit("Tokens")
	browser.Eval[bool](tab, "history.back(), true")
	tab.Want(link)
	made, err := s.server.Audit.Search(t.Context(), org.Operator, audit.Filter{Action: "invitation.create"}, "", 10)
	if err != nil || len(made.Entries) != 1 {
		t.Errorf("the invitations made are %v, %v", made.Entries, err)
	}
}

func (s scene) typedStays(t *testing.T) {
	const restored = "What you typed is filled in again"
	org := s.server.NewOrg(t)
	colleague := org.Member(t, person.RoleAdmin)
	wantDone(t, colleague, colleague.Post(t, home(org)+"/limits", form(t, "calls_per_minute=500&burst=40&concurrency=9")))
	tab := s.open(t, org, person.RoleAdmin, "/limits")
	tab.Fill("Burst", "1,5")
	tab.Submit("Save limits")
	tab.Submit("Tokens")
	browser.Eval[bool](tab, "history.back(), true")
	tab.Want("Save limits")
	wantValue(t, tab, "Burst", "1,5")
	if status := script(tab, "location.reload()"); status != http.StatusOK {
		t.Errorf("a reload sent the form again: HTTP %d", status)
	}
	tab.Want(restored)
	wantValue(t, tab, "Burst", "1,5")

	wantDone(t, colleague, colleague.Post(t, home(org)+"/limits", form(t, "calls_per_minute=500&burst=50&concurrency=5")))
	tab.Fill("Calls a minute", "77")
	tab.Fill("Burst", "15")
	tab.Submit("Save limits")
	tab.Want("changed after you opened this page")
	tab.Review("limits-stale")
	script(tab, "location.reload()")
	tab.Want(restored, "This has changed meanwhile. You had entered: 15")
	tab.Review("limits-restored")
	tab.Submit("Save limits")
	tab.Want("The limits are saved")
	wantValue(t, tab, "Calls a minute", "77")
	wantValue(t, tab, "Burst", "50")
	if kept := browser.Eval[string](tab, `document.querySelector("[name=concurrency]").value`); kept != "5" {
		t.Errorf("the colleague's concurrency is now %s", kept)
	}
	if strings.Contains(tab.Text(), restored) {
		t.Error("a saved form still has a draft")
	}
}

// visit opens a page, and returns also another browser with the same session.
func (s scene) visit(t *testing.T, org *testenv.Org, page string) (*browser.Tab, *testenv.Visitor) {
	tab, admin := s.chrome.Tab(t), org.Member(t, person.RoleAdmin)
	tab.Adopt(s.server.URL, admin.Cookies(t))
	tab.Go(s.server.URL + home(org) + page)
	return tab, admin
}

func (s scene) endedSession(t *testing.T) {
	tab, admin := s.visit(t, s.server.NewOrg(t), "/teams")
	tab.Fill("Name", "pay")
	tab.Fill("Logs", "app=pay")
	admin.Post(t, "/signout", nil)
	tab.Submit("Make team")
	tab.Want("Your session had ended, so nothing was saved")
	tab.Review("session-ended")
	tab.Fill("Email address", admin.Person.Email)
	tab.Fill("Password", testenv.Password)
	tab.Submit("Sign in")
	tab.Want("What you typed is filled in again")
	wantValue(t, tab, "Logs", "app=pay")
	tab.Submit("Discard it")
	wantValue(t, tab, "Logs", "")
}

func (s scene) secretsStay(t *testing.T) {
	const hook = "http://127.0.0.1:1/hush"
	org := s.server.NewOrg(t)
	org.Add(t, "prod", datasource.Loki, datasource.Settings{URL: new("http://127.0.0.1:1")})
	tab, admin := s.visit(t, org, "/datasources/new")
	tab.Fill("Instance", "prod")
	tab.Submit("Tempo")
	wantValue(t, tab, "Instance", "prod")
	for typed, kept := range map[string]bool{
		"https://hush@host/": false, "https://host/?api_key=hush": false, "https://u:ab/hush@host": false,
		"hush@host": false, "host?key=hush": false, "https://host/plain": true,
	} {
		tab.Fill("URL", typed)
		stored := browser.Eval[string](tab, `drafts.keep(document.querySelector("[data-stay]"), false), sessionStorage.draft`)
		if strings.Contains(stored, typed) != kept {
			t.Errorf("of %s the browser stores %s", typed, stored)
		}
	}

	tab.Go(s.server.URL + home(org) + "/watches/new")
	tab.Fill("Name", "busy")
	tab.Fill("Instance", "prod")
	tab.Fill("Window", "soon")
	tab.Fill("URL", hook)
	tab.Click("Save watch")
	tab.Want("is not a duration")
	tab.Review("watch-refused")
	wantValue(t, tab, "URL", hook)
	if stored := browser.Eval[string](tab, "JSON.stringify(sessionStorage)"); strings.Contains(stored, "hush") {
		t.Errorf("the browser stores %s", stored)
	}
	tab.Fill("Window", "5m")
	tab.Submit("Save watch")
	tab.Want("whsec_")
	tab.Submit("Go to the watch")
	tab.Submit("Edit")

	tab.Fill("URL", hook)
	admin.Post(t, "/signout", nil)
	tab.Click("Save watch")
	tab.Want("Your session has ended", "Sign in in a new tab")
	tab.Review("watch-session-ended")
	wantValue(t, tab, "URL", hook)
}

func (s scene) longNames(t *testing.T) {
	org, long := s.server.NewOrg(t), strings.Repeat("production_", 5)
	org.Add(t, long, datasource.Loki, datasource.Settings{URL: new("http://127.0.0.1:1")})
	org.Agent(t, token.Spec{Name: long, Instances: []string{long}})
	org.App(t, org.Member(t, person.RoleMember), long)
	org.Plan(t, "", plan.Whole{})
	org.Record(t, audit.Entry{
		ActorKind: principal.Grant, ActorName: "anastasia.konstantinou@example.test via Editor", ActorID: uuid.New(),
		Action: "loki_query",
	})
	_, err := s.server.Watches.Create(t.Context(), org.Operator, long, watch.Settings{Name: &long, Threshold: new(0.0)})
	must(t, err)
	tab := s.open(t, org, person.RoleOwner, "/members")
	tab.Fill("Email address", long+"@example.test")
	tab.Submit("Create invitation")
	for _, page := range []string{"tokens", "apps", "members", "datasources", "watches", "audit"} {
		tab.Go(s.server.URL + home(org) + "/" + page)
		if browser.Eval[bool](tab, `[...document.querySelectorAll(".table")].some(e => e.scrollWidth > e.clientWidth)`) {
			t.Errorf("a table of %s is wider than the page", page)
		}
		tab.Review("long-" + page)
	}
	if !browser.Eval[bool](tab, `document.querySelector("[aria-label='Sign out']").getBoundingClientRect().bottom <= innerHeight`) {
		t.Error("Sign out is below the fold")
	}
	const lines = `(() => {
		const range = new Range();
		range.setStart(document.querySelector("a[title^=anastasia]").firstChild, 0);
		range.setEnd(range.startContainer, range.startContainer.data.indexOf(" "));
		return range.getClientRects().length;
	})()`
	if count := browser.Eval[int](tab, lines); count != 1 {
		t.Errorf("an address in the audit log is broken over %d lines", count)
	}
}

func (s scene) deadAmongMany(t *testing.T) {
	org := s.server.NewOrg(t)
	for i := range 7 {
		org.Add(t, fmt.Sprint("live", i), datasource.Prometheus, datasource.Settings{URL: new(suite.Get(t).Prometheus)})
	}
	org.Add(t, "deceased", datasource.Prometheus, datasource.Settings{URL: new("http://127.0.0.1:1")})
	tab := s.open(t, org, person.RoleAdmin, "")
	tab.Want("Waiting for the first call", "deceased", "Failing")
	org.Agent(t, token.Spec{}).Call(t, "list_datasources", testenv.Args{}).WantOK(t)
	org.Audit(t)
	tab.Go(s.server.URL + home(org))
	tab.Want("The first 6 of 8", "deceased", "Failing")
	tab.Review("overview-dead")
}
