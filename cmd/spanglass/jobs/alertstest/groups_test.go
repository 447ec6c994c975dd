package alertstest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/slacktest"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/tenancy/limit"
)

func TestEachFiringIsInvestigatedOnce(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	now := suite.Get(t).Now
	s := newShop(t, func(config *server.Config) {
		config.Now = func() time.Time { return now.Add(time.Duration(ahead.Load())) }
	})
	const minute = time.Minute
	firing := func(service string, age time.Duration) args { return s.alert("firing", "Errors", service, age) }
	resolved := func(service string, age time.Duration) args { return s.alert("resolved", "Errors", service, age) }
	timeless := args{"labels": args{"alertname": "ByHand"}, "status": "firing"}
	type step struct {
		at     time.Duration
		alerts []args
		// want has a letter for each that is started, known and resolved. With ~, some alerts were left out.
		want string
	}
	for name, steps := range map[string][]step{
		"repeats": {{0, []args{firing("a", minute)}, "s"}, {4 * time.Hour, []args{firing("a", minute)}, "k"}},
		"a copy that comes after the resolution": {
			{0, []args{firing("a", minute)}, "s"}, {0, []args{resolved("a", minute)}, "r"},
			{0, []args{firing("a", minute)}, "k"}, {0, []args{resolved("a", minute)}, "k"},
		},
		"it fires again, and the old resolution is repeated": {
			{0, []args{firing("a", 2*minute)}, "s"}, {0, []args{resolved("a", 2*minute)}, "r"},
			{0, []args{firing("a", minute)}, "s"}, {0, []args{resolved("a", 2*minute)}, "k"}, {0, []args{resolved("a", minute)}, "r"},
		},
		"the sender gave up on it, and it fires still": {
			{0, []args{firing("a", minute)}, "s"}, {0, []args{resolved("a", minute)}, "r"}, {time.Hour, []args{firing("a", minute)}, "s"},
		},
		"resolutions are not sent": {{0, []args{firing("a", minute)}, "s"}, {time.Hour, []args{firing("a", -59*minute)}, "s"}},
		"two Prometheus replicas":  {{0, []args{firing("a", minute)}, "s"}, {0, []args{firing("a", minute/2)}, "k"}},
		"one pod takes over from another": {
			{0, []args{firing("a", minute)}, "s"}, {time.Hour, []args{resolved("a", minute), firing("a", -59*minute)}, "k"},
			{2 * time.Hour, []args{resolved("a", -59*minute)}, "r"},
		},
		"the group grows early": {
			{0, []args{firing("a", minute)}, "s"}, {5 * minute, []args{firing("a", minute), firing("b", -4*minute)}, "k"},
			{time.Hour, []args{resolved("a", minute), firing("b", -4*minute)}, "k"}, {time.Hour, []args{resolved("b", -4*minute)}, "r"},
		},
		"an alert that never ends hides no other": {
			{0, []args{firing("a", minute)}, "s"}, {time.Hour, []args{firing("a", minute), firing("b", -59*minute)}, "sk"},
			{2 * time.Hour, []args{firing("a", minute), resolved("b", -59*minute)}, "kr"},
		},
		"two senders have one key": {
			{0, []args{firing("a", minute)}, "s"}, {0, []args{firing("b", minute)}, "s"}, {0, []args{resolved("b", minute)}, "r"},
		},
		"max_alerts hides the one that fires": {
			{0, []args{firing("a", minute)}, "s"}, {time.Hour, []args{resolved("a", minute), firing("b", minute)}, "s~"},
			{time.Hour, []args{resolved("c", minute)}, "rr~"},
		},
		"another alert joins the group": {
			{0, []args{firing("a", minute)}, "s"}, {0, []args{firing("a", minute), s.alert("firing", "Down", "b", 0)}, "sk"},
		},
		"one is silenced, and the other resolves": {
			{0, []args{firing("a", minute), firing("b", minute)}, "s"}, {0, []args{resolved("b", minute)}, "k"},
			{time.Hour, []args{resolved("a", minute)}, "r"},
		},
		"only the resolution arrives": {{0, []args{resolved("a", minute)}, ""}},
		"it has no times":             {{0, []args{timeless}, "s"}, {time.Hour, []args{timeless}, "k"}},
	} {
		for i, one := range steps {
			ahead.Store(int64(one.at))
			body := group(name, one.alerts...)
			want, isTruncated := strings.CutSuffix(one.want, "~")
			if isTruncated {
				body["truncatedAlerts"] = 3
			}
			got := s.send(t, body)
			said := strings.Repeat("s", len(got.Started)) + strings.Repeat("k", len(got.Known)) + strings.Repeat("r", len(got.Resolved))
			if said != want {
				t.Errorf("%s: step %d gave %q, want %q", name, i+1, said, want)
			}
		}
	}
}

func TestReplicasThatGetAGroupAtOnceStartOneInvestigation(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	other := s.sender
	second := s.server.Replica(t, quickly, testenv.At(s.now))
	other.URL = strings.Replace(other.URL, s.server.URL, second.URL, 1)
	var started atomic.Int64
	check(t, fanout.Each(t.Context(), 12, slices.Repeat([]testenv.Script{s.sender, other}, 6), func(_ context.Context, to testenv.Script) error {
		response := to.Send(t, http.MethodPost, intake, group("g", s.alert("firing", "Errors", "checkout", time.Minute)))
		started.Add(int64(len(testenv.Decode[receipt](t, response, http.StatusAccepted).Started)))
		return nil
	}))
	s.wantHeadings(t, s.slack, "Firing: Errors")
	check(t, errors.Join(s.server.Stop(), second.Stop()))
	if calls := s.calls(t); started.Load() != 1 || len(calls) != 1 {
		t.Errorf("%d were started, in %d calls", started.Load(), len(calls))
	}
}

