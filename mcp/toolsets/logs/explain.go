package logs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	timeToExplain = 10 * time.Second
	sampleLines   = 200
	longestName   = 64
	longestFilter = 200
	// These bound the requests of an explanation, and the length of its lists.
	mostScans, mostMatchers, mostNames = 2, 4, 15

	unexplained = "Nothing matched in this window, and Loki did not answer a question about why."
)

// An inquiry asks Loki why something found nothing. Its failures are never the call's: the empty result stands.
type inquiry struct {
	loki   *loki.Client
	window timespec.Range
	team   *restriction.Restriction
}

func inquiryOf(call *tool.Call, window timespec.Range) inquiry {
	return inquiry{call.Access().Loki(), window, call.Access().Restriction()}
}

func noLogs(team *restriction.Restriction) string {
	return team.Sees("Loki has") + " no logs at all in this window. Try a wider or an earlier one."
}

// explain adds hints on why a query found nothing.
func explain(ctx context.Context, call *tool.Call, scans []logql.Scan, window timespec.Range) {
	ctx, cancel := context.WithTimeout(ctx, timeToExplain)
	defer cancel()
	for _, scan := range scans[:min(len(scans), mostScans)] {
		hints, err := inquiryOf(call, scan.Window(window)).about(ctx, scan)
		if err != nil {
			hints = []string{unexplained}
		}
		if scan.Offset != 0 {
			read := scan.Window(window)
			call.Hint("The offset of %s shifts the window: the query read %s to %s.", timespec.FormatDuration(scan.Offset.Abs()),
				read.Start.Format(time.RFC3339), read.End.Format(time.RFC3339))
		}
		for _, hint := range hints {
			if scan.Offset != 0 {
				hint = strings.ReplaceAll(hint, "in this window", "in the shifted window")
			}
			call.Hint("%s", hint)
		}
	}
}

func (q inquiry) about(ctx context.Context, scan logql.Scan) ([]string, error) {
	sample, err := q.sample(ctx, unfiltered(scan))
	if err != nil {
		return nil, err
	}
	if len(sample) > 0 {
		return append(aboutFilters(scan, sample), q.blame(ctx, scan)), nil
	}
	hint, err := q.aboutSelector(ctx, scan)
	return []string{hint}, err
}

// blame names the one filter without which the scan has lines, if there is such a one.
func (q inquiry) blame(ctx context.Context, scan logql.Scan) string {
	var filters []int
	for i, stage := range scan.Stages {
		if stage.Kind == logql.LineFilter || stage.Kind == logql.FieldFilter {
			filters = append(filters, i)
		}
	}
	if len(filters) < 2 {
		return "" // the other hints have said as much
	}
	hasLines := func(without int) (bool, error) {
		parts := []string{scan.Selector}
		for i, stage := range scan.Stages {
			if i != without && stage.Kind != logql.Unwrap {
				parts = append(parts, stage.Text)
			}
		}
		page, err := q.loki.Logs(ctx, loki.LogQuery{Query: strings.Join(parts, " "), Window: q.window, Limit: 1})
		return err == nil && len(page.Entries) > 0, err
	}
	culprits, _ := filter.Culprits(len(filters), func(suspect int) (bool, error) { return hasLines(filters[suspect]) })
	if len(culprits) != 1 {
		return ""
	}
	return fmt.Sprintf("The filter `%s` emptied the result: without it there are lines.",
		brief.Clip(scan.Stages[filters[culprits[0]]].Text, longestFilter))
}

func (q inquiry) sample(ctx context.Context, query string) ([]logdata.Entry, error) {
	page, err := q.loki.Logs(ctx, loki.LogQuery{Query: query, Window: q.window, Limit: sampleLines, MostRequests: 1})
	if err != nil {
		return nil, err
	}
	return page.Entries, nil
}

