package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/tunnelwire"
)

// Carried is a connection inside a tunnel's, which may end for reasons of its own.
type Carried interface {
	net.Conn
	// OnShed sets what the tunnel calls, perhaps often, to have the connection closed once it is idle.
	OnShed(func())
	// OnCut sets what is called before a read reports that the tunnel broke.
	OnCut(func())
	// IsCut reports whether it did.
	IsCut() bool
}

// TunnelError is a tunnel's reason for not reaching a backend, to which a Client adds the backend's name.
type TunnelError struct{ Reason *fault.Error }

func (e *TunnelError) Error() string { return e.Reason.Message }

func (e *TunnelError) about(who string) *fault.Error {
	named := *e.Reason
	named.Message, named.Cause = "cannot reach "+who+": "+named.Message, e
	return &named
}

// sentOnce stops net/http from sending a request again when the tunnel breaks under it. It would take
// that for a backend closing an idle connection, but this backend may well have got the request.
func sentOnce(ctx context.Context) context.Context {
	ctx, abandon := context.WithCancelCause(ctx) // the caller ends the parent
	used := new(atomic.Pointer[Carried])
	return httptrace.WithClientTrace(context.WithValue(ctx, carriedKey{}, used), &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			if carried, ok := innermost(got.Conn).(Carried); ok {
				used.Store(&carried)
				carried.OnCut(func() { abandon(tunnelwire.ErrCut) })
			}
		},
	})
}

type carriedKey struct{}

// wasCut reports whether the tunnel broke under a request. The error alone may not say: HTTP/2 gives
// the requests that share a connection whichever failure it meets first.
func wasCut(ctx context.Context, err error) bool {
	used, _ := ctx.Value(carriedKey{}).(*atomic.Pointer[Carried])
	return errors.Is(err, tunnelwire.ErrCut) || errors.Is(context.Cause(ctx), tunnelwire.ErrCut) ||
		(used != nil && used.Load() != nil && (*used.Load()).IsCut())
}

func innermost(conn net.Conn) net.Conn {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	if counted, ok := conn.(*countedConn); ok {
		return counted.Conn
	}
	return conn
}
