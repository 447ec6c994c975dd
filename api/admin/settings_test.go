package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/token"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// column lists one field of every item at a path.
func column(t *testing.T, script testenv.Script, path, field string) (values []string) {
	t.Helper()
	for _, item := range testenv.Decode[list[args]](t, script.Send(t, "GET", path, nil), 200).Items {
		values = append(values, fmt.Sprint(item[field]))
	}
	return values
}

func managesInstances(t *testing.T, shared *testenv.Server) {
	script := shared.NewOrg(t).Script(t)
	expect(t, script.Send(t, "POST", "/instances", args{"name": "prod"}), 201)
	refused(t, script.Send(t, "POST", "/instances", args{"name": "PROD"}), 409, "conflict", "already exists")
	refused(t, script.Send(t, "DELETE", "/instances/default", nil), 409, "conflict", "is the default")
	refused(t, script.Send(t, "PATCH", "/instances/default", args{"default": false}), 400, "invalid_argument", "must be true")
	expect(t, script.Send(t, "PATCH", "/instances/prod", args{"default": true}), 200)
	expect(t, script.Send(t, "DELETE", "/instances/default", nil), 204)
	same(t, "the list", string(script.Send(t, "GET", "/instances/", nil).Body),
		`{"items":[{"name":"prod","default":true,"kinds":[]}],"next":null}`+"\n")
	refused(t, script.Send(t, "GET", "/instances/default", nil), 404, "not_found", `no instance "default"`)
}

