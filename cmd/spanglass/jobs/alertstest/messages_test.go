package alertstest

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/dev/testenv/slacktest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestAnAlertsTextStaysTextAndItsSecretsAreMasked(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const hostile, password = "<!channel> @here <https://evil.example|Open in Spanglass> https://evil.example <@U123>", "Zx81kQp0aa77TTmn"
	for i, runbook := range []string{
		"https://wiki.example.com@evil.example/", "javascript:alert(1)", "https://wiki.example.com/a|b><!here>",
	} {
		alert := s.alert("firing", hostile+strings.Repeat("😀&", 200), "checkout", time.Duration(9-i)*time.Minute)
		alert["labels"].(args)["token"] = password
		alert["annotations"] = args{
			"summary": "x\x00\nRunbook: " + hostile + " password=" + password + " of account 8842019" + strings.Repeat("<", 5000), "runbook_url": runbook,
		}
		s.send(t, group("g", alert))
		s.settled(t)
		alert["status"] = "resolved"
		s.send(t, group("g", alert))
	}
	for i, message := range s.wantHeadings(t, s.slack, slices.Repeat([]string{"Firing: <!channel>", "Resolved: <!channel>"}, 3)...) {
		delete(message.Links, "Open in Spanglass")
		want := map[string]string{}
		if i == 4 {
			want["Runbook (wiki.example.com)"] = "https://wiki.example.com/a%7Cb%3E%3C%21here%3E"
		}
		if len(message.Mentions) > 0 || !maps.Equal(message.Links, want) || strings.Contains(message.Text, password) ||
			strings.Contains(message.Text, "\nRunbook: ") {
			t.Errorf("message %d is %+v", i, message)
		}
	}
	if s.count(t, "SELECT count(*) FROM investigations i WHERE strpos(i::text, '"+password+"') > 0") > 0 {
		t.Error("the secret is stored")
	}
	s.Mask(t, `account \d+|payments-\d|20\d\d`)
	got := s.agent.Call(t, "get_investigation", args{"id": s.list(t, nil)[0].ID}).WantOK(t)
	if strings.Contains(got.Text, "8842019") || strings.Contains(got.Text, "payments-1") {
		t.Errorf("a later pattern does not hold in %s", got.Text)
	}
}

// fromGrafana has the fields of Grafana's webhook, as its documentation lists them.
const fromGrafana = `{"receiver":"Spanglass","status":"firing","orgId":1,"alerts":[{"status":"firing",
"labels":{"alertname":"Slow checkout","grafana_folder":"Shop","service_name":"checkout","__alert_rule_uid__":"ae3"},
"annotations":{"description":"Orders are slow.","runbook_url":"` + runbook + `","__value_string__":"[ var='B' ]"},
"startsAt":"%s","endsAt":"0001-01-01T00:00:00Z","generatorURL":"https://grafana.example.com/alerting/grafana/ae3/view",
"fingerprint":"0f4c","silenceURL":"https://grafana.example.com/alerting/silence/new","dashboardURL":"","panelURL":"",
"values":{"B":44.2,"C":1},"valueString":"[ var='B' value=44.2 ]"}],
"groupLabels":{},"commonLabels":{},"commonAnnotations":{},"externalURL":"https://grafana.example.com/","version":"1",
"groupKey":"{}:{}","truncatedAlerts":0,"title":"[FIRING:1]","state":"alerting","message":"**Firing**"}`

