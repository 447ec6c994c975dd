// Package tracedata holds the plain form of spans and their ids, which connectors return and analysis reads.
package tracedata

import "time"

// Span is one operation of a trace. Ids are lower-case hex; a root has no ParentID.
type Span struct {
	ID, ParentID  string
	Service, Name string
	Kind          Kind
	// Start and End are Unix nanoseconds, by the clock of the host that recorded them.
	Start, End int64
	// Status is what the span says of itself.
	Status        Status
	StatusMessage string
	// Failed and Failure are the verdict of conventions.Judge, which also reads status codes. A
	// connector leaves them unset.
	Failed     bool
	Crossing   Crossing
	Failure    Failure
	Attributes Attributes
	// Resource is shared by the spans of one process, so it must not be changed.
	Resource Attributes
	Events   []Event
	Links    []Link
}

// Crossing says that a span of a fetched trace borders on spans that its reader's team cannot see.
type Crossing struct {
	// In is set if its parent is such a one, and Out if a child is.
	In, Out bool
}

// Duration is the time from Start to End.
func (s *Span) Duration() time.Duration { return time.Duration(s.End - s.Start) }

// Status is a span's own word on how it ended, as TraceQL spells it.
type Status string

// The statuses.
const (
	Unset Status = ""
	OK    Status = "ok"
	Error Status = "error"
)

// ParseStatus reads TraceQL's spelling.
func ParseStatus(text string) Status {
	if status := Status(text); status == OK || status == Error {
		return status
	}
	return Unset
}

// Failure is the type and the message of what went wrong in a span. Either may be empty.
type Failure struct {
	Kind, Message string
}

// Kind is a span's role in a call, as TraceQL spells it. It is empty when unspecified.
type Kind string

// The kinds of span.
const (
	Internal Kind = "internal"
	Server   Kind = "server"
	Client   Kind = "client"
	Producer Kind = "producer"
	Consumer Kind = "consumer"
)

// Event is something that happened during a span, at Unix nanoseconds.
type Event struct {
	Time       int64
	Name       string
	Attributes Attributes
}

// Link points to a span that is related but is not the parent, often in another trace.
type Link struct {
	TraceID, SpanID string
	Attributes      Attributes
}

// Attribute is a key and its value as text. A map is flattened into dotted keys, and a list is JSON text.
type Attribute struct {
	Key, Value string
	// Literal marks a Value that is a JSON number or boolean. Queries tell 500 from "500", so callers must too.
	Literal bool
}

// Attributes is a short list, for which a scan beats a map.
type Attributes []Attribute

// Get returns the value of the first of the keys that is present and not empty.
func (a Attributes) Get(keys ...string) string {
	for _, key := range keys {
		for i := range a {
			if a[i].Key == key && a[i].Value != "" {
				return a[i].Value
			}
		}
	}
	return ""
}

// Shared is the same for the spans that share one list of attributes, as those of a batch share
// their resource. With it a caller reads such a list once, and not once for each span.
type Shared struct {
	first  *Attribute
	length int
}

// Shared identifies the list, not its content.
func (a Attributes) Shared() Shared {
	if len(a) == 0 {
		return Shared{}
	}
	return Shared{&a[0], len(a)}
}

// AttributeCount counts the attributes of a span, its events and its links, but not its resource's.
func (s *Span) AttributeCount() int {
	count := len(s.Attributes)
	for _, event := range s.Events {
		count += len(event.Attributes)
	}
	for _, link := range s.Links {
		count += len(link.Attributes)
	}
	return count
}
