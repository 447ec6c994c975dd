package metrics

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

// lookback is how old a sample may be and still count as current, unless the backend was set up otherwise.
const lookback = 5 * time.Minute

// evaluation is the times at which a caller asked for PromQL to be evaluated. Without a step it is one instant.
type evaluation struct {
	call   *tool.Call
	window timespec.Range
	step   time.Duration
}

func (e evaluation) run(ctx context.Context, query string) (prometheus.Result, error) {
	if e.step == 0 {
		return e.call.Access().Prometheus().Query(ctx, query, e.window.End)
	}
	return e.call.Access().Prometheus().QueryRange(ctx, query, e.window, e.step)
}

// answer runs the caller's query, and writes the notes that both query tools share.
func (e evaluation) answer(ctx context.Context, asked string) (prometheus.Result, error) {
	query := e.fillIntervals(asked)
	if query != asked {
		e.call.Ran(query)
	}
	result, err := e.run(ctx, query)
	if err != nil {
		return result, advise(err, query)
	}
	e.call.PassOn(result.Warnings)
	// The Runner warns of a window that lies wholly in the future.
	if e.window.End.Sub(e.call.Now()) > time.Minute && !e.window.Start.After(e.call.Now()) {
		e.call.Warn("The time asked for reaches into the future: it is now %s.", e.call.Now().Format(time.RFC3339))
	}
	if len(result.Series) == 0 && result.Type != prometheus.String {
		explain(ctx, e.call, func(ctx context.Context) (string, error) { return e.whyEmpty(ctx, query) })
	}
	return result, nil
}

func (e evaluation) fillIntervals(query string) string {
	return promql.Split(query).FillIntervals(e.step, e.window.Length())
}

// advise adds a way out to the backend's refusal of a query, where the mistake is a common one.
func advise(err error, query string) error {
	refusal := fault.From(err)
	if refusal.Kind != fault.InvalidArgument || refusal.Hint != "" {
		return err
	}
	said := func(phrase string) bool { return strings.Contains(refusal.Message, phrase) }
	switch {
	case (said("parse error") || said("unparsed data")) && strings.Contains(promql.Split(query).Bare(), "$"):
		return refusal.WithHint("Replace the dashboard variable with its value.")
	case said(`"range vector" for range query`):
		return refusal.WithHint("Wrap it in a function such as rate(), or drop the [range]. prometheus_query gives raw samples.")
	case said("parse error") && (strings.Contains(query, `{"`) || said("'.'") || said(`number "."`)):
		return refusal.WithHint(`Prometheus 3 takes a name with dots in quotes, as {"a.b", "c.d"="e"}. ` +
			"Older versions store it with underscores.")
	}
	return err
}

// parse is only ever used to advise: compatible backends accept queries that this parser does not.
func parse(query string) (parser.Expr, error) { return promql.NewParser().ParseExpr(query) }

// skipsData reports whether samples lie between two steps that neither of them reads.
func skipsData(query string, step time.Duration) bool {
	if step <= lookback {
		return false
	}
	expr, err := parse(query)
	if err != nil {
		return false
	}
	skips := false
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		if _, isSelector := node.(*parser.VectorSelector); isSelector {
			skips = skips || reach(path) < step
		}
		return nil
	})
	return skips
}

// reach is how far back the selector at the end of a path looks.
func reach(path []parser.Node) time.Duration {
	var total time.Duration
	for _, node := range path {
		switch node := node.(type) {
		case *parser.MatrixSelector:
			total += node.Range
		case *parser.SubqueryExpr:
			total += node.Range
		}
	}
	return total
}