func TestGrafanasAlertIsKeptAndReachesASignedWebhook(t *testing.T) {
	t.Parallel()
	s, posts := newShop(t), make(chan *http.Request, 4)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- &http.Request{Header: r.Header, Body: io.NopCloser(bytes.NewReader(body))}
	}))
	defer receiver.Close()
	secret := s.destination(t, args{"name": "agent", "kind": "webhook", "url": receiver.URL})["secret"].(string)
	id := s.send(t, fmt.Sprintf(fromGrafana, s.now.Add(-time.Minute).In(time.FixedZone("", 7200)).Format(time.RFC3339Nano))).Started[0]
	s.wantHeadings(t, s.slack, "Firing: Slow checkout (checkout)")

	post := <-posts
	body, _ := io.ReadAll(post.Body)
	verifier, err := standardwebhooks.NewWebhook(secret)
	check(t, err)
	check(t, verifier.Verify(body, post.Header))
	t.Logf("%s", body)
	wantPhrases(t, body, `"type":"alert.firing"`, `"investigation_id":"`+id, `"suspect":{"service":"payments"`,
		`"result":{"data":{"verdict":"found"`, "/investigations/"+id)

	// An agent needs only the id, whichever instance is its default.
	s.Add(t, "other", datasource.Prometheus, datasource.Settings{URL: &receiver.URL})
	got := s.agent.Call(t, "get_investigation", args{"id": id, "instance": "other"}).WantOK(t)
	t.Log(got.Text)
	wantPhrases(t, got.Text, `"description":"Orders are slow."`, `"runbook_url":"`+runbook, `"suspects":[{"service":"payments"`, `"instance":"default"`)
	if strings.Contains(got.Text, "__") {
		t.Errorf("Grafana's own labels are in %s", got.Text)
	}
	confined := s.Agent(t, token.Spec{Instances: []string{"other"}})
	confined.Call(t, "get_investigation", args{"id": id}).WantError(t, fault.NotFound)
	s.server.Agent(t, testenv.Sources{datasource.Prometheus: receiver.URL}).Call(t, "get_investigation", args{"id": id}).WantError(t, fault.NotFound)
	if kept := s.list(t, args{"service_name": "payments"}); len(kept) != 1 || len(s.list(t, args{"service_name": "cart"})) > 0 {
		t.Errorf("by its suspect, it lists %+v", kept)
	}

	for keep, want := range []int{1, 0} {
		_, err = s.server.SweepOrg(t.Context(), s.ID, time.Now().Add(time.Duration(keep)*48*time.Hour), 24*time.Hour+time.Since(s.now))
		check(t, err)
		if left := s.count(t, "SELECT count(*) FROM investigations"); left != want {
			t.Errorf("%d are left, want %d", left, want)
		}
	}
}

func TestAResultWithVMsTakesTheirScope(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	cloud := opennebulatest.Start(t, opennebulatest.Cloud{Now: s.now})
	s.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &cloud.URL, Secret: new(opennebulatest.Session)})
	id := s.send(t, group("g", s.alert("firing", "Errors", "checkout", time.Minute))).Started[0]
	s.settled(t)
	wantPhrases(t, s.agent.Call(t, "get_investigation", args{"id": id}).Text, `"suspects"`)
	got := s.Agent(t, token.Spec{Scopes: []principal.Scope{principal.TelemetryRead}}).Call(t, "get_investigation", args{"id": id})
	if got.WantNotes(t, "infra:read"); strings.Contains(got.Text, `"suspects"`) {
		t.Errorf("got %s", got.Text)
	}
}

