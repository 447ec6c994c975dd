// Package alertstest follows alerts from their webhook to their messages, on a real Prometheus that holds the demo shop.
package alertstest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/slacktest"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

type args = testenv.Args

const (
	period  = 600 * time.Millisecond
	runbook = "https://wiki.example.com/runbooks/errors?team=a&b=c"
	intake  = "/instances/default/alerts"
)

var suite = backends.New(backends.Config{Needs: []backends.Kind{backends.Prometheus}, Shop: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

func quickly(config *server.Config) {
	config.WatchPeriod = period
	config.RESTLimits = limit.Limits{CallsPerMinute: 1e6, Burst: 1e5, Concurrency: 16} // the tests poll
}

// shop is an organisation with the shop's metrics, and a Slack channel.
type shop struct {
	*testenv.Org
	server        *testenv.Server
	now           time.Time
	admin, sender testenv.Script
	agent         *testenv.Agent
	slack         *slacktest.Channel
}

func newShop(t *testing.T, options ...testenv.Option) *shop {
	t.Helper()
	env := suite.Get(t)
	s := &shop{now: env.Now, slack: slacktest.Start(t)}
	s.server = testenv.Start(t, append([]testenv.Option{quickly, testenv.At(env.Now)}, options...)...)
	s.Org = s.server.NewOrg(t)
	s.Add(t, "", datasource.Prometheus, datasource.Settings{URL: &env.Prometheus})
	s.admin, s.agent = s.Script(t), s.Agent(t, token.Spec{})
	s.sender = testenv.Script{URL: s.admin.URL, Token: s.Agent(t, token.Spec{Scopes: []principal.Scope{principal.AlertsWrite}}).Token}
	s.destination(t, args{"name": "on-call", "kind": "slack", "url": s.slack.URL})
	return s
}

func (s *shop) destination(t *testing.T, settings args) args {
	t.Helper()
	return testenv.Decode[args](t, s.admin.Send(t, http.MethodPost, "/destinations", settings), http.StatusCreated)
}

// alert began so long before the shop's clock.
func (s *shop) alert(status, name, service string, age time.Duration) args {
	labels := args{"alertname": name, "severity": "critical"}
	if service != "" {
		labels["service"] = service
	}
	return args{
		"status": status, "labels": labels, "startsAt": s.now.Add(-age), "endsAt": "0001-01-01T00:00:00Z",
		"annotations": args{"summary": "Too many requests fail.", "runbook_url": runbook},
	}
}

func group(key string, alerts ...args) args {
	return args{"version": "4", "groupKey": key, "receiver": "spanglass", "truncatedAlerts": 0, "alerts": alerts}
}

type receipt struct {
	Started  []string `json:"started"`
	Known    []string `json:"known"`
	Resolved []string `json:"resolved"`
}

func (s *shop) send(t *testing.T, body any) receipt {
	t.Helper()
	return testenv.Decode[receipt](t, s.sender.Send(t, http.MethodPost, intake, body), http.StatusAccepted)
}

type row struct {
	ID         string `json:"id"`
	Alert      string `json:"alert"`
	State      string `json:"state"`
	Verdict    string `json:"verdict"`
	Suspect    string `json:"suspect"`
	Unlinked   bool   `json:"unlinked"`
	SharesWith string `json:"shares_message_with"`
}

type listed struct {
	Investigations []row `json:"investigations"`
}

func (s *shop) list(t *testing.T, arguments args) []row {
	t.Helper()
	return testenv.Data[listed](t, s.agent.Call(t, "list_investigations", arguments).WantOK(t)).Investigations
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, what, func() bool {
		time.Sleep(period / 4) // nothing changes faster
		return holds()
	})
}

// settled waits until nothing waits to be investigated or posted, so that a count of messages is final.
func (s *shop) settled(t *testing.T) {
	t.Helper()
	await(t, "all is investigated and posted", func() bool {
		return s.count(t, `SELECT (SELECT count(*) FROM investigations WHERE verdict = '')
			+ (SELECT count(*) FROM destination_messages WHERE delivery = 'waiting')`) == 0
	})
}

func (s *shop) count(t *testing.T, query string) (count int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.server.SuperuserURL)
	check(t, err)
	defer conn.Close(context.Background())
	check(t, conn.QueryRow(t.Context(), query).Scan(&count))
	return count
}

// wantHeadings checks how each message of a channel begins, once all are in.
func (s *shop) wantHeadings(t *testing.T, channel *slacktest.Channel, headings ...string) []slacktest.Message {
	t.Helper()
	s.settled(t)
	messages := channel.Messages()
	if !slices.EqualFunc(messages, headings, func(m slacktest.Message, heading string) bool { return strings.HasPrefix(m.Text, heading) }) {
		t.Fatalf("want %q, got %+v", headings, messages)
	}
	return messages
}

// calls returns those that were made for alerts. The replicas must have stopped.
func (s *shop) calls(t *testing.T) []audit.Entry {
	t.Helper()
	return slices.DeleteFunc(s.Audit(t), func(e audit.Entry) bool { return e.ActorKind != principal.Alert })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantPhrases(t *testing.T, text any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprintf("%s", text), phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}
