//go:build images

package main

import (
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/netns"
)

// These run the images that dev/scripts/build-images made. make check-images does both.

var architectures = map[string]struct {
	machine  elf.Machine
	emulator string
}{
	"amd64": {elf.EM_X86_64, "qemu-x86_64-static"},
	"arm64": {elf.EM_AARCH64, "qemu-aarch64-static"},
}

func TestTheImagesServeAsComposeRunsThem(t *testing.T) {
	for arch := range architectures {
		t.Run(arch, func(t *testing.T) { runImages(t, arch) })
	}
}

func runImages(t *testing.T, arch string) {
	node, services := ownNode(t), composeServices(t)
	startComposePostgres(t, node, services["postgres"])
	image, tunnel := openImage(t, node, "server", arch), openImage(t, node, "tunnel", arch)
	if got := node.ok(t, nil, image.line(nil, "spanglass", "version")...); got != "spanglass 1.2.3" {
		t.Errorf("the version is %q", got)
	}
	service := services["spanglass"]
	server := node.start(t, nil, image.line(service.env(), slices.Concat(image.Entrypoint, image.Cmd)...)...)
	node.awaitOK(t, server, "http://127.0.0.1:8080/readyz")
	agent := deployment{
		node: node, publicHost: "localhost:8080",
		admin: func(arguments ...string) string {
			return node.ok(t, nil, image.line(service.env(), shell{"spanglass"}.with(arguments...)...)...)
		},
		startTunnel: func(token string) daemon {
			env := shell{"SPANGLASS_URL=http://127.0.0.1:8080", "SPANGLASS_TUNNEL_TOKEN=" + token, "SPANGLASS_TUNNEL_ALLOW=" + nodePrometheus}
			return node.start(t, nil, tunnel.line(env, tunnel.Entrypoint...)...)
		},
	}.use(t)
	t.Run("code mode", func(t *testing.T) {
		if arch != runtime.GOARCH {
			image.wantForeignWorker(t)
			return
		}
		wantCodeMode(t, agent)
	})
	if arch != runtime.GOARCH {
		return // an emulated shell cannot start the programs of the health check
	}
	healthcheck := image.line(service.env(), service.Healthcheck.Test[1:]...)
	node.ok(t, nil, healthcheck...)
	server.Stop(testenv.Patience)
	if node.Command(healthcheck...).Run() == nil {
		t.Error("the health check passes with no server")
	}
}

// The demo needs Loki and Tempo, and its script has a test of its own.
func TestTheDemoImageHoldsItsProgramsForItsUser(t *testing.T) {
	node := ownNode(t)
	image := openImage(t, node, "demo", runtime.GOARCH)
	script := `id -u && load -h 2>/dev/null && test -x "$(command -v "$0")"`
	if got := node.ok(t, nil, image.line(nil, "sh", "-c", script, image.Entrypoint[0])...); got != "65532" {
		t.Errorf("it runs as %q", got)
	}
}

func TestSystemdFindsNoFaultInTheTunnelsUnit(t *testing.T) {
	unit, err := os.ReadFile("../../deploy/tunnel/spanglass-tunnel.service")
	if err != nil {
		t.Fatal(err)
	}
	root := openImage(t, ownNode(t), "tunnel", runtime.GOARCH).root
	moved := writeFile(t, strings.Replace(string(unit), "ExecStart=/usr/local/bin", "ExecStart="+root, 1))
	verify := exec.Command("systemd-analyze", "verify", moved+":spanglass-tunnel.service") //nolint:gosec // our own file
	// It only warns of a misspelt setting.
	if said, err := verify.CombinedOutput(); err != nil || len(said) > 0 {
		t.Errorf("%v: %s", err, said)
	}
}

func ownNode(t *testing.T) node {
	t.Helper()
	made := node{netns.New(t)}
	if !made.IsApart() {
		t.Fatal("the images' ports are fixed, so this needs root on Linux, for a network namespace")
	}
	return made
}

// image is a container of one, in which programs can be run.
type image struct {
	User            string
	Entrypoint, Cmd []string

	container, root, arch string
	// emulator is a path on this machine, if one is needed.
	emulator string
}

func openImage(t *testing.T, n node, name, arch string) image {
	t.Helper()
	name = "localhost/" + name + "-" + arch
	var inspected struct {
		OCIv1 struct {
			Architecture string
			Config       image
		}
	}
	decode(t, n.ok(t, nil, "buildah", "inspect", "--type=image", name), &inspected)
	made := inspected.OCIv1.Config
	if made.User != "65532:65532" || inspected.OCIv1.Architecture != arch {
		t.Fatalf("%s is for %s, and its user is %q", name, inspected.OCIv1.Architecture, made.User)
	}
	made.container = n.ok(t, nil, "buildah", "from", "--pull-never", "--arch="+arch, "--add-host=postgres:127.0.0.1", name)
	t.Cleanup(func() { n.ok(t, nil, "buildah", "rm", made.container) })
	made.root, made.arch = n.ok(t, nil, "buildah", "mount", made.container), arch
	// Compose and the charts make the root read-only. buildah cannot, so this closes all that the user could write to.
	n.ok(t, nil, "chmod", "-R", "o-w", made.root)
	if arch != runtime.GOARCH {
		var err error
		if made.emulator, err = exec.LookPath(architectures[arch].emulator); err != nil {
			t.Fatal(err)
		}
	}
	return made
}

// line is the command that runs a program in the container, as the image's user.
func (i image) line(env []string, program ...string) []string {
	line := shell{"buildah", "run", "--isolation=chroot", "--cap-drop=all"}
	for _, variable := range env {
		line = line.with("--env", variable)
	}
	if i.emulator == "" {
		return line.with(i.container).with(program...)
	}
	path := program[0]
	if !filepath.IsAbs(path) { // the emulator does not search
		path = "/usr/local/bin/" + path
	}
	return line.with("--volume="+i.emulator+":/emulator:ro", i.container, "/emulator", path).with(program[1:]...)
}

// wantForeignWorker only looks at it, as an emulated server cannot start another program.
func (i image) wantForeignWorker(t *testing.T) {
	worker, err := elf.Open(filepath.Join(i.root, "usr/local/bin/monty"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("*** SKIPPED: the npm registry had no worker for %s, so that image has no code mode ***", i.arch)
	} else if err != nil {
		t.Fatal(err)
	}
	defer worker.Close()
	if worker.Machine != architectures[i.arch].machine {
		t.Errorf("the worker is for %v", worker.Machine)
	}
}

// startComposePostgres does what the image postgres would, with this machine's programs.
func startComposePostgres(t *testing.T, n node, service composeService) {
	t.Helper()
	bin, dir := testenv.Postgres(t).Binaries()+"/", testenv.OpenDir(t)
	n.ok(t, nil, "chown", "nobody", dir)
	as := shell{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=QUIT"}
	n.ok(t, nil, as.with(bin+"initdb", "-D", dir+"/data", "-U", "postgres", "--auth-host=scram-sha-256", "--no-sync")...)
	postgres := n.start(t, nil, as.with(bin+"postgres", "-D", dir+"/data", "-k", dir, "-h", "127.0.0.1")...)
	ready := service.Healthcheck.Test[1:]
	postgres.await(t, "Postgres is healthy", func() bool { return n.Command(shell{bin + ready[0]}.with(ready[1:]...)...).Run() == nil })
	n.ok(t, service.env(), bin+"psql", "-h", dir, "-U", "postgres", "-v", "ON_ERROR_STOP=1", "-f", composeDir+"role.sql")
}
