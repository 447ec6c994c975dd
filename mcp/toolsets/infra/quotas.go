package infra

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/spanglass/internal/inventory"
)

const mostQuotas = 10

type quota struct {
	Type     string   `json:"type" jsonschema:"user or group"`
	Name     string   `json:"name"`
	Resource string   `json:"resource"`
	Clusters []string `json:"clusters,omitempty" jsonschema:"It holds only in these"`
	ObjectID *int     `json:"of_id,omitempty" jsonschema:"The storage, network or image that it holds for"`
	Used     float64  `json:"used"`
	Limit    float64  `json:"limit"`
}

func (s *survey) describeQuota(found inventory.Quota) quota {
	described := quota{
		Type: "user", Name: found.Holder, Resource: found.Resource, ObjectID: found.ObjectID, Used: found.Used, Limit: found.Limit,
	}
	if found.OfGroup {
		described.Type = "group"
	}
	for _, id := range found.ClusterIDs {
		name := fmt.Sprint("cluster ", id)
		if at := slices.IndexFunc(s.nodes.value, func(node inventory.Node) bool { return node.ClusterID == id }); at >= 0 {
			name = s.nodes.value[at].Cluster
		}
		described.Clusters = append(described.Clusters, name)
	}
	return described
}

func (q quota) summary() string {
	text := fmt.Sprintf("%s: %.10g of %.10g", q.Resource, q.Used, q.Limit)
	if q.ObjectID != nil {
		text += fmt.Sprint(", for id ", *q.ObjectID)
	}
	if len(q.Clusters) > 0 {
		text += ", in " + quoteSome(q.Clusters)
	}
	return text
}

// fullestQuotas describes the quotas that are nearest their limit. rest says where to find the others.
func (s *survey) fullestQuotas(all []inventory.Quota, rest string) (described []quota) {
	share := func(q inventory.Quota) *float64 { return percent(&q.Used, &q.Limit) }
	for i, found := range slices.SortedStableFunc(slices.Values(all), func(a, b inventory.Quota) int {
		return cmp.Or(largestFirst(share(a), share(b)), cmp.Compare(a.Holder, b.Holder))
	}) {
		if i == mostQuotas {
			s.call.Truncate("quotas has the %d fullest of %d; %s.", i, len(all), rest)
			break
		}
		described = append(described, s.describeQuota(found))
	}
	return described
}

// quotasOf reads those of a user or a group, if one is named.
func (s *survey) quotasOf(ctx context.Context, holder string) []quota {
	if holder = strings.TrimSpace(holder); holder == "" {
		return nil
	}
	s.try(ctx, &s.quotas)
	own := slices.DeleteFunc(slices.Clone(s.quotas.value), func(q inventory.Quota) bool { return !strings.EqualFold(q.Holder, holder) })
	return s.fullestQuotas(own, s.Title+" itself has the rest")
}
