package main

import (
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/secret"
)

func TestTheOperatorManagesSingleSignOn(t *testing.T) {
	key, provider := secret.NewKey(), testenv.StartIdentityProvider(t)
	site := testenv.Start(t, withKeys(t, key))
	t.Setenv("SPANGLASS_DATABASE_URL", site.DatabaseURL)
	t.Setenv("SPANGLASS_MASTER_KEY", key)
	t.Setenv("SPANGLASS_PUBLIC_URL", site.URL)
	slug := site.NewOrg(t).Slug
	first := "sso set --issuer " + provider.Issuer() + " --client-id " + provider.ClientID + " --secret-file -"
	expect := func(line string, code int, said string) {
		t.Helper()
		var out strings.Builder
		e := &env{ctx: t.Context(), in: strings.NewReader(provider.ClientSecret + "\n"), out: &out, notices: &out}
		got := run(e, append(strings.Fields(line), "--org", slug))
		if got != code || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), said) ||
			strings.Contains(out.String(), provider.ClientSecret) {
			t.Fatalf("%s: exit code %d, with: %s", line, got, &out)
		}
	}
	expect("sso show", 1, "has no single sign-on")
	expect(first, 1, "private or loopback")
	t.Setenv("SPANGLASS_EGRESS_ALLOW", "127.0.0.1")
	expect(first, 0, "redirect URI "+site.URL+"/o/"+slug+"/signin/callback")
	expect("sso set --group cn=sre,dc=acme=admin --group *=member --fresh 12h", 0, "")
	expect("sso show", 0, "required false fresh 12h members linked 0 groups claim groups group cn=sre,dc=acme=admin group *=member")
	if page := provider.SignIn(t, site.Stranger(t), slug, testenv.Employee("ana@example.test")); page.Location != "/o/"+slug {
		t.Fatalf("signing in gave %+v", page)
	}
	expect("member list", 0, "ana@example.test member unverified, SSO only")
	expect("sso set --require", 1, "until it has worked")
	expect("member role --email ana@example.test --role owner", 0, "")
	expect("sso set --require --no-groups", 0, "required true")
	expect("sso set --no-require", 0, "With no group rule")
	expect("sso remove", 0, "no other way in: 1")
	expect("sso remove", 1, "has no single sign-on")
}
