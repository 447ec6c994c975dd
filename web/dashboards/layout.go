package dashboards

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/result"
	"example.com/spanglass/web/ui"
)

// section is the panels below one heading, which the first may lack.
type section struct {
	heading board.Panel
	tiles   []tile
}

// tile is a panel with its data.
type tile struct {
	board.Panel
	place    board.Place
	outcomes panels.Panel
	curves   []curve
	links    result.Links
	marks    []chart.Mark
}

func (v visit) layOut(definition board.Definition, outcomes []panels.Panel, changes *panels.Changes) []section {
	var marks []chart.Mark
	if changes != nil {
		for _, event := range changes.Events {
			marks = append(marks, chart.Mark{At: event.Time, Text: event.String()})
		}
	}
	links := result.Links{
		Span: func(string) string { return "" },
		Trace: func(id string) string {
			return ui.Path(v.r.Context(), "/playground/get_trace?"+url.Values{"trace_id": {id}, "instance": {v.Instance().Name}}.Encode())
		},
	}
	sections, colours := []section{{}}, palette{}
	for _, place := range definition.Places() {
		panel := definition.Panels[place.Panel]
		if panel.Visualization.Type == board.Section {
			sections = append(sections, section{heading: panel})
			continue
		}
		made := tile{Panel: panel, place: place, outcomes: outcomes[place.Panel], links: links, marks: marks}
		made.curves = curvesOf(panel, made.outcomes)
		if panel.Visualization.Type == board.Timeseries || panel.Visualization.Type == board.Bar {
			colours.paint(made.curves)
		}
		last := &sections[len(sections)-1]
		last.tiles = append(last.tiles, made)
	}
	return sections
}

// classes put the tile on the grid, since the pages allow no inline style. It is never too low to be read.
func (t tile) classes() string {
	least := 4
	if t.Visualization.Type == board.Stat || t.Visualization.Type == board.Markdown {
		least = 2
	}
	return fmt.Sprintf("x%d w%d h%d as-%s", t.place.X, t.place.W, max(t.place.H, least), t.Visualization.Type)
}

func (t tile) hasData() bool {
	return slices.ContainsFunc(t.outcomes, func(outcome panels.Outcome) bool { return outcome.Status == panels.HasData })
}

// scope says where the figures are not of the page's time range, or is empty.
func (t tile) scope() string {
	var scopes []string
	isCommon := !slices.ContainsFunc(t.outcomes, func(other panels.Outcome) bool { return other.Scope != t.outcomes[0].Scope })
	for _, outcome := range t.outcomes {
		if isCommon {
			return outcome.Scope
		}
		if outcome.Scope != "" {
			scopes = append(scopes, outcome.Name+": "+outcome.Scope)
		}
	}
	return strings.Join(scopes, ". ")
}

func (t tile) isCut() bool {
	return slices.ContainsFunc(t.outcomes, func(outcome panels.Outcome) bool { return outcome.Truncated })
}

func (t tile) hasWarnings() bool {
	return slices.ContainsFunc(t.outcomes, func(outcome panels.Outcome) bool { return len(outcome.Warnings) > 0 })
}

func isFaulty(outcome panels.Outcome) bool {
	return outcome.Status == panels.Invalid || outcome.Status == panels.Failed
}

// markdown leaves out HTML and scripts in links, as goldmark does by default, and images, which would make the
// viewer's browser ask for an address of the author's choice.
func markdown(content string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		converter := goldmark.New(goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignNone)), extension.Linkify,
		))
		source := []byte(content)
		document := converter.Parser().Parse(text.NewReader(source))
		var images []ast.Node
		_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && node.Kind() == ast.KindImage {
				images = append(images, node)
			}
			return ast.WalkContinue, nil
		})
		for _, image := range images {
			image.Parent().RemoveChild(image.Parent(), image)
		}
		return converter.Renderer().Render(w, source, document)
	})
}
