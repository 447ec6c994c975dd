package logline

import (
	"regexp"
	"slices"
	"strings"
)

// sieve is plain texts of which a line must hold one before a costly regex looks at it. Loki runs a choice
// of plain texts without its regex engine, provided that neighbours in the list start differently.
type sieve []string

func (s sieve) anyIn(line string) bool {
	return slices.ContainsFunc(s, func(stem string) bool { return strings.Contains(line, stem) })
}

// choice is the regex that matches where anyIn does.
func (s sieve) choice() string {
	quoted := make([]string, len(s))
	for i, stem := range s {
		quoted[i] = regexp.QuoteMeta(stem)
	}
	return strings.Join(quoted, "|")
}
