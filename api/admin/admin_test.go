package admin_test

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

type (
	args           = testenv.Args
	list[Item any] struct {
		Items []Item  `json:"items"`
		Next  *string `json:"next"`
	}
)

// TestTheAPI shares one server among the behaviours, each of which makes its own organisation.
func TestTheAPI(t *testing.T) {
	t.Parallel()
	shared := testenv.Start(t)
	for name, behaviour := range map[string]func(*testing.T, *testenv.Server){
		"takes only an admin token for the whole organisation": takesOnlyAnAdminToken,
		"names the cause of an error and repeats no secret":    namesCausesWithoutSecrets,
		"describes itself in public with no page of scripts":   describesItself,
		"manages instances":                            managesInstances,
		"checks, changes and removes a datasource":     managesDatasources,
		"makes and revokes tokens":                     managesTokens,
		"misses nothing when a listed page is deleted": pagesWhileDeleting,
		"lowers limits but never past the operator's":  managesLimits,
		"manages members, but no owner":                managesMembers,
		"lists and disconnects apps":                   managesApps,
		"exports every setting and no secret":          exportsEverySetting,
		"manages masking patterns":                     managesPatterns,
		"filters, pages and exports the audit log":     servesTheAuditLog,
		"counts each call once in usage":               servesUsage,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			behaviour(t, shared)
		})
	}
}

// refused checks the one shape of errors, and that the cause holds some words.
func refused(t *testing.T, response testenv.Response, status int, code, words string) {
	t.Helper()
	body := testenv.Decode[map[string]string](t, response, status)
	if body["error"] != code || !strings.Contains(body["error_description"], words) || response.Header.Get("Content-Type") != "application/json" {
		t.Errorf("got %s (%s), want %s with %q", response.Body, response.Header.Get("Content-Type"), code, words)
	}
}

func expect(t *testing.T, response testenv.Response, status int) {
	t.Helper()
	testenv.Decode[args](t, response, status)
}

func takesOnlyAnAdminToken(t *testing.T, shared *testenv.Server) {
	org := shared.NewOrg(t)
	script := org.Script(t)
	with := func(text string) testenv.Response {
		return testenv.Script{URL: script.URL, Token: text}.Send(t, "GET", "/tokens", nil)
	}
	expect(t, with(script.Token), 200)
	refused(t, with(token.Mint(token.Prefix)), 401, "invalid_token", "does not know")
	refused(t, with(org.Agent(t, token.Spec{}).Token), 403, "forbidden", "scope admin")
	narrow := token.Spec{Scopes: []principal.Scope{principal.Admin}, Instances: []string{"default"}}
	refused(t, with(org.Agent(t, narrow).Token), 403, "forbidden", "limited to some instances")
}

