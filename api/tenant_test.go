package api_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/uuid"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/query/drop"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/watch"
)

// typed is the secret that rows send in their forms.
const typed = "typed-5ecret-of-a-form"

// tenant is an organisation that has one of everything.
type tenant struct {
	*testenv.Org
	owner, member                       *testenv.Visitor
	adminToken, agentToken, accessToken string
	// machineToken has the scopes of pipelines and collectors.
	machineToken string
	tunnelToken  string
	// things are the names and ids by which rows refer to what it owns. No other organisation has the same.
	things map[string]string
	// backend and authorize are the URL of a datasource, and the query of an app that asks for consent.
	backend, authorize string
	// private is text that only its own people may see, and that no row sends. secrets are for nobody.
	private, secrets []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echoHeaders is a backend that fails, and repeats the credentials that it was sent. It is also just enough of
// an identity provider for a browser to be sent to it.
func echoHeaders(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/.well-known/openid-configuration" {
		fmt.Fprintf(w, `{"issuer":"http://%[1]s","authorization_endpoint":"http://%[1]s/authorize"}`, r.Host) //nolint:gosec // no browser reads it
		return
	}
	sent := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	http.Error(w, "cannot serve "+sent+" and "+r.Header.Get("X-Key"), http.StatusBadRequest)
}

func newTenant(t *testing.T, server *testenv.Server, backend string) *tenant {
	org, unique := server.NewOrg(t), func(what string) string { return what + "-" + strings.ToLower(rand.Text()[:12]) }
	private, bearer, header := unique("private"), unique("b"), unique("h")
	o := &tenant{
		Org: org, owner: org.Member(t, person.RoleOwner), member: org.Member(t, person.RoleMember), backend: backend,
		adminToken: org.Script(t).Token, agentToken: org.Agent(t, token.Spec{Name: private}).Token,
	}
	o.machineToken = org.Agent(t, token.Spec{
		Scopes: []principal.Scope{principal.ChangesWrite, principal.AlertsWrite, principal.DropRulesSync},
	}).Token
	colleague, revocable := org.Member(t, person.RoleMember), org.Agent(t, token.Spec{})
	app := org.App(t, colleague, private)
	o.things = map[string]string{
		"instance": unique("prod"), "spare": unique("spare"), "pattern": unique("card"), "invited": unique("guest") + "@example.test",
		"token": revocable.Name, "email": colleague.Person.Email, "app": app.Principal.ID.String(),
	}
	org.Add(t, o.things["instance"], datasource.Prometheus, datasource.Settings{
		URL: new(backend + "/" + private), Secret: &bearer, Headers: map[string]string{"X-Key": header},
	})
	source, err := server.Sources.Get(t.Context(), org.ID, o.things["instance"], datasource.Prometheus)
	must(t, err)
	o.things["orgID"] = org.ID.String()
	o.things["source"] = source.ID.String()
	org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &backend, Secret: new("ana:" + bearer)})
	lists, err := server.Commands.Lists(t.Context(), org.ID)
	must(t, err)
	o.things["platform"], o.things["listVersion"] = lists[0].Source.ID.String(), lists[0].Version()
	o.things["dashboard"], o.things["snapshot"] = org.Dashboard(t, o.things["instance"], private)
	o.things["empty"] = unique("empty")
	for _, instance := range []string{"spare", "empty"} {
		_, err = server.Sources.CreateInstance(t.Context(), org.Operator, o.things[instance])
		must(t, err)
	}
	o.things["plan"] = org.Plan(t, o.things["instance"], plan.Whole{Plan: plan.Plan{Summary: private}}).String()
	// No backend here can measure a drop rule, so each would be risky.
	must(t, server.Plans.SetPolicy(t.Context(), o.owner.Principal(),
		plan.Policy{principal.InfraExec: true}))
	dropped := droprule.Spec{Name: private, Filters: drop.Filters{{Key: "body", Operator: drop.Equals, Value: private}}}
	dropRule, err := server.DropRules.Create(t.Context(), org.Operator, o.things["instance"], dropped)
	must(t, err)
	o.things["drop_rule"] = dropRule.ID.String()
	org.Add(t, "watched", datasource.Loki, datasource.Settings{URL: &backend})
	watched, err := server.Watches.Create(t.Context(), org.Operator, "watched", watch.Settings{
		Name: &private, Threshold: new(0.0), WebhookURL: new(backend + "/" + header),
	})
	must(t, err)
	o.things["watch"] = watched.ID.String()
	told, err := server.Destinations.Create(t.Context(), org.Operator, destination.Settings{
		Name: &private, Kind: new("webhook"), URL: new(backend + "/" + header), Default: new(false),
	})
	must(t, err)
	o.things["destination"] = told.ID.String()
	tunnel := org.Tunnel(t, private)
	o.things["tunnel"], o.tunnelToken = tunnel.ID.String(), tunnel.Token
	o.things["investigation"] = org.Investigation(t, o.things["instance"], private)
	o.things["team"] = org.Team(t, unique("team"), team.Settings{Logs: []string{"namespace=" + private}}).Name
	o.things["teammate"] = org.Member(t, person.RoleMember).Person.Email // joining would end a colleague's app
	org.Mask(t, o.things["pattern"])
	org.Mask(t, private+"[0-9]")
	org.Record(t, audit.Entry{ActorName: private, ActorID: uuid.New(), Action: "prometheus_query"})
	invitation, _, err := server.People.Invite(t.Context(), org.Operator, o.things["invited"], person.RoleMember)
	must(t, err)

	client, _, err := server.Clients.Register(t.Context(), "An editor", []string{"http://127.0.0.1/callback"}, false)
	must(t, err)
	o.authorize = url.Values{
		"client_id": {client.ID}, "redirect_uri": client.RedirectURIs, "response_type": {"code"},
		"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"}, "resource": {server.URL + "/o/{org}/mcp"},
	}.Encode()
	exchange := server.Stranger(t).Post(t, "/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {o.adminToken}})
	o.accessToken = testenv.Decode[struct {
		Text string `json:"access_token"`
	}](t, testenv.Response{Status: exchange.Status, Body: []byte(exchange.Body)}, 200).Text

	o.private = []string{private, o.owner.Person.Email}
	o.secrets = []string{
		bearer, header, watched.Secret, told.Secret, typed, testenv.Password, "$argon2", o.adminToken, o.agentToken, revocable.Token, o.accessToken,
		o.tunnelToken, hex.EncodeToString(token.Hash(o.agentToken)), app.RefreshToken, strings.TrimPrefix(invitation, person.InvitationPath),
	}
	for _, visitor := range []*testenv.Visitor{o.owner, o.member, colleague} {
		o.secrets = append(o.secrets, visitor.Cookies(t)[0].Value)
	}
	return o
}

