package tunnelwire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/spanglass/internal/fanout"
)

const (
	// uploadWindow is what one stream may hold for a backend that does not read. The connection's
	// window covers that of every stream, so that no number of stalled ones delays another.
	uploadWindow = FrameBytes
	// mostRequests is never reached, as the other end takes having no room for a GOAWAY.
	mostRequests = 4 * MostStreams
)

// ErrCut is the error of a stream whose tunnel connection broke. What was sent may have arrived.
var ErrCut = errors.New("the tunnel's connection broke")

// Exit is the end of a connection that dials: a client, or the replica that relays to one.
type Exit struct {
	Hello Hello
	// Dial connects to host:port. An error that is no Refusal is sent as Unavailable.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Accepted and Reconnect, if set, are called for /accepted and /reconnect.
	Accepted, Reconnect func()
}

// Serve answers on a connection until that is closed. When ctx ends, it leaves: it takes no more
// streams, and waits for the others to end, for up to FinishTimeout.
func (e Exit) Serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	server := &http.Server{ //nolint:gosec // pings find a silent peer; a deadline would close the WebSocket
		Protocols: new(http.Protocols), MaxHeaderBytes: 4 << 10,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: mostRequests, MaxReadFrameSize: FrameBytes,
			MaxReceiveBufferPerStream: uploadWindow, MaxReceiveBufferPerConnection: (MostStreams + 1) * uploadWindow,
			SendPingTimeout: PingAfter, PingTimeout: PingTimeout, WriteByteTimeout: PingAfter + PingTimeout,
		},
	}
	server.Protocols.SetUnencryptedHTTP2(true)
	ended, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	waiting := make(chan net.Conn, 1)
	waiting <- noticed{conn, end}
	leave := func() {
		defer time.AfterFunc(FinishTimeout, end).Stop()
		_ = server.Shutdown(ended) // this returns only after Serve has
	}
	// The server can say GOAWAY only on a connection that has begun, which its first request proves.
	begun := sync.OnceFunc(func() {
		stop := context.AfterFunc(ctx, leave)
		context.AfterFunc(ended, func() { stop() })
	})
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { begun(); e.answer(w, r) })
	_ = server.Serve(oneConn{conn.LocalAddr(), waiting, ended.Done()}) // it always ends as a closed listener
}

func (e Exit) answer(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		e.connect(w, r)
	case r.URL.Path == HelloPath:
		_ = json.NewEncoder(w).Encode(e.Hello) // the other end notices
	case r.URL.Path == AcceptedPath:
		if e.Accepted != nil {
			e.Accepted()
		}
	case r.URL.Path == ReconnectPath && e.Reconnect != nil:
		e.Reconnect()
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (e Exit) connect(w http.ResponseWriter, r *http.Request) {
	backend, err := e.Dial(r.Context(), r.Host)
	if err != nil {
		refusal := Unavailable
		errors.As(err, &refusal)
		w.Header().Set(RefusalHeader, string(refusal))
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer context.AfterFunc(r.Context(), func() { _ = backend.Close() })()
	reply := flushing{w, w.(http.Flusher)}
	reply.Flush()

	var upload fanout.Started
	upload.Start(r.Context(), func(context.Context) error { return pour(backend, r.Body) }, func(error) {})
	err = pour(reply, backend)
	_, _ = backend.Close(), r.Body.Close()
	upload.Wait()
	if errors.Is(err, ErrCut) {
		panic(http.ErrAbortHandler) // a relay passes on that the stream was cut
	}
	if err != nil {
		w.Header().Set(http.TrailerPrefix+ResetTrailer, "1")
	}
}

// pour hides any ReadFrom and WriteTo, which would bring a larger buffer of their own.
func pour(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, FrameBytes))
	return err
}

type flushing struct {
	io.Writer
	http.Flusher
}

func (f flushing) Write(data []byte) (int, error) {
	n, err := f.Writer.Write(data)
	f.Flush()
	return n, err
}

// oneConn is a listener that yields one connection, and closes when that has ended.
type oneConn struct {
	addr    net.Addr
	waiting <-chan net.Conn
	ended   <-chan struct{}
}

func (l oneConn) Accept() (net.Conn, error) {
	select {
	case conn := <-l.waiting:
		return conn, nil
	case <-l.ended:
		return nil, net.ErrClosed
	}
}

func (l oneConn) Close() error { return nil }

func (l oneConn) Addr() net.Addr { return l.addr }

type noticed struct {
	net.Conn
	closed func()
}

func (c noticed) Close() error {
	defer c.closed()
	return c.Conn.Close()
}
