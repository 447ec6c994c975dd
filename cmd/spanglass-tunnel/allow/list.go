// Package allow is the client's allow-list, and the only code with which it dials a backend.
package allow

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"example.com/spanglass/internal/dial"
	"example.com/spanglass/internal/pasted"
	"example.com/spanglass/internal/tunnelwire"
)

// credentials are a user and password, in a URL that was pasted as a rule.
var credentials = regexp.MustCompile(`(//)?[^/]*@`)

// List is all that the client may dial.
type List []Rule

// Parse reads rules that are apart by commas or spaces.
func Parse(text string) (List, error) {
	var list List
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if field = pasted.Trim(field); field == "" {
			continue
		}
		rule, err := parseRule(field)
		if err != nil {
			return nil, fmt.Errorf("%.100q %w", credentials.ReplaceAllString(field, "$1"), err)
		}
		if !slices.Contains(list, rule) {
			list = append(list, rule)
		}
	}
	if len(list) > tunnelwire.MostRules {
		return nil, fmt.Errorf("there are %d rules, and the most is %d; a range or a *.domain covers many",
			len(list), tunnelwire.MostRules)
	}
	return list, nil
}

// Strings spells each rule.
func (l List) Strings() []string {
	spelt := make([]string, len(l))
	for i, rule := range l {
		spelt[i] = rule.String()
	}
	return spelt
}

// Dial connects to host:port if a rule names the host, or covers an address that it resolves to.
// Its error wraps a tunnelwire.Refusal.
func (l List) Dial(ctx context.Context, network dial.Network, address string) (net.Conn, error) {
	host, portText, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, tunnelwire.NotAllowed
	}
	port := uint16(number)
	_, notLiteral := netip.ParseAddr(host) // an address's zone could be made to end like a domain
	isNamed := notLiteral != nil && l.allows(port, func(r Rule) bool { return r.hasName(plainName(host)) })
	// Nothing is looked up in DNS unless a rule could allow the answer.
	if !isNamed && !l.allows(port, func(r Rule) bool { return r.addresses.IsValid() }) {
		return nil, tunnelwire.NotAllowed
	}
	ctx, cancel := context.WithTimeout(ctx, tunnelwire.DialTimeout)
	defer cancel()
	conn, err := network.Judged(ctx, host, port, func(addr netip.Addr) error {
		switch {
		case !isNamed && !l.allows(port, func(r Rule) bool { return r.addresses.Contains(addr) }):
			return tunnelwire.NotAllowed
		case dial.NeverAllowed(addr):
			return tunnelwire.NeverAllowed
		}
		return nil
	})
	if err != nil {
		return nil, classified(err)
	}
	return conn, nil
}

func (l List) allows(port uint16, matches func(Rule) bool) bool {
	return slices.ContainsFunc(l, func(r Rule) bool { return r.hasPort(port) && matches(r) })
}

func classified(err error) error {
	if _, isRefusal := errors.AsType[tunnelwire.Refusal](err); isRefusal {
		return err
	}
	refusal := tunnelwire.Unreachable
	if _, isLookup := errors.AsType[*net.DNSError](err); isLookup {
		refusal = tunnelwire.Unresolved
	} else if isRefused(err) {
		refusal = tunnelwire.Refused
	} else if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		refusal = tunnelwire.TimedOut
	}
	return fmt.Errorf("%w: %w", refusal, err)
}

func isRefused(err error) bool {
	const onWindows = syscall.Errno(10061) // WSAECONNREFUSED
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, onWindows)
}
