package rootcause

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/internal/timeseries"
)

const (
	// A gauge has moved if most of its readings in the trouble lie beyond all of the baseline's, and
	// two in a row are moveFactor times as far out. A service has hundreds, and many wander.
	moveFactor = 2
	// fewestReadings are needed of the baseline, to know how far it usually swings.
	fewestReadings = 4
	mostMoves      = 3
)

// OwnGauge is a gauge that a service exports itself, such as the depth of a queue. Of its pods'
// readings, it has the highest and the lowest.
type OwnGauge struct {
	// Name is the metric's, and Label that with the labels which say which queue or cache it is.
	Name, Label string
	Highs, Lows []timeseries.Point
	// IsGeneric says that any program's runtime has it, so that it tells less.
	IsGeneric bool
}

// Move is a gauge that left its usual level when the trouble began.
type Move struct {
	OwnGauge
	Usual, Peak float64
	// size is the logarithm of how far.
	size float64
}

// WithMoves adds to a suspect those of its gauges that moved with its trouble.
func (o Observations) WithMoves(s Suspect, gauges []OwnGauge) Suspect {
	var moves []Move
	for _, g := range gauges {
		if move, has := o.moveOf(s, g); has {
			moves = append(moves, move)
		}
	}
	if len(moves) == 0 {
		return s
	}
	slices.SortFunc(moves, func(a, b Move) int {
		return cmp.Or(cmp.Compare(boolean(a.IsGeneric), boolean(b.IsGeneric)), cmp.Compare(b.size, a.size), cmp.Compare(a.Label, b.Label))
	})
	moves = moves[:min(len(moves), mostMoves)]
	said := make([]string, len(moves))
	for i, move := range moves {
		said[i] = fmt.Sprintf("%s from %s to %s", move.Label, level(move.Usual), level(move.Peak))
	}
	moved := Finding{Kind: Moved, Service: s.Service, Claim: "its own gauges moved too: " + strings.Join(said, ", "), Moves: moves}
	s.Findings = append(slices.Clone(s.Findings), moved)
	return s
}

func (o Observations) moveOf(s Suspect, g OwnGauge) (move Move, has bool) {
	before, during := o.readings(s, g.Highs)
	if len(before) < fewestReadings || len(during) < 2 || slices.Min(before) < 0 || onlyGrows(before) {
		return move, false
	}
	top := slices.Max(before)
	if peak := peakOf(during); peak > moveFactor*top && median(during) > top {
		// From nothing, it counts as if from one.
		return Move{g, median(before), peak, math.Log(peak / cmp.Or(top, min(1, peak/moveFactor)))}, true
	}
	before, during = o.readings(s, g.Lows)
	if len(before) < fewestReadings || len(during) < 2 {
		return move, false
	}
	bottom, low := slices.Min(before), math.Inf(1)
	for i := 1; i < len(during); i++ {
		low = min(low, max(during[i-1], during[i]))
	}
	const mostFall = 10 // so that falling to nothing does not outrank every rise
	return Move{g, median(before), low, math.Log(min(bottom/low, mostFall))}, low >= 0 && moveFactor*low < bottom && median(during) < bottom
}

// readings returns a gauge's values in the baseline, and during a suspect's trouble.
func (o Observations) readings(s Suspect, points []timeseries.Point) (before, during []float64) {
	start, end := later(s.Onset, o.Window.Start), cmp.Or(s.Ended, o.Window.End).Add(Lag)
	for _, point := range points {
		switch at := time.UnixMilli(point.UnixMilli); {
		case math.IsNaN(point.Value) || math.IsInf(point.Value, 0):
		case at.After(start) && !at.After(end):
			during = append(during, point.Value)
		// A cause may move a little before its effect.
		case o.Baseline.Holds(at.UnixNano()) && (at.Before(s.Onset.Add(-changeLag)) || at.After(end)):
			before = append(before, point.Value)
		}
	}
	return before, during
}

// onlyGrows is true of a counter that is not named as one, and of a time since the start.
func onlyGrows(values []float64) bool {
	return slices.IsSorted(values) && 2*len(slices.Compact(slices.Clone(values))) > len(values)
}

func level(value float64) string {
	if value >= 1 || value == 0 {
		return number(value)
	}
	return strconv.FormatFloat(value, 'g', 2, 64)
}
