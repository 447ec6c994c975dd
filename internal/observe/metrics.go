// Package observe is Spanglass's own telemetry: its metrics, its log and its traces.
package observe

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are one server's. No label names a tenant: there may be thousands, and the audit log has that view.
type Metrics struct {
	registry        *prometheus.Registry
	calls           *prometheus.CounterVec
	callSeconds     *prometheus.HistogramVec
	inFlight        prometheus.Gauge
	upstream        *prometheus.CounterVec
	upstreamSeconds *prometheus.HistogramVec
	requests        *prometheus.CounterVec
}

// NewMetrics returns metrics that start at zero.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory, buckets := promauto.With(registry), []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 50}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &Metrics{
		registry:        registry,
		calls:           counter("spanglass_tool_calls_total", "Tool calls, refusals included.", "tool", "outcome"),
		callSeconds:     histogram("spanglass_tool_call_seconds", "Time that tool calls took.", "tool"),
		inFlight:        factory.NewGauge(prometheus.GaugeOpts{Name: "spanglass_tool_calls_in_flight", Help: "Tools that are running."}),
		upstream:        counter("spanglass_upstream_requests_total", "Requests to tenants' backends.", "backend", "outcome"),
		upstreamSeconds: histogram("spanglass_upstream_request_seconds", "Time that backends took.", "backend"),
		requests:        counter("spanglass_http_requests_total", "HTTP requests served.", "route", "status"),
	}
}

// Handler serves the metrics for scraping.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Gauge adds a gauge that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// Counter adds a counter with labels, and returns what increments it.
func (m *Metrics) Counter(name, help string, labels ...string) func(values ...string) {
	counter := promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	return func(values ...string) { counter.WithLabelValues(values...).Inc() }
}

// CallStarted counts a running tool until done is called.
func (m *Metrics) CallStarted() (done func()) {
	m.inFlight.Inc()
	return m.inFlight.Dec
}

// CallFinished counts a tool call.
func (m *Metrics) CallFinished(tool, outcome string, elapsed time.Duration) {
	m.calls.WithLabelValues(tool, outcome).Inc()
	m.callSeconds.WithLabelValues(tool).Observe(elapsed.Seconds())
}

// UpstreamFinished counts a request to a backend.
func (m *Metrics) UpstreamFinished(backend, outcome string, elapsed time.Duration) {
	m.upstream.WithLabelValues(backend, outcome).Inc()
	m.upstreamSeconds.WithLabelValues(backend).Observe(elapsed.Seconds())
}

// RequestServed counts an HTTP request under its route's pattern.
func (m *Metrics) RequestServed(route string, status int) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
}
