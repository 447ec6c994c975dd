package gate

import (
	"maps"
	"slices"
)

// NamesIn returns the sorted names of the labels of some series.
func NamesIn(series []map[string]string) []string {
	seen := map[string]bool{}
	for _, labels := range series {
		for name := range labels {
			seen[name] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// ValuesIn returns the sorted values of one label of some series.
func ValuesIn(series []map[string]string, label string) []string {
	seen := map[string]bool{}
	for _, labels := range series {
		seen[labels[label]] = true
	}
	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
}

// Visible drops the stored series that a team may not see, should the backend have sent any.
func (g Gate) Visible(series []map[string]string) []map[string]string {
	if !g.isShut {
		return series
	}
	return slices.DeleteFunc(series, func(labels map[string]string) bool { return !g.terms.Allow(labels) })
}
