package audit

import (
	"bytes"
	"hash/maphash"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

const (
	// refusalPeriod is how long a refusal waits for its repeats.
	refusalPeriod = time.Second
	// Refusals are not rate limited, so those that differ get a row each only up to these numbers
	// in a period: for one actor, action and outcome, and for an organisation. An agent's slips
	// stay well below them, and a flood writes little more than admitted calls could.
	mostApart, mostApartInOrg = 20, 100
	// rejectionPeriod is the least time between two rows for a credential that no longer works.
	// Whoever holds one has no limit and cannot be cut off, so this is all that bounds them.
	rejectionPeriod = time.Minute
)

// refusalKey names the refusals that may share a row. Each of its parts comes from a bounded set.
type refusalKey struct {
	org, actor      uuid.UUID
	action, outcome string
	// endpoint is set only for the use of a credential that no longer works.
	endpoint string
}

// A gathering holds the refusals of one key until it closes.
type gathering struct {
	closes time.Time
	// apart holds an entry for each different call. The calls past the cap share rest.
	apart []*Entry
	rest  *Entry
}

// gatherings merges repeated refusals. Its owner locks it.
type gatherings struct {
	open map[refusalKey]*gathering
	// apart counts the entries that each organisation has in the gatherings' apart lists.
	apart map[uuid.UUID]int
}

func newGatherings() gatherings {
	return gatherings{open: map[refusalKey]*gathering{}, apart: map[uuid.UUID]int{}}
}

// add counts a refusal. Unless hasRoom is set, one that is unlike the others gets no row of its own.
func (r gatherings) add(key refusalKey, entry *Entry, hasRoom bool) {
	open := r.open[key]
	if open == nil {
		open = &gathering{closes: entry.At.Add(refusalPeriod)}
		r.open[key] = open
	}
	same := slices.IndexFunc(open.apart, entry.isSameCall)
	switch {
	case same >= 0:
		open.apart[same].Count++
	case hasRoom && len(open.apart) < mostApart && r.apart[key.org] < mostApartInOrg &&
		(open.rest == nil || !entry.isSameCall(open.rest)):
		open.apart = append(open.apart, entry)
		r.apart[key.org]++
	case open.rest == nil:
		open.rest = entry
	default:
		open.rest.absorb(entry)
	}
}

// take empties a gathering, and returns its entries.
func (r gatherings) take(key refusalKey, now time.Time) []*Entry {
	closed := r.open[key]
	delete(r.open, key)
	r.apart[key.org] -= len(closed.apart)
	if r.apart[key.org] == 0 {
		delete(r.apart, key.org)
	}
	if closed.rest == nil {
		return closed.apart
	}
	if key.endpoint != "" {
		r.open[key] = &gathering{closes: now.Add(rejectionPeriod)} // holds back the next uses
	}
	return append(closed.apart, closed.rest)
}

var sentSeed = maphash.MakeSeed()

// Sent notes the whole of what the caller sent, so that only identical refusals are merged.
func (e *Entry) Sent(arguments []byte) { e.sent = maphash.Bytes(sentSeed, arguments) }

// isSameCall compares entries of one key by all else that a row says of the call. The trace id is
// left out, as no two calls share one: a merged row has the first.
func (e *Entry) isSameCall(other *Entry) bool {
	return e.ActorName == other.ActorName && e.Team == other.Team && e.Instance == other.Instance &&
		e.Message == other.Message && e.sent == other.sent && bytes.Equal(e.Arguments, other.Arguments)
}

// absorb counts another refusal in this entry, and drops whatever is not true of both.
func (e *Entry) absorb(other *Entry) {
	e.Count++
	if e.isSameCall(other) {
		return
	}
	e.Mixed, e.TraceID = true, ""
	if !bytes.Equal(e.Arguments, other.Arguments) {
		e.Arguments = jsontext.Value("{}")
	}
	if e.Instance != other.Instance {
		e.Instance = ""
	}
	if e.Team != other.Team {
		e.Team = ""
	}
	if e.Message != other.Message {
		e.Message = ""
	}
	if e.ActorName != other.ActorName {
		e.ActorName = string(e.ActorKind) // an organisation's watches share one id
	}
}
