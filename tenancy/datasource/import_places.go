package datasource

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/spanglass/connectors/grafana"
)

// candidates orders Grafana's datasources, and chooses the first of each kind: Grafana's default, else the one that
// is named like it or like the instance, else the one with the plainest name.
func candidates(listed []grafana.Datasource, through target, home string) []Imported {
	preferred := []string{"", strings.ToLower(home)}
	if at := slices.IndexFunc(listed, func(d grafana.Datasource) bool { return d.IsDefault }); at >= 0 {
		preferred = append(preferred, stem(listed[at].Name))
	}
	merit := func(d grafana.Datasource) int {
		if d.IsDefault {
			return len(preferred)
		}
		return slices.Index(preferred, stem(d.Name))
	}
	slices.SortFunc(listed, func(a, b grafana.Datasource) int {
		return cmp.Or(merit(b)-merit(a), cmp.Compare(len(stem(a.Name)), len(stem(b.Name))), cmp.Compare(a.Name, b.Name))
	})
	report, seen := make([]Imported, len(listed)), map[Kind]bool{}
	for i, source := range listed {
		kind := KindInGrafana(source.Type)
		path, err := source.ProxyPath()
		report[i] = Imported{
			Name: source.Name, Type: source.Type, Kind: kind, settings: target{site{through.url + path, through.tunnel}, through.auth},
			further: cmp.Or(stem(source.Name), string(kind)), isFirst: !seen[kind], cloud: source.Cloud,
		}
		switch {
		case kind == "":
			report[i].Outcome, report[i].Detail = Skipped, "this type is not imported"
		case err != nil:
			report[i].fail(err)
		default:
			seen[kind] = true
		}
	}
	order := append(Kinds(), "")
	slices.SortStableFunc(report, func(a, b Imported) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return report
}

var (
	nameWord     = regexp.MustCompile(`[a-z0-9]+`)
	productWords = []string{
		"prometheus", "prom", "mimir", "thanos", "victoriametrics", "metrics", "loki", "logs", "tempo", "traces", "pyroscope", "profiles",
	}
)

// stem is a datasource's name without the product's, as an instance name. "Loki (staging)" and "staging-prom" share
// theirs, and so an instance.
func stem(name string) string {
	const longest = 56 // leaves room for a number
	words := slices.DeleteFunc(nameWord.FindAllString(strings.ToLower(name), -1), func(word string) bool {
		return slices.Contains(productWords, word)
	})
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), longest)]
}

// placeIn names an instance that has room for the datasource, or does not exist yet.
func (i *Imported) placeIn(instances Instances, home string) string {
	hasRoom := func(name string) bool {
		instance, _ := instances.Find(name)
		_, taken := instance.Datasource(i.Kind)
		return !taken
	}
	if i.isFirst && hasRoom(home) {
		return home
	}
	name := i.further
	for n := 2; !hasRoom(name) || strings.EqualFold(name, home); n++ {
		name = i.further + "-" + strconv.Itoa(n)
	}
	return name
}
