package requests

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
)

// Several Prometheus servers may each keep a copy of a series. Where each saw it all, the one that grew most is the
// count. After a failover none did, so the copies are spliced into one series first. That takes a subquery, which is
// written only for the owners whose replicas differ in the window.

const (
	// spliceSteps keeps what a subquery cannot see at either end of a window under 1%.
	spliceSteps = 120
	// finestSplice is the shortest scrape interval that is usual.
	finestSplice = 15 * time.Second
	// longestScrape is the longest that is usual. A copy's last value stands so long, whatever the backend's look-back.
	longestScrape = "2m"
)

// splice says whose copies to splice, and how finely. The zero value splices none.
type splice struct {
	owners []string
	step   time.Duration
}

// spliceOf is for a count over any of some windows.
func spliceOf(covered ...coverage) (s splice) {
	for _, c := range covered {
		if c.uneven != nil {
			s.owners, s.step = append(s.owners, c.uneven...), max(s.step, c.window.Length()/spliceSteps, finestSplice)
		}
	}
	s.owners = slices.Compact(slices.Sorted(slices.Values(s.owners)))
	return s
}

// unevenOwners names those of which some replica has more series than another in some step. Each series of counts is
// the number of an owner's series in one replica.
func (c counter) unevenOwners(counts []timeseries.Series) (owners []string) {
	type perStep = map[int64]float64
	byOwner := map[string]map[string]perStep{}
	for _, series := range counts {
		owner, replica := series.Labels[c.owner], ""
		for _, label := range c.replicas {
			replica += series.Labels[label] + "\x00"
		}
		if byOwner[owner] == nil {
			byOwner[owner] = map[string]perStep{}
		}
		if byOwner[owner][replica] == nil {
			byOwner[owner][replica] = perStep{}
		}
		for _, point := range series.Points {
			byOwner[owner][replica][point.UnixMilli] += point.Value
		}
	}
	for owner, replicas := range byOwner {
		all := slices.Collect(maps.Values(replicas))
		if slices.ContainsFunc(all, func(own perStep) bool { return !maps.Equal(own, all[0]) }) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// ofOneCopy keeps the least or the greatest of the copies of each series.
func (c counter) ofOneCopy(aggregate, expression string) string {
	if len(c.replicas) == 0 {
		return expression
	}
	return aggregate + " without (" + promql.Labels(c.replicas...) + ") (" + expression + ")"
}

// inAnyCopy follows a set operator, so that it matches a series with any of its copies.
func (c counter) inAnyCopy() string {
	if len(c.replicas) == 0 {
		return ""
	}
	return "ignoring (" + promql.Labels(c.replicas...) + ") "
}

// spliced writes how much each series grew from its first sample in any copy to its last. Copies hold the same
// counter, so the highest is the newest. Where it falls, either the counter was reset or the copies began from
// different values, and it cannot have grown by more than they all did.
func (c counter) spliced(over string) string {
	if len(c.splice.owners) <= mostNamed {
		c.matchers = append(slices.Clone(c.matchers), promql.Matcher(c.owner, "=~", promql.AnyOf(c.splice.owners)))
	}
	values := c.apply("last_over_time", longestScrape, "")
	if c.native { // which older versions of Prometheus lose in that function
		values = c.counted(promql.Selector(c.name, c.matchers...))
	}
	whole := fmt.Sprintf("(%s)[%s:%s]", c.ofOneCopy("max", values), over, promql.Seconds(c.splice.step))
	return fmt.Sprintf("min without (%s) (%s or %s and resets(%s) > 0)", promql.PartLabel,
		promql.Part("whole", "increase("+whole+")"), c.ofOneCopy("sum", c.counted(c.apply("increase", over, ""))), whole)
}
