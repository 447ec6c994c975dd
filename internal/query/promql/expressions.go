package promql

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Selector writes the series of a metric that meet some matchers.
func Selector(name string, matchers ...string) string {
	if !IsPlainName(strings.ReplaceAll(name, ":", "_")) {
		name, matchers = "", append([]string{Matcher(NameLabel, "=", name)}, matchers...)
	}
	return name + "{" + strings.Join(matchers, ", ") + "}"
}

// Labels writes the list of a by or an on: the labels that are not empty, each once.
func Labels(labels ...string) string {
	var names []string
	for i, label := range labels {
		switch {
		case label == "" || slices.Contains(labels[:i], label):
		case IsPlainName(label):
			names = append(names, label)
		default:
			names = append(names, Quote(label))
		}
	}
	return strings.Join(names, ", ")
}

// AnyOf is a pattern for exactly these values.
func AnyOf(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	return strings.Join(quoted, "|")
}

// Sum writes the sum of an expression, by some labels if there are any.
func Sum(expression string, by ...string) string {
	if labels := Labels(by...); labels != "" {
		return "sum by (" + labels + ") (" + expression + ")"
	}
	return "sum(" + expression + ")"
}

// PartLabel tells apart the expressions that are joined with "or" to go in one request.
const PartLabel = "spanglass_part"

// Part gives each series of an expression a PartLabel. Older versions of Prometheus turn a native
// histogram into 0 when they do that.
func Part(name, expression string) string {
	return "label_replace(" + expression + ", " + Quote(PartLabel) + ", " + Quote(name) + `, "", "")`
}

// LongestQuery is a little under the 16 KiB that VictoriaMetrics accepts by default.
const LongestQuery = 15 << 10

// Unions joins parts with "or", into as few queries as stay within LongestQuery.
func Unions(parts []string) (queries []string) {
	const or = " or "
	for _, part := range parts {
		if last := len(queries) - 1; last >= 0 && len(queries[last])+len(or)+len(part) <= LongestQuery {
			queries[last] += or + part
		} else {
			queries = append(queries, part)
		}
	}
	return queries
}

// Seconds writes a length as a range, rounded up to whole seconds.
func Seconds(length time.Duration) string {
	return strconv.FormatInt(int64(math.Ceil(length.Seconds())), 10) + "s"
}
