package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/trace"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/insight"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
	"example.com/spanglass/internal/observe"
	"example.com/spanglass/internal/sandbox"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
)

// DefaultTimeout bounds a call. Some clients give up at 60 seconds.
const DefaultTimeout = 50 * time.Second

// longestTurn is the longest wait of a paced call. Under a lower limit, a page could not finish anyway.
const longestTurn = 2 * time.Second

// innerResultCopies is how often the caller of an inner call holds its result, as text or decoded.
const innerResultCopies = 5

// Config is what a Runner works with.
type Config struct {
	Catalog *Catalog
	Tenants *access.Directory
	Limiter *limit.Limiter
	Audit   *audit.Queue
	// Keys sign cursors.
	Keys    *secret.Keyring
	Log     *slog.Logger
	Metrics *observe.Metrics
	Tracer  trace.Tracer
	// Memory is charged for the replies that a call reads, until it ends.
	Memory *memory.Budget
	// Sandbox is nil where code cannot be run.
	Sandbox *sandbox.Sandbox
	// PublicURL is where the console is. Without it, results have no link.
	PublicURL *url.URL
	// Now is the clock that relative times count from.
	Now func() time.Time
	// Timeout replaces DefaultTimeout when set.
	Timeout time.Duration
}

// Runner is the one path by which any caller runs any tool.
type Runner struct {
	config  Config
	insight *insight.Cache
}

// NewRunner returns a runner.
func NewRunner(config Config) *Runner {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	return &Runner{config: config, insight: insight.NewCache()}
}

// Request asks for one call.
type Request struct {
	Principal principal.Principal
	Name      string
	Arguments jsontext.Value
	// Shown, if set, is audited in place of Arguments that hold a secret which only the caller can tell.
	Shown jsontext.Value
	// MaxBytes replaces DefaultBytes when set.
	MaxBytes int
	// Sets are the toolsets that the caller chose to list, or nil for the default list.
	Sets []string
	// Operation, if set, is a tool that is in no catalogue. It takes the place of Name.
	Operation *Tool
	// Paced makes a call that is over the rate limit wait for its turn, if that comes soon. It is counted
	// like any other. It is for a page that makes many calls, a few at a time.
	Paced bool

	// byCode marks a host call.
	byCode bool
	// tether is set for an outermost call. Any other has its parent's.
	tether *tether
}

// Catalog is every tool of the server.
func (r *Runner) Catalog() *Catalog { return r.config.Catalog }

// List returns the tools to show a principal: those of the chosen toolsets, or the default ones for nil.
func (r *Runner) List(ctx context.Context, who principal.Principal, sets []string) ([]*Tool, error) {
	caller, err := r.config.Tenants.Open(ctx, who)
	if err != nil {
		return nil, err
	}
	return r.list(caller, sets), nil
}

// Limits says what a principal's team may see. It is empty for one that no team limits.
func (r *Runner) Limits(ctx context.Context, who principal.Principal) (string, error) {
	if who.Team == nil {
		return "", nil
	}
	caller, err := r.config.Tenants.Open(ctx, who)
	return caller.Restriction().Summary(), err
}

func (r *Runner) list(caller access.Access, sets []string) []*Tool {
	listed := r.config.Catalog.list(caller, sets)
	return slices.DeleteFunc(listed, func(tool *Tool) bool {
		return tool.Scope == principal.CodeRun && r.config.Sandbox == nil
	})
}

// Now is the moment that a call made now would count relative times from.
func (r *Runner) Now() time.Time { return wholeSecond(r.config.Now()) }

// WithInsight lends a page what tools would find out about an instance, from the same cache.
func (r *Runner) WithInsight(
	ctx context.Context, caller access.Access, use func(context.Context, *insight.Reader) error,
) error {
	ctx, end := r.config.Memory.Open(ctx, caller.Org().ID.String())
	defer end()
	return use(ctx, r.insight.Reader(caller, r.Now(), &Notes{}))
}

