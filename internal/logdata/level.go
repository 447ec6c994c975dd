package logdata

import (
	"slices"
	"strings"
)

// DetectedLevel is the metadata in which Loki guesses a line's level.
const DetectedLevel = "detected_level"

// Levels lists the levels, the least severe first.
func Levels() []string { return []string{"trace", "debug", "info", "warn", "error", "fatal"} }

// spellings has the names of each of Levels.
var spellings = [][]string{
	{"trace", "trc", "trce", "trac", "verbose", "finer", "finest"},
	{"debug", "dbg", "dbug", "debu", "fine"},
	{"info", "information", "informational", "notice", "inf", "note", "success"},
	{"warn", "warning", "wrn"},
	{"error", "err", "eror", "erro", "severe", "dpanic"},
	{"fatal", "ftl", "fata", "critical", "crit", "panic", "emerg", "emergency", "alert"},
}

// ParseLevel reads any spelling of a level, in any case. It is empty for any other text.
func ParseLevel(name string) string {
	for _, names := range spellings {
		for _, spelling := range names {
			if len(name) == len(spelling) && strings.EqualFold(name, spelling) {
				return names[0]
			}
		}
	}
	return ""
}

// Spellings are the words, in lower case, that stand for one of Levels.
func Spellings(level string) []string {
	for _, words := range spellings {
		if words[0] == level {
			return slices.Clone(words)
		}
	}
	return nil
}
