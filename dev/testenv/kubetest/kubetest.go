// Package kubetest runs a real kube-apiserver with etcd, and the controllers that make pods, on loopback.
// No kubelet runs, so a test writes the states of pods itself.
package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/child"
)

// startTime is far more than the few seconds that it takes on a quiet machine.
const startTime = 3 * time.Minute

// Cluster is a running one.
type Cluster struct {
	// URL is that of the API server, and CA signs its certificate.
	URL, CA string

	dir, admin string
	client     *http.Client
}

// Start runs a cluster for the length of a test.
func Start(t testing.TB) *Cluster {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("*** SKIPPED: Kubernetes' API server runs only on Linux, so nothing here was tested ***")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	c := &Cluster{URL: fmt.Sprintf("https://127.0.0.1:%d", port), dir: t.TempDir(), admin: rand.Text()}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	c.write(t, "accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded})))
	c.write(t, "tokens.csv", c.admin+",admin,admin,system:masters\n")
	c.write(t, "kubeconfig", fmt.Sprintf(`{"apiVersion":"v1","kind":"Config","current-context":"c",
"clusters":[{"name":"c","cluster":{"server":%q,"certificate-authority":"certs/apiserver.crt"}}],
"users":[{"name":"u","user":{"token":%q}}],"contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}]}`, c.URL, c.admin))

	// etcd names a socket as it does a host and a port.
	const clients, peers = "unix://clients:0", "unix://peers:0"
	c.spawn(t, "etcd", "--data-dir=etcd", "--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	must(t, listener.Close())
	c.spawn(t, "kube-apiserver", "--etcd-servers="+clients, "--cert-dir=certs", fmt.Sprint("--secure-port=", port),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16", "--authorization-mode=RBAC", "--token-auth-file=tokens.csv",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=accounts.key",
		"--service-account-signing-key-file=accounts.key", "--disable-admission-plugins=ServiceAccount")
	testenv.Eventually(t, startTime, "the API server is ready", func() bool {
		time.Sleep(200 * time.Millisecond)
		return c.connect()
	})
	c.spawn(t, "kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--service-account-private-key-file=accounts.key", "--root-ca-file=certs/apiserver.crt",
		"--controllers=deployment,replicaset,statefulset,daemonset,job,serviceaccount-token")
	return c
}

func (c *Cluster) write(t testing.TB, name, text string) {
	must(t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
}

func (c *Cluster) spawn(t testing.TB, program string, args ...string) {
	log, err := os.CreateTemp(c.dir, "*.log")
	must(t, err)
	cmd := exec.Command(program, args...) //nolint:gosec // one of three fixed names
	// Proxy variables would send its traffic beyond loopback.
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = c.dir, log, log, []string{"HOME=" + c.dir}
	process, err := child.Spawn(cmd, syscall.SIGKILL)
	if err != nil {
		t.Fatalf("%v; make test installs it", err)
	}
	t.Cleanup(func() {
		select {
		case <-process.Done():
			said, _ := os.ReadFile(log.Name())
			t.Errorf("%s exited:\n%s", program, said[max(0, len(said)-2000):])
		default:
			process.Stop(0)
		}
		must(t, log.Close())
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
