package api_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/cmd/spanglass/localpg"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy"
)

const setUpPage, backupPage = "../docs/operating/postgres.md", "../docs/operating/maintenance.md"

// managedPostgres is a cluster that an admin with only CREATEROLE and CREATEDB set up by the manual. Its superuser is
// for the test to look with.
type managedPostgres struct {
	*localpg.Server
	testenv.Terminal
}

func newManagedPostgres(t *testing.T) managedPostgres {
	postgres := testenv.OwnPostgres(t)
	m := managedPostgres{postgres, testenv.NewTerminal(t, postgres)}
	superuser := m.SuperuserURL("postgres")
	t.Log("Postgres", column(t, superuser, "SHOW server_version"))
	column(t, superuser, "CREATE ROLE admin LOGIN CREATEROLE CREATEDB")
	m.SQL(t, superuser+"&user=admin", testenv.CodeBlock(t, setUpPage, "CREATE DATABASE"))
	return m
}

func (m managedPostgres) as(role string) string { return m.SuperuserURL("spanglass") + "&user=" + role }

func (m managedPostgres) serve(t *testing.T, options ...testenv.Option) *testenv.Server {
	return (&testenv.Server{DatabaseURL: m.as("spanglass"), SuperuserURL: m.as("postgres")}).Replica(t, options...)
}

// follow runs the block of the page on backups that holds a phrase.
func (m managedPostgres) follow(t *testing.T, phrase, ownerURL string) {
	t.Helper()
	m.Run(t, testenv.CodeBlock(t, backupPage, phrase), "SPANGLASS_DATABASE_URL="+ownerURL, "BACKUP_URL="+m.as("spanglass_backup"))
}

func (s site) restores(t *testing.T, cluster managedPostgres, own *tenant) {
	s.giveRowsToTeams(t)
	cluster.follow(t, "allow_backup", s.DatabaseURL)
	cluster.follow(t, "pg_dump", "")
	fresh := newManagedPostgres(t)
	cluster.follow(t, "pg_restore", fresh.as("spanglass"))
	s.wantEveryRowIn(t, fresh.as("postgres"), fresh.as("spanglass"))

	restored := (&testenv.Server{DatabaseURL: fresh.as("spanglass"), Stores: tenancy.Stores{Keys: s.Keys}}).Replica(t)
	agent := &testenv.Agent{Token: own.agentToken, URL: restored.URL + "/mcp"}
	result := agent.Call(t, "prometheus_query", testenv.Args{"query": "up", "instance": own.things["instance"]})
	if !strings.Contains(result.Text, "cannot serve") {
		t.Errorf("the restored token and datasource did not reach the backend: %s", result.Text)
	}
	fresh.follow(t, "pg_dump", "") // with no second allow_backup

	fresh.SQL(t, fresh.as("admin"), testenv.CodeBlock(t, backupPage, "DROP ROLE"))
	if left := column(t, fresh.as("postgres"), "SELECT polname::text FROM pg_policy WHERE polname LIKE 'backup%'"); len(left) > 0 {
		t.Errorf("the backup role is gone, and has left the policies %q", left)
	}
	restored.Replica(t)
}

// giveRowsToTeams makes sure that each table with a restrictive policy has a row that the policy hides.
func (s site) giveRowsToTeams(t *testing.T) {
	const aTeam = "(SELECT id FROM teams WHERE org_id = r.org_id LIMIT 1)"
	for _, change := range []string{
		"memberships r SET team_ids = ARRAY[" + aTeam + "] WHERE role = 'member'",
		"invitations r SET team_ids = ARRAY[" + aTeam + "]",
		"watches r SET team_id = " + aTeam,
		"investigations r SET team_id = " + aTeam,
	} {
		column(t, s.SuperuserURL, "UPDATE "+change)
	}
	for _, hidden := range column(t, s.SuperuserURL, `SELECT format('SELECT 1::text FROM %I WHERE NOT %s', tablename, qual)
		FROM pg_policies WHERE permissive = 'RESTRICTIVE' AND tablename <> 'backup_guard'`) {
		if len(column(t, s.SuperuserURL, hidden)) == 0 {
			t.Errorf("nothing shows that hidden rows are backed up: %s", hidden)
		}
	}
}

// restoresPastSecurity follows the steps of the last release, into a cluster that has no backup role.
func (s site) restoresPastSecurity(t *testing.T, cluster managedPostgres) {
	column(t, s.SuperuserURL, "CREATE ROLE bypasser LOGIN BYPASSRLS IN ROLE pg_read_all_data")
	cluster.Run(t, `pg_dump --format=custom --file=spanglass.dump "$BACKUP_URL"`, "BACKUP_URL="+cluster.as("bypasser"))
	name, emptyURL := testenv.EmptyDatabase(t, testenv.Postgres(t))
	cluster.follow(t, "pg_restore", emptyURL)
	s.wantEveryRowIn(t, testenv.Postgres(t).SuperuserURL(name), emptyURL)
}

func (s site) wantEveryRowIn(t *testing.T, superuserURL, ownerURL string) {
	t.Helper()
	want, got := rowsOf(t, s.SuperuserURL, ""), rowsOf(t, superuserURL, "")
	for table := range want {
		if !slices.Equal(got[table], want[table]) {
			t.Errorf("%s has %d rows, and they are not the %d of the original", table, len(got[table]), len(want[table]))
		}
	}
	const sequences = "SELECT format('%s %s', sequencename, last_value) FROM pg_sequences ORDER BY 1"
	if want, got := column(t, s.SuperuserURL, sequences), column(t, superuserURL, sequences); !slices.Equal(got, want) {
		t.Errorf("the sequences are at %q, want %q", got, want)
	}
	for _, url := range []string{s.DatabaseURL, ownerURL} {
		if leaked := column(t, url, "SELECT name FROM tokens"); len(leaked) > 0 {
			t.Errorf("the owner reads %q with no organisation set", leaked)
		}
	}
}
