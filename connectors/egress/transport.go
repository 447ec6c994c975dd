package egress

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// mostIdle is what one datasource keeps: as many as an organisation has calls in flight.
	mostIdle = 32
	idleLife = time.Minute
	// maxHeaderBytes is small because parsed headers take twenty times their size.
	maxHeaderBytes = 32 << 10
	// bufferBytes holds the usual request, and a reply's headers. An idle connection keeps two.
	bufferBytes = 2 << 10
	// An HTTP/2 connection that has been silent for pingAfter is tested, or every request would
	// go on being sent into one that a firewall has dropped.
	pingAfter = 15 * time.Second
	// receiveWindow is what an HTTP/2 backend may send before it has been read, and so charged for.
	receiveWindow = 512 << 10
)

// Dialer opens a connection. It is usually a Guard's DialContext.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// connections sends the requests of one Client: to its backend, and perhaps to a token endpoint.
type connections struct {
	dial Dialer
	// tls is nil unless the datasource has a CA or a client certificate.
	tls  *tls.Config
	pool *Pool
}

// RoundTrip follows no redirect, which would get around the checks on a datasource's URL.
func (c *connections) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, repeatable := request.Header["Idempotency-Key"]; repeatable || request.Method == http.MethodGet {
		transport := c.pool.transportOf(c)
		return transport.RoundTrip(repeatedOnce(request, transport))
	}
	// A write gets a new connection: on one that the backend is just closing, its outcome is unknown.
	once := c.newTransport(c.dial)
	once.DisableKeepAlives = true
	return once.RoundTrip(request)
}

// repeatedOnce gives a second attempt a new connection, after which net/http makes no third. It would
// otherwise send a query that makes the backend drop its connection on every idle one in turn.
func repeatedOnce(request *http.Request, transport *http.Transport) *http.Request {
	var wasSent atomic.Bool
	return request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		WroteHeaders: func() { wasSent.Store(true) },
		GetConn: func(string) {
			if wasSent.Load() {
				transport.CloseIdleConnections()
			}
		},
	}))
}

// newTransport sets no proxy, which would get around the guard.
func (c *connections) newTransport(dial Dialer) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		TLSClientConfig:        c.tls.Clone(),
		TLSHandshakeTimeout:    dialTimeout,
		MaxIdleConnsPerHost:    mostIdle,
		IdleConnTimeout:        idleLife,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ReadBufferSize:         bufferBytes,
		WriteBufferSize:        bufferBytes,
		ForceAttemptHTTP2:      true,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:           pingAfter,
			MaxReceiveBufferPerStream: receiveWindow,
			MaxReadFrameSize:          maxHeaderBytes,
		},
	}
}
