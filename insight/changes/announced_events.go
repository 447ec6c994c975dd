package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/analysis/rollout"
	"example.com/spanglass/internal/brief"
)

const (
	// ProcessStart names a start at a version that may have been running before.
	ProcessStart = "process_start"
	inLogLines   = "log lines"
	// oneRollout is how far apart the lines and the signals of one release may lie.
	oneRollout = 15 * time.Minute
	// longestLine is how much of a line an event quotes.
	longestLine = 200
)

// withAnnounced adds to the events of the tracks the releases that only lines tell of.
func (s *search) withAnnounced(events []Event, tracks []track, said []announcement) []Event {
	for _, event := range announcedEvents(said) {
		if event.Time.Before(s.Window.Start.Truncate(time.Second)) {
			continue
		}
		same := slices.IndexFunc(events, func(other Event) bool { return isOneRelease(event, other) })
		switch {
		case same < 0 && !s.wasRunning(event, tracks):
			events = append(events, event)
		case same < 0:
		case events[same].SeenIn[0] != inLogLines:
			events[same].confirm(event)
		case events[same].Doubtful && !event.Doubtful:
			events[same] = event
		}
	}
	return events
}

// isOneRelease reports whether an announced event is another one over again. A pipeline may announce build 412,
// and the program then start as 1.8.3.
func isOneRelease(announced, other Event) bool {
	apart := announced.Time.Sub(other.Time).Abs()
	if announced.Service != other.Service || !sameEnv(announced.Env, other.Env) || other.Name == string(rollout.Finished) {
		return false
	}
	if schemeOf(announced.Version) != schemeOf(other.Version) {
		return apart <= sameChange
	}
	isReturn := announced.Name == string(rollout.RolledBack) && other.Name != announced.Name
	return sameVersion(announced.Version, other.Version) && apart <= oneRollout && !isReturn
}

// wasRunning reports whether a signal shows an event's version shortly before it, which makes it a restart.
func (s *search) wasRunning(event Event, tracks []track) bool {
	g, version := s.grid(), strings.TrimPrefix(event.Version, "v")
	return event.Name != string(rollout.RolledBack) && slices.ContainsFunc(tracks, func(one track) bool {
		steps := slices.Concat(one.sightings[version], one.sightings["v"+version])
		return one.service == event.Service && sameEnv(one.env, event.Env) && len(steps) > 0 &&
			slices.Min(steps) < g.stepOf(event.Time.Add(-sameChange))
	})
}

// schemeOf tells apart the ways to name a version. Only versions of one scheme can follow each other.
func schemeOf(version string) string {
	const shortestCommit = 7
	switch version = strings.TrimPrefix(version, "v"); {
	case strings.Contains(version, "."):
		return "dotted"
	case len(version) < shortestCommit && strings.Trim(version, "0123456789") == "":
		return "number"
	}
	return "name"
}

// lineage is what a service has announced so far, in one environment and scheme.
type lineage struct {
	// versions are in the order of their release.
	versions []string
	byPod    map[string]string
	// doubted is when the only version so far started, if nothing says that it was new.
	doubted time.Time
}

// announcedEvents returns the announcements that changed a version, oldest first.
func announcedEvents(said []announcement) (events []Event) {
	slices.SortStableFunc(said, func(a, b announcement) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.Service, b.Service), cmp.Compare(a.line, b.line))
	})
	lineages := map[[4]string]*lineage{}
	for _, one := range withoutChatter(said) {
		key := [4]string{one.Service, one.Env, one.container, schemeOf(one.Version)}
		if lineages[key] == nil {
			lineages[key] = &lineage{byPod: map[string]string{}}
		}
		if event, changed := lineages[key].follow(one); changed {
			events = append(events, event)
		}
	}
	return events
}

// withoutChatter drops the lines of a form that gives a service many versions within an hour. Nothing
// is released so often, so those are amounts, or the versions of its records.
func withoutChatter(said []announcement) []announcement {
	const mostInAnHour = 12
	type form struct {
		service, words string
		hour           time.Time
	}
	formOf := func(one announcement) form {
		words := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) && !unicode.Is(unicode.ASCII_Hex_Digit, r) {
				return r
			}
			return -1
		}, one.line)
		return form{one.Service, words, one.at.Truncate(time.Hour)}
	}
	versions, isChatter := map[form]map[string]bool{}, map[[2]string]bool{}
	for _, one := range said {
		key := formOf(one)
		if versions[key] == nil {
			versions[key] = map[string]bool{}
		}
		if versions[key][one.Version] = true; len(versions[key]) > mostInAnHour {
			isChatter[[2]string{key.service, key.words}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(said), func(one announcement) bool { return isChatter[[2]string{one.Service, formOf(one).words}] })
}

func (l *lineage) follow(one announcement) (event Event, changed bool) {
	current := ""
	if len(l.versions) > 0 {
		current = l.versions[len(l.versions)-1]
	}
	// While two versions run side by side, a pod of the older one may restart.
	isRestart := one.Act == logline.Started && one.pod != "" && sameVersion(l.byPod[one.pod], one.Version)
	l.byPod[one.pod] = one.Version
	previous := cmp.Or(one.Previous, current)
	if isRestart || sameVersion(current, one.Version) || sameVersion(previous, one.Version) {
		// The first line of all may be a start, and the deploy tool's word on it come after.
		confirms := l.doubted.Add(sameChange).After(one.at) && one.Act != logline.Started
		if !confirms {
			return Event{}, false
		}
		l.versions, previous = nil, one.Previous
	}
	event = Event{
		Time: one.at.Truncate(time.Second), Name: string(rollout.Started), Source: Telemetry, Service: one.Service, Env: one.Env,
		Version: one.Version, Previous: previous, SeenIn: []string{inLogLines},
		Attributes: map[string]string{"line": brief.Clip(one.line, longestLine)},
	}
	verb, ranBefore := "went", slices.ContainsFunc(l.versions, func(version string) bool { return sameVersion(version, one.Version) })
	isNumbered := schemeOf(one.Version) == "dotted" && previous != ""
	if one.Act == logline.RolledBack || (isNumbered && rollout.IsLower(one.Version, previous)) || (!isNumbered && ranBefore) {
		verb, event.Name = "went back", string(rollout.RolledBack)
	}
	l.versions, l.doubted = append(l.versions, one.Version), time.Time{}
	switch {
	case previous != "":
		event.Summary = fmt.Sprintf("%s %s from %s to %s", one.Service, verb, previous, one.Version)
	case one.Act == logline.Started:
		event.Name, event.Doubtful, l.doubted = ProcessStart, true, one.at
		event.Summary = fmt.Sprintf("%s started at %s; no earlier version was found, so this may be a restart", one.Service, one.Version)
	default:
		event.Summary = fmt.Sprintf("%s %s to %s", one.Service, verb, one.Version)
	}
	return event, true
}
