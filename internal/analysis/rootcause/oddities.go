package rootcause

import (
	"cmp"
	"fmt"
	"slices"
)

// assumedClean is how many baseline trials without an error or a gap are assumed beside those that
// were seen, so that an operation which the baseline hardly has can be judged. Warnings are too
// common to assume that.
const assumedClean = 2

// oddity is a warning or error that a service's visits write, or a usual step that they leave out.
type oddity struct {
	oddityKey
	service string
	trials  []trial
	// moments has when it happened in each visit that shows it, on the root's clock.
	moments map[*visit]int64
}

type oddityKey struct {
	step
	missing bool
}

// grave reports whether an oddity can make other services stumble. A warning cannot.
func (k oddityKey) grave() bool { return k.missing || k.template.isError() }

// findOddities looks for requests that newly take another course through a service. In each trace
// only the first oddity counts: a wrong answer makes its caller stumble too, and a wrong question
// its callee. inRequests has the services whose requests fail or are slow.
func findOddities(sys *system, inRequests findings, weights Weights) outcome {
	risen := risenOddities(sys)
	first := firstOddities(risen)
	out := newOutcome()
	for _, o := range risen {
		r := o.judge(those(o.trials, func(t trial) bool { return !o.follows(first, t) }))
		if !r.marked() && !r.unheardOf() {
			continue
		}
		f := o.finding(r, weights)
		f.focusOnOperation(nil)
		if o.grave() || inRequests.hurts(o.service) {
			out.findings.add(f)
		} else {
			out.asides = append(out.asides, f)
		}
	}
	return out
}

// risenOddities returns the oddities that may have become more common, in a fixed order.
func risenOddities(sys *system) (risen []*oddity) {
	for _, visits := range sys.byService {
		seen := oddities{}
		for _, group := range inOrder(groupBy(visits, func(v *visit) string { return v.operation })) {
			seen.collect(routineOf(group))
		}
		for _, o := range seen {
			if o.judge(o.trials).evidence >= quietEvidence {
				risen = append(risen, o)
			}
		}
	}
	slices.SortFunc(risen, func(a, b *oddity) int {
		return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.name(), b.name()))
	})
	return risen
}

// name orders a service's oddities. Two statements may have the same words.
func (o *oddity) name() string {
	if t := o.template; t != nil {
		return fmt.Sprint(o.missing, t.level, t.text, "\x00", t.family)
	}
	return o.target
}

// oddities collects the trials of one service.
type oddities map[oddityKey]*oddity

func (seen oddities) note(key oddityKey, v *visit, shows bool, when int64) {
	o := at(seen, key, func() *oddity {
		return &oddity{oddityKey: key, service: v.Service, moments: map[*visit]int64{}}
	})
	o.trials = append(o.trials, v.trial(v.Span, shows))
	if shows {
		o.moments[v] = when + v.node.Skew
	}
}

func (seen oddities) collect(r *routine) {
	trouble := map[step]bool{}
	for _, v := range r.visits {
		for _, l := range v.lines {
			if l.template.isTrouble() {
				trouble[step{template: l.template}] = true
			}
		}
	}
	for i, v := range r.visits {
		// What a visit logs about its callee's failure is no oddity of its own.
		if v.request.logged && !v.passesOn() {
			for s := range trouble {
				when, wrote := r.taken[i][s]
				seen.note(oddityKey{step: s}, v, wrote, when)
			}
		}
		if !r.ranItsCourse(i) {
			continue
		}
		for s := range r.usual {
			_, took := r.taken[i][s]
			switch {
			case s.template != nil && (!v.request.logged || s.template.isError()):
				// The line may not have been read, and an error that stops is good news.
			case took || r.replaced(i, s):
				seen.note(oddityKey{s, true}, v, false, 0)
			default:
				seen.note(oddityKey{s, true}, v, true, r.due(i, s))
			}
		}
	}
}

func (o *oddity) judge(trials []trial) rise {
	return judge(perTrace(trials), tally{size: assumedClean * boolean(o.grave())})
}

// stumble is when and where a request showed a grave oddity.
type stumble struct {
	when    int64
	service string
}

func firstOddities(risen []*oddity) map[*request]stumble {
	first := map[*request]stumble{}
	for _, o := range risen {
		for v, when := range o.moments {
			earliest, seen := first[v.request]
			if o.grave() && (!seen || when < earliest.when) {
				first[v.request] = stumble{when, o.service}
			}
		}
	}
	return first
}

// follows reports whether a trial of the window showed the oddity after another service stumbled.
func (o *oddity) follows(first map[*request]stumble, t trial) bool {
	earliest, seen := first[t.visit.request]
	return t.current && t.hits > 0 &&
		seen && earliest.service != o.service && earliest.when < o.moments[t.visit]
}

func (o *oddity) finding(r rise, weights Weights) Finding {
	shares := fmt.Sprintf("in %s of the requests concerned, against %s in the baseline",
		percent(r.is), percent(r.was))
	if !o.missing {
		f := newFinding(NewLines, o.service, r, weights.Logs*o.template.gravity())
		f.Line, f.Template = o.lineIn(r, f.Span), o.template.text
		f.Claim = fmt.Sprintf("it logs this %s %s%s",
			levelNoun(o.template.level), shares, saying(f.Line.Message))
		return f
	}
	f := newFinding(MissingStep, o.service, r, weights.Steps)
	if o.template == nil {
		f.Claim = fmt.Sprintf("it leaves out its usual call to %s %s", o.target, shares)
		return f
	}
	f.Line, f.Template = o.template.lines[0].Line, o.template.text
	f.Claim = fmt.Sprintf("it leaves out a usual log line %s%s", shares, saying(f.Line.Message))
	return f
}

// lineIn returns the oddity's line in the visit of one of a rise's spans.
func (o *oddity) lineIn(r rise, span *Span) *Line {
	v := r.during[slices.IndexFunc(r.during, func(t trial) bool { return t.span == span })].visit
	return v.lines[slices.IndexFunc(v.lines, func(l *line) bool { return l.template == o.template })].Line
}
