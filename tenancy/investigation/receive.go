package investigation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/principal"
)

const (
	// MostPerDay bounds the firings that an instance takes in any 24 hours.
	MostPerDay = 2000
	// mostSubjects bounds a row. Beyond it, every subject counts as the row's own.
	mostSubjects = 2000
	// joinWithin is how long after a firing another subject of its group still belongs to it.
	joinWithin = 30 * time.Minute
	// lateCopies is how long after a resolution a slower sender may still repeat what came before.
	lateCopies = 5 * time.Minute
	// startSlack covers two replicas of a Prometheus, which see the same alert begin at different times.
	startSlack = 2 * time.Minute
)

// Group is what a sender says of one group of alerts.
type Group struct {
	// Key is the same in all that is said of the group.
	Key     string
	Members []Member
	// Truncated says that there are more members.
	Truncated bool
}

// Member is one alert of a group, not yet masked. Its Since is zero if the sender gave none.
type Member struct {
	notice.Alert
	Resolved bool

	// These are hashes.
	subject, name int64
}

func hashOf(parts ...string) int64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%q", parts)
	return int64(hash.Sum64() >> 1)
}

// Arrival is where and when a group arrives, and what is to be done with it.
type Arrival struct {
	Org, Instance uuid.UUID
	// Team, unless nil, is the one as which the group is investigated.
	Team         *uuid.UUID
	Now          time.Time
	Pass         *mask.Pass
	Destinations []uuid.UUID
	// Unwanted asks only for the messages.
	Unwanted bool
	// OfWatch says that the sender cannot send again. It is then taken beyond MostPerDay, and never lapses.
	OfWatch bool
}

func (a Arrival) heard() *time.Time {
	if a.OfWatch {
		return nil
	}
	return &a.Now
}

// Receipt has the investigations that a group was found to be about.
type Receipt struct {
	Started  []uuid.UUID `json:"started" nullable:"false" doc:"The investigation that this began, if any"`
	Known    []uuid.UUID `json:"known" nullable:"false" doc:"Those that it repeats"`
	Resolved []uuid.UUID `json:"resolved" nullable:"false" doc:"Those whose alerts it resolved"`
}

// Receive takes a group from a sender's token. Without names, the default destinations hear of it.
func (s *Store) Receive(
	ctx context.Context, who principal.Principal, to Arrival, instance string, group Group, destinations []string,
) (receipt Receipt, err error) {
	if err := who.Require(principal.AlertsWrite); err != nil {
		return receipt, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		all, err := destination.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		if to.Destinations, err = all.IDs(destinations); err != nil {
			if who.Team != nil {
				// The usual hint names other destinations.
				return fault.From(err).WithHint("Ask an admin for the name of your team's.")
			}
			return err
		}
		to.Team = who.TeamID()
		// Two routes of a sender can have one key, and differ in whom they tell.
		group.Key = fmt.Sprint("sent ", to.Destinations, group.Key)
		if len(to.Destinations) == 0 {
			to.Destinations = all.Defaults()
		}
		if receipt, err = Record(ctx, q, to, group); err != nil || len(receipt.Started)+len(receipt.Resolved) == 0 {
			return err
		}
		said := audit.Details{"instance": instance, "resolved": strconv.Itoa(len(receipt.Resolved))}
		for _, id := range receipt.Started {
			said["investigation"] = id.String()
		}
		return audit.Change(ctx, q, who, "alert.receive", said)
	})
	return receipt, err
}

// firing is a row, as it is compared with a group.
type firing struct {
	queries.ListFiringsOfGroupRow
	covered map[int64]bool
}

func (f firing) covers(m Member) bool { return f.covered[m.subject] || len(f.Subjects) >= mostSubjects }

// knew reports whether an alert is one that the row has heard of.
func (f firing) knew(m Member, slack time.Duration) bool {
	return f.covers(m) && !m.Since.Truncate(time.Second).After(f.LatestStart.Add(slack))
}

