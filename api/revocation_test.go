package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// stubborn goes on whatever its calls raise.
const stubborn = `
print("what it read")
for i in range(10):
    try:
        await loki.get_labels()
    except Exception:
        pass
return "finished"`

// A start begins a run with some credential, on the replica. It returns the reply's body to come,
// and what ends the credential.
type start func(t *testing.T, org *testenv.Org, replica *testenv.Server) (reply func() string, end func())

func overMCP(t *testing.T, agent *testenv.Agent) func() string {
	done := agent.Begin(t.Context(), "execute", testenv.Args{"code": stubborn})
	return func() string { return string(testenv.Await(t, done).Body) }
}

func inPlayground(t *testing.T, member *testenv.Visitor) func() string {
	path := "/o/" + member.Org.Slug + "/playground/execute"
	request, done := member.Request(t, http.MethodPost, path, url.Values{"code": {stubborn}}),
		make(chan string, 1)
	go func() {
		defer close(done)
		if response, err := member.Client.Do(request); err == nil {
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			done <- string(body)
		}
	}()
	return func() string { return testenv.Await(t, done) }
}

// endings are the ways in which a credential ends, by the reason that the run is given.
func endings(first *testenv.Server) map[string]start {
	remove := func(t *testing.T, org *testenv.Org, member *testenv.Visitor) func() {
		return func() { must(t, first.People.Remove(t.Context(), org.Operator, member.Person.Email)) }
	}
	demote := func(t *testing.T, org *testenv.Org, member *testenv.Visitor) func() {
		return func() {
			_, err := first.People.SetRole(t.Context(), org.Operator, member.Person.Email,
				person.RoleMember)
			must(t, err)
		}
	}
	connect := func(t *testing.T, org *testenv.Org, role person.Role) (*testenv.Visitor, grant.Renewal) {
		member := org.Member(t, role)
		return member, org.App(t, member, "Agent")
	}
	return map[string]start{
		"token has been revoked": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			agent := org.Agent(t, token.Spec{}).On(on)
			return overMCP(t, agent), func() {
				must(t,
					first.Tokens.Revoke(t.Context(), org.Operator, agent.Name))
			}
		},
		"token expired": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			return overMCP(t, exchange(t, on, org.Agent(t, token.Spec{}).Token)), func() {
				runSQL(t, first, "UPDATE tokens SET expires_at = '2020-01-01' WHERE org_id = $1", org.ID)
			}
		},
		"grant has been revoked": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			_, app := connect(t, org, person.RoleMember)
			return overMCP(t, exchange(t, on, app.RefreshToken)), func() {
				_, err := first.Grants.Revoke(t.Context(), org.Operator, app.Principal.ID.String())
				must(t, err)
			}
		},
		"connect the app again": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			member, app := connect(t, org, person.RoleMember)
			return overMCP(t, exchange(t, on, app.RefreshToken)), remove(t, org, member)
		},
		"lost the scope infra:exec": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			member, app := connect(t, org, person.RoleAdmin)
			runSQL(t, first, "UPDATE grants SET scopes = scopes || '{infra:exec}' WHERE org_id = $1", org.ID)
			return overMCP(t, exchange(t, on, app.RefreshToken)), demote(t, org, member)
		},
		"session has ended": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			member := org.Member(t, person.RoleMember)
			return inPlayground(t, member.On(on)), func() { member.Post(t, "/signout", nil) }
		},
		"member has been removed": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			member := org.Member(t, person.RoleMember)
			// People.Remove would end the session as well.
			return inPlayground(t, member.On(on)),
				func() { runSQL(t, first, "DELETE FROM memberships WHERE org_id = $1", org.ID) }
		},
		"what team pay may see has changed": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			agent := org.TeamAgent(t, "pay", team.Settings{Logs: []string{"namespace=pay,ship"}})
			return overMCP(t, agent.On(on)), func() {
				_, err := first.Teams.Update(t.Context(), org.Operator, "pay", team.Settings{Logs: []string{"namespace=pay"}})
				must(t, err)
			}
		},
		"teams have changed": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			member := org.Member(t, person.RoleMember)
			org.Team(t, "pay", team.Settings{})
			return inPlayground(t, member.On(on)), func() { org.Join(t, member, "pay") }
		},
		"role has been lowered": func(t *testing.T, org *testenv.Org, on *testenv.Server) (func() string, func()) {
			member := org.Member(t, person.RoleAdmin)
			return inPlayground(t, member.On(on)), demote(t, org, member)
		},
	}
}

