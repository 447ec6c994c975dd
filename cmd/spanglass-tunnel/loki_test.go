package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
)

// countingLoki answers for the values of any label, and notes how often each was asked for.
type countingLoki struct {
	*httptest.Server
	// Arrived gets each request for a label that starts with held, which is answered only after Release.
	Arrived chan struct{}
	Release func()

	calls atomic.Int64
	mu    sync.Mutex
	asked map[string]int
}

func newCountingLoki(t *testing.T, wait func()) *countingLoki {
	released := make(chan struct{})
	loki := &countingLoki{
		Arrived: make(chan struct{}, 100), Release: sync.OnceFunc(func() { close(released) }), asked: map[string]int{},
	}
	loki.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		loki.mu.Lock()
		loki.asked[r.URL.Path]++
		loki.mu.Unlock()
		switch {
		case strings.Contains(r.URL.Path, "/dropped"):
			panic(http.ErrAbortHandler)
		case strings.Contains(r.URL.Path, "/held"):
			loki.Arrived <- struct{}{}
			<-released
		case wait != nil:
			wait()
		}
		_, _ = io.WriteString(w, `{"status":"success","data":["answered"]}`)
	}))
	t.Cleanup(func() { loki.Release(); loki.Close() })
	return loki
}

func (l *countingLoki) addTo(t *testing.T, org *testenv.Org, url, tunnel string) {
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: &url, Tunnel: &tunnel})
}

// question is one that has not been asked before.
func (l *countingLoki) question(prefix string) args {
	return args{"label": fmt.Sprint(prefix, l.calls.Add(1))}
}

func (l *countingLoki) ask(ctx context.Context, agent *testenv.Agent) error {
	response, err := agent.Post(ctx, testenv.CallBody("loki_label_values", l.question("label_")))
	if err != nil || !answered(response) {
		return fmt.Errorf("HTTP %d: %s (%w)", response.Status, response.Body, err)
	}
	return nil
}

func answered(response testenv.Response) bool {
	return bytes.Contains(response.Body, []byte(`"answered"`))
}

// hold returns a call whose request has reached the backend, on a connection that had been used before.
func (l *countingLoki) hold(t *testing.T, agent *testenv.Agent) <-chan testenv.Response {
	t.Helper()
	must(t, l.ask(t.Context(), agent))
	reply := agent.Begin(t.Context(), "loki_label_values", l.question("held_"))
	testenv.Await(t, l.Arrived)
	return reply
}

func (l *countingLoki) requests() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.asked)
}

func (l *countingLoki) wantNoneTwice(t *testing.T) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	for path, times := range l.asked {
		if times > 1 {
			t.Errorf("%s was sent %d times", path, times)
		}
	}
}
