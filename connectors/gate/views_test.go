package gate_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/connectors/pyroscope"
	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/timespec"
)

var (
	pay  = restriction.Terms{{Label: "namespace", Values: []string{"pay"}}}
	noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	hour = timespec.Range{Start: noon.Add(-time.Hour), End: noon}
)

// backend notes each request as its path, its query and its body.
type backend struct {
	*egress.Client
	mu    sync.Mutex
	asked []string
}

func serve(t *testing.T, answer func(path string) string) *backend {
	b := &backend{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.RawQuery != "" && len(body) > 0 {
			t.Errorf("%s has parameters in its URL and in its body", r.URL)
		}
		said, _ := url.QueryUnescape(r.URL.RawQuery + string(body))
		b.mu.Lock()
		defer b.mu.Unlock()
		b.asked = append(b.asked, r.URL.Path+"?"+strings.ReplaceAll(said, `\`, ""))
		_, _ = io.WriteString(w, answer(r.URL.Path))
	}))
	t.Cleanup(server.Close)
	var err error
	if b.Client, err = egress.NewClient(egress.Config{Name: "It", URL: server.URL, Dial: new(net.Dialer).DialContext}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// A view says which requests are guarded, and which others have their replies filtered.
type view struct {
	within            func(*egress.Client, restriction.Terms) any
	query             string
	guarded, filtered string
}

var views = map[string]view{
	"prometheus": {
		func(b *egress.Client, terms restriction.Terms) any { return prometheus.New(b).Within(terms, nil) },
		"up", `namespace=~"pay"`, `^/api/v1/(metadata\?|rules\?|query\?query=vector\(time\(\)\))$`,
	},
	"loki": {
		func(b *egress.Client, terms restriction.Terms) any { return loki.New(b).Within(terms) },
		`{app="a"}`, `\{namespace=~"pay"`, `/(rules|status/buildinfo)\?$`,
	},
	"tempo": {
		func(b *egress.Client, terms restriction.Terms) any { return tempo.New(b).Within(terms) },
		"abcdef", `^/api/(search|metrics/\w+)\?.*q=\{\(resource.namespace="pay"\)`, `^/api/(v2/traces/|status/buildinfo)`,
	},
	"alertmanager": {
		func(b *egress.Client, terms restriction.Terms) any { return alertmanager.New(b).Within(terms) },
		"", `^$`, `^/api/v2/(alerts|silences)\?$`,
	},
	"pyroscope": {
		func(b *egress.Client, terms restriction.Terms) any { return pyroscope.New(b).Within(terms) },
		"a", `\{namespace=~"pay"`, `^$`,
	},
	"kubernetes": {
		func(b *egress.Client, terms restriction.Terms) any {
			return kubernetes.New(b).Within(terms).View(func(string, ...any) {})
		},
		"", `/namespaces/pay/`, `^$`,
	},
}

// callAll calls every method that takes a context, also those that are added after this test.
func callAll(t *testing.T, client any, query string) {
	examples := []any{
		t.Context(), hour, noon, time.Minute, query, loki.LogQuery{Query: query, Window: hour},
		loki.Tally{Query: query, Measure: loki.LineCount, Window: hour}, []traceql.Tag{{Scope: "span", Name: "a"}},
		tempo.SearchRequest{Query: traceql.NewQuery(""), Range: hour, Limit: 1},
		tempo.MetricsRequest{Query: traceql.NewQuery("{} | rate()"), Range: hour},
	}
	for _, method := range reflect.ValueOf(client).Methods() {
		kind := method.Type()
		if kind.NumIn() == 0 || kind.In(0) != reflect.TypeFor[context.Context]() {
			continue
		}
		var arguments []reflect.Value
		for in := range kind.Ins() {
			argument := reflect.Zero(in)
			if at := slices.IndexFunc(examples, func(one any) bool { return reflect.TypeOf(one).AssignableTo(in) }); at >= 0 {
				argument = reflect.ValueOf(examples[at])
			}
			arguments = append(arguments, argument)
		}
		if kind.IsVariadic() {
			arguments = arguments[:len(arguments)-1]
		}
		method.Call(arguments)
	}
}

func TestNoMethodOfAViewSendsWhatIsNotRestricted(t *testing.T) {
	for name, one := range views {
		t.Run(name, func(t *testing.T) {
			b := serve(t, func(string) string { return `{"status":"success","kind":"List","metrics":{}}` })
			callAll(t, one.within(b.Client, pay), one.query)
			if len(b.asked) < 2 {
				t.Errorf("only %q was asked", b.asked)
			}
			for _, request := range b.asked {
				if !regexp.MustCompile(one.guarded + "|" + one.filtered).MatchString(request) {
					t.Errorf("it sent %s", request)
				}
			}
			b.asked = nil
			if callAll(t, one.within(b.Client, nil), one.query); b.asked != nil {
				t.Errorf("without terms it sent %q", b.asked)
			}
		})
	}
}

func TestAViewCannotBeWidened(t *testing.T) {
	b := serve(t, func(string) string { return "{}" })
	wider := prometheus.New(b.Client).Within(pay, nil).Within(restriction.Terms{{Label: "a", Values: []string{"b"}}}, nil)
	if _, err := wider.Query(t.Context(), "up", noon); !fault.Is(err, fault.Forbidden) || b.asked != nil {
		t.Errorf("got %v after %q", err, b.asked)
	}
}

// ignoring answers as a backend that takes no notice of selectors.
func ignoring(path string) string {
	data := `["api","namespace","zebra"]`
	switch {
	case strings.HasSuffix(path, "/series"):
		data = `[{"namespace":"pay","app":"api"},{"namespace":"other","app":"zebra","zebra":"1"},{"app":"zebra"}]`
	case strings.HasSuffix(path, "/metadata"):
		data = `{"zebra":[{"help":"theirs"}]}`
	case strings.HasSuffix(path, "/LabelValues"):
		return `{"names":["zebra"]}`
	}
	return `{"status":"success","data":` + data + `}`
}

func TestListsOfABackendThatIgnoresSelectorsComeFromCheckedSeries(t *testing.T) {
	b, ctx, all := serve(t, ignoring), t.Context(), prometheus.Selection{Window: hour}
	metrics, logs := prometheus.New(b.Client).Within(pay, nil), loki.New(b.Client).Within(pay)
	for got, want := range map[string]string{
		"1 " + fmt.Sprintln(metrics.Labels(ctx, all)):               "{[app namespace] false []} <nil>",
		"2 " + fmt.Sprintln(metrics.LabelValues(ctx, "app", all)):   "{[api] false []} <nil>",
		"3 " + fmt.Sprintln(metrics.Series(ctx, all)):               "{[map[app:api namespace:pay]] false []} <nil>",
		"4 " + fmt.Sprintln(metrics.Metadata(ctx, hour)):            "map[] <nil>",
		"5 " + fmt.Sprintln(logs.Labels(ctx, "", hour)):             "[app namespace] [] <nil>",
		"6 " + fmt.Sprintln(logs.LabelValues(ctx, "app", "", hour)): "[api] [] <nil>",
		"7 " + fmt.Sprintln(logs.Series(ctx, nil, hour)):            "[map[app:api namespace:pay]] [] <nil>",
	} {
		if strings.TrimSpace(got[2:]) != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
	if values, err := pyroscope.New(b.Client).Within(pay).LabelValues(ctx, "app", hour); values != nil || !fault.Is(err, fault.Unsupported) {
		t.Errorf("Pyroscope gave %q, %v", values, err)
	}
}

func TestMetadataIsThatOfTheFamiliesThatATeamHas(t *testing.T) {
	asked := 0
	b := serve(t, func(path string) string {
		if strings.HasSuffix(path, "/metadata") {
			return `{"status":"success","data":{"zebra":[{"help":"theirs"}],"took":[{"help":"ours"}]}}`
		}
		if asked++; asked > 1 {
			return `{"status":"success","data":[]}`
		}
		return `{"status":"success","data":["took_bucket"]}`
	})
	got, err := prometheus.New(b.Client).Within(pay, nil).Metadata(t.Context(), hour)
	if err != nil || len(got) != 1 || got["took"].Help != "ours" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestATraceInJSONLosesTheSpansOfOthers(t *testing.T) {
	batch := func(attributes, id, parent string) string {
		return fmt.Sprintf(`{"resource":{"attributes":[%s]},"scopeSpans":[{"spans":[{"spanId":"%016s","parentSpanId":"%016s"}]}]}`,
			attributes, id, parent)
	}
	const own, other = `{"key":"namespace","value":{"stringValue":"pay"}}`, `{"key":"namespace","value":{"stringValue":"x"}}`
	batches := []string{batch(other, "1", "0"), batch("", "3", "2"), batch(own+","+other, "4", "3"), batch(own, "2", "1")}
	client := tempo.New(serve(t, func(string) string {
		return `{"status":"PARTIAL","message":"of 9 MB","trace":{"resourceSpans":[` + strings.Join(batches, ",") + `]}}`
	}).Client).Within(pay)
	trace, err := client.Trace(t.Context(), "abcdef", timespec.Range{})
	if err != nil || len(trace.Spans) != 1 || !trace.Spans[0].Crossing.In || !trace.Spans[0].Crossing.Out || strings.Contains(trace.Message, "9") {
		t.Errorf("got %+v, %v", trace, err)
	}
	batches = batches[:3]
	if trace, err := client.Trace(t.Context(), "abcdef", timespec.Range{}); err != nil || !reflect.DeepEqual(trace, tempo.Trace{}) {
		t.Errorf("of a trace of others, got %+v, %v", trace, err)
	}
}

func TestALongQueryIsNotSentToALokiThatMaySkipPartOfIt(t *testing.T) {
	b := serve(t, func(string) string { return `{"version":"2.7.1"}` })
	long := loki.LogQuery{Query: `{} |= "` + strings.Repeat("x", 1024) + `"`, Window: hour}
	if _, err := loki.New(b.Client).Within(pay).Logs(t.Context(), long); !fault.Is(err, fault.Unsupported) || len(b.asked) != 1 {
		t.Errorf("got %v after %.80q", err, b.asked)
	}
}
