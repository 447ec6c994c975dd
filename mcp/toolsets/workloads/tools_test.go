package workloads_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/kubetest"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

type workload struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Problem  string `json:"problem"`
	Detail   string `json:"detail"`
	Ready    int    `json:"ready"`
	Wanted   int    `json:"wanted"`
	Restarts int    `json:"restarts"`
	Rollouts []struct {
		Revision int       `json:"revision"`
		Time     time.Time `json:"time"`
		Changed  string    `json:"changed"`
		Rollback bool      `json:"rollback"`
	} `json:"rollouts"`
}

func listOf(t testing.TB, result testenv.Result) []workload {
	t.Helper()
	return testenv.Data[struct {
		Workloads []workload `json:"workloads"`
	}](t, result.WantOK(t)).Workloads
}

func (s *scene) troubles(t *testing.T) {
	recently, backOff := s.now.Add(-time.Minute), waiting("CrashLoopBackOff", "back-off 40s restarting failed container")
	cases := []struct{ name, status, problem, detail string }{
		{"lost", "", "node_not_ready", "is on the node worker-2, which is not ready"},
		{"hungry", status(true, recently, running+","+exited("OOMKilled", 137, 2, recently)), "oom_killed", "at a memory limit of 512Mi; restarts: 2"},
		{"looping", status(false, recently, backOff+","+exited("Error", 1, 4, recently)), "crash_loop", "exits with code 1"},
		{"imageless", status(false, recently, waiting("ImagePullBackOff", "Back-off pulling image")), "image_pull", "imageless:1.4.0"},
		{"keyless", status(false, recently, waiting("CreateContainerConfigError", `secret "db" not found`)), "cannot_start", `secret "db" not found`},
		{"large", `"phase":"Pending","conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable",
"message":"0/2 nodes are available: 2 Insufficient memory."}]`, "unschedulable", "2 Insufficient memory"},
		{"ousted", `"phase":"Failed","reason":"Evicted","message":"The node was low on resource: memory.",
"conditions":[{"type":"Ready","status":"False","lastTransitionTime":"` + stamp(recently) + `"}]`, "evicted", "low on resource"},
		{"probed", status(false, recently, running), "probe_failing", "Readiness probe failed: command timed out: [masked]"},
		{"shaky", status(true, recently, running+","+exited("Error", 2, 1, recently)), "restarting", "exit with code 2"},
		{"healed", status(true, recently, running+","+exited("OOMKilled", 137, 1, s.now.Add(-3*time.Hour))), "", ""},
	}
	for _, one := range cases {
		node := map[bool]string{true: "worker-2", false: "worker-1"}[one.name == "lost"]
		pods := s.run(t, "zoo", "Deployment", one.name, 2, node)
		if one.status != "" {
			s.Report(t, pods[1], one.status)
		}
		if one.name == "probed" {
			for i, pod := range pods {
				s.event(t, pod, "Unhealthy", `Readiness probe failed: command timed out: "sh -c ping -a `+hidden+`" timed out after 1s`, 3+i, recently)
			}
			s.event(t, kubetest.Pod{Namespace: "zoo", Name: "probed-7d9c8f6b5-x2x4z"}, "FailedMount", "no volume", 1, s.began)
		}
	}
	run := fmt.Sprint("report-", s.began.Unix()/60)
	s.Report(t, s.job(t, "zoo", run, 1)[0], `"phase":"Succeeded"`)
	// A deployment's count follows its pods' by two controllers.
	for _, name := range []string{"shaky", "healed"} {
		testenv.Eventually(t, testenv.Patience, "the ready pods of "+name+" are counted", func() bool {
			return strings.Contains(string(s.Do(t, "GET", "/apis/apps/v1/namespaces/zoo/deployments/"+name, "")), `"readyReplicas":2`)
		})
	}

	agent := s.agent(t, s.reader)
	result := agent.Call(t, "get_workloads", args{"namespace": "zoo"})
	t.Log(result.Text)
	wantPhrases(t, result.Text, `"with_problem":9`)
	listed := listOf(t, result)
	for i, want := range cases {
		if got := listed[min(i, len(listed)-1)]; got.Name != want.name || got.Problem != want.problem || !strings.Contains(got.Detail, want.detail) || got.Wanted != 2 {
			t.Errorf("workload %d is %+v, want %s", i, got, want.name)
		}
		wantPhrases(t, agent.Call(t, "get_workload", args{"name": want.name}).WantOK(t).Text, want.problem, `"memory":"256Mi"`)
	}
	if got := listOf(t, agent.Call(t, "get_workloads", args{"namespace": "zoo", "state": "CrashLoopBackOff"})); len(got) != 1 || got[0].Restarts != 4 {
		t.Errorf("in a crash loop are %+v", got)
	}
	if len(listed) != len(cases) || listOf(t, agent.Call(t, "get_workloads", args{"name": "report"}))[0].Kind != "CronJob" {
		t.Error("a job that is done is listed only when it is asked for")
	}
	for _, name := range []string{"report", "cronjob/report", "job/" + run} {
		wantPhrases(t, agent.Call(t, "get_workload", args{"name": name}).WantOK(t).Text, `"state":"Succeeded"`)
	}
	events := agent.Call(t, "get_cluster_events", args{"name": "probed"}).WantOK(t)
	wantPhrases(t, events.Text, `"reason":"Unhealthy"`, `"objects":2`, `"count":7`, `"first":"`+stamp(s.began), `"reason":"FailedMount"`)
	wantPhrases(t, agent.Call(t, "get_workload", args{"name": "probed"}).Text, "FailedMount", "ScalingReplicaSet")
	if later := agent.Call(t, "get_cluster_events", args{"name": "probed", "start": "-2m"}).Text; strings.Contains(later, "FailedMount") {
		t.Errorf("an event from before the window is in %s", later)
	}
	agent.Call(t, "get_workloads", args{"state": "broken"}).WantError(t, fault.InvalidArgument, "oom_killed")
	agent.Call(t, "get_workloads", args{"namespace": "zoo/secrets?"}).WantError(t, fault.InvalidArgument, "namespace")
	agent.Org.Agent(t, token.Spec{Scopes: []principal.Scope{principal.TelemetryRead}}).Call(t, "get_workloads", nil).WantError(t, fault.Forbidden, "infra:read")
}

