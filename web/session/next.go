package session

import (
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"example.com/spanglass/tenancy/person"
)

// SignInPath is the page where people sign in.
const SignInPath = "/signin"

// SignInURL is the sign-in page, which then leads to next.
func SignInURL(next string) string { return WithNext(SignInPath, next) }

// Home is where somebody goes who has just lost an organisation. A session that it confined has ended with it.
func Home(who person.Person) string {
	if who.IsConfined() {
		return SignInPath
	}
	return "/orgs"
}

// WithNext adds to a path where its page is to lead afterwards.
func WithNext(path, next string) string {
	if next = SafeNext(next); next == "/" {
		return path
	}
	return path + "?" + url.Values{"next": {next}}.Encode()
}

// SafeNext returns next if it is a path of this site, and otherwise the front page. Browsers read a backslash as a
// slash and skip tabs and line breaks, so a path with any of those could name another host.
func SafeNext(next string) string {
	path, _, _ := strings.Cut(next, "?")
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.Contains(path, `\`) ||
		strings.ContainsFunc(next, unicode.IsControl) {
		return "/"
	}
	return next
}

// returnPath is where to come back to after signing in. A form cannot be posted again, so for that it is the form's page.
func returnPath(r *http.Request) string {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return r.URL.RequestURI()
	}
	if page, err := url.Parse(r.Referer()); err == nil && page.Host == r.Host {
		return page.RequestURI()
	}
	return "/"
}
