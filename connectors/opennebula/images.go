package opennebula

import (
	"context"
	"encoding/xml"
	"maps"
	"slices"

	"example.com/spanglass/internal/inventory"
	"example.com/spanglass/internal/memory"
)

// FailedImages lists the images in error that the user may see, by id.
func (c *Client) FailedImages(ctx context.Context) ([]inventory.FailedImage, error) {
	const stateError = 5
	failed := map[int]inventory.FailedImage{}
	err := eachPage(ctx, "images", func(ctx context.Context, page ...param) (int, error) {
		var pool struct {
			XMLName xml.Name `xml:"IMAGE_POOL"`
			Images  []struct {
				ID    int    `xml:"ID"`
				Name  string `xml:"NAME"`
				State int    `xml:"STATE"`
				Error string `xml:"TEMPLATE>ERROR"`
			} `xml:"IMAGE"`
		}
		// Each backup is an image, so there can be many, of which few are kept.
		reading, drop := memory.Droppable(ctx)
		defer drop()
		if err := c.fetch(reading, &pool, "one.imagepool.info", page...); err != nil {
			return 0, err
		}
		kept := 0
		for _, image := range pool.Images {
			if image.State == stateError {
				failed[image.ID] = inventory.FailedImage{ID: image.ID, Name: c.text(ctx, image.Name), Error: c.text(ctx, image.Error)}
				kept += memory.SizeOf(failed[image.ID])
			}
		}
		return len(pool.Images), memory.Of(ctx).Take(ctx, kept)
	})
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(failed), func(a, b inventory.FailedImage) int { return a.ID - b.ID }), nil
}
