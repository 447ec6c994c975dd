package datasource

import (
	"maps"
	"slices"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/tunnel/via"
)

// Grafana's proxy may not log in to Amazon's Prometheus, and does not to Azure's. With a secret of
// its own, such a datasource is imported at its own URL, with the rest of Grafana's settings for it.

// directURL is where a cloud's datasource answers without Grafana, or "".
func directURL(login *grafana.CloudLogin) string {
	if login == nil {
		return ""
	}
	url, _, _ := normalURL(Prometheus, login.URL)
	return url
}

// directSites are where it may be registered: it is public, unless an admin has put it behind Grafana's tunnel.
func directSites(login *grafana.CloudLogin, grafanas via.Tunnel) []site {
	return []site{{url: directURL(login)}, {directURL(login), grafanas}}
}

// checkSecretNames refuses a secret that no datasource would get.
func checkSecretNames(secrets map[string]string, listed []grafana.Datasource) error {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if !slices.ContainsFunc(listed, func(d grafana.Datasource) bool { return d.Name == name && d.Cloud != nil }) {
			// The name may be a misplaced secret.
			return fault.Invalid("a secret is given for a name that is not that of an Amazon or Azure Prometheus in Grafana").
				WithHint("Import without it to see their names.")
		}
	}
	return nil
}

// goDirect gives a cloud's datasource its own settings if it has a secret, and leaves alone one that has them already.
func (i *Imported) goDirect(secrets map[string]string, instances Instances) {
	if i.cloud == nil || i.Outcome != "" {
		return
	}
	secret, isGiven := secrets[i.Name]
	instance, exists := instances.at(i.Kind, directSites(i.cloud, i.settings.tunnel)...)
	if !isGiven {
		if exists {
			i.Instance, i.Outcome = instance.Name, Unchanged
		}
		return
	}
	settings := Settings{URL: &i.cloud.URL, Mode: new(string(i.cloud.Mode)), Secret: new(strings.TrimSpace(secret))}
	switch {
	case i.cloud.Mode == egress.SigV4 && i.cloud.Region != "":
		settings.Region = &i.cloud.Region
	case i.lacksRegion(), i.cloud.Mode == egress.OAuth2 && i.cloud.TokenURL == "":
		i.fail(fault.Invalid("%s", i.wayIn()))
		return
	case i.cloud.Mode == egress.OAuth2:
		settings.TokenURL, settings.OAuthScopes = &i.cloud.TokenURL, []string{i.cloud.Scope}
		settings.Secret = new(i.cloud.ClientID + ":" + strings.TrimPrefix(*settings.Secret, i.cloud.ClientID+":"))
	}
	registered, _ := instance.Datasource(i.Kind)
	direct, err := settings.apply(i.Kind, target{site: site{tunnel: registered.Tunnel}}, nil)
	if err != nil {
		i.fail(err)
		return
	}
	i.replaces, i.settings, i.isDirect = append(i.replaces, i.settings.site), direct, true
}

// wayIn says what a cloud's datasource needs if Grafana's proxy does not reach it.
func (i *Imported) wayIn() string {
	const how = "import again with the secret, in the console's form, --datasource-secret or the REST API's datasource_secrets"
	switch {
	case i.lacksRegion():
		return "Neither its URL nor Grafana names its AWS region. Add it with datasource add --auth sigv4 --region, its URL and AWS keys."
	case i.cloud.Mode == egress.SigV4:
		return "It needs AWS keys: " + how + "."
	case i.cloud.TokenURL != "":
		return "It needs a client secret of the app registration " + i.cloud.ClientID + ": " + how + "."
	}
	return "Grafana has no app registration for it in a known cloud. Make one, and add the datasource with auth oauth2."
}

func (i *Imported) lacksRegion() bool {
	return i.cloud.Mode == egress.SigV4 && i.cloud.Region == "" && egress.RegionOf(directURL(i.cloud)) == ""
}
