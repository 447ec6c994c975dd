package insight

import (
	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/tenancy/datasource"
)

// Platforms returns the instance's virtualisation platforms that the caller may read. They warn of what their
// answers lack.
func (r *Reader) Platforms() []inventory.Platform {
	var platforms []inventory.Platform
	for _, kind := range datasource.Platforms() {
		if platform, ok := r.Platform(kind, r.Now, r.Warn); ok {
			platforms = append(platforms, platform)
		}
	}
	return platforms
}

// Cluster returns the instance's Kubernetes, if the caller may read one.
func (r *Reader) Cluster() (kubernetes.View, bool) {
	if !r.CanRead(datasource.Kubernetes) {
		return kubernetes.View{}, false
	}
	return r.Kubernetes().View(r.Warn), true
}
