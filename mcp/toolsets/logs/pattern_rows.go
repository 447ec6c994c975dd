package logs

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/insight/sample"
	"example.com/spanglass/internal/analysis/cohort"
	"example.com/spanglass/internal/analysis/pattern"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/logdata"
)

const (
	patternBytes = 300
	// mostWriters keeps a line that a whole fleet writes from costing more than its pattern.
	mostWriters = 5
)

// minePatterns mines both windows together, so that they share their templates. scale is their ratio in length.
func minePatterns(ctx context.Context, naming conventions.Streams, now, before sample.Lines, scale float64) ([]patternRow, error) {
	lines := slices.Concat(now.Lines, before.Lines)
	messages, indexes := map[string][]string{}, map[string][]int{}
	var body logdata.Body
	for i, line := range lines {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		body = line.BodyIn(body.Fields)
		level := logline.Level(line.Entry, body)
		messages[level], indexes[level] = append(messages[level], logline.Message(line.Entry, body)), append(indexes[level], i)
	}
	var rows []patternRow
	for level := range messages {
		for _, found := range pattern.Mine(messages[level]) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			tally := patternTally{naming: naming, byService: map[string]float64{}}
			for _, member := range found.Members {
				at := indexes[level][member]
				tally.add(lines[at], at >= len(now.Lines))
			}
			if tally.now.Total > 0 {
				row := tally.row(found.Template, level)
				tally.compare(&row, before, scale)
				rows = append(rows, row)
			}
		}
	}
	slices.SortFunc(rows, func(a, b patternRow) int {
		return cmp.Or(b.urgency()-a.urgency(), b.Count-a.Count, cmp.Compare(a.Template, b.Template), cmp.Compare(a.Level, b.Level))
	})
	return rows, nil
}

func (r patternRow) urgency() int {
	if r.Change == "" {
		return 0
	}
	return 1 + slices.Index(logdata.Levels(), cmp.Or(r.Level, "info"))
}

type patternTally struct {
	now, before cohort.Count
	bytes       float64
	newest      sample.Line
	naming      conventions.Streams
	byService   map[string]float64
}

func (t *patternTally) add(line sample.Line, inBaseline bool) {
	if inBaseline {
		t.before.Add(line.Weight)
		return
	}
	t.now.Add(line.Weight)
	t.bytes += line.Weight * float64(len(line.Line))
	if service := t.naming.ServiceOf(line.Labels.Get); service != "" {
		t.byService[service] += line.Weight
	}
	if line.UnixNano > t.newest.UnixNano {
		t.newest = line
	}
}

func (t *patternTally) row(template, level string) patternRow {
	row := patternRow{
		Template: brief.Clip(template, patternBytes), Level: level, Count: int(math.Round(t.now.Total)),
		Bytes:   int(math.Round(t.bytes)),
		Example: brief.Clip(t.newest.Line, patternBytes), TraceID: logline.TraceID(t.newest.Entry, t.newest.Body()),
	}
	row.Services = slices.SortedFunc(maps.Keys(t.byService), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.byService[b], t.byService[a]), cmp.Compare(a, b))
	})
	if more := len(row.Services) - mostWriters; more > 0 {
		row.Services, row.MoreServices = row.Services[:mostWriters], &more
	}
	return row
}

// compare calls a pattern new only if the baseline's lines of its kind were all read.
func (t *patternTally) compare(row *patternRow, before sample.Lines, scale float64) {
	if len(before.Lines) == 0 || before.Precision == sample.AtLeast {
		return
	}
	grain := before.Grain(t.newest.Entry)
	if t.before.Total > 0 || grain == 0 {
		row.BaselineCount = new(int(math.Round(t.before.Total)))
	}
	switch {
	case t.before.Total == 0 && grain == 0:
		row.Change = "new"
	case t.now.Surges(t.before, scale, grain):
		row.Change = "surging"
	}
}
