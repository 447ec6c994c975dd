package profiles

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/analysis/calltree"
	"example.com/spanglass/mcp/tool"
)

const (
	mostPathFrames = 8
	// leastGrowth is the share of the profile by which a function must have grown to be named.
	leastGrowth = 0.02
)

var getProfileSummary = tool.Read(tool.Spec{
	Name:    "get_profile_summary",
	Summary: "A profile's costs and what grew",
	Needs:   needsPyroscope,
	Description: "Sums up a service's profile: how much it used, the costliest functions and stack, common causes such " +
		"as garbage collection, and which functions grew since the window before. Start here.",
	Example: summaryIn{selection: selection{ServiceName: "checkout"}},
	Guide:   "For where a service's CPU or memory goes, call get_profile_summary.",
}, runGetProfileSummary)

type summaryIn struct {
	selection
	tool.Baseline
	Limit int `json:"limit,omitempty" default:"5" max:"20" jsonschema:"Most functions in each list"`
}

type summaryOut struct {
	Brief string `json:"brief"`
	measured
	Total          int64      `json:"total"`
	Cores          *float64   `json:"cpu_cores,omitempty" jsonschema:"The mean over the window, of all replicas"`
	BytesPerSecond *float64   `json:"bytes_per_second,omitempty"`
	ChangePercent  *float64   `json:"change_percent,omitempty" jsonschema:"Of the total a second, since the baseline"`
	Functions      []function `json:"functions"`
	HottestPath    []string   `json:"hottest_path,omitempty" jsonschema:"The end of the costliest single stack, callers first"`
	Activities     []activity `json:"activities,omitempty" jsonschema:"Told from the names of functions"`
	Grew           []growth   `json:"grew,omitempty" jsonschema:"Functions whose own cost and share both rose"`
}

type growth struct {
	Name         string `json:"name"`
	Self         int64  `json:"self"`
	BaselineSelf int64  `json:"baseline_self" jsonschema:"Scaled to the window's length"`
}

func runGetProfileSummary(ctx context.Context, call *tool.Call, in summaryIn) (summaryOut, error) {
	found, err := in.read(ctx, call)
	if err != nil || found.tree.Value == 0 {
		return summaryOut{Brief: "No profile was found.", measured: found.measured()}, err
	}
	ranked, total := found.tree.Functions(), found.tree.Value
	ranked = slices.DeleteFunc(ranked, func(one calltree.Function) bool { return one.Self == 0 })
	out := summaryOut{
		measured: found.measured(), Total: total, Functions: describe(ranked[:min(len(ranked), in.Limit)], total),
		Activities: activitiesOf(found.tree),
	}
	perSecond := float64(total) / in.Range().Length().Seconds()
	switch {
	case found.kind.Sample() == "cpu" && found.kind.Unit() == "nanoseconds":
		out.Cores = new(perSecond / float64(time.Second))
	case found.kind.Unit() == "bytes" && !isSnapshot(found.kind):
		out.BytesPerSecond = &perSecond
	}
	path := found.tree.HottestPath()
	for _, node := range path[max(len(path)-mostPathFrames, 0):] {
		out.HottestPath = append(out.HottestPath, node.Name)
	}
	out.compare(ctx, call, in, found, ranked)
	out.Brief = out.brief()
	return out, nil
}

// compare adds what has changed since the baseline, if that can be read.
func (out *summaryOut) compare(ctx context.Context, call *tool.Call, in summaryIn, now profile, ranked []calltree.Function) {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	baseline := in.BaselineRange()
	warnOfLookback(call, baseline)
	before, err := now.in(ctx, call, baseline)
	if err != nil {
		call.Missed(insight.Gap{What: "the baseline", Err: err})
		return
	}
	if before.tree.Value == 0 {
		call.Hint("The baseline has no profile, so nothing is compared.")
		return
	}
	scale := in.Range().Length().Seconds() / baseline.Length().Seconds()
	out.ChangePercent = new(math.Round(1000*(float64(out.Total)/(scale*float64(before.tree.Value))-1)) / 10)
	earlier := map[string]int64{}
	for _, one := range before.tree.Functions() {
		earlier[one.Name] = one.Self
	}
	// With more traffic every function costs more. Only one that also took a larger share is news.
	for _, one := range ranked {
		grown := growth{Name: one.Name, Self: one.Self, BaselineSelf: int64(scale * float64(earlier[one.Name]))}
		shareGained := float64(one.Self)/float64(out.Total) - float64(earlier[one.Name])/float64(before.tree.Value)
		if shareGained >= leastGrowth && float64(grown.Self-grown.BaselineSelf) >= leastGrowth*float64(out.Total) {
			out.Grew = append(out.Grew, grown)
		}
	}
	slices.SortStableFunc(out.Grew, func(a, b growth) int { return cmp.Compare(b.Self-b.BaselineSelf, a.Self-a.BaselineSelf) })
	if out.Grew = out.Grew[:min(len(out.Grew), in.Limit)]; len(out.Grew) > 0 && before.pruned > 0 {
		call.Warn("Pyroscope cut %g%% of the baseline, so a function may have grown less than is shown.",
			max(percent(before.pruned, before.tree.Value), 0.01))
	}
}

func (out *summaryOut) brief() string {
	brief := fmt.Sprintf("The profile adds up to %d (%s)", out.Total, out.Unit)
	if out.Cores != nil {
		brief = fmt.Sprintf("It used %.3g CPU cores on average", *out.Cores)
	} else if out.BytesPerSecond != nil {
		brief = fmt.Sprintf("It allocated %.4g MiB a second", *out.BytesPerSecond/(1<<20))
	}
	if out.ChangePercent != nil {
		brief += fmt.Sprintf(", %+g%% against the baseline", *out.ChangePercent)
	}
	if len(out.Functions) > 0 {
		brief += fmt.Sprintf(". Most was spent in %s: %g%%", out.Functions[0].Name, out.Functions[0].SelfPercent)
	}
	if len(out.Grew) > 0 {
		brief += ". " + out.Grew[0].Name + " grew most"
	}
	return brief + "."
}
