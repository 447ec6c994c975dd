package main

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/kubetest"
	"example.com/spanglass/tenancy/secret"
)

const (
	charts = "../../deploy/helm/"
	// lastCharts is that folder as the last release had it.
	lastCharts = "testdata/helm-43f8e10/"
	restricted = "restricted"
	// podIP is on loopback, so that a network namespace has it.
	podIP = "127.0.0.2"
)

// helmSite is a cluster with the Secret of the example values, in a namespace at the restricted pod security level.
type helmSite struct{ *kubetest.Cluster }

func TestTheChartsOnARealAPIServer(t *testing.T) {
	t.Parallel()
	site := helmSite{kubetest.Start(t)}
	_, databaseURL := testenv.EmptyDatabase(t, testenv.Postgres(t))
	site.Apply(t, restricted, fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: Secret
metadata: {name: spanglass}
stringData: {database-url: %q, master-key: %q, redis-url: %q, oidc-client-secret: s3cret, smtp-url: "smtp://127.0.0.1:2525"}`,
		restricted, databaseURL, secret.NewKey(), testenv.StartRedis(t).URL))

	t.Run("the last release upgrades with its values, given again or reused", site.upgrade)
	t.Run("every setting can be given", site.everySetting)
	t.Run("the example installs", func(t *testing.T) {
		pod := site.deploy(t, "install", "example", charts+"spanglass", "example:1", "--values", charts+"example.yaml",
			"--set", "env.SPANGLASS_DRAIN_DELAY=1s") // which the chart sets too
		t.Run("and the same pod is refused once it is less confined", func(t *testing.T) { site.refuseLooser(t, pod) })
		t.Run("and its network policy opens only the backends' namespace", site.backendNamespaces)
		t.Run("and the server and a tunnel run as rendered", func(t *testing.T) { site.run(t, pod) })
	})
}

// deploy installs or upgrades a release, and returns a pod of it. Each step has an image of its own, to find that by.
func (s helmSite) deploy(t *testing.T, verb, release, chart, image string, flags ...string) kubetest.Pod {
	t.Helper()
	repository, tag, _ := strings.Cut(image, ":")
	s.Helm(t, restricted, append([]string{
		verb, release, chart, "--set-string", "image.repository=" + repository + ",image.tag=" + tag,
	}, flags...)...)
	pod := s.AwaitImage(t, restricted, image)
	s.Report(t, pod, `"podIP":"`+podIP+`"`)
	return pod
}

func (s helmSite) upgrade(t *testing.T) {
	const oldValues = "--values=" + lastCharts + "example.yaml"
	before := s.Container(t, s.deploy(t, "install", "old", lastCharts+"spanglass", "old:1", oldValues))
	want := shell(before.Env).with("POD_IP="+podIP, "SPANGLASS_ADVERTISE=["+podIP+"]:8080")
	for n, step := range []struct {
		flags []string
		gains shell
	}{
		{flags: []string{"--reuse-values"}},
		{
			flags: []string{"--reuse-values", "--set", "secrets.smtpURL.name=spanglass,mailFrom=a@example.com"},
			gains: shell{"SPANGLASS_SMTP_URL=smtp://127.0.0.1:2525", "SPANGLASS_MAIL_FROM=a@example.com"},
		},
		{flags: []string{oldValues}},
		{flags: []string{oldValues, "--set", "secrets.ca.name=company-ca"}, gains: shell{"SSL_CERT_FILE=/ca/ca.crt"}},
	} {
		after := s.Container(t, s.deploy(t, "upgrade", "old", charts+"spanglass", fmt.Sprint("old:", n+2), step.flags...))
		got, want := slices.Sorted(slices.Values(after.Env)), slices.Sorted(slices.Values(want.with(step.gains...)))
		if !slices.Equal(got, want) {
			t.Errorf("after an upgrade with %q, the environment is\n%q, want\n%q", step.flags, got, want)
		}
	}
}

func (s helmSite) everySetting(t *testing.T) {
	secrets := []string{"SPANGLASS_DATABASE_URL", "SPANGLASS_MASTER_KEY", "SPANGLASS_REDIS_URL", "SPANGLASS_OIDC_CLIENT_SECRET", "SPANGLASS_SMTP_URL"}
	settings := everySetting(append(secrets, "SPANGLASS_MAIL_FROM")...)
	flags := shell{"--values", charts + "example.yaml"}
	for _, setting := range settings {
		flags = flags.with("--set-literal", "env."+setting)
	}
	got := s.Container(t, s.deploy(t, "install", "all", charts+"spanglass", "all:1", flags...)).Env
	wantSettings(t, got, settings.with("SPANGLASS_MAIL_FROM=Spanglass <spanglass@example.com>"))
	for _, name := range secrets {
		if !slices.ContainsFunc(got, func(setting string) bool { return strings.HasPrefix(setting, name+"=") }) {
			t.Errorf("no Secret gives %s", name)
		}
	}
}

func (s helmSite) refuseLooser(t *testing.T, pod kubetest.Pod) {
	const pods = "/api/v1/namespaces/" + restricted + "/pods"
	var admitted struct{ Spec map[string]any }
	s.Get(t, pods+"/"+pod.Name, &admitted)
	delete(admitted.Spec, "securityContext") // which the baseline level would not miss
	looser, err := json.Marshal(testenv.Args{"metadata": testenv.Args{"name": "looser"}, "spec": admitted.Spec})
	if err != nil {
		t.Fatal(err)
	}
	_, err = s.Send(t.Context(), http.MethodPost, pods, string(looser))
	if err == nil || !strings.Contains(err.Error(), `violates PodSecurity \"restricted`) {
		t.Errorf("got %v, want a refusal", err)
	}
}

// No network plugin runs, so this asks the API server which namespaces the policy's selectors match.
func (s helmSite) backendNamespaces(t *testing.T) {
	s.Apply(t, "", "apiVersion: v1\nkind: Namespace\nmetadata: {name: monitoring}")
	type expression struct {
		Key, Operator string
		Values        []string
	}
	type peer struct {
		NamespaceSelector *struct{ MatchExpressions []expression }
	}
	var policy struct {
		Spec struct{ Egress []struct{ To []peer } }
	}
	s.Get(t, "/apis/networking.k8s.io/v1/namespaces/"+restricted+"/networkpolicies/example-spanglass", &policy)
	var opened []string
	for _, rule := range policy.Spec.Egress {
		for _, to := range rule.To {
			if to.NamespaceSelector == nil {
				continue
			}
			var terms []string
			for _, e := range to.NamespaceSelector.MatchExpressions {
				terms = append(terms, fmt.Sprintf("%s %s (%s)", e.Key, strings.ToLower(e.Operator), strings.Join(e.Values, ",")))
			}
			var matched struct {
				Items []struct{ Metadata struct{ Name string } }
			}
			s.Get(t, "/api/v1/namespaces?labelSelector="+url.QueryEscape(strings.Join(terms, ",")), &matched)
			for _, namespace := range matched.Items {
				opened = append(opened, namespace.Metadata.Name)
			}
		}
	}
	if !slices.Equal(opened, []string{"monitoring"}) {
		t.Errorf("the policy opens %q", opened)
	}
}
