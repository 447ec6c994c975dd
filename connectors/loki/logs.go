package loki

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

// MaxLines is the most lines that one page holds, and what Loki allows in one reply by default.
const MaxLines = 5000

// usualLines is what room is made for before a reply is read.
const usualLines = 64

// LogQuery asks for one page of the lines in [Window.Start, Window.End).
type LogQuery struct {
	Query  string
	Window timespec.Range
	// Limit is brought within 1 and MaxLines.
	Limit int
	// Forward starts at the oldest line instead of the newest.
	Forward bool
	// After is where an earlier page of the same query ended, or zero.
	After Position
	// MostRequests ends the page early where long lines would take more pieces. By default that is 12.
	MostRequests int
	// Like is some lines of the same streams, if any have been read. Their length saves a request.
	Like []logdata.Entry
}

// Logs returns the lines of all streams merged by time.
func (c *Client) Logs(ctx context.Context, query LogQuery) (*Page, error) {
	window := query.After.remaining(query.Window, query.Forward)
	if window.Length() <= 0 {
		return &Page{}, nil
	}
	warnings, err := c.admit(ctx, query.Query, window, 0)
	if err != nil {
		return nil, err
	}
	page := &Page{Warnings: warnings}

	// One line more than the page shows whether anything follows, and whether the page ends inside a nanosecond.
	limit := min(max(query.Limit, 1), MaxLines)
	wanted := query.After.count() + limit
	if page.all, page.More, err = c.inPieces(ctx, query, window, min(wanted+1, MaxLines), page); err != nil {
		return nil, err
	}
	crowded := false
	if page.More {
		if crowded, err = c.completeLastInstant(ctx, query, wanted, page); err != nil {
			return nil, err
		}
	}
	page.skip(query.After, crowded)
	unseen := page.all[page.skipped:]
	page.Entries = unseen[:min(limit, len(unseen))]
	page.More = page.More || len(unseen) > limit
	return page, nil
}

// completeLastInstant deals with Loki's limit having cut the reply, maybe inside a nanosecond, where it keeps an
// arbitrary few of the lines. If the page needs any of them, it gets them all. It reports whether even that failed.
func (c *Client) completeLastInstant(ctx context.Context, query LogQuery, wanted int, page *Page) (crowded bool, err error) {
	from, _ := instantAround(page.all, len(page.all)-1)
	// A page that ended early has enough without them.
	if from >= wanted || (query.MostRequests > 0 && from > query.After.count()) {
		page.all = page.all[:from]
		return false, nil
	}
	at := page.all[from].Time()
	read, err := c.readPiece(ctx, query, timespec.Range{Start: at, End: at.Add(time.Nanosecond)}, MaxLines, page)
	if err != nil {
		return false, err
	}
	instant, crowded := read.entries, read.full
	if crowded {
		page.warn(fmt.Sprintf("At least %d lines have the time %s, and Loki gives no more of one nanosecond. "+
			"Narrow the query to see the others.", len(instant), at.Format(time.RFC3339Nano)))
	}
	if len(instant) >= len(page.all)-from {
		page.all = append(page.all[:from], instant...)
	}
	return crowded, nil
}

// fetch returns a window's lines in the query's order, and whether they filled the limit.
//
// Loki overlooks a stored chunk whose last line is exactly at the start, when that is a whole millisecond. Pages
// start at lines, and many lines have such times, so it is asked for one nanosecond more.
func (c *Client) fetch(
	ctx context.Context, query LogQuery, window timespec.Range, limit int, page *Page,
) (entries []logdata.Entry, full bool, err error) {
	if window.Start.UnixNano()%int64(time.Millisecond) != 0 {
		return c.request(ctx, query, window, limit, page)
	}
	wider := timespec.Range{Start: window.Start.Add(-time.Nanosecond), End: window.End}
	entries, full, err = c.request(ctx, query, wider, limit, page)
	given := len(entries)
	entries = slices.DeleteFunc(entries, func(entry logdata.Entry) bool { return entry.UnixNano == wider.Start.UnixNano() })
	switch {
	case len(entries) == given:
		return entries, full, err
	case full && query.Forward: // the extra lines came first, and took the place of wanted ones
		return c.request(ctx, query, window, limit, page)
	}
	return entries, false, err
}

// request is fetch as Loki answers it. It adds Loki's warnings to the page.
func (c *Client) request(
	ctx context.Context, query LogQuery, window timespec.Range, limit int, page *Page,
) (entries []logdata.Entry, full bool, err error) {
	params := bounds(window)
	params.Set("query", query.Query)
	params.Set("limit", strconv.Itoa(limit))
	params.Set("direction", "backward")
	order := func(a, b logdata.Entry) int { return cmp.Compare(b.UnixNano, a.UnixNano) }
	if query.Forward {
		params.Set("direction", "forward")
		order = func(a, b logdata.Entry) int { return cmp.Compare(a.UnixNano, b.UnixNano) }
	}
	pass := c.backend.Masker().Begin(ctx)
	data := streamsData{Result: streamList{
		charge: memory.Charger(ctx), pass: pass, origins: logql.OriginsOf(query.Query),
		entries: make([]logdata.Entry, 0, min(limit, usualLines)),
	}}
	warnings, err := ask(ctx, c, "/query_range", params, &data)
	if most, ok := errors.AsType[entryLimitError](err); ok && most > 0 && int(most) < limit {
		limit = int(most)
		params.Set("limit", strconv.Itoa(limit))
		warnings, err = ask(ctx, c, "/query_range", params, &data)
	}
	if err = cmp.Or(pass.Err(), err); err == nil {
		err = c.expect(data.ResultType, "streams")
	}
	if err != nil {
		return nil, false, err
	}
	page.warn(warnings...)
	entries = data.Result.entries
	c.mendFields(ctx, entries)
	slices.SortStableFunc(entries, order)
	return entries, len(entries) >= limit, nil
}
