package insight

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/timespec"
)

const shapeLines = 100

// LogShape is how some streams write their lines, as far as a sample of the newest shows.
type LogShape struct {
	// Sampled is the number of lines read.
	Sampled int
	// Formats are among json, logfmt and text.
	Formats []string
	// Levels are those that the lines state.
	Levels []string
	// StoredLevels are the labels and metadata that hold a level, and BodyLevels the fields inside the lines.
	StoredLevels, BodyLevels []string

	env logEnv
}

// LogShape samples the lines of a stream selector.
func (r *Reader) LogShape(ctx context.Context, selector string, window timespec.Range) (LogShape, error) {
	return Discover(ctx, r, Logs, "shape of "+selector, window,
		func(ctx context.Context, window timespec.Range) (LogShape, bool, error) {
			page, err := r.Loki().Logs(ctx, loki.LogQuery{Query: selector, Window: window, Limit: shapeLines, MostRequests: 1})
			if err != nil {
				return LogShape{}, false, err
			}
			return r.shapeOf(page.Entries), len(page.Entries) > 0, nil
		})
}

func (r *Reader) shapeOf(entries []logdata.Entry) LogShape {
	shape := LogShape{Sampled: len(entries)}
	levelFields := func(fields []logdata.Field) (names []string) {
		for _, field := range fields {
			if logline.FieldLevel(field) != "" || field.Name == r.Overrides.LogLevelField {
				names = append(names, field.Name)
			}
		}
		return names
	}
	for _, entry := range entries {
		body := entry.Body()
		shape.Formats = append(shape.Formats, cmp.Or(body.Parser, "text"))
		shape.Levels = append(shape.Levels, logline.Level(r.WithLevel(entry), body))
		shape.StoredLevels = append(shape.StoredLevels, levelFields(slices.Concat(entry.Metadata, entry.Labels))...)
		shape.BodyLevels = append(shape.BodyLevels, levelFields(body.Fields)...)
		shape.env.add(conventions.Environment.Or(r.Overrides.LogEnvLabel, conventions.Logs), entry.Metadata, "")
		// The parser's errors would make a count fail, and lines in another format have no such field anyway.
		shape.env.add(conventions.Environment.Or(r.Overrides.LogEnvLabel, conventions.Logs), body.Fields, " | "+body.Parser+" | drop __error__, __error_details__")
	}
	for _, names := range []*[]string{&shape.Formats, &shape.Levels, &shape.StoredLevels, &shape.BodyLevels, &shape.env.known} {
		*names = sortedSet(*names)
		for i, name := range *names {
			(*names)[i] = strings.Clone(name) // or the cache would keep its whole line
		}
	}
	return shape
}

// add settles on the first field that names an environment, and gathers its values.
func (w *logEnv) add(candidates []string, fields []logdata.Field, parse string) {
	for _, field := range fields {
		if w.names == nil && field.Value != "" && slices.Contains(candidates, field.Name) {
			w.names, w.parse = []string{strings.Clone(field.Name)}, parse
		}
		if slices.Contains(w.names, field.Name) && parse == w.parse {
			w.known = append(w.known, field.Value)
		}
	}
}

// WithLevel returns the entry with the level from the field that an admin chose, where Entry.Level looks first.
func (r *Reader) WithLevel(entry logdata.Entry) logdata.Entry {
	own := r.Overrides.LogLevelField
	if own == "" {
		return entry
	}
	for _, field := range slices.Concat(entry.Metadata, entry.Body().Fields, entry.Labels) {
		if level := logdata.ParseLevel(field.Value); field.Name == own && level != "" {
			entry.Metadata = slices.Concat(logdata.Fields{{Name: "_l", Value: level}}, entry.Metadata)
			slices.SortStableFunc(entry.Metadata, func(a, b logdata.Field) int { return cmp.Compare(a.Name, b.Name) })
			break
		}
	}
	return entry
}

// LevelReader has Loki read the levels of lines.
func (r *Reader) LevelReader(ctx context.Context, window timespec.Range) (logline.LevelReader, error) {
	naming, err := r.LogConventions(ctx, window)
	if err != nil {
		return logline.LevelReader{}, err
	}
	return logline.LevelReader{Labels: naming.Labels, OwnField: r.Overrides.LogLevelField, Guess: r.Loki().GuessField(ctx)}, nil
}

// NarrowToLevels writes stages that keep a selector's lines of the given levels, and a few others. The caller
// checks each line's level, after WithLevel.
func (r *Reader) NarrowToLevels(shape LogShape, levels []string) string {
	// A sample can miss the few streams or lines that use another field, so the usual ones are always read.
	stored := slices.Concat(conventions.Level.In(conventions.Logs), conventions.LevelNumber.In(conventions.Logs),
		[]string{r.Overrides.LogLevelField}, shape.StoredLevels)
	return logline.NarrowToLevels(levels, sortedSet(stored), r.Overrides.LogLevelField)
}
