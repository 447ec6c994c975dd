// Package oauthclienttest publishes client metadata documents on loopback, under a name that seems to be public.
package oauthclienttest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"example.com/spanglass/connectors/egress"
)

// Host is the name that every Publisher has.
const Host = "example.com"

// Publisher is an HTTPS server, and the way to reach it.
type Publisher struct {
	// Guard allows every private range, as dev's does. It resolves the names to a public address and private.test
	// to a private one, and whatever it is asked to dial, it dials only the server.
	Guard egress.Guard
	Roots *x509.CertPool
	Dials atomic.Int64
}

// Start serves documents until the test ends, as Host and as any other names.
func Start(t testing.TB, documents http.Handler, names ...string) *Publisher {
	names = append([]string{Host}, names...)
	addresses := map[string]string{"private.test": "10.0.0.7"}
	for _, name := range names {
		addresses[name] = "93.184.215.14"
	}
	server := httptest.NewUnstartedServer(documents)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certify(t, names)}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // some tests refuse its certificate
	server.StartTLS()
	t.Cleanup(server.Close)

	p := &Publisher{Roots: x509.NewCertPool()}
	p.Roots.AddCert(server.Certificate())
	p.Guard = egress.Guard{
		Allow: egress.PrivateRanges(),
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			if address, ok := addresses[host]; ok {
				return []netip.Addr{netip.MustParseAddr(address)}, nil
			}
			return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
		},
		Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			p.Dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
	return p
}

func certify(t testing.TB, names []string) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: names, NotAfter: time.Now().AddDate(0, 0, 1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}
}
