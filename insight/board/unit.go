package board

import (
	"cmp"
	"strings"
)

// Unit says what a panel's values are. Any but the named ones is only written after them.
type Unit string

// The units whose values are scaled for reading. They are spelt as in Grafana.
const (
	Seconds        Unit = "s"
	Milliseconds   Unit = "ms"
	Microseconds   Unit = "µs"
	Nanoseconds    Unit = "ns"
	Bytes          Unit = "bytes"
	BytesPerSecond Unit = "binBps"
	Percent        Unit = "percent"
	// Ratio is from 0 to 1, and is shown in percent.
	Ratio Unit = "percentunit"
)

// UnitOf reads a unit as people write it.
func UnitOf(typed string) Unit {
	typed = strings.TrimSpace(typed)
	switch strings.ToLower(typed) {
	case "s", "sec", "second", "seconds":
		return Seconds
	case "ms", "millisecond", "milliseconds":
		return Milliseconds
	case "us", "µs", "microsecond", "microseconds":
		return Microseconds
	case "bytes/s", "byte/s", "binbps":
		return BytesPerSecond
	case "ns", "nanosecond", "nanoseconds":
		return Nanoseconds
	case "byte", "bytes", "bytes-iec", "decbytes":
		return Bytes
	case "%", "percent":
		return Percent
	case "percentunit", "ratio":
		return Ratio
	case "reqps":
		return "req/s"
	case "none", "short":
		return ""
	}
	return Unit(typed)
}

// String is the unit as a legend names it.
func (u Unit) String() string {
	return cmp.Or(map[Unit]string{BytesPerSecond: "bytes/s", Ratio: "ratio"}[u], string(u))
}
