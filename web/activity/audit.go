package activity

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/download"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

const pageRows = 50

type auditView struct {
	audit.Page
	// query is the filter, without the cursor.
	query     url.Values
	isLater   bool
	retention time.Duration
	err       error
}

func filterOf(query url.Values) audit.Filter {
	return audit.Filter{
		Since: query.Get("since"), Until: query.Get("until"), Type: query.Get("type"), Actor: query.Get("actor"),
		Action: query.Get("action"), Instance: query.Get("instance"), Outcome: query.Get("outcome"), Search: query.Get("search"),
		Team: query.Get("team"),
	}
}

func (p pages) showAudit(w http.ResponseWriter, r *http.Request) {
	who, _ := principal.FromContext(r.Context())
	view := auditView{query: r.URL.Query(), retention: p.retention}
	cursor := view.query.Get("cursor")
	view.query.Del("cursor")
	view.isLater = cursor != ""
	view.Page, view.err = p.store.Search(r.Context(), who, filterOf(view.query), cursor, pageRows)
	ui.RenderOutcome(w, r, view.err, auditPage(view))
}

func (p pages) exportAudit(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	return download.Stream(w, ui.ViewerOf(r.Context()).Org+"-audit.csv", download.CSV, func(out io.Writer) error {
		return p.store.Export(r.Context(), who, filterOf(r.URL.Query()), out)
	})
}

func (v auditView) isFiltered() bool { return filterOf(v.query) != audit.Filter{} }

func (v auditView) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return v.query.Get(name) != "" })
}

func (v auditView) field(name, label, example string) ui.Field {
	return ui.Field{Name: name, Label: label, Placeholder: example, Value: v.query.Get(name), Autocomplete: "off"}
}

func typeOptions() []ui.Option {
	return []ui.Option{{Label: "Everything"}, {Value: audit.TypeCall, Label: "Tool calls"}, {Value: audit.TypeChange, Label: "Changes"}}
}

func outcomeOptions() []ui.Option {
	families := map[string]string{audit.Failed: "any error", audit.Refused: "any refusal"}
	options := []ui.Option{{Label: "Any"}}
	for _, outcome := range audit.Outcomes() {
		options = append(options, ui.Option{Value: outcome, Label: families[outcome]})
	}
	return options
}

func toneOf(entry audit.Entry) ui.Tone {
	switch {
	case entry.Outcome == audit.OK:
		return ui.Good
	case entry.IsRefusal():
		return ui.Warn
	}
	return ui.Bad
}

func isCall(entry audit.Entry) bool { return !strings.Contains(entry.Action, ".") }

// preview is the start of an entry's message, or else of its arguments' values.
func preview(entry audit.Entry) string {
	const most = 160
	text := entry.Message
	if text == "" {
		var values []string
		decoder := jsontext.NewDecoder(strings.NewReader(string(entry.Arguments)), jsontext.AllowDuplicateNames(true))
		for token, err := decoder.ReadToken(); err == nil && len(values) < most; token, err = decoder.ReadToken() {
			container, count := decoder.StackIndex(decoder.StackDepth())
			isName := container == '{' && count%2 == 1
			if kind := token.Kind(); (kind == '"' || kind == '0') && !isName && token.String() != "" {
				values = append(values, token.String())
			}
		}
		text = strings.Join(values, " · ")
	}
	letters := []rune(text)
	return string(letters[:min(len(letters), most)])
}

func indented(arguments jsontext.Value) string {
	text := arguments.Clone()
	if text.Indent(jsontext.WithIndent("  ")) != nil {
		return string(arguments)
	}
	return string(text)
}
