package egress

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"example.com/spanglass/internal/fault"
)

// Observer is told of each finished request. It may be called from several goroutines at once.
type Observer func(backend string, elapsed time.Duration, err error)

type observerKey struct{}

// WithObserver returns a context whose requests are reported to observer.
func WithObserver(ctx context.Context, observer Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, observer)
}

// observe opens a client span under the caller's. It holds no URL or query: those are the tenant's.
func (c *Client) observe(ctx context.Context, request Request) (context.Context, func(error)) {
	began := time.Now()
	span := trace.SpanFromContext(ctx)
	if span.IsRecording() {
		ctx, span = span.TracerProvider().Tracer("spanglass").Start(ctx, c.name, trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(attribute.String("http.request.method", cmp.Or(request.Method, http.MethodGet))))
	}
	return ctx, func(err error) {
		if err != nil {
			span.SetStatus(codes.Error, string(fault.From(err).Kind))
		}
		span.End()
		if observer, ok := ctx.Value(observerKey{}).(Observer); ok {
			observer(c.name, time.Since(began), err)
		}
	}
}
