// Package requests counts and times the requests of services, and the calls between them, from whichever source
// an instance has: request metrics, else TraceQL metrics, else a sample of traces.
//
// A request is a server or consumer span. The number of backend requests does not depend on the number of services.
// Whatever limits an answer is written to the Reader's notes.
//
// # Sources
//
// Each service is counted by the metric with the fewest flaws for it (see Claim), and by any other that
// counts different requests, as HTTP and RPC metrics do. Errors or latency that those lack are scaled
// from the next metric that has them, or from the traces, which also add the services that no metric
// has. A source that fails, or that names no environment when one was asked for, is passed over.
//
// A metric that sees too few of a service's requests to count it, and still has more failures, adds those to the
// service's row and to its baseline (see addUnseen).
//
// PromQL's increase() loses the first value of a series that begins in the window, which is how the
// first errors of an incident appear, so that value is added. If a service's new series start more
// than 100 above what all its series grew by, they are taken for old counters under a new label,
// and their first values are left out.
//
// The copies that Prometheus replicas keep of a series count once. If the replicas of a service did not all see the
// same, as in a failover, the copies are spliced in a subquery of 120 steps. A step of a chart takes the larger copy.
//
// Span metrics without a status code, and service graphs, miss the failures that only such a code
// shows. Where the traces have any, those are added to each row, and an edge takes the larger count.
//
// A sample of traces reads failures separately, and also the services that under half of the traces
// have, so both are counted exactly up to about 2,000 traces.
//
// # Long windows
//
// A History serves windows that may be longer than a backend keeps or counts. It finds when a service has data, and
// counts from just after the first sample, since what a counter held by then is older than the data. Traces are
// counted in pieces of the longest range that Tempo takes.
//
// # Edges
//
// Edges come from the service graph's metrics if those are fresh, without the invented client
// "user". Otherwise TraceQL metrics count them exactly for one service, or for up to 10 callers at
// two or three queries each. With more callers, a sample of about 1,200 traces divides each service's exact
// requests among its callers. Latency is the caller's in the service graph, and the callee's
// between services in traces.
//
// Tempo's structural operators misread Zipkin's shared span ids, and see nothing in a trace without
// a root. Where the window has either, all edges come from a sample, read with package tracetree.
//
// A service mesh adds the edges that those lack or saw only a part of, each from one proxy's view.
//
// In traces, a queue is a node between its producers and consumers. A client span that no server
// span answers is an external edge to its peer's name or address, unless that names a service that
// the caller also reached.
package requests
