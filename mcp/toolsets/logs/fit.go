package logs

import (
	"slices"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/mcp/tool"
)

// usualLineBytes holds most messages whole, and the top of a stack trace.
const usualLineBytes = 1000

// fitLines returns as many of a page's lines as the budget holds, with a cursor that continues after the last.
func fitLines[Out any](call *tool.Call, page *loki.Page, wrap func(Lines) Out) (Out, error) {
	more := page.More && len(page.Entries) > 0
	return fitRun(call, lineRun{page.Entries, more, page.After, "shorten them with | keep or | line_format"}, wrap)
}

// A lineRun is lines to show, which may be a choice among those of a page.
type lineRun struct {
	entries []logdata.Entry
	more    bool
	// after is where to continue once n entries are given.
	after func(n int) loki.Position
	// advice is what to do, other than paging, about lines that do not fit.
	advice string
}

func fitRun[Out any](call *tool.Call, run lineRun, wrap func(Lines) Out) (Out, error) {
	// The fewer the lines, the more of each is shown. Half of the budget is left for escapes and all the rest.
	longest := max(call.Budget()/2/max(len(run.entries), 1), min(usualLineBytes, call.Budget()/8))
	reader := call.Insight()
	var drafts []draft
	var body logdata.Body
	numbers := streamNumbers{byKey: map[string]int{}}
	return tool.Fit(call, len(run.entries), func(n int, sheet *tool.Sheet) Out {
		drafts = slices.Grow(drafts, max(n-len(drafts), 0))
		for _, entry := range run.entries[min(len(drafts), n):n] {
			body = entry.BodyIn(body.Fields)
			made := newDraft(reader.WithLevel(entry), body, longest)
			made.stream = numbers.of(made.labels)
			drafts = append(drafts, made)
		}
		if slices.ContainsFunc(drafts[:n], func(d draft) bool { return d.cut }) {
			sheet.Warn("Texts over %d bytes are cut at a mark. A lower limit shows more of each.", longest)
		}
		if slices.ContainsFunc(run.entries[:n], func(e logdata.Entry) bool { return e.Parsed.Get("__error__") != "" }) {
			sheet.Warn(`Lines with __error__ failed a parser or a conversion, and may not meet the filters. ` +
				`To leave them out, end the query with | __error__="".`)
		}
		if n < len(run.entries) {
			sheet.Hint("Only %d lines fit. Call again with cursor set to next, or %s.", n, run.advice)
		}
		if n < len(run.entries) || run.more {
			sheet.Next(run.after(n))
		}
		return wrap(newLines(drafts[:n]))
	})
}