func (s *scene) rollouts(t *testing.T) {
	agent := s.agent(t, s.reader)
	for kind, name := range map[string]string{"Deployment": "cart", "StatefulSet": "ledger"} {
		s.run(t, "shop", kind, name, 1, "worker-1")
		var got workload
		await := func(revision int) {
			testenv.Eventually(t, testenv.Patience, "the controller has made the revision", func() bool {
				time.Sleep(200 * time.Millisecond)
				got = testenv.Data[workload](t, agent.Call(t, "get_workload", args{"name": name}).WantOK(t))
				return len(got.Rollouts) > 0 && got.Rollouts[0].Revision == revision
			})
		}
		s.release(t, "shop", kind, name, "1.5.0", "300Mi")
		await(2)
		if want := "app's image from 1.4.0 to 1.5.0, app's memory limit from 512Mi to 300Mi"; got.Rollouts[0].Changed != want || got.Rollouts[0].Rollback {
			t.Errorf("the rollouts of %s are %+v", name, got.Rollouts)
		}
		released := got.Rollouts[0].Time
		s.release(t, "shop", kind, name, "1.4.0", "512Mi")
		await(3)
		testenv.Eventually(t, testenv.Patience, "the rollback is dated after the release", func() bool {
			await(3)
			return got.Rollouts[0].Rollback && got.Rollouts[0].Time.After(released)
		})
		if kind == "Deployment" {
			time.Sleep(1100 * time.Millisecond)
			await(3)
			rolledBack := got.Rollouts[0].Time
			s.Do(t, http.MethodPatch, "/apis/apps/v1/namespaces/shop/deployments/cart?fieldManager=kubectl-rollout", `{"spec":{"paused":true}}`)
			if await(3); !got.Rollouts[0].Time.Equal(rolledBack) {
				t.Errorf("a pause moves the rollback from %s to %s", rolledBack, got.Rollouts[0].Time)
			}
		}
		for _, arguments := range []args{{"service_name": name}, {}} {
			wantPhrases(t, agent.Call(t, "get_change_events", arguments).WantOK(t).Text,
				fmt.Sprintf(`{"time":%q,"event_name":"rollout","source":"kubernetes","service":%q`, stamp(released), name),
				`"event_name":"rollback","source":"kubernetes","service":"`+name, `"version":"1.4.0","previous_version":"1.5.0"`)
		}
	}
}

