package db_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/secret"
)

func TestAPoolerThatCannotGiveEachConnectionASessionIsRefused(t *testing.T) {
	t.Parallel()
	var opened []func()
	for settings, advice := range map[string]string{
		"pool_mode=transaction": "pool_mode=session",
		"pool_mode=transaction server_round_robin=1 min_pool_size=4": "pool_mode=session",
		"pool_mode=statement":                   "pool_mode=session",
		"pool_mode=session default_pool_size=1": "raise its pool size",
	} {
		_, url := testenv.EmptyDatabase(t, testenv.Postgres(t))
		pooler, refusal := testenv.StartPgBouncer(t, url, "", strings.Fields(settings)...), make(chan error, 1)
		go func() { // each waits for seconds, so all wait together
			_, err := db.Open(t.Context(), pooler.URL)
			refusal <- err
		}()
		opened = append(opened, func() {
			if err := testenv.Await(t, refusal); err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("%s: got %v", settings, err)
			}
		})
	}
	for _, check := range opened {
		check()
	}
}

// serveEmpty migrates an empty database, and serves it.
func serveEmpty(t *testing.T, url string) *testenv.Server {
	keys, err := secret.ParseKeyring(secret.NewKey())
	if err != nil {
		t.Fatal(err)
	}
	server := (&testenv.Server{DatabaseURL: url, Stores: tenancy.Stores{Keys: keys}}).Replica(t)
	testenv.Eventually(t, testenv.Patience, "it listens", func() bool { return strings.Contains(server.Log(), `"listening to`) })
	return server
}

// wantRevocationHeard revokes a cached token behind the replica's back. Patience is less than a cache entry's least life.
func wantRevocationHeard(t *testing.T, agent *testenv.Agent, directURL string) {
	t.Helper()
	conn := connect(t, directURL)
	column(t, conn, "SELECT set_config('spanglass.org', '"+agent.Org.ID.String()+"', false)")
	column(t, conn, "UPDATE tokens SET revoked_at = now()")
	testenv.Eventually(t, testenv.Patience, "the token is refused", func() bool {
		return testenv.Await(t, agent.Begin(t.Context(), "list_datasources", nil)).Status == http.StatusUnauthorized
	})
}

func TestAPoolerInSessionModeCarriesCallsJobsAndRevocations(t *testing.T) {
	t.Parallel()
	_, directURL := testenv.EmptyDatabase(t, testenv.Postgres(t))
	_, exceptions, _ := strings.Cut(testenv.CodeBlock(t, "../../docs/operating/postgres.md", "[databases]"), "host=db.example.com")
	server := serveEmpty(t, testenv.StartPgBouncer(t, directURL, exceptions, "pool_mode=transaction").URL)
	agent := server.Agent(t, nil)
	agent.Call(t, "list_datasources", nil).WantOK(t)
	wantRevocationHeard(t, agent, directURL)
	conn := connect(t, directURL)
	testenv.Eventually(t, testenv.Patience, "a job has run", func() bool {
		return len(column(t, conn, "SELECT kind FROM river_job WHERE state = 'completed'")) > 0
	})
	if log := server.Log(); strings.Contains(log, `"WARN"`) || strings.Contains(log, `"ERROR"`) {
		t.Errorf("the log holds a complaint: %s", log)
	}
}

func TestAPoolerThatTurnsToTransactionModeIsReportedAndKeepsNoRevokedToken(t *testing.T) {
	t.Parallel()
	_, directURL := testenv.EmptyDatabase(t, testenv.Postgres(t))
	pooler := testenv.StartPgBouncer(t, directURL, "", "pool_mode=session", "default_pool_size=13")
	// Without prepared statements all else goes on working, as it does behind a PgBouncer that tracks them.
	server := serveEmpty(t, pooler.URL+"&default_query_exec_mode=cache_describe")
	agent := server.Agent(t, nil)
	pooler.Command(t, "SET pool_mode=transaction")
	column(t, connect(t, directURL), "NOTIFY spanglass_alive") // PgBouncer takes a session back after its next reply
	testenv.Eventually(t, testenv.Patience, "it says what is wrong", func() bool {
		return strings.Contains(server.Log(), "pool_mode=session")
	})
	agent.Call(t, "list_datasources", nil).WantOK(t)
	wantRevocationHeard(t, agent, directURL)
}