// unmentioned returns the subjects that were firing, and that the sender leaves out, as it does once
// they are silenced. They are not known to be over.
func (f firing) unmentioned(members []Member) []int64 {
	isMentioned := map[int64]bool{}
	for _, member := range members {
		isMentioned[member.subject] = true
	}
	return slices.DeleteFunc(slices.Clone(f.Firing), func(subject int64) bool { return isMentioned[subject] })
}

// Record is Receive within a transaction, for a sender that needs no credential.
func Record(ctx context.Context, q *queries.Queries, to Arrival, group Group) (receipt Receipt, err error) {
	open, ended, err := firingsOf(ctx, q, to, group.Key)
	if err != nil {
		return receipt, err
	}
	members := slices.Clone(group.Members)
	for i, m := range members {
		members[i].subject, members[i].name = hashOf(m.Name, m.Service, m.Env, m.Labels["cluster"], m.Labels["namespace"]), hashOf(m.Name)
	}
	for _, past := range ended {
		isCopy := func(m Member) bool { return past.State == notice.Resolved && !m.Since.IsZero() && past.knew(m, 0) }
		before := len(members)
		if members = slices.DeleteFunc(members, isCopy); len(members) < before {
			receipt.Known = append(receipt.Known, past.ID)
		}
	}
	unclaimed := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Resolved })
	// Where some are left out, only the end of the whole group is sure.
	isOver := !slices.ContainsFunc(group.Members, func(m Member) bool { return !m.Resolved })
	for _, row := range open {
		isHere := slices.ContainsFunc(members, row.covers)
		joins := func(m Member) bool {
			return isHere && row.covered[m.name] && to.Now.Sub(row.ReceivedAt) < joinWithin &&
				!slices.ContainsFunc(open, func(f firing) bool { return f.covers(m) })
		}
		isOwn := func(m Member) bool { return row.covers(m) || joins(m) }
		own := slices.DeleteFunc(slices.Clone(unclaimed), func(m Member) bool { return !isOwn(m) })
		switch {
		case len(own) > 0 && !group.Truncated && !slices.ContainsFunc(members, func(m Member) bool { return row.knew(m, startSlack) }):
			err = end(ctx, q, to, row, Lapsed)
		case len(own) > 0:
			unclaimed = slices.DeleteFunc(unclaimed, isOwn)
			receipt.Known = append(receipt.Known, row.ID)
			err = extend(ctx, q, to, row, own, row.unmentioned(members))
		case isHere && !group.Truncated && len(row.unmentioned(members)) > 0:
			receipt.Known = append(receipt.Known, row.ID)
			err = extend(ctx, q, to, row, nil, row.unmentioned(members))
		case (isHere && !group.Truncated) || (group.Truncated && isOver && len(members) > 0):
			receipt.Resolved = append(receipt.Resolved, row.ID)
			err = end(ctx, q, to, row, notice.Resolved)
		}
		if err != nil {
			return receipt, err
		}
	}
	if len(unclaimed) == 0 {
		return receipt, nil
	}
	id, err := create(ctx, q, to, group.Key, unclaimed)
	receipt.Started = append(receipt.Started, id)
	return receipt, err
}

// Forget ends the firings of a group whose sender is gone, and does not call them resolved.
func Forget(ctx context.Context, q *queries.Queries, to Arrival, key string) error {
	open, _, err := firingsOf(ctx, q, to, key)
	for _, row := range open {
		if err := end(ctx, q, to, row, Lapsed); err != nil {
			return err
		}
	}
	return err
}

