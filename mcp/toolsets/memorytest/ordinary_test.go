package memorytest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
)

// busyLoki fills every limit with the line.
func busyLoki(line string) http.HandlerFunc {
	line = strconv.Quote(line)
	return func(w http.ResponseWriter, r *http.Request) {
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		end, _ := strconv.ParseInt(r.FormValue("end"), 10, 64)
		if strings.HasSuffix(r.URL.Path, "/labels") {
			_, _ = io.WriteString(w, `{"status":"success","data":["app"]}`)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/values") {
			_, _ = io.WriteString(w, `{"status":"success","data":["pay"]}`)
			return
		}
		if !strings.HasPrefix(r.FormValue("query"), "{") || !strings.HasSuffix(r.URL.Path, "/query_range") {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"streams","result":[{"stream":{"app":"pay"},"values":[`)
		for n := range limit {
			_, _ = fmt.Fprintf(w, `%s["%d",%s]`, ","[:min(n, 1)], end-int64(n+1)*int64(time.Microsecond), line)
		}
		_, _ = io.WriteString(w, "]}]}}")
	}
}

// unhurried is for calls that read over 100 MiB, which takes most of a minute with the race detector.
func unhurried(config *server.Config) { config.CallTimeout = 5 * time.Minute }

const frame = "\n\tat org.springframework.web.servlet.FrameworkServlet.service(FrameworkServlet.java:883)"

func TestLinesTooLongForOneReplyAreReadInSmallerPages(t *testing.T) {
	agent := agentOf(t, testenv.Start(t, unhurried), datasource.Loki, busyLoki("ERROR boom"+strings.Repeat(frame, 250)))
	for tool, want := range map[string]string{"get_log_patterns": `"sample_size":1200`, "investigate": `"read":{"services":1`} {
		result := agent.Call(t, tool, testenv.Args{"service_name": "pay"})
		result.WantOK(t)
		if !strings.Contains(result.Text, want) || strings.Contains(result.Text, "MiB") {
			t.Errorf("%s gave %.3000s", tool, result.Text)
		}
	}
}

func TestLinesWithLongStacksAreSampledInFull(t *testing.T) {
	agent := agentOf(t, testenv.Start(t, unhurried), datasource.Loki, busyLoki("ERROR boom"+strings.Repeat(frame, 100)))
	result := agent.Call(t, "get_log_patterns", testenv.Args{"query": `{app="pay"}`})
	result.WantOK(t)
	if strings.Count(result.Text, `"sample_size":3600`) != 2 {
		t.Errorf("a part of the sample is missing: %.2000s", result.Text)
	}
}

func TestMeasuringTheGuestsOfANodeDoesNotCopyThoseOfTheCluster(t *testing.T) {
	var resources strings.Builder
	for id := range 5000 {
		fmt.Fprintf(&resources, `,{"type":"qemu","vmid":%d,"node":"n1","status":"running","cpu":0.1,"maxcpu":2}`, id)
	}
	agent := agentOf(t, testenv.Start(t), datasource.Proxmox, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/resources") {
			_, _ = io.WriteString(w, `{"data":[{"type":"node","node":"n1","status":"online"}`+resources.String()+"]}")
			return
		}
		_, _ = io.WriteString(w, `{"data":null}`)
	}))
	before := allocated()
	agent.Call(t, "get_node_status", testenv.Args{"node": "n1"}).WantOK(t)
	if took := allocated() - before; took > 64<<20 {
		t.Errorf("it allocated %d MiB", took>>20)
	}
}
