package records

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/filter"
)

const sampleLines = 200

// locateFields reads a sample, since only the lines themselves show what is metadata and what is
// inside them.
func (l *Logs) locateFields(ctx context.Context) error {
	fields := slices.DeleteFunc(l.pipeline.Fields(), func(field filter.Field) bool {
		return field.Kind == filter.Body || field.IsService()
	})
	if len(fields) == 0 && !l.pipeline.Parses() {
		return nil
	}
	// A key that is a label of some streams can be metadata of others, so only the service narrows
	// the sample.
	terms := l.pipeline.Terms()
	isService := func(i int) bool { return terms[i].Leaves()[0].Field.IsService() }
	streams, err := l.pipeline.Keeping(isService).LogQL(l.schema)
	if err != nil {
		return err
	}
	if l.sample, err = l.newest(ctx, streams.Selector, sampleLines); err != nil {
		return err
	}
	for _, entry := range l.sample {
		for _, field := range entry.Metadata {
			l.schema.Metadata = append(l.schema.Metadata, field.Name)
		}
	}
	l.schema.Metadata, l.schema.Readers = distinct(l.schema.Metadata), map[filter.Kind]string{}
	// Entries have Loki's guess under one name, whatever it is stored as.
	if slices.Contains(l.schema.Metadata, logdata.DetectedLevel) {
		l.schema.Metadata = distinct(append(l.schema.Metadata, l.reader.Loki().GuessField(ctx)))
	}
	l.parseWhereNeeded(fields)
	uses := func(kinds ...filter.Kind) bool {
		return slices.ContainsFunc(fields, func(field filter.Field) bool { return slices.Contains(kinds, field.Kind) })
	}
	if uses(filter.TraceID) {
		if l.schema.TraceIDs, err = l.locateID(ctx, filter.TraceID, logline.TraceIDReader()); err != nil {
			return err
		}
	}
	if uses(filter.SpanID) {
		if l.schema.SpanIDs, err = l.locateID(ctx, filter.SpanID, logline.SpanIDReader()); err != nil {
			return err
		}
	}
	if uses(filter.SeverityText, filter.SeverityNumber) {
		return l.locateLevel(ctx)
	}
	return nil
}

// locateID has Loki read an id in all its forms, unless every line that may have one has it as
// OpenTelemetry stores it. It returns the fields that hold it.
func (l *Logs) locateID(ctx context.Context, kind filter.Kind, reader logline.IDReader) ([]string, error) {
	usual := l.schema.Names(filter.Field{Kind: kind})[0]
	stored := reader.Among(distinct(slices.Concat(l.schema.Metadata, l.schema.Labels, []string{usual})))
	isOdd := func(entry logdata.Entry) bool { return reader.Of(entry) != entry.Metadata.Get(usual) }
	if len(stored) == 1 && !slices.ContainsFunc(l.sample, isOdd) {
		others, err := l.newest(ctx, l.Selector()+reader.Mentions()+" | "+usual+`=""`, 1)
		if len(others) == 0 {
			return stored, err
		}
	}
	stages, read := reader.Parse(stored)
	l.schema.Readers[kind] = strings.TrimSpace(stages)
	return []string{read}, nil
}

// locateLevel has Loki read levels from the text only if some line has none in its metadata, as that is slow.
func (l *Logs) locateLevel(ctx context.Context) error {
	reader, err := l.reader.LevelReader(ctx, l.window)
	if err != nil {
		return err
	}
	// What was said of a line comes before what was said of its whole stream.
	var ofLine, ofStream []string
	for _, name := range append([]string{reader.OwnField}, reader.Stored()...) {
		switch {
		case name == "" || name == "severity_number" || slices.Contains(ofLine, name):
		case slices.Contains(l.schema.Metadata, name) || name == "severity_text" || name == reader.OwnField:
			ofLine = append(ofLine, name)
		case slices.Contains(l.schema.Labels, name):
			ofStream = append(ofStream, name)
		}
	}
	l.schema.Levels = ofLine
	lacking := l.Selector() + " | " + strings.Join(ofLine, `="" | `) + `=""`
	unlevelled, err := l.newest(ctx, lacking, 1)
	if len(unlevelled) > 0 {
		stage, read := reader.Parse()
		l.schema.Levels = slices.Concat(ofLine, read[:1], ofStream, read[1:])
		l.schema.Readers[filter.SeverityText] = strings.TrimSpace(stage)
	}
	return err
}

// parseWhereNeeded starts a pipeline that has no parser with those that its attributes turn out to
// need.
func (l *Logs) parseWhereNeeded(fields []filter.Field) {
	if l.pipeline.Parses() {
		return
	}
	var parsers []string
	for _, entry := range l.sample {
		body := entry.Body()
		for _, field := range fields {
			if field.Kind != filter.Attribute && field.Kind != filter.Anywhere {
				continue
			}
			names := l.schema.Names(field)
			isNamed := func(held logdata.Field) bool { return slices.Contains(names, held.Name) }
			stored := slices.Concat(entry.Labels, entry.Metadata)
			if slices.ContainsFunc(body.Fields, isNamed) && !slices.ContainsFunc(stored, isNamed) {
				parsers = append(parsers, body.Parser)
				// The line must be read, so the key cannot select streams even if some have it as a label.
				labels := slices.DeleteFunc(slices.Clone(names), l.isNoLabel)
				l.schema.Metadata = distinct(append(l.schema.Metadata, labels...))
			}
		}
	}
	var stages []filter.Stage
	for _, parser := range distinct(parsers) {
		parse := &filter.Parse{Parser: parser, From: filter.Field{Kind: filter.Body}}
		stages = append(stages, filter.Stage{Parse: parse})
	}
	l.pipeline.Stages = append(stages, l.pipeline.Stages...)
}

func (l *Logs) isNoLabel(name string) bool { return !l.isLabel[name] }

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
