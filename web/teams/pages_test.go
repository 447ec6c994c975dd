package teams_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/query/drop"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

type args = testenv.Args

const (
	console = "/o/{org}"
	rest    = "/api/v1/orgs/{org}"
)

// shows says what a page holds when it is opened with full access.
type shows int

const (
	// nothing is for a page without anything of either team.
	nothing shows = iota
	// both teams' things. The team must still get its own.
	both
	// theirs is the other team's things alone.
	theirs
)

// A row is one use of a route that a team can reach. A route without a row must refuse teams.
type row struct {
	// route is the method and the router's pattern. fill replaces each {name}, there and in input.
	route string
	// as holds pairs of a part of the pattern and what stands in it.
	as    []string
	input string
	// status is what the team gets.
	status int
	shows  shows
}

func of(pairs ...string) []string { return pairs }

func tool(name, input string, status int, shows shows) row {
	return row{"GET " + console + "/playground/{tool}", of("{tool}", name), input, status, shows}
}

// rows run in this order, so what removes something comes after what uses it.
var rows = []row{
	{"GET /", nil, "", 303, nothing},
	{"GET /orgs", nil, "", 200, nothing},
	{"GET /account", nil, "", 200, nothing},
	{"GET /oauth/authorize", nil, "{consent}", 200, both},
	{"GET " + console + "/signin", nil, "", 200, nothing},
	{"POST " + console + "/signin", nil, "", 404, nothing},
	{"GET " + console + "/signin/callback", nil, "", 400, nothing},
	{"GET " + console + "/", nil, "", 200, nothing},
	{"GET " + console + "/playground", nil, "", 200, theirs},
	{"GET " + console + "/playground", nil, "as_team=" + other, 403, theirs},
	tool("prometheus_query", "query=http_requests_total", 200, both),
	tool("prometheus_query", "query=http_requests_total&as_team="+other, 403, theirs),
	tool("prometheus_label_values", "label=job", 200, both),
	tool("loki_query_range", "query="+url.QueryEscape(`{tier="web"}`), 200, both),
	tool("get_trace", "trace_id="+sharedTrace, 200, both),
	tool("get_change_events", "instance=metrics", 200, both),
	tool("list_investigations", "instance=metrics", 200, both),
	tool("list_alerts", "", 200, theirs),
	tool("get_drop_rules", "", 403, theirs),
	{"POST " + console + "/playground/{tool}", of("{tool}", "prometheus_query"), "query=http_requests_total", 200, both},

	{"GET " + console + "/dashboards", nil, "", 200, both},
	{"GET " + console + "/dashboards/{dashboard}", nil, "", 200, both},
	{"GET " + console + "/dashboards/{dashboard}", of("{dashboard}", "service-overview"), "instance=metrics", 200, both},
	{"GET " + console + "/dashboards/{dashboard}/versions", nil, "", 200, nothing},
	{"GET " + console + "/dashboards/{dashboard}/grafana.json", nil, "", 200, nothing},
	{"GET " + console + "/dashboards/{dashboard}/grafana.json", of("{dashboard}", "service-overview"), "instance=metrics", 200, nothing},
	{"POST " + console + "/dashboards/{dashboard}/snapshots", nil, "", 303, nothing},
	{"GET " + console + "/dashboards/snapshots/{snapshot}", of("{snapshot}", "{own snapshot}"), "", 200, nothing},
	{"GET " + console + "/dashboards/snapshots/{snapshot}", of("{snapshot}", "{other snapshot}"), "", 404, theirs},
	{"GET " + console + "/dashboards/snapshots/{snapshot}", of("{snapshot}", "{whole snapshot}"), "", 404, theirs},
	{"POST " + console + "/dashboards/snapshots/{snapshot}/delete", of("{snapshot}", "{other snapshot}"), "", 404, nothing},
	{"POST " + console + "/dashboards/{dashboard}/delete", nil, "seen_version=1", 303, nothing},
	{"POST " + console + "/dashboards/{dashboard}/restore", nil, "seen_version=1&version=1", 303, nothing},

	{"GET " + console + "/investigations", nil, "", 200, both},
	{"GET " + console + "/investigations/{investigation}", of("{investigation}", "{own alert}"), "", 200, nothing},
	{"GET " + console + "/investigations/{investigation}", of("{investigation}", "{other alert}"), "", 404, theirs},
	{"GET " + console + "/investigations/{investigation}", of("{investigation}", "{whole alert}"), "", 404, theirs},
	{"GET " + console + "/watches", nil, "", 200, both},
	{"GET " + console + "/watches/{watch}", of("{watch}", "{own watch}"), "", 200, both}, // by its destination
	{"GET " + console + "/watches/{watch}", of("{watch}", "{other watch}"), "", 404, theirs},
	{"GET " + console + "/watches/{watch}", of("{watch}", "{whole watch}"), "", 404, theirs},

	{"GET " + console + "/apps", nil, "", 200, theirs},
	{"POST " + console + "/apps/{id}/disconnect", of("{id}", "{other app}"), "", 404, nothing},
	{"GET " + console + "/members", nil, "", 200, theirs},
	{"POST " + console + "/members/invite", nil, "email=new@example.test&role=member&team=unknown", 403, nothing},
	{"POST " + console + "/members/withdraw", nil, "email=new@example.test", 403, nothing},
	{"POST " + console + "/members/role", nil, "email={own email}&role=admin", 403, nothing},
	{"POST " + console + "/members/full-access", nil, "email={own email}", 403, nothing},
	{"POST " + console + "/members/remove", nil, "email={other email}", 403, nothing},
	{"POST " + console + "/team", nil, "team=unknown", 404, nothing},

	// The other team has used these keys, and has a destination of nearly this name.
	{"POST " + rest + "/changes", nil, `{"instance":"metrics","service_name":"new","idempotency_key":"taken"}`, 201, nothing},
	{"POST " + rest + "/instances/{instance}/alerts", of("{instance}", "metrics", "/alerts", "/alerts?destination=zebr-pager"),
		`{"alerts":[{"status":"firing","labels":{"alertname":"a"}}]}`, 400, nothing},
}

