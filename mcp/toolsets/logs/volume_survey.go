package logs

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

// keySeparator joins a group's values. The connector has removed control characters from them.
const keySeparator = "\x00"

// A survey adds up logs by group.
type survey struct {
	reader *insight.Reader
	naming conventions.Streams
	window timespec.Range
	// groupBy is empty for the service.
	groupBy []string
	// scans outline the caller's query, if there is one.
	scans  []logql.Scan
	slices []logSlice
}

// A logSlice is lines that one query can select and group. LogQL has no selector for all of them.
type logSlice struct {
	query string
	by    []string
}

func planSurvey(ctx context.Context, reader *insight.Reader, in logVolumeIn) (s survey, err error) {
	s = survey{reader: reader, window: in.Range()}
	if s.naming, err = reader.LogConventions(ctx, s.window); err != nil {
		return s, err
	}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for name := range strings.FieldsFuncSeq(strings.Join(in.GroupBy, ","), isSeparator) {
		s.groupBy = append(s.groupBy, logql.FieldName(name))
	}
	if slices.Equal(s.groupBy, []string{"service"}) && !slices.Contains(s.naming.Labels, "service") {
		s.groupBy = nil
	}
	query, services := strings.TrimSpace(in.Query), s.naming.ServiceLabels
	if len(services) == 0 && len(s.naming.Labels) > 0 && (query == "" || s.groupBy == nil) {
		return s, fault.New(fault.Unsupported, "no label of these logs is known to name the service").
			WithHint("Give both query and group_by. %s", nearOrAll("", s.naming.Labels, "The labels are"))
	}
	if query == "" {
		return s, s.sliceAll(ctx)
	}
	outline, err := logql.Inspect(query)
	if err != nil {
		return s, err
	}
	if outline.Metric || len(outline.Scans) != 1 {
		return s, fault.Invalid(`query must select lines, as {service_name="payments"} |= "retry" does: this tool adds them up`)
	}
	if strings.Contains(query, "#") {
		query += "\n" // which ends a comment
	}
	s.scans, s.slices = outline.Scans, []logSlice{s.slice(query, services)}
	return s, nil
}

func (s *survey) slice(query string, services []string) logSlice {
	if s.groupBy != nil {
		return logSlice{query, s.groupBy}
	}
	return logSlice{query, services}
}

// sliceAll takes each stream once, by the best of the service labels that it has.
func (s *survey) sliceAll(ctx context.Context) error {
	for i, part := range insight.Partition(s.naming) {
		if i > 0 {
			labels, _, err := s.reader.Loki().Labels(ctx, part.Selector, s.window)
			if err != nil {
				return err
			}
			if len(labels) == 0 {
				continue
			}
		}
		s.slices = append(s.slices, s.slice(part.Selector, []string{part.ServiceLabel}))
	}
	// Loki 3 gives every stream a service_name.
	if len(s.slices) > 0 && !slices.Contains(s.naming.ServiceLabels, conventions.LokiServiceLabel) {
		s.reader.Warn("Only streams that have the label %s are counted.", strings.Join(s.naming.ServiceLabels, " or "))
	}
	return nil
}

func (s survey) serviceLabels() string {
	var labels []string
	for _, slice := range s.slices {
		for _, label := range slice.by {
			if s.groupBy == nil && !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
	}
	return strings.Join(labels, " or ")
}

// String writes the queries for the bytes as one.
func (s survey) String() string {
	queries := make([]string, len(s.slices))
	for i, slice := range s.slices {
		queries[i] = loki.Tally{Query: slice.query, Measure: loki.LineBytes, By: slice.by, Window: s.window}.String()
	}
	return strings.Join(queries, " or ")
}

func (s survey) key(slice logSlice, labels fields) string {
	values := make([]string, len(slice.by))
	for i, name := range slice.by {
		values[i] = labels[name]
	}
	if s.groupBy == nil {
		named := slices.DeleteFunc(values, func(value string) bool { return value == conventions.UnknownService })
		return cmp.Or(cmp.Or(named...), conventions.UnknownService)
	}
	return strings.Join(values, keySeparator)
}

func (s survey) describe(key string) (service string, labels fields) {
	if s.groupBy == nil {
		return key, nil
	}
	labels = fields{}
	for i, value := range strings.SplitN(key, keySeparator, len(s.groupBy)) {
		if value != "" {
			labels[s.groupBy[i]] = value
		}
	}
	return "", labels
}

// into returns work that sets sums to the totals by group, if it can read them all.
func (s survey) into(sums *map[string]float64, measure loki.Measure, window timespec.Range) func(context.Context) error {
	return func(ctx context.Context) error {
		found := map[string]float64{}
		for _, slice := range s.slices {
			tally := loki.Tally{Query: slice.query, Measure: measure, By: slice.by, Window: window}
			totals, warnings, err := s.reader.Loki().Totals(ctx, tally)
			if err != nil {
				return err
			}
			s.reader.PassOn(warnings)
			for _, total := range totals {
				found[s.key(slice, total.Labels)] += total.Value
			}
		}
		*sums = found
		return nil
	}
}

// levels returns the bytes by level of the groups shown, or warns and returns none.
func (s survey) levels(ctx context.Context, shown []string, narrow bool) map[string]map[string]float64 {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	reader, err := s.reader.LevelReader(ctx, s.window)
	if err != nil {
		s.reader.Missed(insight.Gap{What: "the levels", Err: err})
		return nil
	}
	found := map[string]map[string]float64{}
	for _, slice := range s.slices {
		tally := loki.Tally{Query: slice.query, Measure: loki.LineBytes, By: slice.by, Window: s.window}
		if narrow { // or levels would multiply the groups past Loki's limit on series
			tally.Query += s.only(slice, shown)
		}
		totals, err := reader.Totals(ctx, s.reader.Loki(), tally)
		if err != nil {
			s.reader.Missed(insight.Gap{What: "the levels", Err: err})
			return nil
		}
		for _, total := range totals {
			key := s.key(slice, total.Labels)
			if found[key] == nil {
				found[key] = map[string]float64{}
			}
			level, _ := reader.Level(total.Labels)
			found[key][cmp.Or(level, noLevel)] += total.Value
		}
	}
	return found
}

// only writes a stage that keeps at least the given groups.
func (s survey) only(slice logSlice, keys []string) string {
	var values []string
	if s.groupBy == nil && len(slice.by) > 1 {
		values = append(values, "", conventions.UnknownService) // a later label may name the service
	}
	for _, key := range keys {
		first, _, _ := strings.Cut(key, keySeparator)
		values = append(values, regexp.QuoteMeta(first))
	}
	return " | " + logql.Matcher{Name: slice.by[0], Operator: "=~", Value: "^(?:" + strings.Join(distinct(values), "|") + ")$"}.String()
}
