package proxmox

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/timespec"
)

const mostTasks = 500

// task is an entry of a node's log of finished work. Proxmox keeps no other history of a guest.
type task struct {
	ID      string `json:"upid"`
	User    string `json:"user"`
	Node    string `json:"node"`
	Type    string `json:"type"`
	GuestID number `json:"id"`
	Status  string `json:"status"`
	End     number `json:"endtime"`
}

func (t task) succeeded() bool { return t.Status == "OK" || strings.HasPrefix(t.Status, "WARNINGS") }

// failed leaves out consoles, which fail whenever nobody connects to them.
func (t task) failed() bool {
	return !t.succeeded() && t.Status != "" && !strings.HasSuffix(t.Type, "proxy")
}

// did is true of a task that did one of some things, to a virtual machine or a container.
func (t task) did(actions ...string) bool {
	return t.succeeded() && slices.ContainsFunc(actions, func(action string) bool { return t.Type == "qm"+action || t.Type == "vz"+action })
}

// isMove is true of the task on the node that a guest left. It does not name the node that the guest went to.
func (t task) isMove() bool { return (t.Type == "qmigrate" || t.Type == "vzmigrate") && t.succeeded() }

// tasks returns those of all nodes that any of the filters finds, newest first.
func (v *View) tasks(ctx context.Context, filters ...url.Values) (all []task, complete bool, err error) {
	for _, filter := range filters {
		filter.Set("limit", strconv.Itoa(mostTasks))
	}
	byNode, complete, err := onEachNode(ctx, v, "The task logs", func(ctx context.Context, node string) ([]task, error) {
		var found []task
		for _, filter := range filters {
			var page []task
			if err := v.getFromNode(ctx, node, "/tasks", filter, &page); err != nil {
				return nil, err
			}
			found = append(found, page...)
		}
		return found, nil
	})
	for _, found := range byNode {
		all = append(all, found...)
		if len(found) >= mostTasks {
			complete = false
			v.warn("Only the newest %d tasks of a Proxmox node were read, so older migrations may be missing.", mostTasks)
		}
	}
	v.warnUnless(ctx, "/nodes", "Sys.Audit", "migrations and failed tasks")
	return newestFirst(all), complete, err
}

func newestFirst(tasks []task) []task {
	slices.SortFunc(tasks, func(a, b task) int { return b.End.time().Compare(a.End.time()) })
	return tasks
}

// addHistory works out a guest's stays from its migrations, and finds who stopped it and its last task that failed.
func (v *View) addHistory(ctx context.Context, guest resource, detail *inventory.GuestDetail) {
	tasks, _, err := v.tasks(ctx, url.Values{"vmid": {strconv.Itoa(guest.ID.whole())}})
	if err != nil {
		v.warn("The guest's history could not be read: %s", fault.From(err).Message)
	}
	// What is older than a destruction is about another guest of this id.
	var since time.Time
	if at := slices.IndexFunc(tasks, func(t task) bool { return t.did("destroy") }); at >= 0 {
		since, tasks = tasks[at].End.time(), tasks[:at]
	}
	stays := []inventory.Placement{{Node: v.text(ctx, guest.Node)}}
	for _, done := range tasks {
		if done.isMove() {
			stays[len(stays)-1].Start = done.End.time()
			stays = append(stays, inventory.Placement{Node: v.text(ctx, done.Node), End: done.End.time(), EndedBy: "migrate"})
		}
	}
	detail.History = stays
	// After a later start, whatever stopped the guest left no task.
	last := slices.IndexFunc(tasks, func(t task) bool { return t.did("start", "reboot", "stop", "shutdown") })
	if guest.Status == stopped && last >= 0 && tasks[last].did("stop", "shutdown") {
		detail.StoppedAt, detail.StoppedBy = tasks[last].End.time(), v.text(ctx, tasks[last].User)
		// The HA manager carries out a person's request under its own name.
		if last+1 < len(tasks) && tasks[last+1].Type == "hastop" && !tasks[last+1].failed() {
			detail.StoppedBy = v.text(ctx, tasks[last+1].User)
		}
	}
	var failure task
	if at := slices.IndexFunc(tasks, task.failed); at >= 0 {
		failure, since = tasks[at], tasks[at].End.time()
	}
	if failure.Status == someFailed {
		if said, _, err := v.failureIn(ctx, guest, failure); err == nil && said != "" {
			failure.Status = said
		}
	}
	switch job, found, jobErr := v.failedBackup(ctx, guest, since); {
	case found:
		failure = job
	case jobErr != nil && err == nil:
		v.warn("The backup jobs of the guest's node could not be read: %s", fault.From(jobErr).Message)
	}
	if failure.Status != "" {
		detail.Error = v.text(ctx, failure.End.time().Format("2006-01-02T15:04:05Z ")+failure.Type+": "+failure.Status)
	}
}

// Moves reads the task logs up to now, since where a guest went shows only in where it was next.
func (v *View) Moves(ctx context.Context, window timespec.Range) ([]inventory.Move, error) {
	// The filter goes by a task's start, and copying disks can take hours.
	const longestMigration = 24 * 60 * 60
	since := []string{strconv.FormatInt(max(window.Start.Unix()-longestMigration, 0), 10)}
	tasks, complete, err := v.tasks(ctx,
		url.Values{"typefilter": {"qmigrate"}, "since": since}, url.Values{"typefilter": {"vzmigrate"}, "since": since})
	if err != nil {
		return nil, err
	}
	guests, err := v.Guests(ctx)
	if err != nil {
		return nil, err
	}
	names, next := map[int]string{}, map[int]string{}
	for _, guest := range guests {
		names[guest.ID], next[guest.ID] = guest.Name, guest.Node
	}
	var moves []inventory.Move
	for _, done := range slices.DeleteFunc(tasks, func(t task) bool { return !t.isMove() }) {
		id := done.GuestID.whole()
		move := inventory.Move{GuestID: id, Guest: names[id], From: v.text(ctx, done.Node), Time: done.End.time()}
		if complete && next[id] != move.From {
			move.To = next[id]
		}
		next[id] = move.From
		if !move.Time.Before(window.Start) && !move.Time.After(window.End) {
			moves = append(moves, move)
		}
	}
	slices.Reverse(moves)
	return moves, ctx.Err()
}
