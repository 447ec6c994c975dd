// Package incident reads what the ranking of root causes needs, within a fixed number of backend requests, and says
// how each finding can be reproduced.
//
// # The default baseline
//
// The baseline is the newest healthy time in the six hours before the window, and as much of it as
// the traffic needs. That history comes from request metrics, else TraceQL metrics, else counts of
// log lines. A timeline reads the same history, and nothing else but changes.
//
// # What is read
//
// A call makes at most 40 backend requests, including discovery and the alert, and further ones are
// refused before they are sent. A team gets 100, since its discovery reads traces.
// Sources are read side by side, and one that hangs is given up in
// time to answer.
//
//   - Traces are read whole, in up to six slices of the window and four of the baseline, 40 to 400
//     a slice. If that is a sample, metrics count all requests, and up to 200 more traces are
//     fetched where only the metrics show trouble.
//   - Logs are read up to 10,000 lines a period, or fewer if they are long, and beyond that 1,500
//     warnings and errors from each end of the rest. Of a baseline with gaps, the newest 5,000
//     of each part are read. A line of an access log with a 5xx status counts as an error.
//   - Metrics take one query a period for requests, and one for pods and hosts.
//   - For the first two suspects, metrics take one more query a period for their own gauges, and one
//     for their operations if no trace has named one.
//   - Kubernetes takes about seven requests, for the pods and rollouts of up to 30 workloads.
//   - VMs are read for the state of the suspects' hosts, and for the history of two.
package incident
