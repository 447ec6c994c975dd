package droprules_test

import (
	"context"
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/droprules"
	"example.com/spanglass/mcp/toolsets/logs"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Loki},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		// Only a reader that looks back further than the last hour finds this line.
		logs := []demo.Log{{Time: now.Add(-90 * time.Minute), Service: "backup", Level: "debug", Body: "job finished"}}
		for n, one := range records() {
			logs = append(logs, demo.Log{
				Time: now.Add(time.Duration(n-600) * time.Second), Service: one.Service, Resource: one.Resource,
				Level: demo.Level(one.Level), Body: one.Body, Attrs: one.Attributes,
			})
		}
		return w.Loki.Write(ctx, logs)
	},
})

func TestMain(m *testing.M) { os.Exit(testenv.Run(func() int { return suite.Run(m.Run) })) }

type args = testenv.Args

// A record is known by its place in records, which is also its attribute n.
type record struct {
	Service    string     `json:"service"`
	Level      string     `json:"level"`
	Body       string     `json:"body"`
	Attributes demo.Attrs `json:"attributes"`
	Resource   demo.Attrs `json:"resource,omitempty"`
}

const (
	quotes  = `say "hi" \ 'there' " or true or "`
	dollars = `$5, $$ and ${env:HOME}`
	lines   = "first\nsecond\t\u0085\u2028é😀"
	// home is what the Collector's test sets HOME to.
	home = "/home/expanded"
)

func records() []record {
	all := []record{
		0:  {Service: "cart", Level: "debug", Body: "cache hit"},
		1:  {Service: "cart", Level: "debug", Body: "cache miss", Attributes: demo.Attrs{"tier": "gold"}},
		2:  {Service: "cart", Level: "info", Body: "GET /healthz", Attributes: demo.Attrs{"http.status": 204, "sampled": true}},
		3:  {Service: "cart", Level: "info", Body: "GET /healthz?full", Attributes: demo.Attrs{"http.status": "204", "ratio": 0.5}},
		4:  {Service: "cart", Level: "error", Body: "GET /healthz failed", Attributes: demo.Attrs{"http.status": 2040}},
		5:  {Service: "payments", Level: "debug", Body: "cache hit", Resource: demo.Attrs{"k8s.namespace.name": "shop-eu"}},
		6:  {Service: "payments", Level: "fatal", Body: "panic: nil map", Resource: demo.Attrs{"team": "money"}},
		7:  {Service: "payments", Body: "no error found", Attributes: demo.Attrs{"json": "yes"}},
		8:  {Service: "odd", Level: "info", Body: quotes, Attributes: demo.Attrs{"note": quotes}},
		9:  {Service: "odd", Level: "info", Body: "paid " + dollars + " today", Attributes: demo.Attrs{"note": dollars}},
		10: {Service: "odd", Level: "info", Body: "paid $5, $ and " + home, Attributes: demo.Attrs{"note": "$5, $ and " + home}},
		11: {Service: "odd", Level: "info", Body: lines, Attributes: demo.Attrs{"note": lines}},
		12: {Service: "odd", Level: "info", Body: "first", Attributes: demo.Attrs{"note": "${env:HOME}"}},
		13: {Service: "odd", Level: "info", Body: "a.c (x)*", Attributes: demo.Attrs{"note": home}},
		14: {Service: "odd", Level: "info", Body: "abc x", Attributes: demo.Attrs{`pay"${env:HOME}x`: "key", "_own": "a", "2fa": "b"}},
		15: {Service: `a"} or {b="$`, Level: "info", Body: "odd name"},
	}
	for n := range all {
		attributes := demo.Attrs{"n": n}
		maps.Copy(attributes, all[n].Attributes)
		all[n].Attributes = attributes
	}
	return all
}

const service = `resource.attributes["service.name"]`

func test(key, operator string, value any) args {
	return args{"key": key, "operator": operator, "value": value}
}

// A site is an organisation with the planted logs.
type site struct {
	*testenv.Org
	server          *testenv.Server
	agent, fetching *testenv.Agent
}

