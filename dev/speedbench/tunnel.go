package speedbench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"example.com/spanglass/cmd/spanglass-tunnel/client"
	"example.com/spanglass/internal/child"
	"example.com/spanglass/tenancy/principal"
)

const (
	mostTunnelledCost, mostRelayedCost = 1.5, 2.5
	idleTunnels                        = 2000
	mostIdleMiB, mostClientMiB         = 300, 20
	// idleFor covers many pings, whose garbage lets the heap grow until it is collected.
	idleFor = 90 * time.Second
)

// tunnels compares a direct call with one through a tunnel on the same replica, and one that another relays.
func tunnels(ctx context.Context, direct *site) error {
	plain, err := direct.open(ctx, 1, 1)
	if err != nil {
		return err
	}
	var holders [2]*site
	var tokens [2]string
	for n := range holders {
		if holders[n], err = direct.newSite(ctx, fmt.Sprint("tunnelled_", n)); err != nil {
			return err
		}
		defer holders[n].close()
		var running *tunnelClient
		if tokens[n], running, err = holders[n].openTunnelled(ctx); err != nil {
			return err
		}
		defer running.Stop(time.Minute)
	}
	caller := *holders[1]
	caller.process = nil // another replica, on the same database
	if err := caller.serve(ctx); err != nil {
		return err
	}
	defer caller.stop()

	direct.table("CPU time of the servers for a call, in ms", "Work", "Direct", "Tunnelled", "Relayed, both replicas")
	for _, w := range direct.work {
		relayed := caller.side(caller.endpoint(tokens[1]), w.own, direct.Calls)
		callers := relayed.totals
		relayed.totals = func(ctx context.Context) (reading, error) {
			total, err := callers(ctx)
			held, heldErr := cpuOf(holders[1].pid)
			total.ownMS += milliseconds(held)
			return total, errors.Join(err, heldErr)
		}
		got, err := compare(ctx, direct.side(plain, w.own, direct.Calls),
			holders[0].side(holders[0].endpoint(tokens[0]), w.own, direct.Calls), relayed)
		if err != nil {
			return err
		}
		near, far := got[1].ownMS/got[0].ownMS, got[2].ownMS/got[0].ownMS
		direct.row("%s | %.2f | %.2f, %.2f×%s | %.2f, %.2f×%s", w.name, got[0].ownMS,
			got[1].ownMS, near, direct.verdict(near <= mostTunnelledCost), got[2].ownMS, far, direct.verdict(far <= mostRelayedCost))
	}
	return nil
}

type tunnelClient struct {
	*child.Process
	pid int
}

// openTunnelled serves one organisation whose backends are behind the real client, and returns an agent's token.
func (s *site) openTunnelled(ctx context.Context) (token string, running *tunnelClient, err error) {
	var tunnelToken string
	s.tunnel = func(ctx context.Context, who principal.Principal) (string, error) {
		made, err := s.stores.Tunnels.Create(ctx, who, "office")
		tunnelToken = made.Token
		return made.Name, err
	}
	at, err := s.open(ctx, 1, 1)
	if err != nil {
		return "", nil, err
	}
	command := exec.Command(filepath.Join(filepath.Dir(s.Program), "spanglass-tunnel"), "--allow", s.backendURL) //nolint:gosec // the user's own choice
	command.Env = []string{client.URLVariable + "=" + s.url, client.TokenVariable + "=" + tunnelToken}
	process, err := child.Spawn(command, syscall.SIGKILL)
	if err != nil {
		return "", nil, err
	}
	return at.tokens[0], &tunnelClient{process, command.Process.Pid}, s.awaitConnections(ctx, 2)
}

func (s *site) awaitConnections(ctx context.Context, want int) error {
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		got, err := s.metric(ctx, "spanglass_tunnel_connections")
		if err != nil || int(got) == want {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the server has %v tunnel connections, not %d", got, want)
		}
	}
}

// idle measures a replica that holds the clients of many organisations, all of which connect at once, and a client.
func idle(ctx context.Context, s *site) error {
	_, running, err := s.openTunnelled(ctx)
	if err != nil {
		return err
	}
	defer running.Stop(time.Minute)
	crowd, err := s.idleClients(ctx, idleTunnels-1)
	if err != nil {
		return err
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	connected, stop := context.WithCancel(ctx)
	defer stop()
	for _, one := range crowd {
		clients.Go(func() { _ = one.Run(connected) }) // one that fails is missed in the count
	}
	if err := s.awaitConnections(ctx, 2*idleTunnels); err != nil {
		return err
	}
	time.Sleep(idleFor / 9) // for the last leases and audit entries
	before, beforeErr := cpuOf(s.pid)
	time.Sleep(idleFor)
	after, afterErr := cpuOf(s.pid)
	server, serverErr := peakMiB(s.pid)
	alone, aloneErr := peakMiB(running.pid)
	if err := errors.Join(beforeErr, afterErr, serverErr, aloneErr, s.awaitConnections(ctx, 2*idleTunnels)); err != nil {
		return err
	}
	s.table(fmt.Sprintf("%d idle tunnels, each with two connections", idleTunnels), "Server, peak MiB", "Server, part of a core", "A client, peak MiB")
	s.row("%.0f%s | %.0f%% | %.0f%s", server, s.verdict(server < mostIdleMiB),
		100*float64(after-before)/float64(idleFor), alone, s.verdict(alone < mostClientMiB))
	return nil
}

// idleClients are each of an organisation of its own. They run in this process, with the real client's code.
func (s *site) idleClients(ctx context.Context, count int) (crowd []*client.Client, err error) {
	for n := range count {
		org, err := s.stores.Orgs.Create(ctx, fmt.Sprintf("idle-%05d", n))
		if err != nil {
			return nil, err
		}
		made, err := s.stores.Tunnels.Create(ctx, principal.OperatorOf(org.ID), "office")
		if err != nil {
			return nil, err
		}
		one, err := client.New(client.Settings{URL: s.url, Token: made.Token, Allow: s.backendURL}, slog.New(slog.DiscardHandler))
		if err != nil {
			return nil, err
		}
		crowd = append(crowd, one)
	}
	return crowd, nil
}
