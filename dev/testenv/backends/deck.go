package backends

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// unanswered is the status of a request on which the backend hung until its caller had given up.
const unanswered = 0

// deck stands in front of one backend. With an upstream it records, and without one it replays.
// Either way a repeated request gets the first reply, so a run that passed while recording passes when replayed.
type deck struct {
	kind     Kind
	upstream string
	server   *httptest.Server

	mu        sync.Mutex
	exchanges map[string]exchange // by request
	failures  map[string]error    // by request
	// checks has a recorded check of each route. See checkOf.
	checks map[string]exchange
}

func newDeck(kind Kind, upstream string, recorded []exchange) *deck {
	d := &deck{kind: kind, upstream: upstream, exchanges: map[string]exchange{}, failures: map[string]error{}}
	d.checks = map[string]exchange{}
	for _, e := range recorded {
		d.exchanges[e.Request] = e
		if route, isCheck := checkOf(e.Request); isCheck {
			d.checks[route] = e
		}
	}
	d.server = httptest.NewServer(d)
	return d
}

// checkOf returns the route of a request that checks whether a list obeys its selector. Spanglass
// repeats that check each minute with the window and team of whichever call comes next, so a slow
// run sends checks that a quick one did not record. They all ask for nothing.
func checkOf(request string) (route string, isCheck bool) {
	if !strings.Contains(request, "spanglass_check") {
		return "", false
	}
	return strings.Join(strings.SplitN(request, " ", 3)[:2], " "), true
}

func (d *deck) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	key := requestKey(r, body)
	reply, err := d.answer(key, r, body)
	if err != nil {
		d.mu.Lock()
		d.failures[key] = err
		d.mu.Unlock()
		http.Error(w, err.Error(), http.StatusNotImplemented)
		return
	}
	if reply.Status == unanswered {
		<-r.Context().Done()
		return
	}
	if reply.ContentType != "" {
		w.Header().Set("Content-Type", reply.ContentType)
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.body()) //nolint:gosec // a backend's own reply, to a test
}

func (d *deck) answer(key string, r *http.Request, body []byte) (exchange, error) {
	d.mu.Lock()
	reply, known := d.exchanges[key]
	d.mu.Unlock()
	if route, isCheck := checkOf(key); isCheck && !known {
		reply, known = d.checks[route]
	}
	if known {
		return reply, nil
	}
	if d.upstream == "" {
		return exchange{}, fmt.Errorf("%s has no recording of this request (run `make record`): %s", d.kind, key)
	}
	reply, err := d.forward(key, r, body)
	if r.Context().Err() != nil && (err != nil || reply.Status == http.StatusGatewayTimeout) {
		reply, err = exchange{Request: key, Status: unanswered}, nil
	}
	if err != nil {
		return exchange{}, fmt.Errorf("record %s: %s: %w", d.kind, key, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, raced := d.exchanges[key]; !raced {
		d.exchanges[key] = reply
	}
	return d.exchanges[key], nil
}

// forward sends only the headers in the key, so that nothing outside the key can shape a recorded reply.
// It finishes a request that the caller gave up on, because under replay the same caller may wait for it.
func (d *deck) forward(key string, r *http.Request, body []byte) (exchange, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), 2*time.Minute)
	defer cancel()
	url := d.upstream + r.URL.RequestURI()
	req, err := http.NewRequestWithContext(ctx, r.Method, url, bytes.NewReader(body)) //nolint:gosec // Our own child.
	if err != nil {
		return exchange{}, err
	}
	for _, name := range append(keyedHeaders(), "Content-Type") {
		req.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
	}
	req.Close = true
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return exchange{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	return newExchange(key, resp, reply), err
}

// close waits for requests in flight, and reports those that could not be answered.
func (d *deck) close() error {
	d.server.Close()
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(d.failures)) {
		errs = append(errs, d.failures[key])
	}
	return errors.Join(errs...)
}

func (d *deck) recording(version string, now time.Time) recording {
	out := recording{Version: version, Now: now}
	for _, key := range slices.Sorted(maps.Keys(d.exchanges)) {
		out.Exchanges = append(out.Exchanges, d.exchanges[key])
	}
	return out
}
