package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNot(t *testing.T, page testenv.Page, phrase string) {
	t.Helper()
	if page.Status != http.StatusOK || strings.Contains(page.Body, phrase) {
		t.Errorf("got HTTP %d, and want a page without %q: %s", page.Status, phrase, page.Body)
	}
}

func (d desk) oauthScopes(t *testing.T) {
	var asked atomic.Value
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.FormValue("scope"))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"granted","token_type":"Bearer"}`)
	}))
	defer issuer.Close()
	org, admin := d.admin(t)
	for _, step := range []struct{ page, fields, scope string }{
		{"new", "client_id=a&client_secret=b&scopes=read,more&token_url=" + issuer.URL, "read more"},
		{"edit", "scopes=", "read more"},
		{"edit", "scopes=&remove_scopes=on", ""},
	} {
		fields := form(t, "mode=oauth2&url="+suite.Get(t).Prometheus+"&"+step.fields)
		wantDone(t, admin, admin.Post(t, home(org)+"/datasources/"+step.page, fields), "is saved")
		if got := asked.Load(); got != step.scope {
			t.Errorf("after %s the scopes are %q, want %q", step.fields, got, step.scope)
		}
		page, shown := admin.Get(t, home(org)+"/datasources/edit"), "Remove the stored scopes"
		if step.scope == "" {
			wantNot(t, page, shown)
		} else {
			want(t, page, http.StatusOK, shown+": read, more")
		}
	}
}

func (d desk) slowCheck(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusGatewayTimeout)
	}))
	defer gateway.Close()
	org, admin := d.admin(t)
	page := admin.Post(t, home(org)+"/datasources/new?kind=loki", url.Values{"url": {gateway.URL}})
	want(t, page, http.StatusUnprocessableEntity, "timed out", "up and not overloaded")
}

func (d desk) environmentLabel(t *testing.T) {
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"success","data":["service_name","stage"]}`)
	}))
	defer loki.Close()
	org, admin := d.admin(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL})
	const doubt = "No recent stream has this label"
	wantDone(t, admin, admin.Post(t, home(org)+"/conventions", form(t, "log_env_label=stge")), doubt)
	saved := admin.Post(t, home(org)+"/conventions", form(t, "log_env_label=stage"))
	wantNot(t, admin.Get(t, saved.Location), doubt)
}

func (d desk) auditFilters(t *testing.T) {
	org, admin := d.admin(t)
	at := time.Now().UTC().Add(-time.Hour).Truncate(time.Second)
	org.Record(t, audit.Entry{
		At: at, ActorKind: principal.Grant, ActorName: "ana@example.test via My Editor", ActorID: uuid.New(),
		Action: "loki_patterns",
	})
	const shown = "2 Jan 15:04:05"
	for query, found := range map[string]bool{
		"actor=my editor": true, "actor=ana@example.test": true, "actor=editor": false,
		"since=" + at.Format(shown): true, "since=" + at.Add(time.Second).Format(shown): false,
		"until=" + at.Format(shown): false, "until=" + at.Add(time.Second).Format(shown): true,
		"since=" + at.Format("2 Jan"): true, "since=" + at.Format("2 Jan 2006"): true,
	} {
		page := admin.Get(t, home(org)+"/audit?"+form(t, query).Encode())
		if page.Status != http.StatusOK || strings.Contains(page.Body, "loki_patterns") != found {
			t.Errorf("%s gives HTTP %d; want the entry found: %v", query, page.Status, found)
		}
	}
}

func (d desk) awaitingPlans(t *testing.T) {
	org, admin := d.admin(t)
	wantNot(t, admin.Get(t, home(org)+"/tokens"), "to approve")
	first := org.Plan(t, "", plan.Whole{})
	org.Plan(t, "", plan.Whole{})
	for _, count := range []string{">2 to approve", ">1 to approve"} {
		if page := admin.Get(t, home(org)+"/tokens"); !strings.Contains(page.Body, count) {
			t.Errorf("%q is not in %s", count, page.Body)
		}
		admin.Post(t, home(org)+"/plans/"+first.String()+"/approve", nil)
	}
	wantNot(t, org.Member(t, person.RoleMember).Get(t, home(org)), "to approve")
}

func (d desk) shownOnce(t *testing.T) {
	org, admin := d.admin(t)
	create := func(name string) testenv.Page {
		return admin.Post(t, home(org)+"/tokens/new", form(t, "scopes=admin&name="+name))
	}
	made := create("first")
	text := secretForm.FindString(admin.Get(t, made.Location).Body)
	if text == "" || strings.Contains(fmt.Sprint(made.Header)+made.Body, text) {
		t.Fatalf("the token is %q, and the redirect %v", text, made.Header)
	}
	want(t, admin.On(d.server.Replica(t)).Get(t, made.Location), http.StatusOK, text)
	wantNot(t, admin.Get(t, home(org)+"/tokens"), text)

	// A colleague signs in at the same browser.
	colleague := org.Member(t, person.RoleAdmin)
	site, err := url.Parse(d.server.URL)
	must(t, err)
	colleague.Client.Jar.SetCookies(site, (&http.Response{Header: made.Header}).Cookies())
	wantNot(t, colleague.Get(t, made.Location), text)

	for i := range 5 {
		want(t, admin.Get(t, made.Location), http.StatusOK, text)
		create(fmt.Sprint("later", i))
	}
	want(t, admin.Get(t, made.Location), http.StatusOK, "no longer shown")
}

