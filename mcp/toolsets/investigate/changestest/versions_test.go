package changestest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
)

type event struct {
	Time       time.Time         `json:"time"`
	Name       string            `json:"event_name"`
	Source     string            `json:"source"`
	Service    string            `json:"service"`
	Env        string            `json:"env"`
	Summary    string            `json:"summary"`
	Version    string            `json:"version"`
	Previous   string            `json:"previous_version"`
	End        time.Time         `json:"end"`
	SeenIn     []string          `json:"seen_in"`
	Actor      string            `json:"actor"`
	Attributes map[string]string `json:"attributes"`
}

type timeline struct {
	Events      []event  `json:"events"`
	Names       []string `json:"available_event_names"`
	Checked     []string `json:"checked"`
	StepSeconds int      `json:"step_seconds"`
}

func changesOf(t *testing.T, agent *testenv.Agent, arguments any) (timeline, testenv.Result) {
	t.Helper()
	result := agent.Call(t, "get_change_events", arguments)
	return testenv.Data[timeline](t, result), result
}

// wantEvents compares each event's age in minutes, name, service and versions.
func (w world) wantEvents(t *testing.T, got timeline, want ...string) {
	t.Helper()
	var lines []string
	for _, e := range got.Events {
		line := fmt.Sprintf("%v %s %s %s %s", w.Now.Sub(e.Time).Minutes(), e.Name, e.Service, e.Previous, e.Version)
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	if !slices.Equal(lines, want) {
		t.Fatalf("got the events %q, want %q", lines, want)
	}
}

// badRelease is the generator's version change, as wantEvents spells it.
func (w world) badRelease() string {
	planted := w.Shop.Fault
	pod := w.Shop.Pods[slices.IndexFunc(w.Shop.Pods, func(pod demo.Pod) bool { return pod.Name == planted.Pod })]
	return fmt.Sprintf("%v version_change %s %s %s", w.Now.Sub(planted.Start).Minutes(), planted.Service, pod.Version, planted.Version)
}

var (
	billingChange = fmt.Sprint(billingRelease, " version_change billing 9f2c1e7 04ab77d")
	searchUp      = fmt.Sprint(searchRollout, " version_change search 1.9.0 1.10.0")
	searchBack    = fmt.Sprint(searchRollback, " rollback search 1.10.0 1.9.0")
)

func TestVersionChanges(t *testing.T) {
	run(t, map[string]func(world, *testing.T){
		"the planted one appears at its minute in each signal alone": world.eachSignal,
		"several signals give it once":                               world.signalsAgree,
		"an overlapping rollout and its rollback are two events":     world.rolloutAndRollback,
		"the window's edges and length do not move it":               world.windows,
		"an empty timeline says why":                                 world.emptyTimelines,
		"a backend that fails leaves the others' events":             world.failingBackend,
		"a frugal search makes nine requests at most":                world.frugal,
	})
}

func (w world) eachSignal(t *testing.T) {
	for kind, seenIn := range map[datasource.Kind]string{
		datasource.Prometheus: "target_info", datasource.Tempo: "traces", datasource.Loki: "logs",
	} {
		got, _ := changesOf(t, w.Agent(t, w.only(kind)), example(t, "get_change_events"))
		w.wantEvents(t, got, w.badRelease())
		// Only one of the service's pods was updated.
		e := got.Events[0]
		if e.Env != demo.Environment || !slices.Equal(e.SeenIn, []string{seenIn}) || !e.End.IsZero() || !strings.Contains(e.Summary, "kept running") {
			t.Errorf("from %s: %+v", kind, e)
		}
	}
}

func (w world) signalsAgree(t *testing.T) {
	got, result := changesOf(t, w.Agent(t, w.all()), args{})
	w.wantEvents(t, got, w.badRelease(), searchBack, billingChange, searchUp)
	if !slices.Equal(got.Events[0].SeenIn, []string{"target_info", "traces", "logs"}) || len(result.Warnings) > 0 ||
		!slices.Equal(got.Names, []string{"rollback", "version_change"}) || got.StepSeconds != 60 || result.Stats.Requests > 6+4+1 { // four for announcements, and one for Tempo's version
		t.Errorf("got %s", result.Text)
	}
}

func (w world) rolloutAndRollback(t *testing.T) {
	agent := w.Agent(t, w.all())
	got, _ := changesOf(t, agent, args{"service_name": "search", "env": "stag.*"})
	w.wantEvents(t, got, searchBack, searchUp)
	if !got.Events[0].End.Equal(w.ago(searchRolledBack)) || !got.Events[1].End.Equal(w.ago(searchRolledOut)) {
		t.Errorf("the overlaps end at %v and %v", got.Events[0].End, got.Events[1].End)
	}
	got, _ = changesOf(t, agent, args{"event_name": "Rollback"})
	w.wantEvents(t, got, searchBack)

	got, result := changesOf(t, agent, args{"env": "production"})
	w.wantEvents(t, got, w.badRelease(), billingChange)
	result.WantNotes(t, "name no environment")
}

func (w world) windows(t *testing.T) {
	agent, at := w.Agent(t, w.all()), w.Shop.Fault.Start
	ask := func(start, end time.Time) timeline {
		got, _ := changesOf(t, agent, args{"service_name": w.Shop.Fault.Service, "start": start, "end": end})
		return got
	}
	w.wantEvents(t, ask(at, at.Add(time.Minute)), w.badRelease())
	w.wantEvents(t, ask(at.Add(-97*time.Second), at.Add(43*time.Second)), w.badRelease())
	w.wantEvents(t, ask(w.Now.Add(-24*time.Hour), w.Now), w.badRelease())
	w.wantEvents(t, ask(at.Add(-10*time.Minute), at))
	w.wantEvents(t, ask(at.Add(time.Minute), w.Now))

	long := ask(at.Add(-3*24*time.Hour), w.Now)
	if step := time.Duration(long.StepSeconds) * time.Second; len(long.Events) != 1 || !long.Events[0].Time.Equal(at.Truncate(step)) ||
		strings.Contains(long.Events[0].Summary, "seldom") {
		t.Errorf("over three days: %+v", long)
	}

	logs := w.Agent(t, w.only(datasource.Loki))
	for start, isCut := range map[string]bool{"-7d": false, "-9d": true} {
		got, result := changesOf(t, logs, args{"service_name": w.Shop.Fault.Service, "start": start})
		if len(got.Events) != 1 || !got.Events[0].Time.Equal(at.Truncate(10*time.Minute)) || strings.Contains(result.Text, "only from") != isCut {
			t.Errorf("in logs from %s: %s", start, result.Text)
		}
	}
}

func (w world) emptyTimelines(t *testing.T) {
	agent := w.Agent(t, w.all())
	for phrase, arguments := range map[string]args{
		`"cart" was not seen to change`: {"service_name": "cart"},
		`Did you mean "payments"`:       {"service_name": "paymnts"},
		`Did you mean "rollback"`:       {"event_name": "rolback"},
		`Did you mean "staging"`:        {"service_name": "search", "env": "stagin"},
		"a rollout would not show":      {"start": "-5h", "end": "-4h"},
	} {
		got, result := changesOf(t, agent, arguments)
		w.wantEvents(t, got)
		result.WantNotes(t, phrase)
	}
	agent.Call(t, "get_change_events", args{"env": "("}).WantError(t, fault.InvalidArgument, "env")
	_, result := changesOf(t, w.Agent(t, nil), args{})
	result.WantNotes(t, "No telemetry was read")
}

func (w world) failingBackend(t *testing.T) {
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) }))
	defer broken.Close()
	got, result := changesOf(t, w.Agent(t, testenv.Sources{datasource.Prometheus: broken.URL, datasource.Tempo: w.Tempo}), args{})
	w.wantEvents(t, got, w.badRelease())
	result.WantNotes(t, "Could not read the versions in metrics")
}

func (w world) frugal(t *testing.T) {
	for _, sources := range []testenv.Sources{w.all(), w.only(datasource.Loki)} {
		agent := w.Agent(t, sources)
		w.addRecords(t, agent.Org)
		// The replica may hear of the new datasources late, and then discovers the conventions once more.
		testenv.Eventually(t, testenv.Patience, "it takes six once the conventions are known", func() bool {
			result := agent.Call(t, "frugal_changes", args{})
			found := testenv.Data[timeline](t, result).Events
			if result.Stats.Requests > 9 || !slices.ContainsFunc(found, func(e event) bool { return e.Version == w.Shop.Fault.Version }) {
				t.Fatalf("want the release in nine requests: %s", result.Text)
			}
			return result.Stats.Requests <= 6
		})
	}
}