func namesCausesWithoutSecrets(t *testing.T, shared *testenv.Server) {
	script := shared.NewOrg(t).Script(t)
	const secret = "hunter2zebra"
	for body, cause := range map[string]string{
		``:                                   "body is required",
		`kind=loki&secret=` + secret:         "not JSON",
		`{"kind":"loki","secret":"` + secret: "not JSON",
		`["` + secret + `"]`:                 "must be a JSON object",
		`{"secret":["` + secret + `"]}`:      "secret must be a string",
		`{"secret":"` + secret + `","secret":"b"}`:                                          `given twice, at field "secret"`,
		`{"password":"` + secret + `"}`:                                                     `no field "password"; the fields are kind, url, instance, tunnel, auth, secret`,
		`{"headers":"X-Key: ` + secret + `"}`:                                               "headers must be an object",
		`{"headers":{"X-Key: ` + secret + `":1}}`:                                           "headers must hold only strings",
		`{"no_check":"` + secret + `"}`:                                                     "no_check must be true or false",
		`{"oauth_scopes":7,"secret":"` + secret + `"}`:                                      "oauth_scopes must be a list",
		`{"url":"loki.test","secret":"` + secret + `"}`:                                     "kind",
		`{"kind":"loki","secret":"` + secret + `"}`:                                         "URL is empty",
		`{"kind":"loki","url":"http://u:` + secret + `@[bad"}`:                              "URL is not of the form",
		`{"kind":"loki","url":"loki.test","auth":"Bearer ` + secret + `"}`:                  "auth is not one of",
		`{"kind":"loki","url":"loki.test","auth":"basic","secret":"` + secret + `"}`:        "user:password",
		`{"kind":"loki","url":"loki.test","headers":{"X-Key: ` + secret + `":""}}`:          "header's name",
		`{"kind":"loki","url":"loki.test","client_cert":"x","client_key":"` + secret + `"}`: "PEM pair",
	} {
		response := script.Send(t, "POST", "/datasources", body)
		refused(t, response, 400, "invalid_argument", cause)
		if strings.Contains(string(response.Body), secret) {
			t.Errorf("the reply to %s repeats the secret: %s", body, response.Body)
		}
	}
	byText := script.Send(t, "DELETE", "/tokens/"+script.Token, nil)
	refused(t, byText, 404, "not_found", `"[masked]"`)
	refused(t, script.Send(t, "POST", "/tokens", strings.Repeat(" ", 1<<20+1)), 413, "invalid_argument", "too large")
	refused(t, script.Send(t, "GET", "/audit?limit=many", nil), 400, "invalid_argument", "limit: invalid integer")
	refused(t, script.Send(t, "GET", "/audit?tool=x", nil), 400, "invalid_argument", "tool: unknown query parameter")
	refused(t, script.Send(t, "GET", "/tokens?cursor=abcd", nil), 400, "invalid_argument", "cursor")
	refused(t, script.Send(t, "GET", "/widgets", nil), 404, "not_found", "nothing at this path")
	refused(t, script.Send(t, "PUT", "/tokens/", nil), 405, "method_not_allowed", "GET, POST")
}

func describesItself(t *testing.T, shared *testenv.Server) {
	get := func(path string) testenv.Response {
		response, err := testenv.Send(t.Context(), "GET", shared.URL+"/api/v1"+path, http.Header{"Accept": {"text/html"}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return response
	}
	document := testenv.Decode[struct {
		Paths      map[string]map[string]args `json:"paths"`
		Components struct {
			Schemas map[string]struct {
				Properties map[string]args `json:"properties"`
			} `json:"schemas"`
		} `json:"components"`
	}](t, get("/openapi.json"), 200)
	schemas := document.Components.Schemas
	if document.Paths["/api/v1/orgs/{org}/datasources"]["post"]["requestBody"] == nil || schemas["NewSource"].Properties["secret"] == nil {
		t.Errorf("adding a datasource is not described: %v", schemas["NewSource"])
	}
	if schemas["Failure"].Properties["error_description"] == nil || schemas["Entry"].Properties["arguments"]["type"] != "object" {
		t.Errorf("errors or audit entries are described wrongly: %v %v", schemas["Failure"], schemas["Entry"])
	}
	refused(t, get("/docs"), 404, "not_found", "nothing")
}

func TestRequestsAreRateLimitedApartFromCallsAndFromOtherOrganisations(t *testing.T) {
	t.Parallel()
	own := testenv.Start(t, func(config *server.Config) {
		config.RESTLimits = limit.Limits{CallsPerMinute: 1, Burst: 6, Concurrency: 4}
	})
	org := own.NewOrg(t)
	script, agent := org.Script(t), org.Agent(t, token.Spec{})
	for range 10 {
		expect(t, testenv.Script{URL: script.URL, Token: agent.Token}.Send(t, "GET", "/limits", nil), 403)
	}
	for range 3 { // a token has half of the burst
		expect(t, script.Send(t, "GET", "/limits", nil), 200)
	}
	over := script.Send(t, "GET", "/limits", nil)
	refused(t, over, 429, "rate_limited", "over its limit")
	if wait, _ := strconv.Atoi(over.Header.Get("Retry-After")); wait < 1 || wait > 60 {
		t.Errorf("Retry-After is %q", over.Header.Get("Retry-After"))
	}
	expect(t, own.NewOrg(t).Script(t).Send(t, "GET", "/limits", nil), 200)
	if result := agent.Call(t, "list_datasources", nil); result.Error != nil {
		t.Errorf("a tool call was refused too: %s", result.Text)
	}
}
