// Package client keeps a tunnel's connections to Spanglass open, and dials the backends that the
// server asks for, if the allow-list has them.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"example.com/spanglass/cmd/spanglass-tunnel/allow"
	"example.com/spanglass/internal/dial"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/internal/version"
)

const (
	// The pause before an attempt doubles from the first to the longest, which leaves time to be back
	// within ten seconds of the server.
	firstPause, longestPause = 100 * time.Millisecond, 4 * time.Second
	// repeatAfter keeps a long outage to a line a minute in the log.
	repeatAfter = time.Minute
)

// Client is one process's end of a tunnel.
type Client struct {
	// Network reaches backends. It is the system's unless a test replaces it.
	Network dial.Network

	server *url.URL
	token  string
	allow  allow.List
	hello  tunnelwire.Hello
	http   *http.Client
	log    *slog.Logger
	// serving are the connections, also those that have been replaced and are finishing.
	serving fanout.Started
}

// New checks the settings. Its error has a line for each that is wrong.
func New(settings Settings, log *slog.Logger) (*Client, error) {
	server, urlErr := parseServer(settings.URL)
	token, tokenErr := parseToken(settings.Token)
	list, allowErr := parseAllow(settings.Allow)
	roots, caErr := readRoots(settings.CAFile)
	err := errors.Join(named(URLVariable, urlErr), named(TokenVariable, tokenErr), named("--allow:", allowErr),
		named("--ca-file:", caErr), named("HTTPS_PROXY", checkProxy()))
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // it only helps an admin to tell clients apart
	return &Client{
		server: server, token: token, allow: list, http: newHTTPClient(roots), log: log,
		hello: tunnelwire.Hello{ID: rand.Text(), Host: host, Version: version.String(), Allow: list.Strings()},
	}, nil
}

// Run keeps two connections, so that one can be lost without a gap. When ctx ends it lets the requests
// in flight finish. It fails only with ErrRejected.
func (c *Client) Run(ctx context.Context) error {
	c.log.Info("starting", "version", c.hello.Version, "server", c.server.String(), "allow", c.hello.Allow)
	defer c.serving.Wait()
	return fanout.All(ctx, c.keep, c.keep)
}

// keep holds one connection. One that the server wants replaced goes on working until the next does.
func (c *Client) keep(ctx context.Context) error {
	var current *connection
	defer func() { current.leave() }()
	var warned string
	var warnedAt time.Time
	for pause := firstPause; sleep(ctx, pause); {
		next, err := c.connect(ctx)
		switch {
		case errors.Is(err, ErrRejected):
			return err
		case errors.Is(err, errDraining) && pause < longestPause/4:
			// A load balancer may choose that replica a few more times.
			pause += firstPause
		case err != nil:
			pause = min(2*pause, longestPause)
			if ctx.Err() == nil && (err.Error() != warned || time.Since(warnedAt) > repeatAfter) {
				c.log.Warn("cannot connect; trying again", "error", err)
				warned, warnedAt = err.Error(), time.Now()
			}
		default:
			current.leave()
			current, pause, warned = next, firstPause, ""
			c.await(ctx, current)
		}
	}
	return nil
}

func (c *Client) await(ctx context.Context, current *connection) {
	select {
	case <-ctx.Done():
	case <-current.replace:
		c.log.Info("the server asked for a new connection, as that replica is stopping")
	case <-current.ended:
		if ctx.Err() == nil {
			c.log.Warn("a connection was lost")
		}
	}
}

// sleep takes from half to all of the pause, so that clients that lost a server together do not return together.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause/2 + mathrand.N(pause/2)): //nolint:gosec // jitter
		return true
	}
}

// connection is one WebSocket that the server has accepted.
type connection struct {
	replace, ended chan struct{}
	stopUsing      context.CancelFunc
}

// leave asks the server to finish with the connection. On nil it does nothing.
func (c *connection) leave() {
	if c != nil {
		c.stopUsing()
	}
}

func (c *Client) connect(ctx context.Context) (*connection, error) {
	conn, name, err := c.open(ctx, "")
	if err != nil {
		return nil, err
	}
	inUse, stopUsing := context.WithCancel(ctx)
	made := &connection{replace: make(chan struct{}), ended: make(chan struct{}), stopUsing: stopUsing}
	accepted := make(chan struct{})
	exit := tunnelwire.Exit{
		Hello: c.hello, Dial: c.dial,
		Accepted:  sync.OnceFunc(func() { close(accepted) }),
		Reconnect: sync.OnceFunc(func() { close(made.replace) }),
	}
	serve := func(context.Context) error { exit.Serve(inUse, conn); return nil }
	c.serving.Start(ctx, serve, func(error) { stopUsing(); close(made.ended) })
	select {
	case <-accepted:
		c.log.Info("connected", "tunnel", name)
		return made, nil
	case <-made.ended:
		return nil, errors.New("the connection ended as soon as it was opened; " + passUpgrade)
	case <-time.After(openTimeout):
		_ = conn.Close()
		return nil, errors.New("the connection opened, but carries nothing; " + passUpgrade)
	}
}

func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := c.allow.Dial(ctx, c.Network, address)
	switch {
	case errors.Is(err, tunnelwire.NotAllowed):
		c.log.Warn("refused to dial: it is not on the allow-list", "address", address)
	case err != nil:
		c.log.Warn("cannot dial", "address", address, "error", err)
	default:
		c.log.Info("dialled", "address", address, "ip", conn.RemoteAddr().String())
	}
	return conn, err
}
