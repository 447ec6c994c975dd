package timespec

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
)

var (
	inMonths = regexp.MustCompile(`(?i)^(\d{1,3}) *(?:mo|months?)$`)
	// minutesOrMonths is a unit that scripts mean as minutes, and people often as months.
	minutesOrMonths = regexp.MustCompile(`(?i)\d\s*m([^a-z]|$)`)
	// besideClock is where it is plain, as in 1h30m and 5m0s.
	besideClock = regexp.MustCompile(`\d\s*h[a-z]*[\s,]*\d+\s*m|m[\s,]*[\d.]+\s*s`)
)

// ParseExpiry reads when something is to end: a duration from now, a number of months, or a time.
// A life of months is usual, so a bare m is refused, though every other duration takes it for minutes.
func ParseExpiry(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if minutesOrMonths.MatchString(besideClock.ReplaceAllString(text, "")) {
		return time.Time{}, fault.Invalid("in the expiry %.60q, m could mean minutes or months", text).
			WithHint("Write all of it in one unit, such as 30min, 90d, 6mo or 6 months.")
	}
	if count := inMonths.FindStringSubmatch(text); count != nil {
		months, _ := strconv.Atoi(count[1])
		return now.AddDate(0, months, 0), nil
	}
	if life, err := ParseDuration(text); err == nil {
		return now.Add(life), nil
	}
	at, err := Parse(text, now)
	if err != nil {
		return at, fault.Invalid("the expiry %.60q is neither a duration such as 90d nor a date such as 2027-03-31", text)
	}
	return at, nil
}
