package signin_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/signin"
)

// startProvider runs an identity provider on loopback, and returns the option that makes a replica use it.
func startProvider(t *testing.T) (*mockoidc.MockOIDC, testenv.Option) {
	t.Helper()
	provider := testenv.StartIdentityProvider(t)
	return provider.MockOIDC, provider.AsOperators(t)
}

func verified(email string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "subject of " + email, Email: email, EmailVerified: true}
}

// oddUser has some of its ID token's claims replaced, and its own userinfo.
type oddUser struct {
	*mockoidc.MockUser
	claims   jwt.MapClaims
	userinfo string
}

func (u oddUser) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{
		"iss": base.Issuer, "aud": base.Audience, "sub": base.Subject, "exp": base.ExpiresAt, "nonce": base.Nonce,
		"email": u.Email, "email_verified": true,
	}
	for name, value := range u.claims {
		claims[name] = value
	}
	return claims, nil
}

func (u oddUser) Userinfo([]string) ([]byte, error) { return []byte(u.userinfo), nil }

func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	provider, withProvider := startProvider(t)
	site := testenv.Start(t, withProvider)
	second, org := site.Replica(t, withProvider), site.NewOrg(t)

	// authorize follows a redirect to the provider, and returns the path that the provider sends the browser back to.
	authorize := func(t *testing.T, leaving testenv.Page, user mockoidc.User) string {
		t.Helper()
		if !strings.HasPrefix(leaving.Location, provider.AuthorizationEndpoint()) || !strings.Contains(leaving.Location, "code_challenge_method=S256") {
			t.Fatalf("not sent to the provider with PKCE: %+v", leaving)
		}
		provider.QueueUser(user)
		return strings.TrimPrefix((&testenv.Server{}).Stranger(t).Get(t, leaving.Location).Location, site.URL)
	}
	signInAs := func(t *testing.T, user mockoidc.User, next string) (*testenv.Visitor, testenv.Page) {
		t.Helper()
		visitor := site.Stranger(t)
		return visitor, visitor.On(second).Get(t, authorize(t, visitor.Get(t, "/signin/oidc?next="+url.QueryEscape(next)), user))
	}

	t.Run("a verified account signs in, with the steps on different replicas", func(t *testing.T) {
		email := org.Member(t, person.RoleMember).Person.Email
		visitor, page := signInAs(t, verified(email), "/account?from=test")
		wantRedirect(t, page, "/account?from=test")
		wantPage(t, visitor.Get(t, "/account"), http.StatusOK, email)
		_, page = signInAs(t, verified(email), "https://other.test")
		wantRedirect(t, page, "/")
	})

	t.Run("only a sound token with a verified address signs in", func(t *testing.T) {
		const refused, failed, accepted = http.StatusForbidden, http.StatusInternalServerError, http.StatusSeeOther
		silent := jwt.MapClaims{"email": nil, "email_verified": nil}
		for name, test := range map[string]struct {
			claims   jwt.MapClaims
			userinfo string
			want     int
		}{
			"unverified":                 {jwt.MapClaims{"email_verified": false}, "", refused},
			"unverified as a string":     {jwt.MapClaims{"email_verified": "false"}, "", refused},
			"verified as a string":       {jwt.MapClaims{"email_verified": "true"}, "", accepted},
			"verified only in userinfo":  {silent, `{"sub": "subject of EMAIL", "email": "EMAIL", "email_verified": true}`, accepted},
			"verified nowhere":           {silent, `{"sub": "subject of EMAIL", "email": "EMAIL"}`, refused},
			"another subject's userinfo": {silent, `{"sub": "another", "email": "EMAIL", "email_verified": true}`, failed},
			"another nonce":              {jwt.MapClaims{"nonce": "another"}, "", failed},
			"another audience":           {jwt.MapClaims{"aud": "another"}, "", failed},
			"another issuer":             {jwt.MapClaims{"iss": "https://other.test"}, "", failed},
			"expired":                    {jwt.MapClaims{"exp": 1}, "", failed},
		} {
			email := org.Member(t, person.RoleMember).Person.Email
			visitor, page := signInAs(t, oddUser{verified(email), test.claims, strings.ReplaceAll(test.userinfo, "EMAIL", email)}, "/")
			if in := visitor.Get(t, "/account").Status == http.StatusOK; page.Status != test.want || in != (test.want == accepted) {
				t.Errorf("%s: status %d, signed in %v", name, page.Status, in)
			}
		}
	})

	t.Run("a callback works once, in the browser that began it", func(t *testing.T) {
		beginner, victim := site.Stranger(t), site.Stranger(t)
		callback := authorize(t, beginner.Get(t, "/signin/oidc"), verified(org.Member(t, person.RoleMember).Person.Email))
		wantPage(t, victim.Get(t, callback), http.StatusBadRequest, "another browser")
		victim.Get(t, "/signin/oidc")
		wantPage(t, victim.Get(t, callback), http.StatusBadRequest, "another browser")

		cookie := beginner.Cookies(t)[0]
		forged := victim.Request(t, http.MethodGet, callback, nil)
		forged.Header.Set("Cookie", cookie.Name+"="+strings.Repeat("A", 20)+cookie.Value[20:])
		wantPage(t, site.Stranger(t).Do(t, forged), http.StatusBadRequest, "another browser")

		wantRedirect(t, beginner.Get(t, callback), "/")
		wantPage(t, beginner.Get(t, callback), http.StatusBadRequest, "expired")
	})

	t.Run("a newcomer needs an invitation", func(t *testing.T) {
		user := verified("newcomer@example.test")
		_, page := signInAs(t, user, "/")
		wantPage(t, page, http.StatusForbidden, "sign-up is closed")
		link, _, err := site.People.Invite(t.Context(), org.Operator, user.Email, person.RoleMember)
		must(t, err)
		visitor, page := signInAs(t, user, link)
		wantRedirect(t, page, link)
		wantRedirect(t, visitor.Post(t, link, nil), "/o/"+org.Slug)
	})

	t.Run("an unverified account is linked only from inside it", func(t *testing.T) {
		user, holder := verified("unverified@example.test"), site.Stranger(t)
		link, _, err := site.People.Invite(t.Context(), org.Operator, user.Email, person.RoleMember)
		must(t, err)
		wantRedirect(t, holder.Post(t, link, credentials("", testenv.Password)), "/o/"+org.Slug)
		visitor, page := signInAs(t, user, "/")
		wantPage(t, page, http.StatusConflict, "not verified")
		wantSignedOut(t, visitor)

		wantRedirect(t, holder.Get(t, authorize(t, holder.Post(t, "/account/connect", nil), user)), "/account")
		_, page = signInAs(t, user, "/")
		wantRedirect(t, page, "/")
	})

	t.Run("a provider's failure is explained, and the client secret is not logged", func(t *testing.T) {
		visitor := site.Stranger(t)
		callback := authorize(t, visitor.Get(t, "/signin/oidc"), verified("any@example.test"))
		wantPage(t, visitor.Get(t, callback+"&error=access_denied&error_description=%3Cb%3ENo"), http.StatusForbidden, "&lt;b&gt;No")

		callback = authorize(t, visitor.Get(t, "/signin/oidc"), verified("any@example.test"))
		for range 2 { // the client tries both ways of authenticating
			provider.QueueError(&mockoidc.ServerError{Code: http.StatusUnauthorized, Error: "invalid_client", Description: provider.ClientSecret})
		}
		wantPage(t, visitor.Get(t, callback), http.StatusInternalServerError, "Single sign-on failed")
		if log := site.Log(); !strings.Contains(log, "invalid_client") || strings.Contains(log, provider.ClientSecret) {
			t.Errorf("the log should have the code and not the secret:\n%s", log)
		}
	})
}

func TestProviderSettingsAreChecked(t *testing.T) {
	for settings, want := range map[signin.OIDC]string{
		{Issuer: "https://id.example.test"}:               "SPANGLASS_OIDC_CLIENT_ID",
		{ClientID: "a"}:                                   "SPANGLASS_OIDC_ISSUER",
		{Issuer: "http://id.example.test", ClientID: "a"}: "https://",
		{Issuer: "id.example.test", ClientID: "a"}:        "https://",
	} {
		if _, err := signin.NewProvider(settings, &url.URL{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want mention of %s", settings, err, want)
		}
	}
}
