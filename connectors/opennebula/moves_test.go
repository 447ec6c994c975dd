package opennebula_test

import (
	"slices"
	"testing"
	"time"

	"example.com/spanglass/connectors/egress"
	one "example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/timespec"
)

// movedCloud has VMs that each moved from host a to b, at a time that goes by its id.
func movedCloud(count int, moved func(id int) time.Time) one.Cloud {
	const liveMigrate = 2
	cloud := one.Cloud{Hosts: []one.Host{{ID: 0, Name: "a"}, {ID: 1, Name: "b"}}}
	for id := range count {
		cloud.VMs = append(cloud.VMs, one.VM{ID: id, Name: "vm", State: one.Active, LCMState: one.Running, History: []one.Stay{
			{Start: noon.AddDate(-1, 0, 0), End: moved(id), Action: liveMigrate}, {Seq: 1, HostID: 1, Start: moved(id)},
		}})
	}
	return cloud
}

func TestMigrationsAmongTenThousandVMsAreReadInPages(t *testing.T) {
	t.Parallel()
	recent := map[int]time.Time{9999: noon.Add(-30 * time.Minute), 0: noon.Add(-20 * time.Minute), 500: noon.Add(-time.Minute)}
	fake := one.Start(t, movedCloud(10_000, func(id int) time.Time {
		if at, isRecent := recent[id]; isRecent {
			return at
		}
		return noon.AddDate(0, -1, 0)
	}))
	// One organisation may hold half of this, which is less than the replies take together.
	ctx, end := memory.NewBudget(128<<20).Open(t.Context(), "org")
	defer end()
	moves, err := connect(t, egress.Config{URL: fake.URL}).Moves(ctx, timespec.Range{Start: noon.Add(-time.Hour), End: noon})
	var want []inventory.Move
	for _, id := range []int{9999, 0, 500} {
		want = append(want, inventory.Move{GuestID: id, Guest: "vm", From: "a", To: "b", Time: recent[id]})
	}
	if err != nil || !slices.Equal(moves, want) || slices.Contains(fake.Calls(), "one.vmpool.accounting") {
		t.Errorf("got %+v, %v from %v", moves, err, fake.Calls())
	}
}

func TestTooManyMigrationsComeWithAnErrorThatSaysSo(t *testing.T) {
	t.Parallel()
	client := clientOf(t, movedCloud(1001, func(int) time.Time { return noon }))
	moves, err := client.Moves(t.Context(), timespec.Range{Start: noon.Add(-time.Hour), End: noon})
	if len(moves) != 500 || !fault.Is(err, fault.TooExpensive) {
		t.Errorf("got %d moves, %v", len(moves), err)
	}
}
