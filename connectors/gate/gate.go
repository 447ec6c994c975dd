// Package gate stands between a connector and its backend, so that what nobody has limited to a
// team is refused to it.
//
// A connector's view for a team has a shut gate. There Do refuses, and so does any method that is
// added without a thought for teams. Only the code that has restricted a request, or that filters
// its reply, goes on through Past.
package gate

import (
	"context"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/restriction"
)

// decoder is the part of an egress.Client that sends nothing.
type decoder interface {
	Name() string
	Masker() *mask.Masker
	DecodeJSON(ctx context.Context, body []byte, into any) error
	StatusError(reply egress.Reply) *fault.Error
	BadQuery(reply egress.Reply, message string) *fault.Error
	Undecodable(cause error) *fault.Error
	Unexpected(cause error) *fault.Error
	Scrub(text string) string
	ScrubAbout(text string, origins map[string][]mask.Origin) string
	ScrubAll(lead string, said []string) []string
}

// Gate is a backend as one caller reaches it.
type Gate struct {
	decoder
	client *egress.Client
	isShut bool
	terms  restriction.Terms
}

// Open returns the gate of a caller who may see everything.
func Open(client *egress.Client) Gate { return Gate{decoder: client, client: client} }

// Shut returns the gate of a team. Unless the terms let something be seen, nothing gets past it.
// That is also so if the gate was shut before, since the new terms must not widen the old.
func (g Gate) Shut(terms restriction.Terms) Gate {
	if g.isShut || !terms.IsOpen() {
		g.client = egress.Refusing(g.Name(), g.Refusal())
	}
	g.isShut, g.terms = true, terms
	return g
}

// IsShut reports whether the caller is a team.
func (g Gate) IsShut() bool { return g.isShut }

// Terms are what the team may see.
func (g Gate) Terms() restriction.Terms { return g.terms }

// Refusal is the error for a request that cannot be limited to a team.
func (g Gate) Refusal() *fault.Error {
	return fault.New(fault.Forbidden, "this part of %s cannot be limited to a team, so it is closed to teams", g.Name()).
		WithHint("It takes a credential without a team.")
}

// Do sends a request as it is, which a team may not.
func (g Gate) Do(ctx context.Context, request egress.Request, read func(egress.Reply) error) error {
	if g.isShut {
		return g.Refusal()
	}
	return g.client.Do(ctx, request, read)
}

// Recognise is that of egress. It finds nothing for a team.
func (g Gate) Recognise(ctx context.Context, signs []egress.Sign) error {
	if g.isShut {
		return nil
	}
	return g.client.Recognise(ctx, signs)
}

// Past is the backend itself. If the gate is shut, whoever calls this answers for keeping to the terms.
func (g Gate) Past() *egress.Client { return g.client }
