package loki

import (
	"context"
	"errors"
	"net/http/httptrace"
	"regexp"
	"strconv"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timespec"
)

// No count of lines is both useful and safe: 16 of the longest that Loki takes by default are too
// much for it. So a request that stalls, or is refused for its size, is replaced by two. The first
// asks how long its lines are, and the second for as many of them as fit.
const (
	// A stall is longer than most queries take, because a slower one is run twice side by side. It
	// grows with the window, by a second for each hoursASecond.
	shortestStall, longestStall = 2 * time.Second, 10 * time.Second
	hoursASecond                = 6
	// safeLines fit even at Loki's default limits of 256 KB a line and 64 KB of metadata, if parsed.
	safeLines = 3
)

// asSizes replaces each line by the most that it can take on the wire, and drops all its fields.
// The line break ends any comment in the query.
var asSizes = "\n| line_format " + logql.Quote(
	`{{$n := len __line__}}{{range $k, $v := .}}{{$n = add $n (mul 2 (add (len $k) (len $v)))}}{{end}}{{$n}}`,
) + " | keep __error__"

var overMessageSize = regexp.MustCompile(`larger than (?:the )?max`)

// errOversize is the cause of Loki's refusal to send so much between its parts.
var errOversize = errors.New("the answer is too large for Loki")

// A piece is the lines that one request gave.
type piece struct {
	entries []logdata.Entry
	// full says that more lines may follow.
	full bool
	// short says that it has fewer lines than were asked for, because no more fit. Its last
	// nanosecond is then whole, unless it is crowded: that one alone does not fit.
	short, crowded bool
}

// readPiece is fetch for lines of any length.
func (c *Client) readPiece(ctx context.Context, query LogQuery, window timespec.Range, limit int, page *Page) (piece, error) {
	var whole piece
	var wholeErr error
	if limit <= safeLines {
		whole.entries, whole.full, wholeErr = c.fetch(ctx, query, window, limit, page)
		return whole, wholeErr
	}
	race, finish := context.WithCancel(ctx)
	defer finish()
	var sizes piece
	measured := false
	// If this fails, the request itself has the last word.
	measure := func(ctx context.Context) error {
		var err error
		if sizes, err = c.measure(ctx, query, window, limit); err == nil {
			measured = true
			finish()
		}
		return nil
	}
	stall := min(shortestStall+time.Duration(window.Length().Hours()/hoursASecond)*time.Second, longestStall)
	onStall := fanout.After(race, stall, measure)
	trace := &httptrace.ClientTrace{GotFirstResponseByte: func() { onStall.CallOff() }}
	whole.entries, whole.full, wholeErr = c.fetch(httptrace.WithClientTrace(race, trace), query, window, limit, page)
	if !isTooMuch(wholeErr) {
		finish()
	}
	stalled, err := onStall.Wait()
	if !stalled && isTooMuch(wholeErr) {
		err = measure(ctx)
	}
	switch {
	case err != nil:
		return piece{}, err
	case wholeErr == nil || !measured:
		return whole, wholeErr
	}
	return c.readFitting(ctx, query, window, limit, sizes, page)
}

func isTooMuch(err error) bool {
	return errors.Is(err, errOversize) || errors.Is(err, egress.ErrTooLarge)
}

// readLongLines is readPiece where the lines are known to be long, and a request would only stall.
func (c *Client) readLongLines(ctx context.Context, query LogQuery, window timespec.Range, limit int, page *Page) (piece, error) {
	sizes, err := c.measure(ctx, query, window, limit)
	if err != nil {
		return piece{}, err
	}
	return c.readFitting(ctx, query, window, limit, sizes, page)
}

// measure returns entries whose lines are the sizes of the query's.
func (c *Client) measure(ctx context.Context, query LogQuery, window timespec.Range, limit int) (sizes piece, err error) {
	ctx, drop := memory.Droppable(ctx)
	defer drop()
	query.Query += asSizes
	sizes.entries, sizes.full, err = c.fetch(ctx, query, window, limit, &Page{})
	for _, entry := range sizes.entries {
		if sizeIn(entry) < 0 {
			return piece{}, c.backend.Unexpected(fault.New(fault.Upstream, "it did not give the sizes of lines"))
		}
	}
	return sizes, err
}

func sizeIn(entry logdata.Entry) int {
	size, err := strconv.ParseUint(entry.Line, 10, 30)
	if err != nil {
		return -1
	}
	return lineOverhead + int(size)
}

// readFitting reads the first of some measured lines. The window ends with them, since Loki would
// read as many again from each further hour of it.
func (c *Client) readFitting(
	ctx context.Context, query LogQuery, window timespec.Range, limit int, sizes piece, page *Page,
) (read piece, err error) {
	fit, total := 0, 0
	for ; fit < len(sizes.entries); fit++ {
		if total += sizeIn(sizes.entries[fit]); total > pieceBytes && fit > 0 {
			break
		}
	}
	if read.short = fit < len(sizes.entries); read.short {
		fit, _ = instantAround(sizes.entries, fit)
	}
	if read.crowded = read.short && fit == 0; read.crowded {
		_, fit = instantAround(sizes.entries, 0)
	}
	if read.short || sizes.full {
		window = through(sizes.entries[fit-1].Time(), window, query.Forward)
	}
	// Loki chooses among the lines of one nanosecond, and may take the longest. It has also given only
	// one size for those of them that are equally long.
	longest := 1
	for _, entry := range sizes.entries[:fit] {
		longest = max(longest, sizeIn(entry))
	}
	safe := max(pieceBytes/longest, 1)
	if !read.crowded {
		safe = max(safe, fit+1)
	}
	read.entries, read.full, err = c.fetch(ctx, query, window, min(limit, safe), page)
	if read.full && safe < limit && !read.crowded {
		whole, _ := instantAround(read.entries, len(read.entries)-1)
		if read.short, read.crowded = true, whole == 0; !read.crowded {
			read.entries, read.full = read.entries[:whole], false
		}
	}
	read.crowded = read.crowded || (read.short && read.full)
	read.full = read.full || read.short || sizes.full
	return read, err
}
