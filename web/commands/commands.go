// Package commands is the console's page of the commands that agents may run in virtual machines.
package commands

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/command"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

type pages struct {
	store *command.Store
}

// Mount adds the page to a router that only an organisation's admins reach.
func Mount(admins chi.Router, store *command.Store) {
	p := pages{store}
	admins.Get("/commands", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.show(w, r, nil) }))
	admins.Post("/commands", ui.Handle(p.save))
}

// editor is one list with its text: what is stored, or what was typed if problem refused it.
type editor struct {
	command.List
	text    string
	problem error
}

func (p pages) show(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := principal.FromContext(r.Context())
	lists, err := p.store.Lists(r.Context(), who.Org)
	if err != nil {
		return err
	}
	editors, unplaced := make([]editor, len(lists)), problem
	for i, list := range lists {
		editors[i] = editor{List: list, text: strings.Join(list.Entries, "\n")}
		if problem != nil && r.PostForm.Get("datasource") == list.Source.ID.String() {
			editors[i].text, editors[i].problem, unplaced = r.PostForm.Get("entries"), problem, nil
		}
	}
	ui.RenderOutcome(w, r, problem, page(editors, unplaced))
	return nil
}

func (p pages) save(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	source, _ := uuid.Parse(r.PostForm.Get("datasource")) // what is no id is not found
	if err := p.store.Set(r.Context(), who, source, r.PostForm.Get("entries")); err != nil {
		return p.show(w, r, err)
	}
	ui.Done(w, r, ui.Path(r.Context(), "/commands"), "The allowed commands are saved. They apply from the next call.")
	return nil
}
