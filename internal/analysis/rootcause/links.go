package rootcause

import (
	"fmt"
	"slices"
)

const (
	// likeLinks is how many trials' worth of all links' baseline back up that of one. Links are much
	// more alike than services are.
	likeLinks = 20
	// newLinkQuantile is what a link that the baseline lacks is held against: the slower of the
	// others, so that a merely distant callee is no finding.
	newLinkQuantile = 0.9
	// A link is slow on half of the usual evidence, since a service's slow links are then judged
	// together.
	slowLinkEvidence = leastEvidence / 2
	// A link is quick on less than quickLinkEvidence, if the window has fewestQuickTraces through
	// it. Fewer would not have shown a delay.
	quickLinkEvidence = leastEvidence / 4
	fewestQuickTraces = 3
	// quickLinkCredit is how far a quick link speaks for both of its ends. A slow one speaks against
	// them by its size and the share of calls that it delays, which is mostly more.
	quickLinkCredit = 0.25
)

// link is the calls from one service to another, timed as the client span less the server span.
type link struct {
	Edge
	trials []trial
}

// linkEnd is what the links on both sides of a service say of it.
type linkEnd struct {
	slowLinks int
	// balance is what its slow links count against it, less what its quick ones count for it.
	balance float64
}

// findSlowLinks looks for time that is lost between callers and callees, and decides at which end.
// A service with a slow network, or too starved to read its sockets, slows the links on both of its
// sides. slowness has the services whose own work is slow.
func findSlowLinks(sys *system, slowness findings, weights Weights) outcome {
	links := linksOf(sys.visits)
	peers := map[string][]trial{}
	for name, l := range links {
		peers[name] = l.trials
	}
	assumed := borrow(peers, likeLinks)
	slow, ends := judgeLinks(links, assumed)
	blamed := groupBy(slow, func(l *link) string { return l.blamedEnd(ends, slowness) })

	out := newOutcome()
	for service, own := range inOrder(blamed) {
		trials, others := poolLinks(service, own)
		s := judgeDurations(perTrace(trials), assumed)
		out.hints[service] = s.evidence
		if s.significant() {
			f := s.finding(LinkTime, service, weights)
			f.Claim = fmt.Sprintf("the way between it and %s takes %s of the calls: "+
				"time lost in the network, a proxy or a queue", some(others), s.words())
			out.findings.add(f)
		}
	}
	return out
}

// linksOf times the calls between services that have a span at both ends.
func linksOf(visits []*visit) map[string]*link {
	links := map[string]*link{}
	var baseline []float64
	for _, v := range visits {
		c := v.from
		if c == nil || c.node == v.node || v.node.Queued || c.caller.Service == v.Service {
			continue
		}
		t := v.timed(c.Span, max(c.duration()-v.duration(), 0))
		l := at(links, c.caller.Service+"\x00"+v.Service, newOf[link])
		l.Edge, l.trials = Edge{c.caller.Service, v.Service}, append(l.trials, t)
		if !t.current {
			baseline = append(baseline, t.value)
		}
	}
	slowerUsual := quantile(baseline, newLinkQuantile)
	for _, l := range links {
		known := withUsual(l.trials)
		if len(known) == 0 && len(baseline) > 0 {
			known = against(slowerUsual, l.trials)
		}
		l.trials = perTrace(known)
	}
	return links
}

// judgeLinks returns the links that clearly slowed, and what all links say of their ends. A link
// with few calls says nothing.
func judgeLinks(links map[string]*link, assumed priors) (slow []*link, ends map[string]linkEnd) {
	ends = map[string]linkEnd{}
	for _, l := range inOrder(links) {
		s := judgeDurations(l.trials, assumed)
		traces := shareOf(l.trials, inWindow) * total(l.trials).size
		var says linkEnd
		switch {
		case s.evidence >= slowLinkEvidence:
			slow = append(slow, l)
			says = linkEnd{slowLinks: 1, balance: s.size() * s.is.share()}
		case s.evidence < quickLinkEvidence && traces >= fewestQuickTraces:
			says = linkEnd{balance: -quickLinkCredit}
		}
		for _, service := range []string{l.From, l.To} {
			end := ends[service]
			ends[service] = linkEnd{end.slowLinks + says.slowLinks, end.balance + says.balance}
		}
	}
	return slow, ends
}

// blamedEnd returns the callee of a slow link, unless its caller explains it better: by other slow
// links, or, if neither end has any, by being the only one whose own work is slow.
func (l *link) blamedEnd(ends map[string]linkEnd, slowness findings) string {
	caller, callee := ends[l.From], ends[l.To]
	slowElsewhere := caller.slowLinks > 1
	switch {
	case slowElsewhere && caller.balance > callee.balance:
		return l.From
	case !slowElsewhere && callee.slowLinks == 1 && slowness.has(l.From, SelfTime) && !slowness.has(l.To, SelfTime):
		return l.From
	}
	return l.To
}

// poolLinks returns the trials of a service's links, each placed where the service ran, and the
// services at their other ends.
func poolLinks(service string, links []*link) (trials []trial, others []string) {
	for _, l := range links {
		other := l.From
		if l.From == service {
			other = l.To
		}
		others = append(others, other)
		for _, t := range l.trials {
			t.size = 1 // to be shared anew among the trials of its trace
			if l.From == service {
				t.place = t.visit.from.caller.Place
			}
			trials = append(trials, t)
		}
	}
	slices.Sort(others)
	return trials, slices.Compact(others)
}
