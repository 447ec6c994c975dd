package investigation

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/jsontree"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/notice"
)

// What is kept of an alert stays under about 16 KB.
const (
	mostNames                   = 3
	mostLabels, mostAnnotations = 30, 8
	nameBytes, textBytes        = 150, 800
	longestURL                  = 1000
)

// describe merges a group's firing alerts into one, masked and of bounded size.
func describe(pass *mask.Pass, members []Member, now time.Time) notice.Alert {
	merged := members[0].Alert
	merged.Count, merged.Labels = len(members), maps.Clone(merged.Labels)
	var names []string
	for _, member := range members {
		if !slices.Contains(names, member.Name) && len(names) < mostNames {
			names = append(names, member.Name)
		}
		if member.Service != merged.Service {
			merged.Service = ""
		}
		if member.Env != merged.Env {
			merged.Env = ""
		}
		if member.Since.Before(merged.Since) {
			merged.Since = member.Since
		}
		merged.Runbook = cmp.Or(merged.Runbook, member.Runbook)
		maps.DeleteFunc(merged.Labels, func(name, value string) bool { return member.Labels[name] != value })
	}
	if merged.Since.IsZero() || merged.Since.After(now) {
		merged.Since = now
	}
	merged.Name, merged.Since = strings.Join(names, ", "), merged.Since.UTC().Truncate(time.Second)
	merged.Labels, merged.Annotations = firstOf(merged.Labels, mostLabels), firstOf(merged.Annotations, mostAnnotations)
	// Masked before it is cut, as half a secret would pass.
	merged = maskedAlert(pass, merged)
	for _, name := range []*string{&merged.Name, &merged.Service, &merged.Env, &merged.Severity} {
		*name = brief.Clip(*name, nameBytes)
	}
	merged.Summary = brief.Clip(merged.Summary, textBytes)
	for _, address := range []*string{&merged.Runbook, &merged.Source} {
		if len(*address) > longestURL || (!strings.HasPrefix(*address, "https://") && !strings.HasPrefix(*address, "http://")) {
			*address = ""
		}
	}
	merged.Labels, merged.Annotations = clipped(merged.Labels, nameBytes), clipped(merged.Annotations, textBytes)
	return merged
}

func firstOf(all map[string]string, most int) map[string]string {
	kept := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(all))[:min(len(all), most)] {
		kept[name] = all[name]
	}
	return kept
}

func clipped(all map[string]string, most int) map[string]string {
	kept := map[string]string{}
	for name, value := range all {
		kept[brief.Clip(name, nameBytes)] = brief.Clip(value, most)
	}
	return kept
}

func maskedAlert(pass *mask.Pass, a notice.Alert) notice.Alert {
	for _, text := range []*string{&a.Name, &a.Service, &a.Env, &a.Severity, &a.Summary, &a.Runbook, &a.Source} {
		*text = pass.Text(*text)
	}
	labels, annotations := map[string]string{}, map[string]string{}
	for name, value := range a.Labels {
		labels[pass.Name(name)] = pass.Label(name, value).Value
	}
	for name, value := range a.Annotations {
		annotations[pass.Name(name)] = pass.Value(name, value)
	}
	a.Labels, a.Annotations = labels, annotations
	return a
}

// maskedJSON masks the strings of what we wrote ourselves, but not its times.
func maskedJSON(pass *mask.Pass, stored []byte) (jsontext.Value, error) {
	if stored == nil {
		return nil, nil
	}
	tree, err := jsontree.Read(stored)
	if err != nil {
		return nil, err
	}
	tree.Rewrite(func(name string, scalar jsontext.Value) jsontext.Value {
		var text string
		if json.Unmarshal(scalar, &text) != nil || text == "" {
			return scalar
		}
		if _, err := time.Parse(time.RFC3339, text); err == nil {
			return scalar
		}
		quoted, _ := jsontext.AppendQuote(nil, pass.Value(name, text)) // what is masked is valid UTF-8
		return quoted
	})
	return tree.JSON(), nil
}
