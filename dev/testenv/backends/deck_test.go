package backends

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const formType = "application/x-www-form-urlencoded"

type request struct {
	method, target, body string
	header               map[string]string
}

type reply struct {
	status            int
	contentType, body string
}

func send(t *testing.T, base string, r request) reply {
	t.Helper()
	req, err := http.NewRequest(cmp.Or(r.method, http.MethodGet), base+r.target, strings.NewReader(r.body))
	if err != nil {
		t.Error(err)
		return reply{}
	}
	for name, value := range r.header {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Error(err)
		return reply{}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Error(err)
	}
	return reply{resp.StatusCode, resp.Header.Get("Content-Type"), string(body)}
}

// recordFrom records from a backend whose replies are the handler's.
func recordFrom(t *testing.T, handler http.HandlerFunc) *deck {
	t.Helper()
	upstream := httptest.NewServer(handler)
	t.Cleanup(upstream.Close)
	d := newDeck(Loki, upstream.URL, nil)
	t.Cleanup(d.server.Close)
	return d
}

func save(t *testing.T, d *deck) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "recording")
	if err := d.recording("1.0", time.Unix(60, 0)).write(file); err != nil {
		t.Fatal(err)
	}
	return file
}

func distinctRequests() []request {
	form := map[string]string{"Content-Type": formType}
	return []request{
		{target: "/a/b"},
		{target: "/a%2Fb"},
		{target: "/a/b", method: http.MethodPost},
		{target: "/a/b?x=1&y=2"},
		{target: "/a/b?x=1%26y%3D2"},
		{target: "/a/b?x=1&x=2"},
		{target: "/a/b?x=2&x=1"},
		{target: "/a/b?x=%zz"},
		{target: "/a/b?x=%ff"},
		{target: "/a/b", method: http.MethodPost, body: "x=1&y=2", header: form},
		{target: "/a/b", method: http.MethodPost, body: "x=1&y=3", header: form},
		{target: "/a/b", method: http.MethodPost, body: "\xff"},
		{target: "/a/b", header: map[string]string{"Accept": "application/protobuf"}},
		{target: "/a/b", header: map[string]string{"X-Scope-OrgID": "one"}},
		{target: "/a/b", header: map[string]string{"X-Loki-Response-Encoding-Flags": "categorize-labels"}},
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/x-echo")
	w.WriteHeader(http.StatusTeapot)
	_, _ = fmt.Fprintln(w, r.Method, r.RequestURI, r.Header, string(body)) //nolint:gosec // Not a web page.
}

func TestEachDistinctRequestReplaysItsOwnReply(t *testing.T) {
	t.Parallel()
	recorder := recordFrom(t, echo)
	var want []reply
	for _, r := range distinctRequests() {
		got := send(t, recorder.server.URL, r)
		if got.status != http.StatusTeapot || got.contentType != "application/x-echo" || slices.Contains(want, got) {
			t.Errorf("%+v did not get its own reply: %+v", r, got)
		}
		want = append(want, got)
	}
	recorded, err := readRecording(save(t, recorder))
	if err != nil {
		t.Fatal(err)
	}
	player := newDeck(Loki, "", recorded.Exchanges)
	for i, r := range distinctRequests() {
		if got := send(t, player.server.URL, r); got != want[i] {
			t.Errorf("%+v: got %+v, want %+v", r, got, want[i])
		}
	}
	if err := player.close(); err != nil {
		t.Error(err)
	}
}

func TestEquivalentRequestsShareTheFirstReplyEvenInParallel(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	recorder := recordFrom(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, calls.Add(1)) })
	spellings := []request{
		{http.MethodPost, "/q?a=1&b=x+y", "c=1&d=2", map[string]string{"Content-Type": formType}},
		{http.MethodPost, "/q?b=x%20y&a=1", "d=2&c=1", map[string]string{
			"Content-Type": formType + "; charset=utf-8", "Traceparent": "00-1-2-01", "User-Agent": "other",
		}},
	}
	replies := make([]reply, 20)
	var sending sync.WaitGroup
	for i := range replies {
		sending.Go(func() { replies[i] = send(t, recorder.server.URL, spellings[i%2]) })
	}
	sending.Wait()
	if distinct := slices.Compact(replies); len(distinct) != 1 || distinct[0].status != http.StatusOK {
		t.Errorf("got %+v", distinct)
	}
}

func TestARecordingDoesNotDependOnTheOrderOfRequests(t *testing.T) {
	t.Parallel()
	requests := distinctRequests()
	var files [2][]byte
	for i := range files {
		recorder := recordFrom(t, echo)
		for _, r := range requests {
			send(t, recorder.server.URL, r)
		}
		var err error
		if files[i], err = os.ReadFile(save(t, recorder)); err != nil {
			t.Fatal(err)
		}
		slices.Reverse(requests)
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("the files differ")
	}
}

func TestABackendThatBreaksOffSpoilsTheRecording(t *testing.T) {
	t.Parallel()
	recorder := recordFrom(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	send(t, recorder.server.URL, request{target: "/q"})
	if err := recorder.close(); err == nil || !strings.Contains(err.Error(), "GET /q") {
		t.Errorf("got %v", err)
	}
}

func TestACheckOfAListIsReplayedForAnyWindowButOnlyOnItsRoute(t *testing.T) {
	recorder := recordFrom(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "none") })
	send(t, recorder.server.URL, request{target: "/labels?query=spanglass_check&start=1"})
	player := newDeck(Loki, "", recorder.recording("3", time.Time{}).Exchanges)
	defer player.server.Close()
	for target, want := range map[string]int{
		"/labels?query=spanglass_check&start=2": http.StatusOK,
		"/series?query=spanglass_check&start=1": http.StatusNotImplemented,
		"/labels?query=other&start=1":           http.StatusNotImplemented,
	} {
		if got := send(t, player.server.URL, request{target: target}); got.status != want {
			t.Errorf("%s gave %v", target, got)
		}
	}
}
