package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"example.com/spanglass/cmd/spanglass-tunnel/allow"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/tunnelwire"
)

const checksAtOnce = 16

// Check tries the server, the token and each allowed address. It writes a line for each, and reports
// whether all is well. It carries no call meanwhile.
func (c *Client) Check(ctx context.Context, out io.Writer) (ok bool) {
	ok = true
	report := func(what, outcome string, err error) {
		verdict := "ok  "
		if err != nil {
			verdict, outcome, ok = "FAIL", err.Error(), false
		}
		_, _ = fmt.Fprintf(out, "%s %s: %s\n", verdict, what, outcome)
	}
	name, err := c.checkServer(ctx)
	report(c.server.String(), "it accepts the token of tunnel "+name, err)
	for i, tried := range fanout.Map(ctx, checksAtOnce, c.allow, c.checkRule) {
		if c.allow[i].IsOneAddress() {
			report(c.allow[i].String(), tried.Value, tried.Err)
		} else {
			_, _ = fmt.Fprintf(out, "skip %s: it is more than one address\n", c.allow[i])
		}
	}
	return ok
}

func (c *Client) checkServer(ctx context.Context) (name string, err error) {
	conn, name, err := c.open(ctx, "?"+tunnelwire.CheckParameter)
	if err != nil {
		return "", err
	}
	defer time.AfterFunc(openTimeout, func() { _ = conn.Close() }).Stop()
	var accepted atomic.Bool
	tunnelwire.Exit{
		Hello: c.hello, Accepted: func() { accepted.Store(true) },
		Dial: func(context.Context, string) (net.Conn, error) { return nil, tunnelwire.Unavailable },
	}.Serve(ctx, conn)
	if !accepted.Load() {
		return "", errors.New("the connection opened, but carries nothing; " + passUpgrade)
	}
	return name, nil
}

func (c *Client) checkRule(ctx context.Context, rule allow.Rule) (string, error) {
	if !rule.IsOneAddress() {
		return "", nil
	}
	conn, err := c.allow.Dial(ctx, c.Network, rule.String())
	if refusal, failed := errors.AsType[tunnelwire.Refusal](err); failed {
		return "", errors.New(refusal.Reason())
	}
	return "it accepts connections at " + conn.RemoteAddr().String(), conn.Close()
}
