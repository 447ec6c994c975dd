package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
)

type source struct {
	ID            uuid.UUID       `json:"id"`
	Instance      string          `json:"instance"`
	Kind          datasource.Kind `json:"kind"`
	URL           string          `json:"url"`
	Tunnel        string          `json:"tunnel,omitempty" doc:"The tunnel that it is reached through, or (removed)"`
	Auth          string          `json:"auth" doc:"none, basic, bearer, oauth2 or sigv4"`
	HeaderNames   []string        `json:"header_names" nullable:"false"`
	HasCA         bool            `json:"has_ca"`
	HasClientCert bool            `json:"has_client_cert"`
	UpdatedAt     time.Time       `json:"updated_at"`
	Checked       string          `json:"checked,omitempty" doc:"What answered the check, in the reply to a change"`
}

func (s source) key() string { return s.ID.String() }

func sourceOf(stored datasource.Datasource) source {
	return source{
		ID: stored.ID, Instance: stored.Instance, Kind: stored.Kind, URL: stored.URL, Auth: string(stored.AuthMode),
		Tunnel: stored.Tunnel.Label(), HeaderNames: stored.HeaderNames, HasCA: stored.HasCA, HasClientCert: stored.HasClientCert, UpdatedAt: stored.UpdatedAt,
	}
}

func savedSource(saved datasource.Saved, err error) (source, error) {
	shown := sourceOf(saved.Datasource)
	shown.Checked = saved.Checked
	return shown, err
}

// Connection is how to reach a backend. In a change, what is left out stays, and an empty value clears.
type Connection struct {
	Tunnel      *string           `json:"tunnel,omitempty" doc:"The name of the tunnel to go through; empty for none. A change needs the secrets again"`
	Auth        *string           `json:"auth,omitempty" doc:"none, basic, bearer, oauth2 or sigv4; by default bearer if there is a secret"`
	Secret      *string           `json:"secret,omitempty" writeOnly:"true" doc:"A bearer token, user:password, client_id:client_secret, access_key_id:secret_access_key, or for Proxmox user@realm!name=secret"`
	Headers     map[string]string `json:"headers,omitempty" writeOnly:"true" doc:"Extra headers, such as X-Scope-OrgID"`
	TokenURL    *string           `json:"token_url,omitempty" doc:"The token endpoint, for oauth2"`
	OAuthScopes names             `json:"oauth_scopes,omitempty" doc:"The scopes to ask for, for oauth2"`
	Region      *string           `json:"region,omitempty" doc:"The AWS region, for sigv4, if the URL does not name it"`
	CA          *string           `json:"ca,omitempty" doc:"A private CA's certificate, as PEM"`
	ClientCert  *string           `json:"client_cert,omitempty" doc:"A client certificate, as PEM"`
	ClientKey   *string           `json:"client_key,omitempty" writeOnly:"true" doc:"Its key, as PEM"`
	NoCheck     bool              `json:"no_check,omitempty" doc:"Save without trying the connection"`
}

func (c Connection) change(instance string, kind datasource.Kind, url *string) datasource.Change {
	return datasource.Change{Instance: instance, Kind: kind, NoCheck: c.NoCheck, Settings: datasource.Settings{
		URL: url, Tunnel: c.Tunnel, Mode: c.Auth, Secret: c.Secret, Headers: c.Headers, TokenURL: c.TokenURL, OAuthScopes: c.OAuthScopes,
		Region: c.Region, CA: c.CA, ClientCert: c.ClientCert, ClientKey: c.ClientKey,
	}}
}

type newSource struct {
	Kind     string `json:"kind" example:"prometheus"`
	URL      string `json:"url"`
	Instance string `json:"instance,omitempty" doc:"By default the default one. A new name makes an instance"`
	Connection
}

type sourceChange struct {
	URL *string `json:"url,omitempty" doc:"A new URL needs the secrets again"`
	Connection
}

type checkResult struct {
	OK      bool   `json:"ok"`
	Message string `json:"message" doc:"What answered, or what is wrong"`
	Hint    string `json:"hint,omitempty"`
}

// AtSource is the part of a request that names a datasource.
type AtSource struct {
	InOrg
	ID string `path:"id" doc:"The datasource's id"`
}

type sourcesRequest struct {
	InOrg
	Paging
	Instance string `query:"instance" doc:"Only those of this instance"`
	Kind     string `query:"kind" doc:"Only those of this kind"`
}