func firingsOf(ctx context.Context, q *queries.Queries, to Arrival, key string) (open, ended []firing, err error) {
	if err := q.LockInvestigations(ctx, to.Org); err != nil {
		return nil, nil, err
	}
	rows, err := q.ListFiringsOfGroup(ctx, queries.ListFiringsOfGroupParams{
		OrgID: to.Org, InstanceID: to.Instance, GroupKey: to.digest(key), EndedSince: to.Now.Add(-lateCopies),
	})
	for _, row := range rows {
		one := firing{row, map[int64]bool{}}
		for _, subject := range row.Subjects {
			one.covered[subject] = true
		}
		if row.State == notice.Firing {
			open = append(open, one)
		} else {
			ended = append(ended, one)
		}
	}
	return open, ended, err
}

// digest gives each team keys of its own, so that no sender can extend or resolve another's alerts.
func (a Arrival) digest(key string) []byte {
	if a.Team != nil {
		key = "team " + a.Team.String() + " " + key
	}
	sum := sha256.Sum256([]byte(key))
	return sum[:]
}

// including returns subjects and a latest start that cover the members too.
func including(subjects []int64, latest time.Time, members []Member) ([]int64, time.Time) {
	subjects = slices.Clone(subjects)
	for _, member := range members {
		subjects = append(subjects, member.name)
		if member.Since.After(latest) {
			latest = member.Since.Truncate(time.Second)
		}
	}
	return withSubjects(subjects, members), latest
}

func withSubjects(subjects []int64, members []Member) []int64 {
	subjects = append([]int64{}, subjects...)
	for _, member := range members {
		subjects = append(subjects, member.subject)
	}
	slices.Sort(subjects)
	subjects = slices.Compact(subjects)
	return subjects[:min(len(subjects), mostSubjects)]
}

func extend(ctx context.Context, q *queries.Queries, to Arrival, row firing, members []Member, unmentioned []int64) error {
	next := queries.ExtendFiringParams{OrgID: to.Org, ID: row.ID, Firing: withSubjects(unmentioned, members), HeardAt: to.heard()}
	next.Subjects, next.LatestStart = including(row.Subjects, row.LatestStart, members)
	return q.ExtendFiring(ctx, next)
}

func end(ctx context.Context, q *queries.Queries, to Arrival, row firing, state string) error {
	err := q.EndFiring(ctx, queries.EndFiringParams{OrgID: to.Org, ID: row.ID, State: state, EndedAt: &to.Now})
	if err != nil || row.Thread == nil {
		return err // one that still waits is settled when it is concluded
	}
	shared, err := readThread(ctx, q, to.Org, *row.Thread)
	if err != nil {
		return err
	}
	return shared.settle(ctx, q, to.Now, func(id uuid.UUID) bool { return id == row.ID })
}

func create(ctx context.Context, q *queries.Queries, to Arrival, key string, members []Member) (uuid.UUID, error) {
	count, err := q.CountInvestigationsSince(ctx, to.Org, to.Instance, to.Now.Add(-24*time.Hour))
	if err != nil {
		return uuid.Nil, err
	}
	if count >= MostPerDay && !to.OfWatch {
		return uuid.Nil, fault.New(fault.TooExpensive, "the instance has taken %d groups of alerts in the last 24 hours, which is the most", count).
			WithHint("Group them by fewer labels, or send only those that page.")
	}
	alert := describe(to.Pass, members, to.Now)
	row := queries.CreateInvestigationParams{
		OrgID: to.Org, InstanceID: to.Instance, ID: db.NewID(), ReceivedAt: to.Now, GroupKey: to.digest(key),
		Service: alert.Service, DestinationIDS: to.Destinations, Wanted: !to.Unwanted,
		Firing: withSubjects(nil, members), HeardAt: to.heard(), TeamID: to.Team,
	}
	row.Subjects, row.LatestStart = including(nil, time.Time{}, members)
	if row.Alert, err = json.Marshal(alert); err != nil {
		return uuid.Nil, err
	}
	if err := q.CreateInvestigation(ctx, row); err != nil {
		return uuid.Nil, err
	}
	return row.ID, q.ScheduleInvestigations(ctx, to.Org, to.Instance)
}
