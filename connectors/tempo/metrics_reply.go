package tempo

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

type metricsReply struct {
	Series  []metricsSeries `json:"series"`
	Metrics *struct{}       `json:"metrics"`
	Status  enum            `json:"status"`
	Message string          `json:"message"`
}

// metricsSeries has Samples for a range, and otherwise a Value. Tempo leaves out a value that is 0.
type metricsSeries struct {
	Labels  []keyValue      `json:"labels"`
	Value   float           `json:"value"`
	Samples []metricsSample `json:"samples"`
	// PromLabels is the labels again as one text, which only releases before 2.9 send.
	PromLabels string `json:"promLabels"`
}

type metricsSample struct {
	UnixMilli integer `json:"timestampMs"`
	Value     float   `json:"value"`
}

func (r metricsReply) isPartial() bool { return r.Status.is("PARTIAL", statusPartial) }

// isBefore29 goes by the reply, so it holds where the version is hidden too.
func (r metricsReply) isBefore29() bool {
	return slices.ContainsFunc(r.Series, func(series metricsSeries) bool { return series.PromLabels != "" })
}

// stampAtEnds moves each sample to the end of its step, and drops the steps outside the window. Before 2.9 Tempo
// stamps a step at its start and adds one after the window. Since then it adds one before.
func (r metricsReply) stampAtEnds(window timespec.Range, step time.Duration) {
	var shift integer
	if r.isBefore29() {
		shift = integer(step.Milliseconds())
	}
	for i := range r.Series {
		samples := r.Series[i].Samples
		for j := range samples {
			samples[j].UnixMilli += shift
		}
		r.Series[i].Samples = slices.DeleteFunc(samples, func(sample metricsSample) bool {
			end := time.UnixMilli(int64(sample.UnixMilli))
			return !end.After(window.Start) || !end.Add(-step).Before(window.End)
		})
	}
}

var noGenerator = regexp.MustCompile(`empty ring|localblocks processor not found`)

// metricsOnce sends one request, for a single value if the step is 0.
func (c *Client) metricsOnce(ctx context.Context, query traceql.Query, window timespec.Range, step time.Duration) (metricsReply, error) {
	outgoing := egress.Request{Path: "/api/metrics/query", Query: bounds(window)}
	if step > 0 {
		outgoing.Path += "_range"
		outgoing.Query.Set("step", strconv.FormatInt(step.Milliseconds(), 10)+"ms")
	}
	var found metricsReply
	err := c.run(ctx, outgoing, query, func(reply egress.Reply) error {
		switch {
		case reply.Status == http.StatusNotFound:
			return fault.New(fault.Unsupported, "this Tempo has no route for that metrics query").
				WithHint("TraceQL metrics need Tempo 2.4.")
		case !reply.OK() && noGenerator.Match(reply.Body):
			return fault.New(fault.Unsupported, "Tempo cannot compute metrics: %s", c.http.Scrub(string(reply.Body))).
				WithHint(generatorHint)
		case !reply.OK():
			return c.failure(reply)
		}
		return c.http.DecodeJSON(ctx, reply.Body, &found)
	})
	if err == nil && found.Series == nil && found.Metrics == nil {
		err = c.http.Unexpected(errors.New("a metrics reply has neither series nor metrics"))
	}
	if step > 0 {
		found.stampAtEnds(window, step)
	}
	return found, err
}
