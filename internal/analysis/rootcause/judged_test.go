package rootcause_test

import (
	"strings"
	"testing"
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
)

// steps adds a count of a service for each minute of a period.
func steps(period *rootcause.Period, service string, requests func(minute int) (all, failed float64)) {
	for minute := range int(period.Length() / time.Minute) {
		c := rootcause.Count{Service: service, Time: period.Start.Add(time.Duration(minute) * time.Minute).UnixNano()}
		c.Requests, c.Errors = requests(minute)
		period.Counts = append(period.Counts, c)
	}
}

func steady(all, failed float64) func(int) (float64, float64) {
	return func(int) (float64, float64) { return all, failed }
}

func services(remarks []rootcause.Remark) (names string) {
	for _, remark := range remarks {
		names += remark.Service + " "
	}
	return strings.TrimSpace(names)
}

func TestAThinServiceIsNotJudgedAndNeverGivenTheAllClear(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		failed    float64
		asked     string
		want      rootcause.Verdict
		notJudged string
	}{
		"five of six fail":         {0.5, "pay", rootcause.Found, ""},
		"two of six fail":          {0.2, "", rootcause.InsufficientData, "pay"},
		"it is asked about":        {0, "pay", rootcause.InsufficientData, "pay"},
		"another is asked about":   {0, "cart", rootcause.NothingUnusual, "pay"},
		"one without telemetry is": {0, "billing", rootcause.InsufficientData, "billing pay"},
	} {
		observed := empty()
		observed.Asked = test.asked
		count(&observed, "cart", rootcause.Place{}, 0)
		steps(&observed.Baseline, "pay", steady(0.6, 0))
		steps(&observed.Window, "pay", steady(0.6, test.failed*1.001))
		report := rank(observed)
		if report.Verdict != test.want || services(report.NotJudged) != test.notJudged || strings.Contains(services(report.RuledOut), "pay") {
			t.Errorf("%s: not judged are %v, and ruled out %v: %s", name, report.NotJudged, report.RuledOut, describe(report))
		}
	}
}

func TestTelemetryThatHasStoppedIsAFindingUnlessItCouldNotBeRead(t *testing.T) {
	t.Parallel()
	for incomplete, want := range map[bool]rootcause.Verdict{false: rootcause.Found, true: rootcause.InsufficientData} {
		observed := empty()
		observed.Incomplete = incomplete
		for _, service := range []string{"cart", "pay"} {
			steps(&observed.Baseline, service, steady(100, 0))
			steps(&observed.Window, service, steady(0, 0))
		}
		if report := rank(observed); report.Verdict != want || len(report.RuledOut) > 0 || len(report.NotJudged) == 0 {
			t.Errorf("not judged are %v, and ruled out %v: %s", report.NotJudged, report.RuledOut, describe(report))
		}
	}
}

func TestOneBadSliceOfTheBaselineHidesNothing(t *testing.T) {
	t.Parallel()
	observed := empty()
	for minute := time.Duration(0); minute < length; minute += 4 * time.Minute {
		start := baseline.Start.Add(minute)
		observed.Baseline.Slices = append(observed.Baseline.Slices, timespec.Range{Start: start, End: start.Add(4 * time.Minute)})
	}
	steps(&observed.Baseline, "pay", func(minute int) (float64, float64) { return 100, map[bool]float64{true: 90}[minute < 4] })
	steps(&observed.Window, "pay", steady(100, 30))
	wantFirst(t, rank(observed), "pay", "after an earlier incident")
}

func TestAHighErrorRateNeedNotDouble(t *testing.T) {
	t.Parallel()
	for failed, want := range map[float64]rootcause.Verdict{18: rootcause.Found, 13: rootcause.NothingUnusual} {
		observed := empty()
		steps(&observed.Baseline, "pay", steady(100, 10))
		steps(&observed.Window, "pay", steady(100, failed))
		if report := rank(observed); report.Verdict != want {
			t.Errorf("from 10%% to %v%%: %s", failed, describe(report))
		}
	}
}

func TestASuspectSaysWhenItEndedAndItsCallersAreRuledOut(t *testing.T) {
	t.Parallel()
	observed := empty()
	observed.Edges = []rootcause.Edge{{From: "cart", To: "pay"}}
	observed.Changes = []rootcause.Change{{Time: window.Start, Service: "pay", Kind: "deploy", Version: "2"}}
	for _, service := range []string{"cart", "pay"} {
		steps(&observed.Baseline, service, steady(100, 0))
		steps(&observed.Window, service, func(minute int) (float64, float64) { return 100, map[bool]float64{true: 50}[minute < 6] })
	}
	report := rank(observed)
	first, found := wantFirst(t, report, "pay", "recovered")
	if !found || len(report.Suspects) != 1 || services(report.RuledOut) != "cart" ||
		!first.Ended.Equal(window.Start.Add(6*time.Minute)) || first.Change == nil || first.Change.Version != "2" {
		t.Errorf("ruled out are %v, and the first is %+v", report.RuledOut, first)
	}
}

func TestSharesComeFromMetricsWhereSamplingKeepsOnlyFailures(t *testing.T) {
	t.Parallel()
	observed := failingNow([]drawn{{"root", "", "cart", server, 0, 10, true}})
	count(&observed, "cart", rootcause.Place{}, 20)
	report := rank(observed)
	first, found := wantFirst(t, report, "cart", "tail sampling")
	if !found || !strings.HasPrefix(first.Findings[0].Claim, "2% of its requests") || report.Impact.Source != rootcause.FromCounts {
		t.Errorf("the impact is %+v: %s", report.Impact, describe(report))
	}
}

func TestErrorsAreNotNewAgainstABaselineOfNothingButABurstIsALead(t *testing.T) {
	t.Parallel()
	observed := empty()
	observed.Window.TroubleLines, observed.Baseline.TroubleLines = []timespec.Range{window}, []timespec.Range{baseline}
	line := func(at time.Time, level string) rootcause.Line {
		return rootcause.Line{Time: at.UnixNano(), Service: "pay", Level: level, Message: "the ledger says " + level}
	}
	steadily := func(period timespec.Range, level string) (lines []rootcause.Line) {
		for at := period.Start; at.Before(period.End); at = at.Add(5 * time.Second) {
			lines = append(lines, line(at, level))
		}
		return lines
	}
	observed.Window.Lines = steadily(window, "error")
	if report := rank(observed); report.Verdict != rootcause.InsufficientData {
		t.Errorf("against nothing: %s", describe(report))
	}
	observed.Window.Lines, observed.Baseline.Lines = steadily(window, "info"), steadily(baseline, "info")
	for after := time.Duration(0); after < 200*time.Millisecond; after += time.Millisecond {
		observed.Window.Lines = append(observed.Window.Lines, line(window.Start.Add(time.Minute+after), "error"))
	}
	if first, found := wantFirst(t, rank(observed), "pay", "a burst"); found && first.Confidence != rootcause.Low {
		t.Errorf("its confidence is %s", first.Confidence)
	}
}
