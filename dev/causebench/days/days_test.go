package days_test

import (
	"testing"
	"time"

	"example.com/spanglass/dev/causebench/days"
	"example.com/spanglass/internal/analysis/rootcause"
)

func TestIncidentsOfGeneratedDaysAreFoundOnceAndDated(t *testing.T) {
	t.Parallel()
	for _, perMinute := range []float64{10, 1000} {
		s := days.Run(8, perMinute)
		if s.Incidents != 12 || s.Placed < s.Incidents-1 || s.Repeats > 1 || s.FalseAlarms > s.QuietHours/50 || s.OnsetError(0.9) > 2*time.Minute {
			t.Errorf("at %v requests a minute: %+v", perMinute, s)
		}
	}
}

func TestADayIsNarrowedToOneIncidentWithAHealthyBaseline(t *testing.T) {
	t.Parallel()
	day := days.Generate(6, 100)
	for _, asked := range day.Incidents {
		o := rootcause.LookAround(day.History, day.Window, day.Window, asked.Service)
		examined := 0
		for _, incident := range day.Incidents {
			if incident.Start.After(o.Window.Start) && incident.End.Before(o.Window.End) {
				examined++
			}
			for _, part := range o.Parts {
				if part.Start.Before(incident.End) && part.End.After(incident.Start) {
					t.Errorf("the baseline's part %v has the incident %+v", part, incident)
				}
			}
		}
		if examined != 1 || len(o.Others) != len(day.Incidents)-1 || rootcause.Covered(o.Parts) < o.Window.Length() {
			t.Errorf("of the incidents %+v it gave %+v", day.Incidents, o)
		}
	}
}

func TestAQuietServiceGetsALongerBaseline(t *testing.T) {
	t.Parallel()
	for perMinute, isLonger := range map[float64]bool{1: true, 1000: false} {
		day := days.Generate(0, perMinute)
		window := day.Window
		window.Start = window.End.Add(-15 * time.Minute)
		o := rootcause.LookAround(day.History, window, window, "")
		if length := rootcause.Covered(o.Parts); (length > time.Hour) != isLonger || length < window.Length() || (o.Reason != "") != isLonger {
			t.Errorf("at %v requests a minute the baseline is %v long: %q", perMinute, length, o.Reason)
		}
	}
}
