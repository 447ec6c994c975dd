// Package egress is the only code that dials an address that a tenant chose. It judges each resolved address,
// authenticates, follows no redirects, caps replies, and turns failures into errors that name their cause.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"

	"example.com/spanglass/internal/dial"
	"example.com/spanglass/internal/fault"
)

const dialTimeout = 10 * time.Second

var publicOnly = ssrf.New(ssrf.WithAnyPort())

// ErrOutOfReach is the cause of a failure that a tunnel would avoid: the address is private, or its
// name is unknown here.
var ErrOutOfReach = errors.New("the address is out of this server's reach")

// Guard dials public addresses, and the non-public ones in Allow.
type Guard struct {
	Allow []netip.Prefix
	// Resolve and Dial replace the system's resolver and dialer when set. Dial is given judged addresses only.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
}

// With returns a guard that also allows the given ranges.
func (g Guard) With(allow []netip.Prefix) Guard {
	g.Allow = append(slices.Clip(g.Allow), allow...)
	return g
}

// DialContext is a Dialer.
func (g Guard) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := parsePort(portText)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return dial.Network{Resolve: g.Resolve, Dial: g.Dial}.Judged(ctx, host, port, g.judge)
}

// judge leaves the address out of its message, which would otherwise map the operator's network for a tenant.
func (g Guard) judge(addr netip.Addr) error {
	addr = dial.Behind(addr)
	if dial.NeverAllowed(addr) {
		return fault.New(fault.Forbidden, "its address is link-local, cloud metadata or not a single host, which is never allowed").
			WithCause(fmt.Errorf("egress to %s refused", addr))
	}
	contains := func(prefix netip.Prefix) bool { return prefix.Contains(addr) }
	if slices.ContainsFunc(g.Allow, contains) || publicOnly.SafeAddr(addr) == nil {
		return nil
	}
	return fault.New(fault.Forbidden, "its address is private or loopback, and egress to that range is not allowed").
		WithHint("An admin can reach it through a tunnel. Or the operator can allow the range: " +
			"spanglass org egress SLUG --allow CIDR, or SPANGLASS_EGRESS_ALLOW.").
		WithCause(fmt.Errorf("egress to %s refused: %w", addr, ErrOutOfReach))
}

// ParseRanges reads CIDRs and single addresses. Blank entries are skipped.
func ParseRanges(texts []string) ([]netip.Prefix, error) {
	ranges := []netip.Prefix{}
	for _, text := range texts {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil {
			return nil, fault.Invalid("%q is not an address range such as 10.0.0.0/8", text)
		}
		if prefix.Addr().IsLinkLocalUnicast() {
			return nil, fault.Invalid("%s is link-local, which can never be allowed", text)
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

// PrivateRanges returns the loopback and private networks.
func PrivateRanges() []netip.Prefix {
	var ranges []netip.Prefix
	for _, text := range []string{"127.0.0.0/8", "::1/128", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
}
