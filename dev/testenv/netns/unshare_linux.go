package netns

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// unshare moves one thread into a new namespace. Sockets that are made on that thread belong to it.
func unshare() (*Network, error) {
	if _, err := exec.LookPath("nsenter"); err != nil {
		return nil, err
	}
	works, started := make(chan func()), make(chan error)
	made := &Network{inside: func(work func()) {
		done := make(chan struct{})
		works <- func() { defer close(done); work() }
		<-done
	}}
	go func() {
		runtime.LockOSThread() // for good, so that no other goroutine ever runs there
		made.path = fmt.Sprintf("/proc/%d/task/%d/ns/net", os.Getpid(), unix.Gettid())
		err := unix.Unshare(unix.CLONE_NEWNET)
		if err == nil {
			err = raiseLoopback()
		}
		started <- err
		for err == nil {
			(<-works)()
		}
	}()
	return made, <-started
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
