package mcp_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

type args = testenv.Args

const modern = "2026-07-28"

// everyKind names backends that are never dialled.
var everyKind = testenv.Sources{
	datasource.Prometheus: "http://backend.test", datasource.Loki: "http://backend.test",
	datasource.Tempo: "http://backend.test", datasource.OpenNebula: "http://ana:hunter2@backend.test",
}

func post(t *testing.T, agent testenv.Agent, header http.Header, body []byte) testenv.Response {
	t.Helper()
	agent.Header = header
	response, err := agent.Post(t.Context(), body)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func postModern(t *testing.T, agent *testenv.Agent, method, name string, params args) testenv.Response {
	t.Helper()
	params["_meta"] = args{"io.modelcontextprotocol/protocolVersion": modern, "io.modelcontextprotocol/clientCapabilities": args{}}
	return post(t, *agent, http.Header{"Mcp-Protocol-Version": {modern}, "Mcp-Method": {method}, "Mcp-Name": {name}}, testenv.RPC(method, params))
}

func names(listings []testenv.Listing) (all []string) {
	for _, listing := range listings {
		all = append(all, listing.Name)
	}
	return all
}

func TestBothErasOpenWithInstructionsAndNoSession(t *testing.T) {
	t.Parallel()
	agent := testenv.Start(t).Agent(t, testenv.Sources{datasource.Loki: "http://backend.test"})
	hello := args{"protocolVersion": "2025-06-18", "capabilities": args{}, "clientInfo": args{"name": "test", "version": "1"}}
	for _, response := range []testenv.Response{
		post(t, *agent, nil, testenv.RPC("initialize", hello)), postModern(t, agent, "server/discover", "", args{}),
	} {
		said := testenv.RPCResult[struct {
			Instructions string `json:"instructions"`
		}](t, response).Instructions
		if !strings.Contains(said, "loki_query_range") || strings.Contains(said, "prometheus_") || response.Header.Get("Mcp-Session-Id") != "" {
			t.Errorf("opened with %v: %s", response.Header, said)
		}
	}
	stale := http.Header{"Mcp-Session-Id": {"from-another-server"}}
	testenv.ReadResult(t, post(t, *agent, stale, testenv.CallBody("list_datasources", nil))).WantOK(t)
	testenv.ReadResult(t, postModern(t, agent, "tools/call", "list_datasources", args{"name": "list_datasources"})).WantOK(t)
	if list := string(postModern(t, agent, "tools/list", "", args{}).Body); !strings.Contains(list, `"cacheScope":"private"`) || !strings.Contains(list, `"ttlMs":`) {
		t.Errorf("the list has no cache hints: %.300s", list)
	}
}

func TestTheBodyAndNeverAHeaderDecidesTheTool(t *testing.T) {
	t.Parallel()
	agent := testenv.Start(t).NewOrg(t).Agent(t, token.Spec{Scopes: []principal.Scope{principal.InfraRead}})
	legacy := post(t, *agent, http.Header{"Mcp-Name": {"list_datasources"}}, testenv.CallBody("loki_labels", nil))
	testenv.ReadResult(t, legacy).WantError(t, "forbidden", "telemetry:read")
	if mismatch := postModern(t, agent, "tools/call", "list_datasources", args{"name": "loki_labels"}); mismatch.Status != http.StatusBadRequest {
		t.Errorf("got %d %s", mismatch.Status, mismatch.Body)
	}
}

func TestAListHoldsWhatScopesDatasourcesAndToolsetsAllow(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	full, logsOnly := server.Agent(t, everyKind), server.Agent(t, testenv.Sources{datasource.Loki: "http://backend.test"})
	infra := full.Org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.InfraRead}})
	for name, test := range map[string]struct {
		agent        *testenv.Agent
		shown, other string
	}{
		"default":     {full, "find_tools prometheus_query loki_labels get_trace get_vm", "prometheus_series get_storage prometheus_instant_query"},
		"all":         {full.With("toolsets=all"), "find_tools prometheus_series get_storage", "prometheus_instant_query runner"},
		"chosen":      {full.With("toolsets=Infra,+metrics"), "prometheus_series get_storage", "find_tools loki_labels"},
		"datasources": {logsOnly.With("toolsets=all"), "loki_labels", "prometheus_query get_trace get_vm"},
		"scopes":      {infra.With("toolsets=all"), "get_vm list_datasources", "prometheus_query loki_labels"},
	} {
		listed := names(test.agent.List(t))
		for _, tool := range strings.Fields(test.shown + " " + test.other) {
			if want := slices.Contains(strings.Fields(test.shown), tool); slices.Contains(listed, tool) != want {
				t.Errorf("%s: %s should be listed: %t; got %v", name, tool, want, listed)
			}
		}
		if again := names(test.agent.List(t)); !slices.Equal(listed, again) {
			t.Errorf("%s: the order changed", name)
		}
	}
	// It is not listed, yet it runs: as far as its backend's name.
	full.Call(t, "get_storage", nil).WantError(t, "upstream", "does not resolve")
}

func TestABadRequestIsExplainedAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	agent := testenv.Start(t).Agent(t, nil)
	call := string(testenv.CallBody("list_datasources", nil))
	for _, test := range []struct {
		query, body string
		header      http.Header
		status      int
		phrase      string
	}{
		{body: "", status: 400, phrase: "not valid json"},
		{body: call[:20], status: 400, phrase: "not valid json"},
		{body: "[" + call + "]", status: 400, phrase: "batches"},
		{body: `{"a":` + strings.Repeat("[", 64), status: 400, phrase: "64 levels"},
		{body: call + strings.Repeat(" ", 1<<20), status: 413, phrase: "1 MiB"},
		{body: call, header: http.Header{"Content-Type": {"text/plain"}}, status: 400, phrase: "application/json"},
		{body: call, header: http.Header{"Origin": {"https://evil.test"}}, status: 403, phrase: "origin"},
		{body: call, header: http.Header{"Origin": {"http://localhost:1"}}, status: 403, phrase: "origin"},
		{body: call, header: http.Header{"Host": {"evil.test"}}, status: 403, phrase: "Host"},
		{body: call, query: "toolsets=logz", status: 400, phrase: "logs"},
		{body: call, query: "max_bytes=lots", status: 400, phrase: "max_bytes"},
		{body: call, query: "schemas=yes", status: 400, phrase: "schemas must be full"},
		{body: string(testenv.RPC("tools/dance", args{})), status: 200, phrase: "-32601"},
		{body: string(testenv.CallBody("list_datasource", nil)), status: 200, phrase: `Did you mean \"list_datasources\"`},
		{body: string(testenv.CallBody("runner", nil)), status: 200, phrase: "-32602"},
		{body: string(testenv.CallBody("find_tools", args{"query": strings.Repeat(`"[{`, 100)})), status: 200, phrase: `"structuredContent":{"data"`},
		{body: strings.Replace(call, `"id":1`, `"id":"\"content\":[]"`, 1), status: 200, phrase: `"id":"\"content\":[]"`},
	} {
		response := post(t, *agent.With(test.query), test.header, []byte(test.body))
		if response.Status != test.status || !strings.Contains(string(response.Body), test.phrase) {
			t.Errorf("%.60s %s %v: got %d %.300s", test.body, test.query, test.header, response.Status, response.Body)
		}
	}
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		if response, err := testenv.Send(t.Context(), method, agent.URL, nil, nil); response.Status != http.StatusMethodNotAllowed {
			t.Errorf("%s: got %d, %v", method, response.Status, err)
		}
	}
	bearer := http.Header{"Authorization": {"Bearer " + agent.Token}}
	if response, err := testenv.Send(t.Context(), http.MethodHead, agent.URL, bearer, nil); response.Status != http.StatusMethodNotAllowed {
		t.Errorf("HEAD with a token: got %d, %v", response.Status, err)
	}
	own := http.Header{"Origin": {strings.TrimSuffix(agent.URL, "/mcp")}}
	testenv.ReadResult(t, post(t, *agent, own, []byte(call))).WantOK(t)
}

func TestOnlyALiveTokenOfTheNamedOrganisationGetsIn(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	agent, other := server.Agent(t, nil), server.NewOrg(t)
	call := testenv.CallBody("list_datasources", nil)
	for _, test := range []struct {
		path, authorization string
		status              int
	}{
		{"/mcp?access_token=" + agent.Token, "", 401},
		{"/mcp", "Basic " + agent.Token, 401},
		{"/mcp", "Bearer " + agent.Token[:40], 401},
		{"/mcp", "Bearer " + token.Mint(token.Prefix), 401},
		{"/o/" + other.Slug + "/mcp", "Bearer " + agent.Token, 403},
		{"/o/nobody/mcp", "Bearer " + agent.Token, 403},
		{"/o/" + agent.Org.Slug + "/mcp", "Bearer " + agent.Token, 200},
		{"/mcp/", `bearer  "Bearer ` + agent.Token + `"`, 200},
	} {
		response := post(t, testenv.Agent{URL: server.URL + test.path}, http.Header{"Authorization": {test.authorization}}, call)
		if challenged := strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Bearer "); response.Status != test.status || challenged != (test.status == 401) {
			t.Errorf("%s with %q: got %d %s", test.path, test.authorization, response.Status, response.Body)
		}
	}

	testenv.Eventually(t, testenv.Patience, "guessing is throttled", func() bool {
		return post(t, testenv.Agent{URL: agent.URL, Token: token.Mint(token.Prefix)}, nil, call).Status == http.StatusTooManyRequests
	})
	other.Agent(t, token.Spec{}).Call(t, "list_datasources", nil).WantOK(t) // from the same address, and not cached
}