// Run makes one call. It always returns a result that is safe to show, and always leaves an audit entry.
func (r *Runner) Run(ctx context.Context, request Request) Result {
	ctx, request.tether = tie(ctx, r.config.Timeout)
	defer request.tether.release()
	return r.run(ctx, request, nil)
}

func (r *Runner) run(ctx context.Context, request Request, parent *Call) Result {
	call := &Call{
		runner: r, parent: parent, who: request.Principal, now: r.Now(),
		budget: min(max(cmp.Or(request.MaxBytes, DefaultBytes), MinBytes), MaxBytes),
		entry:  audit.NewEntry(request.Principal, unknownTool),
		tether: request.tether, sets: request.Sets,
	}
	if parent != nil {
		call.tether, call.sets = parent.tether, parent.sets
	}
	if request.byCode {
		call.byCode, call.budget, call.now = true, HostBytes, parent.now
	}
	ctx, span := r.config.Tracer.Start(ctx, "tools/call", trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()

	result, admitted, err := call.proceed(ctx, request)
	// Code can catch an inner call's error, so the outcome is decided here. A write that took
	// effect says so.
	if cause := call.tether.ended(); cause != nil && (err != nil || call.tool.ReadOnly) {
		err = cause
	}
	if err != nil {
		result = failed(err, call.budget)
	}
	call.record(ctx, request, result, admitted)
	return result
}

// proceed takes a call through its steps. admitted tells a call that ran from one that was turned away.
func (c *Call) proceed(ctx context.Context, request Request) (result Result, admitted bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	// Both run, so that the entry of a call whose credential has ended still names its tool.
	if err := cmp.Or(c.tether.check(ctx), c.resolve(ctx, request)); err != nil {
		return result, false, err
	}
	// Faulty arguments are reported only once the call has been counted, or they would be a way around the limit.
	bound, faulty := c.tool.bind(request.Arguments)
	if faulty == nil {
		if err := c.chooseInstance(bound.text(instanceParam)); err != nil {
			return result, false, err
		}
	}
	release, err := c.admit(ctx, request.Paced)
	if err != nil {
		return result, false, err
	}
	defer release()
	admitted = true
	if faulty != nil {
		return result, true, faulty
	}
	c.arguments = bound.values
	if err := c.prepare(bound); err != nil {
		return result, true, err
	}
	c.link = c.linkTo(bound)
	result, err = c.execute(ctx, bound)
	if err == nil && c.parent != nil {
		err = memory.Of(ctx).Take(ctx, innerResultCopies*len(result.JSON))
	}
	return result, true, err
}

func (c *Call) resolve(ctx context.Context, request Request) (err error) {
	if c.access, err = c.runner.config.Tenants.Open(ctx, c.who); err != nil {
		return unreadable(err)
	}
	if c.tool = request.Operation; c.tool == nil {
		if c.tool, err = c.Catalog().Lookup(request.Name); err != nil {
			return err
		}
	}
	c.entry.Action = c.tool.Name
	if c.parent != nil && (c.tool.Outermost || !c.tool.ReadOnly || (c.tool.SetsPreference && c.byCode)) {
		return fault.New(fault.Forbidden, "%s cannot be run through %s", c.tool.Name, c.parent.tool.Name).WithHint("Call it directly.")
	}
	return c.tool.permit(c.who)
}

func unreadable(cause error) error {
	return fault.New(fault.Internal, "Spanglass cannot read its database").
		WithRetry(time.Second).WithCause(cause)
}

func (c *Call) chooseInstance(name string) error {
	if !c.tool.InInstance {
		return nil
	}
	if name == "" && c.parent != nil {
		name = c.parent.access.Instance().Name
	}
	chosen, err := c.access.In(name)
	if err != nil {
		return err
	}
	c.access = chosen
	if len(c.tool.Needs) == 0 || slices.ContainsFunc(c.tool.Needs, chosen.CanRead) {
		return nil
	}
	return c.lacksDatasource()
}

// lacksDatasource names every kind that would do, and points to the instances that have one of them.
func (c *Call) lacksDatasource() error {
	first := max(slices.IndexFunc(c.tool.Needs, c.access.IsOpenToTeam), 0)
	err := c.access.Require(c.tool.Needs[first])
	if !fault.Is(err, fault.NotFound) {
		return err
	}
	kinds := slices.DeleteFunc(slices.Clone(c.tool.Needs), func(kind datasource.Kind) bool { return !c.access.MayUse(kind) })
	var names []string
	var elsewhere datasource.Kind
	for _, kind := range kinds {
		names = append(names, string(kind))
		for _, other := range c.access.Instances() {
			if _, has := other.Datasource(kind); has {
				elsewhere = cmp.Or(elsewhere, kind)
			}
		}
	}
	if elsewhere != "" {
		err = c.access.Require(elsewhere)
	}
	return fault.New(fault.NotFound, "instance %q has no %s datasource",
		c.access.Instance().Name, strings.Join(names, " or ")).WithHint("%s", fault.From(err).Hint)
}

// admit lets an inner call through: its parent has paid, and holds the slot.
func (c *Call) admit(ctx context.Context, isPaced bool) (release func(), err error) {
	if c.byCode {
		return func() {}, c.admitHostCall()
	}
	if c.parent != nil {
		return func() {}, nil
	}
	if err := c.runner.config.Audit.Admit(c.who.Org); err != nil {
		return nil, err
	}
	for {
		release, err = c.runner.config.Limiter.Admit(ctx, c.who, c.access.Org().Limits)
		if !isPaced || !fault.Is(err, fault.RateLimited) || !awaitTurn(ctx, fault.From(err).RetryAfter) {
			return release, err
		}
	}
}

// awaitTurn reports false if the turn is too far off, or the call ends first.
func awaitTurn(ctx context.Context, wait time.Duration) bool {
	if wait <= 0 || wait > longestTurn {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

// prepare resolves the window, which a cursor replaces with its own.
func (c *Call) prepare(bound arguments) (err error) {
	c.PassOn(bound.warnings)
	input, isTimed := bound.input.(timed)
	if isTimed {
		c.window, err = input.resolve(&c.tool.Spec, c.now)
	}
	if cursor := bound.text(cursorParam); cursor != "" {
		c.window, c.position, err = c.cursors().open(cursor, c.window)
	}
	if err != nil || !isTimed {
		return err
	}
	input.fix(c.window)
	if c.window.Start.After(c.now) {
		c.Warn("The time asked for is in the future: it is now %s. A time without a zone is read as UTC.", c.now.Format(time.RFC3339))
	}
	if input, ok := bound.input.(compared); ok {
		return input.resolveBaseline(c.window, c.now)
	}
	return nil
}

func (c *Call) execute(ctx context.Context, bound arguments) (Result, error) {
	metrics := c.runner.config.Metrics
	defer metrics.CallStarted()()
	ctx, end := c.runner.config.Memory.Open(ctx, c.who.Org.String())
	defer end()
	ctx = egress.WithObserver(ctx, func(backend string, elapsed time.Duration, err error) {
		for counted := c; counted != nil; counted = counted.parent {
			counted.requests.Add(1)
		}
		metrics.UpstreamFinished(backend, outcomeOf(err), elapsed)
	})
	c.running = ctx
	data, err := c.tool.run(ctx, c, bound.input)
	err = c.tellOfTeam(data, err)
	switch evicted := memory.Evicted(ctx); {
	case evicted != nil && (err != nil || c.tool.ReadOnly):
		return Result{}, evicted
	case err != nil && c.tool.ReadOnly && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Result{}, fault.New(fault.Timeout, "the call did not finish within %s", timespec.FormatDuration(c.runner.config.Timeout)).
			WithHint("Narrow the window or the query.")
	case err != nil:
		return Result{}, c.pointToReference(err, bound)
	case c.handedOver != nil:
		return *c.handedOver, nil
	}
	return c.answer(data)
}