// aboutSelector finds the matcher that no stream meets.
func (q inquiry) aboutSelector(ctx context.Context, scan logql.Scan) (string, error) {
	known, _, err := q.loki.Labels(ctx, "", q.window)
	if err != nil || len(known) == 0 {
		return noLogs(q.team), err
	}
	required := slices.DeleteFunc(slices.Clone(scan.Matchers), func(m logql.Matcher) bool { return !requiresField(m) })
	for _, matcher := range required {
		if !slices.Contains(known, matcher.Name) {
			return q.notALabel(ctx, matcher.Name, known, required), nil
		}
	}
	for _, matcher := range required[:min(len(required), mostMatchers)] {
		values, _, err := q.loki.LabelValues(ctx, matcher.Name, "", q.window)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(values, accepts(matcher)) {
			return fmt.Sprintf("No stream in this window has %s. %s", matcher, otherValues(matcher, values)), nil
		}
	}
	if q.excludesTeam(scan.Matchers) {
		return scan.Selector + " leaves out all of your team's streams, in any window.", nil
	}
	if len(scan.Matchers) > 1 {
		return fmt.Sprintf("No stream with lines in this window meets all of %s at once. Drop a matcher, or widen the window.",
			scan.Selector), nil
	}
	return fmt.Sprintf("Loki knows %s, but it has no lines in this window. Widen the window.", scan.Selector), nil
}

// excludesTeam reports whether the negative matchers reject every value of one of the team's terms.
func (q inquiry) excludesTeam(matchers []logql.Matcher) bool {
	return q.team != nil && slices.ContainsFunc(q.team.Logs, func(term restriction.Term) bool {
		left := slices.Clone(term.Values)
		for _, matcher := range matchers {
			opposite := map[string]string{"!=": "=", "!~": "=~"}[matcher.Operator]
			if matcher.Name == term.Label && opposite != "" {
				left = slices.DeleteFunc(left, accepts(logql.Matcher{Operator: opposite, Value: matcher.Value}))
			}
		}
		return len(left) == 0
	})
}

// notALabel looks for the name among the fields of some lines, since Loki matches nothing for metadata in a selector.
func (q inquiry) notALabel(ctx context.Context, name string, known []string, matchers []logql.Matcher) string {
	quoted := quote(name)
	sample, _ := q.sample(ctx, selectorWithin(known, matchers))
	found := fieldsOf(sample)
	switch {
	case found.stored[name] != nil:
		return fmt.Sprintf(`%s is structured metadata, not a stream label. Filter on it after the selector: {...} | %s="..."`,
			quoted, name)
	case found.parserFor[name] != "":
		return fmt.Sprintf(`%s is a field inside the lines, not a stream label. Parse them first: {...} | %s | %s="..."`,
			quoted, found.parserFor[name], name)
	}
	return fmt.Sprintf("There is no stream label %s here in this window. %s", quoted, nearOrAll(name, known, "The labels are"))
}

// selectorWithin keeps the matchers on known labels. With none left it selects as much as one label can.
func selectorWithin(known []string, matchers []logql.Matcher) string {
	var kept []string
	for _, matcher := range matchers {
		if slices.Contains(known, matcher.Name) && requiresField(matcher) {
			kept = append(kept, matcher.String())
		}
	}
	if kept == nil {
		// Loki 3 gives every stream a service_name.
		widest := known[max(slices.Index(known, conventions.LokiServiceLabel), 0)]
		kept = []string{logql.Matcher{Name: widest, Operator: "=~", Value: ".+"}.String()}
	}
	return "{" + strings.Join(kept, ",") + "}"
}

func otherValues(matcher logql.Matcher, values []string) string {
	if matcher.Operator == "=~" {
		return "A regex in a selector must match the whole value. " + nearOrAll(matcher.Value, values, "Its values are")
	}
	return nearOrAll(matcher.Value, values, "Its values are")
}

// nearOrAll offers the names that resemble the wanted one, or else the first few.
func nearOrAll(wanted string, known []string, opening string) string {
	// A hint may quote names, but not the sentences that a value can also be.
	names := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
		return len(name) > longestName || strings.Count(name, " ") > 1
	})
	if near := suggest.DidYouMean(wanted, names); near != "" || len(names) == 0 {
		return near
	}
	names = names[:min(len(names), mostNames)]
	if more := len(known) - len(names); more > 0 {
		return fmt.Sprintf("%s %s and %d more.", opening, suggest.Quote(names, ", "), more)
	}
	return fmt.Sprintf("%s %s.", opening, suggest.Quote(names, ", "))
}

func quote(name string) string { return suggest.Quote([]string{name}, "") }
