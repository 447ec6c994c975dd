package opennebula

import (
	"context"

	"example.com/spanglass/internal/fault"
)

const (
	allVisible = -2
	anyButDone = -1
	// A page of this many short records is a few MiB.
	recordsPerPage = 2000
	// Pages go by row offset, so a record that ends between two requests would push another out of both.
	pageOverlap = 20
	mostPages   = 50
)

// eachPage calls read with the parameters that select each page of a pool, until it counts a short one.
func eachPage(ctx context.Context, plural string, read func(ctx context.Context, page ...param) (count int, err error)) error {
	for page := range int32(mostPages) {
		count, err := read(ctx, intParam(allVisible), intParam(page*(recordsPerPage-pageOverlap)), intParam(-recordsPerPage))
		if err != nil {
			return err
		}
		if count < recordsPerPage {
			return ctx.Err()
		}
	}
	return fault.New(fault.TooExpensive, "there are more %s than fit %d pages of %d", plural, mostPages, recordsPerPage).
		WithHint("Ask for one by its id, or give the datasource a user who sees fewer.")
}
