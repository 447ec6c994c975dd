package incident

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

// logSource is how to ask for the logs of all services. It has no query if there are none.
type logSource struct {
	conventions.Streams
	query string
}

func (q *inquiry) findStreams(ctx context.Context) (source logSource, err error) {
	source.Streams, err = q.reader.LogConventions(ctx, q.Window)
	switch {
	case err != nil || len(source.Labels) == 0:
	case len(source.ServiceLabels) == 0:
		err = fault.New(fault.Unsupported, "no label is known to name the service; an admin can choose one on the Conventions page")
	case q.Env == "":
		source.query = logql.Selector(logql.Matcher{Name: source.ServiceLabels[0], Operator: "!="})
	default:
		var streams insight.LogStreams
		streams, err = q.reader.LogStreams(ctx, "", q.Env, q.Window)
		source.query = streams.Query
	}
	return source, err
}

// readLogs takes the parts of a period that has gaps.
func (q *inquiry) readLogs(ctx context.Context, period *rootcause.Period, parts []timespec.Range) error {
	source, err := q.streams.get(ctx, q.findStreams)
	if err != nil || source.query == "" {
		return err
	}
	var stretches []sample.Stretch
	if len(parts) > 1 {
		stretches, err = sample.EndsOf(ctx, q.reader, source.query, parts)
	} else {
		stretches, err = sample.CoverLines(ctx, q.reader, source.query, period.Range)
	}
	for _, read := range stretches {
		if err := q.addLines(ctx, period, source, read.Entries); err != nil {
			return err
		}
		period.TroubleLines = joined(period.TroubleLines, read.Range)
		if !read.OnlyTrouble {
			period.AllLines = joined(period.AllLines, read.Range)
		}
	}
	return err
}

// joined adds a stretch, to the last one if it ends where that starts.
func joined(stretches []timespec.Range, next timespec.Range) []timespec.Range {
	if last := len(stretches) - 1; last >= 0 && stretches[last].Start.Equal(next.End) {
		stretches[last].Start = next.Start
		return stretches
	}
	return append(stretches, next)
}

func (q *inquiry) addLines(
	ctx context.Context, period *rootcause.Period, source logSource, entries []logdata.Entry,
) error {
	names := map[string]string{}
	var body logdata.Body
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := source.ServiceOf(entry.Labels.Get)
		if name == "" {
			continue
		}
		body = entry.BodyIn(body.Fields)
		stored := func(name string) string { return cmp.Or(entry.Labels.Get(name), entry.Metadata.Get(name)) }
		service := conventions.WithoutNamespace(name)
		if names[service] == "" {
			names[service] = name
			if at := slices.IndexFunc(source.EnvLabels, func(label string) bool { return stored(label) != "" }); at >= 0 {
				q.sawEnv(stored(source.EnvLabels[at]))
			}
		}
		period.Lines = append(period.Lines, rootcause.Line{
			Time: entry.UnixNano, Service: service, Level: levelOf(q.reader.WithLevel(entry), body),
			Message: logline.Message(entry, body), Text: entry.Line, TraceID: logline.TraceID(entry, body), SpanID: logline.SpanID(entry, body),
			Place: placeIn(conventions.Logs, stored),
		})
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for service, name := range names {
		q.logNames[service] = name
	}
	return nil
}

// levelOf takes a request that failed for an error, as access logs have no level, or always info.
func levelOf(entry logdata.Entry, body logdata.Body) string {
	level := logline.Level(entry, body)
	if (level == "" || level == "info") && logline.TellsOfFailedRequest(entry.Line) {
		return "error"
	}
	return level
}
