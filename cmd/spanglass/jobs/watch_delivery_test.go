package jobs_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/logs"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestATransitionArrivesWithOneIDWhateverFails(t *testing.T) {
	t.Parallel()
	first := testenv.Start(t, every(period))
	second, org := first.Replica(t, every(period)), first.NewOrg(t)
	loki, hook, began := newDial(t, org), newReceiver(t, 0), time.Now()
	loki.count.Store(10)
	w := create(t, org.Script(t), args{
		"name": "busy", "where": []args{ofCart()}, "threshold": 10, "hold": "1s", "severity": "critical", "webhook_url": hook.url,
	})
	w.await(t, "ok")
	loki.count.Store(11)
	await(t, "the receiver has dropped two attempts", func() bool { return len(hook.all()) >= 2 })

	// Both replicas restart, one after the other, and the backend goes down.
	check(t, first.Stop())
	third := first.Replica(t, every(period))
	check(t, second.Stop())
	fourth := first.Replica(t, every(period))
	w.URL = strings.Replace(w.URL, first.URL, third.URL, 1)
	loki.down.Store(true)
	loki.count.Store(0)
	failed := w.await(t, "error")
	if !failed.Firing || !strings.Contains(failed.Error, "no healthy ingesters") || failed.Value != nil {
		t.Errorf("in the outage the watch is %+v", failed)
	}
	hook.status.Store(http.StatusOK)
	firing := hook.accepted(t, 1)[0]
	await(t, "it has failed again", func() bool { return w.await(t, "error").EvaluatedAt.After(*failed.EvaluatedAt) })
	loki.count.Store(12)
	loki.down.Store(false)
	w.await(t, "firing")
	loki.count.Store(3)
	resolved := hook.accepted(t, 2)[1]
	await(t, "the last event is delivered", func() bool { events := w.events(t); return events[len(events)-1].Delivery == "delivered" })

	var story []string
	for _, one := range w.events(t) {
		story = append(story, one.State+" "+one.Delivery)
	}
	if want := []string{"ok none", "pending none", "firing delivered", "error none", "firing none", "ok delivered"}; !slices.Equal(story, want) {
		t.Errorf("the events are %q", story)
	}
	posts := hook.all()
	for _, attempt := range posts[:len(posts)-1] {
		attempt.read(t, w.Secret)
		if attempt.id() != firing.id() || !bytes.Equal(attempt.body, firing.body) {
			t.Errorf("an attempt is %s %s, and another %s %s", attempt.id(), attempt.body, firing.id(), firing.body)
		}
	}
	if len(hook.accepted(t, 2)) != 2 || resolved.id() == firing.id() {
		t.Errorf("%d messages were accepted; the ids are %s and %s", len(hook.accepted(t, 2)), firing.id(), resolved.id())
	}
	got := firing.read(t, w.Secret)
	if got.Type != "watch.firing" || got.Rule != "busy" || got.State != "firing" || got.Severity != "critical" || got.Value != 11 ||
		got.Threshold != 10 || got.Window != "5m" || got.Time.Before(began.Truncate(time.Second)) || got.Investigation != nil ||
		!strings.Contains(got.Summary, "is 11, which is above 10") || !strings.HasSuffix(got.Link, "/o/"+org.Slug+w.path()) {
		t.Errorf("the first message is %s", firing.body)
	}
	if got := resolved.read(t, w.Secret); got.State != "resolved" || got.Value != 3 {
		t.Errorf("the second message is %s", resolved.body)
	}

	check(t, third.Stop())
	check(t, fourth.Stop())
	periods := int(time.Since(began)/period) + 1
	calls := slices.DeleteFunc(org.Audit(t), func(e audit.Entry) bool { return e.ActorKind != principal.Watch })
	if len(calls) < len(story) || len(calls) > periods || calls[0].ActorName != "watch busy" {
		t.Errorf("there were %d evaluations in %d periods", len(calls), periods)
	}
	for _, call := range calls {
		if call.Action != "get_logs" || call.Instance == "" {
			t.Errorf("an evaluation is audited as %s in the instance %q", call.Action, call.Instance)
		}
	}
	wantNoSecrets(t, w, first, second, third, fourth)
	outlivesACrash(t, first, org, w, hook)
}

