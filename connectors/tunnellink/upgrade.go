package tunnellink

import (
	"bufio"
	"net"
	"net/http"

	"github.com/coder/websocket"

	"example.com/spanglass/internal/tunnelwire"
)

// bufferBytes holds a usual request. HTTP/2 has buffers of its own, and net/http's 4 KiB beneath them
// would be a quarter of what an idle link costs.
const bufferBytes = 1 << 10

// Upgrade turns a request into a WebSocket. If it cannot, it answers why, and reports false.
func Upgrade(w http.ResponseWriter, r *http.Request) (net.Conn, bool) {
	ws, err := websocket.Accept(thrifty{w}, r, &websocket.AcceptOptions{Subprotocols: []string{tunnelwire.Subprotocol}})
	if err != nil {
		return nil, false
	}
	return tunnelwire.Socket(ws), true
}

type thrifty struct{ http.ResponseWriter }

// Hijack keeps the old buffers if they hold anything. The reply is sent before net/http stops reading, so
// a quick caller's first byte can be there.
func (t thrifty) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(t.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, bufferBytes), bufio.NewWriterSize(conn, bufferBytes)), nil
}
