package chart

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/spanglass/insight/board"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func plotOf(values ...[]float64) Plot {
	plot := Plot{Start: noon, Step: time.Minute}
	for _, run := range values {
		plot.Series = append(plot.Series, Series{Values: run})
	}
	return plot
}

func labels(ticks []tick) (all []string) {
	for _, tick := range ticks {
		all = append(all, tick.label)
	}
	return all
}

func TestALineBreaksAtAGapAndALonePointStillShows(t *testing.T) {
	got := drawLines(plotOf([]float64{0, 2, math.NaN(), 4, math.Inf(1)}))
	if got.paths[0] != "M0.00 100.00L25.00 50.00" || got.dots[0] != "M75.00 0.00h0" {
		t.Errorf("the line is %s, and the dots are %s", got.paths[0], got.dots[0])
	}
}

func TestBarsStandOnTheOnesBefore(t *testing.T) {
	got := drawBars(plotOf([]float64{1}, []float64{3})).paths
	if want := []string{"M12.00 100.00H88.00V75.00H12.00z", "M12.00 75.00H88.00V0.00H12.00z"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheValueAxisIsRoundAndHoldsTheData(t *testing.T) {
	for want, values := range map[string][]float64{
		"0 0.1 0.2 0.3 0.4": {0.02, 0.37},
		"-10 -5 0 5":        {-7, 4},
		"90 92 94 96 98":    {91, 97},
		"0 20k 40k 60k":     {50_000, 50_000},
		"0 0.5 1":           {0, 0},
		"0 500M 1G 1.5G 2G": {1.7e9, 1.7e9 + 3},
		"-3 -2 -1 0":        {-3},
		"0 5e-07 1e-06":     {0, 1e-6},
		"0 1000 2000 3000":  {10, 2999},
		"0 0.05 0.1 0.15":   {math.NaN(), 0.13},
	} {
		if got := strings.Join(labels(drawLines(plotOf(values)).valueAxis()), " "); got != want {
			t.Errorf("%v: got %s, want %s", values, got, want)
		}
	}
}

func TestTheTimeAxisMarksRoundTimesInUTC(t *testing.T) {
	plot := plotOf(make([]float64, 24))
	plot.Start, plot.Step = noon.Add(time.Hour).In(time.FixedZone("", 9*3600)), time.Hour
	if got, want := labels(drawBars(plot).timeAxis()), []string{"18:00", "5 Mar", "06:00", "12:00"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnyValuesAreDrawnInsideTheChart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{
			math.NaN(), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64,
		})), 0, 4).Draw(t, "values")
		for _, d := range []drawing{drawLines(plotOf(values)), drawBars(plotOf(values, values))} {
			if ticks := len(d.valueAxis()); ticks < 2 || ticks > 2*valueTicks || strings.ContainsAny(d.paths[0], "NI-") {
				t.Fatalf("%d ticks, and the path %s", ticks, d.paths[0])
			}
		}
	})
}

func TestTheValueAxisIsRoundInTheMeasureThatItShows(t *testing.T) {
	for _, c := range []struct {
		unit board.Unit
		most float64
		want string
	}{
		{board.Milliseconds, 29_000, "0, 10 s, 20 s, 30 s"},
		{board.Milliseconds, 1400, "0, 0.5 s, 1 s, 1.5 s"},
		{board.Seconds, 0.07, "0, 20 ms, 40 ms, 60 ms, 80 ms"},
		{board.Seconds, 130, "0, 50 s, 100 s, 150 s"},
		{board.Seconds, 3300, "0, 20 min, 40 min, 60 min"},
		{board.Bytes, 560 << 20, "0, 200 MiB, 400 MiB, 600 MiB"},
		{board.Bytes, 3.5 * (1 << 30), "0, 1 GiB, 2 GiB, 3 GiB, 4 GiB"},
		{board.Ratio, 0.055, "0%, 2%, 4%, 6%"},
	} {
		plot := plotOf([]float64{0, c.most})
		plot.Unit = c.unit
		if got := strings.Join(labels(drawLines(plot).valueAxis()), ", "); got != c.want {
			t.Errorf("up to %v %s: got %s, want %s", c.most, c.unit, got, c.want)
		}
	}
}

func TestNoTwoOfManySeriesShareAColour(t *testing.T) {
	seen := map[string]bool{}
	for place := range 250 {
		seen[Colour(place)] = true
	}
	if len(seen) != 250 {
		t.Errorf("250 series have %d colours", len(seen))
	}
}

func TestAMarkStandsAtItsTime(t *testing.T) {
	plot := plotOf(make([]float64, 5))
	plot.Marks = []Mark{{At: noon.Add(time.Minute)}, {At: noon.Add(-time.Hour)}, {At: noon.Add(time.Hour)}}
	if got := drawLines(plot).marks(); len(got) != 1 || got[0].at != 25 {
		t.Errorf("the marks are %v", got)
	}
}
