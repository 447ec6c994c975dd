package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// exported gives for each table of settings some text that a furnished tenant's export must hold.
var exported = map[string]string{
	"instances": `"name": "{spare}"`, "datasources": `"kind": "opennebula"`, "convention_overrides": `"log_service_label": "unit"`,
	"dashboards": `"id": "{dashboard}"`, "dashboard_versions": `"dashboard": {`, "mask_patterns": `"{pattern}"`,
	"memberships": `"email": "{teammate}"`, "invitations": `"email": "{invited}"`, "tokens": `"name": "{token}"`,
	"teams": `"name": "{team}"`, "tunnels": `"last_contact"`, "watches": `"id": "{watch}"`, "drop_rules": `"id": "{drop_rule}"`,
	"destinations": `"id": "{destination}"`, "approval_policies": `"dashboards:write": true`, "command_lists": `"uptime"`,
	"sso_providers": `"client_id": "spanglass"`,
}

// notSettings are the tables of credentials, history and work in progress.
var notSettings = strings.Fields(`audit_log change_events dashboard_snapshots destination_messages destination_schedule drop_rule_fetches
	grants investigation_schedule investigations plans sessions sso_sign_ins token_uses token_warnings tunnel_leases
	usage_rollups watch_events watch_schedule`)

func (s site) exports(t *testing.T, own *tenant) {
	page := own.owner.Get(t, "/o/"+own.Slug+"/organisation/export.json")
	var document map[string]any
	if err := json.Unmarshal([]byte(page.Body), &document); err != nil || page.Status != http.StatusOK {
		t.Fatalf("HTTP %d, %v: %s", page.Status, err, page.Body)
	}
	if text := shown(page, own.secrets); text != "" {
		t.Errorf("the export holds the secret %q", text)
	}
	if !strings.Contains(page.Body, `"sso_only": true`) || !strings.Contains(page.Body, `"sso_only": false`) {
		t.Error("the export does not tell the members who have only single sign-on from the others")
	}
	for _, table := range column(t, s.SuperuserURL, "SELECT table_name::text FROM information_schema.columns WHERE column_name = 'org_id'") {
		text, isSetting := exported[table]
		switch text = own.fill(row{}, text, own.Slug); {
		case !isSetting && !slices.Contains(notSettings, table):
			t.Errorf("say whether the export covers the table %s", table)
		case !strings.Contains(page.Body, text):
			t.Errorf("the export lacks %s, of the table %s", text, table)
		}
	}
}
