package timespec

import "time"

// TooLong is the cause of a refusal that a shorter range would not get.
type TooLong struct {
	// Longest is about the most that would be taken.
	Longest time.Duration
	// BySize says that the range holds too much data, so that asking for it in pieces is no lighter.
	BySize bool
}

func (t TooLong) Error() string { return "the longest range is about " + FormatDuration(t.Longest) }
