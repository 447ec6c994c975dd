package hub

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tunnelwire"
)

// explain says why a search found no way: in a word for the metrics, and for the caller.
func (s *search) explain() (outcome string, reason *fault.Error) {
	name := cmp.Or(s.found.Name, s.tunnelName)
	switch {
	case len(s.refusals) > 0:
		refusal := furthest(slices.Collect(maps.Values(s.refusals)))
		return string(refusal), refused(refusal, name, s.address)
	case s.found.IsRemoved():
		return "removed", fault.New(fault.Upstream, "its tunnel has been removed").
			WithHint("An admin must give it another tunnel, or none.")
	case s.isFull:
		return "full", fault.New(fault.RateLimited,
			"each connection of tunnel %q already carries %d requests, which is the most", name, tunnelwire.MostStreams).
			WithHint("Run another client for the tunnel.").WithRetry(time.Second)
	case s.isCutOff:
		return "replica_away", fault.New(fault.Upstream,
			"the replica of Spanglass that holds the connection of tunnel %q does not answer", name).
			WithHint("If this lasts, the operator must let replicas reach each other, or set SPANGLASS_ADVERTISE.").
			WithRetry(time.Second)
	case len(s.found.Live) > 0:
		return "silent", fault.New(fault.Upstream, "the client of tunnel %q is connected, but does not answer", name).
			WithHint("Its log may say why.").WithRetry(time.Second)
	}
	return "no_client", noClient(name, s.found.LastContact)
}

func noClient(name string, last time.Time) *fault.Error {
	const hint = "Start spanglass-tunnel beside the backend. If it is running, spanglass-tunnel --check says what stops it."
	if last.IsZero() {
		return fault.New(fault.Upstream, "no client is connected to tunnel %q, and none ever was", name).WithHint(hint)
	}
	ago := timespec.FormatDuration(max(time.Since(last).Round(time.Second), time.Second))
	return fault.New(fault.Upstream, "no client is connected to tunnel %q, since %s (%s ago)", name, last.Format(time.RFC3339), ago).
		WithHint(hint).WithRetry(0)
}

// furthest is the refusal of the client that came nearest to the backend, and so is the one meant for it.
func furthest(refusals []tunnelwire.Refusal) tunnelwire.Refusal {
	order := []tunnelwire.Refusal{
		tunnelwire.NotAllowed, tunnelwire.NeverAllowed, tunnelwire.Unresolved,
		tunnelwire.Unreachable, tunnelwire.TimedOut, tunnelwire.Refused,
	}
	return slices.MaxFunc(refusals, func(a, b tunnelwire.Refusal) int { return slices.Index(order, a) - slices.Index(order, b) })
}

func refused(refusal tunnelwire.Refusal, name, address string) *fault.Error {
	reason := fault.New(fault.Upstream, "at the client of tunnel %q, %s", name, refusal.Reason())
	switch refusal {
	case tunnelwire.NotAllowed:
		reason.Kind = fault.Forbidden
		if strings.HasPrefix(address, "[") {
			address = "'" + address + "'" // a shell would take the brackets for a pattern
		}
		return reason.WithHint("Start spanglass-tunnel there with --allow %s.", address)
	case tunnelwire.NeverAllowed:
		reason.Kind = fault.Forbidden
		return reason
	case tunnelwire.Unresolved:
		return reason.WithHint("Check the URL: the name is looked up on the client's machine.")
	case tunnelwire.Refused:
		return reason.WithHint("Check that it is running, and the port in its URL.").WithRetry(0)
	case tunnelwire.TimedOut:
		reason.Kind = fault.Timeout
	}
	return reason.WithHint("A firewall between the client and the backend may be in the way.").WithRetry(0)
}