// fill replaces each {name} in a row's route or input. {org} is the given one, and all else this tenant's.
func (o *tenant) fill(r row, text, org string) string {
	pairs := []string{
		"{org}", org, "%7Borg%7D", org, "{backend}", o.backend, "{typed}", typed, "{password}", testenv.Password,
		"{tool}", "prometheus_query", "{name}", "console.css", "{code}", "nobodys",
		"/datasources/{id}", "/datasources/" + o.things["source"], "/apps/{id}", "/apps/" + o.things["app"],
		"/plans/{id}", "/plans/" + o.things["plan"],
		"/invitations/{email}", "/invitations/" + o.things["invited"],
		"/teams/{team}/members/{email}", "/teams/" + o.things["team"] + "/members/" + o.things["teammate"],
	}
	if r.route == "DELETE "+rest+"/instances/{instance}" {
		pairs = append(pairs, "{instance}", o.things["empty"]) // no other can be removed
	}
	for name, value := range o.things {
		pairs = append(pairs, "{"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// namesAThing reports whether a row refers to something that the tenant owns.
func (o *tenant) namesAThing(r row) bool {
	request := o.fill(r, r.route+r.input, o.Slug)
	for _, value := range o.things {
		if strings.Contains(request, value) {
			return true
		}
	}
	return false
}

// caller is a browser, which may also send a bearer token, or be on a page of another site.
type caller struct {
	*testenv.Visitor
	bearer    string
	crossSite bool
}

// send makes a row's request about this tenant's things, at the address of org.
func (o *tenant) send(t *testing.T, from caller, r row, org string) testenv.Page {
	t.Helper()
	method, path, input := strings.Fields(r.route)[0], r.pattern(), o.fill(r, r.input, org)
	if method == "*" && input == "" {
		method = http.MethodGet
	} else if method == "*" {
		method = http.MethodPost
	}
	if path == "/oauth/authorize" {
		path += "?" + o.authorize
	} else if input != "" && (method == http.MethodGet || method == http.MethodDelete) {
		path, input = path+"?"+input, ""
	}
	request := from.Request(t, method, o.fill(r, path, org), nil)
	request.Body, request.ContentLength = io.NopCloser(strings.NewReader(input)), int64(len(input))
	if strings.HasPrefix(input, "{") {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
	}
	if from.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+from.bearer)
	}
	if from.crossSite {
		request.Header.Set("Origin", "https://elsewhere.test")
		request.Header.Set("Sec-Fetch-Site", "cross-site")
	}
	return from.Do(t, request)
}

// shown returns the first of the texts that a reply holds, in its body, its headers or its flash message.
func shown(page testenv.Page, texts []string) string {
	whole := page.Body + fmt.Sprint(page.Header)
	for _, cookie := range (&http.Response{Header: page.Header}).Cookies() {
		decoded, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		whole += string(decoded)
	}
	for _, text := range texts {
		if strings.Contains(whole, text) {
			return text
		}
	}
	return ""
}
