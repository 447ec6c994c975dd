package panels

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
)

// A chart has no room for more marks, nor a snapshot for longer ones.
const mostChanges, maxChangeBytes, mostChangeNotes = 100, 200, 5

// Change is an event that the charts mark.
type Change struct {
	Time     time.Time `json:"time"`
	Name     string    `json:"event_name"`
	Service  string    `json:"service,omitempty"`
	Env      string    `json:"env,omitempty"`
	Version  string    `json:"version,omitempty"`
	Previous string    `json:"previous_version,omitempty"`
	Summary  string    `json:"summary,omitempty"`
}

func (c *Change) texts() []*string {
	return []*string{&c.Name, &c.Service, &c.Env, &c.Version, &c.Previous, &c.Summary}
}

// Changes are the events of a window, newest first.
type Changes struct {
	Events []Change `json:"events"`
	// Warnings say which may be missing.
	Warnings []string `json:"warnings,omitempty"`
}

// Changes returns the events that a dashboard marks, or nil if the reading shows none.
// An event that names no service or environment suits any.
func (r Reading) Changes(ctx context.Context, d board.Definition) *Changes {
	if !r.ShowsChanges {
		return nil
	}
	if r.Silence > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Silence) // the source answers with what it has by then
		defer cancel()
	}
	// This is the masked form, as the events are that it is compared with.
	chosen := d.Changes()
	services, envs := r.Values.Named(chosen.Service), r.Values.Named(chosen.Env)
	asked := ChangesRequest{Window: r.Window, Name: chosen.Name}
	if len(services) == 1 {
		asked.Service, services = services[0], nil
	}
	found, isCut, err := r.Source.Changes(ctx, asked)
	if err != nil {
		message := r.Masker.Text(fault.From(err).Message)
		return &Changes{Warnings: []string{"The changes cannot be listed: " + brief.Clip(message, maxChangeBytes)}}
	}
	suits := func(names []string, name string) bool {
		return len(names) == 0 || name == "" || slices.Contains(names, name)
	}
	found.Events = slices.DeleteFunc(found.Events, func(event Change) bool {
		return !suits(services, event.Service) || !suits(envs, event.Env)
	})
	found.Warnings = found.Warnings[:min(len(found.Warnings), mostChangeNotes)]
	if isCut || len(found.Events) > mostChanges {
		found.Events = found.Events[:min(len(found.Events), mostChanges)]
		found.Warnings = append(found.Warnings, "Only the newest changes are marked. Shorten the time range for the others.")
	}
	for i := range found.Events {
		for _, text := range found.Events[i].texts() {
			*text = brief.Clip(*text, maxChangeBytes)
		}
	}
	return &found
}

// String says what changed, without when.
func (c Change) String() string {
	what := strings.TrimSpace(c.Service + " " + strings.ReplaceAll(c.Name, "_", " "))
	if c.Env != "" {
		what += " in " + c.Env
	}
	version := c.Version
	if c.Previous != "" && version != "" {
		version = c.Previous + " to " + version
	}
	return strings.TrimSuffix(what+": "+cmp.Or(version, c.Summary), ": ")
}

func (c *Changes) mask(pass *mask.Pass) {
	for i, warning := range c.Warnings {
		c.Warnings[i] = pass.Text(warning)
	}
	for i := range c.Events {
		for _, text := range c.Events[i].texts() {
			*text = pass.Text(*text)
		}
	}
}
