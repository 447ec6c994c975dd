package jobs_test

import (
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/person"
)

func TestWatches(t *testing.T) {
	t.Parallel()
	replica := testenv.Start(t, every(period))
	for name, run := range map[string]func(*testing.T, *testenv.Org, *dial){
		"faulty settings are refused with their cause":       refusals,
		"the alerts tools show a watch":                      inAlertsTools,
		"a firing message holds the investigation":           withInvestigation,
		"a corrected webhook gets what was waiting":          correctedWebhook,
		"a webhook added while it fires hears of that first": lateWebhook,
		"an evaluation counts against the limits":            withinLimits,
		"an admin makes, changes and deletes in the console": inConsole,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			org := replica.NewOrg(t)
			run(t, org, newDial(t, org))
		})
	}
}

func refusals(t *testing.T, org *testenv.Org, _ *dial) {
	script := org.Script(t)
	for phrase, change := range map[string]args{
		"name must be one line":          {"name": " "},
		"threshold is required":          {"threshold": nil},
		"threshold must be a number":     {"threshold": "many"},
		"has no tempo datasource":        {"signal": "traces"},
		"it must be logs or traces":      {"signal": "metrics"},
		"window must be from 1m to 24h":  {"window": "7d"},
		"is not a duration":              {"hold": "5"},
		"where[0]":                       {"where": []args{{"field": "sevrity", "eq": "error"}}},
		"logs have no Duration":          {"where": []args{{"field": "duration_nano", "gt": 5}}},
		"among is only for a ratio":      {"among": []args{ofCart()}},
		"a ratio lies from 0 to 1":       {"measure": "ratio", "where": []args{ofCart()}, "threshold": 5},
		"nothing is below":               {"comparison": "below"},
		"it must be http or https":       {"webhook_url": "ftp://hooks.test" + hookPath},
		"a signing secret is whsec_":     {"webhook_url": "https://hooks.test" + hookPath, "webhook_secret": hookPath},
		"there is a webhook_secret, but": {"webhook_secret": hookPath},
	} {
		settings := args{"name": "busy", "threshold": 0}
		maps.Copy(settings, change)
		response := script.Send(t, http.MethodPost, "/watches", settings)
		if body := string(response.Body); response.Status/100 != 4 || !strings.Contains(body, phrase) || strings.Contains(body, hookPath) {
			t.Errorf("got HTTP %d %s, want %q", response.Status, body, phrase)
		}
	}
	create(t, script, args{"name": "busy", "threshold": 0})
	testenv.Decode[args](t, script.Send(t, http.MethodPost, "/watches", args{"name": "Busy", "threshold": 0}), http.StatusConflict)
}

func correctedWebhook(t *testing.T, org *testenv.Org, loki *dial) {
	const ownSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	wrong, right := newReceiver(t, http.StatusNotFound), newReceiver(t, http.StatusOK)
	loki.count.Store(1)
	w := create(t, org.Script(t), args{"name": "busy", "threshold": 0, "webhook_url": wrong.url, "webhook_secret": ownSecret})
	w.awaitDelivery(t, "waiting", "HTTP 404")
	member := org.Member(t, person.RoleMember)
	flagged := func() bool {
		return strings.Contains(member.Get(t, "/o/"+org.Slug+"/watches").Body, "Not delivered")
	}
	if !flagged() {
		t.Error("the list hides the failed delivery")
	}
	change := func(settings args) shown {
		return testenv.Decode[shown](t, w.Send(t, http.MethodPatch, w.path(), settings), http.StatusOK)
	}
	change(args{"threshold": 1})
	w.await(t, "ok")
	changed := change(args{"webhook_url": strings.Replace(right.url, "//", "//ana:hunter2@", 1)})
	posts := right.accepted(t, 2)
	if posts[0].read(t, ownSecret).State != "firing" || posts[1].read(t, ownSecret).State != "resolved" {
		t.Errorf("the messages are %s and %s", posts[0].body, posts[1].body)
	}
	if user, password, _ := (&http.Request{Header: posts[0].header}).BasicAuth(); user != "ana" || password != "hunter2" {
		t.Errorf("the credentials are %q and %q", user, password)
	}
	for _, path := range []string{"/watches", w.path(), w.path() + "/events"} {
		if body := string(w.Send(t, http.MethodGet, path, nil).Body); strings.Contains(body+w.Secret+changed.Secret, "whsec_") ||
			strings.Contains(body, hookPath) || strings.Contains(body, "127.0.0.1") {
			t.Errorf("%s shows %s", path, body)
		}
	}
	rotated := change(args{"webhook_secret": ""}).Secret
	await(t, "all is delivered", func() bool { return w.events(t)[1].Delivery == "delivered" })
	if flagged() {
		t.Error("the list still says that a delivery failed")
	}
	w.test(t)
	right.accepted(t, 3)[2].read(t, rotated)
	if rotated == ownSecret || change(args{"webhook_url": ""}).HasWebhook {
		t.Error("the secret or the webhook stayed")
	}
}

