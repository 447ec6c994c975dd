package token_test

import (
	"strings"
	"testing"
	"time"

	"example.com/spanglass/tenancy/token"
)

func TestAnExpiryNeverTakesMonthsForMinutes(t *testing.T) {
	t.Parallel()
	from := time.Date(2026, 11, 5, 0, 0, 0, 0, time.UTC)
	for typed, want := range map[string]string{
		"6mo": "2027-05-05 00:00:00", "3 months": "2027-02-05 00:00:00", "90d": "2027-02-03 00:00:00",
		"30min": "2026-11-05 00:30:00", "6 minutes": "2026-11-05 00:06:00", "1h10m": "2026-11-05 01:10:00",
		"15m": "2026-11-05 00:15:00", "30m": "2026-11-05 00:30:00", "112m": "2026-11-05 01:52:00",
		"5m0s": "2026-11-05 00:05:00", "1h0m0s": "2026-11-05 01:00:00", "2027-03-31": "2027-03-31 00:00:00",
	} {
		if got, err := token.ParseExpiry(typed, from); err != nil || got.Format(time.DateTime) != want {
			t.Errorf("%s gives %v, %v; want %s", typed, got, err, want)
		}
	}
	for _, typed := range []string{"6m", "6M", " 12 m ", "18m", "24m", "1y6m", "6m2w", "1.5m", "now+6m"} {
		if got, err := token.ParseExpiry(typed, from); err == nil || !strings.Contains(err.Error(), "minutes or months") {
			t.Errorf("%s gives %v, %v", typed, got, err)
		}
	}
}
