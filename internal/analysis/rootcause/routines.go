package rootcause

import "slices"

const (
	// A step is usual in an operation if this share of the baseline's visits took it. Not all do, as
	// some return early.
	usualShare = 0.8
	// fewestCallers is how many traces must show a call for it to be usual. Calls depend on the input
	// more than lines do.
	fewestCallers = 3
)

// step is something that a visit does: it writes a line, or calls something.
type step struct {
	template *template
	target   string
}

// steps returns when the visit took each of its steps, by its own clock. A call is taken when it
// returns.
func (v *visit) steps() map[step]int64 {
	taken := map[step]int64{}
	note := func(s step, when int64) {
		when = min(max(when, v.Start), v.End)
		if first, again := taken[s]; !again || when < first {
			taken[s] = when
		}
	}
	for _, l := range v.lines {
		note(step{template: l.template}, l.Time)
	}
	for _, c := range v.calls {
		note(step{target: c.target}, c.End)
	}
	return taken
}

// routine is what the visits of one operation did in the baseline.
type routine struct {
	visits []*visit
	taken  []map[step]int64
	// usual has each usual step's mean position in a visit, from 0 to 1.
	usual map[step]float64
	// optional are the other steps that the baseline took on top of all the usual ones.
	optional map[step]bool
}

func routineOf(visits []*visit) *routine {
	r := &routine{visits: visits}
	for _, v := range visits {
		r.taken = append(r.taken, v.steps())
	}
	// The first round finds which errors are routine. The second leaves out the visits that others
	// cut short.
	r.learn(func(int) bool { return true })
	r.learn(r.ranItsCourse)
	r.optional = map[step]bool{}
	for i, v := range visits {
		complete := !v.request.current
		for s := range r.usual {
			_, took := r.taken[i][s]
			complete = complete && took
		}
		for s := range r.taken[i] {
			r.optional[s] = r.optional[s] || complete
		}
	}
	return r
}

func (r *routine) learn(counts func(i int) bool) {
	positions, taken := map[step][]float64{}, map[step]*bySlice{}
	var all, logged bySlice
	traces := map[*request]bool{}
	for i, v := range r.visits {
		if v.request.current || !counts(i) {
			continue
		}
		slice := max(v.request.slice, 0)
		traces[v.request] = true
		all.add(slice, tally{size: 1})
		logged.add(slice, tally{size: boolean(v.request.logged)})
		for s, when := range r.taken[i] {
			if s.template == nil || v.request.logged {
				positions[s] = append(positions[s], float64(when-v.Start)/float64(v.duration()+1))
				at(taken, s, newOf[bySlice]).add(slice, tally{size: 1})
			}
		}
	}
	r.usual = map[step]float64{}
	for s, seen := range positions {
		missed := all
		if s.template != nil {
			missed = logged
		}
		for slice := range missed {
			missed[slice].hits = missed[slice].size - taken[s][slice].size
		}
		common := missed.withoutOdd().share() <= 1-usualShare+negligible
		if common && (s.template != nil || len(traces) >= fewestCallers) {
			r.usual[s] = median(seen)
		}
	}
}

// ranItsCourse is false for a visit that failed or wrote an unusual error, which explains whatever
// it left out.
func (r *routine) ranItsCourse(i int) bool {
	v := r.visits[i]
	return v.failure == nil && !v.request.Cut && !slices.ContainsFunc(v.calls, (*call).failed) &&
		!slices.ContainsFunc(v.lines, func(l *line) bool {
			_, usual := r.usual[step{template: l.template}]
			return l.template.isError() && !usual
		})
}

// replaced reports whether a visit took an unusual step of the same sort as one that it left out.
// It then went another way, or its line was reworded, rather than stopping short.
func (r *routine) replaced(i int, missing step) bool {
	for s := range r.taken[i] {
		_, usual := r.usual[s]
		sameSort := (s.template == nil) == (missing.template == nil)
		if sameSort && !usual && !r.optional[s] {
			return true
		}
	}
	return false
}

// due is when a visit should have taken a step: after the last of the usual ones that come before
// it.
func (r *routine) due(i int, missing step) int64 {
	when := r.visits[i].Start
	for s, taken := range r.taken[i] {
		if position, usual := r.usual[s]; usual && position <= r.usual[missing] {
			when = max(when, taken)
		}
	}
	return when + 1
}
