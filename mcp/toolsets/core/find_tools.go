package core

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
)

var findTools = tool.Read(tool.Spec{
	Name:    "find_tools",
	Summary: "Searches these tools",
	Listed:  true,
	Description: "Searches all the tools that you may use, also those not in your list, and gives their arguments. " +
		"Without a query it names them all. Run an unlisted one with call_tool.",
	Example: findToolsIn{Query: "storage capacity"},
	Guide:   "More tools exist than are listed: find_tools searches them.",
}, runFindTools)

type findToolsIn struct {
	Query string `json:"query,omitempty" jsonschema:"What you want to find out, or the name of a tool or toolset"`
	Limit int    `json:"limit,omitempty" default:"5" max:"20" jsonschema:"Most matches"`
}

type findToolsOut struct {
	Tools  []foundTool `json:"tools"`
	Listed []string    `json:"listed,omitempty" jsonschema:"Without a query, the tools that are in your list already"`
}

type foundTool struct {
	Name        string      `json:"name"`
	Toolset     string      `json:"toolset"`
	Description string      `json:"description"`
	InputSchema tool.Object `json:"input_schema,omitempty"`
}

// These say nothing about which tool is meant.
var fillers = strings.Fields("a all an and are by do find for from get how i in is list me my of on or show the to what which with")

func runFindTools(_ context.Context, call *tool.Call, in findToolsIn) (findToolsOut, error) {
	var out findToolsOut
	if in.Query == "" {
		call.Hint("Search for a tool's name to get its arguments.")
		return everyTool(call), nil
	}
	matches := rank(call, in.Query)
	call.Matched(len(matches))
	switch {
	case len(matches) == 0:
		call.Hint("No tool that you may use matches. Leave query out to see them all.")
	case len(matches) > in.Limit:
		call.Truncate("These are the best matches; raise limit for more.")
	}
	for _, match := range matches[:min(in.Limit, len(matches))] {
		out.Tools = append(out.Tools, foundTool{
			Name: match.Name, Toolset: call.Catalog().SetOf(match), Description: match.FullDescription(), InputSchema: tool.Object(match.InputSchema),
		})
	}
	return out, nil
}

// everyTool only names the tools whose descriptions the caller has already.
func everyTool(call *tool.Call) (out findToolsOut) {
	listed := call.Listed()
	for _, permitted := range call.Permitted() {
		if slices.Contains(listed, permitted) {
			out.Listed = append(out.Listed, permitted.Name)
			continue
		}
		out.Tools = append(out.Tools, foundTool{
			Name: permitted.Name, Toolset: call.Catalog().SetOf(permitted), Description: permitted.Summary,
		})
	}
	return out
}

// rank returns the permitted tools that match, best first. A tool's exact name matches that tool alone.
func rank(call *tool.Call, query string) []*tool.Tool {
	permitted := call.Permitted()
	if named, err := call.Catalog().Lookup(strings.TrimSpace(query)); err == nil && slices.Contains(permitted, named) {
		return []*tool.Tool{named}
	}
	const mostWords = 20
	wanted := words(query)
	scores := map[*tool.Tool]int{}
	for _, candidate := range permitted {
		inName := words(candidate.Name + " " + strings.Join(candidate.Aliases, " "))
		inSet, inText := words(call.Catalog().SetOf(candidate)), words(candidate.Summary+" "+candidate.Description)
		for _, word := range wanted[:min(len(wanted), mostWords)] {
			scores[candidate] += 4*mentions(inName, word) + 2*mentions(inSet, word) + mentions(inText, word)
		}
	}
	matches := slices.DeleteFunc(permitted, func(candidate *tool.Tool) bool { return scores[candidate] == 0 })
	slices.SortStableFunc(matches, func(a, b *tool.Tool) int { return cmp.Compare(scores[b], scores[a]) })
	return matches
}

// mentions is 2 for the word itself, 1 for a misspelling or another form of it, else 0.
func mentions(text []string, word string) int {
	const alike = 0.8
	switch {
	case slices.Contains(text, word):
		return 2
	case len(word) > 3 && slices.ContainsFunc(text, func(other string) bool { return suggest.Score(word, other) >= alike }):
		return 1
	}
	return 0
}

func words(text string) []string {
	var found []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !slices.Contains(fillers, word) {
			found = append(found, strings.TrimSuffix(word, "s"))
		}
	}
	return found
}
