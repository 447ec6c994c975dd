package tool

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/principal"
)

// Call is one run of a tool: the caller's access, and the notes of its result.
type Call struct {
	Notes

	// running is the context that the tool was given. Encoding its result is charged to it, and ends with it.
	running context.Context
	runner  *Runner
	parent  *Call
	tether  *tether
	who     principal.Principal
	// access is zero until the organisation has been read.
	access   access.Access
	tool     *Tool
	entry    audit.Entry
	budget   int
	now      time.Time
	window   timespec.Range
	link     string
	requests atomic.Int64
	byCode   bool
	sets     []string
	// arguments are the call's once coerced, by their advertised names.
	arguments map[string]any

	// masking is for the arguments, which the link and the audit entry both repeat.
	masking *mask.Pass

	position []byte
	next     string
	// fitted is the data that Fit chose, which need not be encoded again.
	fitted fitted
	// handedOver is the result of the tool that this one handed the call to.
	handedOver *Result
}

func (c *Call) argumentMasking() *mask.Pass {
	if c.masking == nil {
		c.masking = c.access.Masker().Brief()
	}
	return c.masking
}

// Now is the moment that relative times count from.
func (c *Call) Now() time.Time { return c.now }

// Budget is the most bytes that the whole result may take.
func (c *Call) Budget() int { return c.budget }

// Access is the caller's way to its backends and stores, in the call's instance if its tool has one.
func (c *Call) Access() access.Access { return c.access }

// ConsoleURL returns the address of one of the organisation's pages, given a path such as /plans.
func (c *Call) ConsoleURL(path string) string {
	if c.runner.config.PublicURL == nil {
		return ""
	}
	return c.runner.config.PublicURL.String() + "/o/" + c.access.Org().Slug + path
}

// Link replaces the result's link, which by default repeats the call in the playground.
func (c *Call) Link(url string) { c.link = url }

// Cover replaces the window that the result names, for a tool whose default comes from what it reads.
// It drops the link, which repeats the call over the window before.
func (c *Call) Cover(window timespec.Range) { c.window, c.link = window, "" }

// Catalog is every tool of the server.
func (c *Call) Catalog() *Catalog { return c.runner.config.Catalog }

// Permitted returns every tool that the caller may use, listed or not.
func (c *Call) Permitted() []*Tool { return c.runner.list(c.access, []string{AllSets}) }

// Listed returns the tools that are in the caller's list.
func (c *Call) Listed() []*Tool { return c.runner.list(c.access, c.sets) }

// Insight returns the instance in terms of services.
func (c *Call) Insight() *insight.Reader { return c.runner.insight.Reader(c.access, c.now, &c.Notes) }

// Resume reads the position that Sheet.Next put in the caller's cursor. Without a cursor it leaves it as it is.
func (c *Call) Resume(position any) error {
	if c.position != nil && json.Unmarshal(c.position, position) != nil {
		return fault.Invalid("cursor comes from another release").WithHint("Leave it out to start again.")
	}
	return nil
}

// Inner runs a read-only tool in this call's slot and time, and by default in its instance. It is audited under
// this call, and runs as its principal.
func (c *Call) Inner(ctx context.Context, request Request) Result {
	request.Principal = c.who
	return c.runner.run(ctx, request, c)
}

// HandOver is Inner, and makes the result this call's.
func (c *Call) HandOver(ctx context.Context, name string, arguments Object) {
	result := c.Inner(ctx, Request{Name: name, Arguments: jsontext.Value(arguments), MaxBytes: c.budget})
	c.handedOver, c.entry.HandedOver = &result, true
}
