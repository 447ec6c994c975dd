package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"example.com/spanglass/internal/tunnelwire"
)

// openTimeout bounds the way to an accepted WebSocket. It is short, so that a client whose network has
// come back does not sit out the lengthening pauses between one attempt's SYNs.
const openTimeout = 10 * time.Second

// ErrRejected is the one failure that trying again cannot cure.
var ErrRejected = errors.New("the server rejected the token")

// errDraining is nothing to warn of: another replica will answer.
var errDraining = errors.New("this replica of the server is stopping")

const passUpgrade = "every proxy between here and Spanglass must pass WebSockets, with their Upgrade and Connection headers"

func newHTTPClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, OnProxyConnectResponse: checkProxyReply, DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		},
		// A redirect would take the token somewhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func checkProxyReply(_ context.Context, proxy *url.URL, _ *http.Request, reply *http.Response) error {
	switch {
	case reply.StatusCode == http.StatusOK:
		return nil
	case reply.StatusCode != http.StatusProxyAuthRequired && reply.StatusCode != http.StatusUnauthorized: // Tinyproxy's for a wrong one
		return fmt.Errorf("the proxy %s would not connect to the server: HTTP %d", proxy.Host, reply.StatusCode)
	case proxy.User == nil:
		return fmt.Errorf("the proxy %[1]s wants a password (HTTP %[3]d); set HTTPS_PROXY=%[2]s://USER:PASSWORD@%[1]s",
			proxy.Host, proxy.Scheme, reply.StatusCode)
	}
	return fmt.Errorf("the proxy %s refused the user and password in HTTPS_PROXY (HTTP %d)", proxy.Host, reply.StatusCode)
}

// open returns a new connection to the server, and the name of the tunnel that it is for.
func (c *Client) open(ctx context.Context, query string) (conn net.Conn, name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	address := c.server.String() + tunnelwire.Path + query
	ws, reply, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		HTTPClient: c.http, Subprotocols: []string{tunnelwire.Subprotocol},
		HTTPHeader: http.Header{
			"Authorization": {"Bearer " + c.token}, "User-Agent": {"spanglass-tunnel/" + c.hello.Version},
		},
	})
	switch {
	case err == nil:
		return tunnelwire.Socket(ws), reply.Header.Get(tunnelwire.NameHeader), nil
	case reply != nil:
		return nil, "", c.refusal(reply)
	}
	return nil, "", c.unreached(err)
}

func (c *Client) unreached(err error) error {
	if _, isUnknown := errors.AsType[x509.UnknownAuthorityError](err); isUnknown {
		return fmt.Errorf("the certificate of %s is signed by an unknown CA; "+
			"if your network inspects TLS or the CA is private, give its certificate with --ca-file", c.server.Host)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer within %s; a firewall may be dropping the connection, "+
			"or this network may need HTTPS_PROXY", c.server.Host, openTimeout)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot reach %s: %w", c.server.Host, err)
}

func (c *Client) refusal(reply *http.Response) error {
	var said struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	if reply.Body != nil {
		_ = json.NewDecoder(reply.Body).Decode(&said) // anything else is not Spanglass's
	}
	switch status := reply.StatusCode; {
	case said.Code == tunnelwire.InvalidToken:
		return fmt.Errorf("%w: %s", ErrRejected, said.Description)
	case said.Code == tunnelwire.Draining:
		return errDraining
	case said.Code == tunnelwire.UpgradeRequired, status == http.StatusSwitchingProtocols:
		return errors.New("the token is good, but the Upgrade header was stripped on the way; " + passUpgrade)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s has no tunnels (HTTP 404); check %s, and that the server's release has them",
			c.server.Host, URLVariable)
	case said.Description != "":
		return fmt.Errorf("the server answered HTTP %d: %s", status, said.Description)
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("a proxy in front of Spanglass answered HTTP %d; the server may be down", status)
	}
	return fmt.Errorf("something other than Spanglass answered HTTP %d; check %s, and that no login page is in the way: %s",
		reply.StatusCode, URLVariable, passUpgrade)
}
