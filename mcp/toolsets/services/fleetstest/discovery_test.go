package fleetstest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/tenancy/datasource"
)

// behindCensusGate returns an agent for the whole fleet, and counts the requests of its discovery. If refuses is set,
// its Prometheus finds the one query that reads all metrics too large.
func behindCensusGate(t *testing.T, refuses bool) (*testenv.Agent, *atomic.Int64) {
	t.Helper()
	env := suites["prometheus2"].Get(t)
	proxy, requests := relay.To(t, env.Prometheus), &atomic.Int64{}
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body) + "&" + r.URL.RawQuery)
		isCensus := strings.HasPrefix(form.Get("query"), "group without")
		isAboutMetrics := slices.ContainsFunc(form["match[]"], func(match string) bool { return strings.Contains(match, "__name__") })
		if isCensus || isAboutMetrics {
			requests.Add(1)
		}
		if isCensus && refuses {
			http.Error(w, `{"status":"error","errorType":"execution","error":"too many series"}`, http.StatusUnprocessableEntity)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(gate.Close)
	return testenv.Start(t, testenv.At(env.Now)).Agent(t, testenv.Sources{datasource.Prometheus: gate.URL}), requests
}

func TestAWholeFleetIsDiscoveredInThreeRequests(t *testing.T) {
	agent, requests := behindCensusGate(t, false)
	askSummary(t, agent)
	if got := requests.Load(); got != 3 {
		t.Errorf("discovery made %d requests", got)
	}
}

func TestTheIndexDescribesAFleetThatIsTooLargeForOneQuery(t *testing.T) {
	agent, requests := behindCensusGate(t, true)
	askSummary(t, agent)
	t.Logf("discovery made %d requests", requests.Load())
}
