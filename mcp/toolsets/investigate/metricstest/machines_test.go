package metricstest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/tenancy/datasource"
)

// onMachines are two services as a static scrape labels them. The machine of one is gone in the incident.
func onMachines(now time.Time) (all []demo.Series) {
	for job, address := range map[string]string{"billing": "10.0.0.21", "search": "10.0.0.22"} {
		e := &exporter{now: now, job: job, env: "vms"}
		e.route("/", 100, 0.05, 0)
		for i := range e.series {
			if job == "billing" {
				e.series[i].Samples = e.series[i].Samples[:scrapes-troubled]
			}
		}
		e.gauge("up", func(_ int, isBad bool) float64 { return map[bool]float64{false: 1}[isBad && job == "billing"] })
		for _, series := range e.series {
			series.Labels["instance"] = address + ":8080"
		}
		all = append(all, e.series...)
	}
	return all
}

func TestASuspectNamesItsCrashedVM(t *testing.T) {
	backend := suite.Get(t)
	server, now := testenv.Start(t, testenv.At(backend.Now)), backend.Now
	born, crash, later := now.Add(-48*time.Hour), now.Add(-troubled*scrape), now.Add(-time.Minute)
	clock := func(at time.Time) string { return at.UTC().Format(time.TimeOnly) }
	for name, one := range map[string]struct {
		state       opennebulatest.VM
		said, rerun string
	}{
		"still down": {opennebulatest.VM{State: opennebulatest.Poweroff, History: []opennebulatest.Stay{
			{HostID: 3, Start: born, Stopped: crash, Action: opennebulatest.FoundDown},
		}}, "billing-1 stopped at " + clock(crash) + " although nobody asked it to, and is in the state poweroff", `"problem":"found_down"`},
		"resumed": {opennebulatest.VM{State: opennebulatest.Active, LCMState: opennebulatest.Running, History: []opennebulatest.Stay{
			{HostID: 3, Start: born, Stopped: crash, End: later, Action: opennebulatest.FoundDown}, {Seq: 1, HostID: 3, Start: later},
		}}, "billing-1 stopped at " + clock(crash) + " although nobody asked it to, and was started again at " + clock(later), `"ended_by":"found_down"`},
		"crashed yesterday": {opennebulatest.VM{State: opennebulatest.Active, LCMState: opennebulatest.Running, History: []opennebulatest.Stay{
			{HostID: 3, Start: born, Stopped: now.Add(-25 * time.Hour), End: now.Add(-24 * time.Hour), Action: opennebulatest.FoundDown},
			{Seq: 1, HostID: 3, Start: now.Add(-24 * time.Hour)},
		}}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			vm := one.state
			vm.ID, vm.Name, vm.CPU, vm.VCPU, vm.Memory, vm.Created = 7, "billing-1", "1", "2", "1024", born
			vm.NICs = []opennebulatest.NIC{{IP: "10.0.0.21"}}
			cloud := opennebulatest.Start(t, opennebulatest.Cloud{Now: now, VMs: []opennebulatest.VM{vm}, Hosts: []opennebulatest.Host{
				{ID: 3, Name: "kvm-3", State: opennebulatest.Monitored, Hypervisor: "kvm", TotalCPU: 800, TotalMemory: 1 << 25},
			}})
			agent := server.Agent(t, testenv.Sources{datasource.Prometheus: backend.Prometheus})
			agent.Org.Add(t, "", datasource.OpenNebula, datasource.Settings{URL: &cloud.URL, Secret: new(opennebulatest.Session)})
			result := agent.Call(t, "investigate", testenv.Args{"env": "vms"}).WantOK(t)
			suspects := testenv.Data[answer](t, result).Suspects
			if len(suspects) != 1 || suspects[0].Service != "billing" {
				t.Fatalf("got %s", result.Text)
			}
			first, reruns := suspects[0], []string{}
			for _, piece := range first.Evidence {
				reruns = append(reruns, agent.Call(t, piece.Tool, piece.Arguments).WantOK(t).Text)
			}
			if isNamed := first.ConcentratedIn["vm"] == "billing-1" && first.ConcentratedIn["node"] == "kvm-3"; isNamed != (one.said != "") ||
				!strings.Contains(first.Summary, one.said) || !slices.ContainsFunc(reruns, func(text string) bool { return strings.Contains(text, one.rerun) }) {
				t.Errorf("got %s\nand then %s", result.Text, reruns)
			}
		})
	}
}
