package droprules

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/query/drop"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	mostSamples, mostErrorSamples, mostServices = 5, 2, 10
	longestSample                               = 300
)

// losses are what a rule would have dropped in one window.
type losses struct {
	Start       time.Time       `json:"start"`
	End         time.Time       `json:"end"`
	Lines       int             `json:"lines"`
	Bytes       int             `json:"bytes" jsonschema:"Of the lines' text, without metadata or compression"`
	BytesPerDay int             `json:"bytes_per_day" jsonschema:"At the window's rate"`
	Share       *float64        `json:"share,omitempty" jsonschema:"Of the bytes of all logs in the window"`
	ErrorLines  int             `json:"error_lines" jsonschema:"Those of level error or fatal"`
	Services    []serviceImpact `json:"services,omitempty" jsonschema:"The ten that lose the most lines"`
	Samples     []sample        `json:"samples" jsonschema:"The newest lines, errors first"`
}

type serviceImpact struct {
	Name  string `json:"name"`
	Lines int    `json:"lines"`
}

type sample struct {
	Time    time.Time `json:"time"`
	Service string    `json:"service,omitempty"`
	Level   string    `json:"level,omitempty"`
	Line    string    `json:"line"`
}

// A survey measures one rule over one window.
type survey struct {
	call   *tool.Call
	window timespec.Range
	query  filter.LogQuery
	schema filter.LogSchema
	levels logline.LevelReader
	found  losses
	// isPartial says that Loki may have left lines out of the counts.
	isPartial bool
}

// count finds the lines, bytes and errors.
func count(
	ctx context.Context, call *tool.Call, filters drop.Filters, window timespec.Range,
) (*survey, error) {
	naming, err := call.Insight().LogConventions(ctx, window)
	if err != nil {
		return nil, err
	}
	s := &survey{
		call: call, window: window, found: losses{Start: window.Start, End: window.End},
		schema: filter.LogSchema{Labels: naming.Labels, Service: cmp.Or(cmp.Or(naming.ServiceLabels...), "service_name")},
	}
	if s.query, err = filters.LogQL(naming.Labels); err != nil {
		return nil, err
	}
	if s.levels, err = call.Insight().LevelReader(ctx, window); err != nil {
		return nil, err
	}
	err = call.Insight().SideBySide(ctx,
		insight.Part{Required: true, Run: s.countLines},
		insight.Part{Required: true, Run: func(ctx context.Context) (err error) {
			s.found.Bytes, s.isPartial, err = s.bytesOf(ctx, s.query)
			return err
		}},
	)
	if err != nil {
		return nil, err
	}
	s.found.BytesPerDay = int(math.Round(float64(s.found.Bytes) * 24 / window.Length().Hours()))
	return s, nil
}

// details find what a plan can do without.
func (s *survey) details() []insight.Part {
	return []insight.Part{
		{Name: "the share of all logs", Run: s.findShare},
		{Name: "the services", Run: s.findServices},
		{Name: "the samples", Run: s.findSamples},
	}
}

func (s *survey) tally(query filter.LogQuery, measure loki.Measure, by ...string) loki.Tally {
	return loki.Tally{Query: query.String(), Measure: measure, By: by, Window: s.window}
}

func (s *survey) countLines(ctx context.Context) error {
	totals, err := s.levels.Totals(ctx, s.call.Access().Loki(), s.tally(s.query, loki.LineCount))
	for _, total := range totals {
		s.found.Lines += int(total.Value)
		if level, _ := s.levels.Level(total.Labels); isError(level) {
			s.found.ErrorLines += int(total.Value)
		}
	}
	return err
}

func isError(level string) bool { return level == "error" || level == "fatal" }

func (s *survey) bytesOf(ctx context.Context, query filter.LogQuery) (bytes int, warned bool, err error) {
	totals, warnings, err := s.call.Access().Loki().Totals(ctx, s.tally(query, loki.LineBytes))
	s.call.PassOn(warnings)
	for _, total := range totals {
		bytes += int(total.Value)
	}
	return bytes, len(warnings) > 0, err
}

func (s *survey) findShare(ctx context.Context) error {
	if s.found.Bytes == 0 {
		s.found.Share = new(0.0)
		return nil
	}
	everything, err := filter.Pipeline{}.LogQL(s.schema)
	if err != nil {
		return err
	}
	all, _, err := s.bytesOf(ctx, everything)
	if err == nil {
		s.found.Share = new(float64(s.found.Bytes) / float64(max(all, s.found.Bytes)))
	}
	return err
}

func (s *survey) findServices(ctx context.Context) error {
	if s.found.Lines == 0 {
		return nil
	}
	totals, _, err := s.call.Access().Loki().Totals(ctx, s.tally(s.query, loki.LineCount, s.schema.Service))
	var services []serviceImpact
	for _, total := range totals {
		services = append(services, serviceImpact{cmp.Or(total.Labels[s.schema.Service], conventions.UnknownService), int(total.Value)})
	}
	slices.SortFunc(services, func(a, b serviceImpact) int { return cmp.Or(b.Lines-a.Lines, cmp.Compare(a.Name, b.Name)) })
	s.found.Services = services[:min(len(services), mostServices)]
	return err
}

func (s *survey) findSamples(ctx context.Context) (err error) {
	if s.found.Lines == 0 {
		return nil
	}
	var failures []sample
	if s.found.ErrorLines > 0 {
		// The stages let a few other lines through.
		narrowed := s.query.String() + logline.NarrowToLevels([]string{"error", "fatal"}, s.levels.Stored(), s.levels.OwnField)
		if failures, err = s.newest(ctx, s.window, narrowed, 10*mostErrorSamples); err != nil {
			return err
		}
		failures = slices.DeleteFunc(failures, func(one sample) bool { return !isError(one.Level) })
		failures = failures[:min(len(failures), mostErrorSamples)]
	}
	others, err := s.newest(ctx, s.window, s.query.String(), mostSamples)
	others = slices.DeleteFunc(others, func(one sample) bool { return slices.Contains(failures, one) })
	s.found.Samples = slices.Concat(failures, others[:min(len(others), mostSamples-len(failures))])
	return err
}

func (s *survey) newest(ctx context.Context, window timespec.Range, query string, limit int) (samples []sample, err error) {
	page, err := s.call.Access().Loki().Logs(ctx, loki.LogQuery{Query: query, Window: window, Limit: limit})
	if err != nil {
		return nil, err
	}
	for _, entry := range page.Entries {
		samples = append(samples, sample{
			Time: entry.Time(), Service: entry.Labels.Get(s.schema.Service), Level: logline.Level(s.call.Insight().WithLevel(entry), entry.Body()),
			Line: brief.Clip(strings.TrimRight(entry.Line, "\n"), longestSample),
		})
	}
	return samples, nil
}