func (s *service) addDatasources() {
	answer(s, route{"GET /datasources", "list-datasources", "List the datasources, without their secrets", 0}, s.listSources)
	answer(s, route{"POST /datasources", "add-datasource", "Check a backend and register it", http.StatusCreated}, s.addSource)
	answer(s, route{"POST /datasources/import-grafana", "import-grafana", "Register a Grafana and the backends behind it", 0},
		s.importFromGrafana)
	answer(s, route{"GET /datasources/{id}", "get-datasource", "Read a datasource, without its secrets", 0},
		func(ctx context.Context, who principal.Principal, in *AtSource) (source, error) {
			found, err := s.findSource(ctx, who, in.ID)
			return sourceOf(found), err
		})
	answer(s, route{"PATCH /datasources/{id}", "update-datasource", "Check and change a datasource", 0}, s.updateSource)
	answer(s, route{"POST /datasources/{id}/check", "check-datasource", "Run a datasource's connection check", 0}, s.checkSource)
	perform(s, route{"DELETE /datasources/{id}", "remove-datasource", "Remove a datasource and its secrets", 0}, s.removeSource)
}

func (s *service) listSources(ctx context.Context, who principal.Principal, in *sourcesRequest) (list[source], error) {
	sources, err := s.sourcesIn(ctx, who, in.Instance)
	if err != nil {
		return list[source]{}, err
	}
	if in.Kind != "" {
		kind, err := datasource.ParseKind(in.Kind)
		if err != nil {
			return list[source]{}, err
		}
		sources = slices.DeleteFunc(sources, func(one datasource.Datasource) bool { return one.Kind != kind })
	}
	return pageOf(sources, sourceOf, in.Paging)
}

// sourcesIn returns the datasources of an instance, or of all for no name.
func (s *service) sourcesIn(ctx context.Context, who principal.Principal, name string) (sources []datasource.Datasource, err error) {
	instances, err := s.Sources.Instances(ctx, who.Org)
	if err == nil && name != "" {
		named, err := instances.Find(name)
		return named.Datasources, err
	}
	for _, instance := range instances {
		sources = append(sources, instance.Datasources...)
	}
	return sources, err
}

func (s *service) findSource(ctx context.Context, who principal.Principal, id string) (datasource.Datasource, error) {
	sources, err := s.sourcesIn(ctx, who, "")
	if err != nil {
		return datasource.Datasource{}, err
	}
	for _, one := range sources {
		if strings.EqualFold(one.ID.String(), id) {
			return one, nil
		}
	}
	return datasource.Datasource{}, fault.New(fault.NotFound, "there is no datasource with the id %.60q", id).
		WithHint("The list of datasources gives their ids, and takes instance and kind.")
}

func (s *service) addSource(ctx context.Context, who principal.Principal, in *struct {
	InOrg
	Body newSource
}) (source, error) {
	kind, err := datasource.ParseKind(in.Body.Kind)
	if err != nil {
		return source{}, err
	}
	return savedSource(s.Sources.Add(ctx, who, in.Body.change(in.Body.Instance, kind, &in.Body.URL)))
}

func (s *service) updateSource(ctx context.Context, who principal.Principal, in *struct {
	AtSource
	Body sourceChange
}) (source, error) {
	found, err := s.findSource(ctx, who, in.ID)
	if err != nil {
		return source{}, err
	}
	return savedSource(s.Sources.Update(ctx, who, in.Body.change(found.Instance, found.Kind, in.Body.URL)))
}

// checkSource takes a backend's failure for an answer: the request itself has worked.
func (s *service) checkSource(ctx context.Context, who principal.Principal, in *AtSource) (checkResult, error) {
	found, err := s.findSource(ctx, who, in.ID)
	if err != nil {
		return checkResult{}, err
	}
	answered, err := s.Sources.Check(ctx, who.Org, found.Instance, found.Kind)
	if err == nil {
		return checkResult{OK: true, Message: answered}, nil
	}
	if failed := fault.From(err); failed.Kind != fault.Internal {
		return checkResult{Message: failed.Message, Hint: failed.Hint}, nil
	}
	return checkResult{}, err
}

func (s *service) removeSource(ctx context.Context, who principal.Principal, in *AtSource) error {
	found, err := s.findSource(ctx, who, in.ID)
	if err != nil {
		return err
	}
	return s.Sources.Remove(ctx, who, found.Instance, found.Kind)
}
