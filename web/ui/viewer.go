package ui

import (
	"context"
	"strings"
)

// Viewer is who the layout is drawn for. The zero value is nobody.
type Viewer struct {
	Email string
	// Org is the slug of the organisation whose page this is, if any, and Role is the viewer's there.
	Org, Role string
	// Admin is whether the viewer manages Org, and Owner whether they own it.
	Admin, Owner bool
	// Team, unless empty, is the one that they act as, and Teams are those that they could.
	Team  string
	Teams []string
	// Unmailed says that the server sends mail, and that their address is not verified for it.
	Unmailed bool
	// Awaiting, unless nil, counts the plans that wait for their approval. Only the navigation asks.
	Awaiting func(context.Context) int
}

// SeesNothing reports whether the viewer has left their last team.
func (v Viewer) SeesNothing() bool { return v.Team != "" && len(v.Teams) == 0 }

type viewerKey struct{}

// WithViewer returns a context whose pages are drawn for the viewer.
func WithViewer(ctx context.Context, viewer Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, viewer)
}

// ViewerOf returns what WithViewer stored.
func ViewerOf(ctx context.Context) Viewer {
	viewer, _ := ctx.Value(viewerKey{}).(Viewer)
	return viewer
}

// Path returns the address of a page of the viewer's organisation, given as "/tokens", or "" for its overview.
func Path(ctx context.Context, page string) string { return "/o/" + ViewerOf(ctx).Org + page }

type entry struct {
	label, page, icon string
	// whole marks a page that is not open to a team.
	adminOnly, ownerOnly, whole bool
}

type section struct {
	title   string
	entries []entry
}

// navigation is the sidebar. It only hides what a role cannot open: the routes do the refusing.
func navigation() []section {
	return []section{
		{"", []entry{
			{label: "Overview", page: "", icon: "home"},
			{label: "Dashboards", page: "/dashboards", icon: "grid"},
			{label: "Playground", page: "/playground", icon: "play"},
			{label: "Investigations", page: "/investigations", icon: "bell"},
			{label: "Watches", page: "/watches", icon: "eye"},
			{label: "Drop rules", page: "/drop-rules", icon: "funnel", whole: true},
			{label: "Datasources", page: "/datasources", icon: "database", adminOnly: true},
			{label: "Tunnels", page: "/tunnels", icon: "tunnel", adminOnly: true},
		}},
		{"Access", []entry{
			{label: "Tokens", page: "/tokens", icon: "key", adminOnly: true},
			{label: "Connected apps", page: "/apps", icon: "plug"},
			{label: "Members", page: "/members", icon: "people"},
			{label: "Teams", page: "/teams", icon: "shield", adminOnly: true},
		}},
		{"Activity", []entry{
			{label: "Plans", page: "/plans", icon: "check", adminOnly: true},
			{label: "Usage", page: "/usage", icon: "chart", adminOnly: true},
			{label: "Audit log", page: "/audit", icon: "list", adminOnly: true},
		}},
		{"Settings", []entry{
			{label: "Destinations", page: "/destinations", icon: "send", adminOnly: true},
			{label: "Conventions", page: "/conventions", icon: "search", adminOnly: true},
			{label: "Limits", page: "/limits", icon: "gauge", adminOnly: true},
			{label: "VM commands", page: "/commands", icon: "terminal", adminOnly: true},
			{label: "Masking", page: "/masking", icon: "mask", adminOnly: true},
			{label: "Organisation", page: "/organisation", icon: "building", ownerOnly: true},
		}},
	}
}

func (s section) shownTo(viewer Viewer) []entry {
	var shown []entry
	for _, entry := range s.entries {
		mayOpen := (viewer.Admin || !entry.adminOnly) && (viewer.Owner || !entry.ownerOnly)
		if mayOpen && (viewer.Team == "" || !entry.whole) {
			shown = append(shown, entry)
		}
	}
	return shown
}

// waiting is how many things on the entry's page wait for the viewer.
func (e entry) waiting(ctx context.Context) int {
	if count := ViewerOf(ctx).Awaiting; e.page == "/plans" && count != nil {
		return count(ctx)
	}
	return 0
}

func (e entry) isCurrent(ctx context.Context) bool {
	here, own := strings.TrimSuffix(frameOf(ctx).path, "/"), Path(ctx, e.page)
	return here == own || (e.page != "" && strings.HasPrefix(here, own+"/"))
}