func TestAlertsShareAMessageOnlyIfTheyShareACause(t *testing.T) {
	t.Parallel()
	s, team := newShop(t), slacktest.Start(t)
	s.destination(t, args{"name": "Team pay", "kind": "slack", "url": team.URL, "default": false})
	send := func(status, name, service, query string) {
		body := group(name, s.alert(status, name, service, time.Minute))
		testenv.Decode[receipt](t, s.sender.Send(t, http.MethodPost, intake+query, body), http.StatusAccepted)
		s.settled(t)
	}
	send("firing", "First", "checkout", "")
	send("firing", "Later", "frontend", "")
	send("firing", "OfTheTeam", "payments", "?destination=team+pay")
	send("firing", "DiskFull", "node-exporter", "")
	send("resolved", "First", "checkout", "")
	unrelated := s.wantHeadings(t, s.slack, "Firing: First", "Firing: DiskFull")[1]
	wantPhrases(t, unrelated.Text, "No cause was found for this. There is trouble elsewhere, in payments")

	send("resolved", "Later", "frontend", "")
	s.wantHeadings(t, s.slack, "Firing: First", "Firing: DiskFull", "Resolved: First (checkout) and 1 more")
	// The channel has heard of the end, so it hears of the same cause again.
	send("firing", "Again", "checkout", "")
	send("resolved", "OfTheTeam", "payments", "?destination=team+pay")
	s.wantHeadings(t, s.slack, "Firing: First", "Firing: DiskFull", "Resolved: ", "Firing: Again")
	s.wantHeadings(t, team, "Firing: OfTheTeam", "Resolved: OfTheTeam")
	if kept := s.list(t, args{"service_name": "node-exporter"}); len(kept) != 1 || !kept[0].Unlinked {
		t.Errorf("kept %+v", kept)
	}
}

func TestTheOrganisationsLimitsDelayInvestigationsAndLoseNone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.SetLimits(t, limit.Limits{CallsPerMinute: 120, Burst: 1, Concurrency: 4})
	for i, service := range []string{"frontend", "checkout", "payments"} {
		s.send(t, group(fmt.Sprint(i), s.alert("firing", "Errors", service, time.Minute)))
	}
	// This one is over before its turn.
	s.send(t, group("2", s.alert("resolved", "Errors", "payments", time.Minute)))
	s.wantHeadings(t, s.slack, "Firing: Errors (frontend)")
	if found := s.count(t, "SELECT count(*) FROM investigations WHERE suspect = 'payments'"); found != 3 {
		t.Errorf("%d of three have the suspect", found)
	}
}

func TestAnotherReplicaTakesOverTheTurnOfOneThatDied(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(config *server.Config) { config.WatchPeriod = 5 * time.Minute })
	s.send(t, group("g", s.alert("firing", "Errors", "checkout", time.Minute)))
	s.send(t, group("g", s.alert("resolved", "Errors", "checkout", time.Minute)))
	check(t, s.server.Stop())
	turns, err := s.server.Investigations.ClaimDue(t.Context(), 0, time.Second)
	if err != nil || len(turns) != 1 {
		t.Fatalf("claimed %v: %v", turns, err)
	}
	s.server.Replica(t, quickly, testenv.At(s.now))
	s.wantHeadings(t, s.slack, "Firing: Errors", "Resolved: Errors")
}

func TestAnAlertWithoutAServiceIsLinkedOnlyByItsTimeOrPlace(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, one := range []struct {
		name, instance string
		age            time.Duration
	}{{"Old", "", 72 * time.Hour}, {"Disk", "db-7:9100", 0}, {"OfThePod", "payments-1:8080", 0}, {"Orders", "", 0}} {
		alert := s.alert("firing", one.name, "", one.age+time.Minute)
		if one.instance != "" {
			alert["labels"].(args)["instance"] = one.instance
		}
		s.send(t, group(one.name, alert))
		s.settled(t)
	}
	messages := s.wantHeadings(t, s.slack,
		"Firing: Old\nNo cause was found for this", "Firing: Disk\nNo cause was found for this",
		"Firing: OfThePod\nSuspect: payments", "Firing: Orders\nSuspect: payments")
	wantPhrases(t, messages[3].Text, "only its time connects it")
}

func TestASilencedAlertHidesLaterOnesOnlyBriefly(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.send(t, group("a", s.alert("firing", "Silenced", "checkout", time.Minute)))
	s.settled(t)
	s.count(t, `WITH aged AS (UPDATE investigations SET received_at = received_at - interval '20m', heard_at = now() - interval '25h') SELECT 0`)
	s.send(t, group("b", s.alert("firing", "Later", "payments", time.Minute)))
	s.send(t, group("b", s.alert("resolved", "Later", "payments", time.Minute)))
	s.wantHeadings(t, s.slack, "Firing: Silenced", "Firing: Later", "Resolved: Later")
	if kept := s.list(t, nil); kept[1].State != "lapsed" {
		t.Errorf("kept %+v", kept)
	}
}
