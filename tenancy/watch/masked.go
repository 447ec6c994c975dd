package watch

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db/queries"
)

// Show returns one watch, masked. A watch may well look for a secret that has leaked.
func (s *Store) Show(ctx context.Context, ref Ref) (shown Watch, err error) {
	err = s.db.InOrg(ctx, ref.Org, func(q *queries.Queries) error {
		found, err := get(ctx, q, ref)
		if err != nil {
			return err
		}
		one := []Watch{found}
		if err := markFailing(ctx, q, one); err != nil {
			return err
		}
		shown, err = s.show(ctx, q, one[0])
		return err
	})
	return shown, err
}

func (s *Store) show(ctx context.Context, q *queries.Queries, w Watch) (Watch, error) {
	pass, err := s.maskers.Begin(ctx, q, w.Org)
	if err != nil {
		return Watch{}, err
	}
	return w.masked(pass), nil
}

// Written is the rule with its terms unmasked, to query by.
func (w Watch) Written() Rule { return *cmp.Or(w.written, &w.Rule) }

func (w Watch) masked(pass *mask.Pass) Watch {
	w.written = new(w.Written())
	w.Name, w.failure = conceal.Text(pass, w.Name), conceal.Text(pass, w.failure)
	w.Where, w.Among = maskEach(pass, w.Where, conceal.JSON), maskEach(pass, w.Among, conceal.JSON)
	w.Notes = maskEach(pass, w.Notes, conceal.Text)
	return w
}

func maskEach[T any](pass *mask.Pass, items []T, hide func(*mask.Pass, T) T) []T {
	masked := make([]T, len(items))
	for i, item := range items {
		masked[i] = hide(pass, item)
	}
	return masked
}

// restored puts the secrets of a watch back into settings that were made from its masked form.
func (s Settings) restored(pass *mask.Pass, stored Watch) (Settings, error) {
	if s.Name != nil && *s.Name == conceal.Text(pass, stored.Name) {
		s.Name = &stored.Name
	} else if s.Name != nil && conceal.HasMark(*s.Name) {
		return s, conceal.RefuseMark("name", *s.Name)
	}
	var badWhere, badAmong error
	s.Where, badWhere = restoreTerms(pass, "where", s.Where, stored.Where)
	s.Among, badAmong = restoreTerms(pass, "among", s.Among, stored.Among)
	return s, cmp.Or(badWhere, badAmong)
}

func restoreTerms(
	pass *mask.Pass, name string, edited, stored []jsontext.Value,
) ([]jsontext.Value, error) {
	editedList, badEdited := json.Marshal(edited)
	storedList, badStored := json.Marshal(stored)
	if err := cmp.Or(badEdited, badStored); err != nil {
		return nil, fault.Invalid("%s is not valid JSON", name).WithCause(err)
	}
	if !conceal.HasMark(string(editedList)) {
		return edited, nil
	}
	list := conceal.Restore(pass, editedList, storedList)
	var terms []jsontext.Value
	err := cmp.Or(conceal.RefuseMark(name, string(list)), json.Unmarshal(list, &terms))
	return terms, err
}
