package tunnellink

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/spanglass/internal/tunnelwire"
)

// stream is one CONNECT as a connection. It implements egress.Carried.
type stream struct {
	// Conn takes the writes, and has their deadline. Its other end is the request's body.
	net.Conn
	body  net.Conn
	link  *Link
	reply *http.Response

	life context.Context
	stop context.CancelCauseFunc

	shed, cut atomic.Pointer[func()]
	isCut     atomic.Bool

	mu      sync.Mutex
	overdue *time.Timer
}

func newStream(link *Link) *stream {
	s := &stream{link: link}
	s.Conn, s.body = net.Pipe()
	s.life, s.stop = context.WithCancelCause(context.Background())
	return s
}

// open sends the CONNECT. ctx bounds only that, as for any dial.
func (s *stream) open(ctx context.Context, address string) error {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Scheme: "http", Host: address}, Host: address,
		Header: http.Header{}, Body: s.body, ContentLength: -1,
	}
	keep := context.AfterFunc(ctx, s.end)
	reply, err := s.link.conn.RoundTrip(request.WithContext(s.life))
	if err == nil {
		// Closing may have to wait for a stuck client, and whoever closes a stream must not.
		context.AfterFunc(s.life, func() { _ = reply.Body.Close() })
	}
	switch {
	case !keep() || err != nil:
		return tunnelwire.Unavailable
	case reply.StatusCode != http.StatusOK:
		return refusalIn(reply)
	}
	s.reply = reply
	return nil
}

// refusalIn never returns a client's own text.
func refusalIn(reply *http.Response) tunnelwire.Refusal {
	switch said := tunnelwire.Refusal(reply.Header.Get(tunnelwire.RefusalHeader)); said {
	case tunnelwire.NotAllowed, tunnelwire.NeverAllowed, tunnelwire.Unresolved, tunnelwire.TimedOut,
		tunnelwire.Refused, tunnelwire.Unavailable, tunnelwire.Full:
		return said
	}
	return tunnelwire.Unreachable
}

func (s *stream) Read(into []byte) (int, error) {
	n, err := s.reply.Body.Read(into)
	switch {
	case err == nil:
		return n, nil
	case s.life.Err() != nil:
		return n, context.Cause(s.life)
	case err != io.EOF: // only the stream's own end is the backend's
		return n, s.broke()
	case s.reply.Trailer.Get(tunnelwire.ResetTrailer) != "":
		return n, syscall.ECONNRESET
	}
	return n, io.EOF
}

func (s *stream) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	switch {
	case err == nil, errors.Is(err, os.ErrDeadlineExceeded):
		return n, err
	case s.life.Err() != nil:
		return n, context.Cause(s.life)
	}
	return n, syscall.EPIPE // the read that is waiting learns why
}

func (s *stream) broke() error {
	s.isCut.Store(true)
	if cut := s.cut.Load(); cut != nil {
		(*cut)()
	}
	return tunnelwire.ErrCut
}

// OnShed sets what closes the stream if it is idle.
func (s *stream) OnShed(shed func()) { s.shed.Store(&shed) }

// OnCut sets what is called before a read reports that the link broke.
func (s *stream) OnCut(cut func()) { s.cut.Store(&cut) }

// IsCut reports whether the link broke under the stream, even if no read has yet said so.
func (s *stream) IsCut() bool { return s.isCut.Load() || s.link.conn.Err() != nil }

func (s *stream) end() {
	s.stop(net.ErrClosed)
	_ = s.Conn.Close() // a pipe's never fails
}

func (s *stream) Close() error {
	s.end()
	s.link.remove(s)
	return s.SetReadDeadline(time.Time{})
}

// SetReadDeadline ends the stream when it passes, as a read of an HTTP/2 body cannot be resumed.
func (s *stream) SetReadDeadline(deadline time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overdue != nil {
		s.overdue.Stop()
	}
	if !deadline.IsZero() {
		s.overdue = time.AfterFunc(time.Until(deadline), func() { s.stop(os.ErrDeadlineExceeded) })
	}
	return nil
}

func (s *stream) SetDeadline(deadline time.Time) error {
	return errors.Join(s.SetReadDeadline(deadline), s.SetWriteDeadline(deadline))
}