// scene is an organisation in which each team, and a caller of no team, has made one of everything.
type scene struct {
	site          *testenv.Server
	admin, member *testenv.Visitor
	bearer        string
	things        map[string]string
}

func newScene(t *testing.T) scene {
	s := scene{site: start(t)}
	org := shared(t, s.site)
	org.Add(t, "metrics", datasource.Prometheus, datasource.Settings{URL: new(suite.Get(t).Prometheus)})
	org.Team(t, own, namespace(own))
	org.Team(t, other, namespace(other))
	s.admin, s.member = org.Member(t, person.RoleAdmin), org.Join(t, org.Member(t, person.RoleMember), own)
	stranger := org.Join(t, org.Member(t, person.RoleMember), other)
	script := org.Script(t)
	client, _, err := s.site.Clients.Register(t.Context(), "An editor", []string{"http://127.0.0.1/callback"}, false)
	must(t, err)
	s.things = map[string]string{
		"{org}": org.Slug, "{own email}": s.member.Person.Email, "{other email}": stranger.Person.Email,
		"{other app}": org.AppAs(t, stranger, other+" app", other).Principal.ID.String(),
		"{consent}": url.Values{
			"client_id": {client.ID}, "redirect_uri": client.RedirectURIs, "response_type": {"code"},
			"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"},
		}.Encode(),
	}
	s.things["{dashboard}"] = post(t, script, "/dashboards", args{"dashboard": jsontext.Value(`{"name": "Traffic",
		"variables": [{"name": "job", "source": "job", "default": "*", "include_all": true}],
		"panels": [{"name": "Requests", "queries": [{"expr": "sum by (job) (http_requests_total{job=~\"$job\"})"}]}]}`),
	}, 201)["id"].(string)
	post(t, script, "/destinations", args{
		"name": other + "-pager", "kind": "webhook", "url": "http://pager.test", "default": false,
	}, 201)
	_, err = s.site.DropRules.Create(t.Context(), org.Operator, "", droprule.Spec{
		Name: other + " noise", Filters: drop.Filters{{Key: "body", Operator: drop.Equals, Value: other}},
	})
	must(t, err)

	scopes := slices.DeleteFunc(principal.AllScopes(), func(scope principal.Scope) bool { return !scope.OpenToTeams() })
	for _, maker := range []struct {
		role, team, name string
		lines            float64
	}{{"whole", "", other + "-and-all", ownLines + otherLines}, {"other", other, other, otherLines}, {"own", own, own, ownLines}} {
		agent := org.Agent(t, token.Spec{Name: maker.name + " agent", Team: maker.team, Scopes: scopes})
		s.bearer = agent.Token
		s.furnish(t, agent, testenv.Script{URL: script.URL, Token: agent.Token}, maker.role, maker.name)
		watch := args{
			"name": maker.name + " lines", "threshold": 100, "destinations": []string{other + "-pager"},
			"where": []args{{"attr": "tier", "eq": "web"}},
		}
		if maker.team != "" {
			watch["team"] = maker.team
		}
		id := post(t, script, "/watches", watch, 201)["id"].(string)
		s.things["{"+maker.role+" watch}"] = id
		// One at a time, since the first team to call also probes Loki, and the recording has only its probe.
		var now map[string]any
		testenv.Eventually(t, testenv.Patience, "the watch is evaluated", func() bool {
			now = testenv.Decode[map[string]any](t, script.Send(t, http.MethodGet, "/watches/"+id, nil), 200)
			return now["evaluated_at"] != nil
		})
		if now["value"] != maker.lines {
			t.Errorf("a watch should count its team's %v lines: %v", maker.lines, now)
		}
	}
	testenv.Eventually(t, testenv.Patience, "the alerts are investigated", func() bool {
		return !strings.Contains(s.admin.Get(t, "/o/"+org.Slug+"/playground/list_investigations?instance=metrics").Body, "pending")
	})
	return s
}

