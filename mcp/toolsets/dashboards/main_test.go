package dashboards_test

import (
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

type args = testenv.Args

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo}, Shop: true, Load: plantArchive,
})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

// world is one server and the shop, to which each test adds tenants.
type world struct {
	backends.Env
	server *testenv.Server
}

func TestDashboards(t *testing.T) {
	env := suite.Get(t)
	writer := demo.PrometheusWriter{URL: env.Prometheus}
	must(t, writer.Write(t.Context(), env.Shop.Metrics(demo.CollectorSpanMetrics, demo.OTelHTTP)))
	w := world{env, testenv.Start(t, testenv.At(env.Now))}
	for name, test := range map[string]func(*testing.T){
		"every example works": w.examples,
		"a dry run changes nothing and applying keeps versions": w.lifeCycle,
		"validation tells each status apart":                    w.statuses,
		"what was saved meanwhile is never overwritten":         w.conflicts,
		"a long dashboard comes in pages that cannot be saved":  w.paging,
		"another tenant's or instance's is not found":           w.isolation,
		"sixteen applies on two replicas make one dashboard":    w.manyApplies,
		"an apply that is cut off leaves nothing half written":  w.cutOff,
		"the overview is right in each convention":              w.conventions,
		"the overview is right on a native histogram":           w.nativeHistogram,
		"the overview is read-only":                             w.readOnly,
		"a snapshot holds the data that its dry run read":       w.snapshotData,
		"a snapshot is masked, also by later patterns":          w.snapshotMasking,
		"a secret variable stays out of the audit log":          w.secretVariable,
		"what has expired is gone and then swept":               w.sweep,
		"the LogQL of stored dashboards is listed":              w.logQueries,
		"REST keeps versions and is no way around approval":     w.rest,
		"the console's queries are limited and audited":         w.limits,
		"the queries of a Grafana export find the same data":    w.export,
		"a long range is read whole or says which part was":     w.longRanges,
		"several values each match only themselves":             w.severalValues,
		"snapshots and the export carry the settings":           w.settingsAreCarried,
		"a reload of 80 queries keeps to the limit":             w.reload,
		"a hung Loki leaves the other panels":                   w.hungLoki,
		"in Chromium":                                           w.inChromium,
	} {
		t.Run(name, test)
	}
}

func (w world) inChromium(t *testing.T) {
	chromium := browser.Start(t)
	for name, test := range map[string]func(*testing.T, *browser.Tab){
		"one is drawn, restored and made a snapshot":              w.drawnInChromium,
		"long ranges are drawn":                                   w.longRangesInChromium,
		"the choices name the figures, also after Back":           w.choicesInChromium,
		"a plan says that it is stale, or leads to its dashboard": w.plansInChromium,
		"a trace leads to its logs":                               w.traceLogsInChromium,
	} {
		t.Run(name, func(t *testing.T) { test(t, chromium.Tab(t)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writerScopes() []principal.Scope {
	return []principal.Scope{principal.TelemetryRead, principal.DashboardsWrite}
}

// tenant returns an agent that may write, of a new organisation that has the shop in these kinds of datasource.
func (w world) tenant(t *testing.T, kinds ...datasource.Kind) *testenv.Agent {
	t.Helper()
	org := w.server.NewOrg(t)
	urls := testenv.Sources{datasource.Prometheus: w.Prometheus, datasource.Loki: w.Loki, datasource.Tempo: w.Tempo}
	for _, kind := range kinds {
		org.Add(t, "", kind, datasource.Settings{URL: new(urls[kind])})
	}
	return org.Agent(t, token.Spec{Scopes: writerScopes()})
}

func (w world) wholeTenant(t *testing.T) *testenv.Agent {
	return w.tenant(t, datasource.Prometheus, datasource.Loki, datasource.Tempo)
}

// counted is what happened in the window that the tests look at.
func (w world) counted() map[string]demo.ServiceCounts {
	return w.Shop.Count(w.Now.Add(-30*time.Minute), w.Now).Services
}

const window = "-30m"

type written struct {
	PlanID     string   `json:"plan_id"`
	Status     string   `json:"status"`
	Summary    string   `json:"summary"`
	Difference []string `json:"difference"`
	Dashboard  struct {
		ID      string `json:"id"`
		Version int    `json:"version"`
	} `json:"dashboard"`
	Snapshot struct {
		ID string `json:"id"`
	} `json:"snapshot"`
	Panels []struct {
		Name    string `json:"name"`
		Status  string `json:"status"`
		Message string `json:"message"`
	} `json:"panels"`
}

// plan makes a dry run, and returns the arguments that apply it.
func plan(t *testing.T, agent *testenv.Agent, name string, arguments args) args {
	t.Helper()
	applying := args{"dry_run": false, "plan_id": testenv.Data[written](t, agent.Call(t, name, arguments)).PlanID}
	for key, value := range arguments {
		applying[key] = value
	}
	return applying
}

func write(t *testing.T, agent *testenv.Agent, name string, arguments args) written {
	t.Helper()
	return testenv.Data[written](t, agent.Call(t, name, plan(t, agent, name, arguments)))
}

func create(t *testing.T, agent *testenv.Agent, definition any) (id string) {
	t.Helper()
	return write(t, agent, "create_dashboard", args{"dashboard": definition}).Dashboard.ID
}

// targets is a dashboard of one panel.
func targets(name, expr string) args {
	return args{"name": name, "panels": []args{{"name": "Targets", "queries": []args{{"expr": expr}}}}}
}

func definitionOf(t *testing.T, agent *testenv.Agent, arguments args) args {
	t.Helper()
	return testenv.Data[struct {
		Dashboard args `json:"dashboard"`
	}](t, agent.Call(t, "get_dashboard", arguments)).Dashboard
}

// stored lists the names of an agent's dashboards, without the built-in one.
func stored(t *testing.T, agent *testenv.Agent) (names []string) {
	t.Helper()
	type listed struct {
		Name    string `json:"name"`
		BuiltIn bool   `json:"built_in"`
	}
	for _, one := range testenv.Data[map[string][]listed](t, agent.Call(t, "list_dashboards", args{}))["dashboards"] {
		if !one.BuiltIn {
			names = append(names, one.Name)
		}
	}
	return names
}

// checkout has every visualization and every language.
func checkout(t *testing.T) (definition args) {
	t.Helper()
	raw, err := os.ReadFile("testdata/checkout.json")
	must(t, err)
	must(t, json.Unmarshal(jsontext.Value(raw), &definition))
	return definition
}
