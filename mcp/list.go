package mcp

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"example.com/spanglass/mcp/tool"
)

type listing struct {
	Name         string         `json:"name"`
	Description  string         `json:"description"`
	InputSchema  jsontext.Value `json:"inputSchema"`
	OutputSchema jsontext.Value `json:"outputSchema"`
	Annotations  annotations    `json:"annotations"`
}

// annotations are all spelt out, since a client assumes the worst of each one that is missing.
type annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

type listingKey struct {
	tool        *tool.Tool
	fullSchemas bool
}

// encodeListings encodes each tool once, so that any caller's list is only a matter of joining them.
func encodeListings(catalog *tool.Catalog) (map[listingKey][]byte, error) {
	listings := map[listingKey][]byte{}
	for _, set := range catalog.Sets() {
		for _, declared := range set.Tools {
			for _, key := range []listingKey{{declared, false}, {declared, true}} {
				encoded, err := encodeListing(key, declared.FullDescription())
				if err != nil {
					return nil, err
				}
				listings[key] = encoded
			}
		}
	}
	return listings, nil
}

func encodeListing(key listingKey, description string) ([]byte, error) {
	declared, output := key.tool, key.tool.OutputOutline
	if key.fullSchemas {
		output = declared.OutputSchema
	}
	return json.Marshal(listing{
		Name: declared.Name, Description: description,
		InputSchema: declared.InputSchema, OutputSchema: output,
		Annotations: annotations{ReadOnly: declared.ReadOnly && !declared.SetsPreference, Destructive: !declared.ReadOnly, Idempotent: true},
	})
}

func (h *Handler) listTools(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	var encoded [][]byte
	for _, visible := range h.visible(ctx) {
		key := listingKey{visible, exchangeOf(ctx).fullSchemas}
		encoded = append(encoded, h.listings[key])
		// Many clients show a model the tools and not the instructions, so the first tool says it too.
		if len(encoded) > 1 {
			continue
		}
		if limits := h.limits(ctx); limits != "" {
			if told, err := encodeListing(key, visible.FullDescription()+" In every tool: "+limits); err == nil {
				encoded[0] = told
			}
		}
	}
	result.Tools = []mcp.Tool{}
	exchangeOf(ctx).replace("tools", func(reply []byte) []byte {
		return append(append(append(reply, `"tools":[`...), bytes.Join(encoded, []byte(","))...), ']')
	})
}

// limits is empty for a caller that no team limits.
func (h *Handler) limits(ctx context.Context) string {
	ex := exchangeOf(ctx)
	limits, err := h.runner.Limits(ctx, ex.who)
	if err != nil {
		h.log.ErrorContext(ctx, "cannot read a team", "error", err)
		ex.unavailable = true
	}
	return limits
}

func (h *Handler) visible(ctx context.Context) []*tool.Tool {
	ex := exchangeOf(ctx)
	tools, err := h.runner.List(ctx, ex.who, ex.sets)
	if err != nil {
		h.log.ErrorContext(ctx, "cannot list tools", "error", err)
		ex.unavailable = true
	}
	return tools
}
