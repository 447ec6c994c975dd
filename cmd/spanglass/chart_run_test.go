package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/spanglass/dev/testenv/kubetest"
	"example.com/spanglass/dev/testenv/netns"
	"example.com/spanglass/internal/sandbox"
)

// run stands in for the kubelet.
func (s helmSite) run(t *testing.T, pod kubetest.Pod) {
	installTunnel := func(token string) kubetest.Container {
		s.Apply(t, restricted, "apiVersion: v1\nkind: Secret\nmetadata: {name: tunnel}\nstringData: {token: "+token+"}")
		return s.Container(t, s.deploy(t, "install", "tunnel", charts+"spanglass-tunnel", "tunnel:1",
			"--set", "url=http://127.0.0.1:8080,secrets.token.name=tunnel,allow={"+nodePrometheus+"}"))
	}
	node := node{netns.New(t)}
	if !node.IsApart() {
		installTunnel("unused")
		t.Skip("*** SKIPPED: with no network namespace, the charts were installed but their programs were not run ***")
	}
	programs, container := imagePrograms(t), s.Container(t, pod)
	env := shell(container.Env).with("PATH="+programs, asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	server := node.start(t, env, shell{"spanglass"}.with(container.Args...)...)
	if len(container.Probes) != 3 {
		t.Fatalf("the probes are %q", container.Probes)
	}
	for _, address := range append(container.Probes, fmt.Sprintf("http://%s:%d/metrics", podIP, container.Ports["ops"])) {
		node.awaitOK(t, server, address)
	}
	wantCodeMode(t, deployment{
		node: node, publicHost: "spanglass.example.com",
		admin: func(arguments ...string) string { return node.ok(t, env, shell{"spanglass"}.with(arguments...)...) },
		startTunnel: func(token string) daemon {
			tunnel := installTunnel(token)
			return node.start(t, tunnel.Env, shell{filepath.Join(programs, "spanglass-tunnel")}.with(tunnel.Args...)...)
		},
	}.use(t))
	server.stop(t)
}

// imagePrograms returns a folder with the programs of both images.
func imagePrograms(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	worker, err := sandbox.Find(os.Getenv("SPANGLASS_MONTY"))
	if err != nil {
		t.Fatalf("%v; dev/scripts/need monty fetches it", err)
	}
	for name, path := range map[string]string{"spanglass": os.Args[0], "monty": worker} {
		if err := os.Symlink(path, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.Command("go", "build", "-o", dir, "../spanglass-tunnel") //nolint:gosec // the test's own folder
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return dir
}
