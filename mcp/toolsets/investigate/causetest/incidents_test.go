package causetest

import (
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/dev/testenv/incidents"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/toolsets/investigate"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
)

type scene struct {
	env       backends.Env
	server    *testenv.Server
	incidents map[string]*incidents.Incident
}

func TestInvestigate(t *testing.T) {
	env := suite.Get(t)
	s := scene{env, testenv.Start(t, testenv.At(env.Now)), generate(env.Now)}
	t.Run("the first suspect and its place are right, and its evidence reruns", s.faults)
	t.Run("a saturated node is found under the slow pod's VM", s.saturatedNode)
	t.Run("noise alone is nothing unusual", s.calm)
	t.Run("an incident of an hour ago does not pass for normal", s.hourOld)
	t.Run("a day's timeline has the incident once, and leads to it", s.timeline)
	t.Run("one signal is enough, and the others are named as missing", s.oneSignal)
	t.Run("a busy system's rare failures are found within 40 requests", s.busySystem)
	t.Run("a backend that hangs leaves a partial answer", s.hangingBackend)
	t.Run("the baseline may lie after the window", s.laterBaseline)
	t.Run("an alert says where it hurts", s.alert)
	t.Run("bad input is refused or pointed out", s.badInput)
	t.Run("the console draws the ranking and links the evidence", s.console)
}

// ask checks what holds for every answer. An agent's first call finds nothing in the cache.
func (s scene) ask(t *testing.T, agent *testenv.Agent, env string, more args) (answer, testenv.Result) {
	t.Helper()
	arguments := args{"env": env, "start": s.env.Now.Add(-window).Format(time.RFC3339)}
	maps.Copy(arguments, more)
	result := agent.Call(t, "investigate", arguments).WantOK(t)
	if len(result.Text) >= 8000 || result.Stats.Requests > 40 {
		t.Errorf("%d bytes after %d requests", len(result.Text), result.Stats.Requests)
	}
	t.Log(result.Text)
	return testenv.Data[answer](t, result), result
}

// wantCulprit also reruns every piece of evidence.
func wantCulprit(t *testing.T, agent *testenv.Agent, got answer, incident *incidents.Incident, place map[string]string) suspect {
	t.Helper()
	if got.Verdict != "found" || got.Suspects[0].Service != incident.Culprit {
		t.Fatalf("want %s first", incident.Culprit)
	}
	first := got.Suspects[0]
	found := maps.Clone(first.ConcentratedIn)
	delete(found, "against_peers")
	if operation := found["operation"]; place != nil && incident.Fault != incidents.ServiceGone && operation != "GET /book" {
		t.Errorf("its operation is %q", operation)
	}
	delete(found, "operation")
	if place != nil && !maps.Equal(found, place) {
		t.Errorf("it is concentrated in %v, want %v", found, place)
	}
	if off := first.Onset.Sub(incident.Onset).Abs(); off > 90*time.Second || !first.Ongoing {
		t.Errorf("the onset is off by %v, and ongoing is %v", off, first.Ongoing)
	}
	for _, one := range got.Suspects {
		if len(one.Evidence) == 0 {
			t.Errorf("%s has no evidence", one.Service)
		}
		for _, piece := range one.Evidence {
			data := testenv.Data[map[string]jsontext.Value](t, agent.Call(t, piece.Tool, piece.Arguments).WantOK(t))
			hasItems := func(list string) bool { return strings.HasPrefix(string(data[list]), "[{") }
			if !slices.ContainsFunc([]string{"traces", "spans", "lines", "series", "events", "guests", "history", "failing_operations"}, hasItems) {
				t.Errorf("%s %s finds nothing: %v", piece.Tool, piece.Arguments, data)
			}
		}
	}
	return first
}

func uses(first suspect, tool string) bool {
	return slices.ContainsFunc(first.Evidence, func(piece evidence) bool { return piece.Tool == tool })
}

