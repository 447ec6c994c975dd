package changes

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/change"
)

// Source is where an event was found.
type Source string

// The sources.
const (
	Pushed     Source = "pushed"
	Telemetry  Source = "telemetry"
	Grafana    Source = "grafana"
	Infra      Source = "infra"
	Plans      Source = "plan"
	Kubernetes Source = "kubernetes"
)

// Event is one change. A field that its source does not know is empty.
type Event struct {
	// Time is, for an event from telemetry, the start of the step in which it happened.
	Time    time.Time `json:"time"`
	Name    string    `json:"event_name"`
	Source  Source    `json:"source" jsonschema:"pushed, telemetry, grafana, infra, kubernetes or plan"`
	Service string    `json:"service,omitempty"`
	Env     string    `json:"env,omitempty"`
	Summary string    `json:"summary,omitempty"`

	Version  string `json:"version,omitempty"`
	Previous string `json:"previous_version,omitempty"`
	// End is when the previous version was gone, or an annotated period over.
	End    *time.Time `json:"end,omitempty" jsonschema:"When the previous version was gone, or the annotated period over"`
	SeenIn []string   `json:"seen_in,omitempty" jsonschema:"The signals or metrics that show it"`
	// Doubtful marks a version that may have been running before: it is seen rarely, or only in a line about a start.
	Doubtful bool `json:"-"`
	// atEnd marks an event that is dated by the end of a version.
	atEnd bool

	Actor      string            `json:"actor,omitempty"`
	URL        string            `json:"url,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Query chooses events. An empty Service, Env or Name chooses all, and an event that names no service or
// environment suits any.
type Query struct {
	Window timespec.Range
	// Env is an exact name, else a regex.
	Service, Env, Name string
	// Frugal keeps to nine backend requests, and to six once the conventions are discovered. It leaves out VM
	// migrations and, where spans have versions, those in the labels of logs. It reads fewer announcements.
	Frugal bool
	// WithoutCluster leaves out the rollouts of Kubernetes, which take five requests or more.
	WithoutCluster bool
}

// Timeline is the answer to a query.
type Timeline struct {
	// Events are newest first.
	Events []Event
	// Names are those of the events that the query finds without its Name.
	Names []string
	// Checked are the sources that could be read.
	Checked []Source
	// Versioned are the services whose telemetry names a version. A rollout of any other does not show there.
	Versioned []string
	// Step is how exact the times from telemetry are.
	Step time.Duration
}

// search is one run of Find.
type search struct {
	Query
	reader *insight.Reader
}

// finding is what one source gave. Each is written by one part only.
type finding struct {
	source Source
	read   bool
	events []Event
	names  []string
	tracks []track
	said   []announcement
}

type finder struct {
	source Source
	// what names its gap, if it fails.
	what string
	find func(context.Context, *finding) error
}

// Find reads every source that the caller may, side by side. One that fails becomes a warning of the call.
func Find(ctx context.Context, reader *insight.Reader, query Query) (Timeline, error) {
	query.Service, query.Name = strings.TrimSpace(query.Service), change.NormalName(query.Name)
	s := &search{Query: query, reader: reader}
	finders := slices.Concat(s.versionFinders(), s.recordFinders(), s.migrationFinders(), s.clusterFinders())
	found := make([]finding, len(finders))
	parts := make([]insight.Part, len(finders))
	for i, one := range finders {
		parts[i] = insight.Part{Name: one.what, Run: func(ctx context.Context) error {
			err := one.find(ctx, &found[i])
			found[i].source, found[i].read = one.source, err == nil
			return err
		}}
	}
	if err := s.reader.SideBySide(ctx, parts...); err != nil {
		return Timeline{}, err
	}
	return s.assemble(found)
}

func (s *search) assemble(found []finding) (timeline Timeline, err error) {
	var tracks []track
	var said []announcement
	for _, one := range found {
		if one.read && !slices.Contains(timeline.Checked, one.source) {
			timeline.Checked = append(timeline.Checked, one.source)
		}
		timeline.Events, timeline.Names = append(timeline.Events, one.events...), append(timeline.Names, one.names...)
		tracks, said = append(tracks, one.tracks...), append(said, one.said...)
	}
	timeline.Step = s.grid().step
	timeline.Events = append(timeline.Events, s.withAnnounced(s.versionEvents(tracks), tracks, said)...)
	var envs []string
	for _, one := range said {
		timeline.Versioned, envs = append(timeline.Versioned, one.Service), append(envs, one.Env)
	}
	for _, one := range tracks {
		timeline.Versioned, envs = append(timeline.Versioned, one.service), append(envs, one.env)
	}
	if timeline.Events, err = s.inEnv(timeline.Events, envs); err != nil {
		return Timeline{}, err
	}
	for _, event := range timeline.Events {
		timeline.Names = append(timeline.Names, event.Name)
	}
	timeline.Names, timeline.Versioned = distinct(timeline.Names), distinct(timeline.Versioned)
	timeline.Events = slices.DeleteFunc(timeline.Events, func(event Event) bool { return s.Name != "" && event.Name != s.Name })
	slices.SortStableFunc(timeline.Events, func(a, b Event) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Env, b.Env))
	})
	return timeline, nil
}

// inEnv keeps the events that name no environment: leaving them out could hide the very change that is sought.
func (s *search) inEnv(events []Event, known []string) ([]Event, error) {
	if strings.TrimSpace(s.Env) == "" {
		return events, nil
	}
	for _, event := range events {
		known = append(known, event.Env)
	}
	if known = distinct(known); len(known) > 0 {
		env, err := s.reader.ResolveEnv(s.Env, known, "changes")
		if err != nil {
			return nil, err
		}
		events = slices.DeleteFunc(events, func(event Event) bool { return event.Env != "" && !env.Matches(event.Env) })
	}
	if slices.ContainsFunc(events, func(event Event) bool { return event.Env == "" }) {
		s.reader.Warn("Changes that name no environment are included, and may belong to another.")
	}
	return events, nil
}

func (s *search) isAsked(service string) bool {
	return s.Service == "" || strings.EqualFold(service, s.Service)
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
