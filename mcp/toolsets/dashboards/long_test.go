package dashboards_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/person"
)

// The archive's records are of these many hours ago. A test's Loki serves 14 days, and its Tempo 6.
var (
	hoursOfLines = []int{330, 310, 250, 200, 167, 100, 30, 5}
	hoursOfSpans = []int{150, 100, 60, 30, 5}
)

// plantArchive writes a service that is older than the shop, and than one query may reach.
func plantArchive(ctx context.Context, now time.Time, w demo.Writers) error {
	var streams []demo.Stream
	for i, hours := range hoursOfLines {
		streams = append(streams, demo.Stream{
			Labels: map[string]string{"service_name": "archive", "shelf": fmt.Sprint(hours)},
			Entries: []demo.Entry{{
				Time: now.Add(-time.Duration(hours) * time.Hour), Line: fmt.Sprint("filed ", hours),
				Metadata: map[string]string{"desk": []string{"cart", "checkout", "cart-v2", "a.b"}[i%4]},
			}},
		})
	}
	var spans []demo.Span
	for _, hours := range hoursOfSpans {
		spans = append(spans, demo.Span{
			TraceID: fmt.Sprintf("a%031d", hours), SpanID: fmt.Sprintf("b%015d", hours), Service: "archive",
			Name: "file", Kind: demo.Server, Start: now.Add(-time.Duration(hours) * time.Hour), Duration: time.Second,
		})
	}
	return cmp.Or(w.Loki.Push(ctx, streams), w.Tempo.Write(ctx, spans))
}

func panelOf(name, drawing, language, expr string) args {
	return args{
		"name": name, "visualization": args{"type": drawing},
		"queries": []args{{"query_type": language, "expr": expr}},
	}
}

func archive() args {
	const (
		lines, spans = `{service_name="archive"}`, `{resource.service.name="archive"}`
		filter       = `[{"type":"filter","query":{"$eq":["ServiceName","archive"]}}`
		perMinute    = filter + `,{"type":"window_aggregate","function":{"$count":[]},"as":"n","window":["1","minutes"]}]`
	)
	return args{"name": "Archive", "time_range": "7 days", "panels": []args{
		panelOf("Line total", "stat", "log_ql", "sum(count_over_time("+lines+"[$__range]))"),
		panelOf("Span total", "stat", "trace_ql", spans+" | count_over_time()"),
		panelOf("Line pipeline total", "stat", "log_json", filter+`,{"type":"aggregate","function":{"$count":[]},"as":"n"}]`),
		panelOf("Span pipeline total", "stat", "trace_json", filter+`,{"type":"aggregate","function":{"$count":[]},"as":"n"}]`),
		panelOf("Line steps", "bar", "log_ql", "sum by (shelf) (count_over_time("+lines+"[$__interval]))"),
		panelOf("Span steps", "bar", "trace_ql", spans+" | count_over_time()"),
		panelOf("Line windows", "bar", "log_json", perMinute),
		panelOf("Span windows", "bar", "trace_json", perMinute),
		panelOf("Lines", "logs", "log_ql", lines),
		panelOf("Line pipeline", "logs", "log_json", filter+"]"),
		panelOf("Traces", "table", "trace_ql", spans),
		panelOf("Trace pipeline", "table", "trace_json", filter+"]"),
	}}
}

// figureOf adds up a query's values, or counts its lines or traces.
func figureOf(outcome panels.Outcome) int {
	sum := float64(len(outcome.Data.Lines) + len(outcome.Data.Traces))
	for _, series := range outcome.Data.Series {
		if series.Value != nil {
			sum += float64(*series.Value)
		}
		for _, value := range series.Values {
			if !math.IsNaN(float64(value)) {
				sum += float64(value)
			}
		}
	}
	return int(sum)
}