func (s scene) faults(t *testing.T) {
	for env, place := range map[string]map[string]string{
		"deploy":    {"version": incidents.NewVersion},
		"statement": {"dependency": incidents.Database, "system": "postgresql", "statement": "SELECT * FROM ledger WHERE id = ?"},
		"pod":       {"pod": s.incidents["pod"].Pod},
		"leaf":      {},
		"cache":     {"dependency": incidents.Cache, "system": "redis"},
		"gone":      {"dependency": s.incidents["gone"].Culprit},
	} {
		incident := s.incidents[env]
		t.Run(string(incident.Fault), func(t *testing.T) {
			agent, asked, starves := s.server.Agent(t, sources(s.env)), incident.Entry, env == "cache" || env == "gone"
			if starves || env == "deploy" {
				asked = incident.Starved
			}
			got, _ := s.ask(t, agent, env, args{"service_name": asked})
			first := wantCulprit(t, agent, got, incident, place)
			if uses(first, "get_change_events") != (env == "deploy") || got.Partial ||
				(first.Change.Version == incidents.NewVersion) != (env == "deploy") {
				t.Error("only the bad deploy has a change as evidence, and nothing is partial")
			}
			if note := noteOn(got.RuledOut, asked); note == "" || (starves && !strings.Contains(note, "lost traffic")) {
				t.Errorf("of the service that was asked about it says %q", note)
			}
			var total, failed int
			for _, span := range incident.Spans {
				if span.ParentID == "" && !span.Start.Before(s.env.Now.Add(-window)) {
					total++
					if span.Status == demo.StatusError {
						failed++
					}
				}
			}
			if got.Impact.Total != total || got.Impact.Failed != failed || !slices.Contains(got.Impact.Touched, incident.Caller) {
				t.Errorf("the impact is %+v, want %d of %d", got.Impact, failed, total)
			}
		})
	}
}

func (s scene) saturatedNode(t *testing.T) {
	const node = "kvm-full"
	incident, all := s.incidents["host"], sources(s.env)
	address, _ := url.Parse(opennebulatest.Start(t, cloud(incident, node)).URL)
	user, password, _ := strings.Cut(opennebulatest.Session, ":")
	address.User = url.UserPassword(user, password)
	all[datasource.OpenNebula] = address.String()
	agent := s.server.Agent(t, all)
	got, _ := s.ask(t, agent, "host", nil)
	first := wantCulprit(t, agent, got, incident,
		map[string]string{"pod": incident.Pod, "host": incident.Host, "vm": incident.Host, "node": node})
	if !uses(first, "get_node_status") {
		t.Error("no evidence shows the node")
	}
}

func (s scene) calm(t *testing.T) {
	incident := s.incidents["calm"]
	got, _ := s.ask(t, s.server.Agent(t, sources(s.env)), "calm", args{"service_name": incident.Entry})
	if got.Verdict != "nothing_unusual" || len(got.Suspects) > 0 || noteOn(got.Chronic, incident.Chronic) == "" ||
		noteOn(got.RuledOut, incident.Noisy) == "" {
		t.Errorf("want no suspect, %s chronic and %s ruled out", incident.Chronic, incident.Noisy)
	}
}

func (s scene) hourOld(t *testing.T) {
	for name, kinds := range map[string][]datasource.Kind{
		"all": nil, "traces": {datasource.Tempo}, "logs": {datasource.Loki}, "metrics": {datasource.Prometheus},
	} {
		t.Run(name, func(t *testing.T) {
			agent := s.server.Agent(t, sources(s.env, kinds...))
			got, _ := s.ask(t, agent, old, nil)
			var place map[string]string
			if name == "all" || name == "traces" {
				place = map[string]string{"version": incidents.NewVersion}
			}
			if first := wantCulprit(t, agent, got, s.incidents[old], place); place != nil && !uses(first, "get_change_events") {
				t.Error("the release of an hour ago is not among the evidence")
			}
		})
	}
}

func (s scene) timeline(t *testing.T) {
	incident := s.incidents[old]
	for _, kinds := range [][]datasource.Kind{nil, {datasource.Tempo}} {
		agent := s.server.Agent(t, sources(s.env, kinds...))
		result := agent.Call(t, "get_incident_timeline", args{"env": old}).WantOK(t)
		got := testenv.Data[struct {
			Episodes []struct {
				evidence
				Service string     `json:"service"`
				Start   time.Time  `json:"start"`
				End     *time.Time `json:"end"`
				Touched []string   `json:"services_touched"`
				Change  change     `json:"change"`
			} `json:"episodes"`
		}](t, result).Episodes
		if len(got) != 1 || len(result.Text) >= 4000 {
			t.Fatalf("%v: %s", kinds, result.Text)
		}
		one := got[0]
		if one.Service != incident.Culprit || one.Start.Sub(incident.Onset).Abs() > 2*time.Minute || one.End != nil ||
			!slices.Contains(one.Touched, incident.Entry) || one.Change.Version != incidents.NewVersion {
			t.Errorf("%v: %s", kinds, result.Text)
		}
		if kinds == nil {
			agent = s.server.Agent(t, sources(s.env, datasource.Prometheus))
			wantCulprit(t, agent, testenv.Data[answer](t, agent.Call(t, one.Tool, one.Arguments).WantOK(t)), incident, nil)
			day, _ := s.ask(t, agent, old, args{"start": "-24h"})
			wantCulprit(t, agent, day, incident, nil)
			agent.Call(t, "get_incident_timeline", args{"start": "-8d"}).WantError(t, fault.InvalidArgument, "the most is 7d")
		}
	}
}

