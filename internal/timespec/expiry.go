package timespec

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
)

var inMonths = regexp.MustCompile(`(?i)^(\d{1,3}) *(?:mo|months?)$`)

// ParseOptionalExpiry is nil for no text, or "never".
func ParseOptionalExpiry(text string, now time.Time) (*time.Time, error) {
	if text = strings.TrimSpace(text); text == "" || strings.EqualFold(text, "never") {
		return nil, nil
	}
	at, err := ParseExpiry(text, now)
	if err != nil {
		return nil, err
	}
	return &at, nil
}

// ParseExpiry reads when something is to end: a duration from now, a number of months, or a time.
func ParseExpiry(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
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
