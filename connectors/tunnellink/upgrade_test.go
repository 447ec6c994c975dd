package tunnellink_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/spanglass/connectors/tunnellink"
)

func TestAnUpgradeKeepsWhatTheServerHasReadAlready(t *testing.T) {
	t.Parallel()
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var text []byte
		if conn, isOpen := tunnellink.Upgrade(w, r); isOpen {
			text, _ = io.ReadAll(conn) // it ends with the caller's half of the connection
			_ = conn.Close()
		}
		received <- string(text)
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	must(t, err)
	defer conn.Close()
	const frame = "\x82\x82\x00\x00\x00\x00hi" // binary, with a mask of zeros
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: replica\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"+frame)
	must(t, err)
	must(t, conn.(*net.TCPConn).CloseWrite())
	if text := <-received; text != "hi" {
		t.Errorf("the server read %q", text)
	}
}
