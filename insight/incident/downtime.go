package incident

import (
	"time"

	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/timeseries"
)

// stateLife is how long after a window the present state of a VM still says something about it.
const stateLife = 15 * time.Minute

// downtime is a time in which a VM did not run. Its end is zero while it lasts.
type downtime struct {
	start, end time.Time
	says       string
}

// downtimesOf returns a guest's present downtime and its earlier crashes, newest first.
func (q *inquiry) downtimesOf(guest inventory.GuestDetail) (all []downtime) {
	crashed := func(at time.Time) string {
		return "stopped at " + at.UTC().Format(time.TimeOnly) + " although nobody asked it to"
	}
	present := downtime{start: guest.StoppedAt, says: "is in the state " + guest.State}
	switch {
	case guest.Phase == inventory.Running, guest.Phase == inventory.Changing:
	case guest.StoppedAt.IsZero() && q.reader.Now.Sub(q.Window.End) > stateLife:
	case guest.StoppedAt.IsZero():
		all = append(all, downtime{start: q.Window.End, says: present.says})
	case guest.FoundDown:
		all = append(all, downtime{start: guest.StoppedAt, says: crashed(guest.StoppedAt) + ", and " + present.says})
	default:
		all = append(all, present)
	}
	for i, stay := range guest.History {
		if i > 0 && stay.EndedBy == inventory.EndedFoundDown {
			again := guest.History[i-1].Start
			all = append(all, downtime{stay.End, again, crashed(stay.End) + ", and was started again at " + again.UTC().Format(time.TimeOnly)})
		}
	}
	return all
}

// noteDowntime adds the newest downtime of a guest that touches the window.
func (q *inquiry) noteDowntime(gauge rootcause.Gauge, guest inventory.GuestDetail) {
	for _, down := range q.downtimesOf(guest) {
		if down.start.After(q.Window.End.Add(rootcause.Lag)) || (!down.end.IsZero() && !down.end.After(q.Window.Start)) {
			continue
		}
		point := func(at time.Time, value float64) {
			gauge.Points = append(gauge.Points, timeseries.Point{UnixMilli: at.UnixMilli(), Value: value})
		}
		// A VM that was already off while all was well is no cause.
		if healthy := q.longestHealthy(); down.start.Before(healthy.Start) && (down.end.IsZero() || down.end.After(healthy.End)) {
			point(healthy.Start.Add(healthy.Length()/2), 1)
		}
		if first := q.Window.Start.Add(time.Millisecond); down.start.Before(first) {
			down.start = first
		}
		point(down.start, 1)
		if !down.end.IsZero() && down.end.Before(q.Window.End) {
			point(down.end, 1)
			point(q.Window.End, 0)
		}
		gauge.Resource, gauge.State = rootcause.VMDown, down.says
		q.observed.Gauges = append(q.observed.Gauges, gauge)
		return
	}
}
