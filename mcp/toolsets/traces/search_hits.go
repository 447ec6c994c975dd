package traces

import (
	"slices"
	"time"

	"example.com/spanglass/connectors/tempo"
	"example.com/spanglass/mcp/tool"
)

// A trace shows this many groups and failed services, so that one trace cannot fill a result.
const (
	maxGroups         = 10
	maxFailedServices = 10
)

type hit struct {
	TraceID        string    `json:"trace_id"`
	Start          time.Time `json:"start"`
	DurationMS     int64     `json:"duration_ms" jsonschema:"Rounded down"`
	RootService    string    `json:"root_service,omitempty" jsonschema:"Absent if Tempo lacks the root span"`
	RootName       string    `json:"root_name,omitempty"`
	SpanCount      *int      `json:"span_count,omitempty"`
	FailedServices []string  `json:"failed_services,omitempty" jsonschema:"Services with a failed span, by name"`
	Matches        []group   `json:"matches,omitempty" jsonschema:"Only if the query selects, groups or aggregates"`
}

type group struct {
	Values    map[string]any `json:"values,omitempty" jsonschema:"The group's keys and aggregates"`
	SpanCount int            `json:"span_count" jsonschema:"How many spans matched"`
	Spans     []matchedSpan  `json:"spans,omitempty" jsonschema:"Up to three of them"`
}

type matchedSpan struct {
	SpanID     string         `json:"span_id"`
	Name       string         `json:"name,omitempty"`
	DurationMS float64        `json:"duration_ms"`
	Attributes map[string]any `json:"attributes,omitempty"`
}

func hitsOf(call *tool.Call, traces []tempo.Match, withSpans bool) []hit {
	hits := make([]hit, len(traces))
	for i, trace := range traces {
		hits[i] = hit{
			TraceID: trace.TraceID, Start: trace.Start.Truncate(time.Millisecond), DurationMS: trace.Duration.Milliseconds(),
			RootService: name(trace.RootService), RootName: name(trace.RootName), Matches: groupsOf(call, trace.Sets, withSpans),
		}
		hits[i].count(call, trace.Services)
	}
	return hits
}

func (h *hit) count(call *tool.Call, services []tempo.ServiceCount) {
	spans := 0
	for _, service := range services {
		spans += service.Spans
		if service.Errors > 0 {
			h.FailedServices = append(h.FailedServices, name(service.Name))
		}
	}
	if h.SpanCount = positive(spans); call.Access().Restriction() != nil {
		call.Warn("For a team, start and duration_ms are those of up to three matching spans, and roots are left out. " +
			"get_trace shows all of the team's spans.")
	} else if h.SpanCount == nil {
		call.Warn("For a trace without span_count, Tempo does not say which services failed: search for {status=error}.")
	}
	if len(h.FailedServices) > maxFailedServices {
		h.FailedServices = h.FailedServices[:maxFailedServices]
		call.Truncate("Only %d failed services of a trace are named: get_trace shows the rest.", maxFailedServices)
	}
}

func groupsOf(call *tool.Call, sets []tempo.SpanSet, withSpans bool) []group {
	if len(sets) > maxGroups {
		sets = slices.SortedStableFunc(slices.Values(sets), func(a, b tempo.SpanSet) int { return b.Matched - a.Matched })[:maxGroups]
		call.Truncate("Only the %d largest groups of a trace are shown.", maxGroups)
	}
	var groups []group
	for _, set := range sets {
		if !withSpans && len(set.Attributes) == 0 {
			continue
		}
		next := group{Values: shareOf(call, 16).attributes(set.Attributes), SpanCount: set.Matched}
		for _, span := range set.Spans {
			if withSpans {
				next.Spans = append(next.Spans, matchedSpan{
					SpanID: span.ID, Name: name(span.Name), DurationMS: milliseconds(span.Duration()),
					Attributes: shareOf(call, 16).attributes(span.Attributes),
				})
			}
		}
		groups = append(groups, next)
	}
	return groups
}
