// Package onedtest gives tests a real OpenNebula, or its recorded replies where none is installed.
//
// It runs oned, the monitor daemon and the rank scheduler on loopback, with SQLite and the dummy
// drivers, and plays the probes of the hosts. The cloud holds:
//
//   - kvm-1, which has a zombie and a wild VM; kvm-2, which is in error; kvm-3, which is offline;
//     kvm-4, which died while disabled; and lxc-1, in cluster edge, with the container proxy;
//   - web-1, which moved to kvm-1 and then ran many commands, and db-1, which failed to move, is
//     locked, and has snapshots and a backup;
//   - batch, revived and stuck, which crashed: revived was resumed, and stuck failed to;
//   - paused, which its hypervisor paused, and cache, which failed to boot;
//   - report, which its owner powered off; parked, which moved while off; shelved, which is
//     undeployed; and old, which is terminated;
//   - queue and drained, on the dead hosts;
//   - big, picky and capped, which wait for memory, a fitting host and quota; and held, on hold;
//   - busy, which is running a command, and idle and killed, which take one;
//   - network public, which is full, with the reservation kept; and network lab and image scratch,
//     which are in error.
package onedtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv/backends"
)

// Suite is the cloud of one package's tests. Only one may run commands, and not beside any other.
type Suite struct {
	*backends.Suite
}

// New declares a suite, and starts nothing.
func New() *Suite {
	own := &backends.Own{Kind: "opennebula", Start: start}
	return &Suite{Suite: backends.New(backends.Config{Own: own})}
}

func start(ctx context.Context) (backends.Running, error) {
	d, err := startDaemon(ctx)
	if err != nil {
		return backends.Running{}, err
	}
	s := &story{operator: &operator{daemon: d, ctx: ctx, marks: map[string]time.Time{}}, vms: map[string]int{}}
	s.tell()
	version, err := s.send(Admin, "system.version")
	if err := errors.Join(s.err, err); err != nil {
		return backends.Running{}, errors.Join(fmt.Errorf("%w; oned's log ends:\n%s", err, d.logTail()), d.stop())
	}
	front := httptest.NewServer(http.HandlerFunc(s.serve))
	return backends.Running{URL: front.URL, Version: version, Marks: s.marks, Stop: func() error {
		front.Close()
		return errors.Join(s.err, d.stop())
	}}, nil
}

// serve ends a command before it tells of its start, since a recording cannot hold a poll's changing replies.
func (s *story) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // oned refuses half a call
	pass(w, r, s.url+"/RPC2", body, func(reply []byte) {
		method, id := vmCall(body)
		switch {
		case method != "exec" || !bytes.Contains(reply, []byte("<boolean>1")):
		case id == s.vms["killed"]:
			s.finish(id, "", "half")
		default:
			s.finish(id, "3", "dead\n")
		}
	})
}

// URL is that of the cloud, without /RPC2, until the test ends. A command changes its VM's record,
// so requests about a VM are told apart by how many it has been sent.
func (s *Suite) URL(t testing.TB) string {
	t.Helper()
	cloud, commands := s.Get(t).Own, map[int]int{}
	var mu sync.Mutex
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // oned refuses half a call
		method, id := vmCall(body)
		mu.Lock()
		if method == "exec" {
			commands[id]++
		}
		url := fmt.Sprintf("%s%s?commands=%d", cloud, r.URL.Path, commands[id])
		mu.Unlock()
		pass(w, r, url, body, func([]byte) {})
	}))
	t.Cleanup(front.Close)
	return front.URL
}

var aboutOneVM = regexp.MustCompile(`>one\.vm\.(info|exec)<.*?<i4>(\d+)<`)

// vmCall gives the id -1 for any call but those that read a VM or run a command in it.
func vmCall(body []byte) (method string, id int) {
	match := aboutOneVM.FindSubmatch(body)
	if match == nil {
		return "", -1
	}
	id, _ = strconv.Atoi(string(match[2])) // digits
	return string(match[1]), id
}

// pass sends a request on, and shows the reply to a function before the caller gets it.
func pass(w http.ResponseWriter, r *http.Request, url string, body []byte, before func(reply []byte)) {
	request, err := http.NewRequestWithContext(context.WithoutCancel(r.Context()), r.Method, url, bytes.NewReader(body)) //nolint:gosec // Our own.
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	request.Header.Set("Content-Type", r.Header.Get("Content-Type"))
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = response.Body.Close() }()
	reply, _ := io.ReadAll(response.Body) // the caller refuses half a reply
	before(reply)
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(reply)
}
