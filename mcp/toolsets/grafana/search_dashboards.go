package grafana

import (
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

const (
	mostDashboards = 5000
	// topFolder is what Grafana's search calls the place of dashboards that are in no folder.
	topFolder = "general"
)

var searchDashboards = tool.Read(tool.Spec{
	Name:    "grafana_search_dashboards",
	Summary: "Finds dashboards in Grafana",
	Aliases: []string{"grafana_list_folder_dashboards"},
	Needs:   tool.Needs(datasource.Grafana),
	Description: "Finds dashboards in Grafana by title, folder or tag. Pass a uid to grafana_get_dashboard to see the queries " +
		"that the team itself relies on.",
	Example: searchIn{Query: "checkout"},
}, runSearchDashboards)

type searchIn struct {
	Query     string   `json:"query,omitempty" alias:"search,title" jsonschema:"Part of the title"`
	FolderUID string   `json:"folder_uid,omitempty" alias:"folder" jsonschema:"Only those directly in this folder; general is the top"`
	Tags      []string `json:"tags,omitempty" alias:"tag" jsonschema:"Tags that a dashboard must all have"`
	Limit     int      `json:"limit,omitempty" default:"50" max:"5000" jsonschema:"Most dashboards"`
	tool.Page
}

type searchOut struct {
	Total      int            `json:"total"`
	Dashboards []dashboardHit `json:"dashboards"`
}

type dashboardHit struct {
	UID       string   `json:"uid"`
	Title     string   `json:"title"`
	Folder    string   `json:"folder,omitempty"`
	FolderUID string   `json:"folder_uid,omitempty"`
	Tags      []string `json:"tags,omitempty"`
}

func runSearchDashboards(ctx context.Context, call *tool.Call, in searchIn) (searchOut, error) {
	// Grafana gives no total, so all are read for each page.
	search := grafana.Search{
		Query: strings.TrimSpace(in.Query), FolderUID: strings.TrimSpace(in.FolderUID), Tags: in.Tags, Page: 1, Limit: mostDashboards,
	}
	hits, err := call.Access().Grafana().Search(ctx, search)
	if err == nil && len(hits) == 0 {
		err = explainNoHits(ctx, call, search)
	}
	if err != nil {
		return searchOut{}, err
	}
	if len(hits) == mostDashboards {
		call.Warn("Only the first %d dashboards were read. Narrow the search to reach the rest.", mostDashboards)
	}
	found := make([]dashboardHit, len(hits))
	for i, hit := range hits {
		found[i] = dashboardHit{UID: hit.UID, Title: hit.Title, Folder: hit.FolderTitle, FolderUID: hit.FolderUID, Tags: hit.Tags}
	}
	return tool.Paged(call, found, 0, in.Limit, func(page []dashboardHit) searchOut { return searchOut{Total: len(found), Dashboards: page} })
}

// explainNoHits hints at why a search found nothing. It fails only if the folder does not exist.
func explainNoHits(ctx context.Context, call *tool.Call, search grafana.Search) error {
	if search.FolderUID != "" && search.FolderUID != topFolder {
		folders, err := call.Access().Grafana().Folders(ctx)
		if err == nil && !slices.ContainsFunc(folders, func(f grafana.Folder) bool { return f.UID == search.FolderUID }) {
			missing := fault.New(fault.NotFound, "Grafana has no folder with the uid %.80q", search.FolderUID)
			if at := slices.IndexFunc(folders, func(f grafana.Folder) bool { return strings.EqualFold(f.Title, search.FolderUID) }); at >= 0 {
				return missing.WithHint("That is the title of the folder whose uid is %s.", suggest.Quote([]string{folders[at].UID}, ""))
			}
			return missing.WithHint("grafana_list_folders gives the uids.")
		}
		call.Hint("The folders inside this one were not searched.")
	}
	all, err := call.Access().Grafana().Search(ctx, grafana.Search{Page: 1, Limit: mostDashboards})
	titles := make([]string, len(all))
	for i, hit := range all {
		titles[i] = hit.Title
	}
	switch {
	case err != nil:
		call.Hint("No dashboard matches.")
	case len(all) == 0:
		call.Hint("Grafana has no dashboards, or its service account may see none.")
	case search.Query == "":
		call.Hint("None of Grafana's %d dashboards matches.", len(all))
	default:
		call.Hint("None of Grafana's %d dashboards matches. Only titles are searched. %s", len(all), suggest.DidYouMean(search.Query, titles))
	}
	return nil
}
