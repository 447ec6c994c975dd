package rootcause

import "time"

// Verdict is the answer in a word.
type Verdict string

// The verdicts.
const (
	Found            Verdict = "found"
	NothingUnusual   Verdict = "nothing_unusual"
	InsufficientData Verdict = "insufficient_data"
)

// Confidence says how far a suspect can be relied on.
type Confidence string

// The confidences.
const (
	High   Confidence = "high"
	Medium Confidence = "medium"
	Low    Confidence = "low"
)

// Report is the result of a ranking.
type Report struct {
	Verdict Verdict
	// Suspects are the likeliest first. There are none unless the verdict is Found.
	Suspects []Suspect
	// Impact is nil if no requests were seen.
	Impact *Impact
	// RuledOut is what changed and is not the cause. Chronic is what is no worse than in the baseline.
	RuledOut, Chronic []Remark
	// NotJudged are the services of which too little was seen to say either.
	NotJudged []Remark
	// Suffering are the first suspect and the services that fail, wait or starve by it, sorted.
	Suffering []string
	// Services are all that were seen in either period, sorted.
	Services []string
}

// Suspect is a service in which trouble may start.
type Suspect struct {
	Service    string
	Score      float64
	Confidence Confidence
	Onset      time.Time
	// Earlier says that it was under way when the window began, and that Onset is only when it was
	// first seen.
	Earlier, Ongoing bool
	// Ended is zero while it is Ongoing.
	Ended time.Time
	// Change is the one nearest to the onset, or nil.
	Change *Change
	Focus  Focus
	// Hosts are where it runs, the one with most of its trouble first.
	Hosts []string
	// Findings start with the weightiest that requests felt.
	Findings []Finding
}

// Focus is what a suspect's bad requests have in common. It is zero if they share nothing that its
// good ones lack.
type Focus struct {
	Place
	// Operation is the name of the span that is slow or fails: the request's own, or one inside it.
	Operation                     string
	VM, Node                      string
	Dependency, System, Statement string
	// Contrast sets it against its peers, in words.
	Contrast string
}

// Kind is a kind of finding.
type Kind string

// The kinds of finding. The first seven rest on traces.
const (
	OwnErrors        Kind = "own errors"
	Unanswered       Kind = "unanswered calls"
	DependencyErrors Kind = "dependency errors"
	SelfTime         Kind = "self time"
	DependencyTime   Kind = "dependency time"
	LinkTime         Kind = "link time"
	MissingStep      Kind = "missing step"
	NewLines         Kind = "new lines"
	ErrorRate        Kind = "error rate"
	Latency          Kind = "latency"
	Silence          Kind = "silence"
	Stopped          Kind = "stopped"
	Saturation       Kind = "saturation"
	Changed          Kind = "change"
	// Moved has no score: it only describes a suspect.
	Moved Kind = "own gauges"
)

// Finding is one thing that speaks against a service.
type Finding struct {
	Kind    Kind
	Service string
	// Claim completes a sentence that starts with the service's name and a colon.
	Claim string
	Score float64
	// Evidence is the G statistic of the comparison with the baseline, less the cost of searching
	// for its onset.
	Evidence float64

	// TraceID and Span are an example, if it rests on traces. Slower is a duration that the span
	// exceeds.
	TraceID string
	Span    *Span
	Slower  time.Duration
	// Line is an example of Template: from the window for NewLines, and from the baseline for
	// MissingStep.
	Line     *Line
	Template string
	Gauge    *Gauge
	Change   *Change
	// Moves are the gauges of a finding that they Moved.
	Moves []Move

	rise  rise
	focus Focus
	// amount is, for a finding of metrics, the failures or the nanoseconds that it adds to all requests.
	amount float64
	// isEcho says that it is what the trouble of a service that it calls would look like.
	isEcho bool
	// echoOf is that service, where it is only a guess that the one calls the other.
	echoOf string
	// isOfAll says that what Stopped is the telemetry of every service.
	isOfAll bool
}

// Onset is when what it claims began, or zero if that was not inside the window.
func (f Finding) Onset() time.Time {
	if f.rise.fromStart || len(f.rise.during) == 0 {
		return time.Time{}
	}
	return time.Unix(0, f.rise.during[0].time).UTC()
}

// felt is false of what only may have touched a request.
func (f Finding) felt() bool { return f.Kind != Saturation && f.Kind != Changed && f.Kind != Moved }

// Impact is what the trouble did to the requests that enter the system.
type Impact struct {
	// Entries are the services at which they enter.
	Entries             []string
	Total, Failed       float64
	BaselineFailedShare float64
	Source              ImpactSource
	// Slowed is the share of the window's traces that the first suspect delayed.
	Slowed float64
	// Touched are the first suspect and the services that waited on its bad requests.
	Touched []string
}

// ImpactSource says what an impact's requests were counted in.
type ImpactSource string

// The sources. Traces are exact only if metrics show that the system keeps them all.
const (
	Exact           ImpactSource = "exact"
	FromCounts      ImpactSource = "estimated from metrics"
	FromSpanMetrics ImpactSource = "estimated from span metrics"
	FromSample      ImpactSource = "of the sample"
	FromAllKept     ImpactSource = "of the stored traces"
)

// Remark is a sentence on a service that is no suspect for it.
type Remark struct {
	Service, Text string
	weight        float64
}