func (s scene) furnish(t *testing.T, agent *testenv.Agent, script testenv.Script, role, name string) {
	const create = "create_dashboard_snapshot"
	planned := agent.DryRun(t, create, args{"dashboard_id": s.things["{dashboard}"], "name": name + " snapshot"})
	taken := testenv.Data[args](t, agent.Call(t, create, planned))["snapshot"].(map[string]any)
	s.things["{"+role+" snapshot}"] = taken["id"].(string)

	report := args{"instance": "metrics", "service_name": name + "-api", "time": "-1m"}
	if role == "other" {
		report["idempotency_key"] = "taken"
	}
	post(t, script, "/changes", report, 201)
	receipt := post(t, script, "/instances/metrics/alerts", args{"groupKey": "same", "alerts": []args{
		{"status": "firing", "labels": args{"alertname": name + " is down", "service": name + "-api"}},
	}}, 202)
	s.things["{"+role+" alert}"] = receipt["started"].([]any)[0].(string)
}

var placeholder = regexp.MustCompile(`\{[a-z _]+\}`)

func (s scene) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if value, has := s.things[name]; has {
			return value
		}
		return "any"
	})
}

// send returns the status, and all the text of the reply, its headers and its flash message.
func (s scene) send(t *testing.T, from *testenv.Visitor, r row) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(strings.NewReplacer(r.as...).Replace(r.route), " ")
	body := s.fill(r.input)
	if method == http.MethodGet {
		path, body = path+"?"+body, ""
	}
	request := from.Request(t, method, s.fill(path), nil)
	request.Body, request.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	if strings.HasPrefix(path, rest) {
		request.Header.Set("Authorization", "Bearer "+s.bearer)
	}
	page := from.Do(t, request)
	text := page.Body + fmt.Sprint(page.Header)
	for _, cookie := range (&http.Response{Header: page.Header}).Cookies() {
		flash, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		text += string(flash)
	}
	return page.Status, text
}

// Every page of a team's member names their team, so only these show that they get its things.
var ownThing = regexp.MustCompile(own + `(-api| snapshot| lines| is down)|<option value="` + own + `" selected`)

// menus offer an admin every team, whatever the page goes on to show.
var menus = regexp.MustCompile(`(?s)<select [^>]*name="as_team".*?</select>`)

func TestNoPageShowsATeamWhatIsAnothers(t *testing.T) {
	s := newScene(t)
	around := regexp.MustCompile(`.{0,80}` + other + `.{0,80}`)
	for _, r := range rows {
		if r.shows != nothing { // this also warms the caches
			_, text := s.send(t, s.admin, r)
			if strings.Contains(r.route, "{tool}") {
				text = menus.ReplaceAllString(text, "")
			}
			if !strings.Contains(text, other) {
				t.Errorf("%v: an admin sees nothing of the other team either, so this proves nothing", r)
			}
		}
		status, text := s.send(t, s.member, r)
		if leak := around.FindString(text); status != r.status || leak != "" {
			t.Errorf("%v: HTTP %d; shows %q", r, status, leak)
		}
		if r.shows == both && !ownThing.MatchString(text) {
			t.Errorf("%v: the team does not see its own", r)
		}
	}

	var served []string
	must(t, chi.Walk(s.site.Routes(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		served = append(served, method+" "+pattern)
		return nil
	}))
	for _, route := range served {
		pattern := strings.Fields(route)[1]
		// The tools have a table of their own.
		isOfAnOrg := (strings.HasPrefix(pattern, console) || strings.HasPrefix(pattern, rest)) && pattern != console+"/mcp"
		if !isOfAnOrg || slices.ContainsFunc(rows, func(r row) bool { return r.route == route }) {
			continue
		}
		if status, text := s.send(t, s.member, row{route: route}); status != http.StatusForbidden || strings.Contains(text, other) {
			t.Errorf("%s gives a team HTTP %d, and has no row: add one to pages_test.go", route, status)
		}
	}
	for _, r := range rows {
		if !slices.Contains(served, r.route) {
			t.Errorf("no router has %s", r.route)
		}
	}
}
