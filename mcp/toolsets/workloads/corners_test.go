package workloads_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
)

// await calls a tool until its result has a phrase, as controllers take their time.
func await(t *testing.T, agent *testenv.Agent, tool string, arguments args, phrase string) (text string) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, "the result has "+phrase, func() bool {
		time.Sleep(200 * time.Millisecond)
		text = agent.Call(t, tool, arguments).Text
		return strings.Contains(text, phrase)
	})
	return text
}

func (s *scene) lookalikes(t *testing.T) {
	recently, agent := s.now.Add(-time.Minute), s.agent(t, s.reader)
	sick := s.run(t, "odd", "Deployment", "sick", 1, "worker-1")[0]
	s.Report(t, sick, status(false, recently, running+","+exited("OOMKilled", 137, 1, s.now.Add(-72*time.Hour))))
	s.event(t, sick, "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503", 5, recently)
	s.Report(t, s.run(t, "odd", "Deployment", "between", 1, "worker-1")[0],
		status(false, s.began, running+","+exited("Error", 1, 40, s.now.Add(-20*time.Second))))
	s.Apply(t, "odd", workloadOf("Deployment", "unmounted", 1))
	s.event(t, s.AwaitPods(t, "odd", "app=unmounted", 1)[0], "FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`, 3, recently)
	parallel := s.job(t, "odd", "crunch", 2)
	for i, pod := range parallel {
		s.Report(t, pod, []string{status(false, recently, waiting("CrashLoopBackOff", "")+","+exited("OOMKilled", 137, 3, recently)), `"phase":"Succeeded"`}[i])
	}
	s.Report(t, s.job(t, "odd", "migrate-20261231", 1)[0],
		`"phase":"Failed","conditions":[{"type":"Ready","status":"False","lastTransitionTime":"`+stamp(s.now.Add(-2*time.Hour))+`"}]`)
	want := map[string]string{
		"sick": "probe_failing", "between": "crash_loop", "unmounted": "cannot_start", "crunch": "oom_killed", "migrate-20261231": "failed",
	}
	listed := listOf(t, agent.Call(t, "get_workloads", args{"namespace": "odd"}))
	for _, got := range listed {
		if got.Problem != want[got.Name] || len(listed) != len(want) {
			t.Errorf("one of %d is %+v", len(listed), got)
		}
	}
	if got := listOf(t, agent.Call(t, "get_workloads", args{"namespace": "odd", "state": "pending"})); len(got) != 1 || got[0].Name != "unmounted" {
		t.Errorf("pending are %+v", got)
	}
	agent.Call(t, "get_workload", args{"name": "job/sick"}).WantError(t, fault.NotFound)
	if text := agent.Call(t, "get_cluster_events", args{"name": "shop/sick"}).WantOK(t).Text; strings.Contains(text, "Unhealthy") {
		t.Errorf("an event of another namespace is in %s", text)
	}

	s.Apply(t, "odd", "apiVersion: v1\nkind: Service\nmetadata: {name: front}\nspec: {selector: {job-name: crunch}, ports: [{port: 80}]}")
	wantPhrases(t, agent.Call(t, "get_workload", args{"name": "svc/front"}).WantOK(t).Text, `"kind":"Job","name":"crunch"`)

	// The test's cluster has no controller of quotas, so the test writes the status.
	s.Apply(t, "tight", "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: few}\nspec: {hard: {pods: 1}}")
	s.Do(t, http.MethodPatch, "/api/v1/namespaces/tight/resourcequotas/few/status", `{"status":{"hard":{"pods":"1"},"used":{"pods":"1"}}}`)
	s.Apply(t, "tight", workloadOf("StatefulSet", "kafka", 3))
	wantPhrases(t, await(t, agent, "get_workloads", args{"namespace": "tight"}, `"problem":"stalled"`), "exceeded quota")

	// By this clock, its pod is seconds old.
	early := &scene{Cluster: s.Cluster, server: testenv.Start(t)}
	s.Apply(t, "odd", workloadOf("Deployment", "young", 1))
	s.AwaitPods(t, "odd", "app=young", 1)
	if got := listOf(t, early.agent(t, s.reader).Call(t, "get_workloads", args{"name": "young"})); len(got) != 1 || got[0].Problem != "" {
		t.Errorf("while it starts it is %+v", got)
	}
}

func (s *scene) messages(t *testing.T) {
	pod, agent := s.run(t, "odd", "Deployment", "talker", 1, "worker-1")[0], s.agent(t, s.reader)
	var kept []string
	for i, one := range [][2]string{
		{`Exec lifecycle hook ([/bin/sh -c run X]) for Container "app" failed - error: command '/bin/sh -c run X' exited with 1: X, message: "X"`, "exited with 1"},
		{`command '/bin/sh -c run X' exited with 137: X`, "exited with 137"},
		{`unable to start container process: exec: "run --p X": stat run --p X: no such file or directory: unknown`, "no such file or directory"},
		{"container create failed: executable file `run X` not found in $PATH", "not found in $PATH"},
		{`invalid environment variable "W=X\x00"`, "invalid environment variable"},
		{`Liveness probe failed: Get "http://10.0.0.5:80/health?k=X": dial tcp 10.0.0.5:80: connect: connection refused`, "connection refused"},
	} {
		s.event(t, pod, fmt.Sprint("Failed", i), strings.ReplaceAll(one[0], "X", hidden), 1, s.began)
		kept = append(kept, one[1])
	}
	wantPhrases(t, agent.Call(t, "get_cluster_events", args{"name": "talker"}).WantOK(t).Text, kept...)
}

func (s *scene) sidecars(t *testing.T) {
	s.run(t, "odd", "Deployment", "meshed", 1, "worker-1")
	agent := s.agent(t, s.reader)
	for _, step := range [][2]string{
		{`[{"name":"proxy","image":"proxy:1.0","restartPolicy":"Always"}]`, "the container proxy is new"},
		{`[{"name":"proxy","image":"proxy:2.0"}]`, "proxy's image from 1.0 to 2.0"},
		{`[{"name":"proxy","$patch":"delete"}]`, "the container proxy is gone"},
	} {
		s.Do(t, http.MethodPatch, "/apis/apps/v1/namespaces/odd/deployments/meshed", `{"spec":{"template":{"spec":{"initContainers":`+step[0]+`}}}}`)
		await(t, agent, "get_workload", args{"name": "meshed"}, step[1])
	}
}
