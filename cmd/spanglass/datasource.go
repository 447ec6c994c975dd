package main

import (
	"context"
	"strings"

	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
)

type datasourceCommands struct {
	Add    datasourceAdd    `cmd:"" help:"Check a backend with a real query, and register it."`
	Update datasourceUpdate `cmd:"" help:"Change a datasource. A new URL or tunnel needs its secrets again."`
	List   datasourceList   `cmd:"" help:"List the datasources, without their secrets."`
	Check  datasourceCheck  `cmd:"" help:"Run a datasource's connection check."`
	Remove datasourceRemove `cmd:"" help:"Remove a datasource and its secrets."`

	ImportGrafana datasourceImport `cmd:"" help:"Register a Grafana, and through its proxy the backends that it has."`
}

type datasourceFlags struct {
	orgFlag
	Kind     string `required:"" help:"prometheus (also for Mimir, Thanos and VictoriaMetrics), loki, tempo, pyroscope, alertmanager, grafana, kubernetes, opennebula or proxmox."`
	Instance string `placeholder:"NAME" help:"The instance, if not the default one."`
}

func (f datasourceFlags) with(e *env, work func(inOrg, datasource.Kind) error) error {
	kind, err := datasource.ParseKind(f.Kind)
	if err != nil {
		return err
	}
	return e.inOrg(f.Org, func(in inOrg) error {
		if in.Keys == nil {
			return errNoMasterKey
		}
		return work(in, kind)
	})
}

type saveFlags struct {
	datasourceFlags
	authFlags
	NoCheck bool `help:"Save without trying the connection."`
}

type saver func(*datasource.Store, context.Context, principal.Principal, datasource.Change) (datasource.Saved, error)

func (f saveFlags) save(e *env, url *string, save saver) error {
	settings, err := f.settings(e.in)
	if err != nil {
		return err
	}
	settings.URL = url
	return f.with(e, func(in inOrg, kind datasource.Kind) error {
		saved, err := save(in.Sources, e.ctx, in.operator, datasource.Change{Instance: f.Instance, Kind: kind, Settings: settings, NoCheck: f.NoCheck})
		if err != nil {
			e.notef("Nothing was saved.")
			return err
		}
		if f.NoCheck {
			saved.Checked = "not checked"
		}
		e.printf("%s/%s at %s: %s", saved.Instance, saved.Kind, saved.URL, saved.Checked)
		return nil
	})
}

type datasourceAdd struct {
	URL string `required:"" help:"The backend's URL, with any path prefix."`
	saveFlags
}

func (c *datasourceAdd) Run(e *env) error { return c.save(e, &c.URL, (*datasource.Store).Add) }

type datasourceUpdate struct {
	URL *string `help:"The backend's new URL."`
	saveFlags
}

func (c *datasourceUpdate) Run(e *env) error { return c.save(e, c.URL, (*datasource.Store).Update) }

type datasourceList struct{ orgFlag }

func (c *datasourceList) Run(e *env) error {
	return e.inOrg(c.Org, func(in inOrg) error {
		instances, err := in.Sources.Instances(e.ctx, in.org.ID)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, instance := range instances {
			for _, source := range instance.Datasources {
				rows = append(rows, []string{instance.Name, string(source.Kind), source.URL, strings.Join(source.AuthSummary(), ", "), source.Tunnel.Label()})
			}
		}
		return e.table("INSTANCE KIND URL AUTH TUNNEL", rows)
	})
}

type datasourceCheck struct{ datasourceFlags }

func (c *datasourceCheck) Run(e *env) error {
	return c.with(e, func(in inOrg, kind datasource.Kind) error {
		found, err := in.Sources.Check(e.ctx, in.org.ID, c.Instance, kind)
		if err == nil {
			e.printf("%s", found)
		}
		return err
	})
}

type datasourceRemove struct{ datasourceFlags }

func (c *datasourceRemove) Run(e *env) error {
	return c.with(e, func(in inOrg, kind datasource.Kind) error {
		return in.Sources.Remove(e.ctx, in.operator, c.Instance, kind)
	})
}
