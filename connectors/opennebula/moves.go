package opennebula

import (
	"cmp"
	"context"
	"encoding/xml"
	"math"
	"slices"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/timespec"
)

const (
	// The accounting has a VM's whole record, about 8 KB, for each that is placed, and no pages. For
	// this many it is a quarter of the cap on one reply.
	mostGuestsAccounted = 1000
	// idsPerPage bounds a page of whole records to a few MiB.
	idsPerPage = 500
	// mostHistories is how many guests of a large cloud are read one by one.
	mostHistories = 500
	// A record may be opened, or closed, a while before the guest runs on its next host.
	moveSlack = 10 * time.Minute
)

// Moves lists the migrations that succeeded. With an error it still returns those that it found.
func (c *Client) Moves(ctx context.Context, window timespec.Range) ([]inventory.Move, error) {
	var beyond wirePool
	const fewest = 2 // a page size of 1 would read as no limit
	err := c.fetch(ctx, &beyond, "one.vmpool.info",
		intParam(allVisible), intParam(mostGuestsAccounted), intParam(-fewest), intParam(anyButDone))
	if err != nil {
		return nil, err
	}
	var moves []inventory.Move
	if len(beyond.VMs) == 0 {
		moves, err = c.accountedMoves(ctx, window)
	}
	if len(beyond.VMs) > 0 || fault.Is(err, fault.TooExpensive) {
		moves, err = c.pagedMoves(ctx, window)
	}
	slices.SortStableFunc(moves, func(a, b inventory.Move) int { return a.Time.Compare(b.Time) })
	return moves, cmp.Or(err, ctx.Err())
}

// accountedMoves takes one request, and covers guests that have since been terminated.
func (c *Client) accountedMoves(ctx context.Context, window timespec.Range) ([]inventory.Move, error) {
	ctx, drop := memory.Droppable(ctx)
	defer drop()
	var accounting struct {
		XMLName xml.Name `xml:"HISTORY_RECORDS"`
		Records []struct {
			wireHistory
			GuestID int    `xml:"OID"`
			Guest   string `xml:"VM>NAME"`
		} `xml:"HISTORY"`
	}
	seconds := func(at time.Time) param { return intParam(int32(min(max(at.Unix(), 0), math.MaxInt32))) } //nolint:gosec // clamped
	err := c.fetch(ctx, &accounting, "one.vmpool.accounting",
		intParam(allVisible), seconds(window.Start.Add(-moveSlack)), seconds(window.End.Add(time.Second)))
	if err != nil {
		return nil, err
	}
	var moves []inventory.Move
	var history []wireHistory
	// The records come by guest.
	for i, record := range accounting.Records {
		history = append(history, record.wireHistory)
		if i+1 == len(accounting.Records) || accounting.Records[i+1].GuestID != record.GuestID {
			moves, history = append(moves, c.movesOf(ctx, record.GuestID, record.Guest, history, window)...), nil
		}
	}
	return moves, nil
}

// pagedMoves reads the history of only those guests that have had a new record since the window began.
func (c *Client) pagedMoves(ctx context.Context, window timespec.Range) (moves []inventory.Move, err error) {
	changed, err := c.changedSince(ctx, window.Start.Add(-moveSlack))
	if err != nil {
		return nil, err
	}
	if len(changed) > mostHistories {
		err = fault.New(fault.TooExpensive, "%d guests have changed since the window began, and only %d were read for migrations",
			len(changed), mostHistories).WithHint("Use a later start.")
		changed = changed[:mostHistories]
	}
	for _, found := range fanout.Map(ctx, parallelRequests, changed, func(ctx context.Context, id int) ([]inventory.Move, error) {
		ctx, drop := memory.Droppable(ctx)
		defer drop()
		vm, err := c.record(ctx, id)
		return c.movesOf(ctx, id, vm.Name, vm.History, window), err
	}) {
		moves, err = append(moves, found.Value...), cmp.Or(err, found.Err)
	}
	return moves, err
}

// changedSince returns the ids of the guests whose last record began after a time, and is not their first.
func (c *Client) changedSince(ctx context.Context, since time.Time) ([]int, error) {
	var candidates, changed []int
	listing, drop := memory.Droppable(ctx)
	err := c.eachVM(listing, func(vm *wireVM) {
		if last, placed := vm.lastRecord(); placed && last.Seq > 0 && vm.ID >= 0 && vm.ID <= math.MaxInt32 {
			candidates = append(candidates, vm.ID)
		}
	})
	drop()
	slices.Sort(candidates)
	// The short records have no times. The whole ones can be asked for by a range of ids.
	for err == nil && len(candidates) > 0 {
		count, _ := slices.BinarySearch(candidates, candidates[0]+idsPerPage)
		var pool struct {
			XMLName xml.Name `xml:"VM_POOL"`
			VMs     []struct {
				ID      int           `xml:"ID"`
				History []wireHistory `xml:"HISTORY_RECORDS>HISTORY"`
			} `xml:"VM"`
		}
		page, drop := memory.Droppable(ctx)
		first, last := intParam(int32(candidates[0])), intParam(int32(candidates[count-1])) //nolint:gosec // checked above
		err = c.fetch(page, &pool, "one.vmpool.infoextended", intParam(allVisible), first, last, intParam(anyButDone))
		for _, vm := range pool.VMs {
			if slices.ContainsFunc(vm.History, func(h wireHistory) bool { return h.Seq > 0 && !h.began().Before(since) }) {
				changed = append(changed, vm.ID)
			}
		}
		drop()
		candidates = candidates[count:]
	}
	return changed, err
}

// began is when a guest ran on the record's host or, if it was moved while off, when it was sent there.
func (h wireHistory) began() time.Time { return cmp.Or(h.Started.time(), h.Opened.time()) }

func (c *Client) movesOf(ctx context.Context, id int, name string, records []wireHistory, window timespec.Range) []inventory.Move {
	records = slices.DeleteFunc(slices.SortedFunc(slices.Values(records), bySeq), func(h wireHistory) bool { return !h.arrived() })
	var moves []inventory.Move
	for i := 1; i < len(records); i++ {
		before, after := records[i-1], records[i]
		if at := after.began(); before.HostID != after.HostID && !at.Before(window.Start) && !at.After(window.End) {
			moves = append(moves, inventory.Move{
				GuestID: id, Guest: c.text(ctx, name), From: c.text(ctx, before.Host), To: c.text(ctx, after.Host), Time: at,
			})
		}
	}
	return moves
}
