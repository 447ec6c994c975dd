package incident

import (
	"context"
	"sync"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// MostRequests is what one investigation may ask of all backends together, discovery included.
const MostRequests = 40

// teamRequests are added for a team, which discovers its attributes by reading traces, and must
// prove that lists of labels keep to it.
const teamRequests = 60

// Each stage may take this share of the time that is left, so that a backend which hangs in one leaves time for the next.
const (
	historyShare  = 0.25
	readingShare  = 0.7
	followUpShare = 0.6
)

// Question is what to investigate.
type Question struct {
	Window, Baseline timespec.Range
	// KeepBaseline is set if the caller chose it. Otherwise it is moved to before the trouble began.
	KeepBaseline bool
	// Service is where it hurts, if known. Env is as the caller wrote it.
	Service, Env string
}

// Answer is a ranking, and what it rests on.
type Answer struct {
	rootcause.Report
	Observed rootcause.Observations
	// Moved says why the baseline is not the one that was asked for.
	Moved string
	// Others are the episodes of a long window that were not examined.
	Others []Episode
	// Gaps say what could not be checked. Partial is set if that is for a failure, or for lack of time.
	Gaps    []insight.Gap
	Partial bool

	inquiry *inquiry
}

// inquiry is the state of one investigation. Each field of observed is written by one part only.
type inquiry struct {
	Question
	// reader writes to the call's notes, and quiet does not.
	reader, quiet *insight.Reader
	observed      rootcause.Observations
	moved         string
	// baselineParts are its healthy stretches, if a history has shown them. That had steps of historyStep.
	baselineParts []timespec.Range
	historyStep   time.Duration
	// others are the episodes that a long window has beside the one that is examined.
	others []rootcause.Episode

	spans   found[spanSource]
	streams found[logSource]
	metrics found[[]requests.Series]
	own     ownSeries

	mu       sync.Mutex
	gaps     []insight.Gap
	failures []error
	partial  bool
	envs     map[string]bool
	// logNames has each service's name in the logs, and counters the series that count its requests.
	logNames map[string]string
	counters map[string]requests.Series
	// timers are the series that have a service's durations, where its counters do not.
	timers map[string]requests.Series
	// unjudged are the services whose counters do not say how requests ended.
	unjudged map[string]bool
	changes  timespec.Range
	// readsCluster says that rollouts are read together with the pods.
	readsCluster bool
	// addresses has that of each node of the cluster.
	addresses map[string]string
	// exits has the suspects whose trouble is in a call out of the caller's team.
	exits map[string]bool
}

// Limit returns a context in which only MostRequests requests are sent. Investigate relies on it.
func Limit(ctx context.Context, reader *insight.Reader) context.Context {
	if reader.Restriction() != nil {
		return egress.WithRequestLimit(ctx, MostRequests+teamRequests)
	}
	return egress.WithRequestLimit(ctx, MostRequests)
}

// Investigate reads every signal that the caller may, and ranks the services. It fails only if none can be read.
func Investigate(ctx context.Context, reader *insight.Reader, question Question) (Answer, error) {
	question.Window, question.Baseline = requests.Elapsed(question.Window, reader.Now), requests.Elapsed(question.Baseline,
		reader.Now)
	if err := question.check(); err != nil {
		return Answer{}, err
	}
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	q, err := newInquiry(reader, question)
	if err != nil {
		return Answer{}, err
	}
	q.readsCluster = true
	if err := q.read(ctx); err != nil {
		return Answer{}, err
	}
	q.observed.Incomplete = q.partial
	report := rootcause.Rank(q.observed, rootcause.DefaultWeights())
	if view, has := reader.Cluster(); has {
		read := func(ctx context.Context) error { return q.readCluster(ctx, view, report) }
		if err := q.stage(ctx, followUpShare, part{inCluster, read}); err != nil {
			return Answer{}, err
		}
		report = rootcause.Rank(q.observed, rootcause.DefaultWeights())
	}
	if parts := q.followUps(report); len(parts) > 0 {
		if err := q.stage(ctx, followUpShare, parts...); err != nil {
			return Answer{}, err
		}
		report = rootcause.Rank(q.observed, rootcause.DefaultWeights())
	}
	if err := q.describeSuspects(ctx, report.Suspects); err != nil {
		return Answer{}, err
	}
	if err := q.findExits(ctx, report.Suspects); err != nil {
		return Answer{}, err
	}
	if report.Verdict == rootcause.NothingUnusual && len(q.others) > 0 {
		report.Verdict = rootcause.InsufficientData
		q.lacks("the other episodes", "only one is examined in a call, and it had no cause")
	}
	q.noteWhatIsMissing()
	return Answer{Report: report, Observed: q.observed, Moved: q.moved, Gaps: q.gaps, Partial: q.partial,
		Others: q.describe(q.others), inquiry: q}, nil
}

func newInquiry(reader *insight.Reader, question Question) (*inquiry, error) {
	q := &inquiry{
		Question: question, reader: reader, quiet: reader.Silent(),
		envs: map[string]bool{}, logNames: map[string]string{}, counters: map[string]requests.Series{},
		timers: map[string]requests.Series{}, unjudged: map[string]bool{}, addresses: map[string]string{},
	}
	q.observed.Asked = question.Service
	// A pattern that does not compile is the caller's mistake, not a gap in one signal.
	_, err := q.quiet.ResolveEnv(q.Env, []string{""}, insight.AnySignal)
	return q, err
}

func (q Question) check() error {
	switch {
	case q.Window.Length() <= 0:
		return fault.Invalid("the window has not begun yet")
	case q.Baseline.Length() <= 0:
		return fault.Invalid("the baseline has not begun yet")
	case q.Baseline.Start.Before(q.Window.End) && q.Window.Start.Before(q.Baseline.End):
		return fault.Invalid("the baseline overlaps the window").WithHint("Choose a healthy time before or after it, or leave it out.")
	}
	return nil
}

func (q *inquiry) read(ctx context.Context) error {
	if !q.KeepBaseline || q.Window.Length() > rootcause.LongWindow {
		if err := q.stage(ctx, historyShare, part{"the hours before the window", q.lookAround}); err != nil {
			return err
		}
	}
	window, baseline := &q.observed.Window, &q.observed.Baseline
	window.Range, baseline.Range = q.Window, q.Baseline
	baseline.Slices = q.baselineSlices()
	var parts []part
	if q.reader.Has(insight.Traces) {
		parts = append(parts,
			part{"traces", func(ctx context.Context) error { return q.readTraces(ctx, window, slicesOf(q.Window, windowSlices)) }},
			part{"traces", func(ctx context.Context) error {
				if baseline.Slices == nil {
					return q.readTraces(ctx, baseline, slicesOf(q.Baseline, baselineSlices))
				}
				return q.readTraces(ctx, baseline, baseline.Slices)
			}})
	}
	if q.reader.Has(insight.Logs) {
		parts = append(parts,
			part{"logs", func(ctx context.Context) error { return q.readLogs(ctx, window, nil) }},
			part{"logs", func(ctx context.Context) error { return q.readLogs(ctx, baseline, q.baselineParts) }})
	}
	if q.reader.Has(insight.Metrics) {
		parts = append(parts, part{"request metrics", q.readCounts}, part{"pod and host metrics", q.readGauges})
	}
	if err := q.stage(ctx, readingShare, append(parts, part{"changes", q.readChanges})...); err != nil {
		return err
	}
	q.keepGaugesInEnv()
	if q.reader.Has(insight.Metrics) && q.metrics.known && q.metrics.err == nil {
		if err := q.stage(ctx, followUpShare, part{"which services have only unknown request metrics", q.noteUncounted}); err != nil {
			return err
		}
	}
	if len(q.failures) > 0 && !hasData(*window) && !hasData(*baseline) && len(q.observed.Gauges) == 0 {
		return q.failures[0]
	}
	if window.AllTraces || len(window.Traces) == 0 || len(window.Counts) > 0 {
		return nil
	}
	return q.stage(ctx, followUpShare, part{"counts of spans", q.countSpans})
}

func hasData(p rootcause.Period) bool { return len(p.Traces)+len(p.Lines)+len(p.Counts) > 0 }
