package rootcause_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
)

// unmapped is a service with no known calls: its requests a minute, their mean, and its failures in a minute of the window.
type unmapped struct {
	name     string
	requests float64
	meanMS   int
	failures func(minute int) float64
}

func from(start int, failures float64) func(int) float64 {
	return func(minute int) float64 { return map[bool]float64{true: failures}[minute >= start] }
}

func TestWithoutAMapTheLessBusyServiceLeadsAndNoneIsRuledOut(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		services        []unmapped
		suspects, doubt string
	}{
		"the caller mostly serves a quick route": {
			[]unmapped{{"web", 1000, 20, from(2, 70)}, {"pay", 150, 40, from(2, 70)}}, "pay", "web",
		},
		"the callee is called ten times a request": {
			[]unmapped{{"web", 150, 40, from(2, 70)}, {"cache", 1500, 2, from(2, 70)}}, "cache", "web",
		},
		"two callers share it": {
			[]unmapped{{"web", 1000, 50, from(2, 100)}, {"app", 200, 50, from(2, 20)}, {"db", 1200, 20, from(2, 120)}}, "db", "app web",
		},
		"a second incident begins later": {
			[]unmapped{{"pay", 300, 40, from(1, 150)}, {"catalog", 300, 10, from(7, 290)}}, "catalog pay", "",
		},
	} {
		observed := empty()
		for _, s := range test.services {
			for _, period := range []*rootcause.Period{&observed.Baseline, &observed.Window} {
				first := len(period.Counts)
				steps(period, s.name, func(minute int) (float64, float64) {
					return s.requests, map[bool]float64{true: s.failures(minute)}[period == &observed.Window]
				})
				for i := range period.Counts[first:] {
					period.Counts[first+i].Mean = time.Duration(s.meanMS) * time.Millisecond
				}
			}
		}
		report := rank(observed)
		suspects := strings.Join(slices.Sorted(slices.Values(suspected(report))), " ")
		doubted := strings.Join(slices.Sorted(strings.FieldsSeq(services(report.NotJudged))), " ")
		if suspects != test.suspects || doubted != test.doubt || len(report.RuledOut) > 0 {
			t.Errorf("%s: not judged are %v, and ruled out %v: %s", name, report.NotJudged, report.RuledOut, describe(report))
		}
	}
}

func TestAServiceThatLogsNoMoreLeadsIfAnotherComplainsOfIt(t *testing.T) {
	t.Parallel()
	observed := empty()
	for _, period := range []*rootcause.Period{&observed.Baseline, &observed.Window} {
		period.AllLines, period.TroubleLines = append(period.AllLines, period.Range), append(period.TroubleLines, period.Range)
		for at := period.Start; at.Before(period.End); at = at.Add(3 * time.Second) {
			write := func(service, level, message string) {
				period.Lines = append(period.Lines, rootcause.Line{Time: at.UnixNano(), Service: service, Level: level, Message: message, Text: message})
			}
			if at.After(window.Start.Add(time.Minute)) {
				write("checkout", "error", "call to payments failed")
				continue
			}
			for _, service := range []string{"checkout", "payments", "mailer"} {
				write(service, "info", "request served")
			}
		}
	}
	if report := rank(observed); strings.Join(suspected(report), " ") != "payments" {
		t.Error(describe(report))
	}
}
