package panels

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/timespec"
)

// join adds the answer for the window before, and reports whether it could.
func (f *Found) join(older Found) bool {
	own, other := &f.Data, older.Data
	switch {
	case len(other.Rows) > 0 && older.Truncated: // the rows that it lacks would read as zeros
		return false
	case other.Count() == 0:
	case own.Count() == 0:
		*own = other
	case own.StepSeconds != other.StepSeconds:
		return false
	default:
		common := maps.Clone(own.CommonLabels)
		maps.DeleteFunc(common, func(name, value string) bool { return other.CommonLabels[name] != value })
		own.share(common)
		other.share(common)
		own.joinSeries(other)
		own.Lines, own.Rows = append(own.Lines, other.Lines...), append(other.Rows, own.Rows...)
		own.joinTraces(other.Traces)
	}
	f.Truncated = f.Truncated || older.Truncated
	for _, warning := range older.Warnings {
		if !slices.Contains(f.Warnings, warning) {
			f.Warnings = append(f.Warnings, warning)
		}
	}
	return true
}

// share keeps some of the common labels, and gives the others to each series and line.
func (d *Data) share(common map[string]string) {
	own := maps.Clone(d.CommonLabels)
	maps.DeleteFunc(own, func(name, _ string) bool { return common[name] != "" })
	if d.CommonLabels = common; len(own) == 0 {
		return
	}
	with := func(labels map[string]string) map[string]string {
		all := maps.Clone(own)
		maps.Copy(all, labels)
		return all
	}
	for i := range d.Series {
		d.Series[i].Labels = with(d.Series[i].Labels)
	}
	for i, raw := range d.Lines {
		var line struct {
			Rest   jsontext.Value    `json:",embed"`
			Labels map[string]string `json:"labels"`
		}
		// A tool wrote the line, so it can be read and written again.
		_ = json.Unmarshal(raw, &line, jsontext.AllowInvalidUTF8(true))
		line.Labels = with(line.Labels)
		d.Lines[i], _ = json.Marshal(line, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
}

// joinSeries leaves a gap where only one side has a series.
func (d *Data) joinSeries(older Data) {
	if len(older.Series) == 0 {
		return
	}
	before := max(int(math.Round(d.FirstTime.Sub(older.FirstTime).Seconds()/d.StepSeconds)), 0)
	places := map[string]int{}
	for i := range d.Series {
		one := &d.Series[i]
		one.Values = append(slices.Repeat([]brief.Number{brief.Gap()}, before), one.Values...)
		places[fmt.Sprintf("%q", one.Labels)] = i
	}
	for _, one := range older.Series {
		key := fmt.Sprintf("%q", one.Labels)
		if at, known := places[key]; known {
			copy(d.Series[at].Values[:before], one.Values)
			delete(places, key) // masking can make two series look alike
		} else {
			d.Series = append(d.Series, one)
		}
	}
	d.FirstTime = older.FirstTime
}

// joinTraces lists a trace that runs across the border once.
func (d *Data) joinTraces(older []jsontext.Value) {
	seen := map[string]bool{}
	d.Traces = slices.DeleteFunc(append(d.Traces, older...), func(raw jsontext.Value) bool {
		var trace struct {
			ID string `json:"trace_id"`
		}
		_ = json.Unmarshal(raw, &trace, jsontext.AllowInvalidUTF8(true)) // a tool wrote it
		isRepeat := seen[trace.ID]
		seen[trace.ID] = true
		return isRepeat
	})
}

// pad adds gaps for the pieces at either end that had nothing, so that a chart spans what was read.
func (d *Data) pad(read timespec.Range) {
	step := time.Duration(d.StepSeconds * float64(time.Second))
	if step <= 0 {
		return
	}
	gaps := func(count int) []brief.Number { return slices.Repeat([]brief.Number{brief.Gap()}, max(count, 0)) }
	before := gaps(int((d.FirstTime.Sub(read.Start) - 1) / step))
	d.FirstTime = d.FirstTime.Add(-step * time.Duration(len(before)))
	steps := int(read.End.Sub(d.FirstTime)/step) + 1
	for i, one := range d.Series {
		d.Series[i].Values = slices.Concat(before, one.Values, gaps(steps-len(before)-len(one.Values)))
	}
}

// fit halves the data until it takes at most so many bytes, as that of one answer does.
func (o *Outcome) fit(maxBytes int) {
	for {
		encoded, err := json.Marshal(o.Data, jsontext.AllowInvalidUTF8(true))
		if err != nil || len(encoded) <= maxBytes || !o.Halve() {
			return
		}
	}
}
