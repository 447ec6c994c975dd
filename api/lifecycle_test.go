package api_test

import (
	"context"
	"encoding/hex"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/secret"
)

var removes = regexp.MustCompile(`^DELETE |/(remove|delete|revoke|withdraw|disconnect)$`)

// furnished is a tenant on whom every route that adds something has been used, so that it has rows in every table.
func (s site) furnished(t *testing.T) *tenant {
	own := newTenant(t, s.Server, s.backend)
	for _, r := range slices.Concat(restRows, consoleRows) {
		if r.access != anyone && !removes.MatchString(r.route) {
			own.send(t, s.rightful(t, r, own), r, own.Slug)
		}
	}
	must(t, s.DB.ChangeOrg(t.Context(), own.ID, func(q *queries.Queries) error {
		arrival := person.Arrival{Org: own.ID, Subject: "1", Email: own.private[0] + "@example.test"}
		arrival.Given = &person.Standing{Role: person.RoleMember}
		_, _, err := person.Arrive(t.Context(), q, arrival)
		return err
	}))
	column(t, s.SuperuserURL, "INSERT INTO token_warnings SELECT org_id, id FROM tokens WHERE org_id = $1", own.ID)
	s.TunnelClient(t, own.Tunnel(t, "connected").Token, testenv.AnyPrivate).Stop()
	column(t, s.SuperuserURL, `INSERT INTO tunnel_leases
		SELECT org_id, id, id, id, '', '', '', '', '{}', '', now(), now() FROM tunnels WHERE org_id = $1`, own.ID)
	testenv.Eventually(t, testenv.Patience, "its watch has been evaluated, and its calls noted", func() bool {
		rows := rowsOf(t, s.SuperuserURL, own.ID.String())
		return len(rows["watch_events"]) > 0 && len(rows["token_uses"]) > 0 &&
			len(rows["usage_rollups"]) > 0
	})
	rows := rowsOf(t, s.SuperuserURL, own.ID.String())
	for _, table := range column(t, s.SuperuserURL, "SELECT table_name::text FROM information_schema.columns WHERE column_name = 'org_id'") {
		if len(rows[table]) == 0 {
			t.Errorf("the tenant has nothing in %s, so nothing is shown of that table", table)
		}
	}
	return own
}

func column(t *testing.T, url, query string, args ...any) []string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(context.Background())
	rows, _ := conn.Query(t.Context(), query, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	return values
}

// rowsOf returns, by table, every row of a database that holds the text.
func rowsOf(t *testing.T, url, text string) map[string][]string {
	t.Helper()
	var selects []string
	for _, table := range column(t, url, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'") {
		selects = append(selects, "SELECT '"+table+" ' || r::text FROM "+table+" r WHERE strpos(r::text, $1) > 0")
	}
	rows := map[string][]string{}
	for _, found := range column(t, url, strings.Join(selects, " UNION ALL ")+" ORDER BY 1", text) {
		table, row, _ := strings.Cut(found, " ")
		rows[table] = append(rows[table], row)
	}
	return rows
}

func TestTheLifeOfAnOrganisationsData(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(echoHeaders))
	t.Cleanup(backend.Close)
	oldKey, newKey := secret.NewKey(), secret.NewKey()
	cluster := newManagedPostgres(t)
	s := site{backend: backend.URL, Server: cluster.serve(t, withKeys(t, oldKey))}
	kept, removed := s.furnished(t), s.furnished(t)
	t.Run("an export has every kind of setting, and no secret", func(t *testing.T) { s.exports(t, kept) })
	must(t, s.Stop())

	t.Run("a backup by a role with BYPASSRLS restores with every row", func(t *testing.T) { s.restoresPastSecurity(t, cluster) })
	t.Run("so does one made as the docs say, with no superuser", func(t *testing.T) { s.restores(t, cluster, kept) })
	t.Run("a rotation leaves nothing under the old master key", func(t *testing.T) { s.rotates(t, newKey, oldKey) })
	t.Run("a removal takes all of one organisation and nothing of another", func(t *testing.T) { s.removes(t, removed, kept) })
}

func withKeys(t *testing.T, text string) testenv.Option {
	keys, err := secret.ParseKeyring(text)
	must(t, err)
	return func(config *server.Config) { config.Keys = keys }
}

func (s site) rotates(t *testing.T, newKey, oldKey string) {
	rotating := s.Replica(t, withKeys(t, newKey+","+oldKey))
	must(t, rotating.Stop())
	_, err := rotating.Rekey(t.Context())
	must(t, err)
	isOld := func(value string) bool {
		sealed, _ := hex.DecodeString(value)
		return !rotating.Keys.IsCurrent(sealed)
	}
	const sealedColumns = `SELECT format('SELECT encode(%1$s, ''hex'') FROM %2$s WHERE %1$s IS NOT NULL', column_name, table_name)
		FROM information_schema.columns WHERE column_name LIKE 'sealed%' AND table_name <> 'signing_keys'`
	queries := column(t, s.SuperuserURL, sealedColumns)
	for _, query := range append(queries, "SELECT encode(sealed_seed, 'hex') FROM signing_keys WHERE retired_at IS NULL") {
		values := column(t, s.SuperuserURL, query)
		if len(values) == 0 || slices.ContainsFunc(values, isOld) {
			t.Errorf("of the %d values of %q, some are under the old key", len(values), query)
		}
	}
}

func (s site) removes(t *testing.T, removed, kept *tenant) {
	path, _, err := s.People.Invite(t.Context(), kept.Operator, removed.member.Person.Email, person.RoleMember)
	must(t, err)
	offer, err := s.People.Offer(t.Context(), strings.TrimPrefix(path, person.InvitationPath))
	must(t, err)
	must(t, s.People.Accept(t.Context(), removed.member.Person, offer))
	before := rowsOf(t, s.SuperuserURL, kept.ID.String())

	_, err = s.Orgs.CutOff(t.Context(), removed.ID)
	must(t, err)
	must(t, s.Orgs.Purge(t.Context(), removed.ID))
	for _, trace := range []string{removed.ID.String(), removed.private[0], removed.owner.Person.Email, removed.owner.Person.ID.String()} {
		left := rowsOf(t, s.SuperuserURL, trace)
		if trace == removed.private[0] {
			delete(left, "oauth_clients") // also the name that an app gave itself, before anybody chose an organisation
		}
		if len(left) > 0 {
			t.Errorf("%q is still in %q", trace, slices.Sorted(maps.Keys(left)))
		}
	}
	if after := rowsOf(t, s.SuperuserURL, kept.ID.String()); !maps.EqualFunc(before, after, slices.Equal) {
		t.Error("the other organisation's rows have changed")
	}
	if len(rowsOf(t, s.SuperuserURL, removed.member.Person.Email)["people"]) != 1 {
		t.Error("the account of somebody who belongs to both is gone")
	}
	response, _ := (&testenv.Agent{Token: removed.agentToken, URL: s.Replica(t).URL + "/mcp"}).Post(t.Context(), testenv.CallBody("list_datasources", nil))
	if response.Status != http.StatusUnauthorized {
		t.Errorf("its token got HTTP %d", response.Status)
	}
}
