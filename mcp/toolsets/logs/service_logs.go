package logs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var serviceLogs = tool.Read(tool.Spec{
	Name:        "get_service_logs",
	Summary:     "A service's newest log lines",
	Listed:      true,
	Needs:       tool.Needs(datasource.Loki),
	Description: "A service's newest log lines, in any format. Needs no LogQL.",
	Example:     serviceLogsIn{ServiceName: "payments", SeverityFilters: []string{"error"}},
}, runServiceLogs)

type serviceLogsIn struct {
	tool.Window
	tool.Page
	indexChoice
	ServiceName     string   `json:"service_name" jsonschema:"Exact name"`
	Env             string   `json:"env,omitempty" jsonschema:"Name or regex (default all)"`
	SeverityFilters []string `json:"severity_filters,omitempty" alias:"severity,level" jsonschema:"Any of these levels"`
	BodyFilters     []string `json:"body_filters,omitempty" jsonschema:"Any of these texts, case-blind"`
	Limit           int      `json:"limit,omitempty" default:"20" max:"1000" jsonschema:"Most lines"`
}

type serviceLogsOut struct {
	logSource
	Lines
}

// logSource says what an answer about services rests on.
type logSource struct {
	Source       string `json:"source"`
	ServiceLabel string `json:"service_label,omitempty" jsonschema:"The label taken to name the service"`
	EnvLabel     string `json:"env_label,omitempty" jsonschema:"The label or field taken to name the environment"`
}

// noLevel stands for the level of a line that states none.
const noLevel = "unknown"

func runServiceLogs(ctx context.Context, call *tool.Call, in serviceLogsIn) (serviceLogsOut, error) {
	if err := in.check(); err != nil {
		return serviceLogsOut{}, err
	}
	search := lineSearch{
		reader: call.Insight(), query: loki.LogQuery{Window: in.Range(), Limit: in.Limit},
		texts: slices.DeleteFunc(in.BodyFilters, func(text string) bool { return text == "" }),
	}
	var err error
	if search.levels, err = readLevels(in.SeverityFilters); err != nil {
		return serviceLogsOut{}, err
	}
	if err := call.Resume(&search.query.After); err != nil {
		return serviceLogsOut{}, err
	}
	if search.streams, err = search.reader.LogStreams(ctx, in.ServiceName, in.Env, in.Range()); err != nil {
		return serviceLogsOut{}, err
	}
	source := logSource{Source: "loki", ServiceLabel: search.streams.ServiceLabel, EnvLabel: search.streams.EnvLabel}
	var found lineRun
	if search.streams.Query != "" {
		if found, err = search.run(ctx, call); err != nil {
			return serviceLogsOut{}, err
		}
		if len(found.entries) == 0 && !found.more && in.Cursor == "" {
			search.explain(ctx)
		}
	}
	return fitRun(call, found, func(lines Lines) serviceLogsOut { return serviceLogsOut{source, lines} })
}

// readLevels takes any spelling of a level, and several in one item.
func readLevels(typed []string) (levels []string, err error) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(",| ", r) }
	for name := range strings.FieldsFuncSeq(strings.Join(typed, ","), isSeparator) {
		switch level := logdata.ParseLevel(name); {
		case level != "":
			levels = append(levels, level)
		case strings.EqualFold(name, noLevel):
			levels = append(levels, "")
		default:
			return nil, fault.Invalid("severity_filters: %.80q is not a level", name).
				WithHint("The levels are %s, and %s for lines that state none.", strings.Join(logdata.Levels(), ", "), noLevel)
		}
	}
	return levels, nil
}

// lineSearch finds the lines that have one of the levels and one of the texts. An empty list asks for nothing.
type lineSearch struct {
	reader        *insight.Reader
	streams       insight.LogStreams
	query         loki.LogQuery
	levels, texts []string
}

// textStage keeps the lines that hold one of the texts, as get_logs would.
func (s lineSearch) textStage() string {
	if len(s.texts) == 0 {
		return ""
	}
	tests := make([]filter.Cond, len(s.texts))
	for i, text := range s.texts {
		tests[i] = filter.Cond{Op: filter.Contains, Field: filter.Field{Kind: filter.Body}, Value: text, Fold: true}
	}
	query, _ := filter.Where(filter.Any(tests...)).LogQL(filter.LogSchema{Texts: logline.Texts()}) // LogQL has all of these
	return " " + strings.Join(query.Stages, " ")
}

