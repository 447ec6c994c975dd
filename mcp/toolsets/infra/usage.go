package infra

import (
	"math"
	"slices"
	"time"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	// mostSteps is enough to show when a change began.
	mostSteps = 20
	// In a smaller budget the values go whole. Cut like any other list, they would lose their newest end.
	leastBytesForValues = 4 << 10
)

// monitoring is the use of a node or a guest over a window. A measure without any sample is absent.
type monitoring struct {
	Samples     int       `json:"samples"`
	Start       time.Time `json:"start" jsonschema:"The first sample, where the first step begins"`
	End         time.Time `json:"end" jsonschema:"The last sample"`
	StepSeconds int       `json:"step_seconds"`
	CPU         *measure  `json:"cpu_used_cores,omitempty"`
	Memory      *measure  `json:"memory_used_mb,omitempty"`
	Received    *measure  `json:"net_in_bytes_per_second,omitempty"`
	Sent        *measure  `json:"net_out_bytes_per_second,omitempty"`
	Read        *measure  `json:"disk_read_bytes_per_second,omitempty"`
	Written     *measure  `json:"disk_write_bytes_per_second,omitempty"`
}

type measure struct {
	Avg    float64        `json:"avg"`
	Max    float64        `json:"max" jsonschema:"Of any sample; for a rate, of any step"`
	Values []brief.Number `json:"values,omitempty" jsonschema:"The mean of each step, unless all equal max"`

	last float64
}

// monitor summarises the samples that lie in the window, and says how much of it they leave uncovered.
func monitor(call *tool.Call, all []inventory.Sample, window timespec.Range) *monitoring {
	samples := within(all, window)
	if len(all) == 0 {
		call.Hint("The platform keeps no monitoring samples of it: it has not run lately, or is not monitored.")
		return nil
	}
	if len(samples) == 0 {
		call.Hint("No monitoring sample lies in the window. The platform keeps some from %s.", span(all))
		return nil
	}
	summary := summarise(samples)
	unmeasured := min(window.End.Sub(summary.End), call.Now().Sub(summary.End))
	period := longestPeriod(samples)
	if period > time.Minute {
		which := "Each sample"
		if samples[len(samples)-1].Period < period {
			which = "Each older sample"
		}
		call.Warn("%s is the mean of %s, which flattens peaks.", which, timespec.FormatDuration(period))
	}
	if gap := max(staleAfter, 2*period); summary.Start.Sub(window.Start) > gap || unmeasured > gap {
		call.Warn("Monitoring covers only part of the window, from %s.", span(samples))
	}
	for _, m := range []*measure{summary.CPU, summary.Memory, summary.Received, summary.Sent, summary.Read, summary.Written} {
		switch {
		case m == nil:
		case !slices.ContainsFunc(m.Values, func(value brief.Number) bool { return value != brief.Number(m.Max) }):
			m.Values = nil
		case call.Budget() < leastBytesForValues:
			m.Values = nil
			call.Truncate("The values over time need a max_bytes of %d.", leastBytesForValues)
		}
	}
	return summary
}

func longestPeriod(samples []inventory.Sample) (longest time.Duration) {
	for _, sample := range samples {
		longest = max(longest, sample.Period)
	}
	return longest
}

func span(samples []inventory.Sample) string {
	return samples[0].Time.Format(time.RFC3339) + " to " + samples[len(samples)-1].Time.Format(time.RFC3339)
}

func within(samples []inventory.Sample, window timespec.Range) []inventory.Sample {
	return slices.DeleteFunc(slices.Clone(samples), func(sample inventory.Sample) bool {
		return sample.Time.Before(window.Start) || sample.Time.After(window.End)
	})
}

// summarise takes at least one sample, oldest first.
func summarise(samples []inventory.Sample) *monitoring {
	start, end := samples[0].Time, samples[len(samples)-1].Time
	// A step shorter than the time between samples would show gaps that are none.
	steps := min(max(len(samples)-1, 1), mostSteps)
	minutes := max(int(math.Ceil(end.Sub(start).Minutes()/float64(steps))), 1)
	step := max(time.Duration(minutes)*time.Minute, longestPeriod(samples))
	g := grid{samples: samples, step: step, steps: max(int((end.Sub(start)+step-1)/step), 1)}
	return &monitoring{
		Samples: len(samples), Start: start, End: end, StepSeconds: int(step.Seconds()),
		CPU:      g.level(func(s inventory.Sample) *float64 { return s.Used.Cores }, coreDecimals),
		Memory:   g.level(func(s inventory.Sample) *float64 { return s.Used.MemoryMB }, whole),
		Received: g.rate(func(s inventory.Sample) *float64 { return s.Received }),
		Sent:     g.rate(func(s inventory.Sample) *float64 { return s.Sent }),
		Read:     g.rate(func(s inventory.Sample) *float64 { return s.Read }),
		Written:  g.rate(func(s inventory.Sample) *float64 { return s.Written }),
	}
}

// grid lays equal steps over samples, from the first.
type grid struct {
	samples []inventory.Sample
	step    time.Duration
	steps   int
}

// mean is a sum over a weight: of figures over the time that they stand for, or of bytes over seconds.
type mean struct{ sum, weight float64 }

func (g grid) add(means []mean, at time.Time, sum, weight float64) {
	i := min(int(at.Sub(g.samples[0].Time)/g.step), g.steps-1)
	means[i].sum += sum
	means[i].weight += weight
}

func (g grid) level(figure func(inventory.Sample) *float64, decimals int) *measure {
	means, peak, last := make([]mean, g.steps), 0.0, 0.0
	for _, sample := range g.samples {
		if value := figure(sample); value != nil {
			// The mean of half an hour counts for thirty of a minute.
			weight := max(sample.Period.Minutes(), 1)
			g.add(means, sample.Time, *value*weight, weight)
			peak, last = max(peak, *value), *value
		}
	}
	level := measureOf(means, decimals)
	if level != nil {
		level.Max, level.last = round(peak, decimals), round(last, decimals)
	}
	return level
}

// rate turns a counter into bytes a second. It has no peak finer than a step, because a platform may repeat a
// counter's last reading under a new time, which makes the next interval look like a burst.
func (g grid) rate(counter func(inventory.Sample) *float64) *measure {
	means := make([]mean, g.steps)
	for i, sample := range g.samples[1:] {
		previous := g.samples[i]
		before, after, elapsed := counter(previous), counter(sample), sample.Time.Sub(previous.Time)
		// A counter that fell has begun again, and across a long silence it may have.
		if before != nil && after != nil && *after >= *before && elapsed <= max(staleAfter, sample.Period) {
			g.add(means, previous.Time, *after-*before, elapsed.Seconds())
		}
	}
	return measureOf(means, whole)
}

func measureOf(means []mean, decimals int) *measure {
	var all mean
	m := &measure{Values: make([]brief.Number, len(means))}
	for i, step := range means {
		if step.weight == 0 {
			m.Values[i] = brief.Gap()
			continue
		}
		value := round(step.sum/step.weight, decimals)
		m.Values[i], m.Max = brief.Number(value), max(m.Max, value)
		all.sum, all.weight = all.sum+step.sum, all.weight+step.weight
	}
	if all.weight == 0 {
		return nil
	}
	m.Avg = round(all.sum/all.weight, decimals)
	return m
}