func lateWebhook(t *testing.T, org *testenv.Org, loki *dial) {
	hook := newReceiver(t, http.StatusOK)
	loki.count.Store(1)
	w := create(t, org.Script(t), args{"name": "busy", "threshold": 0})
	w.await(t, "firing")
	set := args{"webhook_url": hook.url}
	secret := testenv.Decode[shown](t, w.Send(t, http.MethodPatch, w.path(), set), http.StatusOK).Secret
	w.awaitDelivery(t, "delivered", "")
	// The same URL again is no new receiver.
	testenv.Decode[shown](t, w.Send(t, http.MethodPatch, w.path(), set), http.StatusOK)
	loki.count.Store(0)
	posts := hook.accepted(t, 2)
	if posts[0].read(t, secret).State != "firing" || posts[1].read(t, secret).State != "resolved" {
		t.Errorf("the messages are %s and %s", posts[0].body, posts[1].body)
	}
}

func withinLimits(t *testing.T, org *testenv.Org, _ *dial) {
	org.SetLimits(t, limit.Limits{CallsPerMinute: 1, Burst: 1, Concurrency: 1})
	if refused := create(t, org.Script(t), args{"name": "busy", "threshold": 0}).await(t, "error"); !strings.Contains(refused.Error, "over its limit") {
		t.Errorf("the watch is %+v", refused)
	}
}

func inConsole(t *testing.T, org *testenv.Org, loki *dial) {
	admin, hook, home := org.Member(t, person.RoleAdmin), newReceiver(t, http.StatusOK), "/o/"+org.Slug+"/watches"
	want := func(page testenv.Page, status int, phrases ...string) {
		t.Helper()
		for _, phrase := range phrases {
			if body := html.UnescapeString(page.Body); page.Status != status || !strings.Contains(body, phrase) || strings.Contains(body, hookPath) {
				t.Fatalf("got HTTP %d, want %d with %q: %s", page.Status, status, phrase, body[max(strings.Index(body, "<main"), 0):])
			}
		}
	}
	loki.count.Store(5)
	form := url.Values{
		"name": {"<b>cart</b>"}, "measure": {"ratio"}, "threshold": {"7 %"}, "webhook_url": {hook.url},
		"where": {`{"field": "body", "contains": "a"},` + "\r\n" + `{field: body}`}, "among": {`[{"attr": "service.name", "eq": "cart"}]`},
	}
	want(admin.Post(t, home+"/new", form), http.StatusBadRequest, "term 2 is not JSON", "{field: body}", "enter them again")
	form.Set("where", `{"field": "body", "contains": "a"},`+"\r\n"+`{"field": "body", "contains": "b"}`)
	saved := admin.Get(t, admin.Post(t, home+"/new", form).Location)
	want(saved, http.StatusOK, "until you sign out")
	secret := regexp.MustCompile(`whsec_[^<]+`).FindString(html.UnescapeString(saved.Body))
	firing := hook.accepted(t, 1)[0].read(t, secret)
	if firing.Threshold != 0.07 {
		t.Errorf("the threshold is %v", firing.Threshold)
	}

	page := strings.TrimPrefix(firing.Link, admin.URL)
	shown := org.Member(t, person.RoleMember).Get(t, page)
	want(shown, http.StatusOK, "More than 7% of log lines match in 5m", "Firing", "is 100%, which is above 7%")
	if strings.Contains(shown.Body, "<b>") || strings.Contains(shown.Body, "/edit") {
		t.Error("a member's page has markup from the name, or an admin's buttons")
	}
	records := regexp.MustCompile(`/o/[^"]+/playground/query_records[^"]+`).FindString(shown.Body)
	want(admin.Get(t, html.UnescapeString(records)), http.StatusOK, `{service_name="cart"} |~ `, `line__=~"(?s)^.*a.*$"`, `line__=~"(?s)^.*b.*$"`)

	want(admin.Get(t, page+"/edit"), http.StatusOK, `value="0.07"`, "keep the stored one")
	form.Del("webhook_url")
	form.Set("comparison", "below")
	admin.Post(t, page+"/edit", form)
	if resolved := hook.accepted(t, 2)[1].read(t, secret); resolved.State != "resolved" {
		t.Errorf("after the change came %+v", resolved)
	}
	want(admin.Get(t, admin.Post(t, page+"/delete", nil).Location), http.StatusOK, "is deleted", "No watches")
}