func (s scene) oneSignal(t *testing.T) {
	for kind, env := range map[datasource.Kind]string{datasource.Tempo: "statement", datasource.Loki: "cache",
		datasource.Prometheus: "leaf"} {
		t.Run(string(kind), func(t *testing.T) {
			agent := s.server.Agent(t, sources(s.env, kind))
			got, _ := s.ask(t, agent, env, nil)
			wantCulprit(t, agent, got, s.incidents[env], nil)
			for other := range sources(s.env) {
				if named := strings.Contains(strings.Join(got.NotChecked, " "), "no "+string(other)); named == (other == kind) {
					t.Errorf("%s is named as missing: %v", other, named)
				}
			}
		})
	}
}

// through returns a proxy to a backend, which asks a function first whether to pass a request on.
func through(t *testing.T, backend string, passes func(*http.Request) bool) string {
	t.Helper()
	proxy := relay.To(t, backend)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if passes(r) {
			proxy.ServeHTTP(w, r)
		} else {
			http.Error(w, "parse error: unknown identifier", http.StatusBadRequest)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

// busySystem has a Tempo too old to give a span's parent, which costs further requests.
func (s scene) busySystem(t *testing.T) {
	var sent atomic.Int64
	counted := testenv.Sources{}
	for kind, backend := range sources(s.env) {
		counted[kind] = through(t, backend, func(r *http.Request) bool {
			sent.Add(1)
			return !strings.Contains(r.URL.Query().Get("q"), "span:parentID")
		})
	}
	agent := s.server.Agent(t, counted)
	got, result := s.ask(t, agent, busy, nil)
	if !got.Read.Sampled || got.Partial || sent.Load() != int64(result.Stats.Requests) {
		t.Errorf("want a whole answer from a sample; the backends saw %d requests", sent.Load())
	}
	wantCulprit(t, agent, got, s.incidents[busy], map[string]string{"pod": s.incidents[busy].Pod})
}

func (s scene) hangingBackend(t *testing.T) {
	hurried := s.server.Replica(t, testenv.At(s.env.Now), func(config *server.Config) { config.CallTimeout = 12 * time.Second })
	all := sources(s.env, datasource.Prometheus)
	all[datasource.Loki] = testenv.NewStalledLoki(t).URL
	got, result := s.ask(t, hurried.Agent(t, all), "leaf", nil)
	if !got.Partial || !result.Truncated || !slices.ContainsFunc(got.NotChecked, func(gap string) bool {
		return strings.HasPrefix(gap, "logs: ")
	}) {
		t.Error("it is not marked as partial for want of the logs")
	}
	if len(got.Suspects) == 0 || got.Suspects[0].Service != s.incidents["leaf"].Culprit {
		t.Error("what the metrics show is lost")
	}
}

func (s scene) laterBaseline(t *testing.T) {
	// A slow baseline makes a healthy window look better, which is no incident.
	got, _ := s.ask(t, s.server.Agent(t, sources(s.env, datasource.Tempo)), "leaf", args{
		"start": "-8m", "end": "-4m", "baseline_start": "-4m", "baseline_end": "now",
	})
	if got.Verdict != "nothing_unusual" {
		t.Errorf("the verdict is %s", got.Verdict)
	}
}

func (s scene) alert(t *testing.T) {
	agent := s.server.Agent(t, sources(s.env, datasource.Prometheus))
	testenv.Eventually(t, testenv.Patience, "the rules fire", func() bool {
		return strings.Contains(string(agent.Call(t, "list_alerts", args{"state": "firing"}).Data), `"firing":4`)
	})
	got, result := s.ask(t, agent, "leaf", args{"alert": "shippingisquiet"})
	wantCulprit(t, agent, got, s.incidents["leaf"], nil)
	if got.Alert.Service != "checkout" {
		t.Errorf("the alert's service is %q", got.Alert.Service)
	}
	result.WantNotes(t, `No telemetry of a service "checkout"`)

	got, result = s.ask(t, agent, "", args{"alert": "LeafIsSlow"})
	result.WantNotes(t, `Only the alert's environment "leaf"`)
	wantCulprit(t, agent, got, s.incidents["leaf"], nil)
	for _, one := range got.Suspects {
		if !strings.HasPrefix(one.Service, "leaf-") {
			t.Errorf("%s is of another environment than the alert", one.Service)
		}
	}
	// The caller's environment is calm, and lacks the alert's service.
	got, result = s.ask(t, agent, "calm", args{"alert": "LeafIsSlow"})
	result.WantNotes(t, `No telemetry of a service "leaf-a"`)
	if got.Verdict != "insufficient_data" || len(got.Suspects) > 0 {
		t.Errorf("the alert's environment beats the caller's: the verdict is %s", got.Verdict)
	}
	got, result = s.ask(t, agent, "", args{"alert": "RoutedByEnv"})
	result.WantNotes(t, `"live" was not found`)
	if got.Verdict != "found" {
		t.Errorf("an environment that no telemetry has hides the incidents: the verdict is %s", got.Verdict)
	}
	if got, _ = s.ask(t, agent, "", args{"alert": "InTwoPlaces"}); got.Alert.Service+got.Alert.Env != "" {
		t.Errorf("of alerts that differ it takes %+v", got.Alert)
	}
	got, result = s.ask(t, agent, "", args{"alert": "Resting"})
	result.WantNotes(t, "not firing")
	if got.Alert.Service != "" || got.Verdict != "nothing_unusual" {
		t.Errorf("a resting rule gives %+v and the verdict %s", got.Alert, got.Verdict)
	}
	agent.Call(t, "investigate", args{"alert": "DiskIsFull"}).WantError(t, fault.NotFound, "DiskIsFull")
}

func (s scene) badInput(t *testing.T) {
	agent := s.server.Agent(t, sources(s.env, datasource.Prometheus))
	agent.Call(t, "investigate", investigate.Set().Tools[0].ExampleArguments).WantOK(t).WantNotes(t, `"checkout"`)
	agent.Call(t, "investigate", args{"service_name": "leaf-aa", "env": "leaf"}).WantOK(t).WantNotes(t, `"leaf-a"`)
	agent.Call(t, "investigate", args{"baseline_start": "-20m"}).WantError(t, fault.InvalidArgument, "overlaps")
	agent.Call(t, "investigate", args{"env": "prod("}).WantError(t, fault.InvalidArgument, "env")
	if got, _ := s.ask(t, agent, "leaf", args{"start": "-49h", "end": "-48h"}); got.Verdict != "insufficient_data" {
		t.Errorf("a window without data is %s", got.Verdict)
	}
	broken := through(t, s.env.Tempo, func(*http.Request) bool { return false })
	if result := s.server.Agent(t, testenv.Sources{datasource.Tempo: broken}).Call(t, "investigate", args{}); result.Error == nil {
		t.Errorf("with nothing read there is an answer: %s", result.Text)
	}
}

var rerunLink = regexp.MustCompile(`<a class="button small code" href="([^"]+)"`)

func (s scene) console(t *testing.T) {
	incident, agent := s.incidents["deploy"], s.server.Agent(t, sources(s.env))
	got, result := s.ask(t, agent, "deploy", args{"service_name": incident.Starved})
	member := agent.Org.Member(t, person.RoleMember)
	links := rerunLink.FindAllStringSubmatch(member.Get(t, strings.TrimPrefix(result.Link, s.server.URL)).Body, -1)
	if len(links) != len(got.Suspects[0].Evidence) {
		t.Errorf("the page links %d pieces of evidence", len(links))
	}
	for _, link := range links {
		if page := member.Get(t, html.UnescapeString(link[1])); page.Status != http.StatusOK ||
			!strings.Contains(page.Body, "What an agent gets") {
			t.Errorf("%s gives HTTP %d and no result", link[1], page.Status)
		}
	}
	tab := browser.Start(t).Tab(t)
	tab.Adopt(s.server.URL, member.Cookies(t))
	tab.Go(result.Link)
	tab.Want("most likely starts in "+incident.Culprit, incidents.NewVersion, "Ruled out", incident.Chronic)
	tab.Review("investigation")
	tab.Go(agent.Call(t, "get_incident_timeline", args{"env": old}).WantOK(t).Link)
	tab.Want(s.incidents[old].Culprit, "ongoing", incidents.NewVersion)
	tab.Review("timeline")
}