func newSite(t *testing.T, server *testenv.Server) site {
	t.Helper()
	org := server.NewOrg(t)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: new(suite.Get(t).Loki)})
	return site{
		Org: org, server: server,
		agent:    org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.TelemetryRead, principal.DropRulesWrite}}),
		fetching: org.Agent(t, token.Spec{Name: "alloy", Scopes: []principal.Scope{principal.DropRulesSync}}),
	}
}

// write makes a dry run, applies it, and returns the dry run.
func (s site) write(t *testing.T, name string, arguments args) testenv.Result {
	t.Helper()
	dry := s.agent.Call(t, name, arguments).WantOK(t)
	s.apply(t, name, arguments, dry).WantOK(t)
	return dry
}

func (s site) apply(t *testing.T, name string, arguments args, dry testenv.Result) testenv.Result {
	t.Helper()
	arguments = maps.Clone(arguments)
	arguments["dry_run"], arguments["plan_id"] = false, testenv.Data[struct {
		PlanID string `json:"plan_id"`
	}](t, dry).PlanID
	return s.agent.Call(t, name, arguments)
}

func (s site) fetch(t *testing.T, as *testenv.Agent, instance string) testenv.Response {
	t.Helper()
	client := testenv.Script{URL: s.server.URL + "/api/v1/orgs/" + s.Slug, Token: as.Token}
	return client.Send(t, http.MethodGet, "/instances/"+instance+"/drop-conditions", nil)
}

func (s site) feed(t *testing.T) []string {
	t.Helper()
	return testenv.Decode[[]string](t, s.fetch(t, s.fetching, "default"), http.StatusOK)
}

// exec runs a statement past row-level security. $1 is the organisation.
func (s site) exec(t *testing.T, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.server.SuperuserURL)
	must(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), statement, s.ID)
	must(t, err)
}

type reader struct {
	Name      string `json:"name"`
	Confirmed bool   `json:"confirmed"`
}

type impact struct {
	Lines      int     `json:"lines"`
	Bytes      int     `json:"bytes"`
	Share      float64 `json:"share"`
	ErrorLines int     `json:"error_lines"`
	Samples    []struct {
		Line string `json:"line"`
	} `json:"samples"`
	Dashboards []reader `json:"dashboards"`
	AlertRules []reader `json:"alert_rules"`
	Watches    []reader `json:"watches"`
}

func impactOf(t *testing.T, dry testenv.Result) impact {
	t.Helper()
	return testenv.Data[struct {
		Impact impact `json:"impact"`
	}](t, dry).Impact
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDropRules(t *testing.T) {
	// Without get_logs no watch reaches Loki, whose recording could not say how far one gets before its test ends.
	reading := logs.Set()
	reading.Tools = slices.DeleteFunc(reading.Tools, func(declared *tool.Tool) bool { return declared.Name == "get_logs" })
	server := testenv.Start(t, testenv.At(suite.Get(t).Now), func(config *server.Config) {
		config.Toolsets = []tool.Set{reading, droprules.Set()}
	})
	for name, run := range map[string]func(*testing.T, site){
		"a dry run counts the records that the conditions are for": countsAndConditions,
		"a dry run warns of errors and of keys that only Loki has": warnings,
		"a dry run names what reads the logs":                      namesReaders,
		"a faulty rule is refused with its cause":                  refusals,
		"a rule is served from its applying to its deletion":       life,
		"an expired rule leaves the feed and frees its name":       expiry,
		"the feed holds only what the token may have":              feedAccess,
		"REST cannot get around the approval policy":               approval,
		"the last hour is measured whatever the window":            recentTraffic,
		"an admin sees the risks, and approves":                    approvalInABrowser,
		"the plan's page has every note":                           everyNote,
		"errors are a risk, and so is not knowing":                 riskOfErrors,
		"an alert rule or a watch is a risk":                       riskOfReaders,
		"a reader of rare lines is a risk":                         riskOfRareLines,
		"a rule of Grafana is a risk":                              riskOfGrafana,
		"a risk needs approval until an admin turns that off":      approvalOfRisks,
		"a plan that was never judged is a risk":                   planOfAnEarlierRelease,
		"only the feed has a rule's secrets":                       secretsInRules,
		"a later pattern hides them too":                           secretsOfALaterPattern,
		"a plan that can no longer apply is not pending":           overtakenPlans,
		"a masked rule cannot be written back":                     maskedRulesWrittenBack,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newSite(t, server))
		})
	}
}