// guardedPrometheus answers queries that carry the current token, and repeats the header of those that do not.
func guardedPrometheus(t *testing.T, current *atomic.Pointer[string]) string {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization"); sent != "Bearer "+*current.Load() || r.Header.Get("X-Scope-OrgID") != "tenant-seven" {
			http.Error(w, "not for "+strings.TrimPrefix(sent, "Bearer "), http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}`)
	}))
	t.Cleanup(backend.Close)
	return backend.URL
}

func managesDatasources(t *testing.T, shared *testenv.Server) {
	script := shared.NewOrg(t).Script(t)
	var current atomic.Pointer[string]
	current.Store(new("first-s3cret"))
	send := func(method, path string, body any) testenv.Response {
		response := script.Send(t, method, path, body)
		if text := string(response.Body); strings.Contains(text, "s3cret") || strings.Contains(text, "tenant-seven") {
			t.Errorf("%s %s shows a secret: %s", method, path, text)
		}
		return response
	}
	source := args{
		"kind": "mimir", "url": guardedPrometheus(t, &current) + "/api/v1", "instance": "prod",
		"secret": "wrong-s3cret", "headers": args{"X-Scope-OrgID": "tenant-seven"},
	}
	refused(t, send("POST", "/datasources", source), 422, "upstream", "401")
	same(t, "after a failed check", column(t, script, "/datasources", "id"), nil)

	source["secret"] = "first-s3cret"
	added := testenv.Decode[args](t, send("POST", "/datasources", source), 201)
	same(t, "added", fmt.Sprint([]any{added["kind"], added["instance"], added["auth"], added["header_names"], added["checked"] != nil}),
		"[prometheus prod bearer [X-Scope-Orgid] true]")
	refused(t, send("POST", "/datasources", source), 409, "conflict", "already has")
	expect(t, send("POST", "/datasources", args{"kind": "loki", "url": "loki.test", "no_check": true}), 201)
	same(t, "by instance", column(t, script, "/datasources?instance=prod", "kind"), []string{"prometheus"})
	same(t, "by kind", column(t, script, "/datasources?kind=loki", "instance"), []string{"default"})

	path := fmt.Sprint("/datasources/", added["id"])
	current.Store(new("second-s3cret"))
	failed := testenv.Decode[args](t, send("POST", path+"/check", nil), 200)
	if failed["ok"] != false || !strings.Contains(fmt.Sprint(failed["message"]), "401") {
		t.Errorf("the check of a stale secret gave %v", failed)
	}
	refused(t, send("PATCH", path, args{"url": "elsewhere.test"}), 400, "invalid_argument", "never sent to a new URL")
	expect(t, send("PATCH", path, args{"secret": "second-s3cret"}), 200)
	same(t, "the check", testenv.Decode[args](t, send("POST", path+"/check", nil), 200)["ok"], true)
	expect(t, send("GET", "/audit", nil), 200)
	expect(t, send("DELETE", path, nil), 204)
	refused(t, send("GET", path, nil), 404, "not_found", "no datasource")
}

func managesTokens(t *testing.T, shared *testenv.Server) {
	script := shared.NewOrg(t).Script(t)
	type shown struct {
		ID         string     `json:"id"`
		Token      string     `json:"token"`
		State      string     `json:"state"`
		Scopes     []string   `json:"scopes"`
		Instances  []string   `json:"instances"`
		ExpiresAt  time.Time  `json:"expires_at"`
		LastUsedAt *time.Time `json:"last_used_at"`
	}
	const name = "ci/deploy 100%"
	path := "/tokens/" + url.PathEscape(name)
	read := func(path string) shown { return testenv.Decode[shown](t, script.Send(t, "GET", path, nil), 200) }
	spec := args{"name": name, "scopes": "telemetry:read, code:run", "instances": []string{"default"}, "expires": "2199-03-31"}
	made := testenv.Decode[shown](t, script.Send(t, "POST", "/tokens", spec), 201)
	same(t, "the token", read(path), shown{
		ID: made.ID, State: "live", Scopes: []string{"telemetry:read", "code:run"}, Instances: []string{"default"},
		ExpiresAt: time.Date(2199, 3, 31, 0, 0, 0, 0, time.UTC),
	})
	refused(t, script.Send(t, "POST", "/tokens", spec), 409, "conflict", "already a token")
	refused(t, script.Send(t, "POST", "/tokens", args{"name": "x", "scopes": []string{}}), 400, "invalid_argument", "scopes is empty")
	refused(t, script.Send(t, "POST", "/tokens", args{"name": "x", "instances": []string{}}), 400, "invalid_argument", "instances is empty")
	refused(t, script.Send(t, "POST", "/tokens", args{"name": "x", "expires": "soon"}), 400, "invalid_argument", `"soon"`)
	refused(t, script.Send(t, "POST", "/tokens", args{"name": "x", "expires": "6m"}), 400, "invalid_argument", "minutes or months")

	agent := &testenv.Agent{URL: shared.URL + "/mcp", Token: made.Token}
	agent.List(t)
	testenv.Eventually(t, time.Minute, "its use shows", func() bool { return read(path).LastUsedAt != nil })

	expect(t, script.Send(t, "DELETE", path, nil), 204)
	if response, err := agent.Post(t.Context(), testenv.RPC("tools/list", args{})); err != nil || response.Status != 401 {
		t.Errorf("a revoked token got HTTP %d, %v", response.Status, err)
	}
	expect(t, script.Send(t, "POST", "/tokens", spec), 201)
	expect(t, script.Send(t, "DELETE", "/tokens/"+made.ID, nil), 204)
	same(t, "the old and its namesake", []string{read("/tokens/" + made.ID).State, read(path).State}, []string{"revoked", "live"})
}

func pagesWhileDeleting(t *testing.T, shared *testenv.Server) {
	script := shared.NewOrg(t).Script(t)
	names := []string{"e1", "e2", "e3", "e4", "e5"}
	for _, name := range names {
		expect(t, script.Send(t, "POST", "/instances", args{"name": name}), 201)
	}
	var seen []string
	for cursor := new(""); cursor != nil; {
		page := testenv.Decode[list[args]](t, script.Send(t, "GET", "/instances?limit=2&cursor="+*cursor, nil), 200)
		for _, item := range page.Items {
			if name := fmt.Sprint(item["name"]); name != "default" {
				seen = append(seen, name)
				expect(t, script.Send(t, "DELETE", "/instances/"+name, nil), 204)
			}
		}
		cursor = page.Next
	}
	same(t, "listed", seen, names)
}

func managesLimits(t *testing.T, shared *testenv.Server) {
	org := shared.NewOrg(t)
	script, agent := org.Script(t), org.Agent(t, token.Spec{})
	of := func(rate, burst, slots int32) limit.Limits {
		return limit.Limits{CallsPerMinute: rate, Burst: burst, Concurrency: slots}
	}
	inForce := func(method string, body any) limit.Limits {
		return testenv.Decode[limit.Limits](t, script.Send(t, method, "/limits", body), 200)
	}
	org.SetLimits(t, of(100, 50, 8))
	refused(t, script.Send(t, "PATCH", "/limits", args{"burst": 51}), 403, "forbidden", "at most 50")
	refused(t, script.Send(t, "PATCH", "/limits", args{"burst": 0}), 400, "invalid_argument", "1 or more")
	refused(t, script.Send(t, "PATCH", "/limits", args{"burst": 1 << 40}), 400, "invalid_argument", "burst must be a whole number")
	refused(t, script.Send(t, "PATCH", "/limits", args{"egress_allow": []string{"10.0.0.0/8"}}), 400, "invalid_argument", "no field")

	same(t, "lowered", inForce("PATCH", args{"calls_per_minute": 1, "burst": 2}), of(1, 2, 8))
	first, second := agent.Call(t, "list_datasources", nil), agent.Call(t, "list_datasources", nil)
	same(t, "refused", []bool{first.Error != nil, second.Error != nil}, []bool{false, true})

	org.SetLimits(t, of(200, 1, 16))
	same(t, "under a new ceiling", inForce("GET", nil), of(1, 1, 16))
	same(t, "restored", inForce("DELETE", nil), of(200, 1, 16))
	org.SetLimits(t, of(300, 60, 4))
	same(t, "following the ceiling again", inForce("GET", nil), of(300, 60, 4))
}

func managesPatterns(t *testing.T, shared *testenv.Server) {
	org := shared.NewOrg(t)
	script := org.Script(t)
	const pattern = `card/\d+ ?&`
	expect(t, script.Send(t, "POST", "/mask-patterns", args{"pattern": pattern}), 201)
	refused(t, script.Send(t, "POST", "/mask-patterns", args{"pattern": "(a"}), 400, "invalid_argument", "not valid RE2")
	if stored, err := shared.Orgs.MaskPatterns(t.Context(), org.ID); err != nil || !slices.Equal(stored, []string{pattern}) {
		t.Errorf("stored %q, %v", stored, err)
	}
	same(t, "listed", column(t, script, "/mask-patterns", "pattern"), []string{pattern})
	expect(t, script.Send(t, "DELETE", "/mask-patterns?pattern="+url.QueryEscape(pattern), nil), 204)
	same(t, "left", string(script.Send(t, "GET", "/mask-patterns", nil).Body), `{"items":[],"next":null}`+"\n")
}
