package sources

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

const importPath = "/datasources/import-grafana"

func importURL(ctx context.Context, firstRun bool) string {
	if firstRun {
		return ui.Path(ctx, importPath+"?first=1")
	}
	return ui.Path(ctx, importPath)
}

// readImport starts from the instance's Grafana, if it has one, so that importing again takes one click.
func (p pages) readImport(r *http.Request) (form, error) {
	f, err := p.readForm(r)
	f.kind, f.importing = datasource.Grafana, true
	instance, _ := f.instances.Find(f.instance)
	if stored, has := instance.Datasource(f.kind); has {
		f = p.over(r, f, stored)
	}
	f.mode = cmp.Or(f.mode, string(egress.Bearer))
	return f, err
}

func (p pages) importForm(w http.ResponseWriter, r *http.Request) error {
	f, err := p.readImport(r)
	if err == nil {
		ui.Render(w, r, http.StatusOK, formPage(f))
	}
	return err
}

func (p pages) importFromGrafana(w http.ResponseWriter, r *http.Request) error {
	f, err := p.readImport(r)
	if err != nil {
		return err
	}
	who, _ := principal.FromContext(r.Context())
	var report []datasource.Imported
	settings, err := f.settings(r.PostForm)
	secrets, secretErr := cloudSecrets(r.PostForm)
	if err = cmp.Or(f.checkInstance(r.Context()), err, secretErr); err == nil {
		asked := datasource.Import{Instance: f.instance, Settings: settings, NoCheck: r.PostForm.Has("no_check"), Secrets: secrets}
		report, err = p.store.ImportFromGrafana(r.Context(), who, asked)
	}
	done, failure := summarise(report)
	return f.finish(w, r, done, cmp.Or(err, failure))
}

// cloudSecrets reads the secret of one of Amazon's or Azure's Prometheus, by its name in Grafana.
func cloudSecrets(posted url.Values) (map[string]string, error) {
	field := func(name string) string { return strings.TrimSpace(posted.Get("cloud_" + name)) }
	name, id, key, session, azure := field("name"), field("key_id"), field("key"), field("session"), field("secret")
	isAmazon := id+key+session != ""
	switch {
	case name == "" && !isAmazon && azure == "":
		return nil, nil
	case name == "":
		return nil, fault.Invalid("enter the name in Grafana of the datasource that the secret is for")
	case isAmazon == (azure != ""):
		return nil, fault.Invalid("enter either AWS keys or an Azure client secret for that datasource")
	case !isAmazon:
		return map[string]string{name: azure}, nil
	case id == "" || key == "":
		return nil, fault.Invalid("enter both the AWS access key ID and the secret access key")
	}
	return map[string]string{name: strings.TrimSuffix(id+":"+key+":"+session, ":")}, nil
}

// summarise says what an import did. If some datasource failed it gives an error, which keeps the form on the screen.
func summarise(report []datasource.Imported) (string, error) {
	names := map[datasource.Outcome][]string{}
	var reasons, sentences []string
	for _, one := range report {
		names[one.Outcome] = append(names[one.Outcome], one.Name)
		if one.Outcome == datasource.Failed {
			reasons = append(reasons, one.Name+": "+ui.Sentence(one.Detail))
		}
	}
	for _, outcome := range []datasource.Outcome{datasource.Added, datasource.Updated, datasource.Unchanged, datasource.Skipped} {
		const most = 6
		some := names[outcome]
		if len(some) > most {
			some = append(some[:most], fmt.Sprintf("and %d more", len(some)-most))
		}
		if len(some) > 0 {
			heading := strings.TrimSuffix(ui.Sentence(string(outcome)), ".")
			sentences = append(sentences, heading+": "+strings.Join(some, ", ")+".")
		}
	}
	done := strings.Join(sentences, " ")
	if len(reasons) > 0 {
		return done, fault.New(fault.Upstream, "%d of Grafana's datasources failed, and the others are saved", len(reasons)).
			WithHint("%s %s", strings.Join(reasons, " "), done)
	}
	return done, nil
}
