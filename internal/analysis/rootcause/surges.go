package rootcause

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/spanglass/internal/timespec"
)

const (
	// surgeFactor is the least rise in the rate of a line. It is above leastFactor because a rate
	// also moves with the traffic.
	surgeFactor = 4
	// moments turns a rate into a share: a line is a hit among so many trials a second.
	moments = 1000
	// rateSteps is into how many steps a stretch of lines is cut, to find an onset.
	rateSteps = 30
	// A burst has burstLines, and counts burstFactor of a certain surge.
	burstLines, burstFactor = 50, 0.25
	// fewestChronicLines is how often each period must have an error for it to be worth a remark.
	fewestChronicLines = 3
)

// findSurges looks for warnings and errors that became more frequent, without the help of spans. It
// serves where there are no traces, or where the lines belong to none that were read. A service
// gets one finding of new lines at most, and none if it has one among the oddities.
func findSurges(
	sys *system, inRequests, oddities findings, failing map[string]rise, weights Weights,
) outcome {
	out := newOutcome()
	places := placesOfLines(sys.templates)
	var surging []*template
	var bursts []Finding
	for _, t := range those(sys.templates, (*template).isTrouble) {
		r := judgeRate(sys, t.lines, places[t.service])
		if r.significant() {
			surging = append(surging, t)
		} else {
			out.chronic = append(out.chronic, chronicLine(sys, t, r)...)
			if f, isBurst := burstFinding(sys, t, weights); isBurst && !oddities.has(t.service, NewLines) {
				bursts = append(bursts, f)
			}
		}
	}
	first := firstErrors(surging)
	for _, t := range surging {
		if oddities.has(t.service, NewLines) || out.findings.has(t.service, NewLines) {
			continue
		}
		own := those(t.lines, func(l *line) bool { return !l.follows(first[l.TraceID]) })
		r := judgeRate(sys, own, places[t.service])
		lines := those(own, func(l *line) bool { return l.current })
		// Held against the requests that wrote them, such lines have had a fairer test.
		judgedAsOddities := partOf(lines, (*line).inLoggedVisit) > 0.5
		if !r.significant() || judgedAsOddities {
			continue
		}
		weight := weights.Logs * t.gravity()
		_, failsMore := failing[t.service]
		if origin, known := sys.origins[t.service]; known && failsMore {
			weight *= origin.share()
		}
		f := surgeFinding(t, lines[len(lines)/2], r, weight)
		// Lines outside of requests, or mere warnings, are no incident while the requests are seen
		// to be well.
		outside := partOf(lines, func(l *line) bool { return l.TraceID == "" }) > 0.5
		if (outside || !t.isError()) && sys.measured() && !inRequests.hurts(t.service) {
			out.asides = append(out.asides, f)
		} else {
			out.findings.add(f)
		}
	}
	for _, f := range bursts {
		if sys.measured() || out.findings.has(f.Service, NewLines) {
			out.asides = append(out.asides, f)
		} else {
			out.findings.add(f)
		}
	}
	return out
}

// burstFinding is for many lines of a new error that came so close together that they count as a few
// events. It is a lead at most.
func burstFinding(sys *system, t *template, weights Weights) (_ Finding, isBurst bool) {
	if !t.isError() || t.familiar || len(t.lines) < burstLines || len(sys.Baseline.Lines) == 0 {
		return Finding{}, false
	}
	byTime := func(a, b *line) int { return cmp.Compare(a.Time, b.Time) }
	first, last := slices.MinFunc(t.lines, byTime), slices.MaxFunc(t.lines, byTime)
	f := Finding{
		Kind: NewLines, Service: t.service, Score: weights.Logs * burstFactor, Evidence: leastEvidence,
		Line: first.Line, Template: t.text, rise: riseAt(first.Time, false),
	}
	f.rise.until = last.Time
	f.Claim = fmt.Sprintf("it logged this error %d times within %s, and never in the baseline%s",
		len(t.lines), span(float64(last.Time-first.Time)), saying(first.Message))
	return f, true
}

// placesOfLines has the places from which each service logs, in a fixed order.
func placesOfLines(templates []*template) map[string][]Place {
	seen := map[string]map[Place]bool{}
	for _, t := range templates {
		for _, l := range t.lines {
			at(seen, t.service, newMap[Place, bool])[l.Place] = true
		}
	}
	places := map[string][]Place{}
	for service, own := range seen {
		places[service] = slices.SortedFunc(maps.Keys(own), func(a, b Place) int {
			return cmp.Or(
				cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Version, b.Version))
		})
	}
	return places
}

