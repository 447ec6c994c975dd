package core

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var didYouMean = tool.Read(tool.Spec{
	Name:        "did_you_mean",
	Summary:     "Real names near a misspelt one",
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus, datasource.Loki, datasource.Tempo, datasource.OpenNebula, datasource.Proxmox),
	Description: "Finds the three real names nearest to a misspelt or partial one. Use it when a name finds nothing.",
	Example:     didYouMeanIn{Query: "paymnets"},
	Lookback:    24 * time.Hour,
}, runDidYouMean)

type didYouMeanIn struct {
	tool.Window
	Query string `json:"query" alias:"name" jsonschema:"The name as you have it"`
	Type  string `json:"type,omitempty" enum:"service,environment,host,database,k8s_deployment,k8s_namespace,job,metric,vm" jsonschema:"What it names (default any)"`
}

type didYouMeanOut struct {
	Matches []nameMatch `json:"matches"`
}

type nameMatch struct {
	Name  string   `json:"name"`
	Type  string   `json:"type"`
	Also  []string `json:"also,omitempty" jsonschema:"Other types that have this name"`
	Score float64  `json:"score" jsonschema:"1 is the very name"`
}

const mostNameMatches = 3

func runDidYouMean(ctx context.Context, call *tool.Call, in didYouMeanIn) (didYouMeanOut, error) {
	reader, wanted := call.Insight(), strings.TrimSpace(in.Query)
	lists := slices.Concat(reader.NameLists(in.Range()), platformNames(reader))
	lists = slices.DeleteFunc(lists, func(list insight.NameList) bool { return in.Type != "" && list.Type != in.Type })
	if len(lists) == 0 {
		call.Hint("No datasource that you may read in this instance has names of the type %s.", in.Type)
		return didYouMeanOut{}, nil
	}
	names := make([][]string, len(lists))
	parts := make([]insight.Part, len(lists))
	for i, list := range lists {
		parts[i] = insight.Part{Name: "some names in " + list.Source, Run: func(ctx context.Context) (err error) {
			names[i], err = list.Read(ctx)
			return err
		}}
	}
	if err := reader.SideBySide(ctx, parts...); err != nil {
		return didYouMeanOut{}, err
	}
	var matches []nameMatch
	for i, list := range lists {
		for _, name := range suggest.Nearest(wanted, names[i], mostNameMatches) {
			switch at := slices.IndexFunc(matches, func(m nameMatch) bool { return m.Name == name }); {
			case at < 0:
				score := math.Floor(suggest.Score(wanted, name)*100) / 100
				matches = append(matches, nameMatch{Name: name, Type: list.Type, Score: score})
			case matches[at].Type != list.Type && !slices.Contains(matches[at].Also, list.Type):
				matches[at].Also = append(matches[at].Also, list.Type)
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b nameMatch) int { return cmp.Compare(b.Score, a.Score) })
	if len(matches) == 0 {
		call.Hint("None of the %d names in this window is near. Try a part of the name, or an earlier start.",
			len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(names...))))))
	}
	return didYouMeanOut{Matches: matches[:min(len(matches), mostNameMatches)]}, nil
}

func platformNames(reader *insight.Reader) (lists []insight.NameList) {
	for _, platform := range reader.Platforms() {
		source := platform.Traits().Title
		lists = append(lists,
			insight.NameList{Type: "host", Source: source, Read: namesOf(platform.Nodes, func(n inventory.Node) string { return n.Name })},
			insight.NameList{Type: "vm", Source: source, Read: namesOf(platform.Guests, func(g inventory.Guest) string { return g.Name })})
	}
	return lists
}

func namesOf[T any](list func(context.Context) ([]T, error), name func(T) string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		items, err := list(ctx)
		names := make([]string, len(items))
		for i, item := range items {
			names[i] = name(item)
		}
		return names, err
	}
}
