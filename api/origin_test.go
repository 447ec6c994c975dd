package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/api"
	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
)

func TestOriginsAreSpeltAsABrowserSendsThem(t *testing.T) {
	t.Parallel()
	got, err := api.ParseOrigins([]string{
		" HTTPS://App.example.com/ ", "", "https://a.test:443", "http://a.test:80", "http://a.test:443", "https://a.test:8443",
		"http://[::1]:6274", "chrome-extension://abc",
	})
	want := []string{
		"https://app.example.com", "https://a.test", "http://a.test", "http://a.test:443", "https://a.test:8443",
		"http://[::1]:6274", "chrome-extension://abc",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{
		"*", "null", "https://*.a.test", "a.test", "localhost:6274", "https://a.test/app", "https://ana@a.test", "https://",
		"https://a.test https://b.test", "https://bücher.test",
	} {
		if _, err := api.ParseOrigins([]string{text}); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestMCPIsSharedOnlyWithTheListedOrigins(t *testing.T) {
	t.Parallel()
	const listed = "https://app.test"
	closed := testenv.Start(t)
	open := closed.Replica(t, func(config *server.Config) { config.AllowedOrigins = []string{listed} })
	header := http.Header{
		"Authorization": {"Bearer " + closed.Agent(t, nil).Token}, "Content-Type": {"application/json"},
		"Access-Control-Request-Method": {http.MethodPost},
	}
	for _, test := range []struct {
		server   *testenv.Server
		origin   string
		isShared bool
	}{
		{open, listed, true}, {closed, listed, false}, {open, "http://app.test", false}, {open, "https://app.test:8443", false},
		{open, "https://app.test.other.test", false}, {open, "null", false},
	} {
		header.Set("Origin", test.origin)
		for _, method := range []string{http.MethodOptions, http.MethodPost} {
			got, err := testenv.Send(t.Context(), method, test.server.URL+"/mcp", header, testenv.RPC("ping", testenv.Args{}))
			must(t, err)
			sharedWith := got.Header.Get("Access-Control-Allow-Origin")
			isShared := got.Status/100 == 2 && sharedWith == test.origin
			isRefused := got.Status == http.StatusForbidden && sharedWith == "" &&
				strings.Contains(string(got.Body), "SPANGLASS_ALLOWED_ORIGINS")
			if isShared != test.isShared || isRefused == test.isShared {
				t.Errorf("%s from %s: HTTP %d %v %s", method, test.origin, got.Status, got.Header, got.Body)
			}
		}
	}
}
