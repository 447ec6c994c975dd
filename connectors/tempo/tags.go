package tempo

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// Tags lists the attributes seen around a range, sorted. Tempo cuts a long list without saying so.
// A team's list is that of a sample of its traces: see Complete.
func (c *Client) Tags(ctx context.Context, window timespec.Range) (tags []traceql.Tag, err error) {
	if c.http.IsShut() {
		tags, err = c.sampleTags(ctx, window)
	} else {
		tags, err = c.listTags(ctx, window)
	}
	slices.SortFunc(tags, compareTags)
	return tags, err
}

func compareTags(a, b traceql.Tag) int {
	return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name))
}

func (c *Client) listTags(ctx context.Context, window timespec.Range) ([]traceql.Tag, error) {
	var reply struct {
		Scopes []struct {
			Name string   `json:"name"`
			Tags []string `json:"tags"`
		} `json:"scopes"`
	}
	if err := c.getJSON(ctx, "/api/v2/search/tags", bounds(window), &reply); err != nil {
		return nil, err
	}
	var tags []traceql.Tag
	pass := c.http.Masker().Begin(ctx)
	for _, scope := range reply.Scopes {
		if scope.Name == "intrinsic" {
			continue
		}
		scopeName := pass.Text(scope.Name)
		for _, name := range pass.Names(scope.Tags) {
			tags = append(tags, traceql.Tag{Scope: scopeName, Name: name})
		}
	}
	return tags, pass.Err()
}

// TagValue is one value of a field.
type TagValue struct {
	// Type is string, int, float, bool, duration or keyword.
	Type  string `json:"type"`
	Value string `json:"value"`
}

// NumberedField is the attribute that Tempo selects, and groups by, only where it is a number.
const NumberedField = "span.http.status_code"

// TagValues lists the values seen around a range for a field written as in TraceQL, sorted. Tempo cuts a long
// list without saying so.
func (c *Client) TagValues(ctx context.Context, tag string, window timespec.Range) ([]TagValue, error) {
	segment, err := egress.Segment(tag)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Values []TagValue `json:"tagValues"`
	}
	if c.http.IsShut() {
		reply.Values, err = c.searchValues(ctx, tag, window)
	} else {
		err = c.getJSON(ctx, "/api/v2/search/tag/"+segment+"/values", bounds(window), &reply)
	}
	if err != nil {
		return nil, err
	}
	pass := c.http.Masker().Begin(ctx)
	for i, value := range reply.Values {
		reply.Values[i] = TagValue{Type: pass.Text(value.Type), Value: pass.Value(tag, value.Value)}
	}
	slices.SortFunc(reply.Values, compareValues)
	return slices.Compact(reply.Values), pass.Err()
}