// run has Loki narrow the lines, and judges each one's level itself. Where that leaves too few, it reads on once.
func (s lineSearch) run(ctx context.Context, call *tool.Call) (lineRun, error) {
	query := s.query
	query.Query = s.streams.Query + s.textStage()
	if len(s.levels) > 0 && !slices.Contains(s.levels, "") {
		shape, err := s.reader.LogShape(ctx, s.streams.Selector, query.Window)
		if err != nil {
			return lineRun{}, err
		}
		query.Query += s.reader.NarrowToLevels(shape, s.levels)
	}
	call.Ran(query.Query)
	const mostJudged = 2000
	for {
		page, err := s.reader.Loki().Logs(ctx, query)
		if err != nil {
			return lineRun{}, err
		}
		call.PassOn(page.Warnings)
		found := s.judge(page)
		if len(found.entries) == s.query.Limit || !found.more {
			return found, nil
		}
		if query.Limit == mostJudged {
			call.Hint("Of the newest %d lines that might have such a level, %d do. Call again with cursor set to next "+
				"for older ones.", len(page.Entries), len(found.entries))
			return found, nil
		}
		query.Limit = mostJudged
	}
}

func (s lineSearch) judge(page *loki.Page) lineRun {
	found := lineRun{advice: "narrow the filters"}
	// ends[n] is how many of the page's lines have been dealt with once n are given.
	ends := []int{0}
	for i, entry := range page.Entries {
		entry = s.reader.WithLevel(entry)
		if len(s.levels) == 0 || slices.Contains(s.levels, logline.Level(entry, entry.Body())) {
			if len(found.entries) == s.query.Limit {
				found.more = true
				break
			}
			found.entries, ends = append(found.entries, entry), append(ends, 0)
		}
		ends[len(found.entries)] = i + 1
	}
	found.more = found.more || (page.More && len(page.Entries) > 0)
	found.after = func(n int) loki.Position { return page.After(ends[n]) }
	return found
}

// explain names the filter that emptied the result. Its own failure leaves the result as it is.
func (s lineSearch) explain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, timeToExplain)
	defer cancel()
	sample := func(query string) ([]logdata.Entry, error) {
		return inquiry{s.reader.Loki(), s.query.Window, s.reader.Restriction()}.sample(ctx, query)
	}
	entries, err := sample(s.streams.Query)
	withText := entries
	if err == nil && len(entries) > 0 && len(s.texts) > 0 {
		withText, err = sample(s.streams.Query + s.textStage())
	}
	switch {
	case err != nil:
		s.reader.Hint(unexplained)
	case len(entries) == 0 && s.streams.Env.All():
		s.reader.Hint("Loki knows the service, but it has no lines in this window. Widen the window.")
	case len(entries) == 0:
		s.reader.Hint("The service has no lines in this window with that env.")
	case len(withText) == 0:
		s.reader.Hint("The service has lines in this window, but none holds a text of body_filters. " +
			"Each is looked for as it is written, not as a regex.")
	case len(s.texts) > 0:
		s.reader.Hint("Some lines match body_filters, but none of them has a level of severity_filters. %s", s.levelsOf(withText))
	default:
		s.reader.Hint("The service has lines in this window, but none has a level of severity_filters. %s", s.levelsOf(entries))
	}
}

func (s lineSearch) levelsOf(entries []logdata.Entry) string {
	var levels []string
	without := 0
	for _, entry := range entries {
		switch level := logline.Level(s.reader.WithLevel(entry), entry.Body()); {
		case level == "":
			without++
		case !slices.Contains(levels, level):
			levels = append(levels, level)
		}
	}
	if levels == nil {
		return fmt.Sprintf("The newest %d state no level at all: use body_filters instead.", len(entries))
	}
	slices.Sort(levels)
	said := fmt.Sprintf("The newest %d have: %s.", len(entries), strings.Join(levels, ", "))
	if without > 0 {
		said += fmt.Sprintf(" %d of them state no level that is known, and may be errors: try body_filters.", without)
	}
	return said
}