func wantNoSecrets(t *testing.T, w *handle, replicas ...*testenv.Server) {
	conn, err := pgx.Connect(t.Context(), replicas[0].SuperuserURL)
	check(t, err)
	defer conn.Close(context.Background())
	places := map[string]string{}
	for _, table := range []string{"watches", "watch_events", "audit_log", "watch_schedule"} {
		var rows string
		check(t, conn.QueryRow(t.Context(), "SELECT string_agg(t::text, '') FROM "+table+" t").Scan(&rows))
		places[table] = rows
	}
	for _, replica := range replicas {
		places["the log"] += replica.Log()
	}
	for place, text := range places {
		for _, secret := range []string{hookPath, strings.TrimPrefix(w.Secret, "whsec_")} {
			if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}

// outlivesACrash leaves an attempt begun and never finished, as a replica that is killed would. None is running.
func outlivesACrash(t *testing.T, stopped *testenv.Server, org *testenv.Org, w *handle, hook *receiver) {
	check(t, stopped.Watches.SendTest(t.Context(), org.Operator, w.ID))
	ref := outbox.RefTo(org.ID, w.ID)
	attempt, err := stopped.Watches.Begin(t.Context(), ref, 2*time.Second)
	check(t, err)
	stopped.Replica(t, every(period))
	if arrived := hook.accepted(t, 3)[2]; arrived.id() != "msg_"+attempt.Message.String() || arrived.read(t, w.Secret).State != "test" {
		t.Errorf("after the crash came %s %s", arrived.id(), arrived.body)
	}
}

func TestAWebhookPassesTheEgressGuardAndGoesWithoutItsInvestigation(t *testing.T) {
	t.Parallel()
	replica := testenv.Start(t, every(period), func(config *server.Config) {
		config.Network.Guard.Allow, config.Toolsets = nil, []tool.Set{logs.Set()}
	})
	org := replica.NewOrg(t)
	loki, hook := newDial(t, org), newReceiver(t, http.StatusFound)
	w := create(t, org.Script(t), args{"name": "busy", "threshold": 0, "webhook_url": hook.url, "investigate": true})
	w.test(t)
	w.awaitDelivery(t, "waiting", "egress to that range is not allowed")
	if len(hook.all()) > 0 {
		t.Error("the receiver was reached")
	}

	check(t, replica.Orgs.SetEgress(t.Context(), org.ID, []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}))
	w.awaitDelivery(t, "waiting", "the receiver answered HTTP 302")
	hook.status.Store(http.StatusGone)
	w.awaitDelivery(t, "failed", "HTTP 410")

	hook.status.Store(http.StatusOK)
	loki.count.Store(1)
	firing := hook.accepted(t, 1)[0]
	if got := firing.read(t, w.Secret); got.State != "firing" || !strings.HasPrefix(got.Investigation.Error, "The investigation failed: ") {
		t.Errorf("the message is %s", firing.body)
	}
}

func withInvestigation(t *testing.T, org *testenv.Org, loki *dial) {
	hook := newReceiver(t, http.StatusOK)
	loki.count.Store(4)
	w := create(t, org.Script(t), args{"name": "busy", "where": []args{ofCart()}, "threshold": 3, "webhook_url": hook.url, "investigate": true})
	firing := hook.accepted(t, 1)[0]
	asked := firing.read(t, w.Secret).Investigation
	if asked == nil || asked.Error != "" || !strings.Contains(string(asked.Arguments), `"service_name":"cart"`) {
		t.Fatalf("the message is %s", firing.body)
	}
	type outcome struct {
		Verdict string `json:"verdict"`
	}
	again := org.Agent(t, token.Spec{}).Call(t, asked.Tool, asked.Arguments)
	if sent := testenv.Data[outcome](t, asked.Result); sent.Verdict == "" || sent != testenv.Data[outcome](t, again) {
		t.Errorf("the message is %s, and the same call by an agent gives %s", firing.body, again.Text)
	}
	loki.count.Store(0)
	if resolved := hook.accepted(t, 2)[1]; resolved.read(t, w.Secret).Investigation != nil {
		t.Errorf("the second message is %s", resolved.body)
	}
}