// Loki never answers, so a run can only end in time by the change that another replica made.
func TestARunEndsWithItsCredential(t *testing.T) {
	testenv.NeedWorker(t)
	first := testenv.Start(t)
	second := first.Replica(t)
	for reason, begin := range endings(first) {
		t.Run(reason, func(t *testing.T) {
			org, loki := first.NewOrg(t), testenv.NewStalledLoki(t)
			org.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL})
			reply, end := begin(t, org, second)
			testenv.Await(t, loki.Arrived)
			end()
			testenv.Await(t, loki.Abandoned)
			if body := reply(); !strings.Contains(body, reason) ||
				!strings.Contains(body, "call was stopped") {
				t.Errorf("the reply is %s", body)
			}
			if more := len(loki.Arrived); more > 0 {
				t.Errorf("the run made %d more requests", more)
			}
		})
	}
}

// revokingLoki revokes a token before it answers its first request.
func revokingLoki(t *testing.T, running *testenv.Server) (*testenv.Agent, *atomic.Int32) {
	org, requests := running.NewOrg(t), new(atomic.Int32)
	agent := org.Agent(t, token.Spec{Scopes: principal.AllScopes()})
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			if err := running.Tokens.Revoke(t.Context(), org.Operator, agent.Name); err != nil {
				t.Error(err)
			}
		}
		_, _ = io.WriteString(w, `{"status":"success","data":["app"]}`)
	}))
	t.Cleanup(loki.Close)
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL})
	return agent, requests
}

func TestNoHostCallFollowsARevocation(t *testing.T) {
	testenv.NeedWorker(t)
	agent, requests := revokingLoki(t, testenv.Start(t))
	result := agent.Call(t, "execute", testenv.Args{"code": stubborn})
	result.WantError(t, fault.Forbidden, "revoked")
	if requests.Load() != 1 || strings.Contains(result.Text, "what it read") {
		t.Errorf("after %d requests the result is %s", requests.Load(), result.Text)
	}
	if run := entriesOf(t, agent.Org, "execute"); len(run) != 1 ||
		run[0].Outcome != string(fault.Forbidden) {
		t.Errorf("the run's entry is %+v", run)
	}
}

func TestAnyCallEndsWithItsCredential(t *testing.T) {
	running := testenv.Start(t)
	panel := testenv.Args{"name": "p", "queries": []testenv.Args{{"telemetry": "logs",
		"expr": `{app="a"}`}}}
	board := testenv.Args{"name": "Logs", "panels": []testenv.Args{panel}}
	for name, arguments := range map[string]testenv.Args{
		"loki_labels":      {},
		"call_tool":        {"name": "loki_labels"},
		"create_dashboard": {"dashboard": board},
	} {
		t.Run(name, func(t *testing.T) {
			org, loki := running.NewOrg(t), testenv.NewStalledLoki(t)
			org.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL})
			agent := org.Agent(t, token.Spec{Scopes: principal.AllScopes()})
			reply := agent.Begin(t.Context(), name, arguments)
			testenv.Await(t, loki.Arrived)
			must(t, running.Tokens.Revoke(t.Context(), org.Operator, agent.Name))
			testenv.ReadResult(t, testenv.Await(t, reply)).WantError(t, fault.Forbidden, "revoked")
		})
	}
}

func TestWarmChecksOfACredentialDoNotWaitOnPostgres(t *testing.T) {
	testenv.NeedWorker(t)
	running := testenv.Start(t)
	// Once a change has been heard, no first connection of the listener is left to empty the caches.
	probe := running.Agent(t, nil)
	probe.Call(t, "list_datasources", nil)
	runSQL(t, running, "UPDATE tokens SET revoked_at = now()")
	testenv.Eventually(t, testenv.Patience, "the replica listens", func() bool {
		return testenv.Await(t, probe.Begin(t.Context(), "list_datasources",
			nil)).Status == http.StatusUnauthorized
	})
	for _, kind := range []string{"token has been revoked", "grant has been revoked",
		"session has ended"} {
		t.Run(kind, func(t *testing.T) {
			org, loki := running.NewOrg(t), testenv.NewStalledLoki(t)
			org.Add(t, "", datasource.Loki, datasource.Settings{URL: &loki.URL})
			reply, _ := endings(running)[kind](t, org, running)
			testenv.Await(t, loki.Arrived)
			conn, err := pgx.Connect(t.Context(), running.SuperuserURL)
			must(t, err)
			defer conn.Close(t.Context())
			_, err = conn.Exec(t.Context(), "BEGIN; LOCK tokens, grants, sessions, memberships, signing_keys")
			must(t, err)
			loki.Release()
			if body := reply(); len(loki.Arrived) != 9 || strings.Contains(body, "call was stopped") {
				t.Errorf("after %d more requests the reply is %s", len(loki.Arrived), body)
			}
		})
	}
}
