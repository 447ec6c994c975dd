package testenv

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/signin"
)

// IdentityProvider is a mock OpenID provider on loopback, which says whatever a test tells it to.
type IdentityProvider struct {
	*mockoidc.MockOIDC
}

// StartIdentityProvider runs one until the test ends.
func StartIdentityProvider(t testing.TB) IdentityProvider {
	t.Helper()
	provider, err := mockoidc.Run()
	must(t, err)
	t.Cleanup(func() { must(t, provider.Server.Close()) })
	return IdentityProvider{provider}
}

// Settings make it an organisation's provider, with some group rules.
func (i IdentityProvider) Settings(groups ...string) sso.Settings {
	return sso.Settings{Issuer: i.Issuer(), ClientID: i.ClientID, Secret: i.ClientSecret, Groups: groups}
}

// AsOperators makes it the provider of a whole server, called Example ID.
func (i IdentityProvider) AsOperators(t testing.TB) Option {
	settings := signin.OIDC{Issuer: i.DiscoveryEndpoint(), ClientID: i.ClientID, ClientSecret: i.ClientSecret, Name: "Example ID"}
	return func(config *server.Config) {
		var err error
		config.Provider, err = signin.NewProvider(settings, config.PublicURL)
		must(t, err)
	}
}

// Claims are those of an ID token, besides its issuer, audience, expiry and nonce.
type Claims map[string]any

// Employee has an address and groups. Like Microsoft Entra's users, they have no email_verified.
func Employee(email string, groups ...string) Claims {
	return Claims{"sub": "subject of " + email, "email": email, "groups": groups}
}

// ID implements mockoidc.User.
func (c Claims) ID() string { return c["sub"].(string) }

// Userinfo implements mockoidc.User.
func (c Claims) Userinfo([]string) ([]byte, error) { return []byte(`{"sub":"` + c.ID() + `"}`), nil }

// Claims implements mockoidc.User.
func (c Claims) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": base.Issuer, "aud": base.Audience, "exp": base.ExpiresAt, "nonce": base.Nonce}
	maps.Copy(claims, c)
	return claims, nil
}

// Visit takes a browser to an organisation's provider, and returns the path that it is sent back to.
func (i IdentityProvider) Visit(t testing.TB, browser *Visitor, slug, next string, user Claims) string {
	t.Helper()
	return i.Follow(t, browser, browser.Post(t, session.WithNext(sso.SignInPath(slug), next), nil), user)
}

// Follow is Visit for a browser that has been sent to the provider already.
func (i IdentityProvider) Follow(t testing.TB, browser *Visitor, leaving Page, user Claims) string {
	t.Helper()
	if leaving.Status != http.StatusSeeOther || !strings.HasPrefix(leaving.Location, i.AuthorizationEndpoint()) {
		t.Fatalf("not sent to the provider: %+v", leaving)
	}
	i.QueueUser(user)
	return strings.TrimPrefix((&Server{}).Stranger(t).Get(t, leaving.Location).Location, browser.URL)
}

// SignIn is Visit and the way back, whose answer it returns.
func (i IdentityProvider) SignIn(t testing.TB, browser *Visitor, slug string, user Claims) Page {
	t.Helper()
	return browser.Get(t, i.Visit(t, browser, slug, "/", user))
}
