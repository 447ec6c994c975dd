package testenv

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
)

// Investigation stores one of an alert with that name, which asks for no call, and returns its id.
func (o *Org) Investigation(t testing.TB, instance, name string) string {
	t.Helper()
	instances, err := o.server.Sources.Instances(t.Context(), o.ID)
	must(t, err)
	found, err := instances.Find(instance)
	must(t, err)
	var receipt investigation.Receipt
	must(t, o.server.DB.InOrg(t.Context(), o.ID, func(q *queries.Queries) error {
		receipt, err = investigation.Record(t.Context(), q, investigation.Arrival{
			Org: o.ID, Instance: found.ID, Now: time.Now(), Pass: (*mask.Masker)(nil).Begin(t.Context()),
			Destinations: []uuid.UUID{}, Unwanted: true,
		}, investigation.Group{Key: name, Members: []investigation.Member{{Alert: notice.Alert{Name: name}}}})
		return err
	}))
	return receipt.Started[0].String()
}
