package token

import (
	"regexp"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

var (
	// minutesOrMonths has the numbers that people give in months. Others, as in 30m, are minutes.
	minutesOrMonths = regexp.MustCompile(`(?i)(^|[^\d.])(\d|1[0-28]|24|36)(\.\d+)?\s*m([^a-z]|$)`)
	// besideClock is where it is plain, as in 1h10m and 5m0s.
	besideClock = regexp.MustCompile(`\d\s*h[a-z]*[\s,]*\d+\s*m|m[\s,]*[\d.]+\s*s`)
)

// ParseExpiry reads a duration from now or a time. It is nil for no text, or "never".
// A token usually lives for months, so 6m is refused, though every other duration takes it for minutes.
func ParseExpiry(text string, now time.Time) (*time.Time, error) {
	if minutesOrMonths.MatchString(besideClock.ReplaceAllString(text, "")) {
		return nil, fault.Invalid("in the expiry %.60q, m could mean minutes or months", text).
			WithHint("Write all of it in one unit, such as 6min, 90d, 6mo or 6 months.")
	}
	return timespec.ParseOptionalExpiry(text, now)
}
