package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/dev/testenv/grafanatest"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
)

func (s scene) importFromGrafana(t *testing.T) {
	prometheus := suite.Get(t).Prometheus
	fake := grafanatest.Start(t, grafanatest.Org{Datasources: []grafanatest.Datasource{
		{UID: "a", Name: "Metrics", Type: "prometheus", URL: prometheus, IsDefault: true},
		{UID: "b", Name: "Prometheus staging", Type: "prometheus", URL: prometheus},
		{UID: "c", Name: "Logs", Type: "loki"},
		{UID: "d", Name: "Orders", Type: "postgres"},
	}})
	tab := s.open(t, s.server.NewOrg(t), person.RoleAdmin, "/datasources")
	tab.Submit("Import from Grafana")
	tab.Fill("URL", fake.URL)
	tab.Fill("Token", grafanatest.Token)
	tab.Click("Check and import")
	tab.Want("Logs: Grafana cannot reach Loki", "Added: Grafana, Metrics, Prometheus staging", "Skipped: Orders")
	tab.Review("import")

	// The second time, the stored token will do.
	tab.Submit("Cancel")
	tab.Submit("Import from Grafana")
	tab.Click("Save without checking")
	tab.Submit("Check and import")
	tab.Want("Added: Logs. Unchanged: Grafana, Metrics, Prometheus staging", "Healthy", "Failing")
	tab.Review("imported")
	if strings.Contains(tab.Text(), grafanatest.Token) {
		t.Error("the page shows the token")
	}
}

// Azure is left out, since the list of datasources would ask Azure itself for a token.
func (s scene) importWithCloudSecrets(t *testing.T) {
	type object = map[string]any
	const secret = "hunter2hunter2"
	workspace := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=AKIAEXAMPLE/") || r.Header.Get("X-Amz-Security-Token") != "session" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}`)
	}))
	t.Cleanup(workspace.Close)
	fake := grafanatest.Start(t, grafanatest.Org{Datasources: []grafanatest.Datasource{{
		UID: "a", Name: "Managed", Type: grafana.AmazonPrometheus, URL: workspace.URL,
		Listed: object{"url": workspace.URL, "jsonData": object{"sigV4Auth": true, "sigV4Region": "eu-west-1"}},
	}}})
	org := s.server.NewOrg(t)
	tab := s.open(t, org, person.RoleAdmin, "/datasources/import-grafana")
	tab.Fill("URL", fake.URL)
	tab.Fill("Token", grafanatest.Token)
	tab.Click("Check and import")
	tab.Want("It needs AWS keys")

	tab.Click("A secret for Amazon or Azure")
	tab.Fill("Name in Grafana", "Managed")
	tab.Fill("AWS access key ID", "AKIAEXAMPLE")
	tab.Fill("AWS secret access key", secret)
	tab.Fill("AWS session token, if any", "session")
	tab.Review("import-secret")
	tab.Submit("Check and import")
	tab.Want("Added: Managed", "Healthy")
	saved, err := s.server.Sources.Get(t.Context(), org.ID, "", datasource.Prometheus)
	if err != nil || saved.URL != workspace.URL || saved.AuthMode != "sigv4" || strings.Contains(tab.Text(), secret) {
		t.Errorf("got %+v, %v, and the page %s", saved, err, tab.Text())
	}
}
