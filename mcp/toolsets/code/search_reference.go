package code

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/reference"
	"example.com/spanglass/mcp/tool"
)

const mostSections = 3

var searchReference = tool.Read(tool.Spec{
	Name:        "search_reference",
	Summary:     "Query syntax and recipes",
	Aliases:     []string{"search"},
	Listed:      true,
	TakesCode:   true,
	Description: "Looks up syntax, usual mistakes and recipes for queries, JSON filters and execute's Python API.",
	Example:     searchIn{Query: "error ratio", Language: "promql"},
}, runSearchReference)

type searchIn struct {
	Query    string `json:"query,omitempty" alias:"q,topic,section" jsonschema:"Words, an operator or a section's title (default all)"`
	Language string `json:"language,omitempty" enum:"logql,promql,traceql,filters,code" jsonschema:"Default any"`
	Code     string `json:"code,omitempty" maxbytes:"32768" jsonschema:"Or Python that reads the dict reference"`
}

type searchOut struct {
	Sections []section           `json:"sections,omitzero" jsonschema:"Best first"`
	Others   map[string][]string `json:"other_sections,omitempty" jsonschema:"Titles to pass as query, by language"`
	Result   jsontext.Value      `json:"result,omitzero" jsonschema:"What the code returned"`
	Printed  string              `json:"printed,omitempty"`
}

type section struct {
	Language string `json:"language"`
	Title    string `json:"title"`
	Text     string `json:"text" jsonschema:"Markdown"`
}

func runSearchReference(ctx context.Context, call *tool.Call, in searchIn) (searchOut, error) {
	if in.Code != "" && in.Query != "" {
		return searchOut{}, fault.Invalid("give query or code, not both")
	}
	if in.Code != "" {
		return runProgram(ctx, call, in.Code, func(out executeOut) searchOut { return searchOut{Result: out.Result, Printed: out.Printed} })
	}
	all := reference.Sections(in.Language)
	found, shown := all, len(all)
	switch {
	case in.Query != "":
		found = reference.Search(in.Language, in.Query)
		found, shown = found[:min(len(found), 3*mostSections)], min(len(found), mostSections)
	case in.Language == "":
		shown = 0
	}
	if len(found) == 0 {
		call.Hint("No section has those words. Pass one of other_sections as query.")
		found = all
	}
	return tool.Fit(call, shown, func(n int, sheet *tool.Sheet) searchOut {
		out := searchOut{Sections: []section{}, Others: map[string][]string{}}
		for _, one := range found[:n] {
			out.Sections = append(out.Sections, section(one))
		}
		for _, one := range found[n:] {
			out.Others[one.Language] = append(out.Others[one.Language], one.Title)
		}
		if n < shown {
			sheet.Truncate("Not all sections fit. Pass one of other_sections as query.")
		}
		return out
	})
}
