package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/db/queries"
)

// The types of entry.
const (
	TypeCall   = "call"
	TypeChange = "change"
)

// The families of outcome, which a filter takes as well as a single one.
const (
	Refused = "refused"
	Failed  = "error"
)

// Filter chooses entries. Its fields are as a person typed them, and an empty one matches everything.
type Filter struct {
	// Since and Until are times, or durations back from now. Until is exclusive.
	Since, Until string
	// Type is TypeCall or TypeChange.
	Type string
	// Actor is a name or an id. For an app's calls it may be that of the person or of the app.
	Actor string
	// Team is the name of the team that was acted as.
	Team string
	// Action is a tool, a change such as token.create, or the noun of several, such as token.
	Action   string
	Instance string
	// Outcome is one of Outcomes.
	Outcome string
	// Search is text in the arguments or the message, or a whole trace id.
	Search string
}

// refusals are the outcomes of a call that a rule turned away. Any other but OK is an error.
func refusals() []string {
	return []string{string(fault.Forbidden), string(fault.RateLimited), string(fault.TooExpensive)}
}

func failures() []string {
	return []string{
		string(fault.InvalidArgument), string(fault.NotFound), string(fault.Conflict), string(fault.Unsupported),
		string(fault.Upstream), string(fault.Timeout), string(fault.Internal),
	}
}

// Outcomes lists what a filter's Outcome may be.
func Outcomes() []string { return slices.Concat([]string{OK, Failed, Refused}, failures(), refusals()) }

// IsRefusal reports whether a rule turned the call away.
func (e Entry) IsRefusal() bool { return slices.Contains(refusals(), e.Outcome) }

func (f Filter) params(now time.Time) (params queries.SearchAuditParams, err error) {
	// Replicas' clocks differ, so no end means none at all, not now.
	window, err := ReadWindow(f.Since, f.Until, now, timespec.Range{End: now.AddDate(1000, 0, 0)})
	if err != nil {
		return params, err
	}
	params = queries.SearchAuditParams{
		FromAt: window.Start, BeforeAt: window.End, Type: strings.TrimSuffix(keyword(f.Type), "s"),
		Actor: typed(f.Actor), Team: keyword(f.Team),
		Action: keyword(f.Action), Instance: typed(f.Instance), Words: typed(f.Search), Outcomes: []string{},
	}
	if params.Type != "" && params.Type != TypeCall && params.Type != TypeChange {
		return params, fault.Invalid("type %.60q is neither %s nor %s", f.Type, TypeCall, TypeChange)
	}
	// Arguments are stored as JSON, in which the quotes of a query such as {app="x"} are escaped.
	quoted, err := jsontext.AppendQuote(nil, params.Words)
	if err != nil {
		return params, err
	}
	params.QuotedWords = string(quoted[1 : len(quoted)-1])

	switch outcome := keyword(f.Outcome); {
	case outcome == Refused:
		params.Outcomes = refusals()
	case outcome == Failed:
		params.Outcomes = failures()
	case slices.Contains(Outcomes(), outcome):
		params.Outcomes = []string{outcome}
	case outcome != "":
		return params, fault.Invalid("%.60q is not an outcome", f.Outcome).WithHint("The outcomes are %s.", strings.Join(Outcomes(), ", "))
	}
	return params, nil
}

// ReadWindow replaces the bounds of window that were given.
func ReadWindow(since, until string, now time.Time, window timespec.Range) (timespec.Range, error) {
	read := func(name, text string, bound *time.Time) (err error) {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		if at, ok := parseShown(text, now); ok {
			*bound = at
			return nil
		}
		if *bound, err = timespec.ParsePast(text, now); err != nil {
			return fault.Invalid("%s: %v", name, err)
		}
		return nil
	}
	if err := cmp.Or(read("since", since, &window.Start), read("until", until, &window.End)); err != nil {
		return window, err
	}
	if !window.Start.Before(window.End) {
		return window, fault.Invalid("since (%s) is not before until (%s)",
			window.Start.UTC().Format(time.RFC3339), window.End.UTC().Format(time.RFC3339))
	}
	return window, nil
}

// parseShown reads a time in UTC as the console writes it. One without a year is the latest that
// is at most a day ahead.
func parseShown(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSuffix(strings.Join(strings.Fields(text), " "), " UTC")
	horizon := now.UTC().AddDate(0, 0, 1)
	for _, clock := range []string{" 15:04:05", " 15:04", ""} {
		if at, err := time.Parse("2 Jan 2006"+clock, text); err == nil {
			return at, true
		}
		for _, year := range []int{horizon.Year(), horizon.Year() - 1} {
			at, err := time.Parse("2006 2 Jan"+clock, strconv.Itoa(year)+" "+text)
			if err == nil && !at.After(horizon) {
				return at, true
			}
		}
	}
	return time.Time{}, false
}

// typed cleans text as stored text was cleaned, which also keeps from Postgres the bytes that it refuses.
func typed(text string) string { return strings.TrimSpace(mask.Clean(text)) }

func keyword(text string) string { return strings.ToLower(typed(text)) }
