package rootcause

import (
	"cmp"
	"maps"
	"slices"
)

// sayShare is the part of the lead's score that a finding needs to have a say in the focus.
const sayShare = 0.5

// focusOf joins what a suspect's findings have in common. They come weightiest first, and each
// fills in only what those before it left open.
func focusOf(own []Finding, sharedHosts map[string]bool) (focus Focus) {
	lead := own[leadOf(own)]
	for _, f := range own {
		switch {
		case f.Kind == Saturation:
			focus = focus.withStrain(f)
		case f.Score >= sayShare*lead.Score:
			focus = focus.withSymptom(f, lead)
		}
	}
	if host := hostOf(own); focus.Host == "" && sharedHosts[host] {
		focus.Host = host
	}
	if focus.Contrast == "" && focus.Dependency != "" {
		focus.Contrast = "The trouble is in these calls, not in the service's own work."
	}
	return focus
}

func (focus Focus) withStrain(f Finding) Focus {
	switch {
	case f.Gauge.Pod == "":
		focus.Host = cmp.Or(focus.Host, f.focus.Host)
		focus.VM = cmp.Or(focus.VM, f.focus.VM)
		focus.Node = cmp.Or(focus.Node, f.focus.Node)
	case f.Gauge.Resource == PodDown && (focus.Pod == "" || focus.Pod == f.focus.Pod):
		focus.Pod, focus.Host = f.focus.Pod, cmp.Or(f.focus.Host, focus.Host)
	case f.Gauge.Resource.limit().weight == decisive && focus.Place == (Place{}):
		focus.Pod = f.focus.Pod
	}
	return focus
}

func (focus Focus) withSymptom(f, lead Finding) Focus {
	if focus.Contrast == "" && f.focus.Contrast != "" {
		host := cmp.Or(f.focus.Host, focus.Host)
		focus.Place, focus.Contrast = f.focus.Place, f.focus.Contrast
		focus.Host = host
	}
	focus.Operation = cmp.Or(focus.Operation, f.focus.Operation)
	// A lead in spans has said whether the trouble is in a dependency. Metrics and lines cannot.
	mayName := f.Score == lead.Score || lead.Span == nil || lead.Kind == NewLines
	if focus.Dependency == "" && mayName {
		focus.Dependency, focus.System = f.focus.Dependency, f.focus.System
		focus.Statement = f.focus.Statement
	}
	return focus
}

// hostsOf returns the hosts of a service's places, the one with most of a finding's hits first.
func hostsOf(places map[Place]bool, lead Finding) []string {
	hits := hitsByHost(lead.rise)
	for place := range places {
		hits[place.Host] += 0 // so that one without hits is listed too
	}
	// A database may be a machine of the platform too, and then comes before all others.
	hits[lead.focus.Dependency] = lead.rise.is.hits + 1
	delete(hits, "")
	return slices.SortedFunc(maps.Keys(hits), func(a, b string) int {
		return cmp.Or(cmp.Compare(hits[b], hits[a]), cmp.Compare(a, b))
	})
}

func hitsByHost(r rise) map[string]float64 {
	hits := map[string]float64{}
	for _, t := range r.during {
		hits[t.place.Host] += t.hits
	}
	return hits
}

// hostOf returns the host that has nearly all of a service's slow or failed requests, or "".
func hostOf(own []Finding) string {
	for _, f := range own {
		if f.Kind != SelfTime && f.Kind != OwnErrors && f.Kind != LinkTime && f.Kind != Latency {
			continue
		}
		hits := hitsByHost(f.rise)
		if host := heaviest(hits); hits[host] >= nearlyAll*f.rise.is.hits {
			return host
		}
	}
	return ""
}

// sharedHosts has the hosts on which several services have trouble of their own. A host counts only
// if the traces show others too. Each service's findings come weightiest first.
func sharedHosts(sys *system, found findings) map[string]bool {
	traced := map[string]bool{}
	for _, v := range sys.visits {
		traced[v.Host] = true
	}
	troubled, shared := map[string]bool{}, map[string]bool{}
	for _, own := range found {
		host := hostOf(own)
		hasOthers := len(traced) > 1 || (len(traced) == 1 && !traced[host])
		if host != "" && troubled[host] && hasOthers {
			shared[host] = true
		}
		troubled[host] = true
	}
	return shared
}
