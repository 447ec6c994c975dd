package kubetest

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/datasource"
)

// connect reports whether the server has written its certificate, and is ready.
func (c *Cluster) connect() bool {
	certificate, err := os.ReadFile(filepath.Join(c.dir, "certs", "apiserver.crt"))
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM(certificate) {
		return false
	}
	c.CA = string(certificate)
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	_, badHealth := c.Send(context.Background(), http.MethodGet, "/readyz", "")
	_, badNamespace := c.Send(context.Background(), http.MethodGet, "/api/v1/namespaces/default", "")
	return badHealth == nil && badNamespace == nil
}

// Send makes a request as the cluster's admin. The body of a POST is YAML or JSON, and that of a PATCH a
// strategic merge, as kubectl sends.
func (c *Cluster) Send(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.admin}, "Content-Type": {"application/yaml"}}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: HTTP %d: %s", method, path, response.StatusCode, bytes.TrimSpace(answer))
	}
	return answer, err
}

// Do is Send that fails the test.
func (c *Cluster) Do(t testing.TB, method, path, body string) []byte {
	t.Helper()
	answer, err := c.Send(t.Context(), method, path, body)
	must(t, err)
	return answer
}

var heading = regexp.MustCompile(`^\s*apiVersion: (\S+)\s+kind: (\w+)`)

// Apply creates the objects of a manifest. Each starts with its apiVersion and kind.
func (c *Cluster) Apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		parts := heading.FindStringSubmatch(document)
		path, kind := "/apis/"+parts[1], parts[2]
		if parts[1] == "v1" {
			path = "/api/v1"
		}
		if kind != "Node" && kind != "Namespace" && !strings.HasPrefix(kind, "Cluster") {
			path += "/namespaces/" + namespace
		}
		c.Do(t, http.MethodPost, path+"/"+strings.ToLower(kind)+"s", document)
	}
}

// Pod is one that a controller has made.
type Pod struct{ Namespace, Name string }

func (p Pod) path() string { return "/api/v1/namespaces/" + p.Namespace + "/pods/" + p.Name }

// AwaitPods returns the pods of a label selector by name, once there are so many.
func (c *Cluster) AwaitPods(t testing.TB, namespace, selector string, count int) (pods []Pod) {
	t.Helper()
	testenv.Eventually(t, startTime, fmt.Sprint(count, " pods have ", selector), func() bool {
		time.Sleep(50 * time.Millisecond)
		var list struct {
			Items []struct {
				Metadata struct {
					Name string `json:"name"`
				} `json:"metadata"`
			} `json:"items"`
		}
		must(t, json.Unmarshal(c.Do(t, http.MethodGet, "/api/v1/namespaces/"+namespace+"/pods?labelSelector="+selector, ""), &list))
		pods = nil
		for _, item := range list.Items {
			pods = append(pods, Pod{namespace, item.Metadata.Name})
		}
		return len(pods) == count
	})
	return pods
}

// Place binds a pod to a node, as the scheduler does.
func (c *Cluster) Place(t testing.TB, pod Pod, node string) {
	t.Helper()
	c.Do(t, http.MethodPost, pod.path()+"/binding", fmt.Sprintf(`{apiVersion: v1, kind: Binding, metadata: {name: %s}, target: {name: %s}}`, pod.Name, node))
}

// Report writes members of a pod's status, as its kubelet does.
func (c *Cluster) Report(t testing.TB, pod Pod, status string) {
	t.Helper()
	c.Do(t, http.MethodPatch, pod.path()+"/status", `{"status":{`+status+`}}`)
}

// Settings are those of a datasource with the token in a Secret, once the controller has filled that.
func (c *Cluster) Settings(t testing.TB, namespace, secret string) datasource.Settings {
	t.Helper()
	var stored struct {
		Data map[string]string `json:"data"`
	}
	testenv.Eventually(t, startTime, "the secret has a token", func() bool {
		time.Sleep(100 * time.Millisecond)
		must(t, json.Unmarshal(c.Do(t, http.MethodGet, "/api/v1/namespaces/"+namespace+"/secrets/"+secret, ""), &stored))
		return stored.Data["token"] != ""
	})
	decoded := func(name string) *string {
		text, err := base64.StdEncoding.DecodeString(stored.Data[name])
		must(t, err)
		return new(string(text))
	}
	return datasource.Settings{URL: &c.URL, Secret: decoded("token"), CA: decoded("ca.crt")}
}
