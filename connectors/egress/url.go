package egress

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/internal/fault"
)

// ParseURL reads an http or https URL as people paste it, and asks no DNS. Without a scheme it is https, unless
// the host is loopback or has a port other than 443, 6443, 8443 or 8006. Its errors never repeat the text, which may
// hold a password.
func ParseURL(text string) (*url.URL, error) {
	text = strings.Trim(text, " \t\r\n\"'<>")
	if text == "" {
		return nil, fault.Invalid("the URL is empty")
	}
	hasScheme := strings.Contains(text, "://")
	if !hasScheme {
		text = "https://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return nil, fault.Invalid("the URL is not of the form https://host:port/prefix")
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fault.Invalid("the URL's scheme is %q; it must be http or https", parsed.Scheme)
	}
	if port := parsed.Port(); port != "" {
		if _, err := parsePort(port); err != nil {
			return nil, err
		}
	}
	parsed.Host = strings.ToLower(parsed.Host)
	if port := parsed.Port(); !hasScheme && !slices.Contains([]string{"443", "6443", "8443", "8006"}, port) && (port != "" || IsLoopback(parsed.Hostname())) {
		parsed.Scheme = "http"
	}
	return parsed, nil
}

// IsLoopback reports whether a host name or address means this machine, without asking DNS.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && addr.IsLoopback())
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fault.Invalid("the URL's port is not between 1 and 65535")
	}
	return uint16(port), nil
}

// Segment escapes a caller's text as one path segment. It refuses what a server or a proxy in front of it could
// still read as a change of route after decoding.
func Segment(text string) (string, error) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part == "." || part == ".." {
			return "", fault.Invalid("%.80q cannot be used as a name: it reads as a path", text)
		}
	}
	if strings.Trim(text, `/\`) == "" {
		return "", fault.Invalid("%.80q cannot be used as a name", text)
	}
	return url.PathEscape(text), nil
}
