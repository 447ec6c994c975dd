package conventions

import "regexp"

// NotOwnGauges matches the names of a service's series that say nothing of its own state: counters and
// histograms, recording rules, what the scraper and the platform add, and the memory figures that
// every runtime has dozens of. Names may have dots.
const NotOwnGauges = `.*[._](total|bucket|sum|created|info|max|timestamp(_seconds)?)|.*(seconds|bytes|duration|_ms)[._]count|` +
	`.*:.*|up|ALERTS.*|process[._](cpu|resident|virtual|start|memory|uptime).*|` +
	`(scrape|kube|k8s|container|node|promhttp|traces|system|go_memstats|go_gc|go_memory|jvm_gc|jvm_memory|jvm_buffer|` +
	`nodejs_heap|python_gc)[._].*`

// GaugeSubjects are the labels that say which queue, cache or pool a gauge measures.
func GaugeSubjects() []string {
	return []string{"queue", "queue_name", "topic", "cache", "pool", "pool_name", "state"}
}

var genericGauge = regexp.MustCompile(`^(go|jvm|nodejs|python|dotnet|erlang|ruby|tomcat|http|grpc|rpc)[._]`)

// IsGenericGauge reports whether a gauge comes from a runtime or a server's library.
func IsGenericGauge(name string) bool { return genericGauge.MatchString(name) }
