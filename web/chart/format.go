package chart

import (
	"math"
	"strings"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/web/ui"
)

// A measure is what a value is written in, such as MiB.
type measure struct {
	// size is in the unit of the value.
	size   float64
	symbol string
}

// measuresOf lists those of a unit, largest first.
func measuresOf(unit board.Unit) []measure {
	times := func(second float64) []measure {
		return []measure{
			{86400 * second, " d"}, {3600 * second, " h"}, {60 * second, " min"}, {second, " s"},
			{second / 1e3, " ms"}, {second / 1e6, " µs"}, {second / 1e9, " ns"},
		}
	}
	sizes := func(per string) []measure {
		return []measure{
			{1 << 50, " PiB" + per}, {1 << 40, " TiB" + per}, {1 << 30, " GiB" + per},
			{1 << 20, " MiB" + per}, {1 << 10, " KiB" + per}, {1, " B" + per},
		}
	}
	switch unit {
	case board.Seconds:
		return times(1)
	case board.Milliseconds:
		return times(1e3)
	case board.Microseconds:
		return times(1e6)
	case board.Nanoseconds:
		return times(1e9)
	case board.Bytes:
		return sizes("")
	case board.BytesPerSecond:
		return sizes("/s")
	case board.Percent:
		return []measure{{1, "%"}}
	case board.Ratio:
		return []measure{{0.01, "%"}}
	}
	return []measure{{1, strings.TrimSuffix(" "+string(unit), " ")}}
}

// measureOf is the largest measure that a value fills.
func measureOf(value float64, unit board.Unit) measure {
	measures := measuresOf(unit)
	for _, one := range measures {
		if math.Abs(value) >= one.size {
			return one
		}
	}
	return measures[len(measures)-1]
}

// Format writes a value in the measure that suits its size.
func Format(value float64, unit board.Unit) string {
	switch {
	case math.IsNaN(value):
		return "–"
	case value == 0 && len(measuresOf(unit)) > 1:
		return "0"
	}
	in := measureOf(value, unit)
	return fewDigits(value/in.size) + in.symbol
}

// fewDigits keeps three digits of a small value, and all of a whole one that is not large.
func fewDigits(value float64) string {
	switch size := math.Abs(value); {
	case size >= 100 && size < 1e5:
		return ui.Number(int64(math.Round(value)))
	case size > 1e-9 && size < 100:
		unit := math.Pow10(int(math.Floor(math.Log10(size))) - 2)
		return Short(math.Round(value/unit) * unit)
	}
	return Short(value)
}
