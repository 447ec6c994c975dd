package principal

// Meaning says to a person what a scope allows.
func (s Scope) Meaning() string {
	return map[Scope]string{
		TelemetryRead:   "Read metrics, logs and traces",
		InfraRead:       "Read Kubernetes workloads, hosts, virtual machines, storage and networks",
		CodeRun:         "Run sandboxed code that calls its other tools",
		DashboardsWrite: "Create, change and delete dashboards",
		DropRulesWrite:  "Add and delete rules that drop logs",
		DropRulesSync:   "Fetch the drop rules, as a collector does",
		ChangesWrite:    "Record deploys and other change events",
		AlertsWrite:     "Send alerts to be investigated, as Alertmanager does",
		InfraExec:       "Run allow-listed commands in virtual machines",
		Admin:           "Manage this organisation through the REST API",
	}[s]
}
