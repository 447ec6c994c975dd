package kubetest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Helm runs the real helm in a namespace, as the cluster's admin, and returns what it said.
func (c *Cluster) Helm(t testing.TB, namespace string, arguments ...string) string {
	t.Helper()
	helm := exec.CommandContext(t.Context(), "helm", arguments...) //nolint:gosec // the test's own
	helm.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig"), "HELM_NAMESPACE=" + namespace}
	said, err := helm.CombinedOutput()
	if err != nil {
		t.Fatalf("helm %q: %v\n%s", arguments, err, said)
	}
	return string(said)
}
