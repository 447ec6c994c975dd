// Package tunnelwire is the protocol of a tunnel, and the end of it that dials backends.
//
// A client opens a WebSocket to Path. Over it the roles reverse: the client serves HTTP/2, and
// Spanglass sends the requests:
//
//	GET /hello         the client describes itself
//	POST /accepted     the connection is in use
//	CONNECT host:port  one stream for each connection to a backend
//	POST /reconnect    this replica is stopping: open another connection, and then leave this one
//
// A client leaves with HTTP/2's GOAWAY. Spanglass then opens no more streams, and closes each as it
// falls idle. A replica that relays for another serves it the same protocol.
//
// Clients outlive servers' releases, so anything here may be added to, and nothing changed.
package tunnelwire

import (
	"context"
	"net"
	"time"

	"github.com/coder/websocket"
)

// The opening request.
const (
	Path        = "/tunnel"
	Subprotocol = "spanglass-tunnel.v1"
	TokenPrefix = "sgt_"
	// CheckParameter asks for a connection that is only tried, and never carries a call.
	CheckParameter = "check"
	// NameHeader, in the reply, has the organisation and the tunnel that the token is for.
	NameHeader = "Spanglass-Tunnel"
)

// The codes of the refusals of the opening request on which a client acts.
const (
	InvalidToken    = "invalid_token"
	UpgradeRequired = "upgrade_required"
	Draining        = "draining"
)

// The requests inside the WebSocket.
const (
	HelloPath     = "/hello"
	AcceptedPath  = "/accepted"
	ReconnectPath = "/reconnect"
	// RefusalHeader has the Refusal of a CONNECT.
	RefusalHeader = "Spanglass-Refusal"
	// ResetTrailer marks a stream whose backend broke the connection, rather than closing it.
	ResetTrailer = "Spanglass-Reset"
)

const (
	// An end that has heard nothing for PingAfter pings, and gives up after PingTimeout more. Together
	// they leave a client time to replace a dead connection within ten seconds.
	PingAfter, PingTimeout = 4 * time.Second, 4 * time.Second
	// DialTimeout is how long a client tries to reach a backend.
	DialTimeout = 7 * time.Second
	// FinishTimeout is how long streams may go on after a client has left: more than a request takes.
	FinishTimeout = 35 * time.Second

	// MostStreams is how many connections to backends one WebSocket carries.
	MostStreams = 240
	// FrameBytes is the smallest that HTTP/2 allows. Each stream has a buffer of this size.
	FrameBytes = 16 << 10
	// MostRules is the length of the longest allow-list.
	MostRules = 200
)

// Hello is what a client says of itself. It is shown to admins, and never trusted.
type Hello struct {
	// ID is the same on all the connections of one process.
	ID      string   `json:"id"`
	Host    string   `json:"host"`
	Version string   `json:"version"`
	Allow   []string `json:"allow"`
}

// Refusal says why a CONNECT opened no connection.
type Refusal string

// The refusals.
const (
	NotAllowed   Refusal = "not_allowed"
	NeverAllowed Refusal = "never_allowed"
	Unresolved   Refusal = "unresolved"
	Unreachable  Refusal = "unreachable"
	TimedOut     Refusal = "timed_out"
	Refused      Refusal = "refused"
	// Unavailable and Full say nothing of the backend: another connection may do.
	Unavailable Refusal = "unavailable"
	Full        Refusal = "full"
)

func (r Refusal) Error() string { return string(r) }

// Reason says what happened to an address, as seen from a client's network.
func (r Refusal) Reason() string {
	switch r {
	case NotAllowed:
		return "its address is not on the allow-list"
	case NeverAllowed:
		return "its address is link-local, cloud metadata or not a single host, which is never allowed"
	case Unresolved:
		return "its host name does not resolve"
	case Refused:
		return "it refused the connection"
	case TimedOut:
		return "connecting to it timed out"
	}
	return "there is no route to its host"
}

// Socket returns the bytes of a WebSocket as a connection.
func Socket(ws *websocket.Conn) net.Conn {
	return socket{websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws}
}

type socket struct {
	net.Conn
	ws *websocket.Conn
}

// Close skips the closing handshake, which would wait for a peer that may be gone.
func (s socket) Close() error {
	err := s.ws.CloseNow()
	_ = s.Conn.Close() // for its timers; it reports that the WebSocket is closed
	return err
}
