package access

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

var errPanicked = errors.New("the client of this datasource could not be made")

// tenant is an organisation at one moment. It never changes; a new one replaces it.
type tenant struct {
	settings
	// revision tells this tenant from those that it replaced, for caches of what was read under its
	// settings.
	revision    uuid.UUID
	connections []connection
}

// settings are all that a call needs to know of its organisation.
type settings struct {
	org       org.Org
	masker    *mask.Masker
	instances datasource.Instances
	overrides map[uuid.UUID]convention.Overrides
	teams     team.Teams
}

// connection is the client of a datasource, made on first use.
type connection struct {
	source *datasource.Datasource
	once   sync.Once
	client datasource.Backend
	err    error
}

func newTenant(read settings) *tenant {
	made := &tenant{settings: read, revision: uuid.New()}
	for _, instance := range read.instances {
		for i := range instance.Datasources {
			made.connections = append(made.connections, connection{source: &instance.Datasources[i]})
		}
	}
	return made
}

// connect returns the client of one of the tenant's own datasources.
func (t *tenant) connect(sources *datasource.Store, id uuid.UUID) (datasource.Backend, error) {
	for i := range t.connections {
		c := &t.connections[i]
		if c.source.ID != id {
			continue
		}
		c.once.Do(func() {
			policy := datasource.Policy{EgressAllow: t.org.EgressAllow, Masker: t.masker}
			c.err = errPanicked
			c.client, c.err = sources.Connect(*c.source, policy)
		})
		return c.client, c.err
	}
	return nil, errors.New("the datasource is not of this organisation")
}

// usable returns the instances that a principal may use, its default first: the one that it chose,
// else the first of its own list, else the organisation's. Unless chosen, one without datasources
// yields to one that has some.
func (t *tenant) usable(who principal.Principal) datasource.Instances {
	usable := t.instances
	if who.Instances != nil {
		usable = nil
		for _, id := range who.Instances {
			if at := indexOf(t.instances, id); at >= 0 {
				usable = append(usable, t.instances[at])
			}
		}
	}
	at := -1
	if who.Chosen != nil {
		at = indexOf(usable, *who.Chosen)
	}
	if at < 0 {
		at = slices.IndexFunc(usable, func(i datasource.Instance) bool { return len(i.Datasources) > 0 })
	}
	if at > 0 {
		usable = slices.Concat(usable[at:at+1], usable[:at], usable[at+1:])
	}
	return usable
}

func indexOf(instances datasource.Instances, id uuid.UUID) int {
	return slices.IndexFunc(instances, func(i datasource.Instance) bool { return i.ID == id })
}

// find returns the named instance, or the principal's default, if the principal may use it.
func (t *tenant) find(who principal.Principal, name string) (datasource.Instance, error) {
	usable := t.usable(who)
	if len(usable) == 0 {
		return datasource.Instance{}, fault.New(fault.Forbidden,
			"the instances that this %s was limited to no longer exist", who.Kind)
	}
	if strings.TrimSpace(name) == "" {
		return usable[0], nil
	}
	instance, err := usable.Find(name)
	if err != nil && who.Instances != nil {
		// The same answer whether or not it exists.
		err = fault.New(fault.Forbidden, "this %s may not use instance %.80q", who.Kind, name).
			WithHint("It may use %s.", usable.Names())
	}
	return instance, err
}