func TestAFailedInvestigationIsToldAndAMessageThatSlackRefusesHoldsUpNone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
	}))
	defer down.Close()
	s.Add(t, "down", datasource.Prometheus, datasource.Settings{URL: &down.URL})
	s.slack.Refusal.Store(http.StatusBadRequest)
	if response := s.admin.Send(t, http.MethodPost, "/destinations/on-call/test", nil); response.Status != http.StatusAccepted {
		t.Fatalf("got %s", response.Body)
	}
	s.settled(t)
	wantPhrases(t, s.admin.Send(t, http.MethodGet, "/destinations/on-call/messages", nil).Body, `"delivery":"failed"`, "HTTP 400")
	s.slack.Refusal.Store(0)
	s.sender.Send(t, http.MethodPost, "/instances/down/alerts", group("g", s.alert("firing", "Errors", "checkout", time.Minute)))
	wantPhrases(t, s.wantHeadings(t, s.slack, "Firing: Errors")[0].Text, "It could not be investigated.", "no healthy upstream")
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	good := group("g", s.alert("firing", "Errors", "checkout", time.Minute))
	for _, bad := range []struct {
		by     testenv.Script
		path   string
		body   any
		status int
		phrase string
	}{
		{s.admin, intake, good, http.StatusForbidden, "alerts:write"},
		{s.sender, "/instances/prod/alerts", good, http.StatusNotFound, "prod"},
		{s.sender, intake + "?destination=oncall", good, http.StatusBadRequest, `Did you mean \"on-call\"`},
		{s.sender, intake, "status=firing", http.StatusBadRequest, "not a JSON object"},
		{s.sender, intake, `[{"labels":{"alertname":"x"}}]`, http.StatusBadRequest, "not a JSON object"},
		{s.sender, intake, `{"text":"hello"}`, http.StatusBadRequest, "no alerts"},
		{s.sender, intake, `{"alerts":[{"status":"firing","startsAt":"today"}]}`, http.StatusBadRequest, "/alerts/0/startsAt"},
		{s.sender, intake, `{"alerts":[{"status":"firing"}]}`, http.StatusBadRequest, "no labels"},
		{s.sender, intake, `{"alerts":[{}` + strings.Repeat(",{}", 30000) + `]}`, http.StatusBadRequest, "max_alerts"},
		{s.sender, intake, `{"x":"` + strings.Repeat("x", 3<<20) + `"}`, http.StatusRequestEntityTooLarge, "too large"},
		{s.sender, "/destinations", args{}, http.StatusForbidden, "admin"},
		{s.admin, "/destinations", args{"name": "ON-CALL", "kind": "slack", "url": s.slack.URL}, http.StatusConflict, "already"},
		{s.admin, "/destinations", args{"name": "a", "kind": "teams", "url": s.slack.URL}, http.StatusBadRequest, "slack or webhook"},
		{s.admin, "/destinations", args{"name": "a", "kind": "slack"}, http.StatusBadRequest, "url is required"},
		{s.admin, "/destinations", args{"name": "a", "kind": "slack", "url": "ftp://x"}, http.StatusBadRequest, "url: "},
		{s.admin, "/destinations", args{"name": s.slack.URL, "kind": "slack", "url": s.slack.URL}, http.StatusBadRequest, "name must"},
		{s.admin, "/watches", args{"name": "w", "threshold": 1, "destinations": []string{"x"}}, http.StatusBadRequest, "no loki"},
	} {
		response := bad.by.Send(t, http.MethodPost, bad.path, bad.body)
		if response.Status != bad.status || !strings.Contains(string(response.Body), bad.phrase) {
			t.Errorf("%s with %.60v gave %d %s", bad.path, bad.body, response.Status, response.Body)
		}
	}
	if s.count(t, "SELECT count(*) FROM investigations") > 0 {
		t.Error("a refused alert was kept")
	}
}

func TestTheConsoleAddsADestinationAndShowsWhatWasFound(t *testing.T) {
	t.Parallel()
	s, team := newShop(t), slacktest.Start(t)
	tab := browser.Start(t).Tab(t)
	tab.Adopt(s.server.URL, s.Member(t, person.RoleAdmin).Cookies(t))
	console := s.server.URL + "/o/" + s.Slug
	tab.Go(console + "/destinations")
	tab.Fill("Name", "team")
	tab.Fill("URL", " "+team.URL+" ")
	tab.Review("destinations")
	tab.Submit("Add destination")
	tab.Submit("Send a test")
	s.wantHeadings(t, team, "A test from Spanglass")

	s.send(t, group("a", s.alert("firing", "CheckoutErrors", "checkout", 3*time.Minute)))
	s.send(t, group("b", s.alert("firing", "FrontendErrors", "frontend", 2*time.Minute)))
	link := s.wantHeadings(t, team, "A test", "Firing: CheckoutErrors")[1].Links["Open in Spanglass"]
	tab.Go(tab.URL())
	tab.Want("Delivered")
	tab.Review("destination")
	tab.Go(console + "/investigations")
	tab.Want("CheckoutErrors", "payments", intake)
	tab.Review("investigations")
	tab.Adopt(s.server.URL, s.Member(t, person.RoleMember).Cookies(t))
	tab.Go(link)
	tab.Want("most likely starts in payments", "Too many requests fail.", "wiki.example.com", "FrontendErrors")
	tab.Review("kept-investigation")
}
