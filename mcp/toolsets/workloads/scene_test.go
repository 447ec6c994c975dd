package workloads_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/kubetest"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/token"
)

type args = testenv.Args

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

// hidden is in every place of a manifest that must not leave, and no masking rule would find it.
const hidden = "plainword"

// scene is a real cluster. Its clock is ahead of the wall's, by which Kubernetes dates what it makes.
type scene struct {
	*kubetest.Cluster
	server *testenv.Server
	// reader has the role that the console shows.
	reader     datasource.Settings
	began, now time.Time
}

func (s *scene) agent(t testing.TB, settings datasource.Settings) *testenv.Agent {
	org := s.server.NewOrg(t)
	org.Add(t, "", datasource.Kubernetes, settings)
	return org.Agent(t, token.Spec{})
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func workloadOf(kind, name string, replicas int) string {
	count := fmt.Sprintf("replicas: %d", replicas)
	switch kind {
	case "DaemonSet":
		count = ""
	case "StatefulSet":
		count += "\n  podManagementPolicy: Parallel"
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %[1]s
metadata:
  name: %[2]s
  annotations: {kubernetes.io/change-cause: "kubectl set env %[2]s WORD=%[4]s"}
spec:
  %[3]s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s, note: %[4]s}, annotations: {note: %[4]s}}
    spec:
      containers:
      - name: app
        image: registry.example.com:5000/shop/%[2]s:1.4.0
        command: [run, %[4]s]
        args: [--word, %[4]s]
        env: [{name: WORD, value: %[4]s}]
        resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 512Mi}}`, kind, name, count, hidden)
}

// status is that of a pod with one container, whose own status has some more members.
func status(ready bool, since time.Time, container string) string {
	return fmt.Sprintf(`"phase":"Running","conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}],
"containerStatuses":[{"name":"app","image":"i","imageID":"i","ready":%v,%s}]`,
		map[bool]string{true: "True", false: "False"}[ready], stamp(since), ready, container)
}

const running = `"state":{"running":{}}`

func exited(reason string, code, restarts int, at time.Time) string {
	return fmt.Sprintf(`"restartCount":%d,"lastState":{"terminated":{"reason":%q,"exitCode":%d,"finishedAt":%q,"message":%q}}`,
		restarts, reason, code, stamp(at), hidden)
}

func waiting(reason, message string) string {
	return fmt.Sprintf(`"state":{"waiting":{"reason":%q,"message":%q}}`, reason, message)
}

// run makes a workload whose pods are ready on a node.
func (s *scene) run(t testing.TB, namespace, kind, name string, replicas int, node string) []kubetest.Pod {
	s.Apply(t, namespace, workloadOf(kind, name, replicas))
	pods := s.AwaitPods(t, namespace, "app="+name, replicas)
	for _, pod := range pods {
		s.Place(t, pod, node)
		s.Report(t, pod, status(true, s.began.Add(-time.Hour), running))
	}
	return pods
}

// job makes a Job of so many pods at once.
func (s *scene) job(t testing.TB, namespace, name string, pods int) []kubetest.Pod {
	s.Apply(t, namespace, fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec: {parallelism: %[2]d, completions: %[2]d, backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: job}]}}}`, name, pods))
	return s.AwaitPods(t, namespace, "job-name="+name, pods)
}

func (s *scene) node(t testing.TB, name, address, ready string) {
	s.Apply(t, "", fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata: {name: %s}", name))
	s.Do(t, http.MethodPatch, "/api/v1/nodes/"+name+"/status", fmt.Sprintf(`{"status":{"addresses":[{"type":"InternalIP","address":%q}],
"conditions":[{"type":"Ready","status":%q,"message":"Kubelet stopped posting node status.","lastTransitionTime":%q}]}}`, address, ready, stamp(s.began)))
}

func (s *scene) event(t testing.TB, pod kubetest.Pod, reason, message string, count int, last time.Time) {
	s.Apply(t, pod.Namespace, fmt.Sprintf(`apiVersion: v1
kind: Event
metadata: {generateName: e-}
involvedObject: {kind: Pod, namespace: %s, name: %s}
type: Warning
reason: %s
message: %q
count: %d
firstTimestamp: %s
lastTimestamp: %s`, pod.Namespace, pod.Name, reason, message, count, stamp(s.began), stamp(last)))
}

// release changes a workload's image and memory limit. Kubernetes dates that to the second.
func (s *scene) release(t testing.TB, namespace, kind, name, tag, limit string) {
	time.Sleep(1100 * time.Millisecond)
	s.Do(t, http.MethodPatch, fmt.Sprintf("/apis/apps/v1/namespaces/%s/%ss/%s", namespace, strings.ToLower(kind), name), fmt.Sprintf(
		`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"registry.example.com:5000/shop/%s:%s",
"resources":{"limits":{"memory":%q}}}]}}}}`, name, tag, limit))
}

func newScene(t testing.TB) *scene {
	s := &scene{Cluster: kubetest.Start(t)}
	s.Apply(t, "default", kubernetes.Role)
	s.reader = s.Settings(t, "default", "spanglass")
	s.began = time.Now().UTC().Truncate(time.Second)
	s.now = s.began.Add(6 * time.Minute)
	s.server = testenv.Start(t, testenv.At(s.now))
	for _, namespace := range []string{"shop", "staging", "zoo", "odd", "tight"} {
		s.Apply(t, "", "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}")
	}
	return s
}

// TestKubernetes starts one cluster for all, in which each part has workloads of its own.
func TestKubernetes(t *testing.T) {
	s := newScene(t)
	s.node(t, "worker-1", "10.0.0.11", "True")
	s.node(t, "worker-2", "10.0.0.12", "Unknown")
	t.Run("investigate names an OOM-killed pod after a rollout, and a pod's crashed VM", s.investigations)
	t.Run("each kind of trouble is named, and comes first", s.troubles)
	t.Run("trouble is told from what looks like it", s.lookalikes)
	t.Run("messages repeat nothing of a manifest", s.messages)
	t.Run("a rollout names its sidecars' changes", s.sidecars)
	t.Run("rollouts and rollbacks are dated and are change events", s.rollouts)
	t.Run("a workload is found by any of its names", s.names)
	t.Run("a token for some namespaces works", s.limitedToken)
	t.Run("a team sees only its namespaces", s.teams)
	t.Run("a wrong setting is named", s.wrongSettings)
	t.Run("more than a page of pods is read", func(t *testing.T) { s.manyPods(t, 520)() })
}

func wantPhrases(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s is not in %s", phrase, text)
		}
	}
	if strings.Contains(text, hidden) {
		t.Errorf("a value of the manifest is in %s", text)
	}
}
