package records

import (
	"cmp"
	"context"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/timespec"
)

// Logs is a pipeline that is ready to run on an instance's Loki.
type Logs struct {
	reader   *insight.Reader
	window   timespec.Range
	pipeline filter.Pipeline
	schema   filter.LogSchema
	// isLabel has the schema's labels, for what is asked of every field of every line.
	isLabel map[string]bool
	// sample holds the newest lines of the streams that the pipeline reads.
	sample []logdata.Entry
	// explained says that the call already has a hint on why nothing can match.
	explained bool
}

// PrepareLogs finds out where the logs keep the fields that a pipeline names.
func PrepareLogs(
	ctx context.Context, reader *insight.Reader, pipeline filter.Pipeline, window timespec.Range,
) (*Logs, error) {
	// What Loki cannot express is refused before it is asked anything.
	if _, err := pipeline.LogQL(filter.LogSchema{}); err != nil {
		return nil, err
	}
	conventions, err := reader.LogConventions(ctx, window)
	if err != nil {
		return nil, err
	}
	logs := &Logs{
		reader: reader, window: window, pipeline: pipeline,
		schema: filter.LogSchema{Labels: conventions.Labels, Texts: logline.Texts()}, isLabel: map[string]bool{},
	}
	for _, label := range conventions.Labels {
		logs.isLabel[label] = true
	}
	if len(conventions.ServiceLabels) > 0 {
		logs.schema.Service = conventions.ServiceLabels[0]
	}
	if service := filter.ServiceOf(pipeline.Terms()); service != "" {
		label, err := reader.LogServiceLabel(ctx, service, window)
		if err != nil {
			return nil, err
		}
		logs.schema.Service, logs.explained = cmp.Or(label, logs.schema.Service), label == ""
	}
	return logs, logs.locateFields(ctx)
}

// Selector chooses the streams that the pipeline reads.
func (l *Logs) Selector() string {
	query, _ := l.pipeline.LogQL(l.schema) // PrepareLogs has seen it pass
	return query.Selector
}

// Field is how a pipeline names a label, a piece of metadata or a parsed value.
func (l *Logs) Field(name string) filter.Field {
	named := []filter.Kind{filter.ServiceName, filter.SeverityNumber, filter.TraceID, filter.SpanID}
	stored := filter.LogSchema{Service: l.schema.Service} // without the fields that a query makes
	for _, kind := range named {
		if field := (filter.Field{Kind: kind}); stored.Names(field)[0] == name {
			return field
		}
	}
	switch {
	case name == "severity_text":
		return filter.Field{Kind: filter.SeverityText}
	case l.isLabel[name]:
		return filter.Field{Kind: filter.Resource, Key: name}
	}
	return filter.Field{Kind: filter.Attribute, Key: name}
}

// Page returns up to limit of the newest lines, from after a position if that is not zero.
func (l *Logs) Page(ctx context.Context, after loki.Position, limit int) (*loki.Page, error) {
	written, err := l.pipeline.LogQL(l.schema)
	if err != nil {
		return nil, err
	}
	query := loki.LogQuery{Query: written.String(), Window: l.window, Limit: limit, After: after}
	l.reader.Ran(query.Query)
	page, err := l.reader.Loki().Logs(ctx, query)
	if err != nil {
		return nil, err
	}
	l.reader.PassOn(page.Warnings)
	if query.After.UnixNano == 0 {
		l.review(ctx, len(page.Entries) == 0)
	}
	return page, nil
}

// Table computes the pipeline's summary. A level keeps the spelling that its lines have, unless some
// level has several.
func (l *Logs) Table(ctx context.Context) (Table, error) {
	table, err := l.table(ctx)
	if err == nil && filter.SpellsALevelTwice(table.groupsOf(filter.SeverityText)) {
		l.schema.OneSpelling = true
		table, err = l.table(ctx)
	}
	if err == nil {
		l.review(ctx, table.empty)
	}
	return table, err
}

func (l *Logs) table(ctx context.Context) (Table, error) {
	return tabulate(ctx, l.reader, *l.pipeline.Summary, l.window, source{
		write: func(over time.Duration) (filter.Figures, error) {
			return l.pipeline.LogQLFigures(l.schema, over)
		},
		run:   l.metrics,
		group: func(labels map[string]string, name string, _ filter.Field) string { return labels[name] },
	})
}

func (l *Logs) metrics(ctx context.Context, query string, over stretch) (found answer, err error) {
	var warnings []string
	if over.step == 0 {
		found.series, warnings, err = l.reader.Loki().MetricsAt(ctx, query, over.End)
	} else {
		ends := timespec.Range{Start: over.Start.Add(over.step), End: over.End}
		found.series, warnings, err = l.reader.Loki().Metrics(ctx, query, ends, over.step)
	}
	l.reader.PassOn(warnings)
	return found, err
}

func (l *Logs) newest(ctx context.Context, query string, limit int) ([]logdata.Entry, error) {
	page, err := l.reader.Loki().Logs(ctx, loki.LogQuery{Query: query, Window: l.window, Limit: limit, MostRequests: 1})
	if err != nil {
		return nil, err
	}
	return page.Entries, nil
}

// ServiceOf returns the service of a line.
func (l *Logs) ServiceOf(entry logdata.Entry) string {
	return entry.Labels.Get(l.schema.Names(filter.Field{Kind: filter.ServiceName})[0])
}
