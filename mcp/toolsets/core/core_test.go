package core_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/mcp/toolsets/core"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

type instance struct {
	Name    string   `json:"name"`
	Kinds   []string `json:"kinds"`
	Default bool     `json:"default"`
}

func instancesOf(t *testing.T, result testenv.Result) []instance {
	t.Helper()
	return testenv.Data[struct {
		Instances []instance `json:"instances"`
	}](t, result).Instances
}

func TestListDatasourcesShowsEachTokenOnlyWhatItMayUse(t *testing.T) {
	t.Parallel()
	org := testenv.Start(t).NewOrg(t)
	org.Agent(t, token.Spec{}).Call(t, "list_datasources", nil).WantNotes(t, "no datasources yet", "datasource add")

	settings := datasource.Settings{URL: new("http://ana:hunter22@backend.test:9999")}
	org.Add(t, "prod", datasource.Loki, settings)
	org.Add(t, "prod", datasource.OpenNebula, settings)
	org.Add(t, "staging", datasource.Tempo, settings)
	for name, test := range map[string]struct {
		spec token.Spec
		want []instance
	}{
		"everything": {want: []instance{{"prod", []string{"loki", "opennebula"}, true}, {"staging", []string{"tempo"}, false}}},
		"one scope":  {token.Spec{Scopes: []principal.Scope{principal.InfraRead}}, []instance{{"prod", []string{"opennebula"}, true}}},
		"one place":  {token.Spec{Instances: []string{"staging"}}, []instance{{"staging", []string{"tempo"}, true}}},
	} {
		result := org.Agent(t, test.spec).Call(t, "list_datasources", nil)
		if diff := cmp.Diff(test.want, instancesOf(t, result)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if strings.Contains(result.Text, "backend.test") || strings.Contains(result.Text, "hunter22") {
			t.Errorf("%s: a URL or a secret is shown: %s", name, result.Text)
		}
	}
}

type found struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"input_schema"`
}

func find(t *testing.T, agent *testenv.Agent, query string) []found {
	t.Helper()
	return testenv.Data[struct {
		Tools []found `json:"tools"`
	}](t, agent.Call(t, "find_tools", testenv.Args{"query": query})).Tools
}

func TestFindToolsRanksWhatWasAskedForFirst(t *testing.T) {
	t.Parallel()
	const backend = "http://ana:hunter2@backend.test"
	agent := testenv.Start(t).Agent(t, testenv.Sources{datasource.Prometheus: backend, datasource.OpenNebula: backend})
	for query, want := range map[string]string{
		"storage capacity":         "get_storage",
		"show me the netwroks":     "get_networks",
		"cluster quorum":           "get_cluster_status",
		"prometheus series":        "prometheus_series",
		"prometheus_instant_query": "prometheus_query",
	} {
		if got := find(t, agent, query); len(got) == 0 || got[0].Name != want || !strings.Contains(string(got[0].InputSchema), `"properties"`) {
			t.Errorf("%q found %s, want %s with its schema", query, got, want)
		}
	}
	agent.Call(t, "find_tools", testenv.Args{"query": "xylophone"}).WantNotes(t, "No tool")
	for _, match := range find(t, agent, "loki_labels") {
		if strings.HasPrefix(match.Name, "loki_") {
			t.Errorf("it offers %s to an organisation without Loki", match.Name)
		}
	}
}

func TestFindToolsWithoutAQueryNamesEachToolOnceAndDescribesTheUnlisted(t *testing.T) {
	t.Parallel()
	const backend = "http://ana:hunter2@backend.test"
	agent := testenv.Start(t).Agent(t, testenv.Sources{datasource.Prometheus: backend, datasource.Loki: backend})
	names := func(agent *testenv.Agent) (names []string) {
		for _, listing := range agent.List(t) {
			names = append(names, listing.Name)
		}
		return names
	}
	all := slices.Sorted(slices.Values(names(agent.With("toolsets=all"))))
	for _, options := range []string{"", "toolsets=core,logs", "toolsets=all"} {
		caller := agent.With(options)
		for _, result := range []testenv.Result{
			caller.Call(t, "find_tools", testenv.Args{}), caller.Call(t, "call_tool", testenv.Args{"name": "find_tools"}),
		} {
			got := testenv.Data[struct {
				Tools  []found  `json:"tools"`
				Listed []string `json:"listed"`
			}](t, result)
			named := slices.Clone(got.Listed)
			for _, unlisted := range got.Tools {
				named = append(named, unlisted.Name)
			}
			if slices.Sort(named); !slices.Equal(got.Listed, names(caller)) || !slices.Equal(named, all) {
				t.Errorf("with %q it gave %s", options, result.Text)
			}
		}
	}
}

func TestEachExampleRuns(t *testing.T) {
	t.Parallel()
	agent := testenv.Start(t).Agent(t, nil)
	for _, declared := range core.Set().Tools {
		if len(declared.Needs) > 0 {
			continue // Its example runs in services/namestest, which has backends.
		}
		if result := agent.Call(t, declared.Name, declared.ExampleArguments).WantOK(t); len(result.Data) == 0 {
			t.Errorf("%s gave %s", declared.Name, result.Text)
		}
	}
}
