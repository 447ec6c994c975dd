// Package netns gives a test a network that has nothing but its own loopback. What runs there has no
// route to the test's servers but those given to Admit, and is reached only through Forward.
package netns

import (
	"io"
	"net"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
)

// Network is a network namespace, or the machine's own loopback where none can be made.
type Network struct {
	// path is empty for the machine's own.
	path   string
	inside func(work func())
}

// New makes a network. It lasts as long as the process, with no cost.
func New(t testing.TB) *Network {
	t.Helper()
	made, err := unshare()
	if err != nil {
		t.Logf("*** NO NETWORK NAMESPACE (%v): using loopback, so a route to the backends is not ruled out ***", err)
		return &Network{inside: func(work func()) { work() }}
	}
	return made
}

// IsApart reports whether it is a namespace.
func (n *Network) IsApart() bool { return n.path != "" }

// Command returns a command that runs in the network.
func (n *Network) Command(arguments ...string) *exec.Cmd {
	if n.IsApart() {
		arguments = slices.Concat([]string{"nsenter", "--net=" + n.path, "--"}, arguments)
	}
	return exec.Command(arguments[0], arguments[1:]...) //nolint:gosec // the test's own
}

// FreeAddress returns an address on its loopback on which nothing listens.
func (n *Network) FreeAddress(t testing.TB) string {
	t.Helper()
	var listener net.Listener
	var err error
	n.inside(func() { listener, err = net.Listen("tcp", "127.0.0.1:0") })
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Dial connects to an address on its loopback.
func (n *Network) Dial(address string) (conn net.Conn, err error) {
	n.inside(func() { conn, err = net.Dial("tcp", address) })
	return conn, err
}

// Admit makes a server on the machine's loopback reachable in the network, at the same address.
func (n *Network) Admit(t testing.TB, address string) {
	t.Helper()
	if !n.IsApart() {
		return
	}
	var listener net.Listener
	var err error
	n.inside(func() { listener, err = net.Listen("tcp", address) })
	if err != nil {
		t.Fatal(err)
	}
	forward(t, listener, func() (net.Conn, error) { return net.Dial("tcp", address) })
}

// Forwarder passes connections from the machine's loopback into a network.
type Forwarder struct {
	Address string
	cuts    atomic.Int64
}

// Forward starts a Forwarder to an address.
func (n *Network) Forward(t testing.TB, address string) *Forwarder {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return forward(t, listener, func() (net.Conn, error) { return n.Dial(address) })
}

func forward(t testing.TB, listener net.Listener, dial func() (net.Conn, error)) *Forwarder {
	t.Cleanup(func() { _ = listener.Close() })
	f := &Forwarder{Address: listener.Addr().String()}
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			inner, err := dial()
			if err != nil {
				_ = outer.Close()
				continue
			}
			cuts := f.cuts.Load()
			go f.pass(t, inner, outer, cuts)
			go f.pass(t, outer, inner, cuts)
		}
	}()
	return f
}

// Cut makes the open connections lose all that is sent, with no word to either end, as when a firewall
// forgets them. New ones work.
func (f *Forwarder) Cut() { f.cuts.Add(1) }

func (f *Forwarder) pass(t testing.TB, to, from net.Conn, cuts int64) {
	defer to.Close()
	isCut := func() bool { return f.cuts.Load() != cuts }
	_, _ = io.Copy(lossy{to, isCut}, from)
	if isCut() {
		<-t.Context().Done()
	}
}

type lossy struct {
	to    io.Writer
	isCut func() bool
}

func (l lossy) Write(data []byte) (int, error) {
	if l.isCut() {
		return len(data), nil
	}
	return l.to.Write(data)
}
