package tempo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/internal/tracedata"
)

// Tempo's lists of tags and values drop a filter that they find too hard, and do not check the
// spans against one that they take. So a team's lists come from its own searches and traces.
const (
	// searchRounds each leave out what the earlier ones found, so rare values show behind common ones.
	searchRounds, tracesInARound = 8, 100
	// A trace is fetched if it has an operation that those before it lack.
	fetchedInARound, fetchesAtOnce = 6, 4
	// longestCondition keeps a query within the request lines that proxies commonly take.
	longestCondition = 2500
	tagsInAQuery     = 40
)

// tagSample collects the attributes of some of a team's traces.
type tagSample struct {
	client *Client
	window timespec.Range
	tags   map[traceql.Tag]bool
	// These have been read.
	services, operations, traces map[string]bool
}

func (c *Client) newSample(window timespec.Range) *tagSample {
	return &tagSample{
		client: c, window: window, tags: map[traceql.Tag]bool{},
		services: map[string]bool{}, operations: map[string]bool{}, traces: map[string]bool{},
	}
}

func (c *Client) sampleTags(ctx context.Context, window timespec.Range) ([]traceql.Tag, error) {
	s := c.newSample(window)
	others := func() string {
		return noneOf(traceql.ServiceTag, quoted(slices.Sorted(maps.Keys(s.services))))
	}
	err := s.readWhileNew(ctx, others)
	if err != nil || len(s.tags) == 0 {
		return nil, err
	}
	// Failures have attributes and events of their own.
	clear(s.operations)
	if err := s.read(ctx, "status = error"); err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(s.tags)), nil
}

