// Package dashboards holds the tools that read, check and change dashboards and their snapshots.
package dashboards

import (
	"context"
	"net/url"
	"slices"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/dashboard"
)

// exampleID stands for an id in the tools' examples.
const exampleID = "k3x7q2mfa5tz"

// Set returns the toolset.
func Set() tool.Set {
	return tool.Set{Name: "dashboards", Tools: []*tool.Tool{
		listDashboards, getDashboard, validateDashboard, createDashboard, updateDashboard, deleteDashboard,
		listSnapshots, getSnapshot, createSnapshot, deleteSnapshot,
	}}
}

// link points the result at a page below the console's /dashboards.
func link(call *tool.Call, path string) {
	if page := call.ConsoleURL("/dashboards" + path); page != "" {
		call.Link(page + "?instance=" + url.QueryEscape(call.Access().Instance().Name))
	}
}

// windowOf is the window that the caller named, or else the dashboard's saved time range.
func windowOf(call *tool.Call, given tool.Window, definition board.Definition) timespec.Range {
	period, isSaved := definition.Period()
	if !given.IsDefault() {
		return given.Range()
	}
	if isSaved {
		call.Cover(period.At(call.Now()))
	}
	return period.At(call.Now())
}

func reading(call *tool.Call, window timespec.Range, values board.Values) panels.Reading {
	caller := Caller{Run: call.Inner, Instance: call.Access().Instance().Name}
	return panels.Reading{Source: caller.Source(), Window: window, Values: values, Masker: call.Access().Masker()}
}

// findStored says, of a dashboard that is missing, which one may have been meant.
func findStored(ctx context.Context, call *tool.Call, id string, version int) (dashboard.Dashboard, error) {
	store := call.Access().Dashboards()
	found, err := store.Get(ctx, id, version)
	if !fault.Is(err, fault.NotFound) || fault.From(err).Hint != "" || version != 0 {
		return found, err
	}
	present, _, listErr := store.List(ctx)
	if listErr != nil {
		return found, listErr
	}
	var names []string
	for _, one := range slices.Concat(present, []dashboard.Dashboard{overview.Listing()}) {
		names = append(names, one.Name)
	}
	if guess := suggest.DidYouMean(id, names); guess != "" {
		return found, fault.From(err).WithHint("%s", guess)
	}
	return found, fault.From(err).WithHint("list_dashboards has those of this instance.")
}

// find returns a stored dashboard, or the overview in the conventions of a window. The definition has its id.
func find(
	ctx context.Context, call *tool.Call, id string, version int, window timespec.Range,
) (found dashboard.Dashboard, definition board.Definition, err error) {
	if overview.Is(id) {
		// A backend that hangs must leave time for the panels of the others.
		deadline, _ := ctx.Deadline()
		ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
		found = overview.Listing()
		definition, err = overview.Define(ctx, call.Insight(), window)
	} else if found, err = findStored(ctx, call, id, version); err == nil {
		definition, err = board.Open(found)
	}
	definition.ID, definition.Version = found.ID, found.Version
	return found, definition, err
}
