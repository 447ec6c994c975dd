package main

import (
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
)

func TestTheOperatorManagesTeams(t *testing.T) {
	site := testenv.Start(t)
	t.Setenv("SPANGLASS_DATABASE_URL", site.DatabaseURL)
	slug := site.NewOrg(t).Slug
	for _, step := range []struct {
		line string
		code int
		said string
	}{
		{"team create --name pay --metrics namespace=pay,pay-staging --metrics env=prod --logs namespace=pay " +
			"--traces k8s.namespace.name=pay --profiles namespace=pay --namespaces pay,pay-eu", 0, ""},
		{"team create --name Pay", 1, "already a team"},
		{"team create --name a/b", 1, "cannot be a team's name"},
		{"team create --name ship --namespaces Ship", 1, "not the name of a Kubernetes namespace"},
		{"team update --name pay --logs app=pay --profiles=", 0, ""},
		{"member add --email ana@example.test --team pay", 0, ""},
		{"member add --email bo@example.test", 0, ""},
		{"team add --name pay --email bo@example.test", 0, ""},
		{"token create --name bot --team=", 1, "name is empty"},
		{"token create --name bot --team pay --scopes admin", 1, "cannot have the scope admin"},
		{"token create --name bot --team pay", 0, "sgr_"},
		{"token create --name dated --expires 2199-03-31", 0, "It expires at 2199-03-31T00:00:00Z."},
		{"token list", 0, "never pay"},
		{"team list", 0, "pay namespace=pay,pay-staging and env=prod app=pay k8s.namespace.name=pay closed pay,pay-eu " +
			"ana@example.test,bo@example.test bot"},
		{"team drop --name pay --email bo@example.test", 0, ""},
		{"member list", 0, "ana@example.test member verified pay bo@example.test member verified (none)"},
		{"member full-access --email bo@example.test", 0, ""},
		{"team remove --name pay", 1, "still has tokens: bot"},
		{"token revoke --name bot", 0, ""},
		{"team remove --name pay", 0, ""},
		{"member list", 0, "ana@example.test member verified (none) bo@example.test member verified (full access)"},
	} {
		var out strings.Builder
		code := run(&env{ctx: t.Context(), out: &out, notices: &out}, append(strings.Fields(step.line), "--org", slug))
		if code != step.code || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), step.said) {
			t.Fatalf("%s: exit code %d, with: %s", step.line, code, &out)
		}
	}
}
