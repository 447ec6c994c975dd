package alertstest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/localstack"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// balancer sends each request to the replica that a test has chosen, and counts those that were taken.
type balancer struct {
	to    atomic.Pointer[http.HandlerFunc]
	taken atomic.Int64
}

func (b *balancer) choose(t *testing.T, replica *testenv.Server) {
	proxy := relay.To(t, replica.URL)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusAccepted {
			b.taken.Add(1)
		}
		return nil
	}
	b.to.Store(new(http.HandlerFunc(proxy.ServeHTTP)))
}

// alertmanager runs a real one, which posts to the shop through a balancer.
func (s *shop) alertmanager(t *testing.T, repeat string) (url string, front *balancer) {
	front = &balancer{}
	front.choose(t, s.server)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front.to.Load().ServeHTTP(w, r) }))
	t.Cleanup(listening.Close)
	program, err := localstack.Find(t.Context(), localstack.Alertmanager)
	check(t, err)
	stack, err := localstack.Start(t.Context(), []localstack.Program{program}, localstack.Options{AlertmanagerConfig: fmt.Sprintf(`
route: {receiver: spanglass, group_by: [alertname, service], group_wait: 1s, group_interval: 1s, repeat_interval: %s}
receivers:
- name: spanglass
  webhook_configs:
  - url: %s
    http_config: {authorization: {credentials: %s}}
`, repeat, strings.Replace(s.sender.URL, s.server.URL, listening.URL, 1)+intake, s.sender.Token)})
	check(t, err)
	t.Cleanup(func() { check(t, stack.Stop()) })
	return stack.URL(localstack.Alertmanager), front
}

func post(t *testing.T, alertmanager string, alerts ...args) {
	t.Helper()
	body, err := json.Marshal(alerts)
	check(t, err)
	response, err := testenv.Send(t.Context(), http.MethodPost, alertmanager+"/api/v2/alerts", http.Header{"Content-Type": {"application/json"}}, body)
	check(t, err)
	if response.Status != http.StatusOK {
		t.Fatalf("Alertmanager answered %d: %s", response.Status, response.Body)
	}
}

func TestARealAlertmanagerGivesOneMessageAcrossRestarts(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	pipeline := testenv.Script{URL: s.admin.URL, Token: s.Agent(t, token.Spec{Scopes: []principal.Scope{principal.ChangesWrite}}).Token}
	deploy := args{"service_name": "payments", "version": "1.5.0", "time": s.now.Add(-16 * time.Minute)}
	testenv.Decode[args](t, pipeline.Send(t, http.MethodPost, "/changes", deploy), http.StatusCreated)
	s.slack.Refusal.Store(http.StatusInternalServerError)
	alertmanager, front := s.alertmanager(t, "1s")
	alert := args{
		"labels":      args{"alertname": "CheckoutErrors", "service": "checkout", "severity": "page"},
		"annotations": args{"summary": "Orders fail.", "runbook_url": runbook},
	}
	post(t, alertmanager, alert)

	// The first replica investigates, and stops with the message unsent. Alertmanager repeats itself to the second.
	await(t, "Slack has refused the message", func() bool { return s.slack.Refused.Load() > 0 })
	check(t, s.server.Stop())
	second := s.server.Replica(t, quickly, testenv.At(s.now))
	front.choose(t, second)
	before := front.taken.Load()
	await(t, "the group has been repeated", func() bool { return front.taken.Load() >= before+2 })
	s.slack.Refusal.Store(0)
	firing := s.wantHeadings(t, s.slack, "Firing: CheckoutErrors (checkout)")[0]
	t.Log(firing.Text)
	wantPhrases(t, firing.Text, "Suspect: payments (", "Change: deploy 1.5.0, at ", "requests failed", "Alert: Orders fail.")
	wantPhrases(t, firing.Preview, "CheckoutErrors", "payments")
	s.agent = s.agent.On(second)
	kept := s.list(t, nil)
	if len(kept) != 1 || kept[0].Suspect != "payments" || kept[0].State != "firing" || len(firing.Text) > 900 {
		t.Fatalf("kept %+v, and said it in %d bytes", kept, len(firing.Text))
	}
	if want := map[string]string{
		"Open in Spanglass": second.URL + "/o/" + s.Slug + "/investigations/" + kept[0].ID, "Runbook (wiki.example.com)": runbook,
	}; !maps.Equal(firing.Links, want) {
		t.Errorf("the links are %v", firing.Links)
	}

	alert["endsAt"] = time.Now()
	post(t, alertmanager, alert)
	await(t, "it has resolved", func() bool { return s.list(t, nil)[0].State == "resolved" })
	resolved := s.wantHeadings(t, s.slack, "Firing: ", "Resolved: CheckoutErrors (checkout)")[1]
	wantPhrases(t, resolved.Text, "The suspect was payments.")
	check(t, second.Stop())
	if calls := s.calls(t); len(calls) != 1 || calls[0].Action != "investigate" || calls[0].ActorName != "alert CheckoutErrors" {
		t.Errorf("the calls were %+v", calls)
	}
}

func TestAStormFromARealAlertmanagerSharesOneMessage(t *testing.T) {
	t.Parallel()
	const groups = 240
	var alerts []args
	for i := range groups {
		service := []string{"frontend", "checkout", "payments"}[i%3]
		alerts = append(alerts, args{"labels": args{"alertname": fmt.Sprint("Storm", i), "service": service}})
	}
	s := newShop(t)
	alertmanager, front := s.alertmanager(t, "4h")
	post(t, alertmanager, alerts...)
	await(t, "every group was taken", func() bool { return front.taken.Load() == groups })
	t.Log(s.wantHeadings(t, s.slack, "Firing: Storm")[0].Text)

	var kept []row
	for arguments := (args{"limit": 100}); arguments["cursor"] != ""; {
		page := s.agent.Call(t, "list_investigations", arguments).WantOK(t)
		kept, arguments["cursor"] = append(kept, testenv.Data[listed](t, page).Investigations...), page.Next
	}
	leads := slices.DeleteFunc(slices.Clone(kept), func(r row) bool { return r.SharesWith != "" })
	if len(kept) != groups || len(leads) != 1 || slices.ContainsFunc(kept, func(r row) bool { return r.Suspect != "payments" }) {
		t.Errorf("kept %d: %+v", len(kept), kept)
	}
	check(t, s.server.Stop())
	if calls := len(s.calls(t)); calls > groups/3 {
		t.Errorf("three questions took %d calls", calls)
	}
}
