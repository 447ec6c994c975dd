package droprules_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/toolsets/droprules"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func noDebug() args {
	return args{"name": "no-debug", "filters": []args{test("severity_text", "equals", "DEBUG")}}
}

func (s site) try(t *testing.T, filters ...args) testenv.Result {
	t.Helper()
	return s.agent.Call(t, "add_drop_rule", args{"name": "trial", "filters": filters})
}

type listed struct {
	Name        string `json:"name"`
	State       string `json:"state"`
	LastFetched string `json:"last_fetched"`
}

func (s site) rules(t *testing.T) []listed {
	t.Helper()
	return testenv.Data[struct {
		Rules []listed `json:"rules"`
	}](t, s.agent.Call(t, "get_drop_rules", args{})).Rules
}

func warnings(t *testing.T, s site) {
	dry := s.try(t, test(service, "equals", "payments"))
	dry.WantNotes(t, "would drop errors: 1 of its 3 lines", "No collector has fetched")
	if first := impactOf(t, dry).Samples[0].Line; first != records()[6].Body {
		t.Errorf("the first sample is %q, and not the error", first)
	}
	s.feed(t)
	if dry := s.try(t, test("severity_text", "equals", "DEBUG")).WantOK(t); len(dry.Warnings) > 0 {
		t.Errorf("a harmless rule has the warnings %q", dry.Warnings)
	}
	s.try(t, test(`attributes["service.name"]`, "equals", "cart")).WantNotes(t, `needs resource.attributes["service.name"]`)
	s.try(t, test(`attributes["http_status"]`, "equals", 204)).WantNotes(t, `as in "http.status"`)
	s.try(t, test(`attributes["detected_level"]`, "equals", "debug")).WantNotes(t, "exists only in Loki")
	s.try(t, test("body", "contains", "never logged")).WantNotes(t, "No line in the window matches")
}

func namesReaders(t *testing.T, s site) {
	instances, err := s.server.Sources.Instances(t.Context(), s.ID)
	must(t, err)
	for name, query := range map[string]string{
		"all of cart":     `sum(count_over_time({service_name="cart"}[$__interval]))`,
		"misses":          `{service_name=~"cart|shop"} != "hit" | logfmt`,
		"a rare message":  `{service_name="cart"} |= "cache is corrupt"`,
		"another service": `{service_name="payments"}`,
		"other streams":   `{k8s_namespace_name="shop-eu"} |= "cache"`,
		"only errors":     `{service_name="cart"} | severity_text="ERROR"`,
	} {
		definition, err := board.Parse(fmt.Appendf(nil, `{"name":%q,"panels":[{"name":"p","queries":[{"telemetry":"logs","expr":%q}]}]}`, name, query))
		must(t, err)
		body, err := definition.Body(nil)
		must(t, err)
		at := dashboard.Place{Org: s.ID, Instance: instances[0]}
		_, err = s.server.Dashboards.Save(t.Context(), s.Operator, at, dashboard.Change{ID: dashboard.NewID(), Body: body})
		must(t, err)
	}
	s.behindRuler(t, `{"status":"success","data":{"groups":[{"name":"shop","rules":[
		{"type":"alerting","name":"CacheMisses","query":"sum(rate({service_name=\"cart\"} |= \"miss\" [5m])) > 1"},
		{"type":"alerting","name":"Panics","query":"count_over_time({service_name=\"payments\"} |= \"panic\" [5m]) > 0"}]}]}}`, nil)
	const ofCart, failures = `{"attr":"service.name","eq":"cart"}`, `{"field":"severity_text","eq":"error"}`
	for _, settings := range []string{
		`{"name":"silence","comparison":"below","threshold":1,"where":[` + ofCart + `]}`,
		`{"name":"errors","threshold":1,"where":[` + ofCart + `,` + failures + `]}`,
		`{"name":"share of errors","measure":"ratio","threshold":0.1,"among":[` + ofCart + `],"where":[` + failures + `]}`,
	} {
		s.watch(t, settings)
	}
	dry := s.try(t, test(service, "equals", "cart"), test("severity_text", "equals", "debug"))
	dry.WantNotes(t, `these dashboards read or may read: `, `"all of cart"`)
	found := impactOf(t, dry)
	wantReaders(t, found.Dashboards, reader{"a rare message", false}, reader{"all of cart", true}, reader{"misses", true})
	wantReaders(t, found.AlertRules, reader{"CacheMisses", true})
	wantReaders(t, found.Watches, reader{"share of errors", true}, reader{"silence", true})
}

