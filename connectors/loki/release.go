package loki

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

// This file makes a Loki before 3.1 answer as a later one does.

const (
	// releaseLife is how long an upgrade of Loki can go unnoticed.
	releaseLife   = 10 * time.Minute
	lookupsAtOnce = 4
	// noStreams is a selector that matches nothing.
	noStreams = `{spanglass_check="none"}`
)

var (
	anyVersion = regexp.MustCompile(`^(?:release-|v)?\d+\.\d+\.`)
	before31   = regexp.MustCompile(`^(?:release-|v)?(?:[12]\.\d+|3\.0)\.`)
	before30   = regexp.MustCompile(`^(?:release-|v)?[12]\.\d+\.`)
	version30  = regexp.MustCompile(`^(?:release-|v)?3\.0\.`)
)

// release is the version that Loki last gave, which may be empty or the name of a build.
type release struct {
	version string
	asked   time.Time
}

func (c *Client) release(ctx context.Context) string {
	if known := c.known.Load(); known != nil && time.Since(known.asked) < releaseLife {
		return known.version
	}
	version := c.version(ctx)
	if ctx.Err() == nil {
		c.known.Store(&release{version, time.Now()})
	}
	return version
}

// GuessField is the metadata in which Loki stores its guess at a line's level. Entries always have
// it as logdata.DetectedLevel, but a query must use this name.
func (c *Client) GuessField(ctx context.Context) string {
	if version30.MatchString(c.release(ctx)) {
		return oldGuessField
	}
	return logdata.DetectedLevel
}

// oldGuessField would pass for what a line says of itself. Loki 3.0 calls {"level":"info"} debug there.
const oldGuessField = "level"

// mendFields renames the guess of Loki 3.0, and takes out the metadata and parsed fields that it
// repeats among a stream's labels.
func (c *Client) mendFields(ctx context.Context, entries []logdata.Entry) {
	isGuess := func(field logdata.Field) bool { return field.Name == oldGuessField }
	mayBeOf30 := func(entry logdata.Entry) bool {
		return len(entry.Metadata)+len(entry.Parsed) > 0 && entry.Metadata.Get(logdata.DetectedLevel) == "" &&
			(slices.ContainsFunc(entry.Metadata, isGuess) || slices.ContainsFunc(entry.Labels, repeatsOf(entry)))
	}
	if !slices.ContainsFunc(entries, mayBeOf30) || c.GuessField(ctx) != oldGuessField {
		return
	}
	for i, entry := range entries {
		if slices.ContainsFunc(entry.Labels, repeatsOf(entry)) {
			entries[i].Labels = slices.DeleteFunc(slices.Clone(entry.Labels), repeatsOf(entry))
		}
		if at := slices.IndexFunc(entry.Metadata, isGuess); at >= 0 && entry.Metadata.Get(logdata.DetectedLevel) == "" {
			entry.Metadata[at].Name = logdata.DetectedLevel
			slices.SortFunc(entry.Metadata, func(a, b logdata.Field) int { return cmp.Compare(a.Name, b.Name) })
		}
	}
}

func repeatsOf(entry logdata.Entry) func(label logdata.Field) bool {
	return func(label logdata.Field) bool {
		return label.Value != "" && (entry.Metadata.Get(label.Name) == label.Value || entry.Parsed.Get(label.Name) == label.Value)
	}
}

// listsAllLabels reports whether /labels ignores its selector. The window must have streams.
func (c *Client) listsAllLabels(ctx context.Context, window timespec.Range) bool {
	if version := c.release(ctx); anyVersion.MatchString(version) {
		return before31.MatchString(version)
	}
	params := bounds(window)
	params.Set("query", noStreams)
	var names []string
	_, err := ask(ctx, c, "/labels", params, &names)
	return err == nil && len(names) > 0
}

// labelsOfStreams returns those of some labels that the streams of a selector have.
func (c *Client) labelsOfStreams(ctx context.Context, labels []string, selector string, window timespec.Range) ([]string, error) {
	if canListStreams(selector, window) {
		if streams, _, err := c.Series(ctx, []string{selector}, window); !errors.Is(err, errNoRoute) {
			return slices.DeleteFunc(labels, func(label string) bool {
				return !slices.ContainsFunc(streams, func(stream map[string]string) bool { return stream[label] != "" })
			}), err
		}
	}
	values, err := c.valuesOfEach(ctx, labels, selector, window)
	return slices.DeleteFunc(labels, func(label string) bool { return len(values[label]) == 0 }), err
}

// valuesOfStreams is ActiveValues without index/volume.
func (c *Client) valuesOfStreams(
	ctx context.Context, label, selector string, window timespec.Range,
) (values []string, complete bool, err error) {
	var warnings []string
	if !canListStreams(selector, window) {
		values, warnings, err = c.LabelValues(ctx, label, selector, window)
		return values, err == nil && len(warnings) == 0, err
	}
	streams, warnings, err := c.Series(ctx, []string{selector}, window)
	for _, stream := range streams {
		values = append(values, stream[label])
	}
	slices.Sort(values)
	return slices.Compact(values), err == nil && len(warnings) == 0, err
}

// canListStreams is true of a selector that names a value. The streams of a whole fleet could be
// more than Loki can send.
func canListStreams(selector string, window timespec.Range) bool {
	outline, _ := logql.Inspect(selector)
	return window.Length() <= maxScanLength && len(outline.Scans) == 1 &&
		slices.ContainsFunc(outline.Scans[0].Matchers, func(m logql.Matcher) bool { return m.Operator == "=" && m.Value != "" })
}

// valuesOfEach lists the values of several labels among the streams of a selector.
func (c *Client) valuesOfEach(
	ctx context.Context, labels []string, selector string, window timespec.Range,
) (map[string][]string, error) {
	labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !logql.IsName(label) })
	values := map[string][]string{}
	for i, outcome := range fanout.Map(ctx, lookupsAtOnce, labels, func(ctx context.Context, label string) ([]string, error) {
		found, _, err := c.LabelValues(ctx, label, selector, window)
		return found, err
	}) {
		if outcome.Err != nil {
			return nil, outcome.Err
		}
		values[labels[i]] = outcome.Value
	}
	return values, nil
}
