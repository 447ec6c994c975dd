package logs

import "strings"

// LeastBytes is close below the encoded size, so that a page that is over the budget is encoded only once it is cut.
func (l Lines) LeastBytes() int { return l.leastBytes }

// sizeWithoutFields counts only the common escapes.
func (l line) sizeWithoutFields() int {
	size := len(`{"time":"2006-01-02T15:04:05Z","line":""},`) + len(l.Line)
	for _, escaped := range []string{`"`, `\`, "\n", "\t"} {
		size += strings.Count(l.Line, escaped)
	}
	if fraction := l.Time.Nanosecond(); fraction > 0 {
		for size += len(".123456789"); fraction%10 == 0; fraction /= 10 {
			size--
		}
	}
	if l.Level != "" {
		size += len(`"level":"",`) + len(l.Level)
	}
	if l.TraceID != "" {
		size += len(`"trace_id":"",`) + len(l.TraceID)
	}
	return size
}

func memberSize(name string, set fields) int {
	if len(set) == 0 {
		return 0
	}
	return len(name) + len(`"":{}`) + encodedSize(set)
}

func encodedSize(set fields) (size int) {
	for name, value := range set {
		size += len(name) + len(value) + len(`"":"",`)
	}
	return size
}