// behindRuler gives the site's Loki a ruler with these rules. It fails the requests that fails
// picks, if set.
func (s site) behindRuler(t *testing.T, rules string, fails func(*http.Request) bool) {
	t.Helper()
	proxy := relay.To(t, suite.Get(t).Loki)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/prometheus/api/v1/rules" {
			fmt.Fprint(w, rules)
			return
		}
		if fails != nil && fails(r) {
			http.Error(w, "the querier is away", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	_, err := s.server.Sources.Update(t.Context(), s.Operator, datasource.Change{
		Kind: datasource.Loki, Settings: datasource.Settings{URL: &front.URL}, NoCheck: true,
	})
	must(t, err)
}

func wantReaders(t *testing.T, got []reader, want ...reader) {
	t.Helper()
	slices.SortFunc(got, func(a, b reader) int { return strings.Compare(a.Name, b.Name) })
	if !slices.Equal(got, want) {
		t.Errorf("the readers are %v, want %v", got, want)
	}
}

func refusals(t *testing.T, s site) {
	for phrase, filter := range map[string]args{
		"at least one filter must be equals or contains": test("body", "not_equals", "x"),
		`filters[0].key: "status" is not a key`:          test("status", "equals", "x"),
		`filters[0].operator is "matches"`:               test("body", "matches", "x"),
		"filters[0].value must be text of 1":             test("body", "contains", ""),
		"filters[0].value must be text":                  test("body", "equals", []string{"a"}),
		"it can only be and":                             {"key": "body", "value": "x", "conjunction": "or"},
		`has no field "op"`:                              {"key": "body", "value": "x", "op": "not_equals"},
	} {
		s.try(t, filter).WantError(t, fault.InvalidArgument, phrase)
	}
	arguments := noDebug()
	arguments["expires"] = "2001-01-01"
	s.agent.Call(t, "add_drop_rule", arguments).WantError(t, fault.InvalidArgument, "already passed")
	arguments["expires"], arguments["start"] = "1d", "-14d"
	s.agent.Call(t, "add_drop_rule", arguments).WantError(t, fault.TooExpensive, "the most is 7d")
	blind := s.Agent(t, token.Spec{Scopes: []principal.Scope{principal.DropRulesWrite}})
	blind.Call(t, "add_drop_rule", noDebug()).WantError(t, fault.Forbidden, "telemetry:read")
}

func life(t *testing.T, s site) {
	var names []string
	for _, listing := range s.agent.List(t) {
		names = append(names, listing.Name)
	}
	if !slices.Contains(names, "get_log_volume") || !slices.Contains(names, "get_drop_rules") {
		t.Errorf("the default list is %v", names)
	}
	first, second := s.agent.Call(t, "add_drop_rule", noDebug()), s.agent.Call(t, "add_drop_rule", noDebug())
	if feed := s.feed(t); feed == nil || len(feed) > 0 {
		t.Fatalf("after a dry run the feed is %q", feed)
	}
	s.apply(t, "add_drop_rule", noDebug(), first).WantOK(t)
	s.apply(t, "add_drop_rule", noDebug(), second).WantError(t, fault.Conflict, "no longer", "already a drop rule")
	// The feed has been fetched, but not since the rule was added.
	if rules := s.rules(t); !slices.Equal(rules, []listed{{"no-debug", "active", "never"}}) {
		t.Errorf("the rules are %v", rules)
	}
	s.feed(t)
	if at, err := time.Parse(time.RFC3339, s.rules(t)[0].LastFetched); err != nil || time.Since(at).Abs() > 10*time.Minute {
		t.Errorf("after a fetch the rules are %v", s.rules(t))
	}
	for _, declared := range droprules.Set().Tools {
		result := s.agent.Call(t, declared.Name, declared.ExampleArguments)
		if declared.Name == "add_drop_rule" {
			result.WantError(t, fault.Conflict, `"no-debug"`)
		} else {
			result.WantOK(t)
		}
	}

	stale, admin := s.agent.Call(t, "delete_drop_rule", args{"name": "NO-DEBUG"}), s.Member(t, person.RoleAdmin)
	page := html.UnescapeString(admin.Get(t, "/o/"+s.Slug+"/drop-rules").Body)
	for _, phrase := range []string{`severity_text equals "DEBUG"`, "<td>alloy</td>", s.Slug + "/instances/default/drop-conditions"} {
		if !strings.Contains(page, phrase) {
			t.Errorf("the console's page lacks %q", phrase)
		}
	}
	stored, err := s.server.DropRules.List(t.Context(), s.ID, nil)
	must(t, err)
	admin.Post(t, "/o/"+s.Slug+"/drop-rules/delete", url.Values{"id": {stored[0].ID.String()}})
	s.agent.Call(t, "add_drop_rule", droprules.Set().Tools[1].ExampleArguments).WantOK(t)
	testenv.Decode[args](t, s.Script(t).Send(t, http.MethodPost, "/drop-rules", noDebug()), http.StatusCreated)
	s.apply(t, "delete_drop_rule", args{"name": "NO-DEBUG"}, stale).WantError(t, fault.Conflict, "no longer", "replaced")
	s.agent.Call(t, "delete_drop_rule", args{"name": "no-debgu"}).WantError(t, fault.NotFound, `Did you mean "no-debug"`)
}

func expiry(t *testing.T, s site) {
	arguments := noDebug()
	arguments["expires"] = "2h"
	s.write(t, "add_drop_rule", arguments)
	for hours, want := range []int{1, 1, 0} {
		if feed := s.feed(t); len(feed) != want {
			t.Errorf("after %d hours the feed is %q", hours, feed)
		}
		s.exec(t, "UPDATE drop_rules SET expires_at = expires_at - interval '1 hour' WHERE org_id = $1")
	}
	if rules := s.rules(t); len(rules) != 1 || rules[0].State != "expired" {
		t.Errorf("the rules are %v", rules)
	}
	s.write(t, "add_drop_rule", noDebug())
	if rules := s.rules(t); !slices.Equal(rules, []listed{{"no-debug", "active", "never"}}) {
		t.Errorf("the rules are %v", rules)
	}
}

func feedAccess(t *testing.T, s site) {
	s.Add(t, "staging", datasource.Loki, datasource.Settings{URL: new(suite.Get(t).Loki)})
	s.write(t, "add_drop_rule", noDebug())
	limited := s.Agent(t, token.Spec{Scopes: []principal.Scope{principal.DropRulesSync}, Instances: []string{"staging"}})
	if feed := testenv.Decode[[]string](t, s.fetch(t, limited, "staging"), http.StatusOK); len(feed) > 0 {
		t.Errorf("another instance's feed is %q", feed)
	}
	testenv.Decode[args](t, s.fetch(t, limited, "default"), http.StatusForbidden)
	testenv.Decode[args](t, s.fetch(t, s.agent, "default"), http.StatusForbidden)
	// An empty list would make a collector forget its rules.
	testenv.Decode[args](t, s.fetch(t, s.fetching, "defualt"), http.StatusNotFound)
	if rules := s.rules(t); rules[0].LastFetched != "never" {
		t.Errorf("the rules are %v", rules)
	}
}

func approval(t *testing.T, s site) {
	script := s.Script(t)
	made := testenv.Decode[args](t, script.Send(t, http.MethodPost, "/drop-rules", noDebug()), http.StatusCreated)
	owner := s.Member(t, person.RoleOwner).Principal()
	must(t, s.server.Plans.SetPolicy(t.Context(), owner, plan.Policy{principal.DropRulesWrite: true}))
	other := args{"name": "other", "filters": []args{test("body", "contains", "x")}}
	testenv.Decode[args](t, script.Send(t, http.MethodPost, "/drop-rules", other), http.StatusForbidden)
	testenv.Decode[args](t, script.Send(t, http.MethodDelete, fmt.Sprint("/drop-rules/", made["id"]), nil), http.StatusForbidden)
	if feed := s.feed(t); !slices.Equal(feed, []string{fmt.Sprint(made["condition"])}) {
		t.Errorf("the feed is %q", feed)
	}
}
