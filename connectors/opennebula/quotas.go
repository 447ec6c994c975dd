package opennebula

import (
	"context"
	"encoding/xml"
	"strconv"
	"strings"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/inventory"
)

// byDefault, in the place of a limit, refers to the zone's. Any other negative one is no limit.
const byDefault = "-1"

// wireQuota fits a quota on VMs, a datastore, a network and an image, which share no limit's name.
type wireQuota struct {
	ID       number `xml:"ID"`
	Clusters string `xml:"CLUSTER_IDS"`

	VMs               string `xml:"VMS"`
	VMsUsed           number `xml:"VMS_USED"`
	RunningVMs        string `xml:"RUNNING_VMS"`
	RunningVMsUsed    number `xml:"RUNNING_VMS_USED"`
	CPU               string `xml:"CPU"`
	CPUUsed           number `xml:"CPU_USED"`
	RunningCPU        string `xml:"RUNNING_CPU"`
	RunningCPUUsed    number `xml:"RUNNING_CPU_USED"`
	Memory            string `xml:"MEMORY"`
	MemoryUsed        number `xml:"MEMORY_USED"`
	RunningMemory     string `xml:"RUNNING_MEMORY"`
	RunningMemoryUsed number `xml:"RUNNING_MEMORY_USED"`
	SystemDisk        string `xml:"SYSTEM_DISK_SIZE"`
	SystemDiskUsed    number `xml:"SYSTEM_DISK_SIZE_USED"`
	Size              string `xml:"SIZE"`
	SizeUsed          number `xml:"SIZE_USED"`
	Images            string `xml:"IMAGES"`
	ImagesUsed        number `xml:"IMAGES_USED"`
	Leases            string `xml:"LEASES"`
	LeasesUsed        number `xml:"LEASES_USED"`
	ImageVMs          string `xml:"RVMS"`
	ImageVMsUsed      number `xml:"RVMS_USED"`
}

type limit struct {
	resource, text string
	used           number
}

func (q *wireQuota) limits() []limit {
	return []limit{
		{inventory.QuotaGuests, q.VMs, q.VMsUsed}, {inventory.QuotaRunningGuests, q.RunningVMs, q.RunningVMsUsed},
		{inventory.QuotaCores, q.CPU, q.CPUUsed}, {inventory.QuotaRunningCores, q.RunningCPU, q.RunningCPUUsed},
		{inventory.QuotaMemory, q.Memory, q.MemoryUsed}, {inventory.QuotaRunningMemory, q.RunningMemory, q.RunningMemoryUsed},
		{"system_disk_mb", q.SystemDisk, q.SystemDiskUsed}, {"storage_mb", q.Size, q.SizeUsed},
		{"storage_images", q.Images, q.ImagesUsed}, {"network_leases", q.Leases, q.LeasesUsed},
		{"image_vms", q.ImageVMs, q.ImageVMsUsed},
	}
}

type wireQuotas struct {
	HolderID   int         `xml:"ID"`
	VMs        []wireQuota `xml:"VM_QUOTA>VM"`
	Datastores []wireQuota `xml:"DATASTORE_QUOTA>DATASTORE"`
	Networks   []wireQuota `xml:"NETWORK_QUOTA>NETWORK"`
	Images     []wireQuota `xml:"IMAGE_QUOTA>IMAGE"`
}

func (q *wireQuotas) each(visit func(*wireQuota, limit)) {
	for _, list := range [][]wireQuota{q.VMs, q.Datastores, q.Networks, q.Images} {
		for i := range list {
			for _, one := range list[i].limits() {
				if one.text != "" {
					visit(&list[i], one)
				}
			}
		}
	}
}

type wireHolder struct {
	ID   int    `xml:"ID"`
	Name string `xml:"NAME"`
}

// Quotas lists the limits of the users and groups that the user may see.
func (c *Client) Quotas(ctx context.Context) ([]inventory.Quota, error) {
	var users struct {
		XMLName  xml.Name     `xml:"USER_POOL"`
		Holders  []wireHolder `xml:"USER"`
		Quotas   []wireQuotas `xml:"QUOTAS"`
		Defaults wireQuotas   `xml:"DEFAULT_USER_QUOTAS"`
	}
	var groups struct {
		XMLName  xml.Name     `xml:"GROUP_POOL"`
		Holders  []wireHolder `xml:"GROUP"`
		Quotas   []wireQuotas `xml:"QUOTAS"`
		Defaults wireQuotas   `xml:"DEFAULT_GROUP_QUOTAS"`
	}
	err := fanout.All(ctx,
		func(ctx context.Context) error { return c.fetch(ctx, &users, "one.userpool.info") },
		func(ctx context.Context) error { return c.fetch(ctx, &groups, "one.grouppool.info") })
	if err != nil {
		return nil, err
	}
	all := c.quotas(ctx, users.Holders, users.Quotas, &users.Defaults)
	for _, quota := range c.quotas(ctx, groups.Holders, groups.Quotas, &groups.Defaults) {
		quota.OfGroup = true
		all = append(all, quota)
	}
	return all, ctx.Err()
}

func (c *Client) quotas(ctx context.Context, holders []wireHolder, held []wireQuotas, zone *wireQuotas) (all []inventory.Quota) {
	type key struct {
		resource, clusters string
		object             number
	}
	defaults, names := map[key]string{}, map[int]string{}
	zone.each(func(on *wireQuota, one limit) { defaults[key{one.resource, on.Clusters, on.ID}] = one.text })
	for _, holder := range holders {
		names[holder.ID] = c.text(ctx, holder.Name)
	}
	for i := range held {
		// oneadmin and its group have the id 0, and are held to no quota.
		if held[i].HolderID == 0 {
			continue
		}
		held[i].each(func(on *wireQuota, one limit) {
			if one.text == byDefault {
				one.text = defaults[key{one.resource, on.Clusters, on.ID}]
			}
			var most number
			if _ = most.UnmarshalText([]byte(one.text)); !most.known { // it never fails
				return
			}
			quota := inventory.Quota{
				Holder: names[held[i].HolderID], Resource: one.resource, ClusterIDs: idsIn(on.Clusters),
				Used: one.used.value, Limit: most.value,
			}
			if on.ID.known {
				quota.ObjectID = new(int(on.ID.value))
			}
			all = append(all, quota)
		})
	}
	return all
}

// idsIn reads a list such as "3, 14".
func idsIn(list string) (ids []int) {
	for text := range splitList(list) {
		if id, err := strconv.Atoi(text); err == nil && id >= 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// mostListed bounds a list that one field holds, since its items are not charged one by one.
const mostListed = 50

// splitList yields the first items of a list with commas.
func splitList(list string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		count := 0
		for item := range strings.SplitSeq(list, ",") {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			if count++; count > mostListed || !yield(item) {
				return
			}
		}
	}
}
