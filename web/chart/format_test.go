package chart

import (
	"math"
	"testing"

	"example.com/spanglass/insight/board"
)

func TestAValueIsWrittenInTheUnitThatSuitsItsSize(t *testing.T) {
	for _, c := range []struct {
		value      float64
		unit, want string
	}{
		{0.03042, "seconds", "30.4 ms"}, {2090, "ms", "2.09 s"}, {7200, "s", "2 h"}, {1500, "nanoseconds", "1.5 µs"},
		{0, "seconds", "0"}, {442 << 20, "bytes", "442 MiB"}, {-2048, "bytes", "-2 KiB"}, {0.0449, "ratio", "4.49%"},
		{12345, "", "12,345"}, {2.5e6, "reqps", "2.5M req/s"}, {math.NaN(), "s", "–"}, {math.Inf(1), "", "+Inf"},
	} {
		if got := Format(c.value, board.UnitOf(c.unit)); got != c.want {
			t.Errorf("%v %s is written %q, want %q", c.value, c.unit, got, c.want)
		}
	}
}
