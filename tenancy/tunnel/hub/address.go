package hub

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
)

// ParseAdvertise reads the host and port at which other replicas reach this one. It may be empty.
func ParseAdvertise(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(port, 10, 16)
	addr, _ := netip.ParseAddr(host)
	if err != nil || portErr != nil || number == 0 || host == "" || addr.IsUnspecified() || strings.ContainsAny(host, "/@?# $") {
		return "", fmt.Errorf("%q is not this replica's own host and port, such as 10.0.3.7:8080", text)
	}
	return net.JoinHostPort(host, port), nil
}

// address is where other replicas reach this one. Unless the operator has said, that is where this
// request did. But one from a proxy on the same machine says nothing to a replica on another.
func (h *Host) address(r *http.Request) string {
	if h.advertise != "" {
		return h.advertise
	}
	reached := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	server := r.Context().Value(http.ServerContextKey).(*http.Server)
	if bound, _ := netip.ParseAddrPort(server.Addr); !reached.IP.IsLoopback() || !bound.Addr().IsUnspecified() {
		return reached.String()
	}
	own, _ := net.InterfaceAddrs() // with none, loopback is all that there is
	for _, addr := range own {
		if network, ok := addr.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			return net.JoinHostPort(network.IP.String(), strconv.Itoa(reached.Port))
		}
	}
	return reached.String()
}
