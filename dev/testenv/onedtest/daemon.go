package onedtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"example.com/spanglass/dev/localstack"
	"example.com/spanglass/internal/child"
)

const (
	// Admin is the session of the user who owns the cloud.
	Admin = "oneadmin:" + password
	// password needs escaping in XML.
	password = `c0rrect<h&rse>"b` //nolint:gosec // opens only a throw-away cloud

	// stopGrace is short because the data is thrown away.
	stopGrace = 2 * time.Second
	// sharedScript is the folder in which the dummy hypervisor looks for the results to give.
	sharedScript = "/tmp/opennebula_dummy_actions"
)

// settings name only the dummy drivers. The marketplace's would poll a public server and the hooks'
// would open two more ports, but oned does not start without them, so both get idleDriver.
//
//nolint:misspell // the name of the monitor daemon
const settings = `
LISTEN_ADDRESS = "127.0.0.1"
PORT = %d
GRPC_LISTEN_ADDRESS = "127.0.0.1"
GRPC_PORT = %d
DB = [ BACKEND = "sqlite", TIMEOUT = 20000 ]
LOG = [ SYSTEM = "file", DEBUG_LEVEL = 1, USE_VMS_LOCATION = "NO" ]
MANAGER_TIMER = 1
SCHED_MAX_WND_TIME = 1
SCHED_RETRY_TIME = 2
DEFAULT_DEVICE_PREFIX = "vd"
IM_MAD = [ NAME = "monitord", EXECUTABLE = "onemonitord", ARGUMENTS = "-c monitord.conf", THREADS = 0 ]
VM_MAD = [ NAME = "kvm", EXECUTABLE = "one_vmm_dummy", TYPE = "xml", KEEP_SNAPSHOTS = "yes" ]
VM_MAD = [ NAME = "lxc", EXECUTABLE = "one_vmm_dummy", TYPE = "xml" ]
TM_MAD = [ EXECUTABLE = "one_tm", ARGUMENTS = "-t 4 -d dummy" ]
DATASTORE_MAD = [ EXECUTABLE = "one_datastore", ARGUMENTS = "-t 4 -d dummy -s dummy" ]
IPAM_MAD = [ EXECUTABLE = "one_ipam", ARGUMENTS = "-t 1 -i dummy" ]
SCHED_MAD = [ EXECUTABLE = "one_sched", ARGUMENTS = "-t 1 -p rank -o dummy" ]
VN_MAD_CONF = [ NAME = "dummy", BRIDGE_TYPE = "linux" ]
VN_MAD_CONF = [ NAME = "absent", BRIDGE_TYPE = "linux" ]
MARKET_MAD = [ EXECUTABLE = "idle" ]
HM_MAD = [ EXECUTABLE = "idle" ]
`

// monitorSettings have no probes, as the test sends what they would. One thread keeps that in order.
const monitorSettings = `
LOG = [ SYSTEM = "FILE", DEBUG_LEVEL = 3 ]
NETWORK = [ ADDRESS = "127.0.0.1", MONITOR_ADDRESS = "127.0.0.1", PORT = %d, THREADS = 1, PUBKEY = "", PRIKEY = "" ]
MANAGER_TIMER = 1
MONITORING_INTERVAL_HOST = 2
IM_MAD = [ NAME = "idle", EXECUTABLE = "idle", THREADS = 0 ]
`

const idleDriver = `#!/bin/sh
while read -r action _; do
	case $action in
	INIT) echo "INIT SUCCESS" ;;
	FINALIZE) exit ;;
	esac
done
`

// daemon is a running oned, which runs the monitor daemon and the drivers.
type daemon struct {
	dir, url, monitor string
	process           *child.Process
}

// startDaemon runs the self-contained installation whose bin folder is on PATH, in a folder of its own.
func startDaemon(ctx context.Context) (*daemon, error) {
	program, err := exec.LookPath("oned")
	if err != nil {
		return nil, fmt.Errorf("oned is %w: add the bin folder of a self-contained OpenNebula 7.4", localstack.ErrMissing)
	}
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return nil, err
	}
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return nil, err
	}
	d := &daemon{url: fmt.Sprint("http://127.0.0.1:", ports[0]), monitor: fmt.Sprint("127.0.0.1:", ports[2])}
	if d.dir, err = os.MkdirTemp("", "spanglass-oned-"); err != nil {
		return nil, err
	}
	err = d.furnish(filepath.Dir(filepath.Dir(program)), map[string]string{
		"etc/oned.conf": fmt.Sprintf(settings, ports[0], ports[1]), "etc/monitord.conf": fmt.Sprintf(monitorSettings, ports[2]),
		"lib/mads/idle": idleDriver, "auth": Admin,
	})
	if err == nil {
		cmd := exec.CommandContext(context.WithoutCancel(ctx), program, "-f") //nolint:gosec // From PATH.
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "ONE_LOCATION=" + d.dir, "ONE_AUTH=" + d.dir + "/auth",
			"RUBYLIB=" + d.dir + "/lib/ruby",
		}
		d.process, err = child.Spawn(cmd, syscall.SIGTERM)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(d.dir))
	}
	return d, nil
}

// furnish links what is only read from the installation, and writes the rest.
func (d *daemon) furnish(installed string, files map[string]string) error {
	var errs []error
	for _, folder := range []string{"etc", "lib/mads", "var/lock", "var/vms", "var/datastores", "script"} {
		errs = append(errs, os.MkdirAll(filepath.Join(d.dir, folder), 0o700))
	}
	// The dummy hypervisor gets a script folder of its own, so that two clouds can run at once.
	const hypervisor = "lib/mads/one_vmm_dummy.rb"
	driver, err := os.ReadFile(filepath.Join(installed, hypervisor)) //nolint:gosec // The installation's.
	files[hypervisor] = strings.ReplaceAll(string(driver), sharedScript, filepath.Join(d.dir, "script"))
	errs = append(errs, err)
	for name, text := range files {
		errs = append(errs, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o700)) //nolint:gosec // Some are programs.
	}
	links := []string{"etc/schedulers", "lib/ruby", "lib/sh", "var/remotes"}
	drivers, err := os.ReadDir(filepath.Join(installed, "lib/mads"))
	for _, entry := range drivers {
		if name := "lib/mads/" + entry.Name(); files[name] == "" {
			links = append(links, name)
		}
	}
	for _, name := range links {
		errs = append(errs, os.Symlink(filepath.Join(installed, name), filepath.Join(d.dir, name)))
	}
	return errors.Join(append(errs, err)...)
}

// freePorts holds each port until all are chosen, so that they differ.
func freePorts(ctx context.Context, count int) (ports []int, err error) {
	for range count {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func (d *daemon) logTail() string {
	const most = 2000
	text, _ := os.ReadFile(filepath.Join(d.dir, "var/oned.log")) // without one there is nothing to add
	return string(text[max(0, len(text)-most):])
}

// stop ends oned. Its drivers end when it closes their input.
func (d *daemon) stop() error {
	d.process.Stop(stopGrace)
	return os.RemoveAll(d.dir)
}
