package testenv

import (
	"testing"

	"golang.org/x/oauth2"

	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/principal"
)

// App connects an app of this name with a member's consent, and returns its principal and refresh token.
func (o *Org) App(t testing.TB, member *Visitor, name string) grant.Renewal {
	t.Helper()
	return o.AppAs(t, member, name, "")
}

// AppAs is App for one that acts as a team.
func (o *Org) AppAs(t testing.TB, member *Visitor, name, team string) grant.Renewal {
	t.Helper()
	const callback = "http://127.0.0.1/callback"
	client, _, err := o.server.Clients.Register(t.Context(), name, []string{callback}, false)
	must(t, err)
	redirect, err := client.Redirect(callback)
	must(t, err)
	verifier := oauth2.GenerateVerifier()
	code, err := o.server.Grants.Create(t.Context(), member.Principal(), grant.Consent{
		Client: client, Redirect: redirect, Challenge: oauth2.S256ChallengeFromVerifier(verifier), Scopes: principal.DefaultScopes(),
		Team: team,
	})
	must(t, err)
	renewal, err := o.server.Grants.Redeem(t.Context(), grant.Caller{}, grant.Code{Text: code, Verifier: verifier})
	must(t, err)
	return renewal
}
