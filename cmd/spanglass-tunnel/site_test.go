package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/netns"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
)

// site is a hosted Spanglass: replicas behind nginx, in a network that has no route to the backends.
type site struct {
	// admin is a further replica, outside that network. It changes settings, and gets no call or client.
	admin   *testenv.Server
	network *netns.Network
	// front is nginx, and stripping the same with the settings that lose an Upgrade.
	front, stripping *netns.Forwarder
	caFile           string
	replicas         []*replica

	owner *testing.T
	env   []string
}

type replica struct {
	process
	address, url string
}

// nginxConfig sets no timeout. Its lines for WebSockets are those of the manual.
const nginxConfig = `
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; ssl_certificate ca.pem; ssl_certificate_key key.pem;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream spanglass { %s }
  server {
    listen %s ssl;
    location / { proxy_pass http://spanglass; }
    location = /tunnel {
      proxy_pass http://spanglass;
      proxy_http_version 1.1;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection upgrade;
      proxy_set_header Host $host;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    }
  }
  server { listen %s ssl; location / { proxy_pass http://spanglass; } }
}`

func newSite(t *testing.T, replicas int, now time.Time) *site {
	key := secret.NewKey()
	keys, err := secret.ParseKeyring(key)
	must(t, err)
	s := &site{owner: t, network: netns.New(t), admin: testenv.Start(t, func(c *server.Config) { c.Keys = keys })}
	s.env = []string{
		role + "=replica", "GORACE=atexit_sleep_ms=0", "KEY=" + key, "DATABASE=" + s.admin.DatabaseURL,
		"NOW=" + now.Format(time.RFC3339),
	}
	var upstreams []string
	for range replicas {
		r := &replica{address: s.network.FreeAddress(t)}
		r.url = "http://" + s.network.Forward(t, r.address).Address
		s.start(r)
		s.replicas, upstreams = append(s.replicas, r), append(upstreams, "server "+r.address+" max_fails=0;")
	}
	dir, front, stripping := t.TempDir(), s.network.FreeAddress(t), s.network.FreeAddress(t)
	s.caFile = writeCertificate(t, dir)
	config := write(t, dir, "nginx.conf", fmt.Sprintf(nginxConfig, strings.Join(upstreams, " "), front, stripping))
	spawn(t, s.network.Command("nginx", "-p", dir, "-c", config))
	awaitListener(t, s.network.Dial, stripping)
	s.front, s.stripping = s.network.Forward(t, front), s.network.Forward(t, stripping)
	return s
}

// start runs a replica at its address, which is its only setting for being found by the others.
func (s *site) start(r *replica) {
	program, err := filepath.Abs(os.Args[0])
	must(s.owner, err)
	command := s.network.Command(program)
	command.Env = append([]string{"LISTEN=" + r.address}, s.env...)
	r.process = spawn(s.owner, command)
	testenv.Eventually(s.owner, 2*testenv.Patience, "the replica is ready", func() bool {
		response, _ := testenv.Send(s.owner.Context(), "GET", r.url+"/readyz", nil, nil)
		return response.Status == 200
	})
}

func awaitListener(t *testing.T, dial func(string) (net.Conn, error), address string) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, "something listens at "+address, func() bool {
		conn, err := dial(address)
		return err == nil && conn.Close() == nil
	})
}

// proxiedName means loopback to a proxy without asking DNS. Go sends nothing for 127.0.0.1 through one.
const proxiedName = "127.1"

func writeCertificate(t *testing.T, dir string) (caFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{proxiedName}, IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
	return write(t, dir, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
}

// through are the settings of a client that reaches nginx by a forwarder.
func (s *site) through(front *netns.Forwarder, token string) shell {
	return settings("https://"+front.Address, token, "SPANGLASS_TUNNEL_CA_FILE="+s.caFile)
}

// agents returns one for each replica, each with a token of its own.
func (s *site) agents(t *testing.T, org *testenv.Org) (agents []*testenv.Agent) {
	for _, r := range s.replicas {
		agents = append(agents, org.Agent(t, token.Spec{}).On(&testenv.Server{URL: r.url}))
	}
	return agents
}

// holders are the replicas that hold a connection of a tunnel.
func (s *site) holders(t *testing.T, org *testenv.Org, name string) map[*replica]bool {
	found, err := s.admin.Tunnels.Get(t.Context(), org.Operator, name)
	must(t, err)
	where, err := s.admin.Tunnels.Locate(t.Context(), org.ID, found.ID)
	must(t, err)
	holders := map[*replica]bool{}
	for _, lease := range where.Live {
		for _, r := range s.replicas {
			if r.address == lease.ReplicaAddress {
				holders[r] = true
			}
		}
	}
	return holders
}
