// Package pasted reads the URL and the token of a client program, as people paste them. Its errors
// follow the name of the variable, and never quote what may be a secret.
package pasted

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

var (
	// tokenLeadIn is what comes along when a token is copied out of a header, once the spaces are gone.
	tokenLeadIn = regexp.MustCompile(`^(?i:authorization:|bearer)+`)
	placeholder = regexp.MustCompile(`^(\$|%\w+%$)`)
)

// isPadding is true of what a paste drags in: spaces, zero-width characters and quotes of any kind.
func isPadding(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark) || r == '`'
}

// Trim removes the padding around a text.
func Trim(text string) string { return strings.TrimFunc(text, isPadding) }

// Token returns a token without padding, line breaks or the rest of its header.
func Token(text string) string {
	return tokenLeadIn.ReplaceAllString(strings.Join(strings.FieldsFunc(text, isPadding), ""), "")
}

// IsPlaceholder reports whether a text is the name of a variable that nothing expanded.
func IsPlaceholder(text string) bool { return placeholder.MatchString(text) }

// URL reads the address of a server to which the token in tokenVariable will be sent.
func URL(text, example, tokenVariable string) (*url.URL, error) {
	hasScheme := strings.Contains(text, "://")
	if !hasScheme {
		text = "https://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return nil, errors.New("is not a URL such as " + example)
	}
	parsed.Host = strings.ToLower(parsed.Host)
	local := isLoopback(parsed.Hostname())
	if local && !hasScheme {
		parsed.Scheme = "http"
	}
	switch {
	case parsed.User != nil:
		return nil, errors.New("must not hold a user or a password; the only credential is " + tokenVariable)
	case parsed.Scheme == "http" && !local:
		return nil, fmt.Errorf(
			"would send the token to %s unencrypted; use https://, as http:// is only for localhost", parsed.Host)
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, fmt.Errorf("must start with https://, not %s://", parsed.Scheme)
	}
	return parsed, nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && addr.IsLoopback())
}
