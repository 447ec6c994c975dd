package fleetstest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/insight/incident"
	"example.com/spanglass/tenancy/datasource"
)

func TestAFleetOfEveryKindIsCountedOnEachBackend(t *testing.T) {
	for name, suite := range suites {
		t.Run(name, func(t *testing.T) {
			env := suite.Get(t)
			server := testenv.Start(t, testenv.At(env.Now))
			for question, ask := range map[string]func(*testing.T, *testenv.Agent){
				"summary": askSummary, "each service": askEach, "map": askMap, "investigation": askInvestigation,
			} {
				t.Run(question, func(t *testing.T) {
					ask(t, server.Agent(t, testenv.Sources{datasource.Prometheus: cmp.Or(env.Prometheus, env.Prometheus3)}))
				})
			}
		})
	}
}

func askSummary(t *testing.T, agent *testenv.Agent) {
	got, result := summarise(t, agent, nil)
	var names []string
	for _, one := range fleet() {
		names = append(names, one.name)
		got[one.name].want(t, one.name, one.requests, one.errors, one.p50)
	}
	wantNames(t, got, names...)
	if len(result.Warnings) > 0 {
		t.Errorf("it warns: %q", result.Warnings)
	}
}

func askEach(t *testing.T, agent *testenv.Agent) {
	for _, one := range fleet() {
		result := agent.Call(t, "get_service_performance_details", args{"start": "-30m", "service_name": one.name})
		got := testenv.Data[struct {
			Whole   figures   `json:",embed"`
			Failing []figures `json:"failing_operations"`
		}](t, result)
		got.Whole.want(t, one.name, one.requests, one.errors, one.p50)
		isFailing := slices.ContainsFunc(got.Failing, func(row figures) bool {
			return row.Name == one.operation && *row.Errors == one.errors
		})
		if isFailing != (one.operation != "") {
			t.Errorf("%s should fail in %q: %s", one.name, one.operation, result.Text)
		}
	}
}

type edge struct {
	From   string   `json:"from"`
	To     string   `json:"to"`
	Kind   string   `json:"kind"`
	Calls  *float64 `json:"calls"`
	Errors *float64 `json:"errors"`
	P50    *float64 `json:"p50_ms"`
}

// edgesOf returns those of a map, as "from > to kind".
func edgesOf(t *testing.T, agent *testenv.Agent, more args) map[string]edge {
	t.Helper()
	arguments := args{"start": "-30m"}
	maps.Copy(arguments, more)
	result := agent.Call(t, "service_map", arguments)
	t.Log(result.Text)
	byName := map[string]edge{}
	for _, one := range testenv.Data[struct {
		Edges []edge `json:"edges"`
	}](t, result).Edges {
		byName[strings.TrimSpace(one.From+" > "+one.To+" "+one.Kind)] = one
	}
	return byName
}

func askMap(t *testing.T, agent *testenv.Agent) {
	got := edgesOf(t, agent, nil)
	ofSidecar := []string{"door > sidecar", "sidecar > sidecar-grpc", "sidecar > tides.example.test external"}
	wantNames(t, got, append(ofSidecar, "door > ambient", "door > unhealthy", "door > counted-thrice",
		"meshed > store", "meshed > maps.example.test external")...)
	for name, one := range got {
		calls, errors := 3000.0, 300.0
		if one.To == "unhealthy" {
			calls, errors = 6000, 3300
		}
		figures{Requests: one.Calls, Errors: one.Errors, P50: one.P50}.want(t, name, calls, errors, 150)
	}
	wantNames(t, edgesOf(t, agent, args{"service_name": "sidecar"}), ofSidecar...)
}

// askInvestigation starts cold, with more metrics than one query can hold.
func askInvestigation(t *testing.T, agent *testenv.Agent) {
	result := agent.Call(t, "investigate", args{"start": "-15m"})
	got := testenv.Data[struct {
		Partial  bool       `json:"partial"`
		Suspects []struct{} `json:"suspects"`
	}](t, result)
	t.Logf("it makes %d requests", result.Stats.Requests)
	if result.Stats.Requests > incident.MostRequests {
		t.Errorf("it makes %d requests", result.Stats.Requests)
	}
	if got.Partial || len(got.Suspects) > 0 || strings.Contains(result.Text, "request metrics: ") {
		t.Errorf("of a steady fleet it says %s", result.Text)
	}
}
