package kubetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
)

// Container is what a kubelet would start for a pod that has one.
type Container struct {
	Args, Env []string
	// Ports are by name, and Probes are URLs.
	Ports  map[string]int
	Probes []string
}

type podObject struct {
	Metadata struct{ Name string }
	Spec     struct{ Containers []containerSpec }
	Status   struct{ PodIP string }
}

type containerSpec struct {
	Image string
	Args  []string
	Env   []variable
	Ports []struct {
		Name          string
		ContainerPort int
	}
	StartupProbe, LivenessProbe, ReadinessProbe *probe
}

type probe struct{ HTTPGet struct{ Path, Port string } }

type variable struct {
	Name, Value string
	ValueFrom   struct {
		SecretKeyRef *struct{ Name, Key string }
		FieldRef     *struct{ FieldPath string }
	}
}

// Get decodes an object or a list into fields that have the names of its members, in any case.
func (c *Cluster) Get(t testing.TB, path string, into any) {
	t.Helper()
	must(t, json.Unmarshal(c.Do(t, http.MethodGet, path, ""), into, json.MatchCaseInsensitiveNames(true)))
}

// AwaitImage returns a pod of that image, once a controller has made one and the API server has admitted it.
func (c *Cluster) AwaitImage(t testing.TB, namespace, image string) (found Pod) {
	t.Helper()
	testenv.Eventually(t, startTime, "a pod of "+image+" is admitted", func() bool {
		time.Sleep(50 * time.Millisecond)
		var refusals struct{ Items []struct{ Message string } }
		c.Get(t, "/api/v1/namespaces/"+namespace+"/events?fieldSelector=reason=FailedCreate", &refusals)
		if len(refusals.Items) > 0 {
			t.Fatal(refusals.Items[0].Message)
		}
		var pods struct{ Items []podObject }
		c.Get(t, "/api/v1/namespaces/"+namespace+"/pods", &pods)
		for _, pod := range pods.Items {
			if pod.Spec.Containers[0].Image == image {
				found = Pod{namespace, pod.Metadata.Name}
			}
		}
		return found.Name != ""
	})
	return found
}

// Container resolves a pod's references to Secrets, to its address and to earlier variables, as a kubelet does.
func (c *Cluster) Container(t testing.TB, pod Pod) Container {
	t.Helper()
	var stored podObject
	c.Get(t, pod.path(), &stored)
	spec := stored.Spec.Containers[0]
	made := Container{Args: spec.Args, Ports: map[string]int{}}
	var earlier []string
	for _, v := range spec.Env {
		value := strings.NewReplacer(earlier...).Replace(v.Value)
		switch secret, field := v.ValueFrom.SecretKeyRef, v.ValueFrom.FieldRef; {
		case secret != nil:
			value = c.secretValue(t, pod.Namespace, secret.Name, secret.Key)
		case field != nil && field.FieldPath == "status.podIP":
			value = stored.Status.PodIP
		case field != nil:
			t.Fatalf("%s refers to %s, which kubetest cannot resolve", v.Name, field.FieldPath)
		}
		earlier = append(earlier, "$("+v.Name+")", value)
		made.Env = append(made.Env, v.Name+"="+value)
	}
	for _, port := range spec.Ports {
		made.Ports[port.Name] = port.ContainerPort
	}
	for _, p := range []*probe{spec.StartupProbe, spec.LivenessProbe, spec.ReadinessProbe} {
		if p != nil {
			url := fmt.Sprintf("http://%s:%d%s", stored.Status.PodIP, made.Ports[p.HTTPGet.Port], p.HTTPGet.Path)
			made.Probes = append(made.Probes, url)
		}
	}
	return made
}

func (c *Cluster) secretValue(t testing.TB, namespace, name, key string) string {
	t.Helper()
	var secret struct{ Data map[string][]byte }
	c.Get(t, "/api/v1/namespaces/"+namespace+"/secrets/"+name, &secret)
	value, found := secret.Data[key]
	if !found {
		t.Fatalf("the Secret %s has no key %q", name, key)
	}
	return string(value)
}
