package opennebula

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"math"
	"slices"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
)

// mostUsersNamed bounds the requests for one guest. Any further user is given by id.
const mostUsersNamed = 5

// wireRecord is the whole record of a VM.
type wireRecord struct {
	XMLName xml.Name `xml:"VM"`
	wireVM
	Snapshots []struct {
		DiskID int `xml:"DISK_ID"`
		Each   []struct {
			Name string `xml:"NAME"`
			Time number `xml:"DATE"`
		} `xml:"SNAPSHOT"`
	} `xml:"SNAPSHOTS"`
	// Backups are the ids of images.
	Backups []int `xml:"BACKUPS>BACKUP_IDS>ID"`
}

func (c *Client) record(ctx context.Context, id int) (*wireRecord, error) {
	const decrypt = false
	var vm wireRecord
	return &vm, c.fetchByID(ctx, &vm, "one.vm.info", id, boolParam(decrypt))
}

// fetchByID keeps an id that is too wide for the protocol from wrapping around to another object's.
func (c *Client) fetchByID(ctx context.Context, into any, method string, id int, more ...param) error {
	if id < 0 || id > math.MaxInt32 {
		return fault.New(fault.NotFound, "%s has no object with id %d", c.backend.Name(), id)
	}
	return c.fetch(ctx, into, method, append([]param{intParam(int32(id))}, more...)...)
}

// Guest returns the whole record of one guest, even a terminated one.
func (c *Client) Guest(ctx context.Context, id int) (inventory.GuestDetail, error) {
	vm, err := c.record(ctx, id)
	if err != nil {
		return inventory.GuestDetail{}, err
	}
	detail := inventory.GuestDetail{
		Guest: c.guest(ctx, &vm.wireVM), Latest: c.sample(ctx, &vm.Monitoring),
		Disks: c.disks(ctx, vm), Snapshots: c.snapshots(ctx, vm), Backups: c.backups(ctx, vm.Backups),
		Requirements: inventory.Requirements{Node: c.text(ctx, vm.NodeRequirements), Storage: c.text(ctx, vm.StorageRequirements)},
	}
	users := map[int]string{vm.OwnerID: detail.Owner}
	for _, stay := range c.stays(ctx, vm.History) {
		stay.By = c.userName(ctx, users, stay.userID)
		detail.History = append(detail.History, stay.Placement)
	}
	if detail.Phase == inventory.Off || detail.Phase == inventory.Terminated {
		at := slices.IndexFunc(detail.History, hasEnded)
		if at >= 0 {
			detail.StoppedBy = detail.History[at].By
		}
		// Moving a guest that is off overwrites the time at which it stopped.
		if at == 0 {
			detail.StoppedAt = detail.History[at].End
		}
	}
	if detail.Lock.Kind != "" {
		detail.Lock.By, detail.Lock.Since = c.userName(ctx, users, vm.Lock.UserID), vm.Lock.Time.time()
	}
	return detail, ctx.Err()
}

func hasEnded(stay inventory.Placement) bool {
	return !stay.End.IsZero() && stay.EndedBy != "" && stay.EndedBy != "migrate"
}

// userName adds to the names that are known. A user whom the datasource's may not see is given by id.
func (c *Client) userName(ctx context.Context, known map[int]string, userID number) string {
	if !userID.known || userID.value > math.MaxInt32 {
		return ""
	}
	id := int(userID.value)
	if _, isKnown := known[id]; !isKnown {
		var user struct {
			XMLName xml.Name `xml:"USER"`
			Name    string   `xml:"NAME"`
		}
		if len(known) <= mostUsersNamed {
			_ = c.fetchByID(ctx, &user, "one.user.info", id, boolParam(false)) // the id will do
		}
		known[id] = cmp.Or(c.text(ctx, user.Name), fmt.Sprint("user ", id))
	}
	return known[id]
}

func (c *Client) disks(ctx context.Context, vm *wireRecord) (disks []inventory.Disk) {
	used := map[int]*float64{}
	for _, disk := range vm.Monitoring.Disks {
		used[disk.ID] = disk.Size.figure()
	}
	for _, disk := range vm.Template.Disks {
		disks = append(disks, inventory.Disk{
			ID: disk.ID, Target: c.text(ctx, disk.Target), Image: c.text(ctx, disk.Image), Storage: c.text(ctx, disk.Datastore),
			SizeMB: disk.Size.figure(), UsedMB: used[disk.ID],
		})
	}
	return disks
}

func (c *Client) snapshots(ctx context.Context, vm *wireRecord) (all []inventory.Snapshot) {
	for _, whole := range vm.Template.Snapshots {
		all = append(all, inventory.Snapshot{Name: c.text(ctx, whole.Name), Time: whole.Time.time()})
	}
	for _, disk := range vm.Snapshots {
		for _, one := range disk.Each {
			all = append(all, inventory.Snapshot{Name: c.text(ctx, one.Name), DiskID: new(disk.DiskID), Time: one.Time.time()})
		}
	}
	slices.SortStableFunc(all, func(a, b inventory.Snapshot) int { return b.Time.Compare(a.Time) })
	return all
}

func (c *Client) backups(ctx context.Context, imageIDs []int) *inventory.Backups {
	backups := &inventory.Backups{Count: len(imageIDs)}
	if len(imageIDs) == 0 {
		return backups
	}
	var image struct {
		XMLName xml.Name `xml:"IMAGE"`
		Made    number   `xml:"REGTIME"`
		// An incremental backup adds to the image of the last full one.
		Increments []number `xml:"BACKUP_INCREMENTS>INCREMENT>DATE"`
	}
	if c.fetchByID(ctx, &image, "one.image.info", slices.Max(imageIDs), boolParam(false)) == nil {
		backups.Last = slices.MaxFunc(append(image.Increments, image.Made), func(a, b number) int {
			return cmp.Compare(a.value, b.value)
		}).time()
	}
	return backups
}