func (s *scene) names(t *testing.T) {
	pods := s.run(t, "shop", "Deployment", "search", 1, "worker-1")
	s.run(t, "staging", "Deployment", "search", 1, "worker-1")
	s.Apply(t, "shop", workloadOf("DaemonSet", "agent", 0)+`
---
apiVersion: v1
kind: Service
metadata: {name: finder}
spec: {selector: {app: search}, ports: [{port: 80}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: search}
spec: {maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: search}}`)
	s.Do(t, http.MethodPatch, "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/search/status", `{"status":{"currentReplicas":4,"desiredReplicas":4,
"conditions":[{"type":"ScalingLimited","status":"True","reason":"TooManyReplicas","message":"the desired replica count is more than the maximum"}]}}`)
	agent := s.agent(t, s.reader)
	for _, arguments := range []args{
		{"name": "search", "namespace": "shop"}, {"name": "shop/search"}, {"name": "deploy/search", "namespace": " Shop "},
		{"name": pods[0].Name}, {"name": "svc/finder"}, {"name": "search-7d9c8f6b5-x2x4z", "namespace": "shop"},
	} {
		wantPhrases(t, agent.Call(t, "get_workload", arguments).WantOK(t).Text,
			`"name":"search","namespace":"shop"`, `"node":"worker-1"`, `"max":4,"current":4`, "more than the maximum")
	}
	wantPhrases(t, agent.Call(t, "get_workload", args{"name": "agent"}).WantOK(t).Text, `"kind":"DaemonSet"`, "agent:1.4.0")
	agent.Call(t, "get_workload", args{"name": "search"}).WantError(t, fault.InvalidArgument, "search in shop", "search in staging")
	agent.Call(t, "get_workload", args{"name": "serach"}).WantError(t, fault.NotFound, `"search"`)
	agent.Call(t, "get_workload", args{"name": `a,b=c\`}).WantError(t, fault.NotFound)

	// A name that is masked still leads to its pods.
	agent.Org.Mask(t, "staging")
	got := agent.Call(t, "get_workload", args{"name": "search", "namespace": "staging"}).WantOK(t)
	wantPhrases(t, string(got.Data), `"namespace":"[masked]"`, `"node":"worker-1"`)
}

func (s *scene) limitedToken(t *testing.T) {
	binding := `apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spanglass}
subjects: [{kind: ServiceAccount, name: team, namespace: staging}]`
	s.Apply(t, "shop", binding)
	s.Apply(t, "staging", binding+`
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: team}
---
apiVersion: v1
kind: Secret
metadata: {name: team, annotations: {kubernetes.io/service-account.name: team}}
type: kubernetes.io/service-account-token`)
	settings := s.Settings(t, "staging", "team")
	agent := s.agent(t, settings)
	own := agent.Call(t, "get_workloads", nil)
	if own.WantNotes(t, `of the namespaces "staging".`); len(listOf(t, own)) == 0 || strings.Contains(own.Text, `"shop"`) {
		t.Errorf("got %s", own.Text)
	}
	wantPhrases(t, agent.Call(t, "get_workload", args{"name": "search", "namespace": "shop"}).WantOK(t).Text, `"node":"worker-1"`)
	agent.Call(t, "get_workloads", args{"namespace": "zoo"}).WantError(t, fault.Forbidden, "zoo")
	agent.Call(t, "get_workload", args{"name": "hungry"}).WantError(t, fault.NotFound, `of the namespaces "staging".`)

	// The console's role without its last part lets it find all that it may see.
	role := kubernetes.Role[strings.Index(kubernetes.Role, "apiVersion: rbac"):strings.LastIndex(kubernetes.Role, "\n---")]
	s.Apply(t, "", strings.NewReplacer("name: spanglass, namespace: default", "name: team, namespace: staging",
		"name: spanglass-", "name: team-", "name: spanglass}", "name: unbound}").Replace(role))
	testenv.Eventually(t, testenv.Patience, "the role holds", func() bool {
		return strings.Contains(s.agent(t, settings).Call(t, "get_cluster_events", nil).Text, `\"shop\", \"staging\".`)
	})
}

func (s *scene) wrongSettings(t *testing.T) {
	org := s.server.NewOrg(t)
	for i, one := range []struct {
		change func(*datasource.Settings)
		want   string
	}{
		{func(d *datasource.Settings) { d.URL = new(strings.TrimPrefix(s.URL, "https://") + "/api/v1/") }, "https://"},
		{func(d *datasource.Settings) { d.CA = nil }, "ca.crt"},
		{func(d *datasource.Settings) { d.Secret = new("expired") }, "did not accept"},
		{func(d *datasource.Settings) { d.Secret = nil }, "did not accept"},
		{func(d *datasource.Settings) { d.URL = new(s.URL + "/apis/apps/v1") }, "with pods of all namespaces"},
	} {
		settings := s.reader
		one.change(&settings)
		body := args{"kind": "k8s", "instance": fmt.Sprint("i", i), "url": settings.URL, "secret": settings.Secret, "ca": settings.CA}
		wantPhrases(t, string(org.Script(t).Send(t, http.MethodPost, "/datasources", body).Body), one.want)
	}
}

// manyPods makes pods of about 10 KB, as real ones are, and returns the test of their list.
func (s *scene) manyPods(t testing.TB, count int) func() {
	s.Apply(t, "", "apiVersion: v1\nkind: Namespace\nmetadata: {name: crowd}")
	err := fanout.Each(t.Context(), 16, slices.Repeat([]int{0}, count), func(ctx context.Context, _ int) error {
		_, err := s.Send(ctx, http.MethodPost, "/api/v1/namespaces/crowd/pods", `{"metadata":{"generateName":"worker-",
"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Fleet","name":"workers","uid":"1","controller":true}]},
"spec":{"containers":[{"name":"app","image":"worker:1","args":["`+strings.Repeat(hidden, 1000)+`"]}]}}`)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	agent := s.agent(t, s.reader)
	return func() {
		result := agent.Call(t, "get_workloads", args{"namespace": "crowd"})
		if got := listOf(t, result); len(got) != 1 || got[0].Wanted != count || got[0].Kind != "Fleet" {
			t.Errorf("got %s", result.Text)
		}
	}
}

func BenchmarkTenThousandPods(b *testing.B) {
	list := newScene(b).manyPods(b, 10_000)
	for b.Loop() {
		list()
	}
}
