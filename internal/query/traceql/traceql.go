// Package traceql reads TraceQL far enough to add to it safely, and writes its parts.
package traceql

import (
	"regexp"
	"strconv"
	"strings"
)

// ServiceTag is the attribute that names a span's service.
const ServiceTag = "resource.service.name"

// ParentField is the id of a span's parent, which Tempo has given since 2.8.
const ParentField = "span:parentID"

// EverySpan always holds. Tempo reads only the spans that meet the comparisons it sees, even one that is negated,
// and only the one event that meets them all. Beside this choice it reads every span, and then judges rightly.
// That makes (k = "a") = false exact, where k != "a" skips spans without k or of another type and k = nil loses some.
const EverySpan = "(duration >= 0ns || duration < 0ns)"

// Not writes the opposite of a condition in a way that Tempo answers rightly.
func Not(condition string) string { return "(" + condition + ") = false && " + EverySpan }

// Quote writes text as a TraceQL string that matches that text only.
func Quote(text string) string { return strconv.Quote(text) }

// Tag is the name of an attribute, and its scope: resource, span, event, link or instrumentation.
type Tag struct {
	Scope, Name string
}

// Everywhere returns a name in each scope that a search can look for it in.
func Everywhere(name string) []Tag {
	return []Tag{{"span", name}, {"resource", name}, {"event", name}}
}

var plainName = regexp.MustCompile(`^[^\s{}()=~!<>&|^,"]+$`)

// String writes the tag as TraceQL.
func (t Tag) String() string {
	if plainName.MatchString(t.Name) {
		return t.Scope + "." + t.Name
	}
	// A quoted name knows fewer escapes than a string does.
	return t.Scope + `."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(t.Name) + `"`
}
