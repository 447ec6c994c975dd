package loki

import (
	"cmp"
	"context"
	"time"

	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/timespec"
)

// By default Loki sends at most 4 MiB between its own parts. It does not refuse a larger answer: it
// loses it, and hangs. So many lines are asked for in pieces, sized by the lines read so far.
const (
	firstPiece = 250
	// pieceBytes leaves room for the next lines to be half as long again.
	pieceBytes = 2700 << 10
	// mostPieces are about 30 MiB, which a call's memory holds and no result can show.
	mostPieces = 12
	// What Loki adds to a line, and to each of its fields, on the wire.
	lineOverhead, fieldOverhead = 20, 6
)

// inPieces is fetch for any number of lines. It ends early once it has made enough requests.
func (c *Client) inPieces(
	ctx context.Context, query LogQuery, window timespec.Range, limit int, page *Page,
) (entries []logdata.Entry, full bool, err error) {
	size, read := firstPiece, c.readPiece
	if len(query.Like) >= firstPiece {
		size = max(pieceBytes/meanBytes(query.Like), 1)
	}
	for requests := 1; ; requests++ {
		wanted := limit - len(entries)
		size = min(size, wanted)
		next, err := read(ctx, query, window, size, page)
		if err != nil {
			return nil, false, err
		}
		// Any other piece of another length was cut by Loki's own limit, or not at all.
		isLast := !next.short && (len(next.entries) != size || size == wanted)
		if isLast || !next.full || next.crowded || len(next.entries) == 0 || requests == cmp.Or(query.MostRequests, mostPieces) {
			if entries == nil {
				return next.entries, next.full, nil
			}
			return append(entries, next.entries...), next.full, nil
		}
		last := next.entries[len(next.entries)-1].Time()
		if next.short {
			entries, read = append(entries, next.entries...), c.readLongLines
			window = Position{UnixNano: last.UnixNano()}.remaining(window, query.Forward)
			continue
		}
		// The piece may have ended inside a nanosecond, which is therefore read again.
		whole, _ := instantAround(next.entries, size-1)
		entries = append(entries, next.entries[:whole]...)
		window = from(last, window, query.Forward)
		size = max(pieceBytes/meanBytes(next.entries), 2*(size-whole))
	}
}

// through is the first part of a window in the order of reading, up to and with a nanosecond.
func through(at time.Time, window timespec.Range, forward bool) timespec.Range {
	return from(at, window, !forward)
}

// from is the rest of a window in the order of reading, with the nanosecond at which it was left.
func from(at time.Time, window timespec.Range, forward bool) timespec.Range {
	if forward {
		window.Start = at
	} else {
		window.End = at.Add(time.Nanosecond)
	}
	return window
}

func meanBytes(entries []logdata.Entry) int {
	total := 0
	for _, entry := range entries {
		total += lineOverhead + len(entry.Line)
		own := bytesOf(entry.Metadata) + bytesOf(entry.Parsed)
		total += own
		// A line with fields of its own may go as a stream of its own, which repeats them.
		if own > 0 {
			total += own + bytesOf(entry.Labels)
		}
	}
	return total / len(entries)
}

func bytesOf(fields logdata.Fields) (total int) {
	for _, field := range fields {
		total += fieldOverhead + len(field.Name) + len(field.Value)
	}
	return total
}
