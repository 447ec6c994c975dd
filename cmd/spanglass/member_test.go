package main

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
)

func TestTheOperatorLetsPeopleInAndOut(t *testing.T) {
	site := testenv.Start(t)
	t.Setenv("SPANGLASS_DATABASE_URL", site.DatabaseURL)
	t.Setenv("SPANGLASS_PUBLIC_URL", site.URL)
	command := func(line string, wantCode int, wantNotice string) string {
		t.Helper()
		var out, notices strings.Builder
		code := run(&env{ctx: t.Context(), out: &out, notices: &notices}, strings.Fields(line))
		if code != wantCode || !strings.Contains(notices.String(), wantNotice) {
			t.Fatalf("%s: exit code %d, with: %s", line, code, &notices)
		}
		return strings.TrimSpace(out.String())
	}
	open := func(link, password, wantPage string) *testenv.Visitor {
		t.Helper()
		visitor := site.Stranger(t)
		path, own := strings.CutPrefix(link, site.URL)
		if !own {
			t.Fatalf("%q is not a link to the server", link)
		}
		visitor.Post(t, path, url.Values{"password": {password}})
		if status := visitor.Get(t, wantPage).Status; status != http.StatusOK {
			t.Fatalf("after %s, %s gives %d", link, wantPage, status)
		}
		return visitor
	}

	// Neither failure may leave the organisation behind.
	command("org create acme --owner nobody", 1, "not an email address")
	command("org create acme --owner owner@example.test --public-url http://example.test", 2, "https")
	open(command("org create acme --owner Owner@example.test", 0, "works once"), "", "/o/acme/tokens")
	open(command("member link --email owner@example.test", 0, "works once"), "", "/o/acme/tokens")
	command("member remove --org acme --email owner@example.test", 1, "only owner")

	guest := open(command("member invite --org acme --email guest@example.test", 0, "7 days"), testenv.Password, "/o/acme/members")
	command("member role --org acme --email guest@example.test --role Admin", 0, "")
	command("org create second --owner guest@example.test", 0, "nobody has verified")
	command("member withdraw --org second --email guest@example.test", 0, "")
	want := strings.Fields("EMAIL ROLE STATE TEAMS guest@example.test admin unverified (full access) " +
		"owner@example.test owner verified (full access)")
	if got := strings.Fields(command("member list --org acme", 0, "")); !slices.Equal(got, want) {
		t.Errorf("the members are %v, want %v", got, want)
	}

	open(command("member reset --email guest@example.test", 0, "sessions and grants"), "quite another password", "/o/acme/tokens")
	if status := guest.Get(t, "/account").Status; status != http.StatusSeeOther {
		t.Errorf("a session from before the reset gets %d", status)
	}
	open(command("member add --org second --email guest@example.test --role owner", 0, "works once"), "", "/o/second/tokens")
	command("member reset --email nobody@example.test", 1, "has no account")
}