// firstErrors has the earliest of the templates' errors in each trace, by the trace's id.
func firstErrors(templates []*template) map[string]*line {
	first := map[string]*line{}
	for _, t := range those(templates, (*template).isError) {
		for _, l := range t.lines {
			earliest := first[l.TraceID]
			if l.TraceID != "" && (earliest == nil || l.Time < earliest.Time) {
				first[l.TraceID] = l
			}
		}
	}
	return first
}

// follows reports whether a line of the window comes after another service's, which may be nil.
func (l *line) follows(other *line) bool {
	return l.current && other != nil && other.Service != l.Service && other.Time < l.Time
}

func (l *line) inLoggedVisit() bool { return l.visit != nil && l.visit.request.logged }

func surgeFinding(t *template, example *line, r rise, weight float64) Finding {
	f := newFinding(NewLines, t.service, r, weight)
	// A share of moments says nothing of how many requests were touched.
	f.Score = weight * certainty(r.evidence)
	f.Line, f.Template = example.Line, t.text
	f.Claim = fmt.Sprintf("it logs this %s %s times a minute, against %s in the baseline%s",
		levelNoun(t.level), number(perMinute(r.is, r.during)), number(perMinute(r.was, r.before)),
		saying(f.Line.Message))
	return f
}

// judgeRate compares how often some lines came in the stretches that were read, in each of the
// service's places.
func judgeRate(sys *system, lines []*line, places []Place) rise {
	if !slices.ContainsFunc(lines, func(l *line) bool { return l.current }) {
		return rise{}
	}
	var trials []trial
	for _, current := range []bool{false, true} {
		for _, stretch := range sys.period(current).TroubleLines {
			trials = append(trials, rateTrials(lines, places, stretch, current)...)
		}
	}
	for i := range trials {
		trials[i].slice = sys.Baseline.sliceOf(trials[i].time)
	}
	// A baseline in which nothing at all was heard is not one without errors.
	if baseline := sys.Baseline; len(baseline.Lines)+len(baseline.Traces)+len(baseline.Counts) == 0 {
		trials = those(trials, inWindow)
	}
	r := judge(trials, tally{})
	r.ofRate = true
	if r.is.share() < surgeFactor*r.was.share() {
		r.evidence = 0
	}
	return r
}

// rateTrials makes a trial of each step of a stretch in each place.
func rateTrials(lines []*line, places []Place, stretch timespec.Range, current bool) []trial {
	step := stretch.Length()/rateSteps + 1
	trials, index := make([]trial, 0, rateSteps*len(places)), map[Place]int{}
	for i := range rateSteps {
		for j, place := range places {
			index[place] = j
			trials = append(trials, trial{
				tally: tally{size: moments * step.Seconds()}, current: current, place: place,
				time: stretch.Start.Add(time.Duration(i) * step).UnixNano(),
			})
		}
	}
	// The lines of one trace, or of one second in one place, are one event.
	type event struct {
		trace  string
		second int64
		place  Place
	}
	seen := map[event]bool{}
	for _, l := range lines {
		e := event{trace: l.TraceID}
		if l.TraceID == "" {
			e = event{second: l.Time / int64(time.Second), place: l.Place}
		}
		if l.current == current && within(stretch, l.Time) && !seen[e] {
			seen[e] = true
			i := int((l.Time - stretch.Start.UnixNano()) / int64(step))
			trials[i*len(places)+index[l.Place]].hits++
		}
	}
	return trials
}

// perMinute is the rate of hits in trials that rateTrials made.
func perMinute(sum tally, trials []trial) float64 {
	places := map[Place]bool{}
	for _, t := range trials {
		places[t.place] = true
	}
	return sum.share() * moments * 60 * float64(len(places))
}

// chronicLine returns a remark on an error that both periods have, unless the service's failures
// are all those of its callees, and its errors only their echo.
func chronicLine(sys *system, t *template, r rise) []Remark {
	origin, failed := sys.origins[t.service]
	onlyEchoes := failed && origin.hits == 0
	if !t.isError() || onlyEchoes || min(r.whole.hits, r.baseline.hits) < fewestChronicLines {
		return nil
	}
	text := "the baseline has this error too" + saying(t.lines[len(t.lines)-1].Message)
	return []Remark{{Service: t.service, Text: text, weight: r.whole.hits / (r.whole.hits + 1)}}
}
