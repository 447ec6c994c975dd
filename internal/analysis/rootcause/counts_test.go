package rootcause_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
)

func empty() rootcause.Observations {
	return rootcause.Observations{
		Window: rootcause.Period{Range: window}, Baseline: rootcause.Period{Range: baseline},
	}
}

// count adds a service's metrics: 1,000 requests a minute, of which some fail in the window.
func count(observed *rootcause.Observations, service string, place rootcause.Place, errors float64) {
	for at := time.Duration(0); at < length; at += time.Minute {
		c := rootcause.Count{Service: service, Place: place, Requests: 1000, Mean: time.Millisecond}
		c.Time = baseline.Start.Add(at).UnixNano()
		observed.Baseline.Counts = append(observed.Baseline.Counts, c)
		c.Time, c.Errors = window.Start.Add(at).UnixNano(), errors
		observed.Window.Counts = append(observed.Window.Counts, c)
	}
}

// calling makes a system from calls such as "a>b", in which the services named in failing fail.
func calling(calls, failing string) rootcause.Observations {
	observed := empty()
	for call := range strings.FieldsSeq(calls) {
		from, to, _ := strings.Cut(call, ">")
		observed.Edges = append(observed.Edges, rootcause.Edge{From: from, To: to})
	}
	for service := range strings.FieldsSeq(failing) {
		count(&observed, service, rootcause.Place{}, 300)
	}
	return observed
}

// leading returns the suspects that share the first score.
func leading(report rootcause.Report) string {
	first := slices.DeleteFunc(slices.Clone(report.Suspects), func(s rootcause.Suspect) bool {
		return s.Score < report.Suspects[0].Score
	})
	return strings.Join(suspected(rootcause.Report{Suspects: first}), " ")
}

func TestWithMetricsAloneTheDeepestFailingServiceLeads(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ calls, failing, want string }{
		"a chain":                     {"a>b b>c", "a b c", "c"},
		"past one without metrics":    {"a>b b>c", "a c", "c"},
		"two branches":                {"a>b a>c", "a b c", "b c"},
		"a service that calls itself": {"a>b b>b", "a b", "b"},
		"all of a cycle":              {"a>b b>c c>d d>b", "a b c d", "b c d"},
		"below a cycle":               {"a>b b>a b>c", "a b c", "c"},
		"one cycle above another":     {"a>b b>a b>c c>d d>c", "a b d", "d"},
	} {
		report := rank(calling(test.calls, test.failing))
		if got := leading(report); got != test.want {
			t.Errorf("%s: got %s, want %s: %s", name, got, test.want, describe(report))
		}
	}
}

func TestAServiceWhoseErrorNamesATroubledOneDoesNotLead(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		"cannot reach shop.pay: refused": "shop.pay",
		"cannot reach shop.payments":     "cart",
		"cannot pay for the cart":        "cart",
	} {
		observed := calling("", "shop.pay")
		observed.Window.TroubleLines = append(observed.Window.TroubleLines, window)
		observed.Baseline.TroubleLines = append(observed.Baseline.TroubleLines, baseline)
		for at := window.Start; at.Before(window.End); at = at.Add(time.Second) {
			observed.Window.Lines = append(observed.Window.Lines, rootcause.Line{
				Time: at.UnixNano(), Service: "cart", Level: "error", Message: message, TraceID: at.String(),
			})
		}
		weights := rootcause.DefaultWeights()
		weights.Logs = 1 // so that the lines lead unless they are an echo
		if report := rootcause.Rank(observed, weights); leading(report) != want {
			t.Errorf("%q: want %s first: %s", message, want, describe(report))
		}
	}
}

func TestTroubleFromBeforeTheWindowIsDatedByItsOwnHistoryOrItsLatestCaller(t *testing.T) {
	t.Parallel()
	early, late := window.Start.Add(-2*time.Hour), window.Start.Add(-time.Hour)
	type began = map[string]time.Time
	for name, test := range map[string]struct {
		began began
		want  time.Time
	}{
		"its own":              {began{"a": late, "c": early}, early},
		"a distant caller's":   {began{"a": late, "b": early}, late},
		"a near caller's":      {began{"a": early, "b": late}, late},
		"not that of a callee": {began{"d": late}, window.Start},
	} {
		observed := calling("a>b b>c c>d", "c")
		observed.Began = test.began
		if first, found := wantFirst(t, rank(observed), "c", name); found && !first.Onset.Equal(test.want) {
			t.Errorf("%s: the onset is %v, want %v", name, first.Onset, test.want)
		}
	}
}

func TestImpactComesFromTheSampleIfMetricsCannotSeeItsFailures(t *testing.T) {
	t.Parallel()
	for errors, wantCounts := range map[float64]bool{0: false, 300: true} {
		observed := failingNow([]drawn{{"root", "", "cart", server, 0, 10, true}})
		observed.Window.AllTraces = false
		count(&observed, "cart", rootcause.Place{}, errors)
		if impact := rank(observed).Impact; (impact.Source == rootcause.FromCounts) != wantCounts || impact.Failed == 0 {
			t.Errorf("with %v errors a minute in metrics, the impact is %+v", errors, impact)
		}
	}
}
