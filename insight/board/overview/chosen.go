package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/query/promql"
)

// This file applies the dashboard's variables. A proxy's series may lack the name or the environment that a variable
// holds. They are then given it, and chosen afterwards.

// These labels last only until the series are added up.
const keptLabel, frontLabel = "spanglass_kept", "spanglass_front"

// chosen returns the series of a counting that the variables ask for. service matches those of the variable service.
func (c discovered) chosen(one requests.Counting, service string, matchers ...string) requests.Series {
	workloads, homes := map[string][]string{}, map[string][]string{}
	for _, value := range one.Services {
		if name := one.ServiceOf(value); slices.Contains(slices.Collect(maps.Values(one.Workloads)), name) && name != value {
			workloads[name] = append(workloads[name], value)
		}
		if home := one.Homes[value]; home != "" {
			homes[home] = append(homes[home], value)
		}
	}
	// A metric without the label of the variable env is in no one environment.
	env := cmp.Or(one.Env, c.envLabel())
	if env != "" && len(homes) == 0 {
		matchers = append(matchers, promql.Matcher(env, "=", "$env"))
	}
	if len(workloads) == 0 {
		matchers = append([]string{service}, matchers...)
	}
	series := one.Series(matchers...)
	if env != "" && len(homes) > 0 {
		series = series.Through(func(expression string) string {
			return keep(relabel(expression, env, one.Service, homes), env, "${env}")
		})
	}
	if len(workloads) > 0 {
		series = series.Through(func(expression string) string {
			// Two series must not become alike.
			expression = labelReplace(expression, frontLabel, "$1", one.Service, "(.*)")
			return keep(relabel(expression, one.Service, frontLabel, workloads), one.Service, one.IdentityPattern("${service}"))
		})
	}
	return series
}

// relabel sets a label to each key, in the series whose source label has one of that key's values.
func relabel(expression, label, source string, values map[string][]string) string {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		expression = labelReplace(expression, label, strings.ReplaceAll(key, "$", "$$"), source, promql.AnyOf(values[key]))
	}
	return expression
}

// keep keeps the series whose label matches a pattern.
func keep(expression, label, pattern string) string {
	return fmt.Sprintf("(%s and on (%s) %s)",
		labelReplace(expression, keptLabel, "1", label, pattern), keptLabel, labelReplace("vector(1)", keptLabel, "1", "", ""))
}

func labelReplace(expression, label, replacement, source, pattern string) string {
	return fmt.Sprintf("label_replace(%s, %s, %s, %s, %s)",
		expression, promql.Quote(label), promql.Quote(replacement), promql.Quote(source), promql.Quote(pattern))
}
