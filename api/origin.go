package api

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rs/cors"

	"example.com/spanglass/connectors/egress"
)

// preflightLife is how long a browser may remember that an origin is allowed. Each request is checked all the same.
const preflightLife = time.Hour

// originForm is what a browser can send as an Origin, less "null", which any sandboxed page can have.
var originForm = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[1-9][0-9]{0,4})?$`)

// ParseOrigins reads the origins whose pages may call MCP, and spells each as a browser does.
func ParseOrigins(texts []string) (origins []string, err error) {
	for _, text := range texts {
		origin := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
		if origin == "" {
			continue
		}
		if !originForm.MatchString(origin) {
			return nil, fmt.Errorf("%q is not an origin such as https://app.example.com or http://localhost:6274: "+
				"give a scheme and an ASCII host, with no path and no wildcard", text)
		}
		scheme, _, _ := strings.Cut(origin, ":")
		origins = append(origins, strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[scheme]))
	}
	return origins, nil
}

// checkOrigin refuses a request that a page of another site had a browser send, unless that site is allowed.
func checkOrigin(public *url.URL, allowed []string, refusal string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			origin := r.Header.Get("Origin")
			if origin != "" && !slices.Contains(allowed, origin) && !isOwn(origin, public, r.Host) {
				writeError(w, http.StatusForbidden, "forbidden_origin", refusal)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// sameOrigin refuses every other site's pages.
func sameOrigin(public *url.URL) func(http.Handler) http.Handler {
	return checkOrigin(public, nil, "requests from pages of another origin are refused")
}

// allowOrigins lets the pages of some other sites call with a bearer token, and read the replies. It never allows
// cookies.
func allowOrigins(public *url.URL, allowed []string) func(http.Handler) http.Handler {
	check := checkOrigin(public, allowed,
		"requests from pages of another origin are refused, unless the operator lists it in SPANGLASS_ALLOWED_ORIGINS")
	if len(allowed) == 0 {
		return check // the library takes an empty list for every origin
	}
	sharing := cors.New(cors.Options{
		AllowedOrigins: allowed,
		// A client also tries the methods that get 405, and must be able to read that answer.
		AllowedMethods: []string{http.MethodPost, http.MethodGet, http.MethodHead, http.MethodDelete},
		// The protocol's Mcp-Param headers have no fixed names.
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"WWW-Authenticate", "Retry-After"},
		MaxAge:         int(preflightLife.Seconds()),
	})
	return func(next http.Handler) http.Handler { return check(sharing.Handler(next)) }
}

// isOwn also accepts the loopback name by which the request itself arrived, as localhost is for 127.0.0.1.
func isOwn(origin string, public *url.URL, host string) bool {
	parsed, err := url.Parse(strings.ToLower(origin))
	if err != nil {
		return false
	}
	return (parsed.Scheme == public.Scheme && parsed.Host == public.Host) ||
		(egress.IsLoopback(parsed.Hostname()) && strings.EqualFold(parsed.Host, host))
}
