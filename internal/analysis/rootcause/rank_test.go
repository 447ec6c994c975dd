package rootcause_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
)

const length = 10 * time.Minute

var (
	end      = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	window   = timespec.Range{Start: end.Add(-length), End: end}
	baseline = timespec.Range{Start: end.Add(-2 * length), End: window.Start}
)

func rank(observed rootcause.Observations) rootcause.Report {
	return rootcause.Rank(observed, rootcause.DefaultWeights())
}

func describe(report rootcause.Report) string {
	text := string(report.Verdict)
	for _, suspect := range report.Suspects {
		text += fmt.Sprintf("\n\t%s %.2f %+v", suspect.Service, suspect.Score, suspect.Focus)
		for _, finding := range suspect.Findings {
			text += fmt.Sprintf("\n\t\t%.2f %s", finding.Score, finding.Claim)
		}
	}
	return text
}

func wantFirst(t *testing.T, report rootcause.Report, service, situation string) (rootcause.Suspect, bool) {
	t.Helper()
	if len(report.Suspects) == 0 || report.Suspects[0].Service != service {
		t.Errorf("%s: %s is not first: %s", situation, service, describe(report))
		return rootcause.Suspect{}, false
	}
	return report.Suspects[0], true
}

func TestAFewFailuresCountIfAllAreInOneQuietPod(t *testing.T) {
	t.Parallel()
	for pods, want := range map[string]string{"a a a a": "a", "a b c d": ""} {
		observed := failingNow([]drawn{{"root", "", "cart", server, 0, 10, well}})
		for _, trace := range slices.Concat(observed.Baseline.Traces, observed.Window.Traces) {
			trace.Spans[0].Pod = "busy"
		}
		for i, pod := range strings.Fields(pods) {
			span := &observed.Window.Traces[5+15*i].Spans[0]
			span.Pod, span.Failed = pod, true
		}
		report, got := rank(observed), ""
		if len(report.Suspects) > 0 {
			got = cmp.Or(report.Suspects[0].Focus.Pod, "all pods")
		}
		if got != want {
			t.Errorf("failures in %s: %s", pods, describe(report))
		}
	}
}

func TestAServiceCountsLessTheFurtherItIsFromTheOneAskedAbout(t *testing.T) {
	t.Parallel()
	var observed rootcause.Observations
	observed.Window.Range, observed.Baseline.Range = window, baseline
	for _, chain := range [][]string{{"web", "cart", "db"}, {"web", "search"}, {"batch"}} {
		var spans []drawn
		parent := ""
		for _, service := range chain {
			spans = append(spans, drawn{service, parent, service, server, 0, 10, service == "db"})
			parent = service
		}
		part := failingNow(spans)
		observed.Window.Traces = append(observed.Window.Traces, part.Window.Traces...)
		observed.Baseline.Traces = append(observed.Baseline.Traces, part.Baseline.Traces...)
	}
	var scores []float64
	for _, asked := range []string{"", "web", "search", "batch"} {
		observed.Asked = asked
		first, _ := wantFirst(t, rank(observed), "db", "asked about "+asked)
		scores = append(scores, first.Score)
	}
	if scores[0] != scores[1] || scores[1] <= scores[2] || scores[2] <= scores[3] {
		t.Errorf("the scores are %v", scores)
	}
}

func TestTroubleThatBeganAfterAPauseIsComparedWithTheTimeBeforeThePause(t *testing.T) {
	t.Parallel()
	const step = 2 * time.Minute
	pause := timespec.Range{Start: end.Add(-3 * time.Hour), End: end.Add(-time.Hour)}
	var history []rootcause.Count
	for at := end.Add(-4 * time.Hour); at.Before(end); at = at.Add(step) {
		if at.Before(pause.Start) {
			history = append(history, rootcause.Count{Service: "cart", Time: at.UnixNano(), Requests: 100})
		} else if !at.Before(pause.End) {
			history = append(history, rootcause.Count{Service: "cart", Time: at.UnixNano(), Requests: 100, Errors: 50})
		}
	}
	outlook := rootcause.LookAround(rootcause.History{
		Range: timespec.Range{Start: end.Add(-4 * time.Hour), End: end}, Step: step, Counts: history,
	}, window, baseline, "")
	if !outlook.Baseline.End.Equal(pause.Start) || !outlook.Began["cart"].Equal(pause.End) {
		t.Errorf("around the pause %v it gave %+v", pause, outlook)
	}
}
