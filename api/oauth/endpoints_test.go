package oauth_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/token"
)

func TestEndpoints(t *testing.T) {
	t.Parallel()
	s := startSite(t)

	t.Run("each 401 leads to metadata about the URL as the client spells it", func(t *testing.T) {
		aliased := strings.Replace(s.URL, "127.0.0.1", "localhost", 1)
		for _, address := range []string{
			s.URL + "/mcp", s.URL + "/mcp/", s.URL + "/o/Acme/mcp", s.URL + "/mcp?toolsets=a,b", aliased + "/mcp",
		} {
			for _, got := range []answer{
				send(t, http.MethodPost, address, nil, "{}"), send(t, http.MethodHead, address, nil, ""), ping(t, address, "eyJ.bad.token"),
			} {
				challenges, err := oauthex.ParseWWWAuthenticate(got.Header.Values("WWW-Authenticate"))
				if err != nil || len(challenges) != 1 || got.Status != http.StatusUnauthorized {
					t.Fatalf("%s: HTTP %d %v: %v", address, got.Status, got.Header, err)
				}
				// The library refuses metadata about any other resource.
				found, err := oauthex.GetProtectedResourceMetadata(t.Context(), challenges[0].Params["resource_metadata"], address, nil)
				if err != nil || !slices.Equal(found.AuthorizationServers, []string{s.URL}) ||
					slices.Contains(found.ScopesSupported, "admin") {
					t.Errorf("%s: %+v, %v", address, found, err)
				}
			}
			if got := s.token(t, with(refreshing("unknown"), "resource", address)); got.Error != "invalid_grant" {
				t.Errorf("%s is not taken as a resource: %s", address, got.Body)
			}
		}
		_, err := oauthex.GetProtectedResourceMetadata(t.Context(), s.URL+"/.well-known/oauth-protected-resource", s.URL+"/mcp", nil)
		must(t, err)
		got := send(t, http.MethodPost, s.a.URL+"/mcp", http.Header{"Host": {"other.test"}}, "{}")
		if !strings.Contains(got.Header.Get("WWW-Authenticate"), s.URL) {
			t.Errorf("a foreign Host gives %v", got.Header)
		}
	})

	t.Run("the server's metadata offers S256, public clients, documents and iss", func(t *testing.T) {
		found, err := auth.GetAuthServerMetadata(t.Context(), s.URL, http.DefaultClient)
		must(t, err)
		if !slices.Equal(found.CodeChallengeMethodsSupported, []string{"S256"}) ||
			!slices.Contains(found.TokenEndpointAuthMethodsSupported, "none") ||
			!found.ClientIDMetadataDocumentSupported || !found.AuthorizationResponseIssParameterSupported ||
			found.RevocationEndpoint != s.URL+"/oauth/revoke" {
			t.Errorf("got %+v", found)
		}
	})

	t.Run("a client in a browser may call them", func(t *testing.T) {
		for _, path := range []string{
			"/.well-known/oauth-authorization-server", "/oauth/register", "/oauth/token", "/oauth/revoke",
		} {
			got := send(t, http.MethodOptions, s.URL+path, http.Header{"Origin": {"https://app.test"}}, "").ok(t)
			if got.Header.Get("Access-Control-Allow-Origin") != "*" || got.Header.Get("Access-Control-Allow-Credentials") != "" {
				t.Errorf("%s: %v", path, got.Header)
			}
		}
	})

	t.Run("a malformed request is told what is wrong", func(t *testing.T) {
		for _, test := range [][4]string{
			{"token", `{"grant_type": "refresh_token"}`, "invalid_request", "x-www-form-urlencoded"},
			{"token?grant_type=refresh_token&refresh_token=x", "", "invalid_request", "in the body"},
			{"token", "refresh_token=x", "invalid_request", "grant_type is missing"},
			{"token", "grant_type=refresh_token", "invalid_request", "refresh_token is missing"},
			{"token", "grant_type=password", "unsupported_grant_type", "password"},
			{"token", "grant_type=refresh_token&refresh_token=a&refresh_token=b", "invalid_request", "more than once"},
			{"token", "x=" + strings.Repeat("y", 17<<10), "invalid_request", "16 KiB"},
			{"revoke", "client_id=x", "invalid_request", "token is missing"},
			{"register", `{"redirect_uris": "https://app.test/"}`, "invalid_client_metadata", "list of redirect_uris"},
			{"register", `{}`, "invalid_redirect_uri", "1 to 10"},
			{"register", `{"redirect_uris": ["javascript:alert(1)"]}`, "invalid_redirect_uri", "never allowed"},
			{"register", `{"token_endpoint_auth_method": "private_key_jwt"}`, "invalid_client_metadata", "none"},
			{"register", `{"grant_types": ["client_credentials"]}`, "invalid_client_metadata", "authorization_code"},
			{"register", `{"client_name": "` + strings.Repeat("y", 17<<10) + `"}`, "invalid_request", "16 KiB"},
		} {
			send(t, http.MethodPost, s.a.URL+"/oauth/"+test[0], nil, test[1]).refused(t, test[2], test[3])
		}
		send(t, http.MethodGet, s.a.URL+"/oauth/token", nil, "").refused(t, "invalid_request", "POST only")
	})

	t.Run("the oldest unused registration makes room for a new one", func(t *testing.T) {
		oldest, kept := s.newFlow(t), s.newFlow(t)
		s.exec(t, "SELECT setval(pg_get_serial_sequence('oauth_clients', 'serial'), max(serial) + 19998) FROM oauth_clients")
		s.newFlow(t)
		wantPage(t, s.a.Stranger(t).Get(t, oldest.path()), http.StatusBadRequest, "does not know")
		if page := s.a.Stranger(t).Get(t, kept.path()); !strings.HasPrefix(page.Location, "/sign") {
			t.Errorf("HTTP %d: %s", page.Status, page.Body)
		}
	})

	t.Run("floods are throttled, and a good token from the same address still works", func(t *testing.T) {
		org := s.a.NewOrg(t)
		good, repeated := org.Agent(t, token.Spec{}).Token, org.Agent(t, token.Spec{}).Token
		for name, request := range map[string]func() answer{
			"registrations": func() answer { return s.register(t, testenv.Args{"redirect_uris": []string{callback}}) },
			"guesses":       func() answer { return s.token(t, refreshing(token.Mint(token.Prefix))) },
			"exchanges":     func() answer { return s.token(t, refreshing(repeated)) },
		} {
			got := request()
			for tries := 0; got.Status != http.StatusTooManyRequests && tries < 1000; tries++ {
				got = request()
			}
			if got.Error != "slow_down" || got.Header.Get("Retry-After") == "" {
				t.Errorf("%s: HTTP %d %v", name, got.Status, got.Header)
			}
		}
		s.token(t, refreshing(good)).ok(t)
	})
}
