// Package tunnellink is Spanglass's end of one tunnel connection: it opens streams to backends
// through a client, or through the replica that holds one. Package tunnelwire has the protocol.
package tunnellink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/internal/tunnelwire"
)

const (
	// replyWindow is what a client may send on a stream before it has been read, and so charged for.
	// It lets a reply arrive at 5 MiB a second from 50 ms away.
	replyWindow    = 256 << 10
	mostHelloBytes = 64 << 10
	// shedEvery is how often a link that is finishing has its idle streams closed.
	shedEvery = 50 * time.Millisecond
)

// Link is one connection. It is safe for concurrent use.
type Link struct {
	conn *http.ClientConn

	mu        sync.Mutex
	streams   map[*stream]struct{}
	finishing bool
	// usedAt is when the last stream ended.
	usedAt time.Time
}

type connKey struct{}

// transport keeps nothing of a link. It dials nothing either: each connection comes in its context.
var transport = sync.OnceValue(func() *http.Transport {
	made := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return ctx.Value(connKey{}).(net.Conn), nil },
		Protocols:   new(http.Protocols), DisableCompression: true, MaxResponseHeaderBytes: 4 << 10,
		HTTP2: &http.HTTP2Config{
			MaxReceiveBufferPerStream: replyWindow, MaxReadFrameSize: tunnelwire.FrameBytes,
			// Headers are few, and a replica has thousands of links, so none keeps a table of them.
			MaxDecoderHeaderTableSize: 1, MaxEncoderHeaderTableSize: 1,
			SendPingTimeout: tunnelwire.PingAfter, PingTimeout: tunnelwire.PingTimeout,
			// A client that goes on talking is never pinged, so this finds one that has stopped reading.
			WriteByteTimeout: tunnelwire.PingAfter + tunnelwire.PingTimeout,
		},
	}
	made.Protocols.SetUnencryptedHTTP2(true)
	return made
})

// Open speaks the protocol over a connection, which the link then owns.
func Open(ctx context.Context, conn net.Conn) (*Link, error) {
	opened, err := transport().NewClientConn(context.WithValue(ctx, connKey{}, conn), "http", "tunnel:80")
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Link{conn: opened, streams: map[*stream]struct{}{}, usedAt: time.Now()}, nil
}

// Hello asks the client what it is.
func (l *Link) Hello(ctx context.Context) (hello tunnelwire.Hello, err error) {
	err = l.ask(ctx, http.MethodGet, tunnelwire.HelloPath, func(body io.Reader) error {
		return json.UnmarshalRead(io.LimitReader(body, mostHelloBytes), &hello)
	})
	return hello, err
}

// Accept tells the other end that the link is in use.
func (l *Link) Accept(ctx context.Context) error {
	return l.ask(ctx, http.MethodPost, tunnelwire.AcceptedPath, nil)
}

// IsOver reports whether the other end has left, or the link has broken or been closed. It is asked
// and not awaited, so that an idle link has no goroutine but its reader.
func (l *Link) IsOver() bool { return l.conn.Available() == 0 }

// AskToReconnect has the client replace this link.
func (l *Link) AskToReconnect(ctx context.Context) error {
	return l.ask(ctx, http.MethodPost, tunnelwire.ReconnectPath, nil)
}

func (l *Link) ask(ctx context.Context, method, path string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://tunnel"+path, nil)
	if err != nil {
		return err
	}
	response, err := l.conn.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the tunnel answered %s with HTTP %d", path, response.StatusCode)
	}
	if read == nil {
		return nil
	}
	return read(response.Body)
}

// Dial opens a connection to host:port on the client's network. Nothing has reached the backend if
// it fails, and the error is then a tunnelwire.Refusal.
func (l *Link) Dial(ctx context.Context, address string) (net.Conn, error) {
	s := newStream(l)
	if err := l.add(s); err != nil {
		s.end()
		if errors.Is(err, tunnelwire.Full) {
			l.shed()
		}
		return nil, err
	}
	if err := s.open(ctx, address); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (l *Link) add(s *stream) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.finishing, l.IsOver():
		return tunnelwire.Unavailable
	case len(l.streams) >= tunnelwire.MostStreams:
		return tunnelwire.Full
	}
	l.streams[s] = struct{}{}
	return nil
}

func (l *Link) remove(s *stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.streams, s)
	l.usedAt = time.Now()
}

// Streams is how many connections to backends are open, or being opened.
func (l *Link) Streams() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.streams)
}

// Unused is how long the link has had no stream.
func (l *Link) Unused() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.streams) > 0 {
		return 0
	}
	return time.Since(l.usedAt)
}

// shed has the streams' users close those that carry no request. Only they can tell which.
func (l *Link) shed() {
	l.mu.Lock()
	streams := slices.Collect(maps.Keys(l.streams))
	l.mu.Unlock()
	for _, s := range streams {
		if shed := s.shed.Load(); shed != nil {
			(*shed)()
		}
	}
}

// Finish takes no more streams, lets the requests in flight end, and closes the link.
func (l *Link) Finish(ctx context.Context) {
	defer l.Close()
	ctx, cancel := context.WithTimeout(ctx, tunnelwire.FinishTimeout)
	defer cancel()
	l.mu.Lock()
	l.finishing = true
	l.mu.Unlock()
	for l.shed(); l.Streams() > 0 && l.conn.Err() == nil; l.shed() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(shedEvery):
		}
	}
}

// Close cuts the link and all its streams.
func (l *Link) Close() { _ = l.conn.Close() }
