package records

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/suggest"
)

const (
	// An explanation is an extra, so it gets little time and few requests. Its failures are never the
	// call's.
	timeToExplain = 10 * time.Second
	mostLookups   = 3
)

// suspectFields are the attributes whose absence would explain a result, or would spoil one that is
// not empty.
func suspectFields(pipeline filter.Pipeline, empty bool) []filter.Field {
	required := map[filter.Field]bool{}
	for _, term := range pipeline.Terms() {
		required[term.Field] = required[term.Field] || !term.Not
	}
	return slices.DeleteFunc(pipeline.Fields(), func(field filter.Field) bool {
		return field.Key == "" || field.IsService() || (!empty && required[field])
	})
}

func noteUnknown(reader *insight.Reader, empty bool, fact, near, lister string) {
	note := reader.Warn
	if empty {
		note = reader.Hint
	}
	note("%s", strings.Join(strings.Fields(fact+" "+near+" "+lister+" lists the fields."), " "))
}

// blame names the filter without which there would be records, and returns it if there is only one.
func blame(
	reader *insight.Reader, pipeline filter.Pipeline, records string,
	matches func(filter.Pipeline) (bool, error),
) (culprit filter.Cond, found bool) {
	terms := pipeline.Terms()
	hasAny, err := matches(pipeline.Keeping(func(int) bool { return false }))
	if err == nil && !hasAny {
		reader.Hint("%s no %s at all in this window. Try a wider or an earlier one.",
			reader.Restriction().Sees("There are"), records)
		return culprit, false
	}
	if pipeline.Summary != nil && err == nil {
		hasAny, err = matches(pipeline)
		if hasAny {
			reader.Hint("Some %s match, but none has a number in the field to measure.", records)
			return culprit, false
		}
	}
	var culprits []int
	if err == nil {
		culprits, err = filter.Culprits(len(terms), func(without int) (bool, error) {
			return matches(pipeline.Keeping(func(term int) bool { return term != without }))
		})
	}
	var named []string
	for _, index := range culprits {
		leaf := terms[index].Leaves()[0]
		named = append(named, fmt.Sprintf("%s (on %s)", leaf.Path, quote(leaf.Field.String())))
	}
	switch {
	case err != nil:
		reader.Hint("Nothing matched in this window, and the backend did not answer a " +
			"question about why.")
	case len(named) == 1:
		reader.Hint("The filter %s emptied the result: without it there are %s.", named[0], records)
		return terms[culprits[0]], true
	case len(named) > 1:
		reader.Hint("No %s meet these filters together, though some do without any one of them: %s.",
			records, strings.Join(named, ", "))
	default:
		reader.Hint("There are %s in this window, but no one filter was found to have emptied the "+
			"result. Try fewer.", records)
	}
	return culprit, false
}

// offerValue quotes values that are names, and not the sentences that a value can also be.
func offerValue(reader *insight.Reader, wanted string, values []string) {
	const longestName = 64
	names := slices.DeleteFunc(distinct(values), func(value string) bool {
		return value == wanted || len(value) > longestName || strings.Count(value, " ") > 1
	})
	reader.Hint("%s", suggest.DidYouMean(wanted, names))
}

func quote(name string) string { return suggest.Quote([]string{name}, "") }
