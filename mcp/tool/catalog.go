package tool

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
)

// AllSets selects every toolset.
const AllSets = "all"

// Catalog is every tool of the server, in a stable order.
type Catalog struct {
	sets   []Set
	byName map[string]*Tool
	setOf  map[*Tool]string
}

// NewCatalog indexes toolsets. It panics if two tools share a name or an alias.
func NewCatalog(sets ...Set) *Catalog {
	catalog := &Catalog{sets: sets, byName: map[string]*Tool{}, setOf: map[*Tool]string{}}
	for _, set := range sets {
		for _, tool := range set.Tools {
			catalog.setOf[tool] = set.Name
			for _, name := range append([]string{tool.Name}, tool.Aliases...) {
				if catalog.byName[name] != nil {
					panic(fmt.Sprintf("two tools are named %s", name))
				}
				catalog.byName[name] = tool
			}
		}
	}
	return catalog
}

// Sets returns the toolsets.
func (c *Catalog) Sets() []Set { return c.sets }

// SetOf returns the name of a tool's toolset.
func (c *Catalog) SetOf(tool *Tool) string { return c.setOf[tool] }

// Lookup finds a tool by its name or an alias.
func (c *Catalog) Lookup(name string) (*Tool, error) {
	if tool := c.byName[name]; tool != nil {
		return tool, nil
	}
	near := suggest.DidYouMean(name, slices.Collect(maps.Keys(c.byName)))
	return nil, fault.New(fault.NotFound, "there is no tool %.80q", name).WithHint("%s", strings.TrimSpace(near+" find_tools searches them all."))
}

// ParseSets reads a comma-separated choice of toolsets. No choice is nil, which means the default list.
func (c *Catalog) ParseSets(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	known := []string{AllSets}
	for _, set := range c.sets {
		known = append(known, set.Name)
	}
	var chosen []string
	for name := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(known, name) {
			return nil, fault.Invalid("there is no toolset %.80q; the toolsets are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, name)
	}
	return chosen, nil
}

// list returns the tools of the chosen sets, or the default ones, that a caller's scopes, team and instances allow.
func (c *Catalog) list(caller access.Access, chosen []string) []*Tool {
	who, instances := caller.Principal(), caller.Instances()
	var tools []*Tool
	for _, set := range c.sets {
		whole := slices.Contains(chosen, set.Name) || slices.Contains(chosen, AllSets)
		for _, tool := range set.Tools {
			listed := tool.Listed || tool.ListedIfRoom || (tool.ListedWith != "" && who.Has(tool.ListedWith))
			if (whole || (chosen == nil && listed)) && tool.usable(caller, instances) {
				tools = append(tools, tool)
			}
		}
	}
	if chosen != nil {
		return tools
	}
	return withinRoom(tools)
}

// The default list is kept to what a model chooses well from, and to about 8,000 tokens.
const mostListed, mostListedBytes = 40, 36_000

// withinRoom drops tools that are listed only if there is room, the last ones first.
func withinRoom(tools []*Tool) []*Tool {
	size := 0
	for _, tool := range tools {
		size += tool.listedBytes()
	}
	for i, tool := range slices.Backward(slices.Clone(tools)) {
		if tool.ListedIfRoom && (len(tools) > mostListed || size >= mostListedBytes) {
			tools, size = slices.Delete(tools, i, i+1), size-tool.listedBytes()
		}
	}
	return tools
}

func (t *Tool) listedBytes() int { return len(t.Name) + len(t.Description) + len(t.InputSchema) }

func (t *Tool) permit(who principal.Principal) error {
	if t.Scope != "" && !who.Has(t.Scope) {
		return who.Require(t.Scope)
	}
	for _, scope := range t.AlsoScopes {
		if err := who.Require(scope); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tool) usable(caller access.Access, instances datasource.Instances) bool {
	if t.permit(caller.Principal()) != nil {
		return false
	}
	return len(t.Needs) == 0 || slices.ContainsFunc(instances, func(instance datasource.Instance) bool {
		return slices.ContainsFunc(instance.Datasources, func(source datasource.Datasource) bool {
			return slices.Contains(t.Needs, source.Kind) && caller.MayUse(source.Kind)
		})
	})
}
