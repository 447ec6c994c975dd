package main

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
)

// recovery is the promise for a killed replica or a cut link.
const recovery = 10 * time.Second

func TestThreeReplicasWithNoRouteToTheBackends(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3, suite.Get(t).Now)
	t.Run("the main tools and investigate answer from each", s.mainTools)
	t.Run("a rolling restart of the replicas, and of one of two clients, fails no call", s.rollingRestart)
	t.Run("calls work again after a replica is killed, and none is sent twice", s.kill)
	t.Run("calls work again after the link is cut, and none is sent twice", s.cut)
}

func (s *site) mainTools(t *testing.T) {
	env, org := suite.Get(t), s.admin.NewOrg(t)
	made := org.Tunnel(t, "office")
	var allowed []string
	for kind, url := range map[datasource.Kind]string{
		datasource.Prometheus: env.Prometheus, datasource.Loki: env.Loki, datasource.Tempo: env.Tempo,
	} {
		org.Add(t, "", kind, datasource.Settings{URL: &url, Tunnel: &made.Name})
		allowed = append(allowed, hostOf(url))
	}
	s.through(s.front, made.Token).start(t, "--allow", strings.Join(allowed, ","))
	if holders := len(s.holders(t, org, made.Name)); holders == 0 || holders == len(s.replicas) {
		t.Fatalf("%d replicas hold a connection, so either way is left untested", holders)
	}
	agents := s.agents(t, org)
	if s.network.IsApart() {
		org.Add(t, "direct", datasource.Prometheus, datasource.Settings{URL: &env.Prometheus})
		agents[0].Call(t, "prometheus_query", args{"query": "1", "instance": "direct"}).WantError(t, fault.Upstream, "refused")
	}

	incident, start := incidentAt(env.Now), env.Now.Add(-window).Format(time.RFC3339)
	span := incident.Spans[len(incident.Spans)/2]
	for _, agent := range agents {
		for _, c := range []struct {
			tool      string
			arguments args
			proof     string
		}{
			{"prometheus_query", args{"query": "vector(6*7001)"}, "42006"},
			{"list_services", args{"start": start}, incident.Culprit},
			{"get_service_summary", args{"start": start}, incident.Entry},
			{"get_service_logs", args{"service_name": incident.Culprit, "start": start, "limit": 5}, `"error"`},
			{"loki_labels", args{"start": start}, "service_name"},
			{"get_trace", args{"trace_id": span.TraceID}, span.Service},
		} {
			if result := agent.Call(t, c.tool, c.arguments).WantOK(t); !strings.Contains(string(result.Data), c.proof) {
				t.Errorf("%s at %s lacks %s: %s", c.tool, agent.URL, c.proof, result.Text)
			}
		}
		result := agent.Call(t, "investigate", args{"start": start})
		found := testenv.Data[struct {
			Suspects []struct {
				Service string `json:"service"`
			} `json:"suspects"`
		}](t, result)
		if len(found.Suspects) == 0 || found.Suspects[0].Service != incident.Culprit || strings.Contains(result.Text, "tunnel") {
			t.Errorf("investigate at %s should blame %s, and miss nothing: %s", agent.URL, incident.Culprit, result.Text)
		}
	}
}

// office is an organisation whose Loki is behind a tunnel.
type office struct {
	*testenv.Org
	loki   *countingLoki
	agents []*testenv.Agent
	// connect starts another client.
	connect func() process
}

func (s *site) newOffice(t *testing.T, wait func()) office {
	o := office{Org: s.admin.NewOrg(t), loki: newCountingLoki(t, wait)}
	made := o.Tunnel(t, "office")
	o.loki.addTo(t, o.Org, o.loki.URL, made.Name)
	o.agents = s.agents(t, o.Org)
	o.connect = func() process { return s.through(s.front, made.Token).start(t, "--allow", o.loki.URL) }
	return o
}

func (s *site) rollingRestart(t *testing.T) {
	const sendersEach, mostCalls = 2, 5000
	o := s.newOffice(t, func() { time.Sleep(100 * time.Millisecond) })
	first := o.connect()

	// As a balancer does, this sends a replica no new call once it is to stop. Its calls in flight go on.
	var senders sync.WaitGroup
	load := func(n int) (stop func()) {
		stopped := make(chan struct{})
		for range sendersEach {
			senders.Go(func() {
				for range mostCalls {
					select {
					case <-stopped:
						return
					default:
					}
					if err := o.loki.ask(t.Context(), o.agents[n]); err != nil {
						t.Errorf("a call to replica %d failed: %v", n, err)
						return
					}
				}
			})
		}
		return func() { close(stopped) }
	}
	underLoad := func() {
		before := o.loki.requests()
		testenv.Eventually(t, testenv.Patience, "calls are flowing", func() bool { return o.loki.requests() > before+20 || t.Failed() })
	}
	stops := []func(){load(0), load(1), load(2)}
	for n, r := range s.replicas {
		underLoad()
		stops[n]()
		r.stop(t)
		s.start(r)
		stops[n] = load(n)
	}
	if moves := first.connections(); moves < 4 {
		t.Errorf("the client has made %d connections, so it cannot have left every replica", moves)
	}

	second := o.connect()
	for _, leaving := range []process{first, second} {
		underLoad()
		leaving.stop(t)
		underLoad()
		o.connect()
	}
	for _, stop := range stops {
		stop()
	}
	senders.Wait()
	o.loki.wantNoneTwice(t)
}

// wantRecovery keeps calls going to each agent, as one that went into a dead connection waits for its end.
func (o office) wantRecovery(t *testing.T, since time.Time, agents []*testenv.Agent) {
	t.Helper()
	var callers sync.WaitGroup
	for _, agent := range agents {
		callers.Go(func() {
			for began := time.Now(); ; began = time.Now() {
				err := o.loki.ask(t.Context(), agent)
				if err == nil {
					return
				}
				if began.Sub(since) > recovery {
					t.Errorf("a call to %s that began after %v failed: %v", agent.URL, began.Sub(since), err)
					return
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	callers.Wait()
}

func (s *site) kill(t *testing.T) {
	o := s.newOffice(t, nil)
	o.connect()
	holders := s.holders(t, o.Org, "office")
	var survivors []*testenv.Agent
	for n, r := range s.replicas {
		if !holders[r] {
			survivors = append(survivors, o.agents[n])
		}
	}
	inFlight := o.loki.hold(t, survivors[0])
	killed := time.Now()
	for r := range holders {
		r.Signal(syscall.SIGKILL)
	}
	testenv.ReadResult(t, testenv.Await(t, inFlight)).WantError(t, fault.Upstream, "the tunnel to Loki broke", "not sent again")
	o.wantRecovery(t, killed, survivors)
	o.loki.wantNoneTwice(t)
	for r := range holders {
		testenv.Await(t, r.Done())
		s.start(r)
	}
}

func (s *site) cut(t *testing.T) {
	o := s.newOffice(t, nil)
	client := o.connect()
	var inFlight []<-chan testenv.Response
	for _, agent := range o.agents {
		inFlight = append(inFlight, o.loki.hold(t, agent))
	}
	cut := time.Now()
	s.front.Cut()
	o.loki.Release()
	o.wantRecovery(t, cut, o.agents)
	for _, reply := range inFlight {
		testenv.ReadResult(t, testenv.Await(t, reply)).WantError(t, fault.Upstream, "the tunnel to Loki broke")
	}
	if !strings.Contains(client.output(), "a connection was lost") {
		t.Errorf("the client did not notice: %s", client.output())
	}
	o.loki.wantNoneTwice(t)
}
