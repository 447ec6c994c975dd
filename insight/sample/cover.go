package sample

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/timespec"
)

const (
	// mostLines leaves Loki's cap one line to spare, which tells a full page from a cut one.
	mostLines    = loki.MaxLines - 1
	troubleLines = 1500
	// requestsForAPage read all of one whose lines are of up to about 1 KB.
	requestsForAPage = 3
)

// A Stretch is a time of which every line was read, or else every warning and error.
type Stretch struct {
	timespec.Range
	Entries     []logdata.Entry
	OnlyTrouble bool
}

// CoverLines reads every line of a quiet window. Of a busy one it reads the newest, and then the
// warnings and errors from both ends of the rest, so that it has the onset as well as the present.
// With an error it returns the stretches that it had by then.
func CoverLines(ctx context.Context, r *insight.Reader, query string, window timespec.Range) ([]Stretch, error) {
	trouble := query + r.NarrowToLevels(insight.LogShape{}, []string{"warn", "error", "fatal"})
	var stretches []Stretch
	unread := window
	for i, next := range []loki.LogQuery{
		{Query: query, Limit: mostLines}, {Query: query, Limit: mostLines},
		{Query: trouble, Limit: troubleLines}, {Query: trouble, Limit: troubleLines, Forward: true},
	} {
		// A second page of all lines is read only if it is likely to be the last.
		if i > 0 && (unread.Length() <= 0 || (i == 1 && unread.Length() > window.Length()/2)) {
			continue
		}
		next.Window, next.MostRequests = unread, requestsForAPage
		if i == 1 {
			next.Like = stretches[0].Entries
		}
		read, rest, err := readStretch(ctx, r, next)
		if err != nil {
			return stretches, err
		}
		read.OnlyTrouble = next.Query != query
		stretches, unread = append(stretches, read), rest
	}
	return stretches, nil
}

// EndsOf reads the newest lines of each of some parts of a period, from the last part on, with about
// one request for each. With an error it returns the stretches that it had by then.
func EndsOf(ctx context.Context, r *insight.Reader, query string, parts []timespec.Range) (stretches []Stretch, _ error) {
	var like []logdata.Entry
	for _, part := range slices.Backward(parts) {
		next := loki.LogQuery{Query: query, Window: part, Limit: mostLines, MostRequests: 2, Like: like}
		read, _, err := readStretch(ctx, r, next)
		if err != nil {
			return stretches, err
		}
		if stretches = append(stretches, read); len(read.Entries) > len(like) {
			like = read.Entries
		}
	}
	return stretches, nil
}

func readStretch(ctx context.Context, r *insight.Reader, query loki.LogQuery) (read Stretch, unread timespec.Range, _ error) {
	page, err := r.Loki().Logs(ctx, query)
	if err != nil {
		return read, unread, err
	}
	read.Range, unread = divide(query, page)
	read.Entries = slices.DeleteFunc(page.Entries, func(entry logdata.Entry) bool {
		return entry.Time().Before(read.Start) || !entry.Time().Before(read.End)
	})
	return read, unread, nil
}

// divide splits the window of a query where its page ended. The last nanosecond of a cut page may
// hold more lines, and counts as unread.
func divide(query loki.LogQuery, page *loki.Page) (covered, unread timespec.Range) {
	covered, unread = query.Window, query.Window
	if !page.More || len(page.Entries) == 0 {
		unread.End = unread.Start
		return covered, unread
	}
	edge := page.Entries[len(page.Entries)-1].Time()
	if query.Forward {
		covered.End, unread.Start = edge, edge
		return covered, unread
	}
	edge = edge.Add(time.Nanosecond)
	covered.Start, unread.End = edge, edge
	return covered, unread
}
