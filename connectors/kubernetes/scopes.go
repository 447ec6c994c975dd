package kubernetes

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// ScopesOf returns few scopes that together hold the pods and revisions of some workloads, and
// perhaps those of others. Workloads of several namespaces that select by one label share a scope.
func ScopesOf(workloads ...Workload) (scopes []Scope) {
	values, namespaces := map[string][]string{}, map[string][]string{}
	for _, w := range workloads {
		keys := slices.Concat(nameLabels, slices.Sorted(maps.Keys(w.selector)), []string{""})
		key := keys[slices.IndexFunc(keys, func(key string) bool { return key == "" || w.selector[key] != "" })]
		values[key], namespaces[key] = append(values[key], w.selector[key]), append(namespaces[key], w.written.namespace)
	}
	distinct := func(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch own, labels := distinct(namespaces[key]), key+" in ("+strings.Join(distinct(values[key]), ",")+")"; {
		case key == "":
			for _, namespace := range own {
				scopes = append(scopes, Scope{Namespace: namespace})
			}
		case len(own) == 1:
			scopes = append(scopes, Scope{Namespace: own[0], labels: labels})
		default:
			scopes = append(scopes, Scope{labels: labels})
		}
	}
	return scopes
}

var labelValue = regexp.MustCompile(`^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`)

// ScopesCalled returns the scopes of the pods whose labels give their application a name.
func ScopesCalled(name string) (scopes []Scope) {
	if labelValue.MatchString(name) {
		scopes = []Scope{{labels: nameLabels[0] + "=" + name}, {labels: nameLabels[1] + "=" + name}}
	}
	return scopes
}
