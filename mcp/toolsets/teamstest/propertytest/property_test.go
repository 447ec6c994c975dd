package propertytest_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
)

func TestRandomPromQLGivesATeamWhatItsOwnDataAloneWould(t *testing.T) {
	// Prometheus is real wherever this runs, and quick.
	check(t, 200, func(random *rand.Rand) (string, args) {
		switch match := []string{promQL.expand(random, "$selector", 0), promQL.expand(random, "$selector", 0)}; random.IntN(12) {
		case 0:
			return "prometheus_series", args{"match": match}
		case 1:
			return "prometheus_labels", args{"match": match[:random.IntN(3)]}
		case 2:
			return "prometheus_label_values", args{"label": promQL.expand(random, "$label", 0), "match": match[:random.IntN(3)]}
		case 3, 4:
			return "prometheus_query_range", args{"query": promQL.expand(random, "$query", 0), "start": "-20m", "step": "5m"}
		}
		return "prometheus_query", args{"query": promQL.expand(random, "$query", 0)}
	})
}

func TestRandomLogQLGivesATeamWhatItsOwnDataAloneWould(t *testing.T) {
	check(t, recordedCases, func(random *rand.Rand) (string, args) {
		switch selector := logQL.expand(random, "$selector", 0); random.IntN(12) {
		case 0:
			return "loki_labels", args{"query": pick(random, "", selector)}
		case 1:
			return "loki_label_values", args{"label": logQL.expand(random, "$label", 0), "query": pick(random, "", selector)}
		}
		return "loki_query_range", args{"query": logQL.expand(random, "$query", 0), "start": "-25m", "step": "5m", "limit": pick(random, 3, 100)}
	})
}

func TestRandomTraceQLGivesATeamWhatItsOwnDataAloneWould(t *testing.T) {
	check(t, recordedCases, func(random *rand.Rand) (string, args) {
		return "tempo_search", args{"query": traceQL.expand(random, "$query", 0), "start": "-25m", "step": "5m", "limit": 2 * randomTraces}
	})
}

const recordedCases = 40

func setting(t *testing.T, w world, name string, usual int) int {
	if os.Getenv(name) == "" {
		return usual
	}
	value, err := strconv.Atoi(os.Getenv(name))
	if err != nil || w.env.Replayed {
		t.Fatalf("%s needs a number, and the real Loki and Tempo: %v", name, err)
	}
	return value
}

func check(t *testing.T, count int, draw func(*rand.Rand) (tool string, arguments args)) {
	w := start(t)
	count = setting(t, w, "SPANGLASS_TEAM_CASES", count)
	random := randomFrom(setting(t, w, "SPANGLASS_TEAM_SEED", 1), len(t.Name()))
	type question struct {
		n         int
		tool      string
		arguments args
	}
	questions := make([]question, count)
	for n := range questions {
		questions[n].n = n
		questions[n].tool, questions[n].arguments = draw(random)
	}
	var failed, empty, widened atomic.Int64
	ask := func(t *testing.T, q question) {
		own := w.owner.Call(t, q.tool, q.arguments)
		got, want := answerOf(t, w.teams[q.n%2].Call(t, q.tool, q.arguments)), answerOf(t, own)
		switch {
		case own.Error != nil:
			failed.Add(1)
		case len(own.Hints) > 0 && !own.Truncated:
			empty.Add(1)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("team %d, %s %v (-alone +team):\n%s", q.n%2, q.tool, q.arguments, diff)
		}
		// The comparison says something only if the others' data would change answers.
		if q.n < 20 && !cmp.Equal(want, answerOf(t, w.admin.Call(t, q.tool, q.arguments))) {
			widened.Add(1)
		}
	}
	const atOnce = 4
	err := fanout.Each(t.Context(), atOnce, questions, func(_ context.Context, q question) error {
		t.Run(strconv.Itoa(q.n), func(t *testing.T) { ask(t, q) })
		return nil
	})
	t.Logf("%d queries: %d failed alike, and %d were empty with a hint", count, failed.Load(), empty.Load())
	if err != nil || int(failed.Load()+empty.Load()) > count*3/4 || widened.Load() < 5 {
		t.Errorf("too few of them tell: the others' data changed %d of the first 20; %v", widened.Load(), err)
	}
}

// answer is a result without what rightly differs for a team.
type answer struct {
	Data      any
	Truncated bool
	Notes     []string
	Error     testenv.Failure
}

var (
	// ofTeams are the notes that say that the caller is limited.
	ofTeams = regexp.MustCompile(`^You act as the team|^For a team, `)
	// A backend names whichever clashing series it met first.
	clash = regexp.MustCompile(`(found duplicate series|multiple matches for labels).*`)
)

func answerOf(t *testing.T, result testenv.Result) (a answer) {
	if result.Error != nil {
		a.Error = *result.Error
		a.Error.Message = clash.ReplaceAllString(gate.WithoutPlace(a.Error.Message), "$1")
		// Spanglass reads a team's query before the backend does, and has words of its own.
		if a.Error.Kind == fault.InvalidArgument && strings.Contains(a.Error.Message, "parse error") {
			a.Error.Message, a.Error.Hint = "parse error", ""
		}
		return a
	}
	for _, note := range slices.Concat(result.Warnings, result.Hints) {
		if !ofTeams.MatchString(note) {
			a.Notes = append(a.Notes, whoLacks.ReplaceAllString(gate.WithoutPlace(note), "There are no "))
		}
	}
	data := testenv.Data[map[string]any](t, result)
	for _, trace := range listOf(data["traces"]) {
		maps.DeleteFunc(trace, func(name string, _ any) bool {
			return slices.Contains([]string{"start", "duration_ms", "root_service", "root_name", "span_count"}, name)
		})
		for _, group := range listOf(trace["matches"]) {
			if group["span_count"].(float64) > 3 { // Tempo chooses three of them.
				delete(group, "spans")
			}
			for _, span := range listOf(group["spans"]) {
				// Tempo adds the guard's attributes, which stay where the query names them too. And it
				// numbers the spans of the whole trace.
				attributes, _ := span["attributes"].(map[string]any)
				for _, name := range []string{"namespace", "cluster", "owner", "nestedSetParent"} {
					if strings.Contains(filtersOf(result.Query), name) {
						delete(attributes, name)
					}
				}
				if len(attributes) == 0 {
					delete(span, "attributes")
				}
			}
			sortList(group["spans"])
		}
		sortList(trace["matches"])
	}
	sortList(data["traces"])
	sortList(data["series"])
	a.Data, a.Truncated = data, result.Truncated
	return a
}

// filtersOf cuts off the stages that follow a query's last filter.
func filtersOf(query string) string { return query[:strings.LastIndex(query, "}")+1] }

func listOf(value any) (objects []map[string]any) {
	items, _ := value.([]any)
	for _, item := range items {
		objects = append(objects, item.(map[string]any))
	}
	return objects
}

func sortList(value any) {
	items, _ := value.([]any)
	text := func(item any) string {
		encoded, _ := json.Marshal(item, json.Deterministic(true)) // It was read from JSON.
		return string(encoded)
	}
	slices.SortFunc(items, func(a, b any) int { return strings.Compare(text(a), text(b)) })
}

// whoLacks is the team where it is the backend for others.
var whoLacks = regexp.MustCompile(`^(Your team sees|Loki has|Tempo finds|The backend has) no `)
