package result

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestDataIsDrawnByItsShape(t *testing.T) {
	const grid = `"start":"2026-03-04T12:00:00Z","step_seconds":60`
	for name, test := range map[string]struct{ data, want string }{
		"a gap or a NaN breaks a line": {
			`{` + grid + `,"series":[{"labels":{},"values":[0,null,4,"NaN","+Inf"]}]}`, `d="M0.00 100.00h0M50.00 0.00h0"`,
		},
		"values take the grid of an object around them": {`{"monitoring":{` + grid + `,"cpu":{"values":[0,4]}}}`, `L100.00 0.00"`},
		"series with no grid are a table":               {`{"series":[{"labels":{"a":"b"},"value":2}]}`, `<td class="number">2</td>`},
		"a column that the first row lacks keeps its place": {
			`{"rows":[{"a":"1","c":"3"},{"a":"1","b":"2","c":"3"}]}`, `a</th><th scope="col">b</th><th scope="col">c</th>`,
		},
		"a budget is a bar of what is left":     {`{"budget_left":0.4,"burn_rates":[]}`, `x="0.00%" width="40.00%"`},
		"an overspent budget says by how much":  {`{"budget_left":-1.5,"burn_rates":[]}`, `overspent: 250% of it is used`},
		"a period without requests has no rate": {`{"budget_left":1,"burn_rates":[{"window":"5m"}]}`, `>No data<`},
		"an episode says how bad and how long": {
			`{"episodes":[{"service":"a","symptom":"errors","start":"2026-03-04T12:00:00Z","end":"2026-03-04T12:20:00Z",` +
				`"peak":0.4,"normal":0.01,"unit":"error_rate"}]}`, `Up to 40% fail, against 1%, for 20m.`,
		},
		"a column's name is only a name":      {`{"rows":[{">a":"1","":"2"}]}`, `&gt;a</th><th scope="col"> </th>`},
		"a large whole number stays exact":    {`{"bytes":9007199254740993}`, `<dd>9007199254740993</dd>`},
		"a time keeps its fraction":           {`{"at":"2026-03-04T12:00:00.25Z"}`, `>2026-03-04 12:00:00.25</time>`},
		"an empty list says so":               {`{"lines":[]}`, `None`},
		"a mixed list loses nothing":          {`{"items":[1,{"a":[{"b":"deep"}]}]}`, `b=deep`},
		"data need not be an object":          {`["alone"]`, `<code>alone</code>`},
		"a span before the root is on screen": {`{"spans":[{"depth":0,"start_ms":0,"duration_ms":3},{"depth":1,"start_ms":-1,"duration_ms":1}]}`, `x="25.00%" width="75.00%"`},
		"only a real trace id is a link":      {`{"trace_id":"javascript:alert(1)"}`, `<dd>javascript:alert(1)</dd>`},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := Read(jsontext.Value(`{"data":` + test.data + `}`))
			if err != nil {
				t.Fatal(err)
			}
			var page strings.Builder
			same := func(id string) string { return id }
			if err := Draw(answer, Links{Trace: same, Span: same}).Render(t.Context(), &page); err != nil {
				t.Fatal(err)
			}
			if drawn, _, _ := strings.Cut(page.String(), "Link, query and JSON"); !strings.Contains(drawn, test.want) {
				t.Errorf("%s is not in %s", test.want, drawn)
			}
		})
	}
}
