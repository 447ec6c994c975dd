// Package ranktest ranks generated incidents, without backends. It is not beside the ranking,
// because the generator is in a layer above that.
package ranktest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv/incidents"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/timespec"
)

const seeds = uint64(3)

var faults = []incidents.Fault{
	incidents.BadDeploy, incidents.SlowStatement, incidents.BadPod, incidents.SlowLeaf, incidents.DependencyGone,
	incidents.ServiceGone, incidents.SaturatedHost, incidents.SlowNetwork,
}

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

// focusOf is what traces alone can know of where an incident is.
func focusOf(incident *incidents.Incident) (focus rootcause.Focus) {
	if incident.Fault != incidents.ServiceGone && incident.Fault != incidents.SlowNetwork {
		focus.Operation = "GET /book"
	}
	switch incident.Fault {
	case incidents.BadDeploy:
		focus.Version = incidents.NewVersion
	case incidents.BadPod, incidents.SaturatedHost:
		focus.Pod = incident.Pod
	case incidents.SlowStatement:
		focus.Dependency, focus.System = incidents.Database, "postgresql"
		focus.Statement = "SELECT * FROM " + incidents.SlowTable + " WHERE id"
	case incidents.DependencyGone:
		focus.Dependency, focus.System = incidents.Cache, "redis"
	case incidents.ServiceGone:
		focus.Dependency = incident.Culprit
	}
	return focus
}

func TestTheCulpritIsFirstWithItsPlaceAndOnsetFromAnyService(t *testing.T) {
	t.Parallel()
	for i, fault := range faults {
		for seed := range seeds {
			incident := generate(fault, seed)
			observed := observe(incident, everything)
			observed.Asked = []string{incident.Starved, "", incident.Entry, incident.Noisy,
				incident.Chronic}[(int(seed)+i)%5]
			situation := fmt.Sprint(fault, ", seed ", seed)
			report := rank(observed)
			first, found := wantFirst(t, report, incident.Culprit, situation)
			if !found {
				continue
			}
			first.Focus.Contrast = ""
			if first.Focus != focusOf(incident) {
				t.Errorf("%s: want it concentrated in %+v: %s", situation, focusOf(incident), describe(report))
			}
			if late := first.Onset.Sub(incident.Onset); late.Abs() > 2*time.Minute || !first.Ongoing {
				t.Errorf("%s: the onset is off by %v, and ongoing is %v", situation, late, first.Ongoing)
			}
			if len(report.Suspects) > 1 || !names(report.Chronic, incident.Chronic) || !names(report.RuledOut, incident.Noisy) {
				t.Errorf("%s: chronic are %v and ruled out %v: %s", situation, report.Chronic, report.RuledOut, describe(report))
			}
		}
	}
}

func TestAnySignalAloneFindsWhatItCanSee(t *testing.T) {
	t.Parallel()
	for seen, visible := range map[signals][]incidents.Fault{
		{traces: true}: faults,
		{logs: true}:   {incidents.BadDeploy, incidents.BadPod, incidents.DependencyGone},
		{metrics: true}: {incidents.BadDeploy, incidents.BadPod, incidents.SlowLeaf, incidents.SlowStatement,
			incidents.DependencyGone},
		{logs: true, metrics: true}: {incidents.DependencyGone},
	} {
		for _, fault := range visible {
			for seed := range seeds - 1 {
				incident := generate(fault, seed)
				wantFirst(t, rank(observe(incident, seen)), incident.Culprit, fmt.Sprintf("%s, seed %d, %+v", fault, seed, seen))
			}
		}
	}
}

func TestNoiseAloneIsNothingUnusual(t *testing.T) {
	t.Parallel()
	for seed := range 2 * seeds {
		incident := generate(incidents.NoFault, seed)
		for _, seen := range []signals{everything, {metrics: true}} {
			if report := rank(observe(incident, seen)); report.Verdict != rootcause.NothingUnusual ||
				!names(report.Chronic, incident.Chronic) {
				t.Errorf("seed %d, %+v: chronic are %v: %s", seed, seen, report.Chronic, describe(report))
			}
		}
	}
}

func TestHalvingOrDoublingAnyWeightKeepsTheCulpritFirst(t *testing.T) {
	t.Parallel()
	for i, fault := range faults {
		incident := generate(fault, 0)
		observed := observe(incident, everything)
		for field := range reflect.TypeFor[rootcause.Weights]().NumField() {
			weights := rootcause.DefaultWeights()
			weight := reflect.ValueOf(&weights).Elem().Field(field)
			weight.SetFloat(weight.Float() * []float64{0.5, 2}[(i+field)%2])
			wantFirst(t, rootcause.Rank(observed, weights), incident.Culprit, fmt.Sprintf("%s, %+v", fault, weights))
		}
	}
}

