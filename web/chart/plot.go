// Package chart draws time series and bars as SVG on the server. Places are percentages and colours are classes, so
// a chart fits any width with its text at one size, follows the theme, and needs no inline style.
package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/web/ui"
)

const (
	// colours are chosen by hand. The stylesheet computes tints × tints more, each a turn of hue from the last.
	colours, tints = 8, 16
	// A pointer cannot tell more columns apart, nor a tooltip hold more rows.
	mostColumns, mostRows = 120, 8
)

// Series is one named run of values. One that is NaN or infinite is a gap.
type Series struct {
	Name   string
	Values []float64
	// Tone, if set, replaces the colour that goes with its place in the list.
	Tone ui.Tone
}

// Plot is series on one grid of times.
type Plot struct {
	// Label says to a screen reader what is shown.
	Label string
	// Start is the time of each series' first value.
	Start  time.Time
	Step   time.Duration
	Series []Series
	Unit   board.Unit
	// Marks are moments to point out.
	Marks []Mark
	// NoLegend is for a page that lists the series itself, each with its Swatch.
	NoLegend bool
}

// Mark is something that happened at one time.
type Mark struct {
	At   time.Time
	Text string
}

// Colour is the classes that colour the item at a place in a list.
func Colour(place int) string {
	if place < colours {
		return "c" + strconv.Itoa(place)
	}
	place -= colours
	return fmt.Sprintf("tint t%d u%d", place%tints, place/tints%tints)
}

func (p Plot) colour(place int) string { return cmp.Or(string(p.Series[place].Tone), Colour(place)) }

func (p Plot) steps() (most int) {
	for _, series := range p.Series {
		most = max(most, len(series.Values))
	}
	return most
}

func (s Series) at(step int) (value float64, ok bool) {
	if step < 0 || step >= len(s.Values) {
		return 0, false
	}
	return s.Values[step], !math.IsNaN(s.Values[step]) && !math.IsInf(s.Values[step], 0)
}

// drawing is a plot laid out in a square of 100.
type drawing struct {
	Plot
	bars   bool
	values scale
	// paths holds each series' shape, and dots its points that join no other.
	paths, dots []string
}

// x is the place of a step, which may be fractional. A bar starts there; a line's point is on it.
func (d drawing) x(step float64) float64 {
	if d.bars {
		return 100 * step / float64(max(d.steps(), 1))
	}
	if d.steps() < 2 {
		return 50
	}
	return 100 * step / float64(d.steps()-1)
}

func drawLines(plot Plot) drawing {
	least, most := math.Inf(1), math.Inf(-1)
	for _, series := range plot.Series {
		for step := range series.Values {
			if value, ok := series.at(step); ok {
				least, most = min(least, value), max(most, value)
			}
		}
	}
	d := drawing{Plot: plot, values: newScale(least, most, plot.Unit)}
	for _, series := range plot.Series {
		var path, dots strings.Builder
		for step := range series.Values {
			value, ok := series.at(step)
			if !ok {
				continue
			}
			_, follows := series.at(step - 1)
			_, leads := series.at(step + 1)
			place := fmt.Sprintf("%.2f %.2f", d.x(float64(step)), d.values.y(value))
			switch {
			case follows:
				path.WriteString("L" + place)
			case leads:
				path.WriteString("M" + place)
			default:
				dots.WriteString("M" + place + "h0") // a stroke of no length is only its round cap
			}
		}
		d.paths, d.dots = append(d.paths, path.String()), append(d.dots, dots.String())
	}
	return d
}

func drawBars(plot Plot) drawing {
	const margin = 0.12
	tops, tallest := make([][]float64, len(plot.Series)+1), 0.0
	tops[0] = make([]float64, plot.steps())
	for i, series := range plot.Series {
		tops[i+1] = slices.Clone(tops[i])
		for step := range series.Values {
			if value, ok := series.at(step); ok && value > 0 {
				tops[i+1][step] += value
				tallest = max(tallest, tops[i+1][step])
			}
		}
	}
	if tallest == math.Trunc(tallest) {
		tallest = max(tallest, valueTicks) // counts get an axis long enough for whole ticks
	}
	d := drawing{Plot: plot, bars: true, values: newScale(0, tallest, plot.Unit)}
	for i := range plot.Series {
		var path strings.Builder
		for step, top := range tops[i+1] {
			if foot, left := tops[i][step], d.x(float64(step)+margin); top > foot {
				fmt.Fprintf(&path, "M%.2f %.2fH%.2fV%.2fH%.2fz", left, d.values.y(foot), d.x(float64(step+1)-margin), d.values.y(top), left)
			}
		}
		d.paths = append(d.paths, path.String())
	}
	return d
}

// column is the strip that shows one step's values to a pointer.
type column struct {
	x, width float64
	text     string
}

func (d drawing) columns() (columns []column) {
	steps := d.steps()
	stride := (steps + mostColumns - 1) / mostColumns
	for step := 0; step < steps; step += stride {
		from := float64(step)
		if !d.bars {
			from -= float64(stride) / 2
		}
		left, right := max(d.x(from), 0), min(d.x(from+float64(stride)), 100)
		if steps == 1 {
			left, right = 0, 100
		}
		columns = append(columns, column{left, right - left, d.describe(step)})
	}
	return columns
}

func (d drawing) describe(step int) string {
	present := slices.DeleteFunc(slices.Clone(d.Series), func(series Series) bool {
		_, ok := series.at(step)
		return !ok
	})
	slices.SortStableFunc(present, func(a, b Series) int { return cmp.Compare(b.Values[step], a.Values[step]) })
	rows := []string{d.Start.Add(time.Duration(step)*d.Step).UTC().Format(time.DateTime) + " UTC"}
	for _, series := range present[:min(len(present), mostRows)] {
		rows = append(rows, fmt.Sprintf("%s  %.80s", Format(series.Values[step], d.Unit), series.Name))
	}
	if len(present) > mostRows {
		rows = append(rows, fmt.Sprintf("and %d more", len(present)-mostRows))
	}
	return strings.Join(rows, "\n")
}

// marks are those on the chart. One in the step before the first value, or after the last, is at the edge.
func (d drawing) marks() (ticks []tick) {
	for _, mark := range d.Marks {
		if step := float64(mark.At.Sub(d.Start)) / float64(d.Step); step >= -1 && step <= float64(d.steps()) {
			ticks = append(ticks, tick{d.x(step), mark.At.UTC().Format(time.DateTime) + " UTC\n" + mark.Text})
		}
	}
	return ticks
}

// percent is a place or a length, kept inside the chart.
func percent(value float64) string {
	if math.IsNaN(value) {
		value = 0
	}
	return strconv.FormatFloat(min(max(value, 0), 100), 'f', 2, 64) + "%"
}
