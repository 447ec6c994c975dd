package allow

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"example.com/spanglass/internal/dial"
)

var (
	nameForm = regexp.MustCompile(`^(\*\.)?[a-z0-9_]([a-z0-9_.-]{0,250}[a-z0-9_])?$`)
	// numeric is what was meant as an address, and is none.
	numeric = regexp.MustCompile(`^[0-9.]+$`)
	// rangeEnd is what a URL would take for a path.
	rangeEnd = regexp.MustCompile(`^/[0-9]{1,3}(:|$)`)

	errNoPort = errors.New("has no port; write it as host:port, such as loki.internal:3100 or 10.2.0.0/24:9090")
)

// Rule allows some ports of one name, of the names under a domain, or of a range of addresses.
type Rule struct {
	// name starts with "*." for a domain. It is empty for a range.
	name        string
	addresses   netip.Prefix
	first, last uint16
}

// parseRule's errors follow the text that is wrong.
func parseRule(text string) (rule Rule, err error) {
	if strings.Contains(text, "://") {
		if text, err = addressOf(text); err != nil {
			return rule, err
		}
	}
	at := strings.LastIndexByte(text, ':')
	if at < 0 || strings.HasSuffix(text, "]") {
		return rule, errNoPort
	}
	host, ports := text[:at], text[at+1:]
	if strings.Contains(host, ":") && !strings.ContainsAny(host, "[/") {
		return rule, errors.New("needs brackets and a port, as in [fd00::5]:9090")
	}
	if rule.first, rule.last, err = parsePorts(ports); err != nil {
		return rule, err
	}
	host = strings.NewReplacer("[", "", "]", "").Replace(host)
	if addr, err := netip.ParseAddr(host); err == nil {
		addr = addr.Unmap().WithZone("")
		if dial.NeverAllowed(addr) {
			return rule, errors.New("is link-local, cloud metadata or not a single host, which is never allowed")
		}
		rule.addresses = netip.PrefixFrom(addr, addr.BitLen())
	} else if prefix, err := netip.ParsePrefix(host); err == nil {
		rule.addresses = prefix.Masked()
	} else if rule.name = plainName(host); !nameForm.MatchString(rule.name) || numeric.MatchString(rule.name) {
		return rule, errors.New("does not start with a host name, *.domain, an address or a range such as 10.2.0.0/24")
	}
	return rule, nil
}

// addressOf takes the URL that the datasource has.
func addressOf(text string) (string, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return "", errors.New("is not an http or https URL")
	case parsed.Port() == "" && rangeEnd.MatchString(parsed.Path):
		return "", errors.New("is a range, which takes no scheme; write it as 10.2.0.0/24:9090")
	case parsed.Port() != "":
		return parsed.Host, nil
	case parsed.Scheme == "https":
		return parsed.Host + ":443", nil
	}
	return parsed.Host + ":80", nil
}

func parsePorts(text string) (first, last uint16, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(from, 10, 16)
	high, highErr := strconv.ParseUint(to, 10, 16)
	if lowErr != nil || highErr != nil || low == 0 || high < low {
		return 0, 0, errors.New("does not end in a port from 1 to 65535, or a range of them such as 9090-9095")
	}
	return uint16(low), uint16(high), nil
}

func plainName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func (r Rule) hasPort(port uint16) bool { return r.first <= port && port <= r.last }

func (r Rule) hasName(name string) bool {
	if domain, isDomain := strings.CutPrefix(r.name, "*"); isDomain {
		return strings.HasSuffix(name, domain)
	}
	return r.name != "" && r.name == name
}

// IsOneAddress reports whether String is a host and a port that can be dialled.
func (r Rule) IsOneAddress() bool {
	return r.first == r.last && (r.addresses.IsSingleIP() || (r.name != "" && r.name[0] != '*'))
}

func (r Rule) String() string {
	host := r.name
	if r.addresses.IsSingleIP() {
		host = r.addresses.Addr().String()
	} else if host == "" {
		host = r.addresses.String()
	}
	if r.addresses.Addr().Is6() {
		host = "[" + host + "]"
	}
	if r.first != r.last {
		return fmt.Sprintf("%s:%d-%d", host, r.first, r.last)
	}
	return fmt.Sprintf("%s:%d", host, r.first)
}
