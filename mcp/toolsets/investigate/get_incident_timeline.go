package investigate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/incident"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

// episodesBytes leaves room under 4 KB for the rest of a timeline.
const episodesBytes = 2800

const longestTimeline = 7 * 24 * time.Hour

var getIncidentTimeline = tool.Read(tool.Spec{
	Name:        "get_incident_timeline",
	Summary:     "Incidents of a day or a week",
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus, datasource.Loki, datasource.Tempo),
	Description: "Lists the incidents of a day or a week, oldest first: where each started, when it ended, and the release near it.",
	Example:     timelineIn{Service: "checkout"},
	Guide:       "get_incident_timeline says what happened since yesterday, with a call that investigates each incident.",
	Lookback:    24 * time.Hour,
}, runGetIncidentTimeline)

type timelineIn struct {
	tool.Window
	Service string `json:"service_name,omitempty" alias:"service" jsonschema:"Keeps the incidents that it felt"`
	Env     string `json:"env,omitempty" alias:"environment" jsonschema:"Name or regex"`
}

type timelineOut struct {
	Episodes    []episodeOut `json:"episodes"`
	Source      string       `json:"source,omitempty" jsonschema:"What was counted: metrics, traces or logs"`
	Services    int          `json:"services" jsonschema:"How many were examined"`
	StepSeconds int          `json:"step_seconds,omitzero" jsonschema:"Times are good to about this"`
	NotChecked  []string     `json:"not_checked,omitempty"`
}

type episodeOut struct {
	Service   string             `json:"service" jsonschema:"Where it starts"`
	Symptom   rootcause.Symptom  `json:"symptom" jsonschema:"errors, latency or silence"`
	Start     time.Time          `json:"start"`
	End       time.Time          `json:"end,omitzero" jsonschema:"Absent while it lasts"`
	Peak      brief.Number       `json:"peak"`
	Normal    brief.Number       `json:"normal"`
	Unit      string             `json:"unit" jsonschema:"error_rate, mean_ms or rpm"`
	Touched   []string           `json:"services_touched,omitempty"`
	Change    *changeOut         `json:"change,omitempty"`
	Tool      string             `json:"tool"`
	Arguments incident.Arguments `json:"arguments" jsonschema:"Pass these as they are"`
}

func runGetIncidentTimeline(ctx context.Context, call *tool.Call, in timelineIn) (timelineOut, error) {
	if length := in.Range().Length(); length > longestTimeline {
		return timelineOut{}, fault.Invalid("the window is %s long; the most is %s",
			timespec.FormatDuration(length), timespec.FormatDuration(longestTimeline)).WithHint("Ask for each week in a call of its own.")
	}
	found, err := incident.FindTimeline(incident.Limit(ctx, call.Insight()), call.Insight(), in.Range(), in.Service, in.Env)
	if err != nil {
		return timelineOut{}, err
	}
	out := timelineOut{Services: len(found.Services), NotChecked: notChecked(found.Gaps)}
	if len(found.Services) == 0 {
		call.Warn("No requests or log lines were found to count, so this says nothing of incidents.")
		return out, nil
	}
	out.StepSeconds = int(found.Step.Seconds())
	out.Source = map[insight.Signal]string{insight.Metrics: "metrics", insight.Traces: "traces", insight.Logs: "logs"}[found.Signal]
	if in.Service != "" && !slices.Contains(found.Services, in.Service) {
		call.Warn("The %s have no service %s. %s", out.Source, suggest.Quote([]string{in.Service}, ""), suggest.DidYouMean(in.Service, found.Services))
	}
	if found.Since.After(in.Range().Start.Add(2 * found.Step)) {
		call.Warn("The %s have nothing before %s.", out.Source, found.Since.Format(time.RFC3339))
	}
	if found.Signal == insight.Logs {
		call.Warn("Only logs could be counted: an error rate is the share of lines that are errors, and delays are not seen.")
	}
	call.Matched(len(found.Episodes))
	if out.Episodes, err = fitEpisodes(call, found.Episodes, min(episodesBytes, call.Budget()/2)); len(out.Episodes) < len(found.Episodes) {
		call.Truncate("These are the %d of %d that harmed the most requests. For the rest, shorten the window or set service_name.",
			len(out.Episodes), len(found.Episodes))
	}
	return out, err
}

// fitEpisodes keeps those that go on and then the weightiest, at least one, and lists them oldest first.
func fitEpisodes(call *tool.Call, episodes []incident.Episode, room int) (kept []episodeOut, _ error) {
	episodes = slices.SortedStableFunc(slices.Values(episodes), func(a, b incident.Episode) int {
		switch {
		case a.Ongoing && !b.Ongoing:
			return -1
		case b.Ongoing && !a.Ongoing:
			return 1
		}
		return cmp.Compare(b.Harmed, a.Harmed)
	})
	for _, e := range episodes {
		one := episodeOf(call, e)
		encoded, err := json.Marshal(one)
		if err != nil {
			return nil, err
		}
		if room -= len(encoded); room < 0 && kept != nil {
			break
		}
		kept = append(kept, one)
	}
	slices.SortStableFunc(kept, func(a, b episodeOut) int { return a.Start.Compare(b.Start) })
	return kept, nil
}

func episodeOf(call *tool.Call, e incident.Episode) episodeOut {
	out := episodeOut{
		Service: brief.Clip(e.Service, nameBytes), Symptom: e.Symptom, Start: e.Start, Touched: clipped(e.Touched, nameBytes),
		Change: changeOf(e.Change), Tool: "investigate", Arguments: e.Arguments,
	}
	if !e.Ongoing {
		out.End = e.End
	}
	if len(call.Access().Instances()) > 1 {
		out.Arguments.Instance = call.Access().Instance().Name
	}
	unit, digits := 1.0, 1
	switch e.Symptom {
	case rootcause.Failing:
		out.Unit, digits = "error_rate", 4
	case rootcause.Slow:
		out.Unit, unit = "mean_ms", float64(time.Millisecond)
	case rootcause.Silent:
		out.Unit = "rpm"
	}
	out.Peak, out.Normal = brief.Number(rounded(e.Peak/unit, digits)), brief.Number(rounded(e.Normal/unit, digits))
	return out
}