// Complete returns what Tags gave, with those of the wanted attributes that a team's sample missed.
// Any other caller's list needs nothing.
func (c *Client) Complete(
	ctx context.Context, window timespec.Range, tags, wanted []traceql.Tag,
) ([]traceql.Tag, error) {
	if !c.http.IsShut() || len(tags) == 0 {
		return tags, nil
	}
	s := c.newSample(window)
	for _, tag := range tags {
		s.tags[tag] = true
	}
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(tag traceql.Tag) bool { return s.tags[tag] })
	for some := range slices.Chunk(wanted, tagsInAQuery) {
		err := s.readWhileNew(ctx, func() string {
			clear(s.operations)
			var unseen []string
			for _, tag := range some {
				if !s.tags[tag] {
					unseen = append(unseen, hasValue(tag.String()))
				}
			}
			return strings.Join(unseen, " || ")
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Keys(s.tags), compareTags), nil
}

// readWhileNew reads the traces of a condition on what is still lacking, as long as that changes.
func (s *tagSample) readWhileNew(ctx context.Context, lacking func() string) error {
	last := ""
	for range searchRounds {
		condition := lacking()
		if condition == "" || condition == last || len(condition) > longestCondition {
			break
		}
		if err := s.read(ctx, condition); err != nil {
			return err
		}
		last = condition
	}
	return nil
}

func (s *tagSample) read(ctx context.Context, condition string) error {
	query := traceql.NewQuery("{" + condition + "} | by(" + traceql.ServiceTag + ") | by(name)")
	found, err := s.client.searchSeconds(ctx, query, s.window, tracesInARound, 1)
	if err != nil {
		return err
	}
	var ids []string
	for _, trace := range found {
		known := len(s.operations)
		for _, set := range trace.Sets {
			s.operations[set.Service()+"\x00"+set.Attributes.Get("by(name)")] = true
		}
		if len(s.operations) > known && !s.traces[trace.TraceID] && len(ids) < fetchedInARound {
			ids, s.traces[trace.TraceID] = append(ids, trace.TraceID), true
		}
	}
	fetch := func(ctx context.Context, id string) (Trace, error) { return s.client.Trace(ctx, id, timespec.Range{}) }
	for _, trace := range fanout.Map(ctx, fetchesAtOnce, ids, fetch) {
		if trace.Err != nil {
			return trace.Err
		}
		for i := range trace.Value.Spans {
			s.add(&trace.Value.Spans[i])
		}
	}
	return nil
}

func (s *tagSample) add(span *tracedata.Span) {
	add := func(scope string, attributes tracedata.Attributes) {
		for _, attribute := range attributes {
			s.tags[traceql.Tag{Scope: scope, Name: attribute.Key}] = true
		}
	}
	s.services[span.Service] = true
	add("resource", span.Resource)
	add("span", span.Attributes)
	for _, event := range span.Events {
		add("event", event.Attributes)
	}
	for _, link := range span.Links {
		add("link", link.Attributes)
	}
}

func hasValue(field string) string {
	if field == NumberedField {
		return field + ` != "" || ` + field + " >= 0"
	}
	return field + " != nil"
}

func quoted(texts []string) []string {
	all := []string{`""`}
	for _, text := range texts {
		all = append(all, traceql.Quote(text))
	}
	return all
}

// noneOf holds for the values of a field that are of the type of the given ones, and not among them.
func noneOf(field string, values []string) string {
	return "(" + field + " != " + strings.Join(values, " && "+field+" != ") + ")"
}

func (c *Client) searchValues(ctx context.Context, field string, window timespec.Range) ([]TagValue, error) {
	values := map[TagValue]bool{}
	for range searchRounds {
		known, condition := len(values), otherValues(field, values)
		if len(condition) > longestCondition {
			break
		}
		found, err := c.searchSeconds(ctx, traceql.NewQuery("{"+condition+"} | by("+field+")"), window, tracesInARound, 1)
		if err != nil {
			return nil, err
		}
		for _, trace := range found {
			for _, set := range trace.Sets {
				for _, key := range set.Attributes {
					values[TagValue{Type: typeOf(field, key), Value: key.Value}] = true
				}
			}
		}
		if len(found) < tracesInARound || len(values) == known {
			break
		}
	}
	maps.DeleteFunc(values, func(value TagValue, _ bool) bool { return value.Value == "" })
	return slices.Collect(maps.Keys(values)), nil
}

// otherValues is the condition on the spans that have a value which is not yet known.
func otherValues(field string, known map[TagValue]bool) string {
	byType := map[string][]string{}
	for _, one := range slices.SortedFunc(maps.Keys(known), compareValues) {
		byType[one.Type] = append(byType[one.Type], one.Value)
	}
	texts := noneOf(field, quoted(byType["string"]))
	switch {
	case field == traceql.ServiceTag, slices.Contains(textIntrinsics, strings.TrimPrefix(field, "span:")):
		return texts
	case byType["keyword"] != nil:
		return noneOf(field, byType["keyword"])
	case !strings.Contains(field, "."):
		return "true"
	}
	choices := []string{texts, field + " >= 0 || " + field + " < 0"}
	if numbers := slices.Concat(byType["int"], byType["float"]); len(numbers) > 0 {
		choices[1] = noneOf(field, numbers)
	}
	for _, truth := range []string{"true", "false"} {
		if !slices.Contains(byType["bool"], truth) {
			choices = append(choices, field+" = "+truth)
		}
	}
	return strings.Join(choices, " || ")
}

var textIntrinsics = []string{"name", "statusMessage", "event:name", "instrumentation:name", "instrumentation:version"}

func typeOf(field string, value tracedata.Attribute) string {
	switch own := strings.TrimPrefix(field, "span:"); {
	case own == "status" || own == "kind":
		return "keyword"
	case own == "duration":
		return "duration"
	case !value.Literal:
		return "string"
	case value.Value == "true" || value.Value == "false":
		return "bool"
	case strings.ContainsAny(value.Value, ".e"):
		return "float"
	}
	return "int"
}

func compareValues(a, b TagValue) int {
	return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Type, b.Type))
}
