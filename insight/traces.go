package insight

import (
	"context"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/timespec"
)

// TraceConventions discovers the attributes of the instance's spans.
func (r *Reader) TraceConventions(ctx context.Context, window timespec.Range) (conventions.Spans, error) {
	return Discover(ctx, r, Traces, "conventions", window,
		func(ctx context.Context, window timespec.Range) (conventions.Spans, bool, error) {
			tags, err := r.Tempo().Tags(ctx, window)
			if err == nil {
				tags, err = r.Tempo().Complete(ctx, window, tags, conventions.KnownTags(r.Overrides.TraceEnvAttribute))
			}
			return conventions.SpansWith(tags, r.Overrides.TraceEnvAttribute), len(tags) > 0, err
		})
}

// AttributeValues lists, sorted, the values seen around a window under all of an attribute's names.
func (r *Reader) AttributeValues(ctx context.Context, attribute conventions.Attribute, window timespec.Range) ([]string, error) {
	var names []string
	for _, field := range attribute.Fields() {
		values, err := r.Tempo().TagValues(ctx, field, window)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			names = append(names, value.Value)
		}
	}
	return sortedSet(names), nil
}
