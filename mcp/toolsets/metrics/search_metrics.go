package metrics

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var searchMetrics = tool.Read(tool.Spec{
	Name:        "prometheus_search_metrics",
	Summary:     "Metric names, types and help",
	Aliases:     []string{"list_metrics"},
	Guide:       "Find a metric's name with prometheus_search_metrics before you query it.",
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus),
	Description: "Finds metric names, with their type and help. Use it before guessing a name in PromQL.",
	Example:     searchIn{Query: "request duration"},
}, runSearch)

type searchIn struct {
	tool.Window
	tool.Page
	Query string   `json:"query,omitempty" jsonschema:"Words that the name or help must all hold; a|b for either"`
	Match []string `json:"match,omitempty" alias:"match_query,match[],matches" jsonschema:"Series selectors, like {job=\"api\"}"`
	Limit int      `json:"limit,omitempty" default:"50" max:"1000" jsonschema:"Most to return"`
}

type searchOut struct {
	Metrics []metric `json:"metrics"`
}

type metric struct {
	Name string `json:"name"`
	Type string `json:"type" jsonschema:"counter, gauge, histogram, native_histogram, summary, unknown and so on"`
	Unit string `json:"unit,omitempty"`
	Help string `json:"help,omitempty"`
	// TypeFrom is set where the type is a guess.
	TypeFrom string `json:"type_from,omitempty" jsonschema:"name, if the backend has no metadata and the type is a guess"`
}

const maxHelpBytes = 200

func runSearch(ctx context.Context, call *tool.Call, in searchIn) (searchOut, error) {
	var known catalogue
	var metadataErr error
	var names prometheus.List[string]
	client := call.Access().Prometheus()
	selection := prometheus.Selection{Match: in.Match, Window: in.Range(), Limit: mostNames}
	err := fanout.All(ctx, func(ctx context.Context) error {
		known.metadata, metadataErr = client.Metadata(ctx, selection.Window)
		return nil
	}, func(ctx context.Context) (err error) {
		names, err = client.LabelValues(ctx, promql.NameLabel, selection)
		return err
	})
	if err != nil {
		return searchOut{}, adviseOnMatch(err, in.Match)
	}
	known.names = names.Items
	noteList(call, names)
	if metadataErr != nil {
		call.Warn("Only names were searched, since types and help could not be read: %v", metadataErr)
	}

	found := known.search(in.Query)
	if isSurelyEmpty(names) {
		explain(ctx, call, func(ctx context.Context) (string, error) { return whyNoneSelected(ctx, call, selection) })
	} else if len(found) == 0 && len(known.names) > 0 {
		call.Hint("None of the %d metrics has all those words. %s", len(known.names), known.advise(in.Query))
		// A phrase may hold a word too many. A name that matches nothing is misspelt, and has had its suggestion.
		if found = known.search(strings.Join(strings.Fields(in.Query), "|")); len(found) > 0 {
			call.Warn("These metrics have only some of the words.")
		}
	}
	return tool.Paged(call, found, 0, in.Limit, func(page []string) searchOut {
		var out searchOut
		for _, name := range page {
			out.Metrics = append(out.Metrics, known.describe(name))
		}
		return out
	})
}

// catalogue is a backend's metric names, sorted, and its metadata by family.
type catalogue struct {
	names    []string
	metadata map[string]prometheus.Metadata
}

// search returns the name that equals the query, then those that hold its words, then those whose help does.
func (c catalogue) search(query string) []string {
	var alternatives [][]string
	for alternative := range strings.SplitSeq(query, "|") {
		if words := wordsOf(alternative); len(words) > 0 {
			alternatives = append(alternatives, words)
		}
	}
	if len(alternatives) == 0 {
		return c.names
	}
	matches := func(text string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(alternatives, func(words []string) bool {
			return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
		})
	}
	var equal, byName, byHelp []string
	for _, name := range c.names {
		if name == query {
			equal = append(equal, name)
		} else if matches(name) {
			byName = append(byName, name)
		} else if help := c.metadataOf(name).Help; help != "" && matches(name+" "+help) {
			byHelp = append(byHelp, name)
		}
	}
	return slices.Concat(equal, byName, byHelp)
}

// wordsOf ignores all punctuation, so that http.server, http_* and ^http.*total$ find what was meant.
func wordsOf(text string) []string {
	text = strings.ToLower(strings.TrimPrefix(text, "(?i)"))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// advise helps after a search that found nothing: with near names, or else with how the names begin.
func (c catalogue) advise(query string) string {
	if near := suggest.DidYouMean(query, c.names); near != "" {
		return near
	}
	var prefixes []string
	for _, name := range c.names {
		if words := wordsOf(name); len(words) > 0 {
			prefixes = append(prefixes, words[0])
		}
	}
	return "Try other words. Names begin with " + some(slices.Compact(prefixes)) + "."
}

func (c catalogue) has(name string) bool {
	_, found := slices.BinarySearch(c.names, name)
	return found
}

func (c catalogue) metadataOf(name string) prometheus.Metadata {
	if own, has := c.metadata[name]; has {
		return own
	}
	// A suffix only leads to a family of the type that has it: a gauge x says nothing about x_total.
	if family := c.metadata[strings.TrimSuffix(name, "_total")]; family.Type == "counter" {
		return family
	}
	name, _ = splitFamily(name)
	if family := c.metadata[name]; family.Type == "summary" || strings.HasSuffix(family.Type, "histogram") {
		return family
	}
	return prometheus.Metadata{}
}

func (c catalogue) describe(name string) metric {
	given := c.metadataOf(name)
	described := metric{Name: name, Type: given.Type, Unit: given.Unit, Help: brief.Clip(given.Help, maxHelpBytes)}
	family, part := splitFamily(name)
	switch {
	case given.Type == "histogram" && c.metadata[name].Type == "histogram":
		// A classic histogram has no series under the family's own name.
		described.Type = "native_histogram"
	case given.Type != "" && given.Type != "unknown":
	case part != "" && c.has(family+"_bucket"):
		described.Type, described.TypeFrom = "histogram", "name"
	case part != "" && c.has(family+"_sum") && c.has(family+"_count"):
		described.Type, described.TypeFrom = "summary", "name"
	case strings.HasSuffix(name, "_total"):
		described.Type, described.TypeFrom = "counter", "name"
	default:
		described.Type = "unknown"
	}
	return described
}

// splitFamily parts the name of a classic histogram's or summary's series into the family and its suffix.
func splitFamily(name string) (family, suffix string) {
	for _, suffix := range []string{"_bucket", "_count", "_sum"} {
		if family, has := strings.CutSuffix(name, suffix); has {
			return family, suffix
		}
	}
	return name, ""
}
