package oauth_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/token"
)

// webClient is an MCP client that runs in a page. Each of its requests needs CORS, and most need a preflight.
const webClient = `<!doctype html><title>App</title><script>
const version = {'MCP-Protocol-Version': '2025-11-25'}, json = {'Content-Type': 'application/json'}
const read = async (address, options) => (await fetch(address, options)).json()
const call = (endpoint, headers, options) => fetch(endpoint, {
	method: 'POST', headers: {...version, ...json, 'Mcp-Name': 'list_datasources', ...headers}, ...options,
	body: JSON.stringify({jsonrpc: '2.0', id: 1, method: 'tools/call', params: {name: 'list_datasources'}}),
})
const outcome = request => request.then(reply => 'HTTP ' + reply.status, () => 'blocked')

async function signIn(endpoint, challenge) {
	const metadata = (await call(endpoint)).headers.get('WWW-Authenticate').match(/resource_metadata="(.*?)"/)[1]
	const resource = await read(metadata, {headers: version})
	const server = await read(resource.authorization_servers[0] + '/.well-known/oauth-authorization-server', {headers: version})
	const {client_id} = await read(server.registration_endpoint,
		{method: 'POST', headers: json, body: JSON.stringify({redirect_uris: [location.origin + '/']})})
	const request = {client_id, redirect_uri: location.origin + '/', resource: resource.resource}
	sessionStorage.flow = JSON.stringify({server, request})
	return server.authorization_endpoint + '?' +
		new URLSearchParams({...request, response_type: 'code', code_challenge: challenge, code_challenge_method: 'S256'})
}

async function finish(code_verifier) {
	const {server, request} = JSON.parse(sessionStorage.flow), code = new URLSearchParams(location.search).get('code')
	const tokens = await read(server.token_endpoint,
		{method: 'POST', body: new URLSearchParams({...request, grant_type: 'authorization_code', code, code_verifier})})
	return (await call(request.resource, {Authorization: 'Bearer ' + tokens.access_token})).text()
}
</script>`

func startWebClient(t *testing.T) string {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, webClient) }))
	t.Cleanup(app.Close)
	return app.URL
}

func TestOnlyAPageOfAnAllowedOriginSignsInAndCallsTools(t *testing.T) {
	t.Parallel()
	allowed, unlisted := startWebClient(t), startWebClient(t)
	s := testenv.Start(t, func(config *server.Config) { config.AllowedOrigins = []string{allowed} })
	org, verifier := s.NewOrg(t), oauth2.GenerateVerifier()
	endpoint := s.URL + "/o/" + org.Slug + "/mcp"
	tab := browser.Start(t).Tab(t)
	tab.Adopt(s.URL, org.Member(t, person.RoleOwner).Cookies(t))
	eval := func(format string, values ...any) string {
		return browser.Eval[string](tab, fmt.Sprintf(format, values...))
	}

	tab.Go(allowed)
	tab.Go(eval("signIn(%q, %q)", endpoint, oauth2.S256ChallengeFromVerifier(verifier)))
	tab.Submit("Allow")
	if reply := eval("finish(%q)", verifier); !strings.Contains(reply, `"structuredContent":{"data"`) {
		t.Errorf("the call gave %s", reply)
	}

	bearer := fmt.Sprintf("{Authorization: 'Bearer %s'}", org.Agent(t, token.Spec{}).Token)
	for _, test := range []struct{ page, request, want string }{
		{allowed, fmt.Sprintf("call(%q, %s)", s.URL+"/mcp", bearer), "HTTP 200"},
		{allowed, fmt.Sprintf("fetch(%q, {headers: %s})", endpoint, bearer), "HTTP 405"},
		{allowed, fmt.Sprintf("call(%q, %s, {credentials: 'include'})", endpoint, bearer), "blocked"},
		{allowed, fmt.Sprintf("fetch(%q, {headers: %s})", s.URL+"/api/v1/orgs/"+org.Slug+"/tokens", bearer), "blocked"},
		{allowed, fmt.Sprintf("fetch(%q, {credentials: 'include'})", s.URL+"/o/"+org.Slug), "blocked"},
		{unlisted, fmt.Sprintf("call(%q, %s)", endpoint, bearer), "blocked"},
	} {
		tab.Go(test.page)
		if got := eval("outcome(%s)", test.request); got != test.want {
			t.Errorf("%s from %s: %s, want %s", test.request, test.page, got, test.want)
		}
	}
	for _, complaint := range tab.Complaints() {
		if !strings.Contains(complaint, "CORS policy") {
			t.Errorf("the browser complained: %s", complaint)
		}
	}
}
