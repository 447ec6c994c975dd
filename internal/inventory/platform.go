package inventory

import (
	"context"
	"sync"
	"time"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/timespec"
)

// Platform is a virtualisation platform, for the length of one call. It is safe for concurrent use.
type Platform interface {
	Traits() Traits
	Control(ctx context.Context) (Control, error)
	Nodes(ctx context.Context) ([]Node, error)
	Guests(ctx context.Context) ([]Guest, error)
	Guest(ctx context.Context, id int) (GuestDetail, error)
	Storage(ctx context.Context) ([]Storage, error)
	Networks(ctx context.Context) ([]Network, error)
	// These two are empty on a platform that has no such thing.
	Quotas(ctx context.Context) ([]Quota, error)
	FailedImages(ctx context.Context) ([]FailedImage, error)
	// Interfaces finds the addresses of guests, by their id. A guest that could not be asked is left out.
	Interfaces(ctx context.Context, guests []Guest) (map[int]Interfaces, error)
	// Moves lists the migrations that ended in a window, oldest first. With an error it may return some.
	Moves(ctx context.Context, window timespec.Range) ([]Move, error)

	LatestNodeSamples(ctx context.Context) (map[int]Sample, error)
	LatestGuestSamples(ctx context.Context) (map[int]Sample, error)
	// These three return samples oldest first, and reach at least age back if the platform keeps so much.
	NodeSamples(ctx context.Context, id int, age time.Duration) ([]Sample, error)
	GuestSamples(ctx context.Context, id int, age time.Duration) ([]Sample, error)
	RecentGuestSamples(ctx context.Context, ids []int, running int, age time.Duration) (map[int][]Sample, error)

	// CommandTarget describes a guest as it is now, or says why it can take no command even if it runs.
	CommandTarget(ctx context.Context, id int) (Target, error)
	// StartCommand has the guest's agent start a program, without a shell. It never sends the request twice.
	StartCommand(ctx context.Context, target Target, words []string) (Progress, error)
}

// SamplesOfEach reads the samples of some guests one by one, a few at once.
func SamplesOfEach(ctx context.Context, from Platform, ids []int, age time.Duration, atOnce int) (map[int][]Sample, error) {
	var mu sync.Mutex
	byID := map[int][]Sample{}
	err := fanout.Each(ctx, atOnce, ids, func(ctx context.Context, id int) error {
		samples, err := from.GuestSamples(ctx, id, age)
		mu.Lock()
		defer mu.Unlock()
		byID[id] = samples
		return err
	})
	if err != nil {
		return nil, err
	}
	return byID, nil
}

// Traits are the ways in which platforms differ.
type Traits struct {
	// Name is the kind of datasource, and Title the platform as prose spells it.
	Name, Title string
	// Numbered means that nodes, storage and networks have ids of the platform's own. Otherwise their ids only
	// tie records together, and are not for showing.
	Numbered bool
	// ListsNICs means that the list of guests has their interfaces. Otherwise they cost a request a guest.
	ListsNICs bool
	// One of DomainPrefixes and a guest's id make the name that hypervisors and their exporters know it by.
	DomainPrefixes []string
	GuestStates    []string
}

// Interfaces are the addresses of one guest. NICs have those that the platform gave it, and Reported those that
// an agent inside it claims.
type Interfaces struct {
	NICs     []NIC
	Reported []string
}

// Assigned returns the addresses that the platform gave to some interfaces.
func Assigned(nics []NIC) []string {
	var addresses []string
	for _, nic := range nics {
		addresses = append(addresses, nic.Addresses...)
	}
	return addresses
}

// Move is the migration of a guest. To is empty if the platform does not tell.
type Move struct {
	GuestID         int
	Guest, From, To string
	Time            time.Time
}

// Target is a guest that is to run a command. Two that are equal are the same guest, unchanged.
type Target struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	Node  string `json:"node"`
	State string `json:"state"`
	// Identity tells the guest from another that is later given its id.
	Identity string `json:"identity"`
	// Phase follows from State, so a plan does not keep it.
	Phase Phase `json:"-"`
}

// Progress asks how a command that was started is doing.
type Progress func(ctx context.Context) (Outcome, error)

// Outcome is what is known of a command. It has no exit code if it was killed, or the agent failed.
type Outcome struct {
	Finished         bool
	ExitCode, Signal *int
	// Killed means that a signal ended it, even if the platform does not say which.
	Killed         bool
	Stdout, Stderr string
	// Cut means that the agent did not keep all the output.
	Cut bool
	// Failure is the platform's word on a command that it could not see through.
	Failure string
}
