package rootcause

import (
	"cmp"
	"slices"
	"time"

	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

// Observations are all that was read. Any part may be empty.
type Observations struct {
	Window, Baseline Period
	// Asked is the service in which the trouble was noticed, if one was named.
	Asked string
	// Failures are further traces of the window, picked because they failed. They show where
	// failures start, but not how common they are.
	Failures []Trace
	// Counted says where the periods' Counts are from.
	Counted Counter
	// Edges are calls that are known without traces.
	Edges   []Edge
	Gauges  []Gauge
	Changes []Change
	// Placements say where services run, beyond what their telemetry does.
	Placements []Placement
	// Began has the services whose trouble is known to have begun before the window, and when.
	Began map[string]time.Time
	// Incomplete says that some read failed, so that what is missing may yet exist.
	Incomplete bool
}

// Period is what was read of one stretch of time.
type Period struct {
	timespec.Range
	// Slices are the parts of it that were read, oldest first. Without any, it was read as one.
	Slices []timespec.Range
	Traces []Trace
	// AllTraces says that Traces is not a sample.
	AllTraces bool
	Lines     []Line
	// AllLines are the stretches of which Lines has every line. Of TroubleLines it has every
	// warning and error.
	AllLines, TroubleLines []timespec.Range
	Counts                 []Count
}

// Place is where a service ran. What is unknown is empty.
type Place struct {
	Pod, Host, Version string
}

// Placement is one place of a service.
type Placement struct {
	Service string
	Place
}

// Trace is the spans of one request.
type Trace struct {
	ID    string
	Spans []Span
	// Cut says that some spans were left out.
	Cut bool
}

// Span is one operation. Its times are Unix nanoseconds, by the clock of its own host.
type Span struct {
	ID, Parent, Service, Name string
	Kind                      tracedata.Kind
	Start, End                int64
	Failed                    bool
	Message                   string
	Place
	// Peer is the address that it called, System the kind of database or broker, and Statement has
	// no literals.
	Peer, System, Statement string
}

// Line is one log line. Message is the part of Text that says what happened.
type Line struct {
	Time                          int64
	Service, Level, Message, Text string
	TraceID, SpanID               string
	Place
}

// Count is the requests that a service got in one place, in the step that starts at Time.
type Count struct {
	Time    int64
	Service string
	Place
	Requests, Errors float64
	// Relayed are the errors whose status blames another server: 502, 503 and 504.
	Relayed float64
	// Mean is their mean duration, or 0 if unknown.
	Mean time.Duration
}

// Edge says that one service calls another.
type Edge struct {
	From, To string
}

// Gauge is the use of one resource, in and before the window and in the baseline.
type Gauge struct {
	Resource Resource
	// Owners are names that may be that of its service, best first.
	Owners    []string
	Pod, Host string
	// VM and Node are set where a virtualisation platform runs Host. State is what happened to the
	// VM or the pod that is down.
	VM, Node, State string
	Points          []timeseries.Point
	// Source is the gatherer's own note of where this was read, which a finding hands back.
	Source string
}

// Change is something that was done to a service.
type Change struct {
	Time          time.Time
	Service, What string
	// Kind is the name of the event. The versions are empty where they are unknown.
	Kind, Version, Previous string
}

func (o *Observations) period(current bool) *Period {
	if current {
		return &o.Window
	}
	return &o.Baseline
}

// Holds reports whether a time is in a part of the period that was read.
func (p *Period) Holds(at int64) bool {
	return within(p.Range, at) && (p.Slices == nil || p.sliceOf(at) >= 0)
}

// sliceOf is -1 outside the slices.
func (p *Period) sliceOf(at int64) int {
	return slices.IndexFunc(p.Slices, func(slice timespec.Range) bool { return within(slice, at) })
}

// Duration is how much of the period was read.
func (p *Period) Duration() time.Duration { return cmp.Or(Covered(p.Slices), p.Length()) }

// Covered adds up some stretches.
func Covered(stretches []timespec.Range) (length time.Duration) {
	for _, stretch := range stretches {
		length += stretch.Length()
	}
	return length
}

func within(r timespec.Range, at int64) bool {
	return at >= r.Start.UnixNano() && at < r.End.UnixNano()
}

func covers(ranges []timespec.Range, from, to int64) bool {
	for _, r := range ranges {
		if within(r, from) && within(r, to) {
			return true
		}
	}
	return false
}

func timeOf(unixNano int64) time.Time { return time.Unix(0, unixNano).UTC() }
