package web_test

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/relay"
	"example.com/spanglass/tenancy/datasource"
)

const (
	// markup would leave an element or an attribute behind if it broke out of text, an attribute, a title or a textarea.
	markup = `'"></textarea></title><img id=planted src=x onerror=alert(1)><script>alert(2)</script>`

	traceID          = "4bf92f3577b34da6a3ce929d0e0e4736"
	rootID, failedID = "00000000000000a1", "00000000000000a2"
	// The queue's depth is 10 a minute more, up to 100 at Env.Now.
	minutes, depthPerMinute = 10, 10
)

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		depth := demo.Series{Name: "queue_depth", Labels: map[string]string{"queue": markup}}
		for minute := range minutes + 1 {
			at := now.Add(time.Duration(minute-minutes) * time.Minute)
			depth.Samples = append(depth.Samples, demo.Sample{Time: at, Value: float64(minute * depthPerMinute)})
		}
		served := func(status string, perMinute float64) demo.Series {
			series := demo.Series{Name: "http_requests_total", Labels: map[string]string{"job": "shop", "status": status}}
			for i, sample := range depth.Samples {
				series.Samples = append(series.Samples, demo.Sample{Time: sample.Time, Value: float64(i) * perMinute})
			}
			return series
		}
		began := now.Add(-time.Minute)
		return errors.Join(
			w.Prometheus.Write(ctx, []demo.Series{depth, served("200", 9994), served("500", 6)}),
			w.Loki.Write(ctx, []demo.Log{
				{Time: began, Service: "shop", Level: demo.Info, Body: "order placed by cust_123456"},
				{Time: began.Add(time.Second), Service: "shop", Level: demo.Error, Body: markup, TraceID: traceID, Attrs: demo.Attrs{"note": markup}},
			}),
			w.Tempo.Write(ctx, []demo.Span{
				{TraceID: traceID, SpanID: rootID, Service: "shop", Name: "POST /orders", Start: began, Duration: 400 * time.Millisecond},
				{
					TraceID: traceID, SpanID: failedID, ParentID: rootID, Service: markup, Name: markup,
					Start: began.Add(100 * time.Millisecond), Duration: 200 * time.Millisecond,
					Status: demo.StatusError, StatusMessage: markup, Attrs: demo.Attrs{markup: "an attribute's value"},
				},
			}),
		)
	},
})

func TestMain(m *testing.M) {
	os.Exit(suite.Run(func() int { return testenv.Run(m.Run) }))
}

// loaded makes an organisation that has all three backends.
func loaded(t *testing.T, server *testenv.Server) *testenv.Org {
	t.Helper()
	env, org := suite.Get(t), server.NewOrg(t)
	org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: &env.Prometheus})
	org.Add(t, "", datasource.Loki, datasource.Settings{URL: &env.Loki})
	org.Add(t, "", datasource.Tempo, datasource.Settings{URL: &env.Tempo})
	return org
}

// guarded is the real Prometheus behind a proxy that lets only some requests pass.
func guarded(t *testing.T, admits func(*http.Request) bool) *httptest.Server {
	t.Helper()
	proxy := relay.To(t, suite.Get(t).Prometheus)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !admits(r) {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front
}

func home(org *testenv.Org) string { return "/o/" + org.Slug }

func want(t *testing.T, page testenv.Page, status int, phrases ...string) {
	t.Helper()
	_, content, _ := strings.Cut(html.UnescapeString(page.Body), "<main")
	if page.Status != status {
		t.Fatalf("got HTTP %d, want %d: %.3000s", page.Status, status, content)
	}
	for _, phrase := range phrases {
		if !strings.Contains(content, phrase) {
			t.Errorf("%q is not in %.3000s", phrase, content)
		}
	}
}

// wantDone follows the redirect after a post.
func wantDone(t *testing.T, visitor *testenv.Visitor, page testenv.Page, phrases ...string) {
	t.Helper()
	want(t, page, http.StatusSeeOther)
	want(t, visitor.Get(t, page.Location), http.StatusOK, phrases...)
}
