package grafana

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var listFolders = tool.Read(tool.Spec{
	Name:    "grafana_list_folders",
	Summary: "Grafana's folder tree",
	Needs:   tool.Needs(datasource.Grafana),
	Description: "Lists Grafana's folder tree, each folder after its parent. " +
		"For the dashboards in one, pass its uid to grafana_search_dashboards.",
	Example: listIn{},
}, runListFolders)

type listFoldersOut struct {
	Folders []folderOut `json:"folders"`
}

type folderOut struct {
	UID       string `json:"uid"`
	Title     string `json:"title"`
	ParentUID string `json:"parent_uid,omitempty"`
	Path      string `json:"path,omitempty" jsonschema:"The titles from the top down, for a folder inside another"`

	titles []string
}

func runListFolders(ctx context.Context, call *tool.Call, _ listIn) (listFoldersOut, error) {
	all, err := call.Access().Grafana().Folders(ctx)
	if err != nil {
		return listFoldersOut{}, err
	}
	switch len(all) {
	case 0:
		call.Hint("Grafana has no folders, or its service account may see none. Dashboards can also lie outside any folder.")
	case grafana.MostFolders:
		call.Truncate("Only the first %d folders by title were read.", grafana.MostFolders)
	}
	folders := inTreeOrder(all)
	return tool.Paged(call, folders, 0, len(folders), func(page []folderOut) listFoldersOut { return listFoldersOut{Folders: page} })
}

func inTreeOrder(all []grafana.Folder) []folderOut {
	// Grafana nests eight deep at most. The bound is for a reply in which parents form a ring.
	const deepest = 16
	byUID := map[string]grafana.Folder{}
	for _, folder := range all {
		byUID[folder.UID] = folder
	}
	folders := make([]folderOut, len(all))
	for i, folder := range all {
		titles := []string{folder.Title}
		for parent, has := byUID[folder.ParentUID]; has && len(titles) < deepest; parent, has = byUID[parent.ParentUID] {
			titles = slices.Insert(titles, 0, parent.Title)
		}
		folders[i] = folderOut{UID: folder.UID, Title: folder.Title, ParentUID: folder.ParentUID, titles: titles}
		if len(titles) > 1 {
			folders[i].Path = strings.Join(titles, " / ")
		}
	}
	slices.SortFunc(folders, func(a, b folderOut) int { return cmp.Or(slices.Compare(a.titles, b.titles), cmp.Compare(a.UID, b.UID)) })
	return folders
}
