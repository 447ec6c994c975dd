package db_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/spanglass/dev/testenv"
)

// backedUp is a database with an organisation and a backup role. That a backup restores whole is tested in api, whose
// tenants have rows in every table.
type backedUp struct {
	*testenv.Server
	testenv.Terminal
	role, roleURL string
}

func newBackedUp(t *testing.T, role string) backedUp {
	server := testenv.Start(t)
	server.Agent(t, nil)
	column(t, connect(t, server.SuperuserURL), `CREATE ROLE "`+role+`" LOGIN`)
	return backedUp{server, testenv.NewTerminal(t, testenv.Postgres(t)), role, server.DatabaseURL + "&user=" + role}
}

func (b backedUp) allow(t *testing.T) { b.SQL(t, b.DatabaseURL, "CALL allow_backup('"+b.role+"')") }

func (b backedUp) wantFailure(t *testing.T, script, url, phrase string) {
	t.Helper()
	if said, err := b.Try(script, "BACKUP_URL="+url); err == nil || !strings.Contains(said, phrase) {
		t.Errorf("%s: want a failure with %q, got %v: %s", script, phrase, err, said)
	}
}

func dumpCommand(t *testing.T) string {
	return testenv.CodeBlock(t, "../../docs/operating/maintenance.md", "pg_dump")
}

func TestABackupThatWouldMissRowsFails(t *testing.T) {
	t.Parallel()
	b, dump := newBackedUp(t, "Nightly-Backup"), dumpCommand(t)
	const incomplete = "this backup would be incomplete"
	b.wantFailure(t, dump, b.roleURL, "permission denied")
	b.wantFailure(t, dump, b.DatabaseURL, incomplete)
	b.SQL(t, b.SuperuserURL, "CREATE ROLE reads_all LOGIN IN ROLE pg_read_all_data")
	b.wantFailure(t, dump, b.DatabaseURL+"&user=reads_all", incomplete)

	b.allow(t)
	b.Run(t, dump, "BACKUP_URL="+b.roleURL)
	b.wantFailure(t, dump, b.DatabaseURL, incomplete)
	b.wantFailure(t, `pg_dump --file=dump "$BACKUP_URL"`, b.roleURL, "row-level security")

	b.SQL(t, b.DatabaseURL, "CREATE POLICY novel ON tokens AS RESTRICTIVE USING (name <> 'hidden')")
	b.wantFailure(t, dump, b.roleURL, "hides rows of tokens")
}

func TestANewTableFailsTheBackupUntilTheNextStartTakesItIn(t *testing.T) {
	t.Parallel()
	b, dump := newBackedUp(t, "of_new_tables"), dumpCommand(t)
	b.allow(t)
	b.SQL(t, b.DatabaseURL, `CREATE TABLE novel (org_id uuid, n serial, note text);
		INSERT INTO novel (org_id, note) SELECT id, 'a new row' FROM orgs; CALL isolate('novel')`)
	b.wantFailure(t, dump, b.roleURL, "permission denied")
	b.SQL(t, b.DatabaseURL, `GRANT SELECT ON novel, novel_n_seq TO of_new_tables`)
	b.wantFailure(t, dump, b.roleURL, "hides rows of novel")

	var replicas sync.WaitGroup
	for range 3 {
		database := testenv.Connect(t, b.DatabaseURL)
		replicas.Go(func() {
			if _, err := database.Migrate(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
	b.Run(t, dump+"pg_restore --file=- spanglass.dump | grep 'a new row'", "BACKUP_URL="+b.roleURL)
}

func TestTheBackupRoleOnlyReadsAndWidensNoOtherRole(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, "only_reads")
	owner := connect(t, b.DatabaseURL)
	const plan = "EXPLAIN (COSTS OFF) SELECT name FROM tokens"
	before := column(t, owner, plan)
	b.allow(t)
	if after := column(t, owner, plan); !slices.Equal(after, before) {
		t.Errorf("the server's plan was %q, and is %q", before, after)
	}
	if seen := column(t, connect(t, b.roleURL), "SELECT name FROM tokens"); len(seen) != 1 {
		t.Errorf("the backup role sees the tokens %q", seen)
	}
	if writable := column(t, owner, `SELECT tablename::text FROM pg_tables
		WHERE schemaname = 'public' AND has_table_privilege('only_reads', schemaname || '.' || tablename, 'INSERT, UPDATE, DELETE, TRUNCATE')`); len(writable) > 0 {
		t.Errorf("the backup role can change %q", writable)
	}
	if _, err := testenv.Connect(t, b.roleURL).Migrate(t.Context()); err == nil || !strings.Contains(err.Error(), "is for backups") {
		t.Errorf("starting as the backup role gave %v", err)
	}
	const call = `psql "$BACKUP_URL" -c "CALL allow_backup('%s')"`
	b.wantFailure(t, strings.Replace(call, "%s", "spanglass", 1), b.DatabaseURL, "only for backups")
	b.wantFailure(t, strings.Replace(call, "%s", "nobody_here", 1), b.DatabaseURL, "does not exist")
	b.wantFailure(t, strings.Replace(call, "%s", "only_reads", 1), b.roleURL, "as the role spanglass")

	b.SQL(t, b.SuperuserURL, "CREATE ROLE heir LOGIN IN ROLE spanglass, only_reads")
	if seen := column(t, connect(t, b.DatabaseURL+"&user=heir"), "SELECT name FROM tokens"); len(seen) > 0 {
		t.Errorf("a member of the backup role sees the tokens %q", seen)
	}
}
