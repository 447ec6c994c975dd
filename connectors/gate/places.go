package gate

import (
	"regexp"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
)

// place is how backends point into a query. For a team that is the restricted text, which the
// caller never sees, so the place would mislead.
var place = regexp.MustCompile(` at line \d+, col \d+| \(\d+:\d+\)$|\b\d+:\d+: (parse error)`)

// WithoutPlace returns a backend's message without the line and column that it names.
func WithoutPlace(message string) string { return place.ReplaceAllString(message, "$1") }

// BadQuery is that of egress.
func (g Gate) BadQuery(reply egress.Reply, message string) *fault.Error {
	refusal := g.decoder.BadQuery(reply, message)
	if g.isShut {
		refusal.Message = WithoutPlace(refusal.Message)
	}
	return refusal
}

// ScrubAll is that of egress.
func (g Gate) ScrubAll(lead string, said []string) []string {
	warnings := g.decoder.ScrubAll(lead, said)
	for i := 0; g.isShut && i < len(warnings); i++ {
		warnings[i] = WithoutPlace(warnings[i])
	}
	return warnings
}