func TestAFaultThatTheBaselineHasTooIsChronicUntilHistoryMovesTheBaseline(t *testing.T) {
	t.Parallel()
	const step = 2 * time.Minute
	for seed, fault := range []incidents.Fault{incidents.BadPod, incidents.SlowStatement, incidents.NoFault} {
		onset := end.Add(-61 * time.Minute)
		incident := incidents.Generate(incidents.Options{
			Seed: uint64(seed), Fault: fault, Name: "shop", Every: 3 * time.Second,
			Start: end.Add(-90 * time.Minute), Onset: onset, End: end,
		})
		observed := observe(incident, everything)
		if report := rank(observed); report.Verdict != rootcause.NothingUnusual {
			t.Errorf("%s, against itself: %s", fault, describe(report))
		}
		history := rootcause.History{Range: timespec.Range{Start: incident.Start, End: end}, Step: step}
		history.Counts = countsOf(incident, history.Range, step)
		outlook := rootcause.LookAround(history, window, baseline, "")
		if fault == incidents.NoFault {
			if outlook.Baseline.End != baseline.End || len(outlook.Parts) != 1 || len(outlook.Began) > 0 {
				t.Errorf("a healthy history gave %+v", outlook)
			}
			continue
		}
		observed.Baseline, observed.Began = period(incident, outlook.Baseline, everything), outlook.Began
		if first, found := wantFirst(t, rank(observed), incident.Culprit, string(fault)); found &&
			first.Onset.Sub(onset).Abs() > step {
			t.Errorf("%s: the onset is %v, want %v", fault, first.Onset, onset)
		}
	}
}

func TestAnIncidentThatEndedIsNotOngoing(t *testing.T) {
	t.Parallel()
	incident, healthy := generate(incidents.BadPod, 0), generate(incidents.NoFault, 0)
	observed, middle := observe(incident, signals{traces: true}), window.Start.Add(length/2)
	observed.Window.Traces = slices.Concat(
		tracesOf(incident, timespec.Range{Start: window.Start, End: middle}), tracesOf(healthy,
			timespec.Range{Start: middle, End: end}))
	if first, found := wantFirst(t, rank(observed), incident.Culprit, "recovered"); found && first.Ongoing {
		t.Error("it is said to go on")
	}
}

func TestTooLittleDataIsNotCalledNormal(t *testing.T) {
	t.Parallel()
	observed := observe(generate(incidents.NoFault, 0), signals{traces: true})
	observed.Baseline.Traces = observed.Baseline.Traces[:3]
	for _, thin := range []rootcause.Observations{observed,
		{Window: rootcause.Period{Range: window}, Baseline: rootcause.Period{Range: baseline}}} {
		if report := rank(thin); report.Verdict != rootcause.InsufficientData {
			t.Error(describe(report))
		}
	}
}

func TestAServiceWhoseMetricsStopOutranksTheCallersThatFail(t *testing.T) {
	t.Parallel()
	incident := generate(incidents.ServiceGone, 0)
	report := rank(observe(incident, signals{metrics: true}))
	wantFirst(t, report, incident.Culprit, "gone")
	if !names(report.RuledOut, incident.Starved) {
		t.Errorf("ruled out are %v", report.RuledOut)
	}
}

// A swallowed exception leaves no failed span and no error: the line that should follow is missing, and the caller
// stumbles over the wrong answer.
func TestAServiceThatStopsShortOutranksTheCallerThatComplains(t *testing.T) {
	t.Parallel()
	incident := generate(incidents.NoFault, 0)
	observed := observe(incident, signals{traces: true, logs: true})
	observed.Window.Lines = slices.DeleteFunc(observed.Window.Lines, func(line rootcause.Line) bool {
		return line.Service == incident.Culprit
	})
	for i, line := range observed.Window.Lines {
		if line.Service == incident.Caller {
			observed.Window.Lines[i].Level, observed.Window.Lines[i].Message = "error", "the booking has no id"
		}
	}
	report := rank(observed)
	if first, found := wantFirst(t, report, incident.Culprit, "stops short"); found &&
		(len(report.Suspects) > 1 || first.Findings[0].Kind != rootcause.MissingStep) {
		t.Error(describe(report))
	}
}

func TestALineThatIsOnlyRewordedIsNoIncident(t *testing.T) {
	t.Parallel()
	observed := observe(generate(incidents.NoFault, 0), signals{traces: true, logs: true})
	for i, line := range observed.Window.Lines {
		observed.Window.Lines[i].Message = strings.Replace(line.Message, "request served", "handled one more call", 1)
	}
	if report := rank(observed); report.Verdict != rootcause.NothingUnusual {
		t.Error(describe(report))
	}
}

func TestBrokenTracesDoNotHideTheCulprit(t *testing.T) {
	t.Parallel()
	incident := generate(incidents.SlowLeaf, 0)
	observed := observe(incident, signals{traces: true})
	for i := range observed.Window.Traces {
		trace := &observed.Window.Traces[i]
		root := len(trace.Spans) - 1
		switch i % 8 {
		case 0:
			trace.Spans[root].Parent = trace.Spans[0].ID
		case 1:
			trace.Spans = trace.Spans[:root]
		case 2:
			trace.Spans = append(trace.Spans, trace.Spans...)
		case 3:
			trace.Spans = nil
		}
	}
	wantFirst(t, rank(observed), incident.Culprit, "cycles, orphans, repeats and empty traces")
}

func TestRankingChangesNothingAndGivesTheSameReportAgain(t *testing.T) {
	t.Parallel()
	incident := generate(incidents.SaturatedHost, 1)
	observed := observe(incident, everything)
	first, second := rank(observed), rank(observed)
	if !reflect.DeepEqual(observed, observe(incident, everything)) {
		t.Error("the observations changed")
	}
	if describe(first) != describe(second) || !reflect.DeepEqual(first.RuledOut, second.RuledOut) {
		t.Errorf("first %s\nthen %s", describe(first), describe(second))
	}
}