func (d desk) editedWatch(t *testing.T) {
	org, admin := d.admin(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://127.0.0.1:1")})
	fields := form(t, `name=busy&threshold=0&where={"field": "body", "contains": "a"}`)
	page := admin.Post(t, home(org)+"/watches/new", fields).Location
	all, err := d.server.Watches.List(t.Context(), org.ID, nil)
	must(t, err)
	// No evaluation of the server's own can be later than this one.
	counted := watch.Evaluation{At: time.Now().Add(time.Minute), End: time.Now(), Value: new(61.0)}
	must(t, d.server.Watches.Record(t.Context(), all[0], counted, 0))

	fields.Set("threshold", "1")
	wantDone(t, admin, admin.Post(t, page+"/edit", fields), "is 61, which is above 1")
	fields.Set("threshold", "100")
	wantDone(t, admin, admin.Post(t, page+"/edit", fields), "More than 100")
	wantNot(t, admin.Get(t, page), "which is not above")

	all, err = d.server.Watches.List(t.Context(), org.ID, nil)
	must(t, err)
	counted.At = counted.At.Add(time.Minute)
	must(t, d.server.Watches.Record(t.Context(), all[0], counted, 0))
	want(t, admin.Get(t, page), http.StatusOK, "is 61, which is not above 100")
	fields.Set("measure", "ratio")
	fields.Set("threshold", "5%")
	wantDone(t, admin, admin.Post(t, page+"/edit", fields), "More than 5%")
	wantNot(t, admin.Get(t, page), "6100")
	wantNot(t, admin.Get(t, home(org)+"/watches"), "6100")
}

func (d desk) replacedSecret(t *testing.T) {
	const dead = "http://127.0.0.1:1"
	org, admin := d.admin(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new(dead)})
	colleague := org.Member(t, person.RoleAdmin)
	for _, one := range []struct{ create, fields, replace string }{
		{"/tunnels", "name=a", "/rotate"},
		{"/destinations", "name=a&kind=webhook&new_secret=on&url=" + dead, ""},
		{"/watches/new", "name=a&threshold=0&new_secret=on&webhook_url=" + dead, "/edit"},
		{"/members/invite", "email=new@example.test&role=member", "/invite"},
	} {
		made := admin.Post(t, home(org)+one.create, form(t, one.fields))
		wantDone(t, admin, made, "for 10 minutes or until you sign out")
		page, _, _ := strings.Cut(made.Location, "?")
		want(t, colleague.Post(t, page+one.replace, form(t, one.fields)), http.StatusSeeOther)
		reloaded := admin.Get(t, made.Location)
		want(t, reloaded, http.StatusOK, "no longer works")
		if secretForm.MatchString(reloaded.Body) {
			t.Errorf("%s shows a secret that has been replaced", page)
		}
	}
}

func (d desk) secretEndsWithSession(t *testing.T) {
	org, admin := d.admin(t)
	made := admin.Post(t, home(org)+"/tokens/new", form(t, "scopes=admin&name=ci"))
	wantDone(t, admin, made, "Copy it now")
	admin.Post(t, "/signout", nil)
	admin.Post(t, "/signin", url.Values{"email": {admin.Person.Email}, "password": {testenv.Password}})
	wantDone(t, admin, made, "no longer shown")
	wantNot(t, admin.Get(t, made.Location), "Copy it now")
}

func (d desk) endedOutside(t *testing.T) {
	for _, path := range []string{"/account/password", "/account/delete", "/account/signout", "/orgs"} {
		late := d.server.Stranger(t)
		wantDone(t, late, late.Post(t, path, nil), "nothing was saved")
		wantNot(t, late.Get(t, late.Get(t, "/account").Location), "nothing was saved")
	}
}

func (d desk) lateDestination(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, _ *http.Request) {}))
	defer receiver.Close()
	org, admin := d.admin(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://127.0.0.1:1")})
	for name, address := range map[string]string{"first": receiver.URL, "broken": "http://127.0.0.1:1"} {
		_, err := d.server.Destinations.Create(t.Context(), org.Operator, destination.Settings{Name: &name, Kind: new("webhook"), URL: &address})
		must(t, err)
	}
	saved, err := d.server.Watches.Create(t.Context(), org.Operator, "", watch.Settings{Name: new("busy"), Threshold: new(0.0)})
	must(t, err)
	count := func(value float64, ahead time.Duration) {
		outcome := watch.Evaluation{At: time.Now().Add(ahead), End: time.Now(), Value: &value}
		must(t, d.server.Watches.Record(t.Context(), saved.Watch, outcome, 0))
	}
	postTo := func(names ...string) {
		saved, err = d.server.Watches.Update(t.Context(), org.Operator, saved.ID.String(), watch.Settings{Destinations: names})
		must(t, err)
	}
	wantHeard := func(name, states string) {
		t.Helper()
		testenv.Eventually(t, testenv.Patience, name+" hears "+states, func() bool {
			messages, err := d.server.Destinations.Messages(t.Context(), org.Operator, name)
			must(t, err)
			var heard []string
			for _, message := range slices.Backward(messages) {
				heard = append(heard, message.State)
			}
			return strings.Join(heard, " ") == states
		})
	}
	count(5, time.Hour)
	postTo("first")
	wantHeard("first", "firing")
	wantNot(t, admin.Get(t, home(org)+"/watches"), "Not delivered")
	postTo("first", "broken")
	wantHeard("broken", "firing")
	count(0, 2*time.Hour)
	wantHeard("first", "firing resolved")
	wantHeard("broken", "firing resolved")
	for _, page := range []string{"/watches", saved.Page(), "/destinations"} {
		testenv.Eventually(t, testenv.Patience, page+" shows the failure", func() bool {
			return strings.Count(admin.Get(t, home(org)+page).Body, "Not delivered") == 1
		})
	}
}
