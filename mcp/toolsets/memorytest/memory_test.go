// Package memorytest holds the tools to the memory budget. Its tests read the process's own
// counters, so they have a process to themselves and do not run in parallel.
package memorytest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/bloat"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/tenancy/datasource"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

// Budget and replies are a 32nd of the real limits. make bench runs the same shapes at full size.
const scale = 32

const budgetBytes, replyBytes = memory.DefaultBytes / scale, 31 << 20 / scale

func start(t *testing.T) (*testenv.Server, *memory.Budget) {
	budget := memory.NewBudget(budgetBytes)
	return testenv.Start(t, func(config *server.Config) { config.Network.Memory = budget }), budget
}

func agentOf(t *testing.T, replica *testenv.Server, kind datasource.Kind, handler http.Handler) *testenv.Agent {
	backend := httptest.NewServer(handler)
	t.Cleanup(backend.Close)
	return replica.Agent(t, testenv.Sources{kind: "http://ana:word@" + backend.Listener.Addr().String()})
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestNoShapeOfReplyTakesMuchMoreThanItsCallMayHold(t *testing.T) {
	// All that is allocated counts here, and a list that grows is allocated five times over.
	const most = 5 * budgetBytes
	testenv.NeedWorker(t)
	replica, budget := start(t)
	for _, shape := range bloat.Shapes(time.Now().Add(-time.Minute)) {
		// The worst size is the largest that is not refused, which differs from shape to shape.
		for _, size := range []int{replyBytes, replyBytes / 4, replyBytes / 16} {
			agent := agentOf(t, replica, shape.Kind, shape.Backend(size))
			for name, arguments := range shape.Calls {
				before := allocated()
				response, err := agent.Post(t.Context(), testenv.CallBody(name, jsontext.Value(arguments)))
				if err != nil {
					t.Fatal(err)
				}
				took, result := allocated()-before, testenv.ReadResult(t, response)
				if took > most {
					t.Errorf("%s, %d KiB: %s allocated %d MiB", shape.Name, size>>10, name, took>>20)
				}
				if failure := result.Error; failure != nil && (shape.Valid || failure.Kind == fault.Internal || failure.Kind == fault.InvalidArgument) {
					t.Errorf("%s, %d KiB: %s gave %s", shape.Name, size>>10, name, result.Text)
				}
				if held := budget.Used(); held != 0 {
					t.Fatalf("%s: %d bytes are still charged after %s", shape.Name, held, name)
				}
			}
		}
	}
}

func TestTheErrorForAnUnreadableReplyDoesNotCopyIt(t *testing.T) {
	const size = 4 << 20
	replica := testenv.Start(t)
	for _, shape := range bloat.Unreadable() {
		// The reply's buffer, the two copies of its text that a call is charged for, and the call itself.
		most := uint64(4)
		if shape.Kind == datasource.OpenNebula {
			most = 3 * 9 // it is asked three times, and each reply is XML within XML, which is charged for as such
		}
		agent := agentOf(t, replica, shape.Kind, shape.Backend(size))
		for name, arguments := range shape.Calls {
			before := allocated()
			result := agent.Call(t, name, jsontext.Value(arguments))
			if took := allocated() - before; took > most*size {
				t.Errorf("%s: %s allocated %.1f times the reply", shape.Name, name, float64(took)/size)
			}
			if !strings.Contains(result.Text, "the reply is not one that") {
				t.Errorf("%s: %s gave %.300s", shape.Name, name, result.Text)
			}
		}
	}
}

func TestBackendsThatStallCannotKeepMemoryFromAnotherOrganisation(t *testing.T) {
	for name, test := range map[string]struct {
		sent        int
		someEvicted bool
	}{
		"after announcing a length": {0, false},
		"after sending much":        {1 << 20, true},
	} {
		t.Run(name, func(t *testing.T) {
			const orgs = 6
			replica, budget := start(t)
			goOn, results := make(chan struct{}), make(chan testenv.Response, orgs)
			for n := range orgs {
				stalled := make(chan struct{})
				agent := agentOf(t, replica, datasource.Prometheus, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Content-Length", strconv.Itoa(4<<20))
					_, _ = w.Write(make([]byte, test.sent))
					_ = http.NewResponseController(w).Flush()
					close(stalled)
					select {
					case <-goOn:
					case <-r.Context().Done():
					}
				}))
				go func() {
					response, _ := agent.Post(t.Context(), testenv.CallBody("prometheus_query", testenv.Args{"query": "up"}))
					results <- response
				}()
				<-stalled
				for test.sent > 0 && n < 3 && budget.Used() < (n+1)*4<<20 {
					time.Sleep(time.Millisecond)
				}
			}

			valid := bloat.Shapes(time.Now())[0]
			other := agentOf(t, replica, valid.Kind, valid.Backend(256<<10))
			other.Call(t, "prometheus_query", testenv.Args{"query": "up"}).WantOK(t)

			close(goOn)
			refused := 0
			for range orgs {
				failure := testenv.ReadResult(t, <-results).Error
				if failure.Kind == fault.RateLimited && failure.Retryable {
					refused++
				}
			}
			if (refused > 0) != test.someEvicted {
				t.Errorf("%d of the stalled calls were told to retry", refused)
			}
		})
	}
}

func TestAReplyIsChargedUntilItsCallEnds(t *testing.T) {
	replica, budget := start(t)
	const size = 256 << 10
	var rules http.Handler
	for _, shape := range bloat.Shapes(time.Now()) {
		if shape.Name == "prometheus, tiny alerts" {
			rules = shape.Backend(size)
		}
	}
	// get_alerts reads the rules, and then their history.
	heldLater := make(chan int, 100)
	agent := agentOf(t, replica, datasource.Prometheus, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/rules" {
			rules.ServeHTTP(w, r)
			return
		}
		heldLater <- budget.Used()
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"matrix","result":[]}}`)
	}))
	agent.Call(t, "get_alerts", testenv.Args{}).WantOK(t)
	if len(heldLater) == 0 {
		t.Fatal("the call made no second request")
	}
	if held := <-heldLater; held < 4*size {
		t.Errorf("during the second request, %d bytes were charged for a reply of %d", held, size)
	}
}
