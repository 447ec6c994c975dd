package chart

import (
	"math"
	"strconv"
	"time"

	"example.com/spanglass/insight/board"
)

const (
	valueTicks, mostTimeTicks = 4, 6
	// fewest minutes, hours or days that an axis counts in, since 0.5 min reads worse than 30 s.
	fewest = 3
	// Values beyond these are drawn at the edge, so that no step of the layout overflows.
	hugest, tiniest = 1e300, 1e-300
)

// scale is the value axis: whole multiples of a step that is round in one measure, such as MiB.
type scale struct {
	measure     measure
	step        float64
	first, last int
}

// newScale reaches zero unless that would flatten the data, or the data is all but flat.
func newScale(least, most float64, unit board.Unit) scale {
	least, most = min(max(least, -hugest), hugest), min(max(most, -hugest), hugest)
	size := max(math.Abs(least), math.Abs(most))
	if least > most || size < tiniest {
		least, most = 0, 1
	} else if spread := most - least; spread > size/2 || spread < size/200 {
		least, most = min(least, 0), max(most, 0)
	}
	size = max(math.Abs(least), math.Abs(most))
	in := measureOf(size, unit)
	if smaller := measureOf(size/fewest, unit); in.size/smaller.size < 100 {
		in = smaller
	}
	rough := (most - least) / in.size / valueTicks
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough*0.99 {
			step *= factor
			break
		}
	}
	step *= in.size
	return scale{measure: in, step: step, first: int(math.Floor(least / step)), last: int(math.Ceil(most / step))}
}

func (s scale) y(value float64) float64 {
	return min(max(100*(float64(s.last)-value/s.step)/float64(s.last-s.first), 0), 100)
}

type tick struct {
	at    float64
	label string
}

func (d drawing) valueAxis() (ticks []tick) {
	for n := d.values.first; n <= d.values.last; n++ {
		value := float64(n) * d.values.step
		label := Short(value/d.values.measure.size) + d.values.measure.symbol
		if n == 0 {
			label = Format(0, d.Unit)
		}
		ticks = append(ticks, tick{d.values.y(value), label})
	}
	return ticks
}

// timeAxis marks round times, and none so near an edge that its label would stick out.
func (d drawing) timeAxis() (ticks []tick) {
	const day, edge = 24 * time.Hour, 3
	length := d.Step * time.Duration(d.steps())
	if d.steps() < 2 || length <= 0 {
		return []tick{{50, d.Start.UTC().Format(time.TimeOnly)}}
	}
	gap := (length/mostTimeTicks + day).Truncate(day)
	for _, seconds := range []int{1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200} {
		if round := time.Duration(seconds) * time.Second; round*mostTimeTicks >= length {
			gap = round
			break
		}
	}
	for at := d.Start.UTC().Truncate(gap); at.Before(d.Start.Add(length)); at = at.Add(gap) {
		layout := "15:04"
		if gap < time.Minute {
			layout = time.TimeOnly
		} else if at.Equal(at.Truncate(day)) {
			layout = "2 Jan"
		}
		if x := d.x(float64(at.Sub(d.Start)) / float64(d.Step)); x >= 0 && x <= 100-edge {
			ticks = append(ticks, tick{x, at.Format(layout)})
		}
	}
	return ticks
}

// Short writes a value in four significant digits, with k, M, G, T or P for a large one.
func Short(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	size := math.Abs(rounded)
	if size < 1e4 || size >= 1e18 || math.IsNaN(size) {
		return strconv.FormatFloat(value, 'g', 4, 64)
	}
	suffix := -1
	for ; math.Abs(rounded) >= 1000; suffix++ {
		rounded /= 1000
	}
	return strconv.FormatFloat(rounded, 'g', 4, 64) + string("kMGTP"[suffix])
}
