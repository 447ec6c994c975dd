package db_test

import (
	"context"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/token"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

// globalTables belong to no organisation. Every other table must be under forced row-level security.
var globalTables = map[string]string{
	"goose_db_version":       "the schema's version",
	"backup_guard":           "one fixed row, which only a whole backup can read",
	"orgs":                   "found by slug before any organisation is current",
	"master_keys":            "fingerprints of the server's own keys",
	"oauth_clients":          "an app registers before anybody has chosen an organisation",
	"signing_keys":           "the server's own",
	"river_job":              "the job queue, whose arguments hold ids only",
	"river_leader":           "the replica that schedules jobs",
	"river_migration":        "the version of the job queue's tables",
	"river_notification":     "the job queue's messages between replicas",
	"river_queue":            "the state of each queue of jobs",
	"watch_schedule":         "ids and times only, by which any replica finds the watches that are due",
	"destination_schedule":   "the same, for the destinations that have a message",
	"investigation_schedule": "the same, for the instances that have an alert",
	"tunnel_replicas":        "which replicas are alive, and so which of their tunnel connections",
	"people":                 "a person may belong to several organisations",
	"identities":             "part of a person's account",
	"sessions":               "found by their secret before any organisation is current",
	"sign_in_links":          "a link opens an account",
	"mailed_resets":          "the same, for a link that went by mail",
	"password_attempts":      "counted before anybody is signed in",
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func column(t *testing.T, conn *pgx.Conn, query string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), query)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return values
}

func tenantTables(t *testing.T, conn *pgx.Conn) []string {
	t.Helper()
	tables := column(t, conn, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'")
	return slices.DeleteFunc(tables, func(table string) bool { return globalTables[table] != "" })
}

func TestEveryTenantTableHasForcedRowLevelSecurity(t *testing.T) {
	t.Parallel()
	conn := connect(t, testenv.Start(t).DatabaseURL)
	guarded := column(t, conn, `
		SELECT relname::text FROM pg_class c JOIN pg_policy p ON p.polrelid = c.oid
		WHERE relrowsecurity AND relforcerowsecurity AND pg_get_expr(polqual, polrelid) = '(org_id = current_org())'`)
	tables := tenantTables(t, conn)
	if !slices.Contains(tables, "datasources") {
		t.Fatalf("the tables were not found: %v", tables)
	}
	for _, table := range tables {
		if !slices.Contains(guarded, table) {
			t.Errorf("table %s is neither isolated nor named as global", table)
		}
	}
	// A foreign key is checked past row-level security, so one without org_id could point into another tenant.
	for _, key := range column(t, conn, `
		SELECT conname::text FROM pg_constraint k JOIN pg_class target ON target.oid = k.confrelid
		WHERE contype = 'f' AND target.relforcerowsecurity AND pg_get_constraintdef(k.oid) NOT LIKE 'FOREIGN KEY (org_id,%'`) {
		t.Errorf("foreign key %s does not start with org_id", key)
	}
}

func TestAQueryWithNoTenantFilterSeesNoOtherTenant(t *testing.T) {
	t.Parallel()
	server := testenv.Start(t)
	own, other := server.NewOrg(t), server.NewOrg(t)
	var otherToken string
	for _, org := range []*testenv.Org{own, other} {
		org.Add(t, "", datasource.Loki, datasource.Settings{URL: new("http://loki.test")})
		org.Mask(t, "card-[0-9]+")
		otherToken = org.Agent(t, token.Spec{}).Token
	}
	conn, everything := connect(t, server.DatabaseURL), connect(t, server.SuperuserURL)
	orgsIn := func(conn *pgx.Conn, table string) []string {
		return column(t, conn, "SELECT DISTINCT org_id::text FROM "+table)
	}
	filled := []string{"instances", "datasources", "tokens", "mask_patterns", "audit_log"}
	for _, table := range tenantTables(t, conn) {
		if seen := orgsIn(conn, table); len(seen) != 0 {
			t.Errorf("with no organisation set, %s shows rows of %v", table, seen)
		}
	}

	column(t, conn, "SELECT set_config('spanglass.org', '"+own.ID.String()+"', false)")
	for _, table := range filled {
		if all := orgsIn(everything, table); len(all) != 2 {
			t.Fatalf("%s should hold rows of both organisations, but holds %v", table, all)
		}
		if seen := orgsIn(conn, table); !slices.Equal(seen, []string{own.ID.String()}) {
			t.Errorf("%s shows rows of %v", table, seen)
		}
	}
	_, err := conn.Exec(t.Context(), "INSERT INTO mask_patterns (org_id, pattern) VALUES ($1, 'planted')", other.ID)
	if err == nil || !strings.Contains(err.Error(), "row-level security") {
		t.Errorf("a write into another organisation gave %v", err)
	}
	if changed := column(t, conn, "UPDATE datasources SET url = 'x' RETURNING org_id::text"); !slices.Equal(changed, []string{own.ID.String()}) {
		t.Errorf("an unfiltered update changed rows of %v", changed)
	}

	column(t, conn, "SELECT set_config('spanglass.org', '', false) || set_config('spanglass.credential', '"+hex.EncodeToString(token.Hash(otherToken))+"', false)")
	if seen := orgsIn(conn, "tokens"); !slices.Equal(seen, []string{other.ID.String()}) {
		t.Errorf("a presented token shows tokens of %v", seen)
	}
	if seen := append(orgsIn(conn, "datasources"), column(t, conn, "UPDATE tokens SET name = 'x' RETURNING name")...); len(seen) != 0 {
		t.Errorf("a presented token reaches beyond reading its own row: %v", seen)
	}
}
