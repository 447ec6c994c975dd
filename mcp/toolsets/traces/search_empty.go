package traces

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

// An explanation is an extra, so it gets little time and few requests.
const (
	explainTimeout  = 5 * time.Second
	maxValueLookups = 3
	maxNamesListed  = 20
)

// explainEmpty hints at why nothing matched. A look-up that fails only costs its hint.
func explainEmpty(ctx context.Context, call *tool.Call, query traceql.Query, filter traceql.Filter, window timespec.Range) {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	probe := func(query traceql.Query, filter traceql.Filter) (matches, known bool) {
		found, err := call.Access().Tempo().Search(ctx, tempo.SearchRequest{
			Query: query, Filter: filter, Range: window, Now: call.Now(), Limit: 1, AnyOrder: true,
		})
		return len(found.Traces) > 0, err == nil && (len(found.Traces) > 0 || !found.More)
	}

	hasTraces, known := probe(traceql.NewQuery(""), traceql.Filter{})
	if known && !hasTraces {
		call.Hint("%s no traces at all in this window.", call.Access().Restriction().Sees("Tempo finds"))
		return
	}
	if explainTerms(ctx, call, query.Narrow(filter).Terms(), window) || !hasTraces {
		return
	}
	if filter.MinDuration > 0 || filter.MaxDuration > 0 {
		if matches, _ := probe(query.Spans(), traceql.Filter{Service: filter.Service, Env: filter.Env}); matches {
			call.Hint("Traces match, but none lies within min_duration and max_duration.")
			return
		}
	}
	if filter.Env != "" {
		if matches, _ := probe(query.Spans(), traceql.Filter{Service: filter.Service}); matches {
			call.Hint("Spans match, but none with that env.")
			return
		}
	}
	if filter.Service != "" {
		if matches, _ := probe(query.Spans(), traceql.Filter{}); matches {
			call.Hint("The query matches spans, but none of service %s.", quote(filter.Service))
			return
		}
	}
	if culprit := blame(query.Conditions(), func(rest traceql.Query) (bool, bool) { return probe(rest, filter) }); culprit != "" {
		call.Hint("The condition `%s` emptied the result: without it there are traces.", name(culprit))
		return
	}
	call.Hint("Tempo has traces in this window, but none that match.")
}

// blame returns the one condition without which the others match, if there is such a one.
func blame(conditions []string, probe func(traceql.Query) (matches, known bool)) string {
	if len(conditions) < 2 {
		return ""
	}
	culprits, _ := filter.Culprits(len(conditions), func(without int) (bool, error) {
		rest := slices.Delete(slices.Clone(conditions), without, without+1)
		matches, known := probe(traceql.NewQuery("{ " + strings.Join(rest, " && ") + " }"))
		if !known {
			return false, errors.ErrUnsupported
		}
		return matches, nil
	})
	if len(culprits) != 1 {
		return ""
	}
	return conditions[culprits[0]]
}

// explainTerms reports whether it found an attribute or a value that Tempo does not know.
func explainTerms(ctx context.Context, call *tool.Call, terms []traceql.Term, window timespec.Range) bool {
	var tags []traceql.Tag
	if slices.ContainsFunc(terms, needsTagList) {
		tags, _ = call.Access().Tempo().Tags(ctx, window)
		var named []traceql.Tag
		for _, term := range terms {
			if _, key, _ := strings.Cut(strings.ReplaceAll(term.Tag, `"`, ""), "."); needsTagList(term) {
				named = append(named, traceql.Everywhere(key)...)
			}
		}
		tags, _ = call.Access().Tempo().Complete(ctx, window, tags, named)
	}
	explained, lookups := false, 0
	for _, term := range terms {
		hint := ""
		if needsTagList(term) && len(tags) > 0 {
			hint = unknownTag(term.Tag, tags)
		}
		if hint == "" && term.Equals && lookups < maxValueLookups {
			lookups++
			if values, err := call.Access().Tempo().TagValues(ctx, term.Tag, window); err == nil {
				hint = unknownValue(term, values)
			}
		}
		if hint != "" {
			call.Hint("%s", strings.TrimSpace(hint))
			explained = true
		}
	}
	return explained
}

func needsTagList(term traceql.Term) bool {
	return strings.Contains(term.Tag, ".") && term.Tag != traceql.ServiceTag && !strings.HasPrefix(term.Tag, "parent.")
}

func unknownTag(wanted string, tags []traceql.Tag) string {
	scope, key, _ := strings.Cut(strings.ReplaceAll(wanted, `"`, ""), ".")
	var known, elsewhere []string
	for _, tag := range tags {
		inScope := tag.Scope == scope || (scope == "" && (tag.Scope == "span" || tag.Scope == "resource"))
		switch {
		case tag.Name == key && inScope:
			return ""
		case tag.Name == key:
			elsewhere = append(elsewhere, tag.String())
		}
		known = append(known, tag.String())
	}
	hint := "Tempo lists no attribute " + quote(wanted) + " in this window. "
	if elsewhere != nil {
		return hint + "Did you mean " + suggest.Quote(elsewhere, " or ") + "?"
	}
	return hint + suggest.DidYouMean(wanted, known)
}

func unknownValue(term traceql.Term, values []tempo.TagValue) string {
	var known []string
	otherType := false
	for _, value := range values {
		switch {
		case strings.Contains(value.Value, mask.Mark):
			return "" // it may be the very value
		case value.Value == term.Value && (value.Type == "string") == term.Quoted:
			return ""
		case value.Value == term.Value:
			otherType = true
		}
		known = append(known, value.Value)
	}
	near := suggest.DidYouMean(term.Value, known)
	switch {
	case len(known) == 0:
		return ""
	case otherType && term.Quoted:
		return "Tempo does not hold that value of " + quote(term.Tag) + " as a string: write it without quotes."
	case otherType:
		return "Tempo holds that value of " + quote(term.Tag) + " as a string: write it in quotes."
	case term.Tag != traceql.ServiceTag:
		return "Tempo lists no value " + quote(term.Value) + " for " + quote(term.Tag) + " in this window. " + near
	case near == "" && len(known) <= maxNamesListed:
		near = "It lists " + suggest.Quote(known, ", ") + "."
	}
	return "Tempo lists no service " + quote(term.Value) + " in this window. " + near
}

func quote(text string) string { return suggest.Quote([]string{text}, "") }
