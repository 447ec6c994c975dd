package investigate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var correlate = tool.Read(tool.Spec{
	Name: "correlate", Listed: true, Needs: tool.Needs(datasource.Loki, datasource.Tempo),
	Summary:     "Times, traces and services of matches",
	Description: "Turns a filter on logs or spans into its frame: when the matches happened, their traces and their services.",
	Example: correlateIn{Expand: []string{"traces", "peers"}, Where: []tool.Object{
		tool.Object(`{"attr":"service.name","eq":"payments"}`), tool.Object(`{"field":"severity_number","gte":17}`),
	}},
	Guide: "From a log line or a span attribute, correlate finds the window, traces and services to read next.",
}, runCorrelate)

type correlateIn struct {
	tool.Window
	Signal string        `json:"signal,omitempty" enum:"logs,traces" jsonschema:"Default logs"`
	Where  []tool.Object `json:"where,omitempty" jsonschema:"Terms: attr or field (body, name, status_code, duration_nano, trace_id), with eq, ne, lt, gt or contains"`
	Expand []string      `json:"expand,omitempty" jsonschema:"In order: traces (whole), peers (their other services), around:5m"`
	Limit  int           `json:"limit,omitempty" default:"20" max:"500" jsonschema:"Traces listed"`
}

type correlateOut struct {
	Signal string     `json:"signal"`
	Frame  shownFrame `json:"frame"`
}

type shownFrame struct {
	Window     *frameWindow   `json:"window,omitempty" jsonschema:"Holds every match; absent if there is none"`
	Coverage   string         `json:"coverage" jsonschema:"all, or sample if there may be further traces or services"`
	Matches    int            `json:"matches" jsonschema:"Matching lines or spans"`
	TraceCount int            `json:"trace_count" jsonschema:"Traces found, of which the newest are listed"`
	Services   []frameService `json:"services"`
	Traces     []frameTrace   `json:"traces"`
}

type frameWindow struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type frameService struct {
	Name    string `json:"name"`
	Matches int    `json:"matches" jsonschema:"0 for a peer"`
	Traces  int    `json:"traces" jsonschema:"Traces found in which it has a match; after peers, in which it takes part"`
	Failed  *int   `json:"failed_traces,omitempty" jsonschema:"After peers: those in which it failed"`
}

type frameTrace struct {
	TraceID    string    `json:"trace_id"`
	Time       time.Time `json:"time" jsonschema:"Of its first match"`
	Root       string    `json:"root,omitempty" jsonschema:"The root span's service and name"`
	DurationMS *int64    `json:"duration_ms,omitempty"`
	FailedIn   []string  `json:"failed_in,omitempty"`
}

func runCorrelate(ctx context.Context, call *tool.Call, in correlateIn) (correlateOut, error) {
	where, badWhere := filter.ParseWhere("where", in.Where)
	steps, badSteps := parseExpansions(in.Expand)
	if err := cmp.Or(badWhere, badSteps); err != nil {
		return correlateOut{}, err
	}
	signal, anchor := "logs", frameOfLogs
	if in.Signal == "traces" || (in.Signal == "" && !call.Access().CanRead(datasource.Loki)) {
		signal, anchor = "traces", frameOfSpans
	}
	found, err := anchor(ctx, call, filter.Where(where), in.Range())
	if err == nil {
		err = found.expand(ctx, call, steps)
	}
	if err != nil {
		return correlateOut{}, err
	}
	shown := found.show()
	call.Matched(shown.Matches)
	return tool.Fit(call, min(len(shown.Traces), in.Limit), func(n int, sheet *tool.Sheet) correlateOut {
		if n < len(shown.Traces) {
			sheet.Truncate("These are the newest %d of %d traces found. Raise limit, or narrow the window or the filter.", n, shown.TraceCount)
		}
		page := shown
		page.Traces = shown.Traces[:n]
		return correlateOut{signal, page}
	})
}

// An expansion is one step of expand.
type expansion struct {
	name   string
	margin time.Duration
}

const (
	expandTraces, expandPeers, expandAround = "traces", "peers", "around"

	defaultMargin, longestMargin = 5 * time.Minute, 24 * time.Hour
)

func parseExpansions(typed []string) (steps []expansion, err error) {
	for text := range strings.SplitSeq(strings.ToLower(strings.Join(typed, ",")), ",") {
		name, length, hasLength := strings.Cut(text, ":")
		step := expansion{name: strings.TrimSpace(name), margin: defaultMargin}
		switch {
		case strings.TrimSpace(text) == "":
			continue
		case step.name == expandAround && hasLength:
			if step.margin, err = timespec.ParseDuration(strings.TrimSpace(length)); err != nil || step.margin <= 0 || step.margin > longestMargin {
				return nil, fault.Invalid("expand: %.40q needs a duration with its unit, of up to a day, such as around:5m", text)
			}
		case hasLength || !slices.Contains([]string{expandTraces, expandPeers, expandAround}, step.name):
			return nil, fault.Invalid("expand: %.40q is none of traces, peers and around:5m", text)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (f *frame) show() shownFrame {
	shown := shownFrame{Coverage: "all", TraceCount: len(f.traces), Services: f.showServices()}
	if f.sampled {
		shown.Coverage = "sample"
	}
	if !f.window.IsZero() {
		// On whole seconds, and past the last match, since other tools leave out a window's end.
		shown.Window = &frameWindow{f.window.Start.Truncate(time.Second), f.window.End.Add(time.Second - 1).Truncate(time.Second)}
	}
	for _, count := range f.matches {
		shown.Matches += count
	}
	for _, trace := range f.newestTraces() {
		listed := frameTrace{TraceID: trace.id, Time: trace.firstMatch.Truncate(time.Millisecond)}
		if f.showsTraces && trace.outline != nil {
			listed.Root, listed.DurationMS = trace.outline.root, trace.outline.durationMS
			listed.FailedIn = slices.DeleteFunc(slices.Sorted(maps.Keys(trace.outline.failed)), func(service string) bool {
				return !trace.outline.failed[service]
			})
		}
		shown.Traces = append(shown.Traces, listed)
	}
	return shown
}

func (f *frame) showServices() (services []frameService) {
	traces, failed := map[string]int{}, map[string]int{}
	for _, trace := range f.traces {
		members := maps.Clone(trace.matchedIn)
		if f.showsPeers && trace.outline != nil {
			for service, didFail := range trace.outline.failed {
				members[service] = true
				if didFail {
					failed[service]++
				}
			}
		}
		for service := range members {
			traces[service]++
		}
	}
	names := slices.Concat(slices.Collect(maps.Keys(f.matches)), slices.Collect(maps.Keys(traces)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		service := frameService{Name: name, Matches: f.matches[name], Traces: traces[name]}
		if f.showsPeers && service.Traces > 0 {
			service.Failed = new(failed[name])
		}
		if name != "" {
			services = append(services, service)
		}
	}
	slices.SortStableFunc(services, func(a, b frameService) int {
		return cmp.Or(cmp.Compare(b.Matches, a.Matches), cmp.Compare(failed[b.Name], failed[a.Name]), cmp.Compare(b.Traces, a.Traces))
	})
	return services
}
