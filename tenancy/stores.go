// Package tenancy gathers the stores of what organisations own. Each noun has its own package below this one.
package tenancy

import (
	"log/slog"

	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/change"
	"example.com/spanglass/tenancy/command"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/mailqueue"
	"example.com/spanglass/tenancy/oauthclient"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/signing"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel"
	"example.com/spanglass/tenancy/tunnel/hub"
	"example.com/spanglass/tenancy/watch"
)

// Stores are the operations on one database. Every way of administering Spanglass goes through them.
type Stores struct {
	DB      *db.DB
	Keys    *secret.Keyring
	Orgs    *org.Store
	Sources *datasource.Store
	Tokens  *token.Store
	People  *person.Store
	Teams   *team.Store
	Audit   *audit.Store
	Tunnels *tunnel.Store
	SSO     *sso.Store
	// Mail is nil if the server sends none.
	Mail *mailqueue.Queue

	Plans       *plan.Store
	Commands    *command.Store
	Conventions *convention.Store
	Dashboards  *dashboard.Store
	DropRules   *droprule.Store
	Watches     *watch.Store
	SigningKeys *signing.Store
	Changes     *change.Store
	Clients     *oauthclient.Store
	Grants      *grant.Store

	Destinations   *destination.Store
	Investigations *investigation.Store
}

// NewStores returns the stores. keys may be nil if no secret will be read or written.
func NewStores(database *db.DB, keys *secret.Keyring, network datasource.Network) Stores {
	maskers := org.NewMaskers()
	tunnels := tunnel.NewStore(database)
	if network.Tunnel == nil { // a command, which holds no connection and can only relay
		network.Tunnel = hub.New(tunnels, keys, slog.Default()).Dialer
	}
	return Stores{
		DB: database, Keys: keys, Tunnels: tunnels,
		Orgs: org.NewStore(database), Sources: datasource.NewStore(database, keys, network), Tokens: token.NewStore(database),
		Audit:        audit.NewStore(database),
		Changes:      change.NewStore(database),
		People:       person.NewStore(database, keys, person.Policy{}),
		SSO:          sso.NewStore(database, keys, network.Guard),
		Teams:        team.NewStore(database),
		Plans:        plan.NewStore(database, maskers),
		Commands:     command.NewStore(database),
		Conventions:  convention.NewStore(database),
		Dashboards:   dashboard.NewStore(database, maskers),
		DropRules:    droprule.NewStore(database, maskers),
		Watches:      watch.NewStore(database, keys, maskers),
		Destinations: destination.NewStore(database, keys), Investigations: investigation.NewStore(database),
		SigningKeys: signing.NewStore(database, keys), Clients: oauthclient.NewStore(database), Grants: grant.NewStore(database),
	}
}

// EnableMail has the stores queue mail, for a server that can send it.
func (s *Stores) EnableMail() (err error) {
	if s.Mail, err = mailqueue.New(s.DB); err != nil {
		return err
	}
	s.People.MailThrough(s.Mail)
	s.Plans.MailThrough(s.Mail)
	return nil
}
