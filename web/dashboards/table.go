package dashboards

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/web/chart"
)

// sheet is a table whose first columns are labels, and the rest figures.
type sheet struct {
	// headings are as ui.Table takes them.
	headings []string
	labels   int
	rows     [][]string
}

func newSheet(labels, figures []string) sheet {
	made := sheet{labels: len(labels)}
	for _, name := range labels {
		made.headings = append(made.headings, " "+name) // so that no name is taken for one of ui.Table's marks
	}
	for _, name := range figures {
		made.headings = append(made.headings, ">"+name)
	}
	return made
}

// sheet joins the series that have the same labels in a row, with a column for each query.
func (t tile) sheet() sheet {
	var labels []string
	var queries []int
	for _, c := range t.curves {
		labels, queries = slices.AppendSeq(labels, maps.Keys(c.labels)), append(queries, c.query)
	}
	labels, queries = slices.Compact(slices.Sorted(slices.Values(labels))), slices.Compact(queries)
	// Several queries read several metrics, whose rows are to be joined. Only where one does is the name news.
	if !slices.ContainsFunc(t.curves, func(c curve) bool { return c.Labels[metricName] != "" && t.countOf(c.query) > 1 }) {
		labels = slices.DeleteFunc(labels, func(name string) bool { return name == metricName })
	}
	// The labels that the query groups by come in its order.
	text := t.Queries[queries[0]].Text()
	slices.SortStableFunc(labels, func(a, b string) int { return cmp.Compare(strings.Index(text, a), strings.Index(text, b)) })

	var figures []string
	for _, query := range queries {
		figures = append(figures, t.columnName(query))
	}
	made, indexes := newSheet(labels, figures), map[string]int{}
	for _, c := range t.curves {
		row := make([]string, len(made.headings))
		for i, name := range labels {
			row[i] = c.labels[name]
		}
		key, column := fmt.Sprintf("%q", row), len(labels)+slices.Index(queries, c.query)
		// Masking can make two series look alike.
		if index, known := indexes[key]; !known || made.rows[index][column] != "" {
			indexes[key], made.rows = len(made.rows), append(made.rows, row)
		}
		made.rows[indexes[key]][column] = c.last()
	}
	return made
}

func (t tile) countOf(query int) int { return len(t.outcomes[query].Data.Series) }

func (t tile) columnName(index int) string {
	query := t.Queries[index]
	if legend := query.Legend.Template(); legend != "" && !placeholder.MatchString(legend) {
		return legend
	}
	if len(t.Queries) == 1 && query.Name == "A" {
		return "Value"
	}
	return query.Name
}

// sheetOfRows puts a pipeline's times and groups before its figures.
func sheetOfRows(items []jsontext.Value, unit board.Unit) sheet {
	rows := make([]map[string]jsontext.Value, len(items))
	var groups, figures []string
	for i, item := range items {
		_ = json.Unmarshal(item, &rows[i], jsontext.AllowInvalidUTF8(true)) // a tool wrote it
		for name, value := range rows[i] {
			if value.Kind() == '0' {
				figures = append(figures, name)
			} else {
				groups = append(groups, name)
			}
		}
	}
	groups, figures = slices.Compact(slices.Sorted(slices.Values(groups))), slices.Compact(slices.Sorted(slices.Values(figures)))
	groups = slices.DeleteFunc(groups, func(name string) bool { return slices.Contains(figures, name) }) // an infinity is text
	if at := slices.Index(groups, filter.TimeColumn); at > 0 {
		groups[0], groups[at] = groups[at], groups[0]
	}
	made := newSheet(groups, figures)
	for _, row := range rows {
		cells := make([]string, len(made.headings))
		for i, name := range groups {
			_ = json.Unmarshal(row[name], &cells[i], jsontext.AllowInvalidUTF8(true)) // a missing group stays empty
		}
		for i, name := range figures {
			var figure brief.Number
			if json.Unmarshal(row[name], &figure) == nil {
				cells[len(groups)+i] = chart.Format(float64(figure), unit)
			}
		}
		made.rows = append(made.rows, cells)
	}
	return made
}

// trace is what a panel shows of a search's hit.
type trace struct {
	ID             string    `json:"trace_id"`
	Start          time.Time `json:"start"`
	DurationMS     float64   `json:"duration_ms"`
	RootService    string    `json:"root_service"`
	RootName       string    `json:"root_name"`
	FailedServices []string  `json:"failed_services"`
}

func tracesOf(hits []jsontext.Value) []trace {
	traces := make([]trace, len(hits))
	for i, hit := range hits {
		_ = json.Unmarshal(hit, &traces[i], jsontext.AllowInvalidUTF8(true)) // a tool wrote it
	}
	return traces
}
