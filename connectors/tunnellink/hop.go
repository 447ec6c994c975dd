package tunnellink

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"net"
	"slices"
)

// HopKeys are 32-byte secrets that only Spanglass's own processes can derive, for one tunnel
// connection. An end proves the first, and accepts any, so that master keys can be rotated.
type HopKeys [][]byte

// Call secures the hop to the replica that holds a connection. It closes conn if it fails.
func (k HopKeys) Call(ctx context.Context, conn net.Conn) (net.Conn, error) {
	return k.secure(ctx, conn, tls.Client)
}

// Answer is that replica's side of Call.
func (k HopKeys) Answer(ctx context.Context, conn net.Conn) (net.Conn, error) {
	return k.secure(ctx, conn, tls.Server)
}

func (k HopKeys) secure(
	ctx context.Context, conn net.Conn, role func(net.Conn, *tls.Config) *tls.Conn,
) (net.Conn, error) {
	own := ed25519.NewKeyFromSeed(k[0])
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, own.Public(), own)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	secured := role(conn, &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: own}},
		ClientAuth:   tls.RequireAnyClientCert, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		InsecureSkipVerify: true, //nolint:gosec // there is no CA or name: VerifyConnection pins the key
		VerifyConnection:   k.verify,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return hop{secured, conn}, nil
}

func (k HopKeys) verify(state tls.ConnectionState) error {
	isPeers := func(seed []byte) bool {
		return ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey)
	}
	if len(state.PeerCertificates) == 0 || !slices.ContainsFunc(k, isPeers) {
		return errors.New("the other end has none of this server's master keys")
	}
	return nil
}

// hop hides from net/http that it is TLS, which would otherwise have to be negotiated as such.
type hop struct {
	net.Conn
	plain net.Conn
}

// Close says no goodbye, which would wait for a peer that may be gone. HTTP/2 marks each stream's end.
func (h hop) Close() error { return h.plain.Close() }
