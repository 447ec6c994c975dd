package limitstest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
)

// A run is lines of one size, of which each has a number and is an error.
type run struct {
	count, lineBytes, metadataBytes int
	// together is how many more lines have each line's timestamp.
	together int
}

// runs are by service, oldest first. Each service has more than the 4 MiB that Loki sends between its parts.
var runs = map[string][]run{
	// An ingester sends 128 lines at a time. These pass it, and Loki then hangs.
	"long": {{count: 220, lineBytes: 20 << 10}},
	// These are about the longest that Loki takes, and the ingester refuses. The newest lines do not warn of them.
	"sudden": {{count: 18, lineBytes: 250_000}, {count: 30, lineBytes: 60}},
	// Loki takes the sizes of equally long lines of one time for repeats.
	"stamped": {{count: 260, lineBytes: 20 << 10, together: 9}},
	"traced":  {{count: 80, lineBytes: 60, metadataBytes: 30 << 10}},
}

// windowOf is each service's own, and lies before the fleet's history.
func windowOf(now time.Time, service string) args {
	start := now.Add(-time.Duration(20+slices.Index(slices.Sorted(maps.Keys(runs)), service)) * time.Hour)
	return args{"start": start, "end": start.Add(10 * time.Minute)}
}

func linesOf(service string) (count int) {
	for _, one := range runs[service] {
		count += one.count
	}
	return count
}

func longLines(now time.Time) (streams []demo.Stream) {
	for service, own := range runs {
		at, number := windowOf(now, service)["start"].(time.Time), 0
		for _, one := range own {
			for range one.count {
				number++
				entry := demo.Entry{
					Time: at.Add(time.Duration(number/(1+one.together))*time.Second + time.Microsecond),
					Line: fmt.Sprintf(`{"n":%d,"msg":"manifest refused","cargo":%q,"level":"error"}`, number, strings.Repeat(".", one.lineBytes)),
				}
				if one.metadataBytes > 0 {
					entry.Metadata = map[string]string{"stack": fmt.Sprint(number, strings.Repeat(".", one.metadataBytes))}
				}
				// One push cannot hold them all.
				streams = append(streams, demo.Stream{Labels: map[string]string{"service_name": service}, Entries: []demo.Entry{entry}})
			}
		}
	}
	return streams
}

func with(arguments, more args) args {
	maps.Copy(arguments, more)
	return arguments
}

func TestEveryLongLineIsCountedInItsPattern(t *testing.T) {
	agent, now := start(t)
	for service := range runs {
		result := agent.Call(t, "get_log_patterns", with(windowOf(now, service), args{"service_name": service})).WantOK(t)
		got := testenv.Data[struct {
			Lines struct {
				Counts string `json:"counts"`
			} `json:"lines"`
			Patterns []struct {
				Level string `json:"level"`
				Count int    `json:"count"`
			} `json:"patterns"`
		}](t, result)
		if got.Lines.Counts != "exact" || len(got.Patterns) != 1 || got.Patterns[0].Count != linesOf(service) || got.Patterns[0].Level != "error" {
			t.Errorf("%s: want one pattern of exactly %d errors, got %+v", service, linesOf(service), got)
		}
	}
}

func TestToolsReadLinesOfTheGreatestLength(t *testing.T) {
	agent, now := start(t)
	const service = "sudden"
	ofService := args{"$eq": []string{"ServiceName", service}}
	for tool, arguments := range map[string]args{
		"get_service_logs": {"service_name": service, "severity_filters": []string{"error"}, "limit": 100},
		"loki_query_range": {"query": `{service_name="sudden"} | json # with its fields`, "direction": "forward", "limit": 100},
		"query_records":    {"where": []args{ofService, {"attr": "n", "gt": 0}, {"field": "severity_text", "eq": "error"}}},
	} {
		with(arguments, windowOf(now, service))
		var times []time.Time
		for more := true; more; {
			result := agent.Call(t, tool, arguments).WantOK(t)
			type timed struct {
				Time time.Time `json:"time"`
			}
			page := testenv.Data[struct {
				Lines   []timed `json:"lines"`
				Records []timed `json:"records"`
			}](t, result)
			for _, one := range append(page.Lines, page.Records...) {
				times = append(times, one.Time)
			}
			arguments["cursor"], more = result.Next, result.Next != ""
		}
		given := len(times)
		slices.SortFunc(times, time.Time.Compare)
		if want := linesOf(service); given != want || len(slices.Compact(times)) != want {
			t.Errorf("%s gave %d lines, want each of %d once", tool, given, want)
		}
	}
}

func TestAnInvestigationReadsLongLines(t *testing.T) {
	agent, now := start(t)
	for _, service := range []string{"long", "sudden"} {
		got := testenv.Data[finding](t, agent.Call(t, "investigate", windowOf(now, service)).WantOK(t))
		if got.Partial || got.Read.Lines != linesOf(service) {
			t.Errorf("%s: want %d lines read, got %+v", service, linesOf(service), got)
		}
	}
}
