package logs

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
)

var logVolume = tool.Read(tool.Spec{
	Name:       "get_log_volume",
	Summary:    "Who logs most, and its growth",
	Needs:      tool.Needs(datasource.Loki),
	ListedWith: principal.DropRulesWrite,
	Description: "Ranks services, or the values of any labels, by the bytes and lines that they logged, with growth " +
		"against a baseline and the share of each level. Use it to find what costs the most, or what began to flood.",
	Example: logVolumeIn{Query: `{service_name="payments"}`, GroupBy: []string{"k8s_pod_name"}},
}, runLogVolume)

type logVolumeIn struct {
	tool.Window
	tool.Baseline
	indexChoice
	Query   string   `json:"query,omitempty" jsonschema:"LogQL that selects the lines (default all)"`
	GroupBy []string `json:"group_by,omitempty" jsonschema:"Labels, metadata or parsed fields (default the service)"`
	Limit   int      `json:"limit,omitempty" default:"20" max:"50" jsonschema:"Most groups"`
}

type logVolumeOut struct {
	logSource
	Total  volume        `json:"total" jsonschema:"Of all groups, listed or not"`
	Groups []volumeGroup `json:"groups" jsonschema:"Most bytes first"`
}

type volume struct {
	Bytes         int      `json:"bytes" jsonschema:"Of the lines' text, without metadata or compression"`
	Lines         *int     `json:"lines,omitempty"`
	BaselineBytes *int     `json:"baseline_bytes,omitempty"`
	Growth        *float64 `json:"growth,omitempty" jsonschema:"Bytes a second against the baseline: 0.5 is 50% more. Absent if that had none"`
}

type volumeGroup struct {
	Service string `json:"service,omitempty"`
	Labels  fields `json:"labels,omitempty" jsonschema:"Those of group_by that its lines have"`
	volume
	Share      float64            `json:"share" jsonschema:"Of all bytes"`
	LevelShare map[string]float64 `json:"level_share,omitempty" jsonschema:"Of its bytes"`
}

func runLogVolume(ctx context.Context, call *tool.Call, in logVolumeIn) (logVolumeOut, error) {
	if err := in.check(); err != nil {
		return logVolumeOut{}, err
	}
	survey, err := planSurvey(ctx, call.Insight(), in)
	if err != nil {
		return logVolumeOut{}, err
	}
	out := logVolumeOut{logSource: logSource{Source: "loki", ServiceLabel: survey.serviceLabels()}}
	if len(survey.slices) == 0 {
		call.Hint("%s", noLogs(call.Access().Restriction()))
		return out, nil
	}
	call.Ran(survey.String())

	// A figure whose part failed stays nil, and is left out.
	var bytes, lines, before map[string]float64
	err = survey.reader.SideBySide(ctx,
		insight.Part{Name: "the bytes", Required: true, Run: survey.into(&bytes, loki.LineBytes, in.Range())},
		insight.Part{Name: "the numbers of lines", Run: survey.into(&lines, loki.LineCount, in.Range())},
		insight.Part{Name: "the baseline", Run: survey.into(&before, loki.LineBytes, in.BaselineRange())},
	)
	if err != nil {
		return logVolumeOut{}, err
	}
	stretch := survey.reader.Elapsed(in.Range()).Length().Seconds() / survey.reader.Elapsed(in.BaselineRange()).Length().Seconds()
	measure := func(keys ...string) volume {
		made := volume{Bytes: *sumOf(bytes, keys), Lines: sumOf(lines, keys), BaselineBytes: sumOf(before, keys)}
		if made.BaselineBytes != nil && *made.BaselineBytes > 0 {
			made.Growth = new(rounded(float64(made.Bytes)/(float64(*made.BaselineBytes)*stretch) - 1))
		}
		return made
	}
	// A group that fell silent is news too.
	keys := distinct(slices.Concat(slices.Collect(maps.Keys(bytes)), slices.Collect(maps.Keys(before))))
	slices.SortStableFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(bytes[b], bytes[a]), cmp.Compare(before[b], before[a]))
	})
	out.Total = measure(keys...)
	call.Matched(len(keys))
	survey.explain(ctx, call, bytes)

	shown := keys[:min(len(keys), in.Limit)]
	if len(shown) < len(keys) {
		call.Truncate("These are the largest %d of %d groups. Raise limit, or narrow query.", len(shown), len(keys))
	}
	var levels map[string]map[string]float64
	if out.Total.Bytes > 0 {
		levels = survey.levels(ctx, shown, len(shown) < len(keys))
	}
	for _, key := range shown {
		group := volumeGroup{volume: measure(key), Share: rounded(bytes[key] / max(float64(out.Total.Bytes), 1))}
		group.Service, group.Labels = survey.describe(key)
		group.LevelShare = sharesOf(levels[key])
		out.Groups = append(out.Groups, group)
	}
	return out, nil
}

// explain says why there is nothing, or nothing to tell apart.
func (s survey) explain(ctx context.Context, call *tool.Call, bytes map[string]float64) {
	if len(bytes) == 0 {
		if s.scans == nil {
			call.Hint("%s", noLogs(call.Access().Restriction()))
		}
		explain(ctx, call, s.scans, s.window)
		return
	}
	for i, name := range s.groupBy {
		has := func(key string) bool { return strings.Split(key, keySeparator)[i] != "" }
		switch {
		case name == logdata.DetectedLevel:
			call.Warn("detected_level is Loki's guess, which takes any mention of an error for one. level_share does not.")
		case !slices.ContainsFunc(slices.Collect(maps.Keys(bytes)), has):
			call.Hint("No line has %s. A field inside the lines needs a parser in query, such as | json. %s",
				quote(name), nearOrAll(name, s.naming.Labels, "The labels are"))
		}
	}
}

func sumOf(values map[string]float64, keys []string) *int {
	if values == nil {
		return nil
	}
	sum := 0.0
	for _, key := range keys {
		sum += values[key]
	}
	return new(int(math.Round(sum)))
}

func sharesOf(parts map[string]float64) map[string]float64 {
	whole := 0.0
	for _, part := range parts {
		whole += part
	}
	shares := map[string]float64{}
	for name, part := range parts {
		if part > 0 {
			shares[name] = rounded(part / whole)
		}
	}
	return shares
}

// rounded stops at a hundredth of a percent.
func rounded(share float64) float64 { return math.Round(share*1e4) / 1e4 }
