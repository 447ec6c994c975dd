package tunnellink_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"example.com/spanglass/connectors/tunnellink"
	"example.com/spanglass/internal/tunnelwire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deaf is a connection that can stop reading.
type deaf struct {
	net.Conn
	stopped atomic.Bool
	until   <-chan struct{}
}

func (d *deaf) Read(into []byte) (int, error) {
	n, err := d.Conn.Read(into)
	if d.stopped.Load() {
		<-d.until
	}
	return n, err
}

// connect returns a link over a real WebSocket, and the client's end of that. Each backend is one end of a
// pipe, which holds nothing, so every byte that is taken is in the tunnel.
func connect(t *testing.T, backends map[string]func(net.Conn)) (*tunnellink.Link, *deaf) {
	accepted := make(chan net.Conn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, isOpen := tunnellink.Upgrade(w, r); isOpen {
			accepted <- conn
		}
	}))
	t.Cleanup(server.Close)
	ws, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the library closes it
	must(t, err)
	client := &deaf{Conn: tunnelwire.Socket(ws), until: t.Context().Done()}
	go tunnelwire.Exit{Dial: func(_ context.Context, address string) (net.Conn, error) {
		near, far := net.Pipe()
		go backends[address](far)
		if address == "resets:1" {
			return resetting{near}, nil
		}
		return near, nil
	}}.Serve(t.Context(), client)
	link, err := tunnellink.Open(t.Context(), <-accepted)
	must(t, err)
	t.Cleanup(link.Close)
	return link, client
}

type resetting struct{ net.Conn }

func (r resetting) Read(into []byte) (int, error) {
	n, err := r.Conn.Read(into)
	if err != nil {
		err = syscall.ECONNRESET
	}
	return n, err
}

func dial(t *testing.T, link *tunnellink.Link, address string) net.Conn {
	t.Helper()
	conn, err := link.Dial(t.Context(), address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

// flood writes until it cannot, or has written far more than any window, and counts what was taken.
func flood(conn net.Conn, taken *atomic.Int64) {
	block := make([]byte, 8<<10)
	for range 8 << 10 {
		n, err := conn.Write(block)
		if taken.Add(int64(n)); err != nil {
			return
		}
	}
}

// settled returns a count once it has stopped growing.
func settled(count *atomic.Int64) int64 {
	for before := int64(0); ; time.Sleep(300 * time.Millisecond) {
		now := count.Load()
		if now > 0 && now == before {
			return now
		}
		before = now
	}
}

func TestStalledStreamsDelayNoOtherAndHoldOnlyTheirWindow(t *testing.T) {
	t.Parallel()
	const unread, unreading = 20, tunnelwire.MostStreams - 21
	var down, up atomic.Int64
	link, _ := connect(t, map[string]func(net.Conn){
		"floods:1": func(conn net.Conn) { flood(conn, &down) }, "never-reads:1": func(net.Conn) {}, "echoes:1": echo,
	})
	for range unread {
		dial(t, link, "floods:1")
	}
	for range unreading {
		go flood(dial(t, link, "never-reads:1"), &up)
	}
	if each := settled(&down) / unread; each > 300<<10 {
		t.Errorf("a stream that the server does not read holds %d KiB", each>>10)
	}
	if each := settled(&up) / unreading; each > 64<<10 {
		t.Errorf("a stream that its backend does not read holds %d KiB", each>>10)
	}

	conn, sent := dial(t, link, "echoes:1"), bytes.Repeat([]byte("0123456789abcde"), 100_000)
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	go func() { _, _ = conn.Write(sent) }()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("the stream beside them gave %v", err)
	}
	if _, err := link.Dial(t.Context(), "echoes:1"); !errors.Is(err, tunnelwire.Full) {
		t.Errorf("one stream more than the most gave %v", err)
	}
}

func TestAClientThatStopsReadingCostsABoundedAmountAndIsDropped(t *testing.T) {
	t.Parallel()
	const streams = 50
	var taken atomic.Int64
	link, client := connect(t, map[string]func(net.Conn){
		"swallows:1": func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
	})
	var conns []net.Conn
	for range streams {
		conns = append(conns, dial(t, link, "swallows:1"))
	}
	client.stopped.Store(true)
	var waiting sync.WaitGroup
	for _, conn := range conns {
		waiting.Go(func() { flood(conn, &taken) })
	}
	var turnedAway atomic.Int64
	for range 1000 {
		waiting.Go(func() {
			if _, err := link.Dial(t.Context(), "swallows:1"); errors.Is(err, tunnelwire.Full) {
				turnedAway.Add(1)
			}
		})
	}
	waiting.Wait()
	if !link.IsOver() {
		t.Error("the link did not break")
	}
	if each := taken.Load() / streams; each > 64<<10 {
		t.Errorf("the server took %d KiB for each stream", each>>10)
	}
	if piled := 1000 - turnedAway.Load(); piled > tunnelwire.MostStreams-streams {
		t.Errorf("%d dials piled up", piled)
	}
}

func TestAReadTellsHowItsStreamEnded(t *testing.T) {
	t.Parallel()
	says := func(conn net.Conn) { _, _ = io.WriteString(conn, "half"); _ = conn.Close() }
	link, client := connect(t, map[string]func(net.Conn){"closes:1": says, "resets:1": says, "echoes:1": echo})
	for address, want := range map[string]error{"closes:1": nil, "resets:1": syscall.ECONNRESET} {
		if got, err := io.ReadAll(dial(t, link, address)); string(got) != "half" || !errors.Is(err, want) {
			t.Errorf("%s gave %q and %v, want %v", address, got, err, want)
		}
	}
	late, closed, cut := dial(t, link, "echoes:1"), dial(t, link, "echoes:1"), dial(t, link, "echoes:1")
	for _, c := range []struct {
		conn net.Conn
		end  func() error
		want error
	}{
		{late, func() error { return late.SetReadDeadline(time.Now()) }, os.ErrDeadlineExceeded},
		{closed, closed.Close, net.ErrClosed},
		{cut, client.Close, tunnelwire.ErrCut},
	} {
		must(t, c.end())
		if _, err := c.conn.Read(make([]byte, 1)); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}