func (w world) longRanges(t *testing.T) {
	agent := w.wholeTenant(t)
	saved := write(t, agent, "create_dashboard", args{"dashboard": archive()})
	type want struct {
		figure int
		scope  string
	}
	// With no start, it is the saved time range.
	for start, wants := range map[string]map[string]want{"": {
		"Line total": {4, ""}, "Line pipeline total": {4, ""}, "Line steps": {4, ""},
		"Line windows": {4, "Windows of 3h"}, "Lines": {4, ""}, "Line pipeline": {4, ""},
		"Span total": {1, "Last 1d only"}, "Span pipeline total": {1, "Last 1d only"}, "Span steps": {5, ""},
		"Span windows": {5, "Windows of 3h"}, "Traces": {5, ""}, "Trace pipeline": {5, ""},
	}, "-30d": {
		"Line total": {4, "Last 7d only"}, "Line pipeline total": {4, "Last 7d only"}, "Line steps": {8, ""},
		"Line windows": {8, "Windows of 12h"}, "Lines": {8, ""}, "Line pipeline": {8, ""},
		"Span total": {1, "Last 1d only"}, "Span pipeline total": {1, "Last 1d only"}, "Span steps": {5, "Last "},
		"Span windows": {5, "Last "}, "Traces": {5, ""}, "Trace pipeline": {5, ""},
	}} {
		found := agent.Snapshot(t, args{"dashboard_id": saved.Dashboard.ID, "start": start})
		for name, want := range wants {
			got := found[name][0]
			if want.scope == "Last " { // how far the pieces reach depends on the time of day
				reach, err := timespec.ParseDuration(strings.Fields(got.Scope + " none none")[1])
				if err != nil || reach < 4*24*time.Hour {
					t.Errorf("%s has the scope %q", name, got.Scope)
				}
				want.figure = len(slices.DeleteFunc(slices.Clone(hoursOfSpans), func(hours int) bool {
					return float64(hours) > reach.Hours()
				}))
			}
			if figureOf(got) != want.figure || !strings.HasPrefix(got.Scope, want.scope) || (want.scope == "") != (got.Scope == "") {
				t.Errorf("from %q, %s is %d with %q, want %v: %s %q", start, name, figureOf(got), got.Scope, want, got.Message, got.Warnings)
			}
		}
		if first := found["Line steps"][0].Data.FirstTime; start != "" && w.Now.Sub(first) < 29*24*time.Hour {
			t.Errorf("the chart of 30 days starts at %v", first)
		}
		if lines := found["Lines"][0].Data; start != "" && (lines.CommonLabels["shelf"] != "" ||
			!strings.Contains(string(lines.Lines[len(lines.Lines)-1]), `"shelf":"330"`)) {
			t.Errorf("the joined lines have the labels %v and %s", lines.CommonLabels, lines.Lines)
		}
	}

	// The archive has nothing in the last hour.
	dry := agent.Call(t, "update_dashboard", args{"id": saved.Dashboard.ID, "dashboard": archive()})
	for _, panel := range testenv.Data[written](t, dry).Panels {
		isSpanTotal := strings.HasPrefix(panel.Name, "Span") && strings.HasSuffix(panel.Name, "total")
		if panel.Status != "data" || isSpanTotal != strings.Contains(panel.Message, "only") {
			t.Errorf("the dry run says %+v", panel)
		}
	}
}

func (w world) longRangesInChromium(t *testing.T, tab *browser.Tab) {
	agent := w.wholeTenant(t)
	tab.Adopt(w.server.URL, agent.Org.Member(t, person.RoleMember).Cookies(t))
	for _, page := range []string{create(t, agent, archive()), overview.ID + "?range=30d"} {
		tab.Go(w.server.URL + pageOf(agent, "/"+page))
		failed := browser.Eval[[]string](tab, `[...document.querySelectorAll(".panel:not([data-status=data])")].map(e => e.innerText)`)
		if len(failed) > 0 {
			t.Errorf("in %s these have no data: %q", page, failed)
		}
		if strings.HasPrefix(page, overview.ID) {
			tab.Review("dashboard-overview-30d")
			continue
		}
		if got := tab.Value("Time range"); got != "7d" {
			t.Errorf("the saved range opens as %q", got)
		}
		tab.Want("Last 1d only", "Windows of 3h")
		tab.Review("dashboard-7d")
	}
}
