// Package dial connects to an address that somebody else chose. It resolves a host once, and dials
// the very addresses that it judged, so that a name cannot change its answer in between.
package dial

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// leastAttempt is the time that each address gets, however many share the deadline.
const leastAttempt = 2 * time.Second

var (
	// Clouds serve machine credentials on link-local addresses and on these.
	metadata = []netip.Prefix{
		netip.MustParsePrefix("100.100.100.200/32"),
		netip.MustParsePrefix("168.63.129.16/32"),
		netip.MustParsePrefix("fd00:ec2::/32"),
		netip.MustParsePrefix("fd20:ce::254/128"),
	}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// Behind returns the IPv4 address that a NAT64 one stands for, and any other as it is.
func Behind(addr netip.Addr) netip.Addr {
	if raw := addr.As16(); nat64.Contains(addr) {
		return netip.AddrFrom4([4]byte(raw[12:]))
	}
	return addr
}

// NeverAllowed reports whether an address is link-local, cloud metadata or not a single host. No
// setting opens those.
func NeverAllowed(addr netip.Addr) bool {
	addr = Behind(addr)
	return addr.IsLinkLocalUnicast() || addr.IsUnspecified() || addr.IsMulticast() ||
		slices.ContainsFunc(metadata, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// Network is the system's resolver and dialer, unless they are set.
type Network struct {
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial is given judged addresses only.
	Dial func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
}

// Judged connects to one of the host's addresses that judge accepts. If it accepts none, the error
// is judge's. ctx must have a deadline.
func (n Network) Judged(
	ctx context.Context, host string, port uint16, judge func(netip.Addr) error,
) (net.Conn, error) {
	resolved, err := n.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var permitted []netip.AddrPort
	refusal := error(&net.DNSError{Name: host, Err: "no addresses", IsNotFound: true})
	for _, addr := range resolved {
		addr = addr.Unmap().WithZone("")
		if err := judge(addr); err != nil {
			refusal = err
		} else {
			permitted = append(permitted, netip.AddrPortFrom(addr, port))
		}
	}
	if len(permitted) == 0 {
		return nil, refusal
	}
	return n.inTurn(ctx, permitted)
}

func (n Network) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	if n.Resolve != nil {
		return n.Resolve(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// inTurn shares the time that is left between the addresses, so that a dead one does not use it all.
func (n Network) inTurn(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	dial := n.Dial
	if dial == nil {
		dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		}
	}
	deadline, _ := ctx.Deadline()
	var failures []error
	for i, address := range addresses {
		share := time.Until(deadline) / time.Duration(len(addresses)-i)
		attempt, cancel := context.WithTimeout(ctx, max(share, leastAttempt))
		conn, err := dial(attempt, address)
		cancel()
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}
